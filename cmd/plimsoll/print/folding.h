#pragma once

#include <string>
#include <vector>

#include "cmd/plimsoll/print/screen.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::cli {

// Nodes or groups that gave the same answer.
struct Fold {
  std::vector<std::string> names;
  bool fits = false;
  std::string code;
  std::string message;
};

// Ordered by what matters: those that fit, then those that a limit holds back, then the rest, with
// the commonest answer first.
std::vector<Fold> FoldVerdicts(const std::vector<autoscaler::Verdict>& verdicts);

// Whether the pod would suit the group, if only the group could grow.
bool IsHeldBack(const Fold& fold);

// Whether the names are few enough to list in a table's cell.
bool NamesFit(const std::vector<std::string>& names);

Cell VerdictCell(const Fold& fold);

}  // namespace plimsoll::cli
