#pragma once

#include <cstddef>

namespace plimsoll::kube {

// A longer answer, or line of a stream, is an Internal error. A page of 500 objects, each as large
// as etcd allows, fits.
inline constexpr size_t kMaxBodyBytes = size_t{1} << 30;
inline constexpr size_t kMaxLineBytes = size_t{16} << 20;

}  // namespace plimsoll::kube
