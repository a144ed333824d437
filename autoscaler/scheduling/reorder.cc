#include "autoscaler/scheduling/reorder.h"

#include <algorithm>
#include <utility>

#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {

std::vector<PodId> Reorder(Draft& draft, std::vector<PodId> pods) {
  std::sort(pods.begin(), pods.end(),
            [&](PodId a, PodId b) { return draft.TurnOf(a) < draft.TurnOf(b); });
  std::vector<std::pair<PodId, NodeId>> waiting;
  waiting.reserve(pods.size());
  for (const PodId pod : pods) waiting.emplace_back(pod, draft.PlaceOf(pod));
  for (auto pod = pods.rbegin(); pod != pods.rend(); ++pod) draft.Unplace(*pod);

  const auto place = [&](const std::pair<PodId, NodeId>& entry) {
    const bool fits = Fits(draft, draft.snapshot().ShapeOf(entry.first), entry.second);
    if (fits) draft.Place(entry.first, entry.second);
    return fits;
  };
  while (std::erase_if(waiting, place) > 0) {
  }
  pods.clear();
  for (const auto& [pod, node] : waiting) pods.push_back(pod);
  return pods;
}

}  // namespace plimsoll::autoscaler
