#include "cmd/plimsoll/print/folding.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/str_join.h"

namespace plimsoll::cli {
namespace {

constexpr size_t kLongestNameList = 36;

int Rank(const Fold& fold) {
  if (fold.fits) return 0;
  if (fold.code == "QuotaExceeded" || fold.code == "ClusterLimitReached") return 1;
  if (IsHeldBack(fold)) return 2;
  return fold.code == "DoesNotFit" ? 4 : 3;
}

}  // namespace

std::vector<Fold> FoldVerdicts(const std::vector<autoscaler::Verdict>& verdicts) {
  std::vector<Fold> folds;
  std::map<std::pair<std::string_view, std::string_view>, size_t> index;
  for (const autoscaler::Verdict& verdict : verdicts) {
    const auto [entry, added] = index.try_emplace({verdict.code, verdict.message}, folds.size());
    if (added) folds.push_back({{}, verdict.fits, verdict.code, verdict.message});
    folds[entry->second].names.push_back(verdict.name);
  }
  std::stable_sort(folds.begin(), folds.end(), [](const Fold& a, const Fold& b) {
    return std::pair(Rank(a), b.names.size()) < std::pair(Rank(b), a.names.size());
  });
  return folds;
}

bool IsHeldBack(const Fold& fold) {
  return fold.code == "QuotaExceeded" || fold.code == "ClusterLimitReached" ||
         fold.code == "MaxSizeReached" || fold.code == "Backoff";
}

bool NamesFit(const std::vector<std::string>& names) {
  return names.size() == 1 || absl::StrJoin(names, ", ").size() <= kLongestNameList;
}

Cell VerdictCell(const Fold& fold) {
  if (fold.code.empty()) return {"Fits", Tone::kGood};
  return {fold.code, fold.fits || IsHeldBack(fold) ? Tone::kCaution : Tone::kBad};
}

}  // namespace plimsoll::cli
