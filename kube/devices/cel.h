#pragma once

// The part of CEL that device selectors use. docs/devices.md lists it.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "plimsoll/kube/device.h"

namespace plimsoll::kube::cel {

inline constexpr size_t kMaxLength = size_t{10} << 10;  // The API server's.
inline constexpr int kMaxDepth = 200;
inline constexpr int64_t kMaxCost = 100'000;  // About one for each operation and 16 bytes of text.

struct Expression;

// A parsed selector. Cheap to copy, and thread-safe.
class Program {
 public:
  // Fails on a mistake, and on what is outside the subset or past a limit.
  static absl::StatusOr<Program> Compile(std::string_view text);

  // Fails where kube-scheduler's evaluation would, and past kMaxCost. Adds what it cost to `cost`.
  absl::StatusOr<bool> Matches(std::string_view driver, const Device& device, int64_t& cost) const;

  // Includes the id of each attribute whose value it may read. Absent if it may read any.
  std::optional<std::vector<std::string_view>> NamesRead() const;

 private:
  explicit Program(std::shared_ptr<const Expression> root) : root_(std::move(root)) {}

  std::shared_ptr<const Expression> root_;
};

}  // namespace plimsoll::kube::cel
