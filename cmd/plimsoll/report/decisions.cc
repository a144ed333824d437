#include "cmd/plimsoll/report/decisions.h"

#include <cstdint>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cmd/plimsoll/report/html.h"

namespace plimsoll::cli {
namespace {

using absl::StrAppend;
using Decision = autoscaler::SimulationResult::Decision;

constexpr int64_t kKeptAtEachEnd = 200;

struct Tally {
  int64_t total = 0;
  int64_t passed = 0;
  bool warning = false;
};

std::string Clock(int64_t seconds) {
  const int64_t days = seconds / 86400;
  return absl::StrFormat("%s%02d:%02d:%02d", days > 0 ? absl::StrCat(days, "d ") : "",
                         seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

Tone ToneOf(bool warning) { return warning ? Tone::kCaution : Tone::kPlain; }

std::string Line(const Decision& decision, const Cell& message) {
  return absl::StrCat(decision.warning ? "<tr>" : "<tr class=routine>",
                      Element("td", {Clock(decision.seconds), Tone::kFaint}),
                      Element("td", {decision.reason, ToneOf(decision.warning)}),
                      Element("td", message), "</tr>\n");
}

}  // namespace

std::string DecisionList(const std::vector<Decision>& decisions, const char* switch_id) {
  if (decisions.empty()) return Element("p", {"There was nothing to decide.", Tone::kFaint});
  std::map<std::string, Tally> reasons;
  for (const Decision& decision : decisions) {
    Tally& tally = reasons[decision.reason];
    ++tally.total;
    tally.warning |= decision.warning;
  }
  std::string html = "<ul class=chips>";
  for (const auto& [reason, tally] : reasons) {
    html += Element("li", {absl::StrCat(reason, " × ", tally.total), ToneOf(tally.warning)});
  }
  StrAppend(&html, "</ul><input type=checkbox id=", switch_id, "><label for=", switch_id,
            ">Warnings only</label>"
            "<div class='card scroll decisions'><table>"
            "<thead><tr><th>TIME</th><th>REASON</th><th>WHAT AND WHY</th></tr></thead><tbody>\n");
  for (const Decision& decision : decisions) {
    Tally& tally = reasons[decision.reason];
    const int64_t index = tally.passed++;
    if (index < kKeptAtEachEnd || index >= tally.total - kKeptAtEachEnd) {
      html += Line(decision, {decision.message});
    } else if (index == kKeptAtEachEnd) {
      html += Line(decision, {absl::StrCat("Left out from here: ", tally.total - 2 * kKeptAtEachEnd,
                                           " with this reason."),
                              Tone::kFaint});
    }
  }
  StrAppend(&html, "</tbody></table></div>\n");
  return html;
}

}  // namespace plimsoll::cli
