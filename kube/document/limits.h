// Bounds on any YAML or JSON text, well above real use.
#pragma once

#include <cstddef>
#include <string>

#include "absl/strings/str_cat.h"

namespace plimsoll::kube {

inline constexpr size_t kMebibyte = size_t{1} << 20;

// An object is parsed whole, into many times its size. A List is not one, and its items are.
inline constexpr size_t kMaxObjectBytes = 16 * kMebibyte;
inline constexpr size_t kMaxObjects = 1'000'000;
inline constexpr size_t kMaxListItems = 10'000;
// Documents and unindented list items. Parsing up to kMaxObjects in YAML makes a slow refusal.
inline constexpr size_t kMaxYamlEntries = kMaxObjects;
inline constexpr size_t kMaxYamlDepth = 256;
// libyaml's time for each value grows with its depth. This bounds the sum of an object's depths.
inline constexpr size_t kMaxYamlDepthSum = 100'000'000;
inline constexpr size_t kMaxJsonDepth = 1024;
inline constexpr size_t kMaxAliasBytes = 128 * kMebibyte;
inline constexpr size_t kMaxAliasValues = 4'000'000;

inline std::string LimitOfBytes(size_t limit) {
  return absl::StrCat("the limit of ", limit / kMebibyte, " MiB");
}

inline std::string TooDeep(size_t limit) {
  return absl::StrCat("nested past the limit of ", limit, " levels");
}

inline std::string ObjectTooLarge() {
  return "an object is larger than " + LimitOfBytes(kMaxObjectBytes);
}

}  // namespace plimsoll::kube
