#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::autoscaler {

// "NAMESPACE/OWNER", or the pod's own name if it has no owner.
inline std::string WorkloadOf(const kube::Pod& pod) {
  return pod.meta.namespace_name + '/' +
         (pod.meta.controller ? pod.meta.controller->name : pod.meta.name);
}

// What a control loop knows beyond the cluster's state. A plan that is made once has none of it.
struct InFlight {
  // A removal or a replacement that has begun. Its old nodes are planned as gone. Names of nodes
  // and groups that the state lacks are passed over.
  struct Step {
    std::vector<std::string> remove;
    std::vector<ScaleUp> launched;  // Among the groups' upcoming nodes or members by now.
    std::vector<ScaleUp> held;      // Not asked for yet. Their quota is kept for them.
    Replacement::Order order = Replacement::Order::kLaunchFirst;
  };

  // A node whose removal or replacement has begun. One that is leaving and has no such entry counts
  // toward a DisruptionPolicy's budgets for every reason.
  struct UnderWay {
    std::string node;
    kube::ScaleReason reason = kube::ScaleReason::kUnderutilized;
    std::vector<std::string> policies;  // Those that selected it, should its Node be gone.
  };

  // Disruptions that began under a DisruptionPolicy, for its budgets per period.
  struct Begun {
    std::string policy;
    kube::ScaleReason reason = kube::ScaleReason::kUnderutilized;
    absl::Time time;
    int32_t nodes = 1;

    bool operator==(const Begun&) const = default;
  };

  std::vector<Step> steps;
  // Pending pods that their scheduler has not refused yet. They cause no growth. It may be called
  // from any thread.
  std::function<bool(const kube::Pod&)> untried;
  // By WorkloadOf, the groups that must not grow for it, as when their nodes did not take its pods.
  std::map<std::string, std::vector<std::string>> barred;
  std::vector<UnderWay> under_way;
  std::vector<Begun> begun;
  // Nodes that count toward no share of a policy's nodes: the new ones of unfinished replacements,
  // and those whose machines are gone.
  std::set<std::string> uncounted;

  // ProvisioningRequests, as NAMESPACE/NAME. One that nodes have been asked for keeps its quota
  // against pending pods. One that has failed is passed over, though its status may not say so yet.
  std::set<std::string> begun_requests;
  std::set<std::string> failed_requests;

  // Where the last plan put pending pods. While they still fit, those on a new node stay together
  // on one that has come since or is still to come, so that what was bought for them holds them.
  std::vector<Placement> placements;
};

}  // namespace plimsoll::autoscaler
