#pragma once

#include <string>
#include <vector>

#include "plimsoll/kube/batch.h"
#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/kube/device.h"
#include "plimsoll/kube/disruption_policy.h"
#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/pod.h"
#include "plimsoll/kube/price_list.h"
#include "plimsoll/kube/storage.h"
#include "plimsoll/kube/workload.h"

namespace plimsoll::kube {

struct Namespace {
  ObjectMeta meta;
};

struct ConfigMap {
  ObjectMeta meta;
  Labels data;
  std::string source;  // The file that it came from, if any, for messages.
};

// The objects of a cluster that bear on scaling. Each appears once, in any order.
struct Objects {
  std::vector<Node> nodes;
  std::vector<Pod> pods;
  // DaemonSets give new nodes their pods, and the others tell how many replicas a pod has. A plan
  // is for `pods` alone, and not for those that a workload has yet to make.
  std::vector<Workload> workloads;
  std::vector<PodDisruptionBudget> budgets;
  std::vector<CapacityQuota> quotas;
  std::vector<Namespace> namespaces;
  std::vector<PersistentVolume> volumes;
  std::vector<PersistentVolumeClaim> claims;
  std::vector<StorageClass> storage_classes;
  std::vector<CsiNode> csi_nodes;
  std::vector<CsiDriver> csi_drivers;
  std::vector<VolumeAttachment> volume_attachments;
  std::vector<ConfigMap> config_maps;  // The planner reads none: settings are its options.
  std::vector<CsiStorageCapacity> storage_capacities;
  std::vector<DisruptionPolicy> disruption_policies;
  // They price the registered nodes, and the groups, that have no price of their own.
  std::vector<PriceList> price_lists;

  std::vector<ResourceSlice> resource_slices;
  std::vector<DeviceClass> device_classes;
  std::vector<ResourceClaim> resource_claims;
  std::vector<ResourceClaimTemplate> resource_claim_templates;

  std::vector<PodGroup> pod_groups;
  std::vector<PodTemplate> pod_templates;
  std::vector<CapacityBuffer> buffers;
  std::vector<ProvisioningRequest> provisioning_requests;
  std::vector<ResourceQuota> resource_quotas;  // The planner holds only buffers to them.
};

}  // namespace plimsoll::kube
