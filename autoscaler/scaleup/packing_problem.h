#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/model/limits.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

using DemandId = uint32_t;

// Pods of one shape that need a node.
struct Demand {
  bool IsBarredFrom(const NodeGroup& group) const {
    return barred != nullptr && std::count(barred->begin(), barred->end(), group.name) > 0;
  }

  ShapeId shape;
  std::vector<PodId> pods;  // Oldest first.
  // Why no node may be added for them, though they may use one that is there. It names no group.
  std::optional<Reason> ineligible;
  const std::vector<std::string>* barred = nullptr;  // Groups that must not grow for them.
  uint32_t level = 0;           // 0 for the highest priority among all demands, then 1, and so on.
  std::vector<GroupId> groups;  // Those whose new node is sure to have room for one.
  double value = 0;             // The least that a pod costs on nodes full of its like.
  bool takes_room = true;       // On the nodes that there are.
  // Demands in different pools have no group in common. It is at most the number of groups.
  uint32_t pool = 0;
  // If its first pod begins a set that must share a node: what counts them, and all they request.
  CounterId set_counter = kNone;
  std::vector<Request> set_requests;
};

// What is wanted and what can be bought.
struct PackingProblem {
  const Shape& ShapeOf(DemandId demand) const {
    return model.snapshot->shapes[demands[demand].shape];
  }

  int64_t Headroom(const Draft& draft, GroupId group, TemplateId picked = kNone) const {
    return may_buy ? limits.Headroom(draft, group, picked, reason) : 0;
  }

  const ClusterModel& model;
  const Limits& limits;
  std::vector<Demand> demands;  // By level, then dearest first.
  uint32_t levels = 0;

  // By group.
  std::vector<std::vector<DemandId>> demands_of;
  std::vector<std::vector<GroupId>> similar;  // Those that it is balanced with, itself included.
  std::vector<int32_t> in_draft;  // Its coming and new nodes that earlier problems have added.

  kube::ScaleReason reason = kube::ScaleReason::kPendingPods;
  bool may_buy = true;
};

// Sorts `pods` into demands, and finds the groups that suit each. The draft is left as it was.
PackingProblem BuildPackingProblem(const ClusterModel& model, const Limits& limits,
                                   const std::vector<PodId>& pods, Draft& draft);

}  // namespace plimsoll::autoscaler
