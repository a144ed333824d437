#include "kube/client/collections.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kube/client/deadline.h"
#include "kube/client/quota_crd.h"
#include "kube/live_owner.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

constexpr absl::Duration kDoubt = absl::Seconds(10);

// Other API groups have kinds of the same names, such as OpenKruise's StatefulSet.
constexpr std::pair<std::string_view, std::string_view> kListedOwners[] = {
    {"ReplicaSet", "apps/v1"},
    {"DaemonSet", "apps/v1"},
    {"StatefulSet", "apps/v1"},
    {"Job", "batch/v1"},
    {"ReplicationController", "v1"}};

// Discovery can omit a CRD for a moment, while the server starts or the CRD is replaced. Believing
// that would hide changes to quotas, so a CRD that has been served must stay away for a while.
class QuotaLocator {
 public:
  absl::StatusOr<std::string> operator()(Client& client) {
    const absl::StatusOr<QuotaEndpoint> found = DiscoverQuotas(client, Call().timeout);
    if (!found.ok() || !found->path.empty()) {
      was_served_ = was_served_ || found.ok();
      absent_since_ = absl::InfiniteDuration();
      if (!found.ok()) return found.status();
      return found->path;
    }
    absent_since_ = std::min(absent_since_, Uptime());
    was_served_ = was_served_ && Uptime() < absent_since_ + kDoubt;
    if (!was_served_) return "";
    return absl::UnavailableError(
        absl::StrCat("CapacityQuota is no longer served; if that lasts for ",
                     absl::FormatDuration(kDoubt), ", its CRD counts as deleted"));
  }

 private:
  bool was_served_ = false;
  absl::Duration absent_since_ = absl::InfiniteDuration();
};

struct Counter final : Watcher {
  void BeginList() override { count = 0; }
  void EndList() override {}
  void See(Change /*change*/, Field /*object*/, const Document& /*document*/) override { ++count; }

  size_t count = 0;
};

Collection Quotas() { return {.kind = "CapacityQuota", .locate = QuotaLocator()}; }

}  // namespace

Collection PriorityExpanderConfig(const std::string& scope) {
  return {.path = absl::StrCat("/api/v1/namespaces/", Escape(scope), "/configmaps"),
          .kind = "ConfigMap",
          .field_selector = absl::StrCat("metadata.name=", kPriorityExpanderConfigMap),
          .optional = true};
}

std::vector<Collection> CollectionsOf(const Interest& interest) {
  std::vector<Collection> collections = {
      {"/api/v1/nodes", "Node"},
      {"/api/v1/pods", "Pod", "status.phase!=Succeeded,status.phase!=Failed"},
      {"/api/v1/namespaces", "Namespace"},
      {"/api/v1/persistentvolumes", "PersistentVolume"},
      {"/api/v1/persistentvolumeclaims", "PersistentVolumeClaim"},
      {"/api/v1/replicationcontrollers", "ReplicationController"},
      {"/apis/apps/v1/daemonsets", "DaemonSet"},
      {"/apis/apps/v1/replicasets", "ReplicaSet"},
      // Without these, their pods only keep their nodes.
      {.path = "/apis/apps/v1/statefulsets", .kind = "StatefulSet", .optional = true},
      {.path = "/apis/batch/v1/jobs", .kind = "Job", .optional = true},
      {"/apis/policy/v1/poddisruptionbudgets", "PodDisruptionBudget"},
      {"/apis/storage.k8s.io/v1/storageclasses", "StorageClass"},
      {"/apis/storage.k8s.io/v1/csinodes", "CSINode"},
      {"/apis/storage.k8s.io/v1/csidrivers", "CSIDriver"},
      {.path = "/apis/storage.k8s.io/v1/csistoragecapacities",
       .kind = "CSIStorageCapacity",
       .optional = true},
      {.path = "/apis/storage.k8s.io/v1/volumeattachments",
       .kind = "VolumeAttachment",
       .optional = true},
      PriorityExpanderConfig(interest.config_namespace),
  };
  if (interest.quotas) collections.push_back(Quotas());
  return collections;
}

absl::Status ConfirmNoQuotas(Client& client) {
  const Collection quotas = Quotas();
  Counter counter;
  const absl::Status listed = List(client, quotas, counter);
  if (!listed.ok() || counter.count == 0) return Advise(quotas, listed);
  return absl::UnavailableError("there are new quotas, which have yet to be read");
}

void MarkListedOwner(Field object, Pod& pod) {
  for (const Field owner : object["metadata"]["ownerReferences"].Items()) {
    const Field controls = owner["controller"];
    if (!controls || !controls.Bool()) continue;
    for (const auto& [kind, version] : kListedOwners) {
      if (owner["kind"].String() == kind && owner["apiVersion"].String() == version)
        pod.meta.annotations[kListedOwnerMark] = "";
    }
  }
}

absl::Status Advise(const Collection& collection, const absl::Status& error) {
  if (collection.kind != "CapacityQuota" || !absl::IsPermissionDenied(error)) return error;
  return {error.code(),
          absl::StrCat(error.message(),
                       ". No node is added while quotas cannot be read: grant list and watch on "
                       "capacityquotas in the API group autoscaling.x-k8s.io, or pass "
                       "--capacity-quotas-enabled=false")};
}

}  // namespace plimsoll::kube
