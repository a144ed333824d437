// Names that Kubernetes, Cluster Autoscaler or Plimsoll give a meaning to.
#pragma once

#include <string_view>

namespace plimsoll::kube {

inline constexpr char kCpu[] = "cpu";
inline constexpr char kMemory[] = "memory";
inline constexpr char kPods[] = "pods";
inline constexpr char kNodes[] = "nodes";

inline bool IsMeasuredInBytes(std::string_view resource) {
  return resource == kMemory || resource.starts_with("hugepages-") || resource.ends_with("storage");
}

// Resources that count as a node's GPUs, in the order in which they are tried.
inline constexpr const char* kGpuResources[] = {"nvidia.com/gpu", "habana.ai/gaudi",
                                                "gpu.intel.com/xe", "amd.com/gpu",
                                                "microsoft.com/directx"};

inline constexpr char kHostnameLabel[] = "kubernetes.io/hostname";
inline constexpr char kZoneLabel[] = "topology.kubernetes.io/zone";
inline constexpr char kRegionLabel[] = "topology.kubernetes.io/region";
inline constexpr char kBetaZoneLabel[] = "failure-domain.beta.kubernetes.io/zone";
inline constexpr char kBetaRegionLabel[] = "failure-domain.beta.kubernetes.io/region";
inline constexpr char kNodeGroupLabel[] = "plimsoll/node-group";

// In the order of Taint::Effect.
inline constexpr const char* kTaintEffects[] = {"NoSchedule", "PreferNoSchedule", "NoExecute"};
inline constexpr char kDeletionTaint[] = "ToBeDeletedByClusterAutoscaler";
inline constexpr char kDeletionCandidateTaint[] = "DeletionCandidateOfClusterAutoscaler";
// Marks a new node that is cordoned to keep its room for the pods of the node that it replaces.
inline constexpr char kReservedTaint[] = "plimsoll/reserved";
inline constexpr char kUnschedulableTaint[] = "node.kubernetes.io/unschedulable";

inline constexpr char kMirrorAnnotation[] = "kubernetes.io/config.mirror";
inline constexpr char kSafeToEvictAnnotation[] = "cluster-autoscaler.kubernetes.io/safe-to-evict";
inline constexpr char kScaleDownDisabledAnnotation[] =
    "cluster-autoscaler.kubernetes.io/scale-down-disabled";
// A pod's annotation that names the ProvisioningRequest whose room it takes, and its older form.
inline constexpr const char* kConsumeAnnotations[] = {
    "autoscaling.x-k8s.io/consume-provisioning-request",
    "cluster-autoscaler.kubernetes.io/consume-provisioning-request"};

// Cluster API's annotations for the DRA devices of a group's nodes.
inline constexpr char kDraDriverAnnotation[] =
    "capacity.cluster-autoscaler.kubernetes.io/dra-driver";
inline constexpr char kGpuCountAnnotation[] = "capacity.cluster-autoscaler.kubernetes.io/gpu-count";

inline constexpr char kBufferApiVersion[] = "autoscaling.x-k8s.io/v1beta1";
inline constexpr char kProvisioningApiVersion[] = "autoscaling.x-k8s.io/v1";
inline constexpr char kPolicyApiVersion[] = "autoscaling.plimsoll.dev/v1";
inline constexpr char kPriorityExpanderConfigMap[] = "cluster-autoscaler-priority-expander";

}  // namespace plimsoll::kube
