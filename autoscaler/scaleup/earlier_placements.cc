#include "autoscaler/scaleup/earlier_placements.h"

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/scheduling/filters.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

// The pods that were to share one new node.
struct Bin {
  std::string_view zone;
  ShapeId first_shape = kNone;
  NodeId node = kNone;
};

using Bins = std::map<int32_t, Bin>;  // By Placement::new_node.

// Gives the node to the first bin that it suits, one of its zone before any other.
bool Assign(const Draft& draft, NodeId node, std::vector<Bin*>& open) {
  const std::string_view zone = ZoneOf(draft.RowOf(node).node->meta.labels);
  for (const bool any_zone : {false, true}) {
    const auto bin = absl::c_find_if(open, [&](const Bin* each) {
      return (any_zone || each->zone == zone) &&
             HasRoom(draft, draft.snapshot().shapes[each->first_shape], node);
    });
    if (bin == open.end()) continue;
    (*bin)->node = node;
    open.erase(bin);
    return true;
  }
  return false;
}

// The nodes that have registered since come first, and then those that are still to come.
void FindNodes(GroupId id, Bins& bins, const absl::flat_hash_set<NodeId>& taken, Buyer& buyer) {
  const ClusterModel& model = buyer.model();
  const ClusterModel::Group& group = model.groups[id];
  std::vector<Bin*> open;
  for (auto& [ordinal, bin] : bins) open.push_back(&bin);
  for (const NodeId node : group.members) {
    if (model.TakesPods(node) && model.IsNew(node) && !taken.contains(node) &&
        IsIdle(*model.snapshot, node) && buyer.draft().Arrivals(node).empty())
      Assign(buyer.draft(), node, open);
  }
  // Where the plan picks each node's variant, it is the search that does so.
  while (!group.picks && !open.empty() && buyer.Unused(id) > 0) {
    if (!Assign(buyer.draft(), buyer.AddComing(id), open) && group.zone_kinds.size() < 2) return;
  }
}

}  // namespace

void KeepEarlierPlacements(std::vector<PodId>& pods, Buyer& buyer) {
  const ClusterModel& model = buyer.model();
  if (model.in_flight.placements.empty()) return;
  const Snapshot& snapshot = *model.snapshot;
  Draft& draft = buyer.draft();
  absl::flat_hash_map<std::string, PodId> ids(pods.size());
  for (const PodId pod : pods) {
    // A gang's pods are placed together or not at all.
    const kube::Pod& object = snapshot.PodAt(pod);
    if (snapshot.ShapeOf(pod).takes_room && object.spec.pod_group.empty())
      ids[kube::QualifiedName(object.meta)] = pod;
  }

  struct Earlier {
    PodId pod;
    NodeId node;
    const Bin* bin;
  };
  std::vector<Earlier> kept;
  std::map<GroupId, Bins> bins;
  absl::flat_hash_set<NodeId> taken;
  for (const Placement& placement : model.in_flight.placements) {
    const auto entry = ids.extract(placement.pod);
    if (!entry) continue;
    const PodId pod = entry.mapped();
    if (const NodeId node = snapshot.FindNode(placement.node); node != kNone) {
      taken.insert(node);
      if (model.TakesPods(node)) kept.push_back({pod, node, nullptr});
    } else if (const GroupId group = model.FindGroup(placement.node_group); group != kNone) {
      const Bin bin = {placement.zone, snapshot.shape_of[pod]};
      kept.push_back({pod, kNone, &bins[group].emplace(placement.new_node, bin).first->second});
    }
  }
  for (auto& [group, own] : bins) FindNodes(group, own, taken, buyer);

  // A spread or an affinity may need a pod that comes later, now that others have been bound.
  const auto place = [&](const Earlier& each) {
    const NodeId node = each.bin == nullptr ? each.node : each.bin->node;
    if (node == kNone) return true;
    const Shape& shape = snapshot.ShapeOf(each.pod);
    if (!Fits(draft, shape, node)) return !shape.DependsOnOrder();
    draft.Place(each.pod, node);
    return true;
  };
  while (std::erase_if(kept, place) > 0) {
  }
  std::erase_if(pods, [&](PodId pod) { return draft.PlaceOf(pod) != kNone; });
}

}  // namespace plimsoll::autoscaler
