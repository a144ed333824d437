#include "autoscaler/scaledown/local_volumes.h"

#include "kube/well_known.h"

namespace plimsoll::autoscaler {

LocalVolumes::LocalVolumes(const kube::Objects& objects) {
  // An ephemeral volume's data ends with its pod.
  absl::flat_hash_set<std::string_view> ephemeral;
  for (const kube::PersistentVolumeClaim& claim : objects.claims) {
    if (claim.meta.controller && claim.meta.controller->kind == "Pod")
      ephemeral.insert(claim.volume_name);
  }
  absl::flat_hash_set<std::string_view> claimed;
  for (const kube::PersistentVolumeClaim& claim : objects.claims) claimed.insert(claim.volume_name);
  for (const kube::PersistentVolume& volume : objects.volumes) {
    const bool in_use = !volume.claim.empty() || claimed.contains(volume.meta.name);
    if (!in_use || volume.released || ephemeral.contains(volume.meta.name)) continue;
    if (!volume.node_affinity) {
      if (volume.host_path) host_path_claims_.insert(volume.claim);
      continue;
    }
    for (const kube::NodeSelectorTerm& term : *volume.node_affinity) {
      for (const kube::Selector* selector : {&term.labels, &term.fields}) {
        for (const kube::Requirement& requirement : selector->requirements) {
          if (requirement.op != kube::Requirement::Operator::kIn ||
              requirement.key.ends_with("/zone"))
            continue;
          for (const std::string& value : requirement.values) {
            const kube::PersistentVolume*& first = by_affinity_value_[value];
            if (first == nullptr || volume.meta.name < first->meta.name) first = &volume;
          }
        }
      }
    }
  }
}

const kube::PersistentVolume* LocalVolumes::On(const kube::Node& node) const {
  auto volume = by_affinity_value_.find(node.meta.name);
  if (volume == by_affinity_value_.end()) {
    const auto host = node.meta.labels.find(kube::kHostnameLabel);
    if (host != node.meta.labels.end()) volume = by_affinity_value_.find(host->second);
  }
  return volume == by_affinity_value_.end() ? nullptr : volume->second;
}

bool LocalVolumes::IsHostPath(const kube::Pod& pod, const kube::Volume& volume) const {
  return !host_path_claims_.empty() && volume.kind == kube::Volume::Kind::kClaim &&
         host_path_claims_.contains(pod.meta.namespace_name + '/' + volume.source);
}

}  // namespace plimsoll::autoscaler
