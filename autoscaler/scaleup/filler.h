#pragma once

#include <cstdint>
#include <vector>

#include "autoscaler/scaleup/market.h"
#include "autoscaler/scaleup/strategy.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

struct Portion {
  DemandId demand;
  int32_t count;
};

// What goes on one new node, in order.
using Load = std::vector<Portion>;

// A way to grow one group.
struct Option {
  GroupId group = kNone;
  std::vector<Load> loads;  // Empty if the group cannot help.
  int64_t nodes = 0;        // More than the loads only for a zero-or-max group.
  double merit = 0;         // What the pods are worth, over what the nodes cost.
  // Demands that spread or affinity kept off. The option may improve as those are placed.
  std::vector<DemandId> blocked;
};

// Tries pods on new nodes. Each call leaves the draft as it was.
class Filler {
 public:
  // `waiting` has each demand's unplaced pods, and is read anew by each call.
  Filler(const Market& market, const Strategy& strategy,
         const std::vector<std::vector<PodId>>& waiting, Draft& draft);

  // One node, filled with the mix that wastes least. Its first pod is of `tier`.
  Option FillOne(GroupId group, uint32_t tier);
  // Up to `most` nodes, filled first-fit with all the pods that they take.
  Option FillMany(GroupId group, uint32_t tier, int64_t most);
  // Whether a node of the group takes all of a load that was made for another group.
  bool Takes(GroupId group, const Load& load);

  void StopAnticipating() { anticipates_spread_ = false; }
  int64_t steps() const { return steps_; }

 private:
  struct Candidate {
    DemandId demand;
    int32_t left;
    bool present = false;  // One of its pods is on the node.
    bool parked = false;   // Other pods keep it off for now.
  };

  std::vector<Candidate> CandidatesFor(GroupId group, uint32_t tier);
  // Those that it parks for want of company are added to `lonely`.
  Candidate* Pick(std::vector<Candidate>& candidates, NodeId node, std::vector<Candidate*>& lonely);
  double Suitability(const Candidate& candidate, NodeId node) const;
  bool OtherPodsAdmit(const Candidate& candidate, NodeId node) const;
  int32_t Put(Candidate& candidate, NodeId node, int64_t most, Load& load);
  void Appraise(Option& option, uint32_t tier) const;

  const Market& market_;
  const Strategy& strategy_;
  const std::vector<std::vector<PodId>>& waiting_;
  Draft& draft_;
  bool anticipates_spread_;
  std::vector<std::vector<DemandId>> customers_;  // By group, in order of tier.
  std::vector<double> scarcity_;  // By group: the share of its headroom that one node takes.
  int64_t steps_ = 0;
};

}  // namespace plimsoll::autoscaler
