#include "autoscaler/scaledown/local_volumes.h"

#include <utility>
#include <vector>

#include "autoscaler/groups/node_traits.h"
#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Label = std::pair<std::string_view, std::string_view>;

// The labels and names that a volume's node affinity asks for, other than zones and regions.
std::vector<Label> PlacesIn(const kube::NodeSelector& affinity) {
  std::vector<Label> places;
  for (const kube::NodeSelectorTerm& term : affinity) {
    for (const kube::Selector* selector : {&term.labels, &term.fields}) {
      for (const kube::Requirement& r : selector->requirements) {
        if (r.op != kube::Requirement::Operator::kIn || r.key.ends_with("/zone") ||
            IsTopologyLabel(r.key))
          continue;
        for (const std::string& value : r.values) places.emplace_back(r.key, value);
      }
    }
  }
  return places;
}

// So that the order of the input does not decide which is named.
void KeepFirst(const kube::PersistentVolume*& kept, const kube::PersistentVolume* other) {
  if (kept == nullptr || (other != nullptr && other->meta.name < kept->meta.name)) kept = other;
}

}  // namespace

LocalVolumes::LocalVolumes(const kube::Objects& objects) {
  absl::flat_hash_map<std::string_view, const kube::PersistentVolumeClaim*> claim_of;
  for (const kube::PersistentVolumeClaim& claim : objects.claims)
    claim_of[claim.volume_name] = &claim;
  std::vector<const kube::PersistentVolume*> pinned;
  for (const kube::PersistentVolume& volume : objects.volumes) {
    const auto entry = claim_of.find(volume.meta.name);
    const kube::ObjectMeta* claim = entry == claim_of.end() ? nullptr : &entry->second->meta;
    // An ephemeral volume's data ends with its pod.
    const bool ephemeral =
        claim != nullptr && claim->controller && claim->controller->kind == "Pod";
    if ((claim == nullptr && volume.claim.empty()) || volume.released || ephemeral) continue;
    if (volume.node_affinity) {
      pinned.push_back(&volume);
    } else if (volume.host_path && claim != nullptr) {
      host_path_claims_.insert(kube::QualifiedName(*claim));
    }
  }
  FindNodes(pinned, objects.nodes);
}

void LocalVolumes::FindNodes(const std::vector<const kube::PersistentVolume*>& volumes,
                             const std::vector<kube::Node>& nodes) {
  struct Place {
    const kube::PersistentVolume* any = nullptr;
    const kube::PersistentVolume* without_driver = nullptr;
    std::vector<std::string_view> nodes;
  };
  absl::flat_hash_map<Label, Place> by_label;
  // A node may lack the label of a driver that is down, whose value is mostly the node's name.
  absl::flat_hash_map<std::string_view, const kube::PersistentVolume*> by_value;
  for (const kube::PersistentVolume* volume : volumes) {
    for (const Label& label : PlacesIn(*volume->node_affinity)) {
      KeepFirst(by_value[label.second], volume);
      KeepFirst(by_label[label].any, volume);
      if (volume->csi_driver.empty()) KeepFirst(by_label[label].without_driver, volume);
    }
  }
  if (by_label.empty()) return;
  for (const kube::Node& node : nodes) {
    const auto look_up = [&](const std::string& name) {
      if (auto* named = FindOrNull(by_value, name)) KeepFirst(by_node_[node.meta.name], *named);
    };
    look_up(node.meta.name);
    for (const auto& [key, value] : node.meta.labels) {
      if (key == kube::kHostnameLabel) look_up(value);
      const auto place = by_label.find(Label(key, value));
      if (place == by_label.end()) continue;
      place->second.nodes.push_back(node.meta.name);
      if (IdentifiesNode(key, value, node)) KeepFirst(by_node_[node.meta.name], place->second.any);
    }
  }
  // Whoever makes a local volume by hand may find its node by any label.
  for (const auto& [label, place] : by_label) {
    if (place.nodes.size() == 1) KeepFirst(by_node_[place.nodes.front()], place.without_driver);
  }
}

const kube::PersistentVolume* LocalVolumes::On(const kube::Node& node) const {
  return FindOr(by_node_, node.meta.name);
}

bool LocalVolumes::IsHostPath(const kube::Pod& pod, const kube::Volume& volume) const {
  return !host_path_claims_.empty() && volume.kind == kube::Volume::Kind::kClaim &&
         host_path_claims_.contains(pod.meta.namespace_name + '/' + volume.source);
}

}  // namespace plimsoll::autoscaler
