#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "autoscaler/control/options.h"
#include "autoscaler/groups/provider_reading.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::autoscaler {

// What the cloud has, as last read, and how that matches the cluster's Nodes. A read that fails
// leaves the last one standing, so a group's charge never falls for want of an answer.
class Inventory {
 public:
  struct Record {
    GroupReading reading;
    bool known = false;  // It has been read in full at least once.
    bool fresh = false;  // Its size was read in this turn, and after any call that changed it.
    std::string error;   // Why it is not.

    // From the last Join.
    NodeGroup group;
    std::set<std::string> unregistered;  // IDs of instances that no Node has.
    bool has_unlisted_member = false;    // Any of them could be that Node.
    bool may_have_stray = false;         // Or a Node that looks like the group's, and is in none.
    kube::Node sample;                   // A member, if it has any.

    absl::Time listed = absl::InfinitePast();
    absl::Time described = absl::InfinitePast();
    int doubts = 0;  // Readings in which an optional call failed in an odd way.
    std::optional<kube::Node> last_template;
    absl::Time last_template_seen;
  };

  Inventory(cloudprovider::CloudProvider& cloud, const LoopOptions& options, int concurrent_reads);

  // Fails only if no group can be read.
  absl::Status Read(absl::Time now);
  void ReadAgain(const std::string& group);

  // Brings each record's `group` up to date with the readings and the nodes.
  void Join(const std::vector<kube::Node>& nodes, uint64_t revision, absl::Time now);

  const std::map<std::string, Record>& records() const { return records_; }
  const Record* Find(const std::string& group) const;
  const std::string& gpu_label() const { return gpu_label_; }
  cloudprovider::GroupOptions OptionsOf(const std::string& group) const;

  // Nodes whose instance is gone and that are not ready. They count toward nothing.
  const std::set<std::string>& ghosts() const { return ghosts_; }
  uint64_t joins() const { return joins_; }

 private:
  using NodeIndex = absl::flat_hash_map<std::string_view, const kube::Node*>;

  struct Claim {
    std::string provider_id;
    std::string group;  // Empty if it is not the cloud's.
    absl::Time expires;
  };

  absl::Status ReadGpuLabel(absl::Time now);
  absl::Status ReadSize(Record& record);
  absl::Status Describe(Record& record, absl::Time now);
  void Note(Record& record, const absl::Status& read);
  std::vector<const kube::Node*> FindGhosts(const std::vector<kube::Node>& nodes,
                                            const std::vector<GroupReading>& readings);
  Claims ClaimsFor(const std::vector<const kube::Node*>& nodes, absl::Time now);
  void Match(Record& record, const NodeIndex& nodes, absl::Time now);

  cloudprovider::CloudProvider& cloud_;
  const LoopOptions& options_;
  const int concurrent_reads_;
  const cloudprovider::GroupOptions defaults_;
  std::map<std::string, Record> records_;
  std::string gpu_label_;
  int gpu_label_tries_left_;

  std::map<std::string, Claim> claims_;
  bool indiscriminate_ = false;
  absl::Time claims_expire_;
  bool ids_match_ = false;  // Some instance has been found by its Node.
  std::set<std::string> once_listed_;
  std::set<std::string> ghosts_;
  std::atomic<bool> changed_ = true;
  uint64_t joined_revision_ = 0;
  uint64_t joins_ = 0;
};

}  // namespace plimsoll::autoscaler
