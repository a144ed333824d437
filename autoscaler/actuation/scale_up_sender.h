#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/resizer.h"
#include "autoscaler/groups/registry/group_registry.h"

namespace plimsoll::autoscaler {

struct Want {
  int32_t delta = 0;
  std::string why;
};
// By group and reason. Quotas' scopes tell reasons apart, so each is a request of its own.
using Wants = std::map<std::pair<std::string, kube::ScaleReason>, Want>;

// Asks for as many of a cycle's wanted nodes as hard limits allow.
class ScaleUpSender {
 public:
  struct Outcome {
    absl::Status status;
    std::map<std::string, kube::ScaleReason> sent;  // The groups that were asked.
    bool replan = false;  // Some pods will not get the nodes that they were planned onto.
  };

  // The arguments must outlive it.
  ScaleUpSender(Cluster& cluster, GroupRegistry& registry, Resizer& resizer,
                const PlanOptions& options);

  // `republish` brings the state's groups up to date with the registry's readings, so nothing that
  // points into them may be used afterwards. `also_binding` are quotas that the state lacks.
  Outcome Send(Wants wants, const ClusterState& state, absl::FunctionRef<void()> republish,
               const std::vector<kube::CapacityQuota>& also_binding);

 private:
  void RecheckTemplates(Wants& wants, const ClusterState& state,
                        absl::FunctionRef<void()> republish);
  void NoteHeldBack(const std::string& group, const std::string& why);

  Cluster& cluster_;
  GroupRegistry& registry_;
  Resizer& resizer_;
  const PlanOptions& options_;
  std::map<std::string, std::string> held_back_;  // By group: what was last reported.
};

}  // namespace plimsoll::autoscaler
