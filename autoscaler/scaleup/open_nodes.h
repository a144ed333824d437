#pragma once

#include <cstdint>
#include <vector>

#include "autoscaler/scaleup/market.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Places waiting pods first-fit on the nodes that a draft already has. A node that had no room for
// a demand is not looked at again.
class OpenNodes {
 public:
  OpenNodes(const Market& market, std::vector<std::vector<PodId>>& waiting, Draft& draft);

  void Fill(DemandId demand);
  // Call when pods were unplaced, which frees room.
  void Forget();

  int64_t steps() const { return steps_; }

 private:
  struct Progress {
    NodeId next = 0;
    std::vector<NodeId> blocked;  // They have room, but spread or affinity refused.
    int64_t blocked_at = -1;      // What Context was then.
  };

  // Changes when a pod that the shape's spread or affinity counts is placed.
  int64_t Context(const Shape& shape) const;
  // Returns whether the node still has room for the demand.
  bool FillNode(DemandId demand, NodeId node);

  const Market& market_;
  std::vector<std::vector<PodId>>& waiting_;
  Draft& draft_;
  std::vector<Progress> progress_;
  int64_t steps_ = 0;
};

}  // namespace plimsoll::autoscaler
