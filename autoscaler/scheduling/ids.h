// Small integers that stand for things in one Snapshot. Each indexes a table there.
#pragma once

#include <cstdint>
#include <limits>

namespace plimsoll::autoscaler {

using NodeId = uint32_t;      // Registered nodes first, then those that a Draft adds.
using TemplateId = uint32_t;  // A kind of node that can be added.
using PodId = uint32_t;       // A position in Objects::pods.
using ShapeId = uint32_t;     // Pods that the scheduler cannot tell apart.
using ClassId = uint32_t;     // Nodes alike in the labels and taints that matter.
using ClassSetId = uint32_t;
using ColumnId = uint32_t;  // A resource.
using KeyId = uint32_t;     // A topology key.
using DomainId = uint32_t;  // A value of one topology key.
using ScopeId = uint32_t;
using CounterId = uint32_t;
using TokenId = uint32_t;  // A host port or a volume that several pods may want.

using NeedId = uint32_t;     // All that a pod asks of DRA.
using ClaimId = uint32_t;    // Claims that ask for the same, or one claim that pods share.
using MatcherId = uint32_t;  // What a request asks of each of its devices.
using LayoutId = uint32_t;   // Nodes whose devices no claim can tell apart.
using HoldingId = uint32_t;  // The devices that a claim has been given.

inline constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

inline constexpr ColumnId kCpuColumn = 0;
inline constexpr ColumnId kMemoryColumn = 1;
inline constexpr ColumnId kPodsColumn = 2;

}  // namespace plimsoll::autoscaler
