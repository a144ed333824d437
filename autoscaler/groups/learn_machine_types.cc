// How a group's history follows the sizes, resources, taints and zones of its members.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/learning.h"
#include "autoscaler/groups/node_slices.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/node_traits.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using MachineType = GroupHistory::MachineType;
using Members = std::vector<const Member*>;

bool IsOfType(const kube::Node& node, const MachineType& type) {
  return !type.merged && IsSameSize(node.capacity, type.capacity) &&
         !Contradicts(node.meta.labels, type.labels, /*any_os=*/false);
}

kube::Labels MachineLabelsOf(const kube::Node& node, const TemplateOptions& options) {
  kube::Labels labels;
  for (const auto& label : node.meta.labels) {
    if (IsMachineLabel(label.first, options.gpu_label)) labels.insert(label);
  }
  return labels;
}

// A node bought under an earlier template may be the first of its type to register.
bool IsOfEarlierTemplate(const Member& member, const GroupHistory& history) {
  const kube::ResourceList& capacity = member.node->capacity;
  return !member.bought_since && !IsSameSize(capacity, history.present.capacity) &&
         absl::c_any_of(history.earlier, [&](const GroupHistory::Template& earlier) {
           return IsSameSize(capacity, earlier.capacity);
         });
}

size_t AddType(const Member& member, const TemplateOptions& options, GroupHistory& history) {
  std::vector<MachineType>& types = history.machine_types;
  const auto merged = absl::c_find_if(types, [](const MachineType& type) { return type.merged; });
  if (types.size() - (merged == types.end() ? 0 : 1) < options.most_machine_types) {
    types.push_back({.labels = MachineLabelsOf(*member.node, options),
                     .capacity = member.node->capacity,
                     .outdated = IsOfEarlierTemplate(member, history)});
  } else if (merged == types.end()) {
    types.push_back({.merged = true});
  } else {
    return merged - types.begin();
  }
  return types.size() - 1;
}

// Types are added in an order that does not depend on the members', the commonest first, so that
// those past the limit are the rare ones.
void AssignTypes(std::vector<Member>& members, const TemplateOptions& options,
                 GroupHistory& history) {
  std::vector<MachineType>& types = history.machine_types;
  // Not ready, instance type, cpu. A node that is not ready may lack the labels of its type.
  using Key = std::tuple<bool, std::string_view, kube::Quantity>;
  std::map<Key, std::vector<Member*>> by_key;
  for (Member& member : members) {
    member.type = FindMachineType(*member.node, types);
    const std::string* name = FindOrNull(member.node->meta.labels, kInstanceTypeLabel);
    if (member.type < types.size()) {
      // A type that was seen before its nodes were labelled must not take in all of its size.
      if (name != nullptr) types[member.type].labels.try_emplace(kInstanceTypeLabel, *name);
      continue;
    }
    by_key[{!member.ready, name == nullptr ? std::string_view() : *name,
            FindOr(member.node->capacity, kube::kCpu)}]
        .push_back(&member);
  }
  std::vector<std::vector<Member*>> unknown;
  unknown.reserve(by_key.size());
  for (auto& [key, alike] : by_key) unknown.push_back(std::move(alike));
  absl::c_stable_sort(unknown, [](const auto& a, const auto& b) {
    return std::pair(a[0]->ready, a.size()) > std::pair(b[0]->ready, b.size());
  });
  for (std::vector<Member*>& alike : unknown) {
    absl::c_sort(alike, [](const Member* a, const Member* b) {
      const kube::ObjectMeta& x = a->node->meta;
      const kube::ObjectMeta& y = b->node->meta;
      return x.labels.size() != y.labels.size() ? x.labels.size() > y.labels.size()
                                                : x.name < y.name;
    });
    for (Member* member : alike) {
      member->type = FindMachineType(*member->node, types);
      if (member->type == types.size()) member->type = AddType(*member, options, history);
    }
  }
}

// Those that pass the test, or all if none does.
template <typename Test>
Members Prefer(const Members& members, Test test) {
  Members passing;
  absl::c_copy_if(members, std::back_inserter(passing), test);
  return passing.empty() ? members : passing;
}

struct Range {
  kube::Quantity least;  // Of the amounts above zero, if there are any.
  kube::Quantity most;
};

std::map<std::string_view, Range> RangesOf(const Members& members,
                                           kube::ResourceList kube::Node::*resources) {
  std::map<std::string_view, Range> ranges;
  const kube::ResourceList* last = nullptr;
  for (const Member* member : members) {
    const kube::ResourceList& list = member->node->*resources;
    if (last != nullptr && *last == list) continue;
    last = &list;
    for (const auto& [name, quantity] : list) {
      Range& range = ranges[name];
      if (quantity.IsZero()) continue;
      range.least = range.least.IsZero() ? quantity : std::min(range.least, quantity);
      range.most = std::max(range.most, quantity);
    }
  }
  return ranges;
}

// Machines of one type differ by a few KiB. Following that only to the safe side lets it settle.
void Follow(kube::ResourceList seen, bool high_is_safe, bool complete, kube::ResourceList& known) {
  for (const auto& [name, before] : known) {
    if (!complete && FindOr(seen, name).IsZero()) seen[name] = before;
    const auto now = seen.find(name);
    if (now == seen.end() || !kube::IsMeasuredInBytes(name)) continue;
    const bool safe = high_is_safe ? before > now->second : before < now->second;
    if (safe && std::abs(before.Value() - now->second.Value()) <= before.Value() / 100) {
      now->second = before;
    }
  }
  known = std::move(seen);
}

void LearnResources(const Members& all, const Members& witnesses, MachineType& type) {
  const bool complete = absl::c_any_of(witnesses, [](const Member* m) { return m->started(); });
  kube::ResourceList capacity;
  for (const auto& [name, range] : RangesOf(all, &kube::Node::capacity)) {
    capacity.emplace(name, range.most);
  }
  // With no instance type to go by it may be several machines, the largest of which has just left.
  if (!type.labels.contains(kInstanceTypeLabel)) {
    for (const auto& [name, most] : type.capacity) capacity[name] = std::max(capacity[name], most);
  }
  Follow(std::move(capacity), /*high_is_safe=*/true, complete, type.capacity);
  if (type.merged || (type.ready && !witnesses[0]->ready)) return;

  auto installed = RangesOf(witnesses, &kube::Node::capacity);
  kube::ResourceList allocatable;
  for (const auto& [name, range] : RangesOf(witnesses, &kube::Node::allocatable)) {
    // One node's failed device says nothing of the next node's.
    allocatable.emplace(name, IsDevice(name)
                                  ? std::clamp(installed[name].least, range.least, range.most)
                                  : range.least);
  }
  Follow(std::move(allocatable), /*high_is_safe=*/false, complete, type.allocatable);
  type.started |= complete;
}

// A taint that cycles up on nodes long after they started was put there by hand. Taking it for the
// group's would keep the group from replacing the node that it was meant to empty.
void LearnTaints(const Members& witnesses, const ClusterIndex& cluster, const GroupHistory& history,
                 const TemplateOptions& options, MachineType& type) {
  const bool may_add =
      !type.ready || absl::c_any_of(witnesses, [](const Member* m) { return m->young; });
  std::vector<kube::Taint> shared = witnesses[0]->node->taints;
  std::erase_if(shared, [&](const kube::Taint& taint) {
    return IsTransient(taint, options.taints) ||
           (!may_add && !absl::c_linear_search(type.taints, taint)) ||
           absl::c_any_of(witnesses, [&](const Member* member) {
             return !absl::c_linear_search(member->node->taints, taint);
           });
  });
  absl::c_sort(shared, TaintBefore);
  const bool is_news = shared != type.taints && absl::c_any_of(witnesses, [](const Member* m) {
                         return m->bought_since || m->young;
                       });
  const auto is_unexplained = [&](const kube::Taint& taint) {
    return !absl::c_linear_search(history.present.taints, taint) &&
           !cluster.IsToleratedByName(taint.key);
  };
  if (is_news || type.taints_in_doubt == true)
    type.taints_in_doubt = absl::c_any_of(shared, is_unexplained);
  type.taints = std::move(shared);
}

void LearnVolumeLimits(const Members& witnesses, const ClusterIndex& cluster, MachineType& type) {
  std::map<std::string, int32_t> least;
  for (const Member* member : witnesses) {
    const auto* limits = cluster.VolumeLimitsOf(member->node->meta.name);
    if (limits == nullptr) continue;
    for (const auto& [driver, limit] : *limits) {
      int32_t& known = least.try_emplace(driver, limit).first->second;
      known = std::min(known, limit);
    }
  }
  // A driver registers some time after its node.
  if (absl::c_none_of(witnesses, [](const Member* m) { return m->started(); })) {
    least.merge(type.volume_limits);
  }
  type.volume_limits = std::move(least);
}

// From the member with most devices, and of equals the oldest, so that it seldom changes.
void LearnSlices(const Members& witnesses, const ClusterIndex& cluster, MachineType& type) {
  const auto rank = [&](const Member* member) {
    const kube::ObjectMeta& meta = member->node->meta;
    int64_t devices = 0;
    for (const kube::ResourceSlice* slice : cluster.SlicesOf(meta.name))
      devices += std::ssize(slice->devices);
    return std::tuple(-devices, meta.created, std::string_view(meta.name));
  };
  const auto publishes = [](const Member* member) { return !member->node->pool_drivers.empty(); };
  if (!type.resource_slices && absl::c_none_of(witnesses, publishes)) return;
  const Member* model = *absl::c_min_element(
      witnesses, [&](const Member* a, const Member* b) { return rank(a) < rank(b); });
  Slices seen = ForNewNode(cluster.SlicesOf(model->node->meta.name));

  // A driver that is down publishes nothing, and only the loss of its classes shows it to be gone.
  Slices before = std::move(type.resource_slices).value_or(Slices());
  std::erase_if(before, [&](const kube::ResourceSlice& slice) {
    return model->started() && (absl::c_linear_search(model->node->pool_drivers, slice.driver) ||
                                !cluster.HasClassFor(slice.driver));
  });
  type.resource_slices = LayOver(before, std::move(seen));
  if (type.resource_slices->empty()) type.resource_slices.reset();
}

void LearnType(const Members& members, const ClusterIndex& cluster, const TemplateOptions& options,
               const GroupHistory& history, MachineType& type) {
  type.days_absent = 0;
  if (absl::c_any_of(members, [](const Member* m) { return m->bought_since; })) {
    type.outdated = false;
  }
  Members witnesses = Prefer(members, [](const Member* m) { return m->ready; });
  if (history.changed) {
    witnesses = Prefer(witnesses, [](const Member* m) { return m->bought_since; });
  }
  LearnResources(members, witnesses, type);
  if (type.merged || (type.ready && !witnesses[0]->ready)) return;
  LearnTaints(witnesses, cluster, history, options, type);
  LearnVolumeLimits(witnesses, cluster, type);
  LearnSlices(witnesses, cluster, type);
  type.ready = witnesses[0]->ready;
}

void LearnZones(const std::vector<Member>& members, GroupHistory& history) {
  std::map<std::string_view, std::vector<bool>> types_by_zone;
  for (const Member& member : members) {
    if (member.zone.empty()) continue;
    types_by_zone.try_emplace(member.zone, history.machine_types.size())
        .first->second[member.type] = true;
  }
  for (const auto& [name, has_type] : types_by_zone) {
    const std::string zone(name);
    if (history.zones.size() >= kMostZones && !history.zones.contains(zone)) continue;
    history.zones.try_emplace(zone);
    for (size_t type = 0; type < has_type.size(); ++type) {
      if (has_type[type]) history.machine_types[type].zones[zone] = 0;
    }
  }
}

}  // namespace

size_t FindMachineType(const kube::Node& node, const std::vector<MachineType>& types) {
  return absl::c_find_if(types, [&](const MachineType& type) { return IsOfType(node, type); }) -
         types.begin();
}

void LearnMachineTypes(std::vector<Member>& members, const ClusterIndex& cluster,
                       const TemplateOptions& options, GroupHistory& history) {
  AssignTypes(members, options, history);
  std::vector<Members> by_type(history.machine_types.size());
  for (const Member& member : members) by_type[member.type].push_back(&member);
  for (size_t type = 0; type < by_type.size(); ++type) {
    if (by_type[type].empty()) continue;
    LearnType(by_type[type], cluster, options, history, history.machine_types[type]);
  }
  LearnZones(members, history);
}

}  // namespace plimsoll::autoscaler
