#pragma once

// The pods that CapacityBuffers and ProvisioningRequests stand for. They exist only in a plan.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "autoscaler/scheduling/ids.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/autoscaler/in_flight.h"
#include "plimsoll/autoscaler/options.h"

namespace plimsoll::autoscaler {

inline constexpr int32_t kMostStandIns = 200'000;  // In all.

// A ProvisioningRequest keeps its room for this long after it is provisioned.
inline constexpr absl::Duration kBookingTime = absl::Minutes(10);

// Those of one object.
struct StandIns {
  enum class Kind : uint8_t {
    kBegun,    // An atomic request that nodes have been asked for.
    kBooking,  // A request that is provisioned, less the pods that have come for it.
    kAtomic,
    kCheck,
    kBuffer,
  };

  struct Set {
    kube::Pod pod;
    int32_t count = 0;
  };

  int32_t count() const;
  std::vector<PodId> Ids() const;

  Kind kind;
  const kube::ObjectMeta* meta;
  std::vector<Set> sets;
  std::string problem;  // Why it has none.
  bool cut_by_resource_quota = false;
  PodId first = 0;
};

// In the order in which they get room: by kind, but with atomic requests and checks together, and
// then by age.
std::vector<StandIns> StandInsOf(const ClusterState& state, const PlanOptions& options,
                                 const InFlight& in_flight);

// A pod like `model` that belongs to no node and no workload.
kube::Pod MakeStandIn(kube::Pod model, const char* kind, const kube::ObjectMeta& owner,
                      const PlanOptions& options);

// Null if there is none.
const kube::PodTemplate* FindPodTemplate(const kube::Objects& objects, const std::string& scope,
                                         const std::string& name);

// Whether it is of a class, and for an instance, that Plimsoll serves, and has not ended.
bool IsServed(const kube::ProvisioningRequest& request, const BatchOptions& options);

// The name of the request whose room the pod is for, or null.
const std::string* ConsumedRequest(const kube::Pod& pod);

}  // namespace plimsoll::autoscaler
