#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "autoscaler/scaledown/drain_simulator.h"
#include "autoscaler/scaledown/new_node_proposer.h"

namespace plimsoll::autoscaler {

struct Saving {
  Disruption disruption;
  double share = 0;  // Of the old nodes' price.
};

struct Finding {
  std::optional<Saving> saving;
  std::optional<Rejection>
      obstacle;  // The PDB or limit that refused the cheapest disruption, if one did.
};

// Finds the best disruption that a given node is part of. Each call leaves the simulator's draft as
// it was. Threads share it, each with a simulator of its own.
class ConsolidationSearch {
 public:
  // `nodes` are those that may be drained.
  ConsolidationSearch(const std::vector<NodeId>& nodes, DrainSimulator& simulator);

  Finding ForOne(DrainSimulator& simulator, NodeId node) const;
  Finding ForSeveral(DrainSimulator& simulator, NodeId seed) const;

 private:
  struct Entry {
    NodeId node;
    double price;
    std::string_view zone;
    TotalRequests total_requests;
  };

  GroupFilter GroupFilterFor(const std::vector<NodeId>& nodes) const;
  bool FitPolicies(const DrainSimulator& simulator, const std::vector<const Entry*>& set,
                   const Entry* partner) const;
  std::vector<const Entry*> Gather(DrainSimulator& simulator, size_t seed) const;
  bool FitOnComingNodes(Draft& draft, const std::vector<PodId>& pods) const;
  void Rank(const std::vector<NodeId>& old, std::vector<Proposal>& proposals) const;
  Finding Replace(DrainSimulator& simulator, const std::vector<NodeId>& nodes) const;

  const ClusterModel& model_;
  NewNodeProposer proposer_;
  NodeId coming_end_;             // Nodes up to this come whatever is replaced.
  std::vector<Entry> entries_;    // Those that could share new nodes are together.
  std::vector<size_t> position_;  // By node.
  std::vector<std::string_view> zone_of_group_;
};

}  // namespace plimsoll::autoscaler
