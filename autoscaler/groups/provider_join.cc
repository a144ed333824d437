#include "autoscaler/groups/provider_join.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "kube/text.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using cloudprovider::Instance;

class InstanceIndex {
 public:
  struct Entry {
    size_t group;
    const Instance* instance;  // Null if several groups list the ID, which then tells nothing.
  };

  explicit InstanceIndex(const std::vector<GroupReading>& readings) {
    for (size_t group = 0; group < readings.size(); ++group) {
      for (const Instance& instance : readings[group].instances) {
        const auto [entry, added] = by_id_.try_emplace(instance.id, Entry{group, &instance});
        if (!added) entry->second.instance = nullptr;
      }
    }
  }

  // An ID should be the node's provider ID, but some plugins give its name.
  const Entry* Find(const kube::Node& node) const {
    auto found = by_id_.find(node.provider_id);
    if (found == by_id_.end()) found = by_id_.find(node.meta.name);
    return found == by_id_.end() || found->second.instance == nullptr ? nullptr : &found->second;
  }

 private:
  absl::flat_hash_map<absl::string_view, Entry> by_id_;
};

struct Membership {
  std::vector<const kube::Node*> nodes;
  absl::flat_hash_set<const Instance*> registered;  // The instances that have one of `nodes`.
};

// Whether to believe a provider that would have claimed any node at all.
bool IsPlausibleMember(const kube::Node& node, const GroupReading& reading,
                       const Membership& members) {
  // If its instance list matches some nodes, it would have matched this one.
  if (!members.registered.empty() || reading.target == 0) return false;
  return LooksLikeMember(node, reading);
}

std::vector<Membership> FindMembers(const std::vector<GroupReading>& readings, const Claims& claims,
                                    const std::vector<kube::Node>& nodes,
                                    std::vector<std::string>& warnings) {
  std::vector<Membership> members(readings.size());
  std::vector<const kube::Node*> unlisted;
  const InstanceIndex index(readings);
  for (const kube::Node& node : nodes) {
    if (const InstanceIndex::Entry* entry = index.Find(node)) {
      members[entry->group].nodes.push_back(&node);
      members[entry->group].registered.insert(entry->instance);
    } else {
      unlisted.push_back(&node);
    }
  }

  absl::flat_hash_map<absl::string_view, size_t> position;
  for (size_t i = 0; i < readings.size(); ++i) position[readings[i].group.id] = i;
  for (const kube::Node* node : unlisted) {
    const auto claim = claims.group_by_node.find(node->meta.name);
    if (claim == claims.group_by_node.end()) continue;
    const auto group = position.find(claim->second);
    if (group == position.end()) {
      warnings.push_back(absl::StrCat("NodeGroupForNode puts ", Quote(node->meta.name), " in ",
                                      Quote(claim->second),
                                      ", which NodeGroups does not list; it is left unmanaged"));
    } else if (!claims.indiscriminate ||
               IsPlausibleMember(*node, readings[group->second], members[group->second])) {
      members[group->second].nodes.push_back(node);
    }
  }
  return members;
}

struct InstanceCounts {
  int64_t live = 0;  // Not being deleted: those that the target accounts for.
  int64_t live_registered = 0;
  // The rest have no Node.
  int64_t unregistered = 0;
  int64_t failed = 0;
  int64_t creating = 0;
};

InstanceCounts CountInstances(const GroupReading& reading, const Membership& members) {
  InstanceCounts counts;
  for (const Instance& instance : reading.instances) {
    const bool registered = members.registered.contains(&instance);
    if (!registered) ++counts.unregistered;
    if (instance.state == Instance::State::kDeleting) continue;
    ++counts.live;
    if (registered) {
      ++counts.live_registered;
    } else if (instance.error) {
      ++counts.failed;
    } else if (instance.state == Instance::State::kCreating) {
      ++counts.creating;
    }
  }
  return counts;
}

// Splits what the group is charged beyond its Nodes into upcoming and doubtful.
void Charge(const GroupReading& reading, const Membership& members, NodeGroup& group) {
  const InstanceCounts counts = CountInstances(reading, members);
  const int64_t target = reading.target;
  const int64_t nodes = std::ssize(members.nodes);
  // With no ID in common, any instance may be any of the Nodes.
  const bool unmatched = nodes > 0 && members.registered.empty();
  const int64_t extra = unmatched
                            ? std::max({target, counts.unregistered, nodes}) - nodes
                            : counts.unregistered + std::max<int64_t>(target - counts.live, 0);
  // Some plugins list powered-off machines as running, so one that says it is running is awaited
  // only as far as the target has room for it.
  const int64_t arrived = unmatched ? nodes : counts.live_registered;
  const int64_t awaited =
      std::min(std::max(target - arrived - counts.failed, counts.creating), extra);
  group.upcoming = static_cast<int32_t>(awaited);
  group.doubtful =
      static_cast<int32_t>(std::min<int64_t>(extra - awaited, std::numeric_limits<int32_t>::max()));
}

NodeGroup MakeGroup(const GroupReading& reading, const Membership& members,
                    const TemplateOptions& options) {
  NodeGroup group;
  group.name = reading.group.id;
  group.min_size = reading.group.min_size;
  group.max_size = reading.group.max_size;
  group.target_size = reading.target;
  for (const kube::Node* node : members.nodes) group.members.push_back(node->meta.name);
  std::sort(group.members.begin(), group.members.end());
  Charge(reading, members, group);
  group.node_template = CompleteTemplate(group.name, reading.node_template, members.nodes, options);
  group.price_per_hour = reading.price_per_hour;
  if (reading.options) {
    group.zero_or_max = reading.options->zero_or_max;
    group.utilization_threshold = reading.options->utilization_threshold;
    group.gpu_utilization_threshold = reading.options->gpu_utilization_threshold;
    group.ignore_daemon_set_utilization = reading.options->ignore_daemon_set_utilization;
  }
  return group;
}

}  // namespace

bool LooksLikeMember(const kube::Node& node, const GroupReading& reading) {
  if (IsControlPlane(node)) return false;
  if (!reading.node_template) return true;
  const kube::Labels& wanted = reading.node_template->meta.labels;
  return std::all_of(wanted.begin(), wanted.end(), [&](const auto& label) {
    const auto found = node.meta.labels.find(label.first);
    return label.first == kube::kHostnameLabel ||
           (found != node.meta.labels.end() && found->second == label.second);
  });
}

std::vector<const kube::Node*> UnlistedNodes(const std::vector<GroupReading>& readings,
                                             const std::vector<kube::Node>& nodes) {
  const InstanceIndex index(readings);
  std::vector<const kube::Node*> unlisted;
  for (const kube::Node& node : nodes) {
    if (index.Find(node) == nullptr) unlisted.push_back(&node);
  }
  return unlisted;
}

ProviderGroups JoinWithNodes(const std::vector<GroupReading>& readings, const Claims& claims,
                             const std::vector<kube::Node>& nodes, const TemplateOptions& options) {
  ProviderGroups result{.gpu_label = options.gpu_label};
  if (claims.indiscriminate) {
    result.warnings.emplace_back(
        "NodeGroupForNode claims even a node that does not exist, so it is believed only where "
        "the group's instances, target and template agree");
  }
  const std::vector<Membership> members = FindMembers(readings, claims, nodes, result.warnings);
  for (size_t i = 0; i < readings.size(); ++i) {
    result.groups.push_back(MakeGroup(readings[i], members[i], options));
    if (const NodeGroup& group = result.groups.back(); group.doubtful > 0) {
      result.warnings.push_back(absl::StrCat(
          "node group ", Quote(group.name), ": instances that count toward limits but are not ",
          "expected to register (failed, being deleted or beyond the target): ", group.doubtful));
    }
  }
  return result;
}

}  // namespace plimsoll::autoscaler
