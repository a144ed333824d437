#include "kube/conditions.h"

#include <algorithm>
#include <utility>

namespace plimsoll::kube {

const Condition* FindTrueCondition(const std::vector<Condition>& conditions,
                                   std::string_view type) {
  for (const Condition& condition : conditions) {
    if (condition.type == type && condition.status == "True") return &condition;
  }
  return nullptr;
}

void SetCondition(Condition ours, absl::Time now, std::vector<Condition>& conditions) {
  const auto old = std::find_if(conditions.begin(), conditions.end(),
                                [&](const Condition& other) { return other.type == ours.type; });
  if (old != conditions.end() && old->status == ours.status) {
    ours.last_transition = old->last_transition;
  }
  if (!ours.last_transition) ours.last_transition = absl::FromUnixSeconds(absl::ToUnixSeconds(now));
  (old == conditions.end() ? conditions.emplace_back() : *old) = std::move(ours);
}

}  // namespace plimsoll::kube
