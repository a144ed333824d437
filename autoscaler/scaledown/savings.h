#pragma once

#include <optional>
#include <vector>

#include "autoscaler/scaledown/covers.h"
#include "autoscaler/scaledown/mover.h"

namespace plimsoll::autoscaler {

struct Saving {
  Swap swap;
  double share = 0;  // Of the old nodes' price.
};

struct Finding {
  std::optional<Saving> saving;
  std::optional<Snag> obstacle;  // The budget or limit that refused the cheapest swap, if one did.
};

// Whether the swap just made adds a node that got no pod.
bool LeavesNodeEmpty(const Draft& draft, const Swap& swap);

// Finds the best swap that a given node is part of. Each call leaves the mover's draft as it was.
// Threads share it, each with a mover of its own.
class SavingFinder {
 public:
  // `nodes` are those that may be drained.
  SavingFinder(const std::vector<NodeId>& nodes, Mover& mover);

  Finding ForOne(Mover& mover, NodeId node) const;
  Finding ForSeveral(Mover& mover, NodeId seed) const;

 private:
  struct Entry {
    NodeId node;
    double price;
    Cargo cargo;
  };

  Eligibility EligibilityFor(const std::vector<NodeId>& nodes) const;
  std::vector<const Entry*> Gather(Mover& mover, size_t seed) const;
  bool FitOnComingNodes(Draft& draft, const std::vector<PodId>& pods) const;
  Finding Replace(Mover& mover, const std::vector<NodeId>& nodes) const;

  const Scene& scene_;
  Covers covers_;
  NodeId coming_end_;             // Nodes up to this come whatever is swapped.
  std::vector<Entry> entries_;    // Those that could share new nodes are together.
  std::vector<size_t> position_;  // By node.
};

}  // namespace plimsoll::autoscaler
