#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "autoscaler/groups/event.h"
#include "autoscaler/groups/learnt.h"
#include "autoscaler/groups/node_template.h"
#include "autoscaler/groups/registry/former_members.h"
#include "autoscaler/groups/registry/health.h"
#include "autoscaler/groups/registry/instance_tracker.h"
#include "autoscaler/groups/registry/provider_cache.h"

namespace plimsoll::autoscaler {

struct RegistryOptions {
  ProviderCacheOptions provider;
  TemplateOptions templates;  // Its GPU label is the provider's, or the one that outranks it.
  HealthOptions health;
};

// The one picture of each of a provider's groups: its members, what its next node may be, what it
// is charged, and how it has fared. Each cycle calls Read, Join and Publish, and the resizer adds
// its requests in between.
class GroupRegistry {
 public:
  using Declared = std::shared_ptr<const std::vector<kube::NodeGroupManifest>>;

  // What a group's open requests come to.
  struct Requested {
    int32_t unshown = 0;  // Nodes that were asked for, and that the cloud does not show.
    int32_t awaited = 0;  // How many of them are likely to come.
    int32_t in_time = 0;  // Nodes of requests that the cloud still has time to show.
    bool unanswered = false;
    kube::Node like;  // What they are charged as, if nothing else is known of the group.
  };

  struct Group {
    const GroupReading& reading() const { return provider->reading; }
    // All that the provider's own word comes to: Nodes, instances that have none, and the target.
    int32_t size() const {
      return static_cast<int32_t>(spec.members.size()) + spec.upcoming + spec.doubtful;
    }
    // The Nodes that were asked for and are still expected, beyond those that the cloud shows.
    int32_t missing() const { return owed.value_or(0) - (spec.upcoming - overdue.upcoming); }

    const ProviderCache::Entry* provider = nullptr;
    cloudprovider::GroupOptions options;
    NodeGroup spec;  // Without requests and back-offs, which Publish adds.
    GroupHistory history;
    bool confirmed = false;  // More than the provider's template says what its nodes are.
    std::map<std::string, std::string> instance_of;  // By member that is being removed.

    InstanceTracker instances;
    InstanceTracker::Overdue overdue;
    // A Node that is in no group may be this one's, so no instance is known to lack one.
    bool may_have_stray = false;
    bool ids_match = false;  // Some instance of its has been found by its Node.
    absl::Time last_arrival = absl::InfinitePast();  // Of an instance or a Node.
    // When its target or its size was last seen to fall, or it was first seen.
    absl::Time last_shrink = absl::InfiniteFuture();
    int32_t ready_members = 0;
    std::vector<absl::Time> members_created;
    NodeCounts counts;  // As of the last Publish.

    Requested requested;
    std::optional<int32_t> owed;  // Nodes that it was asked for, and has not given or failed to.
    absl::Time delivered = absl::InfinitePast();     // When it last gave all that it owed.
    absl::Time last_known = absl::InfinitePast();    // When it last had a template or a member.
    int32_t remembered_size = 0;                     // From before a restart, until the next Join.
    absl::Time held_since = absl::InfiniteFuture();  // See HoldCharge.
  };

  // The provider and the clock must outlive it.
  GroupRegistry(cloudprovider::CloudProvider& provider, const Clock& clock, RegistryOptions options,
                EventRecorder record);

  // Fails only if the provider as a whole does.
  absl::Status Read();
  // Sets what was read against the cluster's Nodes. `revision` differs from the last one if any
  // object but a pod does, and `pods_revision` if a pod does. `deleted` has the nodes that the
  // cloud has been seen to delete.
  void Join(const kube::Objects& objects, uint64_t revision, const Declared& declared,
            const std::set<std::string>& deleted, uint64_t pods_revision = 0);
  // Sets the state's groups: what each is charged, and why it may not grow. Call it after Join. It
  // leaves them untouched if it set them last time and nothing has changed.
  void Publish(ClusterState& state, const PlanOptions& options);
  // Rises each time that Publish writes the groups.
  uint64_t publications() const { return publications_; }

  ProviderCache& cache() { return cache_; }
  void SetRequested(std::map<std::string, Requested> requested);
  // The group was asked for this many more nodes. Unless they all register, it has failed.
  void Expect(const std::string& group, int32_t nodes);
  // See InstanceTracker::NoteDelete. With no `shown`, the instance is staying after all.
  void NoteDelete(const std::string& group, const std::string& id, std::optional<bool> shown);

  // Each returns whether a new pause began.
  bool FailGrowth(const std::string& group, std::string why, std::string code);
  bool FailShrinking(const std::string& group, std::string why);
  // Null unless the group is backed off.
  const BackoffPause* GrowthBackoff(const std::string& group) const;
  // When it last failed to grow, unless that is forgotten or it has delivered since.
  std::optional<absl::Time> LastFailure(const std::string& group) const;
  bool IsShrinkingBackedOff(const std::string& group) const;

  Learnt learnt() const;
  // Adds what an earlier process had learnt. Call it before Read.
  void Restore(const Learnt& learnt);

  const std::map<std::string, Group>& groups() const { return groups_; }
  const Group* Find(const std::string& group) const;
  cloudprovider::GroupOptions OptionsOf(const std::string& group) const;
  const HealthOptions& health() const { return options_.health; }
  // Node objects that have outlived their machines, and are not ready. They count toward nothing.
  const std::set<std::string>& dead_nodes() const { return dead_nodes_; }
  const NodeCounts& cluster_counts() const { return cluster_counts_; }
  // Rises whenever anything changes that a plan or `learnt` depends on, but for the time.
  uint64_t revision() const { return revision_; }
  // What is odd about the provider's answers, as of the last Join.
  // They are by group, and the rest are under "".
  std::map<std::string, std::vector<std::string>> warnings() const;

 private:
  using Names = absl::flat_hash_set<std::string>;
  using Readings = std::vector<const GroupReading*>;

  // What Publish adds to a group, which can change with the time alone.
  struct GroupHealth {
    NodeCounts counts;
    int32_t doubtful = 0;
    std::string backoff;
    std::optional<absl::Time> failed_at;

    bool operator==(const GroupHealth&) const = default;
  };

  // All that Publish reads of a group that Rejoin does not set.
  struct GroupStatus {
    int32_t unshown = 0;
    int32_t awaited = 0;
    int32_t overdue = 0;
    std::string obstacle;
    std::optional<absl::Time> failed_at;

    bool operator==(const GroupStatus&) const = default;
  };

  bool IsDead(const kube::Node& node, const FormerMembers::Machine& machine, bool deleted);
  bool IsWithinSettleTime(absl::Time since);
  Joined JoinNodes(const Readings& readings, const std::vector<kube::Node>& nodes,
                   const std::set<std::string>& deleted);
  void CountMembers(Group& group, const Membership& members, const std::set<std::string>& deleted,
                    const Names& known_nodes);
  void HoldCharge(Group& group, int32_t size_before);
  void Rejoin(const kube::Objects& objects, const std::set<std::string>& deleted);
  void FindOverdue(Group& group);
  void BackOff(const Group& group, const char* reason, std::string why, std::string code);
  void NoteLostNodes(Group& group);
  std::vector<GroupStatus> Statuses();
  bool HasTaintsInDoubt() const;
  std::string ObstacleTo(const Group& group) const;
  void CountNodes(ClusterState& state, const PlanOptions& options);

  const Clock& clock_;
  RegistryOptions options_;
  const EventRecorder record_;
  ProviderCache cache_;
  FormerMembers former_members_;
  std::set<std::string> dead_nodes_;
  std::map<std::string, Group> groups_;
  std::map<std::string, Requested> unknown_requested_;  // For groups that the provider lacks.
  Backoff<> growth_backoff_;
  Backoff<> shrinking_backoff_;  // Its provider did not delete or decrease as asked.

  bool stale_ = true;
  bool joined_ = false;

  uint64_t objects_revision_ = 0;
  uint64_t pods_revision_ = 0;
  Declared declared_;
  absl::Time rejoin_at_ = absl::InfiniteFuture();
  Names joined_nodes_;  // Those that are members, or have been.
  std::vector<std::string> join_warnings_;

  NodeCounts cluster_counts_;
  std::vector<GroupHealth> healths_;
  std::vector<GroupStatus> statuses_;
  const ClusterState* published_to_ = nullptr;  // Null if its groups are out of date.
  uint64_t publications_ = 0;
  uint64_t revision_ = 0;
};

}  // namespace plimsoll::autoscaler
