// The registry's reading side: members, templates and what the provider's word comes to.
#include "autoscaler/groups/registry/group_registry.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_predictor.h"
#include "autoscaler/groups/node_slices.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/groups/registry/instance_id.h"
#include "autoscaler/groups/sources.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Group = GroupRegistry::Group;

// What was learnt ages with no change to any object.
constexpr absl::Duration kLongestJoinGap = absl::Minutes(15);
constexpr absl::Duration kFirstShrinkingPause = absl::Seconds(20);
// A provider may be unable to delete for a moment after each resize.
constexpr absl::Duration kLongestQuietHold = absl::Minutes(1);

// Its kubelet has stopped reporting, so it is not merely starting.
bool IsUnreachable(const kube::Node& node) {
  return absl::c_any_of(node.taints, [](const kube::Taint& taint) {
    return taint.key == "node.kubernetes.io/unreachable";
  });
}

// The group of a machine that came and went while no process watched, if any. Kubernetes' own
// labels differ within a group and agree between groups, so only a template's others count.
const GroupReading* DiedUnseenIn(const kube::Node& node,
                                 const std::vector<const GroupReading*>& readings) {
  if (node.ready || !IsUnreachable(node) || IsNameless(node.provider_id) || IsControlPlane(node))
    return nullptr;
  const auto is_standard = [](const auto& label) {
    return absl::StrContains(label.first, "kubernetes.io/") ||
           absl::StrContains(label.first, "k8s.");
  };
  const GroupReading* like = nullptr;
  for (const GroupReading* reading : readings) {
    kube::Labels own =
        reading->node_template ? reading->node_template->meta.labels : kube::Labels();
    std::erase_if(own, is_standard);
    if (!absl::c_includes(node.meta.labels, own)) continue;
    if (!reading->has_instances) return nullptr;
    if (!own.empty()) like = reading;
  }
  return like;
}

// What replacing each member by a node with `capacity` would add, in whole nodes of that size.
int32_t NodesOfGrowth(const std::vector<const kube::Node*>& members,
                      const kube::ResourceList& capacity) {
  absl::int128 most = 0;
  for (const auto& [resource, amount] : capacity) {
    const bool is_size = resource == kube::kCpu || resource == kube::kMemory;
    if (amount.IsZero() || (!is_size && !IsDevice(resource))) continue;
    absl::int128 added = 0;
    for (const kube::Node* member : members) {
      if (is_size && IsSameSize(member->capacity, capacity)) continue;
      added += std::max<int64_t>(amount.Value() - FindOr(member->capacity, resource).Value(), 0);
    }
    most = std::max(most, (added + amount.Value() - 1) / amount.Value());
  }
  return static_cast<int32_t>(most);
}

bool IsAtRest(const Group& group) {
  const GroupReading& reading = group.reading();
  return reading.has_instances && std::ssize(reading.instances) == reading.target &&
         group.size() == reading.target && group.ready_members == reading.target;
}

void CopySettings(const GroupReading& reading, NodeGroup& spec) {
  spec.min_size = std::max(reading.group.min_size, 0);
  spec.max_size = std::max(reading.group.max_size, 0);
  spec.price_per_hour = reading.price_per_hour;
  spec.price_source = PriceSource::kProvider;
  if (!reading.options) return;
  spec.zero_or_max = reading.options->zero_or_max;
  spec.utilization_threshold = reading.options->utilization_threshold;
  spec.gpu_utilization_threshold = reading.options->gpu_utilization_threshold;
  spec.ignore_daemon_set_utilization = reading.options->ignore_daemon_set_utilization;
}

}  // namespace

GroupRegistry::GroupRegistry(cloudprovider::CloudProvider& provider, const Clock& clock,
                             RegistryOptions options, EventRecorder record)
    : clock_(clock),
      options_(std::move(options)),
      record_(std::move(record)),
      cache_(provider, clock, options_.provider),
      growth_backoff_(options_.health.backoff),
      shrinking_backoff_({kFirstShrinkingPause, options_.health.backoff.max, absl::Hours(1)}) {}

const Group* GroupRegistry::Find(const std::string& group) const {
  return FindOrNull(groups_, group);
}

cloudprovider::GroupOptions GroupRegistry::OptionsOf(const std::string& group) const {
  const Group* found = Find(group);
  return found == nullptr ? cache_.defaults() : found->options;
}

absl::Status GroupRegistry::Read() {
  if (absl::Status read = cache_.ReadAll(); !read.ok()) return read;
  std::erase_if(groups_,
                [&](const auto& group) { return !cache_.entries().contains(group.first); });
  for (const auto& [name, entry] : cache_.entries()) {
    Group& group = groups_[name];
    group.provider = &entry;
    group.options = entry.reading.options.value_or(cache_.defaults());
  }
  return absl::OkStatus();
}

// The answer changes with the time alone, so the groups are joined again then.
bool GroupRegistry::IsWithinSettleTime(absl::Time since) {
  const absl::Time settled = since + options_.health.cloud_settle_time;
  if (settled > clock_.Now()) rejoin_at_ = std::min(rejoin_at_, settled);
  return settled > clock_.Now();
}

bool GroupRegistry::IsDead(const kube::Node& node, const FormerMembers::Machine& machine,
                           bool deleted) {
  if (node.ready) return false;
  if (deleted) return true;
  const Group* group = Find(machine.group);
  if (group != nullptr && !group->provider->size_error.ok()) return false;
  // A list that lags may drop a machine that is still starting, and then show it again.
  return IsUnreachable(node) ||
         !IsWithinSettleTime(node.meta.created.value_or(absl::InfinitePast()));
}

Joined GroupRegistry::JoinNodes(const Readings& readings, const std::vector<kube::Node>& nodes,
                                const std::set<std::string>& deleted) {
  Joined joined = JoinById(readings, nodes);

  former_members_.Update(readings, joined, clock_.Now(), options_.health.cloud_settle_time);
  dead_nodes_.clear();
  for (const kube::Node* node : joined.superseded) {
    if (!node->ready) dead_nodes_.insert(node->meta.name);
  }
  std::map<std::string, std::string> lately_listed;
  std::erase_if(joined.unlisted, [&](const kube::Node* node) {
    const FormerMembers::Machine* machine = former_members_.Find(*node);
    if (machine == nullptr) return false;
    const bool was_deleted = deleted.contains(node->meta.name);
    if (IsDead(*node, *machine, was_deleted)) return dead_nodes_.insert(node->meta.name).second;
    // Likewise, a Node that runs stays in its group until the list has had time to catch up.
    const Group* group = Find(machine->group);
    if (!was_deleted && group != nullptr &&
        (!group->reading().has_instances || IsWithinSettleTime(machine->unlisted_since))) {
      lately_listed[node->meta.name] = machine->group;
    }
    return false;
  });
  Claims claims = cache_.ClaimsFor(joined.unlisted, options_.health.cloud_settle_time);
  claims.group_by_node.merge(lately_listed);
  join_warnings_ = JoinByClaim(readings, claims, joined);
  std::erase_if(joined.unlisted, [&](const kube::Node* node) {
    const GroupReading* group = DiedUnseenIn(*node, readings);
    if (group == nullptr) return false;
    // The template's labels may change before the Node goes.
    former_members_.Add(group->group.id, *node);
    return dead_nodes_.insert(node->meta.name).second;
  });
  return joined;
}

void GroupRegistry::CountMembers(Group& group, const Membership& members,
                                 const std::set<std::string>& deleted, const Names& known_nodes) {
  const absl::Time now = clock_.Now();
  const GroupReading& reading = group.reading();
  NodeGroup& spec = group.spec;
  int32_t arrived = 0;
  int64_t deleted_nodes = 0;
  group.ready_members = 0;
  group.members_created.clear();
  for (const kube::Node* node : members.nodes) {
    spec.members.push_back(node->meta.name);
    if (joined_ && !known_nodes.contains(node->meta.name)) ++arrived;
    if (deleted.contains(node->meta.name)) ++deleted_nodes;
    if (node->ready) ++group.ready_members;
    if (node->meta.created) group.members_created.push_back(*node->meta.created);
  }
  absl::c_sort(spec.members);
  group.instance_of.clear();
  for (size_t i = 0; i < members.node_of.size(); ++i) {
    const kube::Node* node = members.node_of[i];
    if (node == nullptr || !IsBeingRemoved(*node)) continue;
    group.instance_of[node->meta.name] = reading.instances[i].id;
    if (deleted.contains(node->meta.name))
      group.instances.NoteDelete(reading.instances[i].id, /*shown=*/true, now);
  }

  if (group.provider->has_target) {
    group.instances.Update(reading, members, former_members_, deleted_nodes, now);
    spec.target_size = reading.target;
    spec.upcoming = group.instances.unregistered().upcoming;
    spec.doubtful = group.instances.unregistered().doubtful;
    // Between two steps of a rollout there is no surge machine, but there soon will be.
    if (const int64_t surge = reading.group.surge; surge > 0) {
      spec.doubtful += static_cast<int32_t>(
          std::clamp<int64_t>(reading.target + surge - group.size(), 0, kMostWantedNodes));
    }
    // A rollout with no surge shows only as a group that cannot delete.
    if (reading.node_template && (reading.group.surge > 0 || !reading.group.cannot_delete.empty()))
      spec.doubtful += NodesOfGrowth(members.nodes, reading.node_template->capacity);
  } else {
    group.instances = {};
  }
  group.last_arrival =
      arrived > 0 ? now : std::max(group.last_arrival, group.instances.last_arrival());
  if (arrived > 0 && group.owed > 0) {
    group.owed = std::max(*group.owed - arrived, 0);
    if (group.owed == 0) group.delivered = now;
  }
}

// Without its instance list, nothing shows that a machine has gone. Those that have left the target
// or the cluster stay charged until they have had time to terminate.
void GroupRegistry::HoldCharge(Group& group, int32_t size_before) {
  const int32_t remembered = std::exchange(group.remembered_size, 0);
  const int32_t unseen = std::max(size_before, remembered) - group.size();
  const ProviderCache::Entry& read = *group.provider;
  if (unseen <= 0 || (read.has_target && read.size_error.ok())) {
    group.held_since = absl::InfiniteFuture();
    return;
  }
  group.held_since = std::min(group.held_since, clock_.Now());
  if (clock_.Now() - group.held_since < kLongestTermination) group.spec.doubtful += unseen;
}

void GroupRegistry::Rejoin(const kube::Objects& objects, const std::set<std::string>& deleted) {
  const absl::Time now = clock_.Now();
  rejoin_at_ = now + kLongestJoinGap;
  Readings readings;
  for (const auto& [name, group] : groups_) readings.push_back(&group.reading());
  const Joined joined = JoinNodes(readings, objects.nodes, deleted);
  std::map<std::string_view, const kube::NodeGroupManifest*> declared;
  if (declared_ != nullptr) {
    for (const kube::NodeGroupManifest& manifest : *declared_)
      declared[manifest.meta.name] = &manifest;
  }
  options_.templates.gpu_label = cache_.gpu_label();
  const NodePredictor predictor(objects, options_.templates, now);

  const Names known_nodes = std::exchange(joined_nodes_, {});
  joined_nodes_.reserve(objects.nodes.size());
  auto members = joined.groups.begin();
  for (auto& [name, group] : groups_) {
    cache_.SetMember(name, members->nodes.empty() ? nullptr : members->nodes.front());
    const int32_t size_before = group.size();
    const NodeGroup before = std::exchange(group.spec, {.name = name});
    CopySettings(group.reading(), group.spec);
    CountMembers(group, *members, deleted, known_nodes);
    HoldCharge(group, size_before);
    cache_.SetAtRest(name, IsAtRest(group));
    joined_nodes_.insert(group.spec.members.begin(), group.spec.members.end());
    if (group.spec.target_size < before.target_size || group.size() < size_before ||
        !before.target_size) {
      group.last_shrink = now;
    }
    group.ids_match = group.ids_match || members->matched > 0;
    // Where IDs tell nothing, the plugin's "not mine" is all there is, and it may have been an
    // error.
    group.may_have_stray =
        !group.ids_match &&
        absl::c_any_of(joined.unlisted, [&, &own = group](const kube::Node* node) {
          return LooksLikeMember(*node, own.reading());
        });

    const GroupFacts facts = {group.reading().node_template, declared[name], members->nodes,
                              group.spec.doubtful > 0};
    if (facts.given || !facts.members.empty() || !joined_) group.last_known = now;
    if (now - group.last_known > options_.health.template_expiry) group.history = {};
    predictor.Learn(facts, group.history);
    predictor.Predict(facts, group.history, group.spec);
    group.confirmed = IsConfirmed(facts, group.history);
    for (const absl::Time created : group.members_created) {
      if (!group.confirmed && created + kTimeToPublish > now)
        rejoin_at_ = std::min(rejoin_at_, created + kTimeToPublish);
    }
    ++members;
  }
  // A member that a lagging list drops for a while does not arrive a second time.
  const auto keep = [&](const std::string& node) {
    if (known_nodes.contains(node)) joined_nodes_.insert(node);
  };
  for (const kube::Node* node : joined.unlisted) keep(node->meta.name);
  for (const std::string& node : dead_nodes()) keep(node);
  for (const auto& [name, manifest] : declared) {
    if (manifest == nullptr || groups_.contains(manifest->meta.name)) continue;
    join_warnings_.push_back(absl::StrCat(manifest->source, ": NodeGroup/", Printable(name),
                                          " is not one of the provider's groups, and is ignored"));
  }
  joined_ = true;
  published_to_ = nullptr;
  ++revision_;
}

// A pod that tolerates such a taint explains it, which is all that a join learns from pods.
bool GroupRegistry::HasTaintsInDoubt() const {
  return absl::c_any_of(groups_, [](const auto& group) {
    return absl::c_any_of(group.second.history.machine_types,
                          [](const auto& type) { return type.taints_in_doubt == true; });
  });
}

void GroupRegistry::Join(const kube::Objects& objects, uint64_t revision, const Declared& declared,
                         const std::set<std::string>& deleted, uint64_t pods_revision) {
  if (std::exchange(pods_revision_, pods_revision) != pods_revision && HasTaintsInDoubt())
    stale_ = true;
  const absl::Time now = clock_.Now();
  const bool read_anew = cache_.TakeChanged();
  if (std::exchange(stale_, false) || read_anew || revision != objects_revision_ ||
      declared != declared_ || now >= rejoin_at_) {
    objects_revision_ = revision;
    declared_ = declared;
    Rejoin(objects, deleted);
  }
  growth_backoff_.ForgetOld(now);
  shrinking_backoff_.ForgetOld(now);
  for (auto& [name, group] : groups_) {
    group.instances.ForgetDeletes(now - options_.health.cloud_settle_time);
    FindOverdue(group);
  }
}

void GroupRegistry::NoteDelete(const std::string& group, const std::string& id,
                               std::optional<bool> shown) {
  const auto found = groups_.find(group);
  if (found == groups_.end()) return;
  InstanceTracker& instances = found->second.instances;
  shown ? instances.NoteDelete(id, *shown, clock_.Now()) : instances.UndoDelete(id);
  stale_ = true;
}

std::map<std::string, std::vector<std::string>> GroupRegistry::warnings() const {
  std::map<std::string, std::vector<std::string>> all = {{"", cache_.warnings()}};
  all[""].insert(all[""].end(), join_warnings_.begin(), join_warnings_.end());
  for (const auto& [name, group] : groups_) {
    if (!group.provider->warnings.empty()) all[name] = group.provider->warnings;
    if (const absl::Status fault = group.provider->fault(); !fault.ok()) {
      all[name].push_back(
          absl::StrCat("node group ", Quote(name), " is not resized: ", fault.message()));
    } else if (const std::string& why = group.reading().group.cannot_delete;
               !why.empty() && clock_.Now() - group.provider->deletable_at > kLongestQuietHold) {
      all[name].push_back(
          absl::StrCat("no node is removed from node group ", Quote(name), ": ", Printable(why)));
    }
  }
  return all;
}

Learnt GroupRegistry::learnt() const {
  Learnt learnt;
  auto machines = former_members_.Hashes();
  for (const auto& [name, group] : groups_) {
    LearntGroup& entry = learnt[name];
    entry = {.history = group.history,
             .size = std::min<int32_t>(group.size(), kMostWantedNodes),
             .machines = std::move(machines[name])};
    if (!group.provider->IsListed()) entry.last_listed = group.provider->listed_at;
    if (LastFailure(name)) entry.backoff = growth_backoff_.pauses().at(name);
  }
  return learnt;
}

void GroupRegistry::Restore(const Learnt& learnt) {
  for (const auto& [name, entry] : learnt) {
    former_members_.Restore(name, entry.machines);
    cache_.Remember(name, entry.last_listed.value_or(clock_.Now()));
    Group& group = groups_[name];
    group.provider = &cache_.entries().at(name);
    group.history = entry.history;
    group.remembered_size = entry.size;
    if (entry.backoff) growth_backoff_.Restore(name, *entry.backoff, clock_.Now());
  }
  stale_ = true;
}

}  // namespace plimsoll::autoscaler
