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

// The pods that one counter draws to a host.
struct Set {
  Requests requests;
  std::vector<std::vector<GroupId>> groups;  // For each of their demands, those that suit it.
  int64_t leaders = 0;                       // Pods that it counts, and that may go anywhere.
};

// The sets that no pod has begun yet, by counter.
std::map<CounterId, Set> FindSets(const Draft& draft, const std::vector<Demand>& demands) {
  const Snapshot& snapshot = draft.snapshot();
  const Topology& topology = snapshot.topology;
  std::map<CounterId, Set> sets;
  for (const Demand& demand : demands) {
    const Shape& shape = snapshot.shapes[demand.shape];
    const auto counter = absl::c_find_if(shape.drawn_to, [&](CounterId id) {
      return topology.keys[topology.counters[id].key].is_hostname && draft.Counts(id).total() == 0;
    });
    if (counter == shape.drawn_to.end() || !demand.takes_room) continue;
    Set& set = sets[*counter];
    const bool only_one = RepelsItself(topology, shape) || !shape.ports_held.empty();
    Add(shape, only_one ? 1 : std::ssize(demand.pods), set.requests);
    if (!demand.ineligible) set.groups.push_back(demand.groups);
  }
  for (const Demand& demand : demands) {
    const Shape& shape = snapshot.shapes[demand.shape];
    for (const CounterId id : shape.counted_by) {
      const auto set = sets.find(id);
      if (set != sets.end() && !absl::c_linear_search(shape.drawn_to, id))
        set->second.leaders += std::ssize(demand.pods);
    }
  }
  // The followers of several leaders need not share one node.
  std::erase_if(sets, [](const auto& entry) { return entry.second.leaders > 1; });
  return sets;
}

bool HoldsSet(const ClusterModel::Group& group, const Demand& demand, Draft& draft) {
  const auto holds = [&](TemplateId kind) {
    if (kind == kNone) return false;
    const Fork fork(draft);
    return HasRoomForSet(draft, demand, draft.AddNode(kind));
  };
  return group.picks ? absl::c_any_of(group.variant_kinds, holds) : holds(group.kind);
}

}  // namespace

bool RepelsItself(const Topology& topology, const Shape& shape) {
  return absl::c_any_of(shape.repelled_by, [&](CounterId counter) {
    return topology.keys[topology.counters[counter].key].is_hostname &&
           absl::c_linear_search(shape.counted_by, counter);
  });
}

bool HasRoomForSet(const Draft& draft, const Demand& demand, NodeId node) {
  return !BeginsSet(draft, demand) || absl::c_all_of(demand.set_requests, [&](const Request& r) {
    return r.amount <= draft.Free(r.column)[node];
  });
}

void FindColocatedSets(const ClusterModel& model, Draft& draft, std::vector<Demand>& demands) {
  const std::map<CounterId, Set> sets = FindSets(draft, demands);
  if (sets.empty()) return;
  for (Demand& demand : demands) {
    const Shape& shape = draft.snapshot().shapes[demand.shape];
    const auto counter =
        absl::c_find_if(shape.counted_by, [&](CounterId id) { return sets.contains(id); });
    if (counter == shape.counted_by.end()) continue;
    const Set& set = sets.at(*counter);
    Requests amounts = set.requests;
    if (!absl::c_linear_search(shape.drawn_to, *counter)) Add(shape, 1, amounts);
    demand.set_counter = *counter;
    for (const auto& [column, amount] : amounts) demand.set_requests.push_back({column, amount});

    std::vector<GroupId> holding = demand.groups;
    std::erase_if(holding, [&](GroupId id) {
      const auto has_it = [&](const auto& groups) { return absl::c_binary_search(groups, id); };
      return !absl::c_all_of(set.groups, has_it) || !HoldsSet(model.groups[id], demand, draft);
    });
    if (holding.empty()) {
      demand.set_counter = kNone;
    } else {
      demand.groups = std::move(holding);
    }
  }
}

}  // namespace plimsoll::autoscaler
