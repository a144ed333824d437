#pragma once

#include <map>
#include <string>
#include <vector>

#include "autoscaler/simulation/controllers.h"

namespace plimsoll::autoscaler::simulation {

// The pods that come with a node: those of DaemonSets, and mirror pods.
class Daemons {
 public:
  Daemons(Store& store, PodTable& pods, Controllers& controllers)
      : store_(store), pods_(pods), controllers_(controllers) {}

  // Starts a pod of each of `sets` on each of `nodes` that suits it and has none.
  void Start(const std::vector<kube::Workload>& sets, const std::vector<const kube::Node*>& nodes);
  // Gives `node` those of its sibling's that no DaemonSet in the cluster accounts for.
  void CopyUnaccounted(const std::string& sibling, const std::string& node);
  // Removes the pods of those of `sets` that change a DaemonSet's template.
  void RemoveOutdated(const std::vector<kube::Workload>& sets);

  // An evicted pod comes back if its node turns out to stay.
  void NoteEvicted(const kube::Pod& pod) { evicted_[pod.node_name].push_back(pod); }
  void Restore();

 private:
  void StartLike(const kube::Pod& model, const std::string& node);

  Store& store_;
  PodTable& pods_;
  Controllers& controllers_;
  std::map<std::string, std::vector<kube::Pod>> evicted_;  // By node.
};

}  // namespace plimsoll::autoscaler::simulation
