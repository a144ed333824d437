#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace plimsoll::kube {

using Labels = std::map<std::string, std::string, std::less<>>;

// One condition on one label. kNotIn passes without the label. kGt and kLt take one integer, and
// fail on a label that is missing or is not an integer.
struct Requirement {
  enum class Operator : uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  bool operator==(const Requirement&) const = default;
};

// Matches labels that meet every requirement, so an empty selector matches all. Where Kubernetes
// tells an absent selector from an empty one, the field is a std::optional.
struct Selector {
  std::vector<Requirement> requirements;

  bool operator==(const Selector&) const = default;
};

// A term with no requirement at all matches no node.
struct NodeSelectorTerm {
  Selector labels;
  Selector fields;  // On the key "metadata.name".

  bool operator==(const NodeSelectorTerm&) const = default;
};

// Matches a node that any one term matches.
using NodeSelector = std::vector<NodeSelectorTerm>;

bool Matches(const Requirement& requirement, const Labels& labels);
bool Matches(const Selector& selector, const Labels& labels);

// Checks the syntax of the key and values, and that their number suits the operator.
absl::Status Validate(const Requirement& requirement);

// Parses kubectl's form, such as "pool=e2,zone in (a,b),!spot".
absl::StatusOr<Selector> ParseSelector(std::string_view text);

// The form that ParseSelector reads.
std::string ToString(const Selector& selector);

}  // namespace plimsoll::kube
