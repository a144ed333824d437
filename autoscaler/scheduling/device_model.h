#pragma once

// A snapshot's DRA objects, reduced to ids. Selectors are evaluated once, when it is made.

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "autoscaler/scheduling/filter.h"
#include "autoscaler/scheduling/ids.h"
#include "autoscaler/scheduling/interner.h"
#include "plimsoll/kube/device.h"

namespace plimsoll::autoscaler {

// For a struct that lists its fields in Fields().
template <typename T>
concept HasFields = requires(const T& value) {
  value.Fields();
};

template <typename H, HasFields T>
H AbslHashValue(H state, const T& value) {
  return H::combine(std::move(state), value.Fields());
}

template <HasFields T>
bool operator==(const T& a, const T& b) {
  return a.Fields() == b.Fields();
}

struct DevicePick {
  auto Fields() const { return std::tie(device, share); }

  uint32_t device;         // Its place in the layout, or its cluster-wide number.
  uint32_t share = kNone;  // Among the model's shares, if the device allows multiple allocations.
};

struct DeviceHolding {
  auto Fields() const { return std::tie(claim, planned, picks); }

  ClaimId claim;         // kNone if no pod that may move has it.
  bool planned = false;  // As against found in the cluster.
  absl::InlinedVector<DevicePick, 4> picks;
};

struct DeviceModel {
  static constexpr int64_t kMostDevicesInClaim = 32;  // The API server's limit.
  static constexpr size_t kMostClaims = 64;           // Of one pod.
  // Marks the number of a device or a counter that several nodes can use.
  static constexpr uint32_t kClusterWide = uint32_t{1} << 31;

  enum class Match : uint8_t { kNo, kYes, kTainted, kError };

  struct Choice {
    auto Fields() const { return std::tie(matcher, count, all, admin_access, constraints); }

    MatcherId matcher;
    int64_t count = 1;
    bool all = false;
    bool admin_access = false;
    uint32_t constraints = 0;  // A bit for each of its claim's that covers it.
  };

  struct Claim {
    auto Fields() const { return std::tie(requests, constraints, extended, shared); }

    std::vector<std::vector<Choice>> requests;
    std::vector<std::pair<uint32_t, bool>>
        constraints;  // The attribute, and whether it is to differ.
    uint32_t extended =
        kNone;                // The extended resource that it stands for, where DRA provides that.
    uint32_t shared = kNone;  // Among the shared claims.
  };

  struct Need {
    auto Fields() const { return std::tie(claims, refuser, why); }

    absl::InlinedVector<ClaimId, 2> claims;
    Filter refuser = Filter::kPasses;  // Refuses the pod on every node, for the reason in `why`.
    std::string why;
  };

  // One that several pods use, or that is allocated though its pod has no node.
  struct SharedClaim {
    const kube::ResourceClaim* object;
    bool is_pinned = false;     // It stays allocated whichever pods go.
    NodeId node = kNone;        // Whose own devices it has, if any.
    HoldingId holding = kNone;  // If it is allocated.
  };

  struct DeviceKind {
    std::string_view driver;
    bool allows_multiple = false;
    std::vector<int64_t> capacity;  // If it does. In thousandths, as counters and shares are.
  };

  using CounterUses = std::vector<std::pair<uint32_t, int64_t>>;

  struct Device {
    auto Fields() const { return std::tie(kind, cluster_wide, attributes, counters); }

    uint32_t kind;
    uint32_t cluster_wide = kNone;  // Its number, with kClusterWide.
    // Those that constraints name, as numbers that are equal where the values are, or kNone.
    absl::InlinedVector<uint32_t, 2> attributes;
    CounterUses counters;
    uint32_t twin = 0;  // The first in its layout that would serve any claim as well.
  };

  struct Counter {
    auto Fields() const { return std::tie(set, amount); }

    uint32_t set;
    int64_t amount;
  };

  struct Layout {
    auto Fields() const { return std::tie(devices, counters, has_broken_pool, by_dra); }

    std::vector<Device> devices;  // In the order in which kube-scheduler tries them.
    std::vector<Counter> counters;
    bool has_broken_pool = false;  // One that is incomplete or invalid, and is left out.
    std::vector<uint8_t> by_dra;   // By extended resource: no device plugin provides it.
  };

  using Pick = DevicePick;
  using Holding = DeviceHolding;
  using Holdings = absl::InlinedVector<HoldingId, 8>;

  // A device as its objects have it.
  struct Source {
    const kube::ResourceSlice* slice;
    const kube::Device* device;
  };

  // A running pod that is yet to be counted toward its shared claims.
  struct Consumer {
    NeedId need;
    NodeId node;
    bool has_own_devices;  // If not, it was typed, and is given some.
  };

  Match MatchOf(MatcherId matcher, uint32_t kind) const { return matches[matcher][kind]; }

  std::vector<Claim> claims;
  std::vector<Need> needs;
  std::vector<SharedClaim> shared_claims;
  std::vector<std::string> extended_resources;

  std::vector<DeviceKind> kinds;
  std::vector<std::vector<Match>> matches;                                 // By matcher and kind.
  std::vector<std::string> errors;                                         // By matcher, the first.
  std::vector<std::string_view> class_names;                               // By matcher.
  absl::flat_hash_map<std::pair<MatcherId, uint32_t>, uint32_t> share_of;  // By matcher and kind.
  Interner<std::vector<int64_t>> shares;  // Of each of a device's capacities.

  std::vector<Layout> layouts;
  std::vector<std::vector<Source>> sources;    // By registered node, and place in its layout.
  std::vector<CounterUses> cluster_wide_uses;  // By cluster-wide device.
  std::vector<Source> cluster_wide_sources;    // Likewise.
  std::vector<int64_t> cluster_wide_counters;

  Interner<Holding> holdings;
  std::vector<Holdings> held;  // By registered node.
  Holdings held_cluster_wide;
  std::vector<Consumer> consumers;
};

}  // namespace plimsoll::autoscaler
