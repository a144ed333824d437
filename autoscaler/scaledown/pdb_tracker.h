#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

using PdbId = uint32_t;  // A position in Objects::budgets.

// How a node's pods leave it.
enum class Pace : uint8_t {
  kTogether,
  // Each waits until the one before is ready again, so a node may hold more than a PDB allows.
  // No other node in the plan may then touch that PDB.
  kOneByOne,
};

struct PdbViolation {
  PdbId pdb;
  PodId pod;
  int64_t wanted;
  int64_t consumed;  // By other nodes.
};

// PodDisruptionBudgets, shared by all of a plan's steps. The draft counts the disruptions used.
class PdbTracker {
 public:
  // Pods that are still on leaving nodes count as disrupted from the start.
  PdbTracker(const ClusterModel& model, Draft& draft);

  const absl::InlinedVector<PdbId, 1>& Covering(PodId pod) const {
    return covering_[model_.snapshot->shape_of[pod]];
  }

  // Whether evicting the pod uses a disruption of a PodDisruptionBudget that covers it.
  bool CountsAgainst(PodId pod, PdbId pdb) const;
  int64_t Allowed(PdbId pdb) const { return allowed_[pdb]; }

  // Uses the disruptions that draining the node needs. On a violation, some may have been used.
  std::optional<PdbViolation> ConsumeDisruptions(Draft& draft, NodeId node, Pace pace) const;

  // The result names no node.
  Kept Describe(const PdbViolation& violation) const;

 private:
  struct Need {
    PdbId pdb;
    PodId pod;
    int64_t count;
  };

  std::vector<Need> NeedsOf(NodeId node) const;
  void WorkOutMissingStatuses();

  const ClusterModel& model_;
  std::vector<absl::InlinedVector<PdbId, 1>> covering_;  // By shape.
  std::vector<int64_t> allowed_;
  std::vector<bool> evicts_unready_;
  std::vector<Draft::TallyId> consumed_;
};

}  // namespace plimsoll::autoscaler
