#include "autoscaler/scaleup/market.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scaleup/colocation.h"
#include "autoscaler/scaleup/similar.h"
#include "autoscaler/scaleup/veto.h"
#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

const std::vector<std::string>* BarredGroups(const Scene& scene, const kube::Pod& pod) {
  const auto* barred = scene.underway.barred;
  if (barred == nullptr || barred->empty()) return nullptr;
  const auto entry = barred->find(WorkloadOf(pod));
  return entry == barred->end() ? nullptr : &entry->second;
}

std::vector<Demand> SortIntoDemands(const Scene& scene, const std::vector<PodId>& pods) {
  const Vetoes vetoes(scene);
  const std::vector<kube::Pod>& objects = scene.state.objects.pods;
  std::vector<Demand> demands;
  absl::flat_hash_map<std::tuple<ShapeId, Veto, const void*>, size_t> positions;
  for (const PodId pod : pods) {
    const ShapeId shape = scene.snapshot->shape_of[pod];
    const Veto veto = vetoes.Of(pod);
    const std::vector<std::string>* barred = BarredGroups(scene, objects[pod]);
    const auto [position, added] = positions.try_emplace({shape, veto, barred}, demands.size());
    if (added)
      demands.push_back({.shape = shape,
                         .veto = vetoes.Describe(veto, pod),
                         .barred = barred,
                         .takes_room = veto != Veto::kExpendable && veto != Veto::kOtherScheduler});
    demands[position->second].pods.push_back(pod);
  }
  const auto older = [&](PodId a, PodId b) {
    return objects[a].meta.created < objects[b].meta.created;
  };
  for (Demand& demand : demands) {
    if (std::is_sorted(demand.pods.begin(), demand.pods.end(), older)) continue;
    std::stable_sort(demand.pods.begin(), demand.pods.end(), older);
  }
  return demands;
}

// How many pods of the shape a node holds when it has no others but its DaemonSets'.
int64_t MostOnOneNode(const Draft& draft, const Shape& shape, NodeId node) {
  // A pod that repels its like shares its node with other shapes, so is not worth all of it.
  const int64_t room = RoomFor(draft, shape, node);
  return RepelsItself(draft.snapshot().topology, shape) ? std::max<int64_t>(room / 2, 1) : room;
}

void OfferKind(const Scene& scene, TemplateId kind, Draft& draft, std::vector<Demand>& demands) {
  const GroupId group = scene.kinds[kind].group;
  const NodeGroup& spec = *scene.groups[group].spec;
  const Fork fork(draft);
  const NodeId node = draft.AddNode(kind);
  for (Demand& demand : demands) {
    const Shape& shape = scene.snapshot->shapes[demand.shape];
    if (demand.veto || demand.IsBarredFrom(spec) || !HasRoom(draft, shape, node)) continue;
    const double cost =
        scene.kinds[kind].price / static_cast<double>(MostOnOneNode(draft, shape, node));
    demand.value = demand.groups.empty() ? cost : std::min(demand.value, cost);
    if (demand.groups.empty() || demand.groups.back() != group) demand.groups.push_back(group);
  }
}

void FindGroups(const Scene& scene, Draft& draft, std::vector<Demand>& demands) {
  for (const Scene::Group& group : scene.groups) {
    if (group.picks) {
      for (const TemplateId kind : group.variant_kinds) {
        if (kind != kNone) OfferKind(scene, kind, draft, demands);
      }
    } else if (group.kind != kNone) {
      OfferKind(scene, group.kind, draft, demands);
    }
  }
}

// Pods for which nothing can be bought get first pick of the room that there is.
void Rank(Market& market) {
  const auto key = [&](const Demand& demand) {
    const Shape& shape = market.scene.snapshot->shapes[demand.shape];
    return std::tuple(shape.priority, demand.groups.empty(), demand.value, shape.cpu, shape.memory);
  };
  std::vector<Demand>& demands = market.demands;
  std::stable_sort(demands.begin(), demands.end(),
                   [&](const Demand& a, const Demand& b) { return key(a) > key(b); });
  for (DemandId id = 0; id < demands.size(); ++id) {
    if (id == 0 || std::get<0>(key(demands[id])) != std::get<0>(key(demands[id - 1])))
      ++market.levels;
    demands[id].level = market.levels - 1;
    for (const GroupId group : demands[id].groups) market.customers[group].push_back(id);
  }
}

}  // namespace

Market OpenMarket(const Scene& scene, const Limits& limits, const std::vector<PodId>& pods,
                  Draft& draft) {
  Market market = {scene, limits, SortIntoDemands(scene, pods)};
  market.customers.resize(scene.groups.size());
  FindGroups(scene, draft, market.demands);
  FindColocatedSets(scene, draft, market.demands);
  Rank(market);
  market.similar = SimilarGroups(scene, draft);
  return market;
}

}  // namespace plimsoll::autoscaler
