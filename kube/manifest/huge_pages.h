#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace plimsoll::kube {

// For memory that is about to be filled: taking it 4 kB at a time costs more than the filling.
inline void PreferHugePages([[maybe_unused]] void* start, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, size) == nullptr) return;
  madvise(start, size - size % kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace plimsoll::kube
