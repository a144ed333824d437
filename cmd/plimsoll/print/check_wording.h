// The words for what a check of a plugin found.
#pragma once

#include <string>
#include <vector>

#include "cloudprovider/check/report.h"

namespace plimsoll::cli {

namespace check = cloudprovider::check;

struct FindingWords {
  std::string message;
  std::string cost;             // Under Plimsoll.
  std::string autoscaler_cost;  // Under Cluster Autoscaler. Empty if it is the same.
};

FindingWords WordsFor(const check::Finding& finding);
const char* WordsFor(check::Gap gap);

// Reads: NodeGroupDeleteNodes -1 (cloud://a)
std::string DescribeCall(const check::Mutation& call);
std::string DescribeAnswer(const check::Mutation& call);
std::string DescribeExample(const check::Example& example);

// Whether the settle time covers the lag that was measured.
std::string DescribeLag(const check::Exercise& exercise);

// Each way in which the group is not as it was found.
std::vector<std::string> DescribeLeftovers(const check::Exercise& exercise);

// One line for a report that has errors. It leads with what is left over, if anything is.
std::string DescribeFailure(const check::Report& report);

}  // namespace plimsoll::cli
