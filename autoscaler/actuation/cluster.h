// What the control loop sees of Kubernetes, and what it does to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "autoscaler/actuation/ledger_backend.h"
#include "autoscaler/groups/event.h"
#include "base/change_log.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

// Applying one twice is the same as once.
struct NodeEdit {
  std::vector<kube::Taint> add_taints;  // Each unless the node has one with its key.
  std::vector<std::string> remove_taints;
  std::optional<bool> unschedulable;
};

struct Nomination {
  const kube::Pod* pod;
  std::string node;
};

using StatusUpdate = std::variant<kube::ProvisioningRequest, kube::CapacityBuffer>;

class Cluster : public LedgerBackend {
 public:
  struct Observation {
    // The cluster owns it and keeps its `objects`; the loop fills in the rest. No object is added
    // or removed until the next Observe, though the loop's own writes may show before that.
    ClusterState* state = nullptr;
    uint64_t revision = 0;  // Differs from the last one if any object does.
    absl::Status fresh;     // Not OK if the objects may be out of date. Nothing is done then.

    // A cluster that says which pods have changed spares the loop a look at the rest.
    const ChangeLog* pod_changes = nullptr;
    // With that: differs from the last one unless all changes are minor. Those are the changes of
    // pods, of a PDB's numbers, and of how many replicas a workload has, if it still has some.
    uint64_t major_revision = 0;
  };

  virtual Observation Observe() = 0;

  // NotFound if there is no such node.
  virtual absl::Status EditNode(const std::string& name, const NodeEdit& edit) = 0;
  // OK once deletion has begun, or if the pod is gone. ResourceExhausted if a PDB refuses.
  virtual absl::Status Evict(const kube::Pod& pod, int64_t grace_seconds) = 0;

  // Sets a pending pod's nominatedNodeName, which holds its room there against pods of no higher
  // priority. OK if it is gone or has a node.
  virtual absl::Status Nominate(const kube::Pod& pod, const std::string& node) = 0;

  // Keeps these pending pods nominated, and withdraws the nominations that were in the last list
  // and are not in this one. It leaves alone any that another has made, and never blocks.
  virtual void Steer(const std::vector<Nomination>& nominations) = 0;

  // Stores the status that the object has. OK if it is gone.
  virtual absl::Status UpdateStatus(const StatusUpdate& object) = 0;

  // Never blocks.
  virtual void Record(Event event) = 0;
};

}  // namespace plimsoll::autoscaler
