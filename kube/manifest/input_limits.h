// Bounds on manifests, well above real use. docs/input.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kube/document/limits.h"

namespace plimsoll::kube {

inline constexpr size_t kMaxFileBytes = 3072 * kMebibyte;
// A pipe has no size to ask for, so it is held in memory before it can be refused.
inline constexpr size_t kMaxPipeBytes = 1024 * kMebibyte;
inline constexpr size_t kWorkloadWeight = 3;  // It takes the time and memory of that many pods.
// For lists whose items are each compared with those of another.
inline constexpr size_t kMaxShortListItems = 100;

// Bytes below are of memory, as kube/pod_bytes.h estimates it.
inline constexpr size_t kMaxAdmittedBytes = 512 * kMebibyte;
inline constexpr int64_t kMaxMadePods = 1'000'000;
inline constexpr size_t kMaxMadePodBytes = 2048 * kMebibyte;

inline constexpr size_t kMaxPrices = 100'000;  // In one list.

inline constexpr int64_t kMaxScenarioHours = int64_t{366} * 24;
inline constexpr size_t kMaxScenarioEvents = 100'000;
inline constexpr int64_t kMaxScenarioPodStarts = 100'000'000;

}  // namespace plimsoll::kube
