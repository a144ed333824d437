#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>

#include "absl/time/time.h"
#include "autoscaler/model/limits.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// How many more nodes may start to go.
struct Allowance {
  static constexpr int64_t kAny = std::numeric_limits<int32_t>::max();

  // A step larger than a cap could never start, so it may when nothing else counts against it.
  struct Cap {
    bool Admits(int64_t nodes) const { return most > 0 && (used == 0 || used + nodes <= most); }

    int64_t most = kAny;
    int64_t used = 0;
  };

  // `busy` is how many of the disruption's nodes have pods to evict.
  bool Admits(const Disruption& disruption, int64_t busy) const {
    const int64_t nodes = std::ssize(disruption.remove);
    if (!disruption.add.empty()) return replacements.Admits(nodes);
    return removals.Admits(nodes) && (busy == 0 || drains.Admits(busy));
  }
  void Take(const Disruption& disruption, int64_t busy) {
    (disruption.add.empty() ? removals : replacements).used += std::ssize(disruption.remove);
    if (disruption.add.empty()) drains.used += busy;
  }

  Cap removals;
  Cap drains;
  Cap replacements;
};

// The part of the search that one call makes. By default it is all of it.
struct DisruptionScope {
  using Filter = std::function<bool(NodeId)>;

  static bool Every(NodeId /*node*/) { return true; }
  static bool None(NodeId /*node*/) { return false; }

  Filter scale_down = Every;
  Filter roll = Every;
  Filter consolidate = Every;
  Filter goes_first = None;   // In scale-down.
  Filter only_if_due = None;  // Scale-down takes these as part of their roll, or not at all.
  Allowance allowance;
  // Has the last word on each replacement: it is made unless this says why not.
  std::function<std::optional<Kept>(const Disruption&)> objection;
  // For a survey of what may go soon. See PolicyCheck.
  std::optional<absl::Duration> lookahead;

  // The loop's steps finish in any order, and any may fail. So no consolidation takes a
  // node to which another step sends pods.
  bool steps_stand_alone = false;
  // How long old and new nodes are both paid for. A disruption must win that back within as long as
  // its youngest node has run, which is the best guess at how long it would last.
  absl::Duration overlap;

  Cursor cursor;
  // These cut each search shorter than its own timeout.
  absl::Duration slice = absl::InfiniteDuration();
  size_t most_seeds = std::numeric_limits<size_t>::max();

  NodeId explain = kNone;  // In the plan's `kept` if it stays, however busy it is.
};

}  // namespace plimsoll::autoscaler
