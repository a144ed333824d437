#include "kube/client/collections.h"

#include "absl/strings/str_cat.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

// Other kinds share the group, so its being served does not say that quotas are.
absl::StatusOr<std::string> LocateQuotas(Client& client) {
  for (const char* version : {"v1beta1", "v1alpha1"}) {
    const std::string path = absl::StrCat("/apis/autoscaling.x-k8s.io/", version);
    const absl::StatusOr<std::string> body = client.Send({.path = path});
    if (absl::IsNotFound(body.status())) continue;
    if (!body.ok()) return body.status();
    simdjson::dom::parser parser;
    simdjson::dom::array resources;
    if (parser.parse(*body)["resources"].get(resources) != simdjson::SUCCESS) {
      return absl::InternalError(path + ": the API server's answer lists no resources");
    }
    for (const simdjson::dom::element resource : resources) {
      std::string_view name;
      if (resource["name"].get(name) == simdjson::SUCCESS && name == "capacityquotas")
        return path + "/capacityquotas";
    }
  }
  return "";
}

}  // namespace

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
      {"/apis/policy/v1/poddisruptionbudgets", "PodDisruptionBudget"},
      {"/apis/storage.k8s.io/v1/storageclasses", "StorageClass"},
      {"/apis/storage.k8s.io/v1/csinodes", "CSINode"},
      {"/apis/storage.k8s.io/v1/csidrivers", "CSIDriver"},
      {.path = "/apis/storage.k8s.io/v1/volumeattachments",
       .kind = "VolumeAttachment",
       .optional = true},
      {.path =
           absl::StrCat("/api/v1/namespaces/", Escape(interest.config_namespace), "/configmaps"),
       .kind = "ConfigMap",
       .field_selector = absl::StrCat("metadata.name=", kPriorityExpanderConfigMap),
       .optional = true},
  };
  if (interest.quotas) collections.push_back({.kind = "CapacityQuota", .locate = LocateQuotas});
  return collections;
}

absl::Status Advise(const Collection& collection, const absl::Status& error) {
  if (collection.kind != "CapacityQuota" || !absl::IsPermissionDenied(error)) return error;
  return {
      error.code(),
      absl::StrCat(error.message(),
                   ". No node is added while quotas cannot be read: grant get, list and watch on "
                   "capacityquotas in the API group autoscaling.x-k8s.io, or pass "
                   "--capacity-quotas-enabled=false")};
}

}  // namespace plimsoll::kube
