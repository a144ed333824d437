#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// Whose word a price is. A group's own outranks a PriceList's, which outranks the provider's.
enum class PriceSource : uint8_t { kOwn, kList, kProvider };

// One kind of node that the cloud may give a group.
struct NodeVariant {
  kube::Node node;                       // As it would register.
  std::optional<double> price_per_hour;  // Outranks the group's.
  // Keys of labels of `node` that may or may not come. It is charged with each and without.
  std::vector<std::string> unsure_labels;
  int32_t members = 0;  // How many of the group's Nodes are of this kind.
  // It is charged under hard limits, but it is not expected, so no pod is planned onto it.
  bool unlikely = false;
  PriceSource price_source = PriceSource::kOwn;

  bool operator==(const NodeVariant&) const = default;
};

struct NodeGroup {
  std::string name;
  int32_t min_size = 0;
  int32_t max_size = 0;
  // The size that its cloud provider was aiming for when it was read, if it has a provider. Any
  // excess over members, upcoming and doubtful is upcoming too.
  std::optional<int32_t> target_size;
  // Names of its registered Nodes.
  std::vector<std::string> members;
  // Nodes asked for that have not registered. They count toward limits, and pods are planned
  // onto them if the group has a template.
  int32_t upcoming = 0;
  // Further instances that count toward limits though no pod should wait for them: they failed,
  // are being deleted, or were asked for in a call whose answer was lost.
  int32_t doubtful = 0;
  // A new node as it would register. Without one the group cannot grow.
  std::optional<kube::Node> node_template;
  std::optional<double> price_per_hour;
  // Why the group must not grow for now, or empty if it may.
  std::string backoff;

  // The group has no nodes or `max_size`, and nothing between.
  bool zero_or_max = false;
  // These override the plan's options for this group.
  std::optional<double> utilization_threshold;
  std::optional<double> gpu_utilization_threshold;
  std::optional<bool> ignore_daemon_set_utilization;

  // The kinds of node that the cloud may give, if `node_template` is not sure to be what comes.
  // Among equally common sizes, that of `node_template` is the likely one.
  std::vector<NodeVariant> variants;
  // Each node's variant is chosen to suit its pods, as in a Karpenter pool, and not by the cloud.
  bool picks_variant = false;
  // By CSI driver, how many volumes a new node can attach.
  std::map<std::string, int32_t> volume_limits;
  // When it last failed to give a node, if that was lately. It then grows only for pods that no
  // other group can take, and of such groups the one that failed longest ago goes first.
  std::optional<absl::Time> failed_at;
  // To a limit on the price, only an own price stands for variants that have none.
  PriceSource price_source = PriceSource::kOwn;
};

// Everything that a decision depends on.
struct ClusterState {
  kube::Objects objects;
  std::vector<NodeGroup> groups;  // Each with a name of its own. A node is in one at most.
  std::string gpu_label;          // The node label whose value is a GPU type.
  absl::Time now;                 // Ages are measured from this, so set it if objects have any.
};

}  // namespace plimsoll::autoscaler
