#include "autoscaler/policy/windows.h"

#include <string>
#include <utility>
#include <vector>

#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

using kube::Cron;
using kube::ScaleReason;
using Texts = std::vector<std::string>;
using Window = kube::DisruptionPolicy::Window;

constexpr char kFormat[] = "%Y-%m-%d %H:%M";

absl::Time Utc(const std::string& text) {
  absl::Time time;
  REQUIRE(absl::ParseTime(kFormat, text, &time, nullptr));
  return time;
}

std::string Show(absl::Time time) { return absl::FormatTime(kFormat, time, absl::UTCTimeZone()); }

absl::TimeZone Zone(const std::string& name) {
  absl::TimeZone zone;
  REQUIRE(absl::LoadTimeZone(name, &zone));
  return zone;
}

// In UTC.
Texts Firings(const char* schedule, const std::string& zone, const std::string& after, int count) {
  Texts times;
  for (absl::Time time = Utc(after); count > 0; --count)
    times.push_back(Show(time = Cron::Parse(schedule).value().Next(time, Zone(zone))));
  return times;
}

Window Scheduled(bool allows, const char* schedule, absl::Duration duration,
                 const std::string& zone = "UTC") {
  return {allows, Cron::Parse(schedule).value(), duration, Zone(zone)};
}

std::string Opens(std::vector<Window> windows, const std::string& from,
                  ScaleReason reason = ScaleReason::kDrifted) {
  return Show(NextAllowed({.windows = std::move(windows)}, reason, Utc(from)));
}

TEST_CASE("cron fields mean what they do in a CronJob") {
  CHECK(Firings("0 2 * * SAT", "UTC", "2027-01-16 02:00", 1) == Texts{"2027-01-23 02:00"});
  CHECK(Firings("10/25 3 * * *", "UTC", "2027-01-01 00:00", 3) ==
        Texts{"2027-01-01 03:10", "2027-01-01 03:35", "2027-01-02 03:10"});
  CHECK(Firings("0 0 * * sat-sun", "UTC", "2027-01-01 00:00", 3) ==
        Texts{"2027-01-02 00:00", "2027-01-03 00:00", "2027-01-09 00:00"});
  CHECK(Firings("0 0 * * 7", "UTC", "2027-01-01 00:00", 1) ==
        Firings("@weekly", "UTC", "2027-01-01 00:00", 1));
  // With both day fields given, either will do.
  CHECK(Firings("0 0 13 * mon", "UTC", "2027-01-05 00:00", 3) ==
        Texts{"2027-01-11 00:00", "2027-01-13 00:00", "2027-01-18 00:00"});
  CHECK(Firings("0 0 29 feb ?", "UTC", "2096-03-01 00:00", 1) == Texts{"2104-02-29 00:00"});
}

TEST_CASE("a bad schedule names its field") {
  const auto [text, error] = GENERATE(values<std::pair<std::string, std::string>>({
      {"60 * * * *", "the minute, \"60\", must be 0 to 59"},
      {"0 24 * * *", "the hour"},
      {"0 0 0 * *", "the day of the month"},
      {"0 0 * 13 *", "the month"},
      {"0 2 * * saturday", "the day of the week"},
      {"0 22-2 * * *", "runs backwards"},
      {"*/0 * * * *", "step"},
      {"0, * * * *", "the minute"},
      {"0 0 2 * * *", "five fields"},
      {"CRON_TZ=UTC 0 2 * * *", "timeZone"},
      {"0 0 31 2 *", "never fires"},
  }));
  CHECK_THAT(std::string(Cron::Parse(text).status().message()), Catch::Contains(error));
}

// Berlin skips 02:00 to 03:00 on 28 March 2027, and has it twice on 31 October. Both are at 01:00
// UTC.
TEST_CASE("when the clocks go forward, a skipped time fires at the change") {
  CHECK(Firings("30 2 * * *", "Europe/Berlin", "2027-03-26 12:00", 3) ==
        Texts{"2027-03-27 01:30", "2027-03-28 01:00", "2027-03-29 00:30"});
  CHECK(Firings("0 * * * *", "Europe/Berlin", "2027-03-27 23:30", 3) ==
        Texts{"2027-03-28 00:00", "2027-03-28 01:00", "2027-03-28 02:00"});
}

TEST_CASE("when the clocks go back, a repeated time fires once, unless it is for every hour") {
  CHECK(Firings("30 2 * * *", "Europe/Berlin", "2027-10-29 12:00", 3) ==
        Texts{"2027-10-30 00:30", "2027-10-31 00:30", "2027-11-01 01:30"});
  CHECK(Firings("30 2 * * *", "Europe/Berlin", "2027-10-31 01:10", 1) == Texts{"2027-11-01 01:30"});
  CHECK(Firings("15 * * * *", "Europe/Berlin", "2027-10-30 23:00", 4) ==
        Texts{"2027-10-30 23:15", "2027-10-31 00:15", "2027-10-31 01:15", "2027-10-31 02:15"});
}

TEST_CASE("a schedule for every minute misses none around any change of clocks") {
  const auto [name, day] =
      GENERATE(values<std::pair<std::string, std::string>>({{"Europe/Berlin", "2027-03-27"},
                                                            {"Europe/Berlin", "2027-10-30"},
                                                            {"America/New_York", "2027-03-13"},
                                                            {"America/New_York", "2027-11-06"},
                                                            {"Australia/Lord_Howe", "2027-04-03"},
                                                            {"Australia/Lord_Howe", "2027-10-02"},
                                                            {"America/Santiago", "2027-04-03"},
                                                            {"America/Santiago", "2027-09-04"}}));
  const Cron cron = Cron::Parse("* * * * *").value();
  const absl::TimeZone zone = Zone(name);
  const absl::Time start = Utc(day + " 00:00");
  REQUIRE(zone.At(start).offset != zone.At(start + absl::Hours(48)).offset);
  int wrong = 0;
  for (absl::Time time = start; time < start + absl::Hours(48); time += absl::Minutes(1))
    wrong += cron.Next(time, zone) != time + absl::Minutes(1) ||
             cron.Next(time + absl::Seconds(59), zone) != time + absl::Minutes(1);
  CHECK(wrong == 0);
}

TEST_CASE("a window lasts its duration in elapsed time, across both changes") {
  const std::vector night = {Scheduled(true, "0 0 * * sun", absl::Hours(4), "Europe/Berlin")};
  CHECK(Opens(night, "2027-03-27 22:59") == "2027-03-27 23:00");
  CHECK(Opens(night, "2027-03-28 02:59") == "2027-03-28 02:59");
  CHECK(Opens(night, "2027-03-28 03:00") == "2027-04-03 22:00");
  CHECK(Opens(night, "2027-10-30 21:59") == "2027-10-30 22:00");
  CHECK(Opens(night, "2027-10-31 01:59") == "2027-10-31 01:59");
  CHECK(Opens(night, "2027-10-31 02:00") == "2027-11-06 23:00");
}

TEST_CASE("Deny wins, and each binds only its own reasons") {
  std::vector windows = {
      Scheduled(true, "0 2 * * sat", absl::Hours(4)),
      Window{.allows = false, .from = Utc("2027-11-26 00:00"), .until = Utc("2027-11-27 03:00")}};
  windows[0].reasons = {};
  windows[0].reasons.Set(ScaleReason::kDrifted);
  CHECK(Opens(windows, "2027-11-22 00:00") == "2027-11-27 03:00");
  CHECK(Opens(windows, "2027-11-22 00:00", ScaleReason::kEmpty) == "2027-11-22 00:00");
  CHECK(Opens(windows, "2027-11-26 00:00", ScaleReason::kEmpty) == "2027-11-27 03:00");
  CHECK(Show(NextWindow({.windows = windows}, Utc("2027-11-27 04:00"))) == "2027-12-04 02:00");
}

TEST_CASE("windows that never open are never taken for open") {
  CHECK(Opens({{.until = Utc("2027-01-01 00:00")}}, "2027-02-01 00:00") == "infinite-future");
  const kube::DisruptionPolicy shut = {.windows = {Scheduled(false, "@daily", absl::Hours(24))}};
  const absl::Time now = Utc("2027-02-01 00:00");
  CHECK_FALSE(
      IsAllowed(shut, ScaleReason::kDrifted, NextAllowed(shut, ScaleReason::kDrifted, now)));
  CHECK(NextWindow(shut, now) == absl::InfiniteFuture());
}

}  // namespace
}  // namespace plimsoll::autoscaler
