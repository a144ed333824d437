#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scaleup/strategy.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

struct Portion {
  DemandId demand;
  int32_t count;
};

// What goes on one new node, in order.
using Load = std::vector<Portion>;

// Scores this close are equal, whatever rounding made of them.
inline constexpr double kScoreTolerance = 1e-9;

// A way to grow one group.
struct Option {
  GroupId group = kNone;
  // Empty if the group cannot help. A load is empty if its node lands in a zone that is of no use,
  // and is bought only so that a later one comes.
  std::vector<Load> loads;
  int64_t nodes = 0;  // More than the loads only for a zero-or-max group.
  double score = 0;   // What the pods are worth, over what the nodes cost.
  // Demands that spread or affinity kept off. The option may improve as those are placed.
  std::vector<DemandId> blocked;
  TemplateId picked = kNone;  // The nodes' variant, if the group picks it.
};

// Of all its nodes, for an hour.
double PriceOf(const ClusterModel& model, const Option& option);

// Tries pods on new nodes. Each call leaves the draft as it was.
class BinPacker {
 public:
  // `waiting` has each demand's unplaced pods, and `added` how many nodes each group has in the
  // draft. Both are read anew by each call.
  BinPacker(const PackingProblem& problem, const Strategy& strategy,
            const std::vector<std::vector<PodId>>& waiting, const std::vector<int32_t>& added,
            Draft& draft);

  // One node, filled with the mix that wastes least. Its first pod is of `tier`. With those
  // that must be bought before it, it makes at most `most`.
  Option FillOne(GroupId group, uint32_t tier, int64_t most);
  // Up to `most` nodes, filled first-fit with all the pods that they take.
  Option FillMany(GroupId group, uint32_t tier, int64_t most);
  // Whether a node of the group takes all of a load that was made for another group.
  bool Takes(GroupId group, const Load& load);

  // Whether the nodes are yet to be charged, as against coming anyway.
  void SetBuying(bool buying) { buying_ = buying; }
  // How many nodes of a picked variant the limits allow, of the `most` that the group may offer.
  int64_t RoomForVariant(GroupId group, TemplateId picked, int64_t most) const;
  // What the group's next node is, unless it picks.
  TemplateId NextKind(GroupId group, int64_t ahead = 0) const {
    return problem_.model.groups[group].KindAt(problem_.in_draft[group] + added_[group] + ahead);
  }

  int32_t Added(GroupId group) const { return added_[group]; }
  // The nodes that the group has so far: its members that stay, and those in the draft.
  int32_t SizeOf(GroupId group) const {
    return problem_.model.groups[group].size - problem_.model.groups[group].coming +
           problem_.in_draft[group] + added_[group];
  }

  void StopAnticipating() { anticipates_spread_ = false; }
  int64_t steps() const { return steps_; }

 private:
  struct Candidate {
    DemandId demand;
    int32_t left;
    bool present = false;          // One of its pods is on the node.
    bool blocked_by_pods = false;  // Other pods keep it off for now.
  };

  // The best of the options that `fill` makes, given each variant and the room for it.
  Option PickVariant(GroupId group, int64_t most,
                     absl::FunctionRef<Option(TemplateId, int64_t)> fill) const;
  Option FillNode(GroupId group, uint32_t tier, TemplateId picked, int64_t skipped);
  Option FillNodes(GroupId group, uint32_t tier, TemplateId picked, int64_t most);
  bool OpenNode(std::vector<Candidate>& candidates, Candidate& candidate, int64_t most,
                Option& option);
  std::vector<Candidate> CandidatesFor(GroupId group, uint32_t tier);
  // Those that pod affinity keeps off for now are added to `awaiting_affinity`.
  Candidate* Pick(std::vector<Candidate>& candidates, NodeId node,
                  std::vector<Candidate*>& awaiting_affinity);
  double Suitability(const Candidate& candidate, NodeId node) const;
  bool OtherPodsAdmit(const Candidate& candidate, NodeId node) const;
  int32_t Put(Candidate& candidate, NodeId node, int64_t most, Load& load);
  bool PutWithSet(std::vector<Candidate>& candidates, Candidate& candidate, NodeId node,
                  int64_t most, Load& load);
  void SetScore(Option& option, uint32_t tier) const;

  const PackingProblem& problem_;
  const Strategy& strategy_;
  const std::vector<std::vector<PodId>>& waiting_;
  const std::vector<int32_t>& added_;
  Draft& draft_;
  bool buying_ = true;
  bool anticipates_spread_;
  std::vector<std::vector<DemandId>> demands_of_;  // By group, in order of tier.
  std::vector<double> scarcity_;  // By group: the share of its headroom that one node takes.
  int64_t steps_ = 0;
};

}  // namespace plimsoll::autoscaler
