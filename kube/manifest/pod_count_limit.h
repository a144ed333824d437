#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "kube/manifest/input_limits.h"

namespace plimsoll::kube {

// Counts pods that are to be made from templates against the limits on their number and memory.
class PodCountLimit {
 public:
  // A negative count takes pods away.
  void Add(int64_t count, size_t bytes_each) {
    pods_ += count;
    bytes_ += absl::int128(count) * bytes_each;
  }

  bool IsExceeded() const { return pods_ > kMaxMadePods || bytes_ > kMaxMadePodBytes; }

  // Says which limit is exceeded, by the pods that `what` names.
  std::string Problem(const char* what) const {
    if (pods_ > kMaxMadePods) {
      return absl::StrCat("brings ", what, " to ", pods_, ", past the limit of ", kMaxMadePods);
    }
    return absl::StrFormat("brings %s to %d, which would take %d MiB, past %s", what, pods_,
                           bytes_ / kMebibyte, LimitOfBytes(kMaxMadePodBytes));
  }

 private:
  int64_t pods_ = 0;
  absl::int128 bytes_ = 0;
};

}  // namespace plimsoll::kube
