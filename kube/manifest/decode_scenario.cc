#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/document/hints.h"
#include "kube/manifest/add_object.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {
namespace {

std::optional<absl::Duration> DecodeSpan(Field field) {
  return DecodeDuration(field, absl::Hours(kMaxScenarioHours));
}

double DecodeChance(Field field) {
  const double chance = field.Number().value_or(0);
  if (chance < 0 || chance > 1) field.Invalid(Quote(field.Text()) + " must be from 0 to 1");
  return chance;
}

Scenario::Faults DecodeFaults(Field faults) {
  faults.RejectUnknown({"failedCall", "lostAnswer", "lateEffect", "errorAfterEffect", "failedBoot",
                        "oddVariant", "restart", "until"});
  return {.failed_call = DecodeChance(faults["failedCall"]),
          .lost_answer = DecodeChance(faults["lostAnswer"]),
          .late_effect = DecodeChance(faults["lateEffect"]),
          .failed_boot = DecodeChance(faults["failedBoot"]),
          .restart = DecodeChance(faults["restart"]),
          .until = DecodeSpan(faults["until"]),
          .error_after_effect = DecodeChance(faults["errorAfterEffect"]),
          .odd_variant = DecodeChance(faults["oddVariant"])};
}

Scenario::Cloud DecodeCloud(Field cloud) {
  cloud.RejectUnknown({"staleFor", "terminationDelay"});
  return {DecodeSpan(cloud["staleFor"]).value_or(absl::ZeroDuration()),
          DecodeSpan(cloud["terminationDelay"]).value_or(absl::ZeroDuration())};
}

Scenario::Scale DecodeScale(Field scale) {
  scale.RejectUnknown({"workload", "replicas"});
  std::string workload = scale["workload"].Required().String();
  if (workload.find('/') == std::string::npos)
    workload.insert(0, std::string(scale.DefaultNamespace()) + '/');
  return {std::move(workload), scale["replicas"].Required().Int32(0).value_or(0)};
}

Scenario::StockOut DecodeStockOut(Field stock_out) {
  stock_out.RejectUnknown({"nodeGroup", "for", "silent"});
  return {stock_out["nodeGroup"].Required().String(),
          DecodeSpan(stock_out["for"].Required()).value_or(absl::ZeroDuration()),
          stock_out["silent"].Bool()};
}

Scenario::LoseNodes DecodeLoseNodes(Field loss) {
  loss.RejectUnknown({"nodeGroup", "count"});
  return {loss["nodeGroup"].Required().String(), loss["count"].Required().Int32(0).value_or(0)};
}

ObjectSet DecodeApplied(Field apply) {
  ObjectSet applied;
  apply.ForEachObject([&](Field item) { AddObject(item, {}, applied); });
  if (!applied.scenarios.empty()) apply.Invalid("must not hold a Scenario");
  return applied;
}

std::pair<Scenario::Event, ObjectSet> DecodeEvent(Field field) {
  field.RejectUnknown({"at", "scale", "stockOut", "loseNodes", "apply"});
  Scenario::Event event = {DecodeSpan(field["at"].Required()).value_or(absl::ZeroDuration()),
                           Scenario::Scale()};
  ObjectSet applied;
  int actions = 0;
  for (const Field member : field.Members()) {
    const std::string_view key = member.key();
    if (key == "at" || !member) continue;
    ++actions;
    event.location = member.Location();
    if (key == "scale") event.action = DecodeScale(member);
    if (key == "stockOut") event.action = DecodeStockOut(member);
    if (key == "loseNodes") event.action = DecodeLoseNodes(member);
    if (key == "apply") {
      event.action.emplace<Scenario::Apply>();
      applied = DecodeApplied(member);
    }
  }
  if (actions != 1) field.Invalid("must have exactly one of scale, stockOut, loseNodes and apply");
  return {std::move(event), std::move(applied)};
}

}  // namespace

std::optional<absl::Duration> DecodeDuration(Field field, absl::Duration most) {
  if (!field) return std::nullopt;
  const std::string text = Quote(field.Text());
  const std::optional<absl::Duration> span = ParseDuration(field.Text());
  if (!span) {
    const std::string meant = IntendedDuration(field.Text());
    field.Invalid(
        text + " must be a duration" +
        (meant.empty() || meant == field.Text() ? ", such as 90s or 1h30m" : DidYouMean(meant)));
  } else if (*span < absl::ZeroDuration()) {
    field.Invalid(text + " must not be negative");
  } else if (*span > most) {
    field.Invalid(absl::StrCat(text, " is past the limit of ", absl::FormatDuration(most)));
  }
  return span;
}

ObjectSet::ScenarioSource DecodeScenario(Field object) {
  const Field spec = object["spec"];
  object.RejectUnknown({"apiVersion", "kind", "metadata", "spec", "status"});
  spec.RejectUnknown({"duration", "bootDelay", "cloud", "faults", "events"});
  ObjectSet::ScenarioSource source;
  Scenario& scenario = source.scenario;
  scenario.meta = DecodeMeta(object);
  scenario.location = object.Location();
  scenario.duration = DecodeSpan(spec["duration"]).value_or(scenario.duration);
  scenario.boot_delay = DecodeSpan(spec["bootDelay"]).value_or(scenario.boot_delay);
  scenario.cloud = DecodeCloud(spec["cloud"]);
  scenario.faults = DecodeFaults(spec["faults"]);

  std::multimap<absl::Duration, std::pair<Scenario::Event, ObjectSet>> by_time;
  for (const Field field : spec["events"].Items(kMaxScenarioEvents)) {
    std::pair<Scenario::Event, ObjectSet> decoded = DecodeEvent(field);
    const absl::Duration at = decoded.first.at;
    by_time.emplace(at, std::move(decoded));
  }
  for (auto& [at, decoded] : by_time) {
    scenario.events.push_back(std::move(decoded.first));
    source.applied.push_back(std::move(decoded.second));
  }
  return source;
}

}  // namespace plimsoll::kube
