#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cmd/plimsoll/print/folding.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/plimsoll/print/text.h"

namespace plimsoll::cli {
namespace {

constexpr size_t kMostNames = 2;
constexpr size_t kMostMessages = 4;  // For one code.

std::string FirstNames(const std::vector<std::string>& names) {
  const size_t shown = std::min(names.size(), kMostNames);
  const std::string list = absl::StrJoin(names.begin(), names.begin() + shown, ", ");
  return shown == names.size() ? list : absl::StrCat(list, " and ", names.size() - shown, " more");
}

// A message can be particular to its node, as when it says how much is free there. Each code keeps
// its commonest few, and then one fold for the rest.
std::vector<Fold> FewForEachCode(std::vector<Fold> folds) {
  std::vector<std::string> codes;
  std::map<std::string, std::vector<Fold>> by_code;
  for (Fold& fold : folds) {
    std::vector<Fold>& kept = by_code[fold.code];
    if (kept.empty()) codes.push_back(fold.code);
    if (kept.size() < kMostMessages) {
      kept.push_back(std::move(fold));
    } else {
      kept.back().message = "other details, which -o json lists";
      kept.back().names.insert(kept.back().names.end(), fold.names.begin(), fold.names.end());
    }
  }
  std::vector<Fold> few;
  for (const std::string& code : codes) {
    few.insert(few.end(), by_code[code].begin(), by_code[code].end());
  }
  return few;
}

void ShowVerdicts(Screen& screen, const char* title, const char* noun,
                  const std::vector<autoscaler::Verdict>& verdicts) {
  if (verdicts.empty()) {
    screen.Heading(absl::StrCat(title, ": there are none"));
    return;
  }
  const auto fitting = std::count_if(verdicts.begin(), verdicts.end(),
                                     [](const autoscaler::Verdict& each) { return each.fits; });
  screen.Heading(absl::StrCat(title, ": ", fitting, " of ", verdicts.size(), " can take it"));
  for (const Fold& fold : FewForEachCode(FoldVerdicts(verdicts))) {
    screen.Line({{"  "},
                 VerdictCell(fold),
                 {"  " + Count(std::ssize(fold.names), noun)},
                 {fold.message.empty() ? "" : ": " + fold.message}});
    screen.Line({{"    " + FirstNames(fold.names), Tone::kFaint}});
  }
}

}  // namespace

void ShowExplanation(Screen& screen, const std::string& pod,
                     const autoscaler::PodExplanation& explanation) {
  std::vector<std::string> requests;
  for (const auto& [resource, amount] : explanation.requests) {
    requests.push_back(absl::StrCat(resource, " ", Readable(resource, amount)));
  }
  screen.Line({{pod, Tone::kStrong},
               {" requests "},
               {requests.empty() ? "nothing" : absl::StrJoin(requests, ", ")}});
  ShowVerdicts(screen, "Nodes", "node", explanation.nodes);
  ShowVerdicts(screen, "Node groups", "group", explanation.node_groups);
}

}  // namespace plimsoll::cli
