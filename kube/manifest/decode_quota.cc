#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/document/document.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"
#include "kube/manifest/last_applied.h"
#include "kube/quantity_range.h"

namespace plimsoll::kube {
namespace {

constexpr char kLastAppliedAnnotation[] = "kubectl.kubernetes.io/last-applied-configuration";

// A limit that is negative or too large holds as zero, and one with a fraction is rounded down.
std::optional<Quantity> DecodeLimit(Field field) {
  const std::optional<Quantity> limit = field.Amount();
  if (!limit) {
    return Quantity::Parse(field.Text()) ? std::optional(Quantity()) : std::nullopt;
  }
  if (IsTooLarge(*limit)) return Quantity();
  if (limit->IsWhole()) return limit;
  field.Invalid(Quote(field.Text()) + " must be a whole number");
  return Quantity::FromValue(limit->Value() - 1, limit->format());
}

ResourceList DecodeLimits(Field resources) {
  ResourceList limits;
  for (const Field field : resources.Members()) {
    if (const std::optional<Quantity> limit = DecodeLimit(field)) {
      limits.insert_or_assign(std::string(field.key()), *limit);
    }
  }
  return limits;
}

ResourceList AsDeviceNames(const ResourceList& by_class) {
  ResourceList named;
  for (const auto& [name, count] : by_class) named[std::string(kDraDevices) + name] = count;
  return named;
}

// Returns whether `part` has any.
bool AddDeviceLimits(Field part, ResourceList& limits) {
  for (const auto& [name, limit] : AsDeviceNames(DecodeLimits(part["draDevices"]))) {
    Quantity& kept = limits.emplace(name, limit).first->second;
    kept = std::min(kept, limit);
  }
  return !part["draDevices"].Members().empty();
}

// One that cannot be read holds as zero. A suffix is refused, as "40m" would be taken for millions.
Quantity DecodePriceLimit(Field field) {
  const std::string text(absl::StripAsciiWhitespace(ToAbsl(field.Text())));
  const std::optional<Quantity> limit = Quantity::Parse(text);
  if (!limit || !absl::ascii_isdigit(text.back())) {
    field.Invalid(Quote(text) +
                  " must be a number with a decimal point and no currency sign, such as 52.50");
  } else if (limit->IsNegative()) {
    field.Invalid(Quote(text) + " must not be negative");
  } else if (*limit >= Quantity::FromValue(kPriceCeiling)) {
    field.Invalid(absl::StrCat(Quote(text), " must be below ", kPriceCeiling));
  } else if (const Quantity exact = Quantity::FromMicro(limit->MicroValue()); exact == *limit) {
    return exact;
  } else {
    field.Invalid(Quote(text) + " must have at most six decimal places");
    return Quantity::FromMicro(limit->MicroValue() - 1);
  }
  return {};
}

// Returns whether `part` has one.
bool AddPriceLimit(Field part, ResourceList& limits) {
  if (!part[kPricePerHour]) return false;
  const Quantity limit = DecodePriceLimit(part[kPricePerHour]);
  Quantity& kept = limits.emplace(kPricePerHour, limit).first->second;
  kept = std::min(kept, limit);
  return true;
}

// A scope with any fault exempts nothing.
ScaleReasons DecodeExemptReasons(Field scope) {
  const int failures = scope.failures();
  scope.RejectUnknown({"matchExpressions"});
  ScaleReasons exempt;
  for (const Field expression : scope["matchExpressions"].Items()) {
    expression.RejectUnknown({"scopeName", "operator", "values"});
    expression["scopeName"].Required().OneOf({"LaunchReason"});
    const bool in = expression["operator"].Required().OneOf({"In", "NotIn"}) == 0;
    const ScaleReasons values = DecodeReasons(expression["values"], kLaunchReasons);
    if (!values.Any()) expression["values"].Invalid("must name at least one reason");
    for (const ScaleReason reason : kLaunchReasons) {
      if (values.Has(reason) != in) exempt.Set(reason);
    }
  }
  return scope.failures() == failures ? exempt : ScaleReasons();
}

void KeepWithinHard(Field field, std::string_view name, CapacityQuota& quota) {
  const auto soft = quota.soft.find(name);
  const auto hard = quota.hard.find(name);
  if (soft == quota.soft.end() || hard == quota.hard.end() || soft->second <= hard->second) return;
  field.Invalid(absl::StrCat("the soft limit, ", soft->second.ToString(),
                             ", is above the hard limit, ", hard->second.ToString()));
  soft->second = hard->second;
}

// The most telling complaints come first, since only the first is shown.
void RejectUnknownFields(Field spec) {
  const Field limits = spec["limits"];
  spec.RejectMisspelt({"selector", "scopeSelector", "limits"});
  spec.RejectMisplaced({"resources", "soft", "hard"}, "limits");
  spec.RejectMisplaced({"matchLabels", "matchExpressions"}, "selector");
  for (const Field misnamed : {spec["nodeSelector"], spec["labelSelector"]}) {
    if (misnamed) misnamed.Invalid("unknown field" + DidYouMean("selector"));
  }
  spec.RejectUnknown({"selector", "scopeSelector", "limits"});
  spec["selector"].RejectUnknown({"matchLabels", "matchExpressions"});
  limits.RejectMisplaced({kPricePerHour, "draDevices"}, "soft or hard");
  limits.RejectUnknown({"resources", "soft", "hard"});
  limits["soft"].RejectUnknown({"resources", kPricePerHour, "draDevices"});
  limits["hard"].RejectUnknown({"resources", kPricePerHour, "draDevices"});
}

void DecodeSoftAndHard(Field limits, CapacityQuota& quota) {
  const Field plain = limits["resources"];
  const Field soft = limits["soft"]["resources"];
  quota.soft = DecodeLimits(plain);
  quota.hard = DecodeLimits(limits["hard"]["resources"]);

  for (const Field field : soft.Members()) {
    const std::optional<Quantity> limit = DecodeLimit(field);
    if (!limit) continue;
    Quantity& kept = quota.soft.emplace(field.key(), *limit).first->second;
    if (kept == *limit) continue;
    field.Invalid(absl::StrCat(limit->ToString(), " disagrees with spec.limits.resources, ",
                               "which sets the same soft limit to ", kept.ToString()));
    kept = std::min(kept, *limit);
  }
  AddPriceLimit(limits["soft"], quota.soft);
  AddPriceLimit(limits["hard"], quota.hard);
  AddDeviceLimits(limits["soft"], quota.soft);
  AddDeviceLimits(limits["hard"], quota.hard);
  for (const Field field : limits["soft"]["draDevices"].Members())
    KeepWithinHard(field, std::string(kDraDevices).append(field.key()), quota);
  for (const Field resources : {soft, plain}) {
    for (const Field field : resources.Members()) KeepWithinHard(field, field.key(), quota);
  }
  KeepWithinHard(limits["soft"][kPricePerHour], kPricePerHour, quota);
}

ResourceList DecodeUsage(Field usage) {
  ResourceList amounts = DecodeAmounts(usage["resources"]);
  amounts.merge(AsDeviceNames(DecodeAmounts(usage["draDevices"])));
  if (const std::optional<Quantity> price = usage[kPricePerHour].Amount())
    amounts[kPricePerHour] = Quantity::FromMicro(price->MicroValue());
  return amounts;
}

}  // namespace

Condition DecodeCondition(Field condition) {
  return {.type = condition["type"].String(),
          .status = condition["status"].String(),
          .reason = condition["reason"].String(),
          .message = condition["message"].String(),
          .last_transition = condition["lastTransitionTime"].Time(),
          .observed_generation = condition["observedGeneration"].Int64().value_or(0)};
}

CapacityQuota DecodeQuota(Field object) {
  const int failures = object.failures();
  const Field spec = object["spec"];
  CapacityQuota quota{.meta = DecodeMeta(object)};
  if (const Field version = object["apiVersion"]) quota.api_version = version.Text();
  object.RejectMisplaced({"selector", "scopeSelector", "limits"}, "spec");
  RejectUnknownFields(spec);
  quota.selector = DecodeSelector(spec["selector"]).value_or(Selector());
  DecodeSoftAndHard(spec["limits"].Required(), quota);
  quota.exempt = DecodeExemptReasons(spec["scopeSelector"]);
  if (object.failures() > failures) quota.problem = object.first_problem();

  const Field status = object["status"];
  quota.status = {.used = DecodeUsage(status["used"]),
                  .upcoming = DecodeUsage(status["upcoming"]),
                  .conditions = DecodeEach(status["conditions"], DecodeCondition)};
  return quota;
}

LastApplied ReadLastApplied(Field object, CapacityQuota stored) {
  LastApplied result{std::move(stored)};
  CapacityQuota& quota = result.quota;
  const auto annotation = quota.meta.annotations.find(kLastAppliedAnnotation);
  if (annotation == quota.meta.annotations.end()) return result;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.parse(annotation->second).get(root) != simdjson::SUCCESS) return result;
  const auto problem_in = [](Field field) {
    return field.failures() == 0 ? "" : "in the last-applied annotation, " + field.first_problem();
  };

  Document document;
  const Field spec = document.Open(root, {})["spec"];
  RejectUnknownFields(spec);
  result.unknown_field = problem_in(spec);

  const Field applied = document.Open(root, {})["spec"];
  const Field limits = applied["limits"];
  if (applied["scopeSelector"] && !object["spec"]["scopeSelector"]) {
    quota.exempt = DecodeExemptReasons(applied["scopeSelector"]);
    result.adds_price_or_scope = true;
  }
  for (const auto& [part, list] :
       {std::pair("soft", &quota.soft), std::pair("hard", &quota.hard)}) {
    if (!object["spec"]["limits"][part][kPricePerHour] && AddPriceLimit(limits[part], *list))
      result.adds_price_or_scope = true;
    if (!object["spec"]["limits"][part]["draDevices"] && AddDeviceLimits(limits[part], *list))
      result.adds_devices = true;
    if (object["spec"]["limits"][part]) continue;
    for (const auto& [name, limit] : DecodeLimits(limits[part]["resources"])) {
      Quantity& kept = list->emplace(name, limit).first->second;
      kept = std::min(kept, limit);
      result.adds_limits = true;
    }
  }
  if (quota.problem.empty()) quota.problem = problem_in(limits);
  return result;
}

}  // namespace plimsoll::kube
