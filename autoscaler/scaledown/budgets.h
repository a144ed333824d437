#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

using BudgetId = uint32_t;  // A position in Objects::budgets.

// How a node's pods leave it.
enum class Pace : uint8_t {
  kTogether,
  // Each waits until the one before is ready again, so a node may hold more than a budget allows.
  // No other node in the plan may then touch that budget.
  kOneByOne,
};

struct Overdraft {
  BudgetId budget;
  PodId pod;
  int64_t wanted;
  int64_t spent;  // By other nodes.
};

// PodDisruptionBudgets, shared by all of a plan's steps. What is spent is kept in the draft.
class Budgets {
 public:
  // Pods that are still on leaving nodes are spent from the start.
  Budgets(const Scene& scene, Draft& draft);

  const absl::InlinedVector<BudgetId, 1>& Covering(PodId pod) const {
    return covering_[scene_.snapshot->shape_of[pod]];
  }

  // Whether evicting the pod takes from a PodDisruptionBudget that covers it.
  bool IsSpentBy(PodId pod, BudgetId budget) const;
  int64_t Allowed(BudgetId budget) const { return allowed_[budget]; }

  // Spends what draining the node takes. On an overdraft, some may have been spent.
  std::optional<Overdraft> Spend(Draft& draft, NodeId node, Pace pace) const;

  // The result names no node.
  Kept Describe(const Overdraft& overdraft) const;

 private:
  struct Need {
    BudgetId budget;
    PodId pod;
    int64_t count;
  };

  std::vector<Need> NeedsOf(NodeId node) const;
  void WorkOutMissingStatuses();

  const Scene& scene_;
  std::vector<absl::InlinedVector<BudgetId, 1>> covering_;  // By shape.
  std::vector<int64_t> allowed_;
  std::vector<bool> evicts_unready_;
  std::vector<Draft::TallyId> spent_;
};

}  // namespace plimsoll::autoscaler
