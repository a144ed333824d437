#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "autoscaler/actuation/ledger.h"
#include "tests/simulation/world.h"

namespace plimsoll::testing {

// No disruption begins while its policy is paused, outside its windows, over its budgets or for a
// reason that is not so, and none evicts its first pod while it is paused or outside its windows.
//
// The ledger says when a step begins and for what reason. Each pod that is evicted must be of a
// step that it names.
class PolicyChecker {
 public:
  explicit PolicyChecker(const World& world);

  Problems AfterEffect(const Simulation& simulation, const Effect& effect);
  void AfterChange(const Simulation& simulation);

 private:
  struct Step {
    kube::ScaleReason reason;
    std::vector<std::string> nodes;
    int64_t replacement = 0;
    absl::Time tainting_since;  // Of a removal that has got no further.
  };

  struct Start {
    absl::Time time;
    kube::ScaleReason reason;
    kube::Labels labels;
    std::string node;
    bool is_newest = true;  // The next write has yet to bear it out.
  };

  Problems AfterWrite(const Simulation& simulation);
  Problems AfterEviction(const Simulation& simulation, const std::string& node);
  void CheckStart(const Simulation& simulation, const std::string& node, Problems& problems) const;
  std::string Excess(const Simulation& simulation, const kube::DisruptionPolicy& policy,
                     kube::ScaleReason reason) const;

  const autoscaler::ReplaceOptions flags_;
  const bool any_policy_;
  const absl::Duration lag_;  // Of the loop's view of the cluster.
  autoscaler::Ledger ledger_;
  std::map<std::string, Step> steps_;  // By each of their nodes.
  std::set<std::string> evicted_from_;
  // Each node that a replacement has had, with that one's id and time. A write whose answer was
  // lost may drop one, which the next write puts back.
  std::set<std::tuple<std::string, int64_t, absl::Time>> written_;
  std::map<std::string, kube::Node> nodes_;         // All that there have been.
  std::map<std::string, absl::Time> last_seen_;     // By node.
  std::map<std::string, absl::Time> last_unready_;  // By node.
  std::vector<Start> starts_;
};

}  // namespace plimsoll::testing
