#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "autoscaler/scheduling/filter.h"
#include "autoscaler/scheduling/ids.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::autoscaler {

struct VolumeNeeds;

// One number for a size, with a core worth 4Gi as on a general-purpose machine.
inline int64_t Bulk(int64_t millicores, int64_t bytes) { return millicores * 4 + (bytes >> 20); }

struct Request {
  ColumnId column;
  int64_t amount;  // Positive.
};

struct SpreadRule {
  CounterId counter;
  int32_t max_skew;
  int32_t min_domains;
  bool counts_self;
};

struct SharedVolume {
  TokenId token;
  ColumnId column;  // Its driver's limit, of which it takes one however many pods use it.
};

// A soft term, with the class set or the counter that says where it is met.
struct Preference {
  uint32_t id;
  int32_t weight;
};

// Pods that the scheduler cannot tell apart, with their constraints turned into ids.
struct Shape {
  const kube::Pod* pod = nullptr;        // The first of them.
  const VolumeNeeds* volumes = nullptr;  // Null if they need nothing.
  bool goes_with_node = false;           // DaemonSet and mirror pods, which never move.
  bool takes_room = true;                // As against an expendable pod, which others preempt.
  bool terminating = false;
  int32_t priority = 0;

  absl::InlinedVector<Request, 4> requests;  // With "pods" and the pod's own volumes.
  std::vector<Request> also_takes;           // Room that it uses, and does not need to find free.
  int64_t cpu = 0;
  int64_t memory = 0;

  // The classes that pass every filter that depends on labels and taints alone, then each of them.
  ClassSetId allowed = 0;
  ClassSetId cordon_allows = 0;
  ClassSetId taints_allow = 0;
  ClassSetId affinity_allows = 0;
  ClassSetId binding_allows = 0;
  ClassSetId zones_allow = 0;
  ClassSetId features_allow = 0;
  Filter refused_everywhere = Filter::kPasses;

  NeedId devices = kNone;
  bool shares_devices =
      false;  // It has a shared claim, or may take a device that several nodes reach.

  bool has_tokens = false;
  std::vector<TokenId> ports_held;
  std::vector<TokenId> ports_needed_free;
  std::vector<SharedVolume> shared_volumes;
  std::vector<TokenId> single_pod_claims;
  std::vector<TokenId> single_node_claims;

  absl::InlinedVector<CounterId, 4> counted_by;
  std::vector<CounterId> repelled_by;  // Its anti-affinity, and others' against it.
  std::vector<CounterId> drawn_to;     // One for each affinity term.
  bool draws_itself = false;           // It matches all its own affinity terms.
  std::vector<SpreadRule> spread;
  std::vector<SpreadRule> soft_spread;
  std::vector<Preference> preferred_nodes;  // By class set.
  std::vector<Preference> preferred_pods;   // By counter.

  int64_t Bulk() const { return autoscaler::Bulk(cpu, memory); }
  // Whether its pods are made again elsewhere when their node goes.
  bool NeedsNewPlace() const { return takes_room && !goes_with_node && !terminating; }
  // Whether pods on other nodes bear on where this one can go.
  bool HasTopology() const { return DependsOnOrder() || !repelled_by.empty(); }
  // Whether a place that is valid now can become invalid as other pods and nodes leave.
  bool DependsOnOrder() const { return !spread.empty() || !drawn_to.empty(); }
};

}  // namespace plimsoll::autoscaler
