#pragma once

#include <algorithm>
#include <optional>

#include "absl/time/time.h"
#include "autoscaler/actuation/options.h"

namespace plimsoll::autoscaler {

// When the next cycle is due. Pods that arrive together are planned for together, which packs them
// better, so an open batch holds back even the periodic cycle.
class Pacer {
 public:
  explicit Pacer(const PaceOptions& options) : options_(options) {}

  void NoticePod(absl::Time now) {
    if (!options_.frequent_loops) return;
    if (!batch_) batch_ = Batch{now, now};
    batch_->last = now;
  }

  void Wake() { woken_ = true; }
  // A node that pods are steered to must be seen before it is ready, whatever batch is open.
  void NoticeNode() { new_node_ = true; }

  // A cycle began at `now`, and wants the next by `wanted` at the latest.
  void Ran(absl::Time now, absl::Time wanted) {
    woken_ = false;
    new_node_ = false;
    last_ = now;
    batch_.reset();
    next_ = std::min(now + options_.scan_interval, wanted);
  }

  absl::Time Due() const {
    if (woken_) return absl::InfinitePast();
    const absl::Time due =
        batch_ ? std::min(batch_->last + options_.batch_idle, batch_->first + options_.batch_max)
               : next_;
    return new_node_ ? std::min(due, last_ + kGapForNodes) : due;
  }

 private:
  static constexpr absl::Duration kGapForNodes = absl::Milliseconds(500);

  struct Batch {
    absl::Time first;
    absl::Time last;
  };

  const PaceOptions& options_;
  absl::Time next_ = absl::InfinitePast();
  absl::Time last_ = absl::InfinitePast();
  std::optional<Batch> batch_;
  bool new_node_ = false;
  bool woken_ = false;
};

}  // namespace plimsoll::autoscaler
