#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scaleup/packing_problem.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Places waiting pods on the nodes that a draft already has: first-fit, or best-fit if `best_fit`.
// A node that had no room for a demand is not looked at again.
class OpenNodes {
 public:
  OpenNodes(const PackingProblem& problem, bool best_fit, std::vector<std::vector<PodId>>& waiting,
            Draft& draft);

  // Fills these in order, and then any demand that their pods make way for.
  void Fill(const std::vector<DemandId>& demands);
  // Fills the demands whose spread or affinity counts a pod of `placed`, and so on.
  void FillAfter(std::vector<DemandId> placed);
  size_t CountWithRoom(DemandId demand) const {
    return WithRoom(problem_.ShapeOf(demand), 0).size();
  }
  // Call when pods were unplaced, which frees room.
  void Forget();

  int64_t steps() const { return steps_; }

 private:
  struct Progress {
    NodeId next = 0;
    std::vector<NodeId> blocked;  // They have room, but spread or affinity refused.
    int64_t blocked_at = -1;      // What Context was then.
  };

  // Visits the nodes with room until `visit` returns false. Returns the node to go on from.
  template <typename Visit>
  NodeId VisitOffers(const Shape& shape, NodeId from, Visit visit) const;
  std::vector<NodeId> WithRoom(const Shape& shape, NodeId from) const;
  // Returns whether it placed any pod.
  bool FillOne(DemandId demand);
  // Changes when a pod that the shape's spread or affinity counts is placed.
  int64_t Context(const Shape& shape) const;
  // Returns whether the node still has room for the demand.
  bool FillNode(DemandId demand, NodeId node);

  const PackingProblem& problem_;
  bool best_fit_;
  std::vector<std::vector<PodId>>& waiting_;
  Draft& draft_;
  std::vector<Progress> progress_;
  absl::flat_hash_map<CounterId, std::vector<DemandId>> readers_;
  int64_t steps_ = 0;
};

}  // namespace plimsoll::autoscaler
