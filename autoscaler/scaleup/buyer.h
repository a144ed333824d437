#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "autoscaler/scaleup/greedy_pass.h"
#include "autoscaler/scaleup/packing_problem.h"

namespace plimsoll::autoscaler {

// How many nodes the group is short of its minimum size.
int32_t Shortfall(const ClusterModel::Group& group);

// Makes a scale-up in rounds, each of which takes room and quota before the next. Coming nodes that
// a round does not use are kept for later ones, which choose among them as they did when buying.
class Buyer {
 public:
  enum class Room : uint8_t { kRegistered, kComing, kNew };  // Each includes those before.

  struct Round {
    int64_t placed() const { return std::ssize(purchase.placements); }

    PackingProblem problem;
    Purchase purchase;
    std::vector<int32_t> grown;  // By group: nodes that are charged already, for a minimum size.
  };

  // What came of a round that had to place so many pods or none.
  struct Outcome {
    bool done = false;
    std::vector<ScaleUp> add;
    int64_t could_place = 0;
    std::vector<Reason> reasons;  // For one of the pods that it could not, if it may buy.
  };

  Buyer(const ClusterModel& model, const Limits& limits, Draft& draft);

  const ClusterModel& model() const { return model_; }
  const Limits& limits() const { return limits_; }
  Draft& draft() { return draft_; }
  int32_t Unused(GroupId group) const { return coming_[group]; }

  // Adds the next of the group's unused nodes to the draft.
  NodeId AddComing(GroupId group);

  // The draft is left as it was.
  Round Find(const std::vector<PodId>& pods, kube::ScaleReason reason, Room room);

  // For pending pods, with nodes for minimum sizes. It charges those, so call it in a Fork unless
  // the round is to be taken.
  Round FindWithMinimumSizes(const std::vector<PodId>& pods);

  // Makes the round's changes to the draft, and returns what it buys.
  std::vector<ScaleUp> Take(const Round& round);

  Outcome TakeAtLeast(int64_t least, const std::vector<PodId>& pods, kube::ScaleReason reason,
                      Room room);

  // Says why a round that was just taken left pods.
  std::vector<Unschedulable> ExplainLeftovers(const Round& round);

  // Adds the coming nodes that no round used, and returns the scale-ups of all rounds.
  std::vector<ScaleUp> Finish();

 private:
  using DemandKey = std::tuple<ShapeId, bool, const void*, size_t>;

  PackingProblem ProblemFor(const std::vector<PodId>& pods, kube::ScaleReason reason, Room room);
  Round Solve(PackingProblem problem, Room room);
  std::vector<int32_t> Coming(const std::vector<int32_t>& grown) const;
  int32_t StillShort(GroupId group) const;
  bool GrowToMinimum(std::vector<int32_t>& grown);
  bool ReturnUnused(const Purchase& purchase, std::vector<int32_t>& grown);
  Purchase BuyWithMinimumSizes(const PackingProblem& problem, std::vector<int32_t>& grown);
  void AddUnusedNodes();

  const ClusterModel& model_;
  const Limits& limits_;
  Draft& draft_;

  // By group.
  std::vector<int32_t> coming_;  // Charged, and not in the draft yet.
  std::vector<int32_t> in_draft_;
  std::vector<ScaleUp> bought_;

  // A queue has many jobs that are alike, and what one cannot have the later ones cannot either.
  std::map<std::tuple<std::vector<DemandKey>, int64_t, kube::ScaleReason, Room>, Outcome> failures_;
};

// The pods that a round leaves without a place.
std::vector<PodId> LeftBy(const Buyer::Round& round);

}  // namespace plimsoll::autoscaler
