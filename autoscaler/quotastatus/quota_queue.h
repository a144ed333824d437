#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "base/retry_delay.h"

namespace plimsoll::autoscaler {

// The quotas whose status may be out of date. Each is with one worker at a time, however often it
// is added. Not thread-safe.
class QuotaQueue {
 public:
  // The two lines take turns, so an event never waits for a sweep of all quotas to end.
  enum class Line : uint8_t { kEvent, kSweep };

  void Add(const std::string& name, Line line);

  // The caller has the quota until it calls Finish or Retry.
  std::optional<std::string> Take(absl::Time now);
  void Finish(const std::string& name);
  // Adds it again after a wait that doubles with each failure in a row.
  void Retry(const std::string& name, absl::Time now);

  absl::Time NextRetry() const;

 private:
  struct Item {
    std::optional<Line> waiting;
    bool taken = false;
    RetryDelay delay{absl::Milliseconds(100), absl::Seconds(30)};
    std::optional<absl::Time> retry;
  };

  std::deque<std::string>& NamesIn(Line line) { return lines_[static_cast<size_t>(line)]; }
  std::optional<std::string> TakeFrom(Line line);

  absl::flat_hash_map<std::string, Item> items_;
  std::array<std::deque<std::string>, 2> lines_;  // A name that changed lines is left in the old.
  std::set<std::pair<absl::Time, std::string>> retries_;
  Line next_ = Line::kEvent;
};

}  // namespace plimsoll::autoscaler
