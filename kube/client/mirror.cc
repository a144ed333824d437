#include "kube/client/mirror.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kube/manifest/decode.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

// What could be read of a malformed object is kept, made safe so that it stops only itself.
template <typename T>
void MakeSafe(T& /*object*/) {}

void MakeSafe(Pod& pod) {
  pod.spec.has_scheduling_gates = true;
  pod.meta.annotations[kSafeToEvictAnnotation] = "false";
}

void MakeSafe(Node& node) { node.meta.annotations[kScaleDownDisabledAnnotation] = "true"; }

void MakeSafe(PodDisruptionBudget& budget) { budget.disruptions_allowed = 0; }

Pod DecodeLivePod(Field field) {
  Pod pod = DecodePod(field);
  MarkListedOwner(field, pod);
  return pod;
}

// Annotations can be most of a quota's size.
CapacityQuota DecodeLeanQuota(Field field) {
  CapacityQuota quota = DecodeQuota(field);
  quota.meta.annotations.clear();
  return quota;
}

// Only a DaemonSet's template is ever used, and a cluster keeps many old ReplicaSets.
Workload DecodeLeanWorkload(Field field, const std::string& kind) {
  Workload workload = DecodeWorkload(field, kind);
  if (kind != "DaemonSet") workload.pod_template = {};
  return workload;
}

// Until the disruption controller has written a status, the API server allows no eviction.
PodDisruptionBudget DecodeLiveBudget(Field field) {
  PodDisruptionBudget budget = DecodeBudget(field);
  budget.disruptions_allowed = budget.disruptions_allowed.value_or(0);
  return budget;
}

}  // namespace

class Mirror::Impl {
 public:
  Impl(Client& client, const Interest& interest, Objects& objects, Listeners listeners)
      : malformed_(std::move(listeners.malformed)), unwatched_(std::move(listeners.unwatched)) {
    Add("Node", objects.nodes, DecodeNode, std::move(listeners.nodes));
    Add("Pod", objects.pods, DecodeLivePod, std::move(listeners.pods));
    Add("CapacityQuota", objects.quotas, DecodeLeanQuota, std::move(listeners.quotas));
    Add("Namespace", objects.namespaces, DecodeNamespace);
    Add("PersistentVolume", objects.volumes, DecodeVolume);
    Add("PersistentVolumeClaim", objects.claims, DecodeClaim);
    Add("PodDisruptionBudget", objects.budgets, DecodeLiveBudget);
    Add("StorageClass", objects.storage_classes, DecodeStorageClass);
    Add("CSINode", objects.csi_nodes, DecodeCsiNode);
    Add("CSIDriver", objects.csi_drivers, DecodeCsiDriver);
    Add("VolumeAttachment", objects.volume_attachments, DecodeVolumeAttachment);
    Add("ConfigMap", objects.config_maps, DecodeConfigMap);
    for (const std::string kind :
         {"DaemonSet", "ReplicaSet", "ReplicationController", "StatefulSet", "Job"}) {
      Add(kind, objects.workloads, [kind](Field field) { return DecodeLeanWorkload(field, kind); });
    }
    for (Collection& collection : CollectionsOf(interest)) {
      auto watch = std::make_unique<Watch>(client, collection, *feeds_.at(collection.kind));
      watches_.emplace_back(std::move(collection), std::move(watch));
    }
  }

  ~Impl() {
    for (const auto& [collection, watch] : watches_) watch->Stop();
  }

  absl::Status Sync() {
    // Asked first, so that a watch that is healthy has nothing older still to deliver.
    absl::Status health;
    for (const auto& [collection, watch] : watches_) health.Update(HealthOf(collection, *watch));
    for (const auto& [kind, feed] : feeds_) revision_ += feed->Deliver() ? 1 : 0;
    return health;
  }

  uint64_t revision() const { return revision_; }

 private:
  // A watch that is refused lists again within seconds. For a collection that could be done without
  // altogether, that is fresh enough.
  absl::Status HealthOf(const Collection& collection, const Watch& watch) {
    const absl::Status health = watch.health();
    if (!collection.optional || !absl::IsPermissionDenied(health))
      return Advise(collection, health);
    if (unwatched_kinds_.insert(collection.kind).second) {
      const std::string resource = collection.path.substr(collection.path.rfind('/') + 1);
      unwatched_(absl::PermissionDeniedError(
          absl::StrCat(health.message(), ". Grant watch on ", resource,
                       "; until then they are listed every few seconds")));
    }
    return absl::OkStatus();
  }

  template <typename T, typename Decode>
  void Add(const std::string& kind, std::vector<T>& objects, Decode decode,
           Listener<T> listener = {}) {
    std::shared_ptr<void>& shelf = shelves_[&objects];
    if (!shelf) shelf = std::make_shared<Shelf<T>>(objects);
    const auto decode_safely = [this, decode](Field field, const Document& document) {
      T object = decode(field);
      if (!document.status().ok()) {
        malformed_(document.status());
        MakeSafe(object);
      }
      return object;
    };
    feeds_[kind] = std::make_unique<Feed<T>>(kind, *static_cast<Shelf<T>*>(shelf.get()),
                                             decode_safely, std::move(listener));
  }

  const std::function<void(const absl::Status&)> malformed_;
  const std::function<void(const absl::Status&)> unwatched_;
  std::set<std::string> unwatched_kinds_;
  std::map<const void*, std::shared_ptr<void>> shelves_;  // A Shelf<T>, by its list.
  std::map<std::string, std::unique_ptr<AnyFeed>> feeds_;
  std::vector<std::pair<Collection, std::unique_ptr<Watch>>> watches_;
  uint64_t revision_ = 0;
};

Mirror::Mirror(Client& client, const Interest& interest, Objects& objects, Listeners listeners)
    : impl_(std::make_unique<Impl>(client, interest, objects, std::move(listeners))) {}
Mirror::~Mirror() = default;
absl::Status Mirror::Sync() { return impl_->Sync(); }
uint64_t Mirror::revision() const { return impl_->revision(); }

}  // namespace plimsoll::kube
