#include "autoscaler/scaleup/buyer.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "autoscaler/scaleup/reasons.h"
#include "autoscaler/scaleup/search.h"
#include "autoscaler/scaleup/variant_trial.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {

using kube::ScaleReason;

int32_t Shortfall(const ClusterModel::Group& group) {
  return std::max(group.spec->min_size - group.size, 0);
}

std::vector<PodId> LeftBy(const Buyer::Round& round) {
  std::vector<PodId> pods;
  for (const std::vector<PodId>& left : round.purchase.left)
    pods.insert(pods.end(), left.rbegin(), left.rend());
  return pods;
}

Buyer::Buyer(const ClusterModel& model, const Limits& limits, Draft& draft)
    : model_(model), limits_(limits), draft_(draft), in_draft_(model.groups.size()) {
  for (const ClusterModel::Group& group : model.groups) {
    coming_.push_back(group.kind == kNone ? 0 : group.coming);
    bought_.push_back({group.spec->name});
  }
}

PackingProblem Buyer::ProblemFor(const std::vector<PodId>& pods, ScaleReason reason, Room room) {
  PackingProblem problem = BuildPackingProblem(model_, limits_, pods, draft_);
  problem.in_draft = in_draft_;
  problem.reason = reason;
  problem.may_buy = room == Room::kNew;
  return problem;
}

Buyer::Round Buyer::Solve(PackingProblem problem, Room room) {
  const std::vector<int32_t> none(coming_.size());
  const Fork fork(draft_);
  for (NodeId node = 0; room == Room::kRegistered && node < draft_.node_count(); ++node) {
    if (node >= draft_.registered_count() || model_.node_states[node] == NodeState::kStarting)
      draft_.Cordon(node, 1);
  }
  Purchase purchase = FindPurchase(problem, room == Room::kRegistered ? none : coming_, draft_);
  if (room != Room::kRegistered) TryVariants(problem, purchase, draft_);
  return {std::move(problem), std::move(purchase), none};
}

Buyer::Round Buyer::Find(const std::vector<PodId>& pods, ScaleReason reason, Room room) {
  return Solve(ProblemFor(pods, reason, room), room);
}

std::vector<int32_t> Buyer::Coming(const std::vector<int32_t>& grown) const {
  std::vector<int32_t> coming = coming_;
  for (GroupId group = 0; group < grown.size(); ++group) coming[group] += grown[group];
  return coming;
}

int32_t Buyer::StillShort(GroupId group) const {
  return std::max(Shortfall(model_.groups[group]) - bought_[group].delta, 0);
}

// Charges nodes for the groups that are below their minimum size, one each in turn, so that groups
// under one quota share it. `grown` has what they grow by already. Returns whether it added any.
bool Buyer::GrowToMinimum(std::vector<int32_t>& grown) {
  bool any = false;
  for (bool progress = true; progress;) {
    progress = false;
    for (GroupId group = 0; group < grown.size(); ++group) {
      if (grown[group] >= StillShort(group) ||
          limits_.Headroom(draft_, group, kNone, ScaleReason::kMinSize) == 0)
        continue;
      const int64_t step = limits_.Step(draft_, group);
      limits_.Grow(draft_, group, step);
      grown[group] += static_cast<int32_t>(step);
      any = progress = true;
    }
  }
  return any;
}

// Gives back those of the `grown` nodes that no pod and no minimum size needs. Returns whether any.
bool Buyer::ReturnUnused(const Purchase& purchase, std::vector<int32_t>& grown) {
  bool any = false;
  for (const Purchase::Node& node : purchase.nodes) {
    if (!node.demands.empty() || model_.groups[node.group].spec->zero_or_max ||
        grown[node.group] <= StillShort(node.group))
      continue;
    limits_.Grow(draft_, node.group, -1);
    --grown[node.group];
    any = true;
  }
  return any;
}

// Nodes for minimum sizes come first, since pods can use them, unless they would take quota that
// pods need.
Purchase Buyer::BuyWithMinimumSizes(const PackingProblem& problem, std::vector<int32_t>& grown) {
  Purchase for_pods = FindPurchase(problem, coming_, draft_);
  if (!model_.options.scale_up.enforce_min_size) return for_pods;
  {
    Fork fork(draft_);
    if (!GrowToMinimum(grown)) return for_pods;
    Purchase after_minimum = FindPurchase(problem, Coming(grown), draft_);
    if (after_minimum.placed >= for_pods.placed) {
      fork.Commit();
      return after_minimum;
    }
  }

  // The other way round. The pods are then placed again, since more nodes are more spread domains.
  grown.assign(grown.size(), 0);
  for (const Purchase::Node& node : for_pods.nodes) {
    if (!node.bought) continue;
    limits_.Grow(draft_, node.group, 1);
    ++grown[node.group];
  }
  GrowToMinimum(grown);
  while (true) {
    Purchase purchase = FindPurchase(problem, Coming(grown), draft_);
    if (!ReturnUnused(purchase, grown)) return purchase;
  }
}

Buyer::Round Buyer::FindWithMinimumSizes(const std::vector<PodId>& pods) {
  Round round = {ProblemFor(pods, ScaleReason::kPendingPods, Room::kNew),
                 {},
                 std::vector<int32_t>(coming_.size())};
  round.purchase = BuyWithMinimumSizes(round.problem, round.grown);
  TryVariants(round.problem, round.purchase, draft_);
  return round;
}

std::vector<ScaleUp> Buyer::Take(const Round& round) {
  const std::vector<Purchase::Node>& nodes = round.purchase.nodes;
  // A group's nodes are given their zones in order, so all before its last useful one are added.
  std::vector<size_t> end_of(coming_.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].bought || !nodes[i].demands.empty()) end_of[nodes[i].group] = i + 1;
  }

  coming_ = Coming(round.grown);
  std::vector<int32_t> bought(coming_.size());
  const NodeId first = draft_.node_count();
  std::vector<NodeId> ids(nodes.size(), kNone);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const GroupId group = nodes[i].group;
    if (i >= end_of[group]) continue;
    ids[i] = draft_.AddNode(nodes[i].kind);
    ++in_draft_[group];
    if (nodes[i].bought) {
      limits_.Grow(draft_, group, 1, nodes[i].kind);
      ++bought[group];
    } else {
      --coming_[group];
    }
  }
  for (const auto& [pod, node] : round.purchase.placements)
    draft_.Place(pod, node < first ? node : ids[node - first]);

  std::vector<ScaleUp> add;
  for (GroupId group = 0; group < bought.size(); ++group) {
    const int32_t delta = bought[group] + round.grown[group];
    if (delta == 0) continue;
    const bool for_minimum = bought[group] == 0 && StillShort(group) > 0 &&
                             (delta <= StillShort(group) || model_.groups[group].spec->zero_or_max);
    add.push_back({bought_[group].node_group, delta,
                   for_minimum ? ScaleReason::kMinSize : round.problem.reason});
    if (bought_[group].delta == 0 || add.back().reason < bought_[group].reason)
      bought_[group].reason = add.back().reason;
    bought_[group].delta += delta;
  }
  return add;
}

Buyer::Outcome Buyer::TakeAtLeast(int64_t least, const std::vector<PodId>& pods, ScaleReason reason,
                                  Room room) {
  PackingProblem problem = ProblemFor(pods, reason, room);
  std::vector<DemandKey> demands;
  for (const Demand& demand : problem.demands)
    demands.emplace_back(demand.shape, demand.ineligible.has_value(), demand.barred,
                         demand.pods.size());
  auto key = std::tuple(std::move(demands), least, reason, room);
  if (const Outcome* failure = FindOrNull(failures_, key)) return *failure;

  const Round round = Solve(std::move(problem), room);
  if (round.placed() >= least) return {true, Take(round), round.placed()};

  Outcome failure = {.could_place = round.placed()};
  if (room == Room::kNew) {
    const Fork fork(draft_);
    Apply(round.problem, round.purchase, draft_);
    std::vector<Unschedulable> left =
        autoscaler::ExplainLeftovers(round.problem, round.purchase.left, draft_);
    if (!left.empty()) failure.reasons = std::move(left.front().reasons);
  }
  return failures_[std::move(key)] = std::move(failure);
}

NodeId Buyer::AddComing(GroupId group) {
  --coming_[group];
  return draft_.AddNode(model_.groups[group].KindAt(in_draft_[group]++));
}

void Buyer::AddUnusedNodes() {
  for (GroupId group = 0; group < coming_.size(); ++group) {
    for (int32_t i = 0; i < coming_[group]; ++i)
      draft_.AddNode(model_.groups[group].KindAt(in_draft_[group] + i));
  }
}

std::vector<Unschedulable> Buyer::ExplainLeftovers(const Round& round) {
  if (absl::c_all_of(round.purchase.left,
                     [](const std::vector<PodId>& left) { return left.empty(); }))
    return {};
  const Fork fork(draft_);
  AddUnusedNodes();
  return autoscaler::ExplainLeftovers(round.problem, round.purchase.left, draft_);
}

std::vector<ScaleUp> Buyer::Finish() {
  AddUnusedNodes();
  std::erase_if(bought_, [](const ScaleUp& up) { return up.delta == 0; });
  return std::move(bought_);
}

}  // namespace plimsoll::autoscaler
