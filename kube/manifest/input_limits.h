// Bounds on input, well above real use. docs/input.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plimsoll::kube {

inline constexpr size_t kMebibyte = size_t{1} << 20;

inline constexpr size_t kMaxFileBytes = 3072 * kMebibyte;
// A pipe has no size to ask for, so it is held in memory before it can be refused.
inline constexpr size_t kMaxPipeBytes = 1024 * kMebibyte;
// yaml-cpp keeps every token of a document in braces until it ends.
inline constexpr size_t kMaxFlowYamlBytes = 4 * kMebibyte;
inline constexpr size_t kMaxYamlDepth = 256;
inline constexpr size_t kMaxAliasBytes = 128 * kMebibyte;
inline constexpr int64_t kMaxMissingPods = 1'000'000;
inline constexpr int64_t kMaxScenarioHours = int64_t{366} * 24;
inline constexpr size_t kMaxScenarioEvents = 100'000;

}  // namespace plimsoll::kube
