#pragma once

#include <bitset>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace plimsoll::kube {

// A schedule in the syntax of a CronJob's: five fields, or a word such as @daily.
class Cron {
 public:
  // It never fires.
  Cron() = default;
  // An error names the field. A schedule that would never fire, such as on 31 February, is one.
  static absl::StatusOr<Cron> Parse(std::string_view text);

  // When it first fires after `after`. A time that a change of clocks skips fires at the change.
  // One that comes twice fires the first time, unless the schedule is for every hour.
  absl::Time Next(absl::Time after, const absl::TimeZone& zone) const;

 private:
  using Values = std::bitset<60>;

  bool IsOn(absl::CivilDay day) const;
  // CivilMinute::max() if there is none.
  absl::CivilMinute FirstFrom(absl::CivilMinute from) const;

  Values minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // Both day fields are restricted, so one of them is enough.
};

}  // namespace plimsoll::kube
