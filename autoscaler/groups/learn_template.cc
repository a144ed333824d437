// How a group's history follows its template.

#include <algorithm>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/learning.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/groups/registry/health.h"

namespace plimsoll::autoscaler {
namespace {

using Template = GroupHistory::Template;

constexpr size_t kMostEarlierTemplates = 4;
// For this long after a change, a node that registers may well have been bought before it.
constexpr absl::Duration kLateArrival = absl::Minutes(15);

Template Essentials(const kube::Node& given, const TemplateOptions& options) {
  Template result;
  const bool has_zone = !ZoneOf(given.meta.labels).empty();
  for (const auto& [key, value] : given.meta.labels) {
    if (IdentifiesNode(key, value, given) || (has_zone && IsTopologyLabel(key))) continue;
    result.labels.emplace(key, value);
  }
  for (const kube::Taint& taint : given.taints) {
    if (!IsTransient(taint, options.taints)) result.taints.push_back(taint);
  }
  // Some plugins make taints from a map, in any order.
  absl::c_sort(result.taints, TaintBefore);
  if (HasAny(given.capacity)) {
    result.capacity = given.capacity;
    result.allocatable = given.allocatable;
    result.capacity.insert(given.allocatable.begin(), given.allocatable.end());
  }
  return result;
}

void LearnZone(const kube::Labels& labels, GroupHistory& history) {
  const std::string zone(ZoneOf(labels));
  GroupHistory::Ages& named = history.template_zones;
  if (zone.empty()) {
    named.clear();
    return;
  }
  if (named.size() >= kMostZones && !named.contains(zone)) {
    named.erase(absl::c_max_element(
        named, [](const auto& a, const auto& b) { return a.second < b.second; }));
  }
  named[zone] = 0;
  for (const auto& label : labels) {
    if (IsTopologyLabel(label.first)) history.zones[zone].insert(label);
  }
}

// The keys that only one of the two has, or that they give different values.
std::vector<std::string> ChangedKeys(const kube::Labels& a, const kube::Labels& b) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : a) {
    const std::string* other = FindOrNull(b, key);
    if (other == nullptr || *other != value) keys.push_back(key);
  }
  for (const auto& [key, value] : b) {
    if (!a.contains(key)) keys.push_back(key);
  }
  return keys;
}

// Past the limit the two oldest become one, as large as either and with the labels of both.
void KeepAsEarlier(Template old, GroupHistory& history) {
  std::vector<Template>& earlier = history.earlier;
  std::erase(earlier, history.present);
  earlier.push_back(std::move(old));
  if (earlier.size() <= kMostEarlierTemplates) return;
  for (const auto& [name, quantity] : earlier[0].capacity) {
    earlier[1].capacity[name] = std::max(earlier[1].capacity[name], quantity);
  }
  for (const auto& [key, value] : earlier[0].labels) {
    if (earlier[1].labels.emplace(key, value).first->second != value) {
      history.other_labels[key][value] = kDaysRemembered;
    }
  }
  earlier.erase(earlier.begin());
}

void ForgetLabel(const std::string& key, GroupHistory& history) {
  history.shared_labels.erase(key);
  history.other_labels.erase(key);
  std::erase(history.doubted_labels, key);
}

// What members showed of the things that changed no longer holds.
void Change(Template next, const TemplateOptions& options, absl::Time now, GroupHistory& history) {
  Template old = std::exchange(history.present, std::move(next));
  const Template& present = history.present;
  bool new_machine = old.capacity != present.capacity || old.allocatable != present.allocatable;
  for (const std::string& key : ChangedKeys(old.labels, present.labels)) {
    new_machine |= IsMachineLabel(key, options.gpu_label);
    ForgetLabel(key, history);
  }
  for (GroupHistory::MachineType& type : history.machine_types) {
    type.outdated |= new_machine;
    std::erase_if(type.taints, [&](const kube::Taint& taint) {
      return absl::c_linear_search(old.taints, taint) &&
             !absl::c_linear_search(present.taints, taint);
    });
  }
  KeepAsEarlier(std::move(old), history);
  history.changed = true;
  history.confirmed = false;
  history.since = now;
}

bool ShowsChange(const kube::Node& node, const Template& earlier, const Template& present) {
  const std::vector<std::string> keys = ChangedKeys(earlier.labels, present.labels);
  // A new label shows it even where the template is wrong about the size.
  const bool has_new_label =
      absl::c_any_of(keys, [&](const std::string& key) { return present.labels.contains(key); });
  if (!has_new_label && earlier.capacity != present.capacity &&
      !IsSameSize(node.capacity, present.capacity))
    return false;

  const auto has = [&](const auto& label) {
    const std::string* value = FindOrNull(node.meta.labels, label.first);
    return value != nullptr && *value == label.second;
  };
  return absl::c_all_of(keys, [&](const std::string& key) {
    const auto label = present.labels.find(key);
    return label == present.labels.end() ? !has(*earlier.labels.find(key)) : has(*label);
  });
}

}  // namespace

void LearnTemplate(const GroupFacts& facts, const TemplateOptions& options, absl::Time now,
                   GroupHistory& history) {
  // A time ahead of the clock would make every new node look older than the template.
  if (!std::exchange(history.seen, true) || history.since > now) history.since = now;
  const absl::Duration lasts =
      kEarlierTemplateLasts + (facts.has_doubtful ? kLongestTermination : absl::ZeroDuration());
  if (!history.earlier.empty() && now - history.since >= lasts) {
    history.earlier.clear();
    history.since += kLateArrival;
  }
  const kube::Node* given = facts.Template();
  if (given == nullptr) return;
  LearnZone(given->meta.labels, history);
  Template next = Essentials(*given, options);
  if (history.present == Template()) {
    history.present = std::move(next);
    for (const auto& [key, value] : history.present.labels) ForgetLabel(key, history);
  } else if (history.present != next) {
    Change(std::move(next), options, now, history);
  }
}

bool IsBoughtSince(const kube::Node& node, const GroupHistory& history, absl::Time now) {
  const std::optional<absl::Time>& created = node.meta.created;
  if (!created || *created <= history.since || *created > now) return false;
  return *created - history.since > kLateArrival ||
         absl::c_all_of(history.earlier, [&](const Template& earlier) {
           return ShowsChange(node, earlier, history.present);
         });
}

}  // namespace plimsoll::autoscaler
