#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/control/census.h"
#include "autoscaler/control/gate.h"
#include "autoscaler/control/journal.h"
#include "autoscaler/control/setbacks.h"
#include "autoscaler/control/turn.h"

namespace plimsoll::autoscaler {

// Starts a plan's removals and replacements, and sees each replacement through: launch, wait,
// drain, or the other way round. One that cannot finish is undone. The Drainer does the draining.
class Replacer {
 public:
  Replacer(Cluster& cluster, const Inventory& inventory, Journal& journal, Setbacks& setbacks,
           const LoopOptions& options);

  // The plan's `kept` are the nodes that were to be rolled.
  absl::Status Start(Turn& turn, const Plan& plan);
  void Advance(Turn& turn, const Census& census);

  // Adds the nodes that replacements are ready to ask for.
  void AddWants(std::map<std::string, Gate::Want>& wants) const;
  // Marks those of the `sent` groups as asked for.
  static void MarkRequested(const std::set<std::string>& sent, Ledger& ledger);

  std::vector<Underway::Step> Steps() const;
  // Whether the node is, or may turn out to be, a replacement's new one.
  bool Protects(const kube::Node& node, const std::string& group) const;
  bool HasStoppedRolling(const std::string& group) const;

 private:
  using Swap = Ledger::Swap;

  void AddRemovals(Turn& turn, const std::vector<std::string>& nodes, int64_t replacement,
                   bool forced, Ledger& ledger) const;
  void Claim(Turn& turn, Swap& swap);
  // Why its new nodes will not come, or empty.
  std::string Obstacle(Turn& turn, const Swap& swap, const Census& census) const;
  void Finish(const Swap& swap);
  void ReportStall(const Plan& plan);
  void Step(Turn& turn, int64_t id, const Census& census);
  void Undo(Turn& turn, const Swap& swap, const std::string& why);

  Cluster& cluster_;
  const Inventory& inventory_;
  Journal& journal_;
  Setbacks& setbacks_;
  const LoopOptions& options_;
  std::set<std::string> stall_codes_;  // Reported since the roll last moved.
};

}  // namespace plimsoll::autoscaler
