// What an autoscaler asks of a cloud. The calls are those of Cluster Autoscaler's externalgrpc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::cloudprovider {

// A set of like machines that is resized as one.
struct Group {
  std::string id;
  int32_t min_size = 0;
  int32_t max_size = 0;
  std::string debug;

  // The rest are Plimsoll's own, and Cluster Autoscaler does not see them.
  // How many machines beyond the target the cloud may start by itself, as in a rollout. Limits keep
  // room for them.
  int32_t surge = 0;
  std::string cannot_resize;  // Why the group must be left alone for now, or empty.
  std::string cannot_delete;  // Why a DeleteNodes might take other machines for now, or empty.

  bool operator==(const Group&) const = default;
};

// What a cloud is told of a Node. For an instance that has no Node, the name and the provider ID
// are both the instance's ID and there are no labels, so find a node by its provider ID.
struct NodeRef {
  std::string provider_id;
  std::string name;
  kube::Labels labels;
  kube::Labels annotations;

  bool operator==(const NodeRef&) const = default;
};

inline NodeRef RefTo(const kube::Node& node) {
  return {node.provider_id, node.meta.name, node.meta.labels, node.meta.annotations};
}

struct InstanceError {
  std::string code;  // Never empty.
  std::string message;
  bool out_of_resources = false;  // A stock-out, or the cloud's own quota.

  bool operator==(const InstanceError&) const = default;
};

// A machine, from the moment that it is asked for until it is gone.
struct Instance {
  enum class State : uint8_t { kUnspecified, kRunning, kCreating, kDeleting };

  std::string id;  // Exactly its Node's provider ID.
  State state = State::kUnspecified;
  std::optional<InstanceError> error;

  bool operator==(const Instance&) const = default;
};

// Settings that a cloud may choose for each group. The defaults are Cluster Autoscaler's.
struct GroupOptions {
  double utilization_threshold = 0.5;
  double gpu_utilization_threshold = 0.5;
  absl::Duration unneeded_time = absl::Minutes(10);
  absl::Duration unready_time = absl::Minutes(20);
  absl::Duration max_provision_time = absl::Minutes(15);
  bool zero_or_max = false;
  bool ignore_daemon_set_utilization = false;

  bool operator==(const GroupOptions&) const = default;
};

// Any call may be made from several threads at once, so an implementation guards its own state.
class CloudProvider {
 public:
  virtual ~CloudProvider() = default;

  // Every group, in any order.
  virtual absl::StatusOr<std::vector<Group>> NodeGroups() = 0;

  // The node's group, or nothing if this cloud does not manage the node.
  virtual absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) = 0;

  // How many instances the group is meant to have, those still being created included.
  virtual absl::StatusOr<int32_t> TargetSize(const std::string& group) = 0;

  virtual absl::StatusOr<std::vector<Instance>> Instances(const std::string& group) = 0;

  // Raises the target by `delta`, which is positive, and returns without waiting for the machines.
  // Not idempotent: a caller never repeats it, and learns its effect from TargetSize.
  virtual absl::Status IncreaseSize(const std::string& group, int32_t delta) = 0;

  // Deletes the nodes' instances, and lowers the target by as many.
  virtual absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) = 0;

  // The rest need not be overridden.

  // How messages refer to this provider.
  virtual std::string Name() const { return "cloud provider"; }

  // Called before each round of reads. Until then an implementation may answer from a cache.
  virtual absl::Status Refresh() { return absl::OkStatus(); }

  // Called when the autoscaler exits. Another may call again afterwards.
  virtual absl::Status Cleanup() { return absl::OkStatus(); }

  // Takes back requests that are not met yet. `delta` is negative, and no running node may go.
  virtual absl::Status DecreaseTargetSize(const std::string& /*group*/, int32_t /*delta*/) {
    return NotOffered();
  }

  // A new node of the group as it would register. Without it, an empty group cannot grow.
  virtual absl::StatusOr<kube::Node> Template(const std::string& /*group*/) { return NotOffered(); }

  // The group's options, whole: start from `defaults` and change what differs.
  virtual absl::StatusOr<GroupOptions> Options(const std::string& /*group*/,
                                               const GroupOptions& /*defaults*/) {
    return NotOffered();
  }

  // The price of running a node, which may be a template, or a pod from `start` to `end`.
  virtual absl::StatusOr<double> NodePrice(const NodeRef& /*node*/, absl::Time /*start*/,
                                           absl::Time /*end*/) {
    return NotOffered();
  }
  virtual absl::StatusOr<double> PodPrice(const kube::Pod& /*pod*/, absl::Time /*start*/,
                                          absl::Time /*end*/) {
    return NotOffered();
  }

  // The node label whose value is a GPU type, or empty, and the values that it takes. The protocol
  // does not let these two be Unimplemented.
  virtual absl::StatusOr<std::string> GpuLabel() { return std::string(); }
  virtual absl::StatusOr<std::vector<std::string>> GpuTypes() { return std::vector<std::string>(); }

 private:
  static absl::Status NotOffered() { return absl::UnimplementedError("not offered"); }
};

}  // namespace plimsoll::cloudprovider
