#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/control/status.h"

namespace plimsoll::autoscaler {

// The loop's status as Cluster Autoscaler words it. Not thread-safe.
class StatusText {
 public:
  // Returns whether anything but the time has changed.
  bool Update(const LoopStatus& status);
  // Sets the lines of `message`, which are printable ASCII. Returns whether they have changed.
  bool SetMessage(std::vector<std::string> lines);
  std::string ToYaml(absl::Time now) const;

  // As Go prints a time: 2026-01-02 03:04:05.5 +0000 UTC.
  static std::string FormatTime(absl::Time time);

  struct Condition {
    bool operator==(const Condition&) const = default;

    std::string status;
    absl::Time since;
  };

  // The whole cluster, or one group.
  struct Section {
    bool operator==(const Section&) const = default;

    NodeCounts counts;
    int32_t target = 0, min_size = 0, max_size = 0;
    std::string backoff_code;
    std::string backoff;
    int64_t candidates = 0;
    Condition health, scale_up, scale_down;
  };

 private:
  bool running_ = false;
  absl::Time probed_;
  std::vector<std::string> message_;
  std::string rolls_;
  Section cluster_;
  std::map<std::string, Section> groups_;
};

}  // namespace plimsoll::autoscaler
