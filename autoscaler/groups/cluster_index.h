// What the rest of the cluster tells of any group's new nodes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "autoscaler/groups/known_prices.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// Points into `objects`. Not thread-safe, as it reads the nodes only when first asked about them.
class ClusterIndex {
 public:
  explicit ClusterIndex(const kube::Objects& objects);

  // Null if the node has no CSINode.
  const std::map<std::string, int32_t>* VolumeLimitsOf(std::string_view node) const;

  // The slices of the node's own complete pools.
  const std::vector<const kube::ResourceSlice*>& SlicesOf(std::string_view node) const;

  // Whether some DeviceClass looks as if it is for this driver's devices.
  bool HasClassFor(const std::string& driver) const;

  // Whether a hard limit counts devices that a driver may publish.
  bool LimitsDevices() const { return limits_devices_; }

  // Whether a quota or a price goes by this label.
  bool BearsOnLimits(std::string_view key) const;
  bool IsNamedByQuotaOrPrice(std::string_view key, const std::string& value) const;
  // The selectors of the quotas that have a hard limit, and a requirement on this label.
  absl::Span<const kube::Selector* const> HardQuotasOn(std::string_view key) const;

  const PriceIndex& prices() const { return prices_; }
  // The `replace.matching` of each policy that selects any of the members, or a node with `labels`.
  std::vector<kube::Selector> RollsOf(const std::vector<const kube::Node*>& members,
                                      const kube::Labels& labels) const;

  // Whether a pod, other than a DaemonSet's, has a toleration with this key.
  bool IsToleratedByName(std::string_view key) const;

  // Adds the topology labels that nodes have beside the zone and region that `labels` names.
  void AddTopologyLabels(kube::Labels& labels) const;

  // By key of an OS label, the values that nodes have.
  using Values = std::map<std::string_view, std::set<std::string_view>>;
  const Values& OperatingSystems() const { return Survey().systems; }

 private:
  struct NodeSurvey {
    std::map<std::string_view, Values> by_zone;
    // By key, whether the label always equals its node's zone, or for a region its region.
    std::map<std::string_view, bool> is_alias;
    Values systems;
  };

  const NodeSurvey& Survey() const;

  const std::vector<kube::Node>& nodes_;
  const std::vector<kube::Pod>& pods_;
  const std::vector<kube::DeviceClass>& device_classes_;
  absl::flat_hash_map<std::string_view, std::vector<const kube::ResourceSlice*>> slices_by_node_;
  absl::flat_hash_map<std::string_view, const kube::CsiNode*> csi_nodes_;
  absl::flat_hash_set<std::string_view> quota_keys_;
  absl::flat_hash_map<std::string_view, std::vector<const kube::Selector*>> hard_quotas_by_key_;
  absl::flat_hash_set<std::pair<std::string_view, std::string_view>> quota_labels_;
  const std::vector<kube::DisruptionPolicy>& policies_;
  kube::SelectorIndex rolling_policies_;
  PriceIndex prices_;
  bool limits_devices_ = false;
  mutable std::optional<NodeSurvey> survey_;
};

}  // namespace plimsoll::autoscaler
