#include "autoscaler/scaleup/colocation.h"

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "autoscaler/scheduling/requests.h"

namespace plimsoll::autoscaler {
namespace {

using Requests = std::map<ColumnId, int64_t>;

void Add(const Shape& shape, int64_t pods, Requests& amounts) {
  for (const Request& request : shape.requests) {
    const int64_t all = request.amount > kBoundless / pods ? kBoundless : request.amount * pods;
    amounts[request.column] = std::min(amounts[request.column] + all, kBoundless);
  }
}

// By counter that no pod has begun yet, what the pods that it draws to one host request in all.
std::map<CounterId, Requests> Followers(const Draft& draft, const std::vector<Demand>& demands) {
  const Snapshot& snapshot = draft.snapshot();
  const Topology& topology = snapshot.topology;
  std::map<CounterId, Requests> followers;
  for (const Demand& demand : demands) {
    const Shape& shape = snapshot.shapes[demand.shape];
    const auto counter = absl::c_find_if(shape.drawn_to, [&](CounterId id) {
      return topology.keys[topology.counters[id].key].is_hostname && draft.Counts(id).total() == 0;
    });
    if (counter != shape.drawn_to.end() && shape.takes_room)
      Add(shape, std::ssize(demand.pods), followers[*counter]);
  }
  return followers;
}

bool HoldsSet(const Scene::Group& group, const Demand& demand, Draft& draft) {
  const auto holds = [&](TemplateId kind) {
    if (kind == kNone) return false;
    const Fork fork(draft);
    return HasRoomForSet(draft, demand, draft.AddNode(kind));
  };
  return group.picks ? absl::c_any_of(group.variant_kinds, holds) : holds(group.kind);
}

}  // namespace

bool HasRoomForSet(const Draft& draft, const Demand& demand, NodeId node) {
  return !BeginsSet(draft, demand) || absl::c_all_of(demand.set_requests, [&](const Request& r) {
    return r.amount <= draft.Free(r.column)[node];
  });
}

void FindColocatedSets(const Scene& scene, Draft& draft, std::vector<Demand>& demands) {
  const std::map<CounterId, Requests> followers = Followers(draft, demands);
  if (followers.empty()) return;
  for (Demand& demand : demands) {
    const Shape& shape = draft.snapshot().shapes[demand.shape];
    const auto counter =
        absl::c_find_if(shape.counted_by, [&](CounterId id) { return followers.contains(id); });
    if (counter == shape.counted_by.end()) continue;
    Requests amounts = followers.at(*counter);
    if (!absl::c_linear_search(shape.drawn_to, *counter)) Add(shape, 1, amounts);
    demand.set_counter = *counter;
    for (const auto& [column, amount] : amounts) demand.set_requests.push_back({column, amount});

    std::vector<GroupId> holding = demand.groups;
    std::erase_if(holding, [&](GroupId id) { return !HoldsSet(scene.groups[id], demand, draft); });
    if (holding.empty()) {
      demand.set_counter = kNone;
    } else {
      demand.groups = std::move(holding);
    }
  }
}

}  // namespace plimsoll::autoscaler
