#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cmd/plimsoll/print/folding.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

// A message can be particular to its node, as when it says how much is free there.
constexpr size_t kMostMessages = 6;

// One code, with its commonest messages.
void ShowCode(Screen& screen, const std::vector<Fold>& folds, const std::string& code,
              const char* noun) {
  Cell verdict;
  Table table{.columns = {{}, {}}, .indent = 4};
  int64_t total = 0;
  int64_t unlisted = 0;
  for (const Fold& fold : folds) {
    if (fold.code != code) continue;
    verdict = VerdictCell(fold);
    total += std::ssize(fold.names);
    if (table.rows.size() < kMostMessages) {
      const size_t shown = NamesFit(fold.names) ? fold.names.size() : 1;
      table.rows.push_back({{FirstNames(fold.names, shown)}, {fold.message}});
    } else {
      unlisted += std::ssize(fold.names);
    }
  }
  if (unlisted > 0) {
    table.rows.push_back(
        {{absl::StrCat(unlisted, " more"), Tone::kFaint}, {"-o json lists each", Tone::kFaint}});
  }
  screen.Line({{"  "}, verdict, {"  " + Count(total, noun)}});
  screen.Show(std::move(table));
}

void ShowVerdicts(Screen& screen, const char* title, const char* noun,
                  const std::vector<autoscaler::Verdict>& verdicts) {
  if (verdicts.empty()) {
    screen.Heading(absl::StrCat(title, ": there are none"));
    return;
  }
  const auto fitting = std::count_if(verdicts.begin(), verdicts.end(),
                                     [](const autoscaler::Verdict& each) { return each.fits; });
  const auto unsure = std::count_if(
      verdicts.begin(), verdicts.end(),
      [](const autoscaler::Verdict& each) { return each.fits && !each.code.empty(); });
  screen.Heading(absl::StrCat(title, ": ", fitting - unsure, " of ", verdicts.size(),
                              " can take it",
                              unsure > 0 ? absl::StrCat(", and ", unsure, " may") : ""));
  const std::vector<Fold> folds = FoldVerdicts(verdicts);
  std::set<std::string> shown;
  for (const Fold& fold : folds) {
    if (shown.insert(fold.code).second) ShowCode(screen, folds, fold.code, noun);
  }
}

}  // namespace

void ShowExplanation(Screen& screen, const ExplainTarget& target,
                     const autoscaler::PodExplanation& explanation) {
  std::vector<std::string> requests;
  for (const auto& [resource, amount] : explanation.requests) {
    requests.push_back(absl::StrCat(resource, " ", Readable(resource, amount)));
  }
  if (!target.workload.empty()) {
    screen.Line({{target.workload, Tone::kStrong},
                 {" has " + Count(target.pods, "pod")},
                 {target.pending > 0 ? absl::StrCat(", ", target.pending, " pending")
                                     : ", none pending. This is for one more."}});
  }
  screen.Line({{target.pod, Tone::kStrong},
               {" requests "},
               {requests.empty() ? "nothing" : absl::StrJoin(requests, ", ")}});
  ShowVerdicts(screen, "Nodes", "node", explanation.nodes);
  ShowVerdicts(screen, "Node groups", "group", explanation.node_groups);
}

}  // namespace plimsoll::cli
