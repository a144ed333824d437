#include "autoscaler/groups/registry/provider_join.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/registry/instance_id.h"
#include "base/text.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

struct Place {
  size_t group;
  size_t instance;
  bool ambiguous = false;  // Several groups list the ID, which then tells nothing.
};

// Joins the instances that have no Node yet to the unlisted nodes. `spell` gives the key of an
// instance's ID, and `keys_of` those that a node may be listed by, the surest first.
template <typename Key, typename Spell, typename KeysOf>
void JoinUnlisted(const std::vector<const GroupReading*>& readings, Spell spell, KeysOf keys_of,
                  Joined& joined) {
  absl::flat_hash_map<Key, Place> places;
  for (size_t group = 0; group < readings.size(); ++group) {
    const std::vector<cloudprovider::Instance>& instances = readings[group]->instances;
    for (size_t i = 0; i < instances.size(); ++i) {
      if (joined.groups[group].node_of[i] != nullptr || IsNameless(instances[i].id)) continue;
      Place& place = places.try_emplace(spell(instances[i].id), Place{group, i}).first->second;
      if (place.group != group) place.ambiguous = true;
    }
  }
  if (places.empty()) return;
  std::erase_if(joined.unlisted, [&](const kube::Node* node) {
    for (const Key& key : keys_of(*node)) {
      const auto place = places.find(key);
      if (place == places.end() || place->second.ambiguous) continue;
      Membership& members = joined.groups[place->second.group];
      const kube::Node*& listed = members.node_of[place->second.instance];
      if (listed == nullptr) {
        ++members.matched;
        members.nodes.push_back(listed = node);
      } else if (std::tie(node->ready, node->meta.created, node->meta.name) >
                 std::tie(listed->ready, listed->meta.created, listed->meta.name)) {
        std::replace(members.nodes.begin(), members.nodes.end(), listed, node);
        joined.superseded.push_back(std::exchange(listed, node));
      } else {
        joined.superseded.push_back(node);
      }
      return true;
    }
    return false;
  });
}

// Whether to believe a provider that would have claimed any node at all.
bool IsPlausibleMember(const kube::Node& node, const GroupReading& reading,
                       const Membership& members) {
  // If its instance list matches some nodes, it would have matched this one.
  return members.matched == 0 && reading.target > 0 && LooksLikeMember(node, reading);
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

Joined JoinById(const std::vector<const GroupReading*>& readings,
                const std::vector<kube::Node>& nodes) {
  Joined joined;
  for (const GroupReading* reading : readings)
    joined.groups.emplace_back().node_of.resize(reading->instances.size());
  for (const kube::Node& node : nodes) joined.unlisted.push_back(&node);

  // An ID should be the node's provider ID, but some plugins give its name.
  JoinUnlisted<std::string_view>(
      readings, [](const std::string& id) { return std::string_view(id); },
      [](const kube::Node& node) {
        return std::array<std::string_view, 2>{node.provider_id, node.meta.name};
      },
      joined);
  if (joined.unlisted.empty()) return joined;
  JoinUnlisted<std::string>(
      readings, CanonicalId,
      [](const kube::Node& node) {
        return std::array{CanonicalId(node.provider_id), BareId(node.provider_id), node.meta.name};
      },
      joined);
  return joined;
}

std::vector<std::string> JoinByClaim(const std::vector<const GroupReading*>& readings,
                                     const Claims& claims, Joined& joined) {
  std::vector<std::string> warnings;
  if (claims.indiscriminate) {
    warnings.emplace_back(
        "NodeGroupForNode claims even a node that does not exist, so it is believed only where "
        "the group's instances, target and template agree");
  }
  if (claims.group_by_node.empty()) return warnings;
  absl::flat_hash_map<std::string_view, size_t> position;
  for (size_t i = 0; i < readings.size(); ++i) position[readings[i]->group.id] = i;
  std::erase_if(joined.unlisted, [&](const kube::Node* node) {
    const auto claim = claims.group_by_node.find(node->meta.name);
    if (claim == claims.group_by_node.end()) return false;
    const auto group = position.find(claim->second);
    if (group == position.end()) {
      warnings.push_back(absl::StrCat("NodeGroupForNode puts ", Quote(node->meta.name), " in ",
                                      Quote(claim->second),
                                      ", which NodeGroups does not list; it is left unmanaged"));
      return false;
    }
    Membership& members = joined.groups[group->second];
    if (claims.indiscriminate && !IsPlausibleMember(*node, *readings[group->second], members))
      return false;
    members.nodes.push_back(node);
    return true;
  });
  return warnings;
}

}  // namespace plimsoll::autoscaler
