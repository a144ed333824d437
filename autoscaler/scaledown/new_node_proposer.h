#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// Whether --roll-nodes would, or on a variant of the cloud's choosing might, match a new node.
bool WouldBeRolled(const ClusterModel& model, TemplateId kind);

// Which groups may give the nodes that replace some others.
struct GroupFilter {
  int64_t least_rank = std::numeric_limits<int64_t>::min();
  bool known_price = false;
};

// What some pods ask for together.
struct TotalRequests {
  TotalRequests& operator+=(const TotalRequests& other);

  std::vector<double> amounts;  // By column.
  std::vector<GroupId> groups;  // Those whose new node takes each of them alone. Sorted.
};

// New nodes that have room for some pods.
struct Proposal {
  std::vector<GroupId> nodes;
  double price = 0;
  int64_t zones_left = 0;  // For ranking: the old nodes in whose zone it has none.
};

// Proposes new nodes for pods by their labels, taints and resources alone, which is cheap. Only a
// replay tells whether a proposal works. Threads share it.
class NewNodeProposer {
 public:
  // The draft is left as it was.
  NewNodeProposer(const ClusterModel& model, Draft& draft);

  TotalRequests TotalRequestsOf(const std::vector<PodId>& pods, GroupFilter filter) const;

  // The least that the requests would cost on nodes of one group. Infinite if none takes them.
  double Estimate(const TotalRequests& total_requests) const;

  // Adds the proposals for `pods` that cost at most `most`.
  void Propose(std::vector<PodId> pods, GroupFilter filter, double most,
               std::vector<Proposal>& proposals) const;

 private:
  using Room = absl::InlinedVector<int64_t, 6>;  // By column.

  double NodesNeeded(const TotalRequests& total_requests, GroupId group) const;
  std::vector<Room> Pack(const std::vector<PodId>& pods, GroupId group, size_t most_nodes) const;
  GroupId CheapestFor(const Room& left, GroupId packed_as,
                      const std::vector<GroupId>& groups) const;

  const ClusterModel& model_;
  std::vector<Room> room_;                              // By group: what a new node has free.
  std::vector<std::vector<GroupId>> groups_for_shape_;  // By shape.
  std::vector<GroupId> growable_;
};

}  // namespace plimsoll::autoscaler
