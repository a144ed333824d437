// Every kind of object that is read: its decoder, and its row in the table that drives the loader
// and the watches.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "kube/document/field.h"
#include "kube/manifest/admission.h"
#include "kube/manifest/object_set.h"
#include "kube/node_group_manifest.h"
#include "kube/well_known.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

// Each decoder applies the API server's defaults, and reports what is wrong through its Field.
Node DecodeNode(Field object);
NodeGroupManifest DecodeNodeGroup(Field object);
ObjectSet::ScenarioSource DecodeScenario(Field object);

// An invalid quota is returned too, failing closed, with its `problem` set.
CapacityQuota DecodeQuota(Field object);

// Likewise.
DisruptionPolicy DecodeDisruptionPolicy(Field object);
PriceList DecodePriceList(Field object);
Pod DecodePod(Field object);
// Of a Pod or a pod template.
AdmissionRequest DecodeAdmissionRequest(Field pod);
Workload DecodeWorkload(Field object, std::string_view kind);
ObjectSet::WorkloadSource DecodeWorkloadSource(Field object, std::string_view kind);
ObjectSet::PodAutoscaler DecodePodAutoscaler(Field object);
PodDisruptionBudget DecodeDisruptionBudget(Field object);

PersistentVolume DecodeVolume(Field object);
PersistentVolumeClaim DecodeClaim(Field object);
StorageClass DecodeStorageClass(Field object);
CsiNode DecodeCsiNode(Field object);
CsiDriver DecodeCsiDriver(Field object);
CsiStorageCapacity DecodeStorageCapacity(Field object);
VolumeAttachment DecodeVolumeAttachment(Field object);

ResourceSlice DecodeResourceSlice(Field object);
DeviceClass DecodeDeviceClass(Field object);
ResourceClaim DecodeResourceClaim(Field object);
ResourceClaimTemplate DecodeResourceClaimTemplate(Field object);

PodGroup DecodePodGroup(Field object);
PodTemplate DecodePodTemplate(Field object);
CapacityBuffer DecodeCapacityBuffer(Field object);
ProvisioningRequest DecodeProvisioningRequest(Field object);

Namespace DecodeNamespace(Field object);
ConfigMap DecodeConfigMap(Field object);
PriorityClass DecodePriorityClass(Field object);
RuntimeClass DecodeRuntimeClass(Field object);
LimitRange DecodeLimitRange(Field object);
ResourceQuota DecodeResourceQuota(Field object);

inline constexpr std::string_view kOwnGroup = "plimsoll";
inline constexpr std::string_view kQuotaGroup = "autoscaling.x-k8s.io";
inline constexpr std::string_view kPolicyGroup = "autoscaling.plimsoll.dev";
inline constexpr std::string_view kQuotaVersions[] = {"v1beta1", "v1alpha1"};
inline constexpr std::string_view kPodGroupApis[] = {
    "scheduling.k8s.io/v1alpha2", "scheduling.x-k8s.io/v1alpha1", "scheduling.volcano.sh/v1beta1"};

struct Kind {
  // When it is asked of an API server. Any kind may be in a file.
  enum class Read : uint8_t {
    kAlways,
    kIfAllowed,   // It counts as empty if it is forbidden or not served.
    kForWhatIfs,  // Likewise, and only when files are laid over the cluster.
    kIfEnabled,   // Only when a flag turns on a feature that needs it.
    kNever,
  };

  bool IsWatched() const { return read == Read::kAlways || read == Read::kIfAllowed; }

  std::string_view name;
  std::string_view api_version;
  std::string_view resource;  // In its API path and in RBAC rules.
  Read read;
  std::string_view field_selector;
};

// The table of kinds. Calls visit(kind, list, decode) for each, where `list` is a member of
// Objects, Manifests or ObjectSet. One that is watched must be of Objects.
template <typename Visit>
void ForEachKind(Visit visit) {
  using enum Kind::Read;
  constexpr std::string_view kApps = "apps/v1";
  constexpr std::string_view kStorage = "storage.k8s.io/v1";
  constexpr std::string_view kDevices = "resource.k8s.io/v1";
  const auto row = [&](Kind kind, auto list, auto decode) { visit(kind, list, decode); };
  const auto workload = [&](Kind kind) {
    row(kind, &Objects::workloads,
        [kind](Field object) { return DecodeWorkload(object, kind.name); });
  };
  row({"Node", "v1", "nodes", kAlways}, &Objects::nodes, DecodeNode);
  row({"Pod", "v1", "pods", kAlways, "status.phase!=Succeeded,status.phase!=Failed"},
      &Objects::pods, DecodePod);
  row({"Namespace", "v1", "namespaces", kAlways}, &Objects::namespaces, DecodeNamespace);
  row({"PersistentVolume", "v1", "persistentvolumes", kAlways}, &Objects::volumes, DecodeVolume);
  row({"PersistentVolumeClaim", "v1", "persistentvolumeclaims", kAlways}, &Objects::claims,
      DecodeClaim);
  workload({"ReplicationController", "v1", "replicationcontrollers", kAlways});
  workload({"DaemonSet", kApps, "daemonsets", kAlways});
  workload({"ReplicaSet", kApps, "replicasets", kAlways});
  // Without these two, their pods only keep their nodes.
  workload({"StatefulSet", kApps, "statefulsets", kIfAllowed});
  workload({"Job", "batch/v1", "jobs", kIfAllowed});
  row({"PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", kAlways}, &Objects::budgets,
      DecodeDisruptionBudget);
  row({"StorageClass", kStorage, "storageclasses", kAlways}, &Objects::storage_classes,
      DecodeStorageClass);
  row({"CSINode", kStorage, "csinodes", kAlways}, &Objects::csi_nodes, DecodeCsiNode);
  row({"CSIDriver", kStorage, "csidrivers", kAlways}, &Objects::csi_drivers, DecodeCsiDriver);
  row({"CSIStorageCapacity", kStorage, "csistoragecapacities", kIfAllowed},
      &Objects::storage_capacities, DecodeStorageCapacity);
  row({"VolumeAttachment", kStorage, "volumeattachments", kIfAllowed}, &Objects::volume_attachments,
      DecodeVolumeAttachment);
  row({"ConfigMap", "v1", "configmaps", kIfAllowed}, &Objects::config_maps, DecodeConfigMap);
  row({"CapacityQuota", "autoscaling.x-k8s.io/v1beta1", "capacityquotas", kAlways},
      &Objects::quotas, DecodeQuota);
  row({"DisruptionPolicy", kPolicyApiVersion, "disruptionpolicies", kAlways},
      &Objects::disruption_policies, DecodeDisruptionPolicy);

  row({"ResourceSlice", kDevices, "resourceslices", kIfAllowed}, &Objects::resource_slices,
      DecodeResourceSlice);
  row({"DeviceClass", kDevices, "deviceclasses", kIfAllowed}, &Objects::device_classes,
      DecodeDeviceClass);
  row({"ResourceClaim", kDevices, "resourceclaims", kIfAllowed}, &Objects::resource_claims,
      DecodeResourceClaim);
  row({"ResourceClaimTemplate", kDevices, "resourceclaimtemplates", kIfAllowed},
      &Objects::resource_claim_templates, DecodeResourceClaimTemplate);
  row({"PodGroup", kPodGroupApis[0], "podgroups", kIfAllowed}, &Objects::pod_groups,
      DecodePodGroup);

  row({"PodTemplate", "v1", "podtemplates", kIfEnabled}, &Objects::pod_templates,
      DecodePodTemplate);
  row({"CapacityBuffer", kBufferApiVersion, "capacitybuffers", kIfEnabled}, &Objects::buffers,
      DecodeCapacityBuffer);
  row({"ProvisioningRequest", kProvisioningApiVersion, "provisioningrequests", kIfEnabled},
      &Objects::provisioning_requests, DecodeProvisioningRequest);

  workload({"Deployment", kApps, "deployments", kForWhatIfs});
  row({"HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", kForWhatIfs},
      &ObjectSet::pod_autoscalers, DecodePodAutoscaler);
  row({"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", kForWhatIfs},
      &ObjectSet::priority_classes, DecodePriorityClass);
  row({"RuntimeClass", "node.k8s.io/v1", "runtimeclasses", kForWhatIfs},
      &ObjectSet::runtime_classes, DecodeRuntimeClass);
  row({"LimitRange", "v1", "limitranges", kForWhatIfs}, &ObjectSet::limit_ranges, DecodeLimitRange);
  row({"ResourceQuota", "v1", "resourcequotas", kForWhatIfs}, &Objects::resource_quotas,
      DecodeResourceQuota);

  row({"NodeGroup", "plimsoll/v1", "", kNever}, &Manifests::node_groups, DecodeNodeGroup);
  row({"PriceList", "plimsoll/v1", "", kNever}, &Objects::price_lists, DecodePriceList);
  row({"Scenario", "plimsoll/v1", "", kNever}, &ObjectSet::scenarios, DecodeScenario);
}

// The list in `all`, an ObjectSet, that a row of the table names.
template <typename List, typename Owner>
auto& ListIn(auto& all, List Owner::*list) {
  if constexpr (std::is_same_v<Owner, Objects>) {
    return all.manifests.objects.*list;
  } else if constexpr (std::is_same_v<Owner, Manifests>) {
    return all.manifests.*list;
  } else {
    return all.*list;
  }
}

}  // namespace plimsoll::kube
