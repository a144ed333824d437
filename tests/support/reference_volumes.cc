#include "tests/support/reference_volumes.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"

namespace plimsoll::testing {
namespace {

using Kind = kube::Volume::Kind;

template <typename T>
const T* Named(const std::vector<T>& objects, const std::string& name) {
  for (const T& object : objects) {
    if (kube::QualifiedName(object.meta) == name) return &object;
  }
  return nullptr;
}

std::string Value(const kube::Labels& labels, const std::string& key) {
  return labels.contains(key) ? labels.at(key) : "";
}

bool Provisions(const kube::StorageClass& storage) {
  return !storage.provisioner.empty() && storage.provisioner != "kubernetes.io/no-provisioner";
}

}  // namespace

const ReferenceVolumes::Claim* ReferenceVolumes::ClaimOf(const kube::Pod& pod,
                                                         const kube::Volume& volume) const {
  if (volume.kind != Kind::kClaim && volume.kind != Kind::kEphemeral) return nullptr;
  const std::string name =
      volume.kind == Kind::kClaim ? volume.source : pod.meta.name + "-" + volume.name;
  return Named(objects_.claims, pod.meta.namespace_name + "/" + name);
}

std::vector<const ReferenceVolumes::Claim*> ReferenceVolumes::ClaimsOf(const kube::Pod& pod) const {
  std::vector<const Claim*> claims;
  for (const kube::Volume& volume : pod.spec.volumes) {
    if (const Claim* claim = ClaimOf(pod, volume)) claims.push_back(claim);
  }
  return claims;
}

const kube::StorageClass* ReferenceVolumes::ClassOf(const Claim& claim) const {
  if (claim.storage_class) return Named(objects_.storage_classes, *claim.storage_class);
  const kube::StorageClass* newest = nullptr;
  for (const kube::StorageClass& storage : objects_.storage_classes) {
    if (Value(storage.meta.annotations, "storageclass.kubernetes.io/is-default-class") == "true" &&
        (newest == nullptr || newest->meta.created < storage.meta.created)) {
      newest = &storage;
    }
  }
  return newest;
}

std::set<std::string> ReferenceVolumes::NodesUsing(const Claim& claim) const {
  std::set<std::string> nodes;
  for (const Host& host : hosts_) {
    for (const kube::Pod* other : host.pods) {
      if (absl::c_count(ClaimsOf(*other), &claim) > 0) nodes.insert(host.node.meta.name);
    }
  }
  return nodes;
}

bool ReferenceVolumes::RestrictionsAllow() const {
  return absl::c_all_of(pod_.spec.volumes, [&](const kube::Volume& volume) {
    const Claim* claim = ClaimOf(pod_, volume);
    if (claim == nullptr) return volume.kind != Kind::kClaim;
    return !claim->single_pod || NodesUsing(*claim).empty();
  });
}

ReferenceVolumes::Attachments ReferenceVolumes::AttachmentsOf(const kube::Pod& pod) const {
  Attachments attachments;
  for (const Claim* claim : ClaimsOf(pod)) {
    if (const kube::PersistentVolume* volume = Named(objects_.volumes, claim->volume_name)) {
      attachments.emplace(volume->csi_driver, volume->csi_handle);
    } else if (const kube::StorageClass* storage = ClassOf(*claim)) {
      attachments.emplace(storage->provisioner, "claim " + kube::QualifiedName(claim->meta));
    }
  }
  return attachments;
}

bool ReferenceVolumes::LimitsAllow(const Host& host) const {
  const kube::CsiNode* csi = Named(objects_.csi_nodes, host.node.meta.name);
  if (csi == nullptr || pod_.spec.volumes.empty()) return true;
  Attachments before;
  for (const kube::Pod* other : host.pods) before.merge(AttachmentsOf(*other));
  for (const kube::VolumeAttachment& attached : objects_.volume_attachments) {
    const kube::PersistentVolume* volume = Named(objects_.volumes, attached.volume_name);
    if (volume != nullptr && attached.node_name == host.node.meta.name) {
      before.emplace(volume->csi_driver, volume->csi_handle);
    }
  }
  Attachments after = AttachmentsOf(pod_);
  after.insert(before.begin(), before.end());
  return absl::c_all_of(csi->volume_limits, [&](const auto& limit) {
    const auto of_driver = [&](const auto& attachment) { return attachment.first == limit.first; };
    const auto count = absl::c_count_if(after, of_driver);
    return count == absl::c_count_if(before, of_driver) || count <= limit.second;
  });
}

bool ReferenceVolumes::NeedsExistingVolume(const Claim& claim,
                                           const kube::StorageClass& storage) const {
  return absl::c_any_of(objects_.volumes, [&](const kube::PersistentVolume& volume) {
    if (volume.released) return false;
    if (volume.claim.empty())
      return volume.storage_class == storage.meta.name && !Provisions(storage);
    return volume.claim == kube::QualifiedName(claim.meta) &&
           (volume.claim_uid.empty() || volume.claim_uid == claim.meta.uid);
  });
}

bool ReferenceVolumes::HasCapacity(const Claim& claim, const kube::StorageClass& storage,
                                   const kube::Node& node) const {
  const kube::CsiDriver* driver = Named(objects_.csi_drivers, storage.provisioner);
  if (driver == nullptr || !driver->storage_capacity || claim.size.IsZero()) return true;
  return absl::c_any_of(objects_.storage_capacities, [&](const kube::CsiStorageCapacity& room) {
    return room.storage_class == storage.meta.name && room.largest && *room.largest >= claim.size &&
           room.nodes && kube::Matches(*room.nodes, node.meta.labels);
  });
}

bool ReferenceVolumes::CanBind(const Claim& claim, const kube::Node& node) const {
  if (claim.lost || claim.meta.deleted) return false;
  if (!claim.volume_name.empty()) {
    const kube::PersistentVolume* volume = Named(objects_.volumes, claim.volume_name);
    return claim.meta.annotations.contains("pv.kubernetes.io/bind-completed") &&
           volume != nullptr &&
           (!volume->node_affinity || MatchesAnyTerm(*volume->node_affinity, node));
  }
  const kube::StorageClass* storage = ClassOf(claim);
  if (storage == nullptr || !storage->wait_for_first_consumer) return false;
  const std::string pin = Value(claim.meta.annotations, "volume.kubernetes.io/selected-node");
  if (!pin.empty() && pin != node.meta.name) return false;
  // Scheduling a pod pins its waiting claims to its node.
  const std::set<std::string> users = NodesUsing(claim);
  if (!users.empty() && !users.contains(node.meta.name)) return false;
  if (NeedsExistingVolume(claim, *storage)) return true;
  return Provisions(*storage) && HasCapacity(claim, *storage, node) &&
         (!storage->allowed_topologies || MatchesAnyTerm(*storage->allowed_topologies, node));
}

bool ReferenceVolumes::BindingAllows(const kube::Node& node) const {
  return absl::c_all_of(pod_.spec.volumes, [&](const kube::Volume& volume) {
    if (volume.kind != Kind::kClaim && volume.kind != Kind::kEphemeral) return true;
    const Claim* claim = ClaimOf(pod_, volume);
    if (claim == nullptr) return false;
    const bool is_anothers = volume.kind == Kind::kEphemeral && claim->meta.controller &&
                             claim->meta.controller->name != pod_.meta.name;
    return !is_anothers && CanBind(*claim, node);
  });
}

bool ReferenceVolumes::ZonesAllow(const kube::Node& node) const {
  const std::string stable = "topology.kubernetes.io/";
  const std::string beta = "failure-domain.beta.kubernetes.io/";
  const kube::Labels& labels = node.meta.labels;
  bool has_any_label = false;
  bool agrees = true;
  for (const char* part : {"zone", "region"}) {
    for (const std::string& key : {stable + part, beta + part}) {
      has_any_label = has_any_label || labels.contains(key);
      const std::string own = Value(labels, labels.contains(key) ? key : stable + part);
      for (const Claim* claim : ClaimsOf(pod_)) {
        const kube::PersistentVolume* volume = Named(objects_.volumes, claim->volume_name);
        if (volume == nullptr || Value(volume->meta.labels, key).empty()) continue;
        const std::set<std::string> allowed = absl::StrSplit(volume->meta.labels.at(key), "__");
        agrees = agrees && allowed.contains(own);
      }
    }
  }
  return agrees || !has_any_label;
}

bool ReferenceVolumes::IsSharedDisk(const kube::Volume& volume) const {
  if (volume.kind != Kind::kInlineDisk) return false;
  return absl::c_any_of(objects_.pods, [&](const kube::Pod& other) {
    return &other != &pod_ && other.phase != kube::Pod::Phase::kFinished &&
           absl::c_any_of(other.spec.volumes, [&](const kube::Volume& theirs) {
             return theirs.kind == volume.kind && theirs.source == volume.source;
           });
  });
}

bool ReferenceVolumes::AreModelled() const {
  for (const Claim* claim : ClaimsOf(pod_)) {
    const kube::StorageClass* storage = ClassOf(*claim);
    if (!claim->volume_name.empty() || storage == nullptr) continue;
    if (NeedsExistingVolume(*claim, *storage)) return false;
  }
  return absl::c_none_of(pod_.spec.volumes,
                         [&](const kube::Volume& volume) { return IsSharedDisk(volume); });
}

}  // namespace plimsoll::testing
