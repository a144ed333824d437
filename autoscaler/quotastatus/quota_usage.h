#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "autoscaler/control/status.h"
#include "autoscaler/groups/known_prices.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

// A tracker that follows node events and the loop's cycles, and tells which quotas each one bears
// on. Not thread-safe.
class QuotaUsage {
 public:
  // `touched` is given each quota that a node or a group's upcoming nodes were or are charged to.
  QuotaUsage(quota::TrackerOptions options, std::function<void(const std::string&)> touched);

  quota::Tracker& tracker() { return *tracker_; }
  const absl::node_hash_map<std::string, kube::Node>& nodes() const { return nodes_; }

  void PutNode(const kube::Node& node);
  void DeleteNode(const std::string& name);
  void SetGroups(const std::vector<LoopStatus::Group>& groups);

  // `devices` may be null. Returns whether the classes changed, which calls for a Restart.
  bool SetDevices(std::shared_ptr<const kube::DeviceCounts> devices);

  // These take effect at the next Restart. SetGpuLabel returns whether the label changed.
  void ReplaceNodes(const std::vector<kube::Node>& nodes);
  bool SetGpuLabel(const std::string& label);
  // Likewise. `lists` may be null.
  bool SetPriceLists(std::shared_ptr<const std::vector<kube::PriceList>> lists);

  // Starts a new tracker, which has the nodes and groups but no quota.
  void Restart();

 private:
  // One that has not changed keeps its address.
  using Template = std::shared_ptr<const kube::Node>;
  using Templates = absl::flat_hash_map<std::string, Template>;

  // A group's nodes to come.
  struct Upcoming {
    std::vector<std::pair<NodeVariant, int64_t>> likely;
    std::vector<NodeVariant> possible;  // Each of these and those has its known price.

    quota::UncertainNodes ForTracker() const;
    bool operator==(const Upcoming&) const = default;
  };

  std::vector<const kube::Node*> MembersOf(const NodeGroup& group) const;
  void SetTemplates(const std::vector<LoopStatus::Group>& groups);
  Upcoming UpcomingOf(const NodeGroup& group) const;
  void SetPrices(const std::vector<LoopStatus::Group>& groups);
  void Charge(const kube::Node& node);
  void Count(const kube::Node& node);
  void TouchNode(const std::string& name);
  void TouchNew(const Upcoming& upcoming);

  quota::TrackerOptions options_;
  std::function<void(const std::string&)> touched_;
  std::unique_ptr<quota::Tracker> tracker_;
  absl::node_hash_map<std::string, kube::Node> nodes_;
  // By group: its template, or each of its variants.
  absl::flat_hash_map<std::string, std::vector<Template>> group_templates_;
  Templates member_templates_;
  std::shared_ptr<const std::vector<kube::PriceList>> price_lists_;
  PriceIndex price_index_;
  std::shared_ptr<const kube::DeviceCounts> devices_;
  // By node, as of the last cycle, which alone knows its group.
  absl::flat_hash_map<std::string, std::optional<double>> prices_;
  absl::flat_hash_map<std::string, Upcoming> upcoming_;  // By group.
};

}  // namespace plimsoll::autoscaler
