// The parts of a Pod that bear on where it can run and whether it may be moved. The API server's
// defaults are already applied.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/quantity.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

struct HostPort {
  int32_t port = 0;
  std::string protocol = "TCP";
  std::string ip = "0.0.0.0";

  bool operator==(const HostPort&) const = default;
};

struct Container {
  ResourceList requests;
  // What a running container holds in the middle of a resize, where that is not `requests`.
  std::optional<ResourceList> held;
  bool sidecar = false;  // An init container that keeps running.

  bool operator==(const Container&) const = default;
};

struct PodAffinityTerm {
  std::optional<Selector> selector;  // With matchLabelKeys and mismatchLabelKeys merged in.
  std::vector<std::string> namespaces;
  std::optional<Selector> namespace_selector;
  std::string topology_key;

  bool operator==(const PodAffinityTerm&) const = default;
};

// kube-scheduler adds up the weights of the terms that a node meets.
struct PreferredNodeTerm {
  int32_t weight = 0;
  NodeSelectorTerm term;

  bool operator==(const PreferredNodeTerm&) const = default;
};

struct PreferredPodTerm {
  int32_t weight = 0;  // Negative for anti-affinity.
  PodAffinityTerm term;

  bool operator==(const PreferredPodTerm&) const = default;
};

struct SpreadConstraint {
  std::optional<Selector> selector;  // With matchLabelKeys merged in.
  std::string topology_key;
  int32_t max_skew = 1;
  int32_t min_domains = 1;
  bool required = true;  // DoNotSchedule, as against ScheduleAnyway.
  bool honor_node_affinity = true;
  bool honor_taints = false;

  bool operator==(const SpreadConstraint&) const = default;
};

// Volumes of other kinds (secrets, an emptyDir in memory) tie a pod to nothing and are left out.
struct Volume {
  enum class Kind : uint8_t {
    kClaim,       // `source` is the claim's name.
    kEphemeral,   // Its claim is named POD-VOLUME.
    kLocal,       // hostPath, or emptyDir on disk.
    kInlineDisk,  // `source` identifies the disk, such as "awsElasticBlockStore/vol-1".
  };

  std::string name;
  Kind kind = Kind::kClaim;
  std::string source;

  bool operator==(const Volume&) const = default;
};

// An entry of spec.resourceClaims, which names either a claim or a template.
struct PodResourceClaim {
  std::string name;
  std::string claim_name;
  std::string template_name;
  // The claim that was made from the template, once the status says. Empty if none is needed.
  // An entry with nothing else is the claim that kube-scheduler made for extended resources.
  std::optional<std::string> generated;

  bool IsForExtendedResources() const { return claim_name.empty() && template_name.empty(); }
  bool operator==(const PodResourceClaim&) const = default;
};

struct PodSpec {
  std::vector<Container> containers;
  std::vector<Container> init_containers;
  // spec.resources, which overrides the containers' total for the names that it has.
  std::optional<Container> pod_resources;
  ResourceList overhead;
  std::vector<HostPort> host_ports;  // Of containers and sidecars.
  Labels node_selector;
  std::optional<NodeSelector> node_affinity;  // Required terms only, here and below.
  std::vector<PodAffinityTerm> affinity;
  std::vector<PodAffinityTerm> anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<Toleration> tolerations;
  std::vector<Volume> volumes;
  std::string scheduler_name;  // Empty for default-scheduler.
  int32_t priority = 0;
  int64_t termination_grace_seconds = 30;
  bool host_network = false;
  bool has_scheduling_gates = false;

  bool may_preempt = true;  // Its preemptionPolicy is not Never.
  std::vector<PreferredNodeTerm> preferred_nodes;
  std::vector<PreferredPodTerm> preferred_pods;
  std::vector<std::string> required_features;  // Those that its node must declare.
  std::vector<PodResourceClaim> resource_claims;
  std::string pod_group;  // Of its namespace, whether its spec, a label or an annotation names it.

  bool operator==(const PodSpec&) const = default;
};

struct Pod {
  enum class Phase : uint8_t { kPending, kRunning, kFinished };

  ObjectMeta meta;
  PodSpec spec;
  std::string node_name;
  std::string nominated_node_name;
  Phase phase = Phase::kPending;
  bool ready = true;
  bool marked_unschedulable = false;  // PodScheduled is False, with the reason Unschedulable.

  bool operator==(const Pod&) const = default;
};

// Whether the pod is waiting for a node: unbound, and not finished, terminating or gated.
inline bool IsPending(const Pod& pod) {
  return pod.node_name.empty() && pod.phase != Pod::Phase::kFinished && !pod.meta.deleted &&
         !pod.spec.has_scheduling_gates;
}

}  // namespace plimsoll::kube
