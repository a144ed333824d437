#pragma once

#include <functional>
#include <map>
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

// What the control loop knows beyond the cluster's state. A plan made once has none of it.
struct Underway {
  // A removal or a replacement that has begun. Its old nodes are planned as gone.
  struct Step {
    std::vector<std::string> remove;
    std::vector<ScaleUp> launched;  // Among the groups' upcoming nodes or members by now.
    std::vector<ScaleUp> held;      // Not asked for yet. Their room is kept for them.
    Replacement::Order order = Replacement::Order::kLaunchFirst;
  };

  std::vector<Step> steps;
  // Pending pods that their scheduler has not refused yet. They cause no growth.
  std::function<bool(const kube::Pod&)> untried;
  // The groups that must not grow for a workload, since their nodes did not take its pods.
  const std::map<std::string, std::vector<std::string>>* barred = nullptr;
};

}  // namespace plimsoll::autoscaler
