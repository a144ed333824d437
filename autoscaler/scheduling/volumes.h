#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/filter.h"
#include "autoscaler/scheduling/hashing.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// A volume that counts toward a CSI driver's limit on a node.
struct Attachment {
  std::string driver;
  std::string volume;

  auto operator<=>(const Attachment&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Attachment& a) {
    return H::combine(std::move(state), a.driver, a.volume);
  }
};

// What a pod's volumes ask of a node. A volume that no other pod uses goes unnamed, so the pods of
// a StatefulSet have equal needs and stay one shape.
struct VolumeNeeds {
  Filter refuser = Filter::kPasses;  // Refuses the pod on every node, for the reason in `why`.
  std::string why;
  std::vector<kube::NodeSelector> binding;  // Each must match.
  std::vector<kube::NodeSelector> zones;
  std::map<std::string, int64_t> own_attachments;  // By driver.
  std::vector<Attachment> shared_attachments;
  std::vector<std::string> single_pod_claims;   // Wanted by other pods too, and only one may run.
  std::vector<std::string> single_node_claims;  // Unbound: the first pod placed pins the others.

  bool operator==(const VolumeNeeds&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const VolumeNeeds& n) {
    return H::combine(std::move(state), n.why, n.binding, n.zones, n.own_attachments,
                      n.shared_attachments, n.single_pod_claims, n.single_node_claims);
  }
};

// Whether the pod has a volume that bears on where it can run.
bool HasPlacedVolumes(const kube::Pod& pod);

// Follows pods' claims to volumes and storage classes. `objects` must outlive it.
class VolumeResolver {
 public:
  // `users` are all the live pods for which HasPlacedVolumes holds.
  VolumeResolver(const kube::Objects& objects, const std::vector<const kube::Pod*>& users);

  VolumeNeeds NeedsOf(const kube::Pod& pod) const;

  // Names the first of the pod's volumes that cannot be used from the node, and says where it can.
  // Empty if there is none. A template's `node` stands for nodes of other names.
  std::string DescribeMisfit(const kube::Pod& pod, const kube::Node& node) const;

  // Attachments that take a place on a node whatever pods it has, by the node's name.
  const std::vector<std::pair<std::string_view, Attachment>>& standing() const { return standing_; }

 private:
  struct Use {
    int pods = 0;
    std::string_view node;  // Of the last such pod.
  };
  template <typename T>
  using ByName = absl::flat_hash_map<std::string, const T*>;

  void CountUses(const kube::Pod& pod);
  bool IsShared(const std::string& key) const;
  const kube::PersistentVolume* VolumeOf(const kube::PersistentVolumeClaim& claim) const;
  const kube::StorageClass* ClassOf(const kube::PersistentVolumeClaim& claim) const;
  void AddClaim(const kube::Pod& pod, const kube::Volume& volume, VolumeNeeds& needs) const;
  void AddBound(const kube::PersistentVolumeClaim& claim, VolumeNeeds& needs) const;
  void AddUnbound(const kube::PersistentVolumeClaim& claim, VolumeNeeds& needs) const;

  void AddCapacity(const kube::PersistentVolumeClaim& claim, const kube::StorageClass& storage,
                   VolumeNeeds& needs) const;
  bool HasReservedVolume(const kube::PersistentVolumeClaim& claim) const;

  absl::flat_hash_map<std::string, std::vector<const kube::CsiStorageCapacity*>>
      capacities_by_class_;
  ByName<kube::PersistentVolumeClaim> claims_;
  ByName<kube::PersistentVolume> volumes_;
  ByName<kube::StorageClass> classes_;
  ByName<kube::CsiDriver> drivers_;
  ByName<kube::PersistentVolume> free_by_class_;
  absl::flat_hash_map<std::string, std::vector<const kube::PersistentVolume*>> reserved_by_claim_;
  const kube::StorageClass* default_class_ = nullptr;
  absl::flat_hash_map<std::string, Use> uses_;  // By claim, CSI volume and inline disk.
  std::vector<std::pair<std::string_view, Attachment>> standing_;
};

}  // namespace plimsoll::autoscaler
