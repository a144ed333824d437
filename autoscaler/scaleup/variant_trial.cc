#include "autoscaler/scaleup/variant_trial.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "autoscaler/model/prices.h"
#include "autoscaler/scheduling/filters.h"
#include "autoscaler/scheduling/reorder.h"

namespace plimsoll::autoscaler {
namespace {

// The groups whose variants the cloud chooses, in the order in which they are tried.
std::vector<GroupId> GroupsToTry(const ClusterModel& model) {
  std::vector<GroupId> groups;
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    if (model.groups[id].CloudPicksVariant()) groups.push_back(id);
  }
  const bool ranked = ChoosesByRankFirst(model.options.scale_up);
  const auto key = [&](GroupId id) {
    const ClusterModel::Group& group = model.groups[id];
    return std::tuple(-group.failure_order, ranked ? group.rank : 0, -group.price,
                      group.dearest.known);
  };
  absl::c_stable_sort(groups, [&](GroupId a, GroupId b) { return key(a) > key(b); });
  return groups;
}

class VariantTrial {
 public:
  // The purchase has been applied to the draft, in which its nodes are the last.
  VariantTrial(const PackingProblem& problem, Purchase& purchase, Draft& draft)
      : problem_(problem),
        model_(problem.model),
        purchase_(purchase),
        draft_(draft),
        first_new_(draft.node_count() - static_cast<NodeId>(purchase.nodes.size())),
        slots_of_(model_.groups.size()),
        tried_(model_.groups.size()) {
    for (size_t slot = 0; slot < purchase.nodes.size(); ++slot) {
      slots_of_[purchase.nodes[slot].group].push_back(slot);
      nodes_.push_back(first_new_ + static_cast<NodeId>(slot));
    }
    for (const auto& [pod, node] : purchase.placements) NotePlaced(pod);
  }

  void Serve(DemandId demand, const std::vector<GroupId>& groups) {
    std::vector<GroupId> suiting;
    for (const GroupId group : groups) {
      if (SomeVariantHasRoom(demand, group)) suiting.push_back(group);
    }
    for (const GroupId group : suiting) UseComingNodes(demand, group);
    // What is on its way may yet suit, so no second group is tried meanwhile.
    const auto awaited = [&](GroupId group) { return IsBusy(group) && IsTrying(demand, group); };
    if (absl::c_any_of(suiting, awaited)) return;
    for (const GroupId group : suiting) {
      if (!IsBusy(group) && Buy(demand, group)) return;
    }
  }

  void Finish() {
    std::vector<NodeId> renumbered(draft_.node_count() - first_new_);
    for (size_t slot = 0; slot < nodes_.size(); ++slot)
      renumbered[nodes_[slot] - first_new_] = first_new_ + static_cast<NodeId>(slot);
    absl::c_sort(placed_, [&](PodId a, PodId b) { return draft_.TurnOf(a) < draft_.TurnOf(b); });
    purchase_.placements.clear();
    for (const PodId pod : placed_) {
      const NodeId node = draft_.PlaceOf(pod);
      purchase_.placements.emplace_back(pod,
                                        node < first_new_ ? node : renumbered[node - first_new_]);
    }
  }

 private:
  static constexpr size_t kAnyZone = -1;

  void NotePlaced(PodId pod) {
    placed_.push_back(pod);
    if (model_.snapshot->ShapeOf(pod).DependsOnOrder()) order_dependent_.push_back(pod);
  }

  bool SomeVariantHasRoom(DemandId demand, GroupId group) {
    if (problem_.demands[demand].IsBarredFrom(*model_.groups[group].spec)) return false;
    return absl::c_any_of(model_.groups[group].variant_kinds, [&](TemplateId kind) {
      const Fork fork(draft_);
      return kind != kNone && HasRoom(draft_, problem_.ShapeOf(demand), draft_.AddNode(kind));
    });
  }

  bool HasStartingMember(GroupId group) const {
    return absl::c_any_of(model_.groups[group].members, [&](NodeId node) {
      return model_.node_states[node] == NodeState::kStarting;
    });
  }

  // Nodes that were asked for earlier have yet to show what they are.
  bool IsBusy(GroupId group) const {
    return model_.groups[group].coming > 0 || HasStartingMember(group);
  }

  bool HasPodsOnNewNodes(DemandId demand, GroupId group) const {
    return absl::c_any_of(slots_of_[group], [&](size_t slot) {
      return absl::c_linear_search(purchase_.nodes[slot].demands, demand);
    });
  }

  bool IsTrying(DemandId demand, GroupId group) const {
    return HasPodsOnNewNodes(demand, group) || HasStartingMember(group);
  }

  // Adds a node of the first variant in the zone that takes a pod and upsets no other placement.
  // Returns its kind, or kNone if it added none.
  TemplateId AddSuitingNode(DemandId demand, GroupId id, size_t zone) {
    const ClusterModel::Group& group = model_.groups[id];
    for (size_t z = 0; z < group.zone_kinds.size(); ++z) {
      if (zone != kAnyZone && z != zone) continue;
      // The smallest size is planned onto where that will do.
      std::vector<TemplateId> kinds;
      for (const size_t variant : group.forecast->ExpectedIn(z))
        kinds.push_back(group.variant_kinds[variant]);
      const std::vector<Snapshot::Template>& templates = model_.snapshot->templates;
      absl::c_stable_sort(kinds, [&](TemplateId a, TemplateId b) {
        return templates[a].row.allocatable < templates[b].row.allocatable;
      });
      kinds.insert(kinds.begin(), group.zone_kinds[z]);
      for (const TemplateId kind : kinds) {
        Fork fork(draft_);
        const NodeId node = draft_.AddNode(kind);
        const Shape& shape = problem_.ShapeOf(demand);
        if (!Fits(draft_, shape, node) || !Reorder(draft_, order_dependent_).empty()) continue;
        fork.Commit();
        return kind;
      }
    }
    return kNone;
  }

  void Fill(DemandId demand, size_t slot) {
    std::vector<PodId>& pods = purchase_.left[demand];
    const size_t before = pods.size();
    while (!pods.empty() && Fits(draft_, problem_.ShapeOf(demand), nodes_[slot])) {
      draft_.Place(pods.back(), nodes_[slot]);
      NotePlaced(pods.back());
      pods.pop_back();
    }
    if (pods.size() < before) purchase_.nodes[slot].demands.push_back(demand);
  }

  // Takes a node that has no pods to be of a variant that suits the demand. Returns whether it can.
  bool Retype(DemandId demand, size_t slot, size_t zone) {
    if (purchase_.left[demand].empty() || !draft_.Arrivals(nodes_[slot]).empty()) return false;
    Fork fork(draft_);
    draft_.RemoveNode(nodes_[slot]);
    const TemplateId kind = AddSuitingNode(demand, purchase_.nodes[slot].group, zone);
    if (kind == kNone) return false;
    fork.Commit();
    purchase_.nodes[slot].kind = kind;
    nodes_[slot] = draft_.node_count() - 1;
    Fill(demand, slot);
    return true;
  }

  // Pods wait for the nodes that an earlier plan tried for them, by the rule that it used.
  void UseComingNodes(DemandId demand, GroupId group) {
    const std::vector<size_t>& slots = slots_of_[group];
    for (size_t ordinal = 0; ordinal < slots.size(); ++ordinal) {
      Fill(demand, slots[ordinal]);
      Retype(demand, slots[ordinal], ZoneAt(group, ordinal));
    }
    if (HasPodsOnNewNodes(demand, group)) return;
    for (const size_t slot : slots) {
      if (!purchase_.nodes[slot].bought && Retype(demand, slot, kAnyZone)) return;
    }
  }

  size_t ZoneAt(GroupId group, size_t ordinal) const {
    return model_.groups[group].forecast->ZoneAt(problem_.in_draft[group] +
                                                 static_cast<int64_t>(ordinal));
  }

  // Buys a node that suits, after `skipped` that do not. Returns whether it did.
  bool BuyNode(DemandId demand, GroupId id, int64_t skipped, bool any_zone) {
    const ClusterModel::Group& group = model_.groups[id];
    const int64_t ordinal = std::ssize(slots_of_[id]);
    const NodeId first = draft_.node_count();
    Fork fork(draft_);
    for (int64_t i = 0; i < skipped; ++i)
      draft_.AddNode(group.KindAt(problem_.in_draft[id] + ordinal + i));
    if (AddSuitingNode(demand, id, any_zone ? kAnyZone : ZoneAt(id, ordinal + skipped)) == kNone)
      return false;
    fork.Commit();
    problem_.limits.Grow(draft_, id, skipped + 1);
    tried_[id] += skipped + 1;
    for (NodeId node = first; node < draft_.node_count(); ++node) {
      slots_of_[id].push_back(nodes_.size());
      nodes_.push_back(node);
      purchase_.nodes.push_back({id, draft_.TemplateOf(node), true});
    }
    Fill(demand, slots_of_[id][ordinal + skipped]);
    return true;
  }

  // Returns whether the group is being tried for the demand.
  bool Buy(DemandId demand, GroupId id) {
    const ClusterModel::Group& group = model_.groups[id];
    const auto room = [&] {
      if (purchase_.left[demand].empty() || group.spec->zero_or_max) return int64_t{0};
      return std::min(std::max<int64_t>(group.Reach(), kTrialNodes) - tried_[id],
                      problem_.Headroom(draft_, id));
    };
    for (int64_t skipped = 0; skipped < std::min(room(), group.Reach());)
      skipped = BuyNode(demand, id, skipped, /*any_zone=*/false) ? 0 : skipped + 1;
    if (HasPodsOnNewNodes(demand, id)) return tried_[id] > 0;
    // The zone that suits is not due soon, but the cloud may choose otherwise.
    return room() > 0 && BuyNode(demand, id, 0, /*any_zone=*/true);
  }

  const PackingProblem& problem_;
  const ClusterModel& model_;
  Purchase& purchase_;
  Draft& draft_;
  const NodeId first_new_;
  std::vector<NodeId> nodes_;  // In the draft, for each slot of the purchase's nodes.
  std::vector<std::vector<size_t>> slots_of_;  // By group, in the order of its zone rotation.
  std::vector<int64_t> tried_;                 // By group: the nodes bought on trial.
  std::vector<PodId> placed_;
  std::vector<PodId> order_dependent_;
};

}  // namespace

void TryVariants(const PackingProblem& problem, Purchase& purchase, Draft& draft) {
  const std::vector<GroupId> groups = GroupsToTry(problem.model);
  std::vector<DemandId> demands;
  for (DemandId id = 0; id < purchase.left.size() && !groups.empty(); ++id) {
    if (!purchase.left[id].empty() && !problem.demands[id].ineligible) demands.push_back(id);
  }
  if (demands.empty()) return;
  const Fork fork(draft);
  Apply(problem, purchase, draft);
  VariantTrial trial(problem, purchase, draft);
  for (const DemandId demand : demands) trial.Serve(demand, groups);
  trial.Finish();
}

}  // namespace plimsoll::autoscaler
