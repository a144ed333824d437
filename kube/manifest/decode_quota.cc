#include <algorithm>
#include <string>
#include <utility>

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

void KeepWithinHard(Field soft_limits, CapacityQuota& quota) {
  for (const Field field : soft_limits.Members()) {
    const auto soft = quota.soft.find(field.key());
    const auto hard = quota.hard.find(field.key());
    if (soft == quota.soft.end() || hard == quota.hard.end() || soft->second <= hard->second) {
      continue;
    }
    field.Invalid(absl::StrCat("the soft limit, ", soft->second.ToString(),
                               ", is above the hard limit, ", hard->second.ToString()));
    soft->second = hard->second;
  }
}

// The most telling complaints come first, since only the first is shown.
void RejectUnknownFields(Field spec) {
  const Field limits = spec["limits"];
  spec.RejectMisspelt({"selector", "limits"});
  spec.RejectMisplaced({"resources", "soft", "hard"}, "limits");
  spec.RejectMisplaced({"matchLabels", "matchExpressions"}, "selector");
  for (const Field misnamed : {spec["nodeSelector"], spec["labelSelector"]}) {
    if (misnamed) misnamed.Invalid("unknown field" + DidYouMean("selector"));
  }
  spec.RejectUnknown({"selector", "limits"});
  spec["selector"].RejectUnknown({"matchLabels", "matchExpressions"});
  limits.RejectUnknown({"resources", "soft", "hard"});
  limits["soft"].RejectUnknown({"resources"});
  limits["hard"].RejectUnknown({"resources"});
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
  KeepWithinHard(soft, quota);
  KeepWithinHard(plain, quota);
}

Condition DecodeCondition(Field condition) {
  return {.type = condition["type"].String(),
          .status = condition["status"].String(),
          .reason = condition["reason"].String(),
          .message = condition["message"].String(),
          .last_transition = condition["lastTransitionTime"].Time(),
          .observed_generation = condition["observedGeneration"].Int64().value_or(0)};
}

}  // namespace

CapacityQuota DecodeQuota(Field object) {
  const int failures = object.failures();
  const Field spec = object["spec"];
  CapacityQuota quota{.meta = DecodeMeta(object)};
  if (const Field version = object["apiVersion"]) quota.api_version = version.Text();
  object.RejectMisplaced({"selector", "limits"}, "spec");
  RejectUnknownFields(spec);
  quota.selector = DecodeSelector(spec["selector"]).value_or(Selector());
  DecodeSoftAndHard(spec["limits"].Required(), quota);
  if (object.failures() > failures) quota.problem = object.first_problem();

  const Field status = object["status"];
  quota.status = {.used = DecodeAmounts(status["used"]["resources"]),
                  .upcoming = DecodeAmounts(status["upcoming"]["resources"]),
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

  const Field limits = document.Open(root, {})["spec"]["limits"];
  for (const auto& [part, list] :
       {std::pair("soft", &quota.soft), std::pair("hard", &quota.hard)}) {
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
