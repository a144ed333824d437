#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "autoscaler/groups/registry/group_registry.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/options.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

// The last check before nodes are asked for. A plan keeps to the limits already; this holds the
// hard ones whatever the plan did, and allows for what a plan cannot know.
class HardLimitCheck {
 public:
  struct Grant {
    int32_t nodes = 0;
    std::string why_fewer;  // Than were wanted.
    bool is_trial = false;  // The rest may follow once these have shown what the group's nodes are.
  };

  // `wanted` is by group. `also_binding` are quotas that the state lacks. The state, which the
  // registry has published, must outlive it.
  HardLimitCheck(const GroupRegistry& registry, const ClusterState& state,
                 const PlanOptions& options, const std::map<std::string, int32_t>& wanted,
                 const std::vector<kube::CapacityQuota>& also_binding);

  // Holds room for as many of the group's wanted nodes as fit, for as long as the check lives.
  Grant Reserve(const NodeGroup& group, int32_t wanted, kube::ScaleReason reason);

 private:
  void AllowForSurprises(const GroupRegistry& registry, const ClusterState& state,
                         const std::map<std::string, int32_t>& wanted,
                         std::vector<kube::CapacityQuota> quotas);

  std::unique_ptr<quota::Tracker> tracker_;
  std::map<std::string, int64_t> most_untried_;  // By group that only its template describes.
};

}  // namespace plimsoll::autoscaler
