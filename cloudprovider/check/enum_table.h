// Arrays with a row for each value of an enum.
#pragma once

#include <cstddef>

namespace plimsoll::cloudprovider::check {

// Whether the rows' `key`s are the enum's `count` values, in order.
template <typename Row, size_t kRows>
constexpr bool HasEveryKey(const Row (&rows)[kRows], size_t count) {
  for (size_t i = 0; i < kRows; ++i) {
    if (static_cast<size_t>(rows[i].key) != i) return false;
  }
  return kRows == count;
}

template <typename Rows, typename Enum>
constexpr auto& RowOf(Rows& rows, Enum key) {
  return rows[static_cast<size_t>(key)];
}

}  // namespace plimsoll::cloudprovider::check
