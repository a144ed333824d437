// One function for each kind of object. Each applies the API server's defaults, and reports what
// is wrong through its Field.
#pragma once

#include "kube/document/field.h"
#include "kube/manifest/admission.h"
#include "kube/manifest/object_set.h"
#include "kube/node_group_manifest.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

Node DecodeNode(Field object);
NodeGroupManifest DecodeNodeGroup(Field object);

// An invalid quota is returned too, failing closed, with its `problem` set.
CapacityQuota DecodeQuota(Field object);

Pod DecodePod(Field object);
// Of a Pod or a pod template.
AdmissionRequest DecodeAdmissionRequest(Field pod);
Workload DecodeWorkload(Field object, std::string_view kind);
ObjectSet::WorkloadSource DecodeWorkloadSource(Field object, std::string_view kind);
ObjectSet::PodAutoscaler DecodePodAutoscaler(Field object);
PodDisruptionBudget DecodeBudget(Field object);

PersistentVolume DecodeVolume(Field object);
PersistentVolumeClaim DecodeClaim(Field object);
StorageClass DecodeStorageClass(Field object);
CsiNode DecodeCsiNode(Field object);
CsiDriver DecodeCsiDriver(Field object);
CsiStorageCapacity DecodeStorageCapacity(Field object);
VolumeAttachment DecodeVolumeAttachment(Field object);

Namespace DecodeNamespace(Field object);
ConfigMap DecodeConfigMap(Field object);
PriorityClass DecodePriorityClass(Field object);
RuntimeClass DecodeRuntimeClass(Field object);
LimitRange DecodeLimitRange(Field object);
ResourceQuota DecodeResourceQuota(Field object);

}  // namespace plimsoll::kube
