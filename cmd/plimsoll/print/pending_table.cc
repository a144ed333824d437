// The pods that a plan leaves pending, by workload and reason.
#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cmd/plimsoll/print/folding.h"
#include "cmd/plimsoll/print/tables.h"
#include "kube/workload_pods.h"

namespace plimsoll::cli {
namespace {

constexpr size_t kMostReasons = 4;

using WorkloadsByPod = absl::flat_hash_map<std::string, std::string>;

std::string WorkloadName(const kube::Pod& pod) {
  if (!pod.meta.controller) return kube::QualifiedName(pod.meta);
  return absl::StrCat(pod.meta.namespace_name, "/", kube::OwningWorkload(pod).name);
}

// A pod that is not in the input is one that a workload is short of, named WORKLOAD-N.
std::string WorkloadName(const std::string& pod, const WorkloadsByPod& known) {
  const auto found = known.find(pod);
  return found != known.end() ? found->second : pod.substr(0, pod.rfind('-'));
}

std::vector<Row> ReasonRows(const std::vector<autoscaler::Reason>& reasons) {
  std::vector<autoscaler::Verdict> verdicts;
  verdicts.reserve(reasons.size());
  for (const autoscaler::Reason& reason : reasons) {
    verdicts.push_back({reason.node_group, false, reason.code, reason.message});
  }
  const std::vector<Fold> folds = FoldVerdicts(verdicts);

  std::vector<Row> rows;
  std::vector<Fold> rest;  // One for each code.
  for (const Fold& fold : folds) {
    // Once a limit is in the way, why other groups do not suit the pod is beside the point.
    if (rows.size() < kMostReasons && IsHeldBack(fold) == IsHeldBack(folds.front())) {
      const std::string groups = NamesFit(fold.names) ? absl::StrJoin(fold.names, ", ")
                                                      : Count(std::ssize(fold.names), "group");
      rows.push_back({VerdictCell(fold), {groups}, {fold.message}});
      continue;
    }
    auto same = std::find_if(rest.begin(), rest.end(),
                             [&](const Fold& other) { return other.code == fold.code; });
    if (same == rest.end()) same = rest.insert(same, {.code = fold.code});
    same->names.insert(same->names.end(), fold.names.begin(), fold.names.end());
  }
  for (const Fold& fold : rest) {
    rows.push_back(
        {{fold.code, Tone::kFaint}, {Count(std::ssize(fold.names), "other group"), Tone::kFaint}});
  }
  return rows;
}

// Pods of one workload that the same groups refuse with the same codes. The messages are those of
// the first pod, since they can name what is a pod's own, such as its claim.
struct Entry {
  std::vector<Row> reasons;
  std::string first_pod;
  int64_t pods = 0;
};

// By workload, and then by the codes and groups of the reasons.
using Entries = std::map<std::pair<std::string, std::string>, Entry>;

Entries Gather(const autoscaler::Plan& plan, const std::vector<kube::Pod>& pods) {
  WorkloadsByPod known;
  for (const kube::Pod& pod : pods) {
    if (kube::IsPending(pod)) known.emplace(kube::QualifiedName(pod.meta), WorkloadName(pod));
  }
  Entries entries;
  for (const autoscaler::Unschedulable& stuck : plan.unschedulable) {
    const std::vector<Row> rows = ReasonRows(stuck.reasons);
    std::string text;
    for (const Row& row : rows) absl::StrAppend(&text, row[0].text, "\n", row[1].text, "\n");
    for (const std::string& pod : stuck.pods) {
      Entry& entry = entries[{WorkloadName(pod, known), text}];
      if (entry.pods++ > 0) continue;
      entry.reasons = rows;
      entry.first_pod = pod;
    }
  }
  return entries;
}

}  // namespace

void ShowStillPending(Screen& screen, const autoscaler::Plan& plan,
                      const std::vector<kube::Pod>& pods) {
  if (plan.unschedulable.empty()) return;
  screen.Heading("Still pending");
  for (const auto& [key, entry] : Gather(plan, pods)) {
    const std::string& workload = key.first;
    const std::string example = (entry.pods == 1 ? ": " : ", such as ") + entry.first_pod;
    screen.Line({{"  " + workload, Tone::kStrong},
                 {"  " + Count(entry.pods, "pod")},
                 {entry.first_pod == workload ? "" : example, Tone::kFaint}});
    screen.Show({.columns = {{}, {}, {}}, .rows = entry.reasons, .indent = 4});
  }
}

}  // namespace plimsoll::cli
