#pragma once

#include <algorithm>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "autoscaler/reporting/reporter.h"

namespace plimsoll::autoscaler {

// Whether the process should be restarted. Not thread-safe.
class Health {
 public:
  explicit Health(const ReporterOptions& options)
      : max_inactivity_(options.max_inactivity),
        max_failing_time_(options.max_failing_time),
        max_startup_time_(
            std::max({options.max_startup_time, max_inactivity_, max_failing_time_})) {}

  // Time spent standing by since an earlier term does not count against this one.
  void StartLeading(absl::Time now) {
    leading_since_ = now;
    last_success_.reset();
  }
  void StopLeading() { leading_since_.reset(); }

  void NoteCycle(bool succeeded, absl::Time now) {
    last_turn_ = now;
    if (succeeded) last_success_ = now;
  }

  absl::Status Check(absl::Time now) const {
    if (!leading_since_) return absl::OkStatus();
    if (!last_success_) return Within(now - *leading_since_, max_startup_time_, "succeeded");
    absl::Status status = Within(now - last_turn_, max_inactivity_, "run");
    status.Update(Within(now - *last_success_, max_failing_time_, "succeeded"));
    return status;
  }

 private:
  static absl::Status Within(absl::Duration passed, absl::Duration limit, const char* verb) {
    if (passed <= limit) return absl::OkStatus();
    return absl::UnavailableError(
        absl::StrCat("the loop has not ", verb, " for more than ", absl::FormatDuration(limit)));
  }

  absl::Duration max_inactivity_, max_failing_time_, max_startup_time_;
  std::optional<absl::Time> leading_since_, last_success_;
  absl::Time last_turn_;
};

}  // namespace plimsoll::autoscaler
