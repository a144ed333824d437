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

// "a, b" for a few names, and "12 groups" for many.
std::string NamesOrCount(const std::vector<std::string>& names, const char* noun);

Cell VerdictCell(const Fold& fold);

}  // namespace plimsoll::cli
