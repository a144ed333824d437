// Where an object appears twice, the later one wins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

namespace plimsoll::kube {

// Kind, namespace and name.
using Identity = std::tuple<std::string_view, std::string_view, std::string_view>;

// Marks each of `count` objects that appears again later.
std::vector<uint8_t> FindReplaced(size_t count, int threads,
                                  absl::FunctionRef<Identity(size_t)> identity);

template <typename T>
void EraseMarked(const std::vector<uint8_t>& marks, std::vector<T>& values) {
  size_t kept = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (marks[i] != 0) continue;
    if (kept != i) values[kept] = std::move(values[i]);
    ++kept;
  }
  values.resize(kept);
}

}  // namespace plimsoll::kube
