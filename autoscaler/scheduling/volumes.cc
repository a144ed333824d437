#include "autoscaler/scheduling/volumes.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Kind = kube::Volume::Kind;
using Operator = kube::Requirement::Operator;

constexpr char kBindCompleted[] = "pv.kubernetes.io/bind-completed";
constexpr char kSelectedNode[] = "volume.kubernetes.io/selected-node";
constexpr char kDefaultClass[] = "storageclass.kubernetes.io/is-default-class";
constexpr char kNoProvisioner[] = "kubernetes.io/no-provisioner";

// Each zone label, and the one that a node may have in its place.
constexpr std::pair<const char*, const char*> kZoneLabels[] = {
    {kube::kZoneLabel, nullptr},
    {kube::kRegionLabel, nullptr},
    {kube::kBetaZoneLabel, kube::kZoneLabel},
    {kube::kBetaRegionLabel, kube::kRegionLabel}};

template <typename Map, typename T>
void Index(const std::vector<T>& objects, Map& map) {
  for (const T& object : objects) map[kube::QualifiedName(object.meta)] = &object;
}

template <typename T>
void AddOnce(std::vector<T>& list, const T& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

std::string ClaimName(const kube::Pod& pod, const kube::Volume& volume) {
  return absl::StrCat(
      pod.meta.namespace_name, "/",
      volume.kind == Kind::kClaim ? volume.source : pod.meta.name + "-" + volume.name);
}

Attachment AttachmentOf(const kube::PersistentVolume& volume) {
  return {volume.csi_driver, absl::StrCat("csi ", volume.csi_driver, " ", volume.csi_handle)};
}

std::string DiskKey(const kube::Volume& volume) { return "disk " + volume.source; }

void Refuse(VolumeNeeds& needs, Filter refuser, std::string why) {
  if (needs.refuser != Filter::kPasses && needs.refuser <= refuser) return;
  needs.refuser = refuser;
  needs.why = std::move(why);
}

// VolumeZone's rule for one label of a volume, as a node selector.
kube::NodeSelector ZoneSelector(const char* key, const char* fallback, const std::string& value) {
  const std::vector<std::string> zones = absl::StrSplit(value, "__");
  kube::NodeSelector terms = {{.labels = {{{key, Operator::kIn, zones}}}}};
  if (fallback != nullptr) {
    terms.push_back(
        {.labels = {{{key, Operator::kDoesNotExist}, {fallback, Operator::kIn, zones}}}});
  }
  kube::NodeSelectorTerm& unlabelled = terms.emplace_back();
  for (const auto& label : kZoneLabels) {
    unlabelled.labels.requirements.push_back({label.first, Operator::kDoesNotExist});
  }
  return terms;
}

bool Selects(const kube::NodeSelector& selector, const kube::Node& node) {
  return std::any_of(selector.begin(), selector.end(), [&](const kube::NodeSelectorTerm& term) {
    return term != kube::NodeSelectorTerm() && kube::Matches(term.labels, node.meta.labels) &&
           kube::Matches(term.fields, {{"metadata.name", node.meta.name}});
  });
}

// Such as "in zone a or b".
std::string Where(const kube::NodeSelector& selector) {
  constexpr size_t kMostNamed = 3;
  std::set<std::string> zones;
  std::set<std::string> others;
  for (const kube::NodeSelectorTerm& term : selector) {
    const std::vector<kube::Requirement>& all = term.labels.requirements;
    const auto zone = std::find_if(all.begin(), all.end(), [](const kube::Requirement& r) {
      return r.op == Operator::kIn && r.key.ends_with("/zone");
    });
    if (zone != all.end()) zones.insert(zone->values.begin(), zone->values.end());
    if (others.size() < kMostNamed)
      others.insert(kube::ToString(all.empty() ? term.fields : term.labels));
  }
  return zones.empty() ? "on nodes with " + absl::StrJoin(others, " or ")
                       : "in zone " + absl::StrJoin(zones, " or ");
}

}  // namespace

bool HasPlacedVolumes(const kube::Pod& pod) {
  return std::any_of(pod.spec.volumes.begin(), pod.spec.volumes.end(),
                     [](const kube::Volume& volume) { return volume.kind != Kind::kLocal; });
}

VolumeResolver::VolumeResolver(const kube::Objects& objects,
                               const std::vector<const kube::Pod*>& users) {
  Index(objects.claims, claims_);
  Index(objects.volumes, volumes_);
  Index(objects.storage_classes, classes_);
  Index(objects.csi_drivers, drivers_);
  for (const kube::PersistentVolume& volume : objects.volumes) {
    if (volume.released) continue;
    if (volume.claim.empty())
      free_by_class_[volume.storage_class] = &volume;
    else
      reserved_by_claim_[volume.claim].push_back(&volume);
  }
  for (const kube::CsiStorageCapacity& capacity : objects.storage_capacities)
    capacities_by_class_[capacity.storage_class].push_back(&capacity);
  for (const kube::StorageClass& candidate : objects.storage_classes) {
    const auto mark = candidate.meta.annotations.find(kDefaultClass);
    if (mark == candidate.meta.annotations.end() || mark->second != "true") continue;
    if (default_class_ == nullptr || candidate.meta.created > default_class_->meta.created) {
      default_class_ = &candidate;
    }
  }
  for (const kube::Pod* pod : users) CountUses(*pod);

  for (const kube::VolumeAttachment& attached : objects.volume_attachments) {
    const kube::PersistentVolume* volume = FindOr(volumes_, attached.volume_name);
    if (volume == nullptr || volume->csi_driver.empty()) continue;
    Attachment attachment = AttachmentOf(*volume);
    Use& use = uses_[attachment.volume];
    if (use.pods == 1 && use.node == attached.node_name) continue;  // Counted with its pod.
    ++use.pods;
    standing_.emplace_back(attached.node_name, std::move(attachment));
  }
}

void VolumeResolver::CountUses(const kube::Pod& pod) {
  std::set<std::string> keys;
  for (const kube::Volume& volume : pod.spec.volumes) {
    if (volume.kind == Kind::kLocal) continue;
    const std::string key =
        volume.kind == Kind::kInlineDisk ? DiskKey(volume) : ClaimName(pod, volume);
    keys.insert(key);
    const kube::PersistentVolumeClaim* claim = FindOr(claims_, key);
    const kube::PersistentVolume* bound = claim == nullptr ? nullptr : VolumeOf(*claim);
    if (bound != nullptr) keys.insert(AttachmentOf(*bound).volume);
  }
  for (const std::string& key : keys) {
    Use& use = uses_[key];
    ++use.pods;
    use.node = pod.node_name;
  }
}

bool VolumeResolver::IsShared(const std::string& key) const {
  const auto use = uses_.find(key);
  return use != uses_.end() && use->second.pods > 1;
}

const kube::PersistentVolume* VolumeResolver::VolumeOf(
    const kube::PersistentVolumeClaim& claim) const {
  return FindOr(volumes_, claim.volume_name);
}

const kube::StorageClass* VolumeResolver::ClassOf(const kube::PersistentVolumeClaim& claim) const {
  return claim.storage_class ? FindOr(classes_, *claim.storage_class) : default_class_;
}

VolumeNeeds VolumeResolver::NeedsOf(const kube::Pod& pod) const {
  VolumeNeeds needs;
  for (const kube::Volume& volume : pod.spec.volumes) {
    if (volume.kind == Kind::kClaim || volume.kind == Kind::kEphemeral) {
      AddClaim(pod, volume, needs);
    } else if (volume.kind == Kind::kInlineDisk && IsShared(DiskKey(volume))) {
      Refuse(needs, Filter::kUnsupported,
             absl::StrCat("shares the inline disk ", volume.source, " with another pod"));
    }
  }

  // Every attachment was gathered by name, to count a volume mounted twice only once.
  std::erase_if(needs.shared_attachments, [&](const Attachment& attachment) {
    if (IsShared(attachment.volume)) return false;
    ++needs.own_attachments[attachment.driver];
    return true;
  });
  return needs;
}

void VolumeResolver::AddClaim(const kube::Pod& pod, const kube::Volume& volume,
                              VolumeNeeds& needs) const {
  const std::string name = ClaimName(pod, volume);
  const bool ephemeral = volume.kind == Kind::kEphemeral;
  const kube::PersistentVolumeClaim* claim = FindOr(claims_, name);
  if (claim == nullptr) {
    return Refuse(needs, ephemeral ? Filter::kVolumeBinding : Filter::kVolumeRestrictions,
                  absl::StrCat("claim ", name, " was not found"));
  }
  if (claim->lost || claim->meta.deleted) {
    Refuse(
        needs, Filter::kVolumeBinding,
        absl::StrCat("claim ", name, claim->lost ? " has lost its volume" : " is being deleted"));
  }
  if (ephemeral && claim->meta.controller && claim->meta.controller->name != pod.meta.name) {
    Refuse(needs, Filter::kVolumeBinding, absl::StrCat("claim ", name, " is another pod's"));
  }
  if (claim->single_pod && IsShared(name)) AddOnce(needs.single_pod_claims, name);
  if (claim->volume_name.empty()) return AddUnbound(*claim, needs);
  AddBound(*claim, needs);
}

void VolumeResolver::AddBound(const kube::PersistentVolumeClaim& claim, VolumeNeeds& needs) const {
  const std::string name = kube::QualifiedName(claim.meta);
  if (!claim.meta.annotations.contains(kBindCompleted)) {
    Refuse(needs, Filter::kVolumeBinding, absl::StrCat("claim ", name, " is not bound yet"));
  }
  const kube::PersistentVolume* volume = VolumeOf(claim);
  if (volume == nullptr) {
    return Refuse(needs, Filter::kVolumeBinding,
                  absl::StrCat("volume ", claim.volume_name, " of claim ", name, " was not found"));
  }
  if (volume->node_affinity) AddOnce(needs.binding, *volume->node_affinity);
  for (const auto& [key, fallback] : kZoneLabels) {
    const auto label = volume->meta.labels.find(key);
    if (label == volume->meta.labels.end() || label->second.empty()) continue;
    AddOnce(needs.zones, ZoneSelector(key, fallback, label->second));
  }
  if (!volume->csi_driver.empty()) AddOnce(needs.shared_attachments, AttachmentOf(*volume));
}

// A volume that was kept from an earlier claim of the same name is not this one's.
bool VolumeResolver::HasReservedVolume(const kube::PersistentVolumeClaim& claim) const {
  const auto reserved = reserved_by_claim_.find(kube::QualifiedName(claim.meta));
  return reserved != reserved_by_claim_.end() &&
         std::any_of(reserved->second.begin(), reserved->second.end(),
                     [&](const kube::PersistentVolume* volume) {
                       return volume->claim_uid.empty() || volume->claim_uid == claim.meta.uid;
                     });
}

void VolumeResolver::AddCapacity(const kube::PersistentVolumeClaim& claim,
                                 const kube::StorageClass& storage, VolumeNeeds& needs) const {
  const kube::CsiDriver* driver = FindOr(drivers_, storage.provisioner);
  if (driver == nullptr || !driver->storage_capacity || claim.size.IsZero()) return;
  kube::NodeSelector with_room;
  if (const auto listed = capacities_by_class_.find(storage.meta.name);
      listed != capacities_by_class_.end()) {
    for (const kube::CsiStorageCapacity* capacity : listed->second) {
      if (!capacity->nodes || capacity->largest < claim.size) continue;
      if (capacity->nodes->requirements.empty()) return;
      with_room.push_back({.labels = *capacity->nodes});
    }
  }
  AddOnce(needs.binding, with_room);
}

std::string VolumeResolver::DescribeMisfit(const kube::Pod& pod, const kube::Node& node) const {
  for (const kube::Volume& volume : pod.spec.volumes) {
    if (volume.kind != Kind::kClaim && volume.kind != Kind::kEphemeral) continue;
    const std::string name = ClaimName(pod, volume);
    const kube::PersistentVolumeClaim* claim = FindOr(claims_, name);
    if (claim == nullptr) continue;
    VolumeNeeds needs;
    AddClaim(pod, volume, needs);
    needs.binding.insert(needs.binding.end(), needs.zones.begin(), needs.zones.end());
    for (const kube::NodeSelector& selector : needs.binding) {
      if (Selects(selector, node)) continue;
      if (selector.empty() && claim->volume_name.empty())
        return absl::StrCat("no CSIStorageCapacity has room for claim ", name);
      return claim->volume_name.empty()
                 ? absl::StrCat("a volume for claim ", name, " can only be made ", Where(selector))
                 : absl::StrCat("volume ", claim->volume_name, " of claim ", name, " is ",
                                Where(selector));
    }
  }
  return "";
}

void VolumeResolver::AddUnbound(const kube::PersistentVolumeClaim& claim,
                                VolumeNeeds& needs) const {
  const std::string name = kube::QualifiedName(claim.meta);
  const kube::StorageClass* storage = ClassOf(claim);
  const bool provisions =
      storage != nullptr && !storage->provisioner.empty() && storage->provisioner != kNoProvisioner;
  const bool waits = storage != nullptr && storage->wait_for_first_consumer;
  if (!waits && !(provisions && claim.to_be_created)) {
    return Refuse(needs, Filter::kVolumeBinding,
                  absl::StrCat("claim ", name, " is unbound, and has no storage class with ",
                               "WaitForFirstConsumer"));
  }
  if (HasReservedVolume(claim) || (!provisions && free_by_class_.contains(storage->meta.name))) {
    return Refuse(needs, Filter::kUnsupported,
                  absl::StrCat("claim ", name, " must be matched to an existing volume"));
  }
  if (!provisions) {
    return Refuse(needs, Filter::kVolumeBinding,
                  absl::StrCat("claim ", name, " has no free volume and no provisioner"));
  }
  if (waits) AddCapacity(claim, *storage, needs);
  if (storage->allowed_topologies) AddOnce(needs.binding, *storage->allowed_topologies);
  if (auto* pin = FindOrNull(claim.meta.annotations, kSelectedNode)) {
    AddOnce(needs.binding, {{.fields = {{{"metadata.name", Operator::kIn, {*pin}}}}}});
  }
  if (waits && IsShared(name)) AddOnce(needs.single_node_claims, name);
  AddOnce(needs.shared_attachments, {storage->provisioner, name});
}

}  // namespace plimsoll::autoscaler
