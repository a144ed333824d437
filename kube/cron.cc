#include "plimsoll/kube/cron.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

struct CronField {
  const char* name;
  int least;
  int most;
  std::string_view words;  // Three letters for each value, from the least.
  const char* range;
};

// Sunday is 0 or 7.
constexpr CronField kFields[] = {
    {"minute", 0, 59, "", "0 to 59"},
    {"hour", 0, 23, "", "0 to 23"},
    {"day of the month", 1, 31, "", "1 to 31"},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec", "1 to 12, or jan to dec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat", "0 to 7, or sun to sat"}};

constexpr std::pair<const char*, const char*> kShorthands[] = {
    {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"}};

// Eight years may pass without a 29 February.
constexpr int kLongestGapInDays = 8 * 366;

std::optional<int> NumberOf(const std::string& text, int least, int most) {
  int value = 0;
  const bool valid = absl::SimpleAtoi(text, &value) && value >= least && value <= most;
  return valid ? std::optional(value) : std::nullopt;
}

std::optional<int> ValueOf(const std::string& text, const CronField& field) {
  for (size_t i = 0; i < field.words.size() / 3; ++i) {
    if (field.words.substr(3 * i, 3) == text) return field.least + static_cast<int>(i);
  }
  return NumberOf(text, field.least, field.most);
}

// `is_any` is set by a star with no step.
absl::Status AddTerm(const std::string& term, const CronField& field, std::bitset<60>& values,
                     bool& is_any) {
  const auto invalid = [&](const std::string& problem) {
    return absl::InvalidArgumentError(
        absl::StrCat("the ", field.name, ", ", Quote(term), ", ", problem));
  };
  const std::vector<std::string> parts = absl::StrSplit(term, absl::MaxSplits('/', 1));
  const std::optional<int> step = parts.size() == 1 ? 1 : NumberOf(parts[1], 1, field.most);
  if (!step) return invalid(absl::StrCat("must have a step from 1 to ", field.most));

  const bool is_weekday = &field == &kFields[4];
  std::optional<int> from = field.least;
  std::optional<int> to = is_weekday ? 6 : field.most;
  if (parts[0] == "*" || parts[0] == "?") {
    is_any = is_any || step == 1;
  } else {
    const std::vector<std::string> ends = absl::StrSplit(parts[0], absl::MaxSplits('-', 1));
    from = ValueOf(ends.front(), field);
    if (ends.size() == 2 || parts.size() == 1) to = ValueOf(ends.back(), field);
  }
  if (!from || !to) return invalid(absl::StrCat("must be ", field.range));
  if (is_weekday && to == 0 && from > 0) to = 7;  // As in sat-sun.
  if (from > to) return invalid("runs backwards; write it as two ranges with a comma between");
  for (int value = *from; value <= *to; value += *step) values.set(is_weekday ? value % 7 : value);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Cron> Cron::Parse(std::string_view text) {
  std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(text)));
  for (const auto& [word, meaning] : kShorthands) {
    if (lower == word) lower = meaning;
  }
  if (absl::StrContains(lower, "tz="))
    return absl::InvalidArgumentError("a time zone goes in timeZone");
  const std::vector<std::string> fields =
      absl::StrSplit(lower, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() != std::size(kFields)) {
    return absl::InvalidArgumentError(
        "it must have five fields: minute, hour, day of the month, month and day of the week");
  }

  Cron cron;
  Values* const values[] = {&cron.minutes_, &cron.hours_, &cron.days_, &cron.months_,
                            &cron.weekdays_};
  bool is_any[std::size(kFields)] = {};
  for (size_t i = 0; i < fields.size(); ++i) {
    for (const absl::string_view term : absl::StrSplit(fields[i], ',')) {
      if (absl::Status added = AddTerm(std::string(term), kFields[i], *values[i], is_any[i]);
          !added.ok())
        return added;
    }
  }
  cron.either_day_ = !is_any[2] && !is_any[4];
  if (cron.FirstFrom(absl::CivilMinute(2000)) == absl::CivilMinute::max())
    return absl::InvalidArgumentError("none of its months has that day, so it never fires");
  return cron;
}

bool Cron::IsOn(absl::CivilDay day) const {
  if (!months_[day.month()]) return false;
  const bool weekday = weekdays_[(static_cast<size_t>(absl::GetWeekday(day)) + 1) % 7];
  return either_day_ ? days_[day.day()] || weekday : days_[day.day()] && weekday;
}

absl::CivilMinute Cron::FirstFrom(absl::CivilMinute from) const {
  const absl::CivilDay first(from);
  absl::CivilDay day = first;
  for (int days = 0; days <= kLongestGapInDays; ++days, ++day) {
    if (!IsOn(day)) continue;
    for (int hour = day == first ? from.hour() : 0; hour < 24; ++hour) {
      if (!hours_[hour]) continue;
      for (int minute = day == first && hour == from.hour() ? from.minute() : 0; minute < 60;
           ++minute) {
        if (minutes_[minute])
          return absl::CivilMinute(day.year(), day.month(), day.day(), hour, minute);
      }
    }
  }
  return absl::CivilMinute::max();
}

absl::Time Cron::Next(absl::Time after, const absl::TimeZone& zone) const {
  using Info = absl::TimeZone::TimeInfo;
  const bool hourly = hours_.count() == 24;
  const absl::CivilMinute local = absl::ToCivilMinute(after, zone);
  absl::Time next = absl::InfiniteFuture();
  for (absl::CivilMinute match = FirstFrom(local + 1); match != absl::CivilMinute::max();
       match = FirstFrom(match + 1)) {
    const Info at = zone.At(match);
    next = at.kind == Info::SKIPPED ? at.trans : at.pre <= after && hourly ? at.post : at.pre;
    if (next > after) break;
  }
  // The clocks are about to go back, so earlier times of day are still to come.
  const Info now = zone.At(local);
  if (!hourly || now.kind != Info::REPEATED || after >= now.trans) return next;
  const absl::CivilMinute again = FirstFrom(absl::ToCivilMinute(now.trans, zone));
  return std::min(next, zone.At(again).post);
}

}  // namespace plimsoll::kube
