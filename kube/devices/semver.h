#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plimsoll::kube {

// A version as semver.org 2.0 has it. The build is left out, as it has no bearing on order.
struct Semver {
  static std::optional<Semver> Parse(std::string_view text);

  // -1, 0 or 1.
  int CompareTo(const Semver& other) const;

  std::array<int64_t, 3> numbers = {};  // Major, minor and patch.
  std::vector<std::string> pre_release;
};

}  // namespace plimsoll::kube
