#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Whether --roll-nodes would, or on a variant of the cloud's choosing might, match a new node.
bool WouldBeRolled(const Scene& scene, TemplateId kind);

// Which groups may give the nodes that replace some others.
struct Eligibility {
  int64_t least_rank = std::numeric_limits<int64_t>::min();
  bool known_price = false;
};

// What some pods ask for together.
struct Cargo {
  Cargo& operator+=(const Cargo& other);

  std::vector<double> amounts;  // By column.
  std::vector<GroupId> groups;  // Those whose new node takes each of them alone. Sorted.
};

// New nodes that have room for some pods.
struct Cover {
  std::vector<GroupId> nodes;
  double price = 0;
};

// Proposes new nodes for pods by their labels, taints and resources alone, which is cheap. Only a
// replay tells whether a proposal works. Threads share it.
class Covers {
 public:
  // The draft is left as it was.
  Covers(const Scene& scene, Draft& draft);

  Cargo CargoOf(const std::vector<PodId>& pods, Eligibility eligibility) const;

  // What the cargo would cost at best on nodes of one group.
  // Infinite if no group takes it.
  double Estimate(const Cargo& cargo) const;

  // Adds the covers of `pods` that cost at most `most`.
  void Propose(std::vector<PodId> pods, Eligibility eligibility, double most,
               std::vector<Cover>& covers) const;

 private:
  using Room = std::vector<int64_t>;  // By column.

  double NodesNeeded(const Cargo& cargo, GroupId group) const;
  std::vector<Room> Pack(const std::vector<PodId>& pods, GroupId group, size_t most_nodes) const;
  GroupId CheapestFor(const Room& left, GroupId packed_as,
                      const std::vector<GroupId>& groups) const;

  const Scene& scene_;
  std::vector<Room> room_;                    // By group: what a new node has free.
  std::vector<std::vector<GroupId>> takers_;  // By shape.
  std::vector<GroupId> growable_;
};

}  // namespace plimsoll::autoscaler
