// What the control loop sees of Kubernetes, and what it does to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

struct Event {
  // "Pod" or "Node". Empty for an event of the autoscaler as a whole, which is one decision.
  std::string kind;
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string reason;
  std::string message;
  bool warning = false;
  // For a decision about one group: which, and how many of its nodes.
  std::string group;
  int32_t nodes = 0;
};

// Applying one twice is the same as once.
struct NodeEdit {
  std::vector<kube::Taint> add_taints;  // Each unless the node has one with its key.
  std::vector<std::string> remove_taints;
  std::optional<bool> unschedulable;
};

class Cluster {
 public:
  struct Observation {
    // The cluster owns it and keeps its `objects`; the loop fills in the rest. No object is added
    // or removed until the next Observe, though the loop's own writes may show before that.
    ClusterState* state = nullptr;
    uint64_t revision = 0;  // Differs from the last one if any object does.
    absl::Status fresh;     // Not OK if the objects may be out of date. Nothing is done then.
  };

  virtual ~Cluster() = default;

  virtual Observation Observe() = 0;

  // NotFound if there is no such node.
  virtual absl::Status EditNode(const std::string& name, const NodeEdit& edit) = 0;
  // OK once deletion has begun, or if the pod is gone. ResourceExhausted if a budget refuses.
  virtual absl::Status Evict(const kube::Pod& pod, int64_t grace_seconds) = 0;

  // Empty if none is stored.
  virtual absl::StatusOr<std::string> ReadLedger() = 0;
  // Stores `text` only if `expected` is what is stored. After an error it may have been stored.
  virtual absl::Status WriteLedger(const std::string& expected, const std::string& text) = 0;

  // OK if this process has led, without a break, since it last wrote the ledger.
  virtual absl::Status CheckLeading() { return absl::OkStatus(); }

  // Never blocks.
  virtual void Record(Event event) = 0;
};

}  // namespace plimsoll::autoscaler
