#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "plimsoll/kube/cron.h"
#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/scale_reason.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

// Says when the nodes that a selector matches may be removed or replaced, and which are due to be.
struct DisruptionPolicy {
  struct Replace {
    bool underutilized = false;
    std::optional<Selector> matching;
    std::optional<absl::Time> created_before;  // No node is due until then, or new ones would be.
    std::optional<absl::Duration> older_than;
    std::optional<absl::Duration> unhealthy_for;

    bool Rolls() const { return matching || created_before || older_than || unhealthy_for; }
  };

  struct Budget {
    int32_t nodes = 0;
    bool is_percentage = false;         // Of the selected nodes, rounded up.
    std::optional<absl::Duration> per;  // Begun in any such period. Absent: under way at once.
    ScaleReasons reasons = ScaleReasons::All();
  };

  // From `from` to just before `until`. With a schedule, only for `duration` after each firing.
  struct Window {
    bool allows = true;
    std::optional<Cron> schedule;
    absl::Duration duration;
    absl::TimeZone time_zone = absl::UTCTimeZone();
    absl::Time from = absl::InfinitePast();
    absl::Time until = absl::InfiniteFuture();
    ScaleReasons reasons = ScaleReasons::All();
  };

  struct Status {
    int64_t selected = 0;
    int64_t done = 0;  // Nodes that the present roll, or else the last, has replaced or removed.
    int64_t due = 0;   // For a roll, and not begun.
    int64_t under_way = 0;  // For any reason.
    int64_t allowed = 0;    // How many more may begin now.
    std::optional<absl::Time> next_window;
    std::string waiting_for;  // A code, if nodes are due or under way.
    std::vector<Condition> conditions;

    bool operator==(const Status&) const = default;
  };

  ObjectMeta meta;
  Selector selector;
  bool paused = false;
  absl::Duration min_node_age;  // Younger nodes are not Empty or Underutilized.
  Replace replace;
  std::vector<Budget> budgets;
  std::vector<Window> windows;
  // Why the object is invalid, if it is. It then counts as paused.
  std::string problem;
  Status status;
};

}  // namespace plimsoll::kube
