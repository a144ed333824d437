#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {
namespace {

using Policy = DisruptionPolicy;

constexpr absl::Duration kLongestPolicyDuration = absl::Hours(100 * 365 * 24);

std::optional<absl::Duration> DecodePositive(Field field) {
  const std::optional<absl::Duration> span = DecodeDuration(field, kLongestPolicyDuration);
  if (span == absl::ZeroDuration()) field.Invalid("must be above zero");
  return span;
}

ScaleReasons DecodeDisruptionReasons(Field list) {
  return list.Items().empty() ? ScaleReasons::All() : DecodeReasons(list, kDisruptionReasons);
}

Policy::Replace DecodeReplace(Field replace) {
  replace.RejectUnknown(
      {"underutilized", "matching", "createdBefore", "olderThan", "unhealthyFor"});
  return {.underutilized = replace["underutilized"].Bool(),
          .matching = DecodeSelector(replace["matching"]),
          .created_before = replace["createdBefore"].Time(),
          .older_than = DecodePositive(replace["olderThan"]),
          .unhealthy_for = DecodePositive(replace["unhealthyFor"])};
}

Policy::Budget DecodePolicyBudget(Field field) {
  field.RejectMisplaced({"schedule", "duration"}, "windows");
  field.RejectUnknown({"nodes", "per", "reasons"});
  Policy::Budget budget = {.per = DecodePositive(field["per"]),
                           .reasons = DecodeDisruptionReasons(field["reasons"])};
  absl::string_view text = ToAbsl(field["nodes"].Required().Text());
  budget.is_percentage = absl::ConsumeSuffix(&text, "%");
  if (!absl::SimpleAtoi(text, &budget.nodes) || budget.nodes < 0 ||
      (budget.is_percentage && budget.nodes > 100)) {
    field["nodes"].Invalid(Quote(field["nodes"].Text()) +
                           " must be a whole number of nodes, or from 0% to 100%");
    budget.nodes = 0;
  }
  return budget;
}

// Abseil takes a name for a path, and "localtime" for whatever zone this machine is in.
absl::TimeZone DecodeTimeZone(Field field) {
  const std::string name(field.Text());
  absl::TimeZone zone = absl::UTCTimeZone();
  if (name.empty()) return zone;
  const bool is_name =
      absl::ascii_isupper(name.front()) && std::all_of(name.begin(), name.end(), [](char c) {
        return absl::ascii_isalnum(c) || absl::StrContains("/_+-", c);
      });
  if (!is_name || !absl::LoadTimeZone(name, &zone))
    field.Invalid(
        Quote(name) +
        " is not in this system's time zone database, which has names such as Europe/Berlin");
  return zone;
}

Policy::Window DecodeWindow(Field field) {
  field.RejectUnknown({"action", "schedule", "duration", "timeZone", "from", "until", "reasons"});
  Policy::Window window = {
      .allows = field["action"].Required().OneOf({"Allow", "Deny"}) == 0,
      .duration = DecodePositive(field["duration"]).value_or(absl::ZeroDuration()),
      .time_zone = DecodeTimeZone(field["timeZone"]),
      .from = field["from"].Time().value_or(absl::InfinitePast()),
      .until = field["until"].Time().value_or(absl::InfiniteFuture()),
      .reasons = DecodeDisruptionReasons(field["reasons"])};
  if (window.from >= window.until) field["until"].Invalid("must be after from");

  const Field schedule = field["schedule"];
  if (!schedule) {
    if (field["duration"])
      field["duration"].Invalid("needs a schedule; for one period, give from and until");
    if (field["from"].Text().empty() && field["until"].Text().empty())
      field.Invalid("must have a schedule and a duration, or from and until");
    return window;
  }
  if (const absl::StatusOr<Cron> cron = Cron::Parse(schedule.Text()); cron.ok()) {
    window.schedule = *cron;
  } else {
    schedule.Invalid(absl::StrCat(Quote(schedule.Text()), ": ", cron.status().message()));
  }
  field["duration"].Required();
  return window;
}

Policy::Status DecodePolicyStatus(Field status) {
  const auto count = [&](std::string_view key) { return status[key].Int64().value_or(0); };
  return {count("selected"),
          count("done"),
          count("due"),
          count("underWay"),
          count("allowed"),
          status["nextWindow"].Time(),
          status["waitingFor"].String(),
          DecodeEach(status["conditions"], DecodeCondition)};
}

}  // namespace

ScaleReasons DecodeReasons(Field list, absl::Span<const ScaleReason> allowed) {
  std::vector<std::string_view> names;
  for (const ScaleReason reason : allowed) names.push_back(NameOf(reason));
  ScaleReasons reasons;
  for (const Field item : list.Items()) {
    if (const auto name = std::find(names.begin(), names.end(), item.Text()); name != names.end()) {
      reasons.Set(allowed[name - names.begin()]);
      continue;
    }
    const std::string_view nearest = NearestWord(item.Text(), names);
    item.Invalid(absl::StrCat(
        Quote(item.Text()), " must be one of ",
        absl::StrJoin(names, ", ",
                      [](std::string* out, std::string_view name) { out->append(name); }),
        nearest.empty() ? "" : DidYouMean(nearest)));
  }
  return reasons;
}

DisruptionPolicy DecodeDisruptionPolicy(Field object) {
  const int failures = object.failures();
  const Field spec = object["spec"];
  Policy policy = {.meta = DecodeMeta(object),
                   .selector = DecodeSelector(spec["selector"]).value_or(Selector()),
                   .replace = DecodeReplace(spec["replace"])};
  // A selector that has lost a term matches more nodes, which must not make them due.
  if (object.failures() > failures) policy.replace = {};

  object.RejectMisplaced({"selector", "paused", "minNodeAge", "replace", "budgets", "windows"},
                         "spec");
  object.RejectMisspelt({"spec"});
  spec.RejectMisplaced({"matchLabels", "matchExpressions"}, "selector");
  spec.RejectMisplaced({"underutilized", "matching", "createdBefore", "olderThan", "unhealthyFor"},
                       "replace");
  spec.RejectUnknown({"selector", "paused", "minNodeAge", "replace", "budgets", "windows"});
  policy.paused = spec["paused"].Bool();
  policy.min_node_age =
      DecodeDuration(spec["minNodeAge"], kLongestPolicyDuration).value_or(absl::ZeroDuration());
  policy.budgets = DecodeEach(spec["budgets"], DecodePolicyBudget, kMaxShortListItems);
  policy.windows = DecodeEach(spec["windows"], DecodeWindow, kMaxShortListItems);
  if (object.failures() > failures) policy.problem = object.first_problem();
  policy.status = DecodePolicyStatus(object["status"]);
  return policy;
}

}  // namespace plimsoll::kube
