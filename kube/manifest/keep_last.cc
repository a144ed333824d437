#include "kube/manifest/keep_last.h"

#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "base/parallel.h"

namespace plimsoll::kube {

// Each thread takes the names with its share of hashes.
std::vector<uint8_t> FindReplaced(size_t count, int threads,
                                  absl::FunctionRef<Identity(size_t)> identity) {
  const size_t shares = ThreadsFor(count, threads);
  std::vector<size_t> hashes(count);
  ParallelFor(shares, threads, [&](size_t share, int /*worker*/) {
    for (size_t i = count * share / shares; i < count * (share + 1) / shares; ++i) {
      hashes[i] = absl::HashOf(identity(i));
    }
  });

  const auto hash = [&](size_t i) { return hashes[i]; };
  const auto same = [&](size_t a, size_t b) {
    return hashes[a] == hashes[b] && identity(a) == identity(b);
  };
  std::vector<uint8_t> replaced(count);
  ParallelFor(shares, threads, [&](size_t share, int /*worker*/) {
    absl::flat_hash_set<size_t, decltype(hash), decltype(same)> seen(0, hash, same);
    seen.reserve(count / shares);
    for (size_t i = count; i-- > 0;) {
      const size_t top = hashes[i] >> (std::numeric_limits<size_t>::digits - 16);
      if ((top * shares) >> 16 == share && !seen.insert(i).second) replaced[i] = 1;
    }
  });
  return replaced;
}

}  // namespace plimsoll::kube
