#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/resizer.h"
#include "autoscaler/control/growth.h"
#include "autoscaler/control/options.h"
#include "autoscaler/control/turn.h"
#include "autoscaler/groups/backoff.h"
#include "autoscaler/groups/group_registry.h"

namespace plimsoll::autoscaler {

// Starts a plan's removals and replacements, and sees each replacement through: launch, wait,
// drain, or the other way round. One that cannot finish is undone. The Drainer does the draining.
class Replacer {
 public:
  Replacer(Cluster& cluster, GroupRegistry& registry, LedgerStore& store, const Resizer& resizer,
           Backoff<>& undone, const LoopOptions& options);

  // The plan's `kept` are the nodes that were to be rolled.
  absl::Status Start(Turn& turn, const Plan& plan);
  void Advance(Turn& turn);

  // Adds the nodes that replacements are ready to ask for.
  void AddWants(Wants& wants) const;
  // Marks up to that many of the group's as asked for.
  static void MarkRequested(const std::string& group, int32_t nodes, absl::Time now,
                            Ledger& ledger);

  std::vector<Underway::Step> Steps(const Turn& turn) const;
  // Whether the node is, or may turn out to be, a replacement's new one.
  bool Protects(const kube::Node& node, const std::string& group) const;
  bool HasStoppedRolling(const std::string& group) const;

 private:
  using Swap = Ledger::Swap;

  void AddRemovals(Turn& turn, const std::vector<std::string>& nodes, int64_t replacement,
                   bool forced, Ledger& ledger) const;
  void Claim(Turn& turn, Swap& swap);
  // Why its new nodes will not come, or empty.
  std::string Obstacle(Turn& turn, const Swap& swap) const;
  void Finish(const Swap& swap);
  void ReportStall(const Plan& plan);
  void Step(Turn& turn, int64_t id);
  void Undo(Turn& turn, const Swap& swap, const std::string& why);

  Cluster& cluster_;
  GroupRegistry& registry_;
  LedgerStore& store_;
  const Resizer& resizer_;
  Backoff<>& undone_;  // By node.
  const LoopOptions& options_;
  std::set<std::string> stall_codes_;  // Reported since the roll last moved.
};

}  // namespace plimsoll::autoscaler
