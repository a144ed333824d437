#include "autoscaler/scaleup/packing_problem.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scaleup/colocation.h"
#include "autoscaler/scaleup/pod_eligibility.h"
#include "autoscaler/scaleup/similar.h"
#include "autoscaler/scheduling/filters.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

const std::vector<std::string>* BarredGroups(const ClusterModel& model, const kube::Pod& pod) {
  const auto& barred = model.in_flight.barred;
  if (barred.empty()) return nullptr;
  return FindOrNull(barred, WorkloadOf(pod));
}

// Names break ties, so that the order of the input does not. Shorter ones are first, as 9 is
// before 10.
bool IsOlder(const kube::Pod& a, const kube::Pod& b) {
  if (a.meta.created != b.meta.created) return a.meta.created < b.meta.created;
  if (a.meta.name.size() != b.meta.name.size()) return a.meta.name.size() < b.meta.name.size();
  return std::tie(a.meta.name, a.meta.namespace_name) <
         std::tie(b.meta.name, b.meta.namespace_name);
}

std::vector<Demand> SortIntoDemands(const ClusterModel& model, const std::vector<PodId>& pods) {
  const PodEligibility eligibility(model);
  const Snapshot& snapshot = *model.snapshot;
  std::vector<Demand> demands;
  absl::flat_hash_map<std::tuple<ShapeId, Eligibility, const void*>, size_t> positions;
  for (const PodId pod : pods) {
    const ShapeId shape = model.snapshot->shape_of[pod];
    const Eligibility ineligible = eligibility.Of(pod);
    const std::vector<std::string>* barred = BarredGroups(model, snapshot.PodAt(pod));
    const auto [position, added] =
        positions.try_emplace({shape, ineligible, barred}, demands.size());
    if (added)
      demands.push_back({.shape = shape,
                         .ineligible = eligibility.Describe(ineligible, pod),
                         .barred = barred,
                         .takes_room = ineligible != Eligibility::kExpendable &&
                                       ineligible != Eligibility::kOtherScheduler});
    demands[position->second].pods.push_back(pod);
  }
  const auto older = [&](PodId a, PodId b) {
    return IsOlder(snapshot.PodAt(a), snapshot.PodAt(b));
  };
  for (Demand& demand : demands) {
    if (std::is_sorted(demand.pods.begin(), demand.pods.end(), older)) continue;
    std::stable_sort(demand.pods.begin(), demand.pods.end(), older);
  }
  std::stable_sort(demands.begin(), demands.end(),
                   [&](const Demand& a, const Demand& b) { return older(a.pods[0], b.pods[0]); });
  return demands;
}

// How many pods of the shape a node holds when it has no others but its DaemonSets'.
int64_t MostOnOneNode(const Draft& draft, const Shape& shape, NodeId node) {
  // A pod that repels its like shares its node with other shapes, so is not worth all of it.
  const int64_t room = RoomFor(draft, shape, node);
  return RepelsItself(draft.snapshot().topology, shape) ? std::max<int64_t>(room / 2, 1) : room;
}

void OfferKind(const ClusterModel& model, TemplateId kind, Draft& draft,
               std::vector<Demand>& demands) {
  const GroupId group = model.kinds[kind].group;
  const NodeGroup& spec = *model.groups[group].spec;
  const Fork fork(draft);
  const NodeId node = draft.AddNode(kind);
  for (Demand& demand : demands) {
    const Shape& shape = model.snapshot->shapes[demand.shape];
    if (demand.ineligible || demand.IsBarredFrom(spec) || !HasRoom(draft, shape, node)) continue;
    const double cost =
        model.kinds[kind].price / static_cast<double>(MostOnOneNode(draft, shape, node));
    demand.value = demand.groups.empty() ? cost : std::min(demand.value, cost);
    if (demand.groups.empty() || demand.groups.back() != group) demand.groups.push_back(group);
  }
}

void FindGroups(const ClusterModel& model, Draft& draft, std::vector<Demand>& demands) {
  for (const ClusterModel::Group& group : model.groups) {
    if (group.picks) {
      for (const TemplateId kind : group.variant_kinds) {
        if (kind != kNone) OfferKind(model, kind, draft, demands);
      }
    } else if (group.kind != kNone) {
      OfferKind(model, group.kind, draft, demands);
    }
  }
}

// A pool is named after one of its groups.
void FindPools(size_t groups, std::vector<Demand>& demands) {
  std::vector<GroupId> leaders(groups);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](GroupId group) {
    while (leaders[group] != group) group = leaders[group] = leaders[leaders[group]];
    return group;
  };
  for (const Demand& demand : demands) {
    for (const GroupId group : demand.groups) {
      const GroupId leader = leader_of(demand.groups[0]);
      leaders[leader_of(group)] = leader;
    }
  }
  for (Demand& demand : demands)
    demand.pool =
        demand.groups.empty() ? static_cast<uint32_t>(groups) : leader_of(demand.groups[0]);
}

// Pods for which nothing can be bought get first pick of the room that there is.
void Rank(PackingProblem& problem) {
  const auto key = [&](const Demand& demand) {
    const Shape& shape = problem.model.snapshot->shapes[demand.shape];
    return std::tuple(shape.priority, demand.groups.empty(), demand.value, shape.cpu, shape.memory);
  };
  std::vector<Demand>& demands = problem.demands;
  std::stable_sort(demands.begin(), demands.end(),
                   [&](const Demand& a, const Demand& b) { return key(a) > key(b); });
  for (DemandId id = 0; id < demands.size(); ++id) {
    if (id == 0 || std::get<0>(key(demands[id])) != std::get<0>(key(demands[id - 1])))
      ++problem.levels;
    demands[id].level = problem.levels - 1;
    for (const GroupId group : demands[id].groups) problem.demands_of[group].push_back(id);
  }
}

}  // namespace

PackingProblem BuildPackingProblem(const ClusterModel& model, const Limits& limits,
                                   const std::vector<PodId>& pods, Draft& draft) {
  PackingProblem problem = {model, limits, SortIntoDemands(model, pods)};
  problem.demands_of.resize(model.groups.size());
  problem.in_draft.resize(model.groups.size());
  FindGroups(model, draft, problem.demands);
  FindColocatedSets(model, draft, problem.demands);
  FindPools(model.groups.size(), problem.demands);
  Rank(problem);
  problem.similar = SimilarGroups(model, draft);
  return problem;
}

}  // namespace plimsoll::autoscaler
