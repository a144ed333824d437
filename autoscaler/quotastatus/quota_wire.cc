#include "autoscaler/quotastatus/quota_wire.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kube/client/collections.h"
#include "kube/client/encode.h"
#include "kube/conditions.h"
#include "kube/readable_amount.h"

namespace plimsoll::autoscaler {
namespace {

using Json = nlohmann::json;

// A merge patch keeps the keys that it does not name.
Json UsagePatch(const kube::ResourceList& stored, const kube::ResourceList& wanted) {
  Json usage = {{"resources", Json::object()}};
  const auto place_of = [&](const std::string& name) -> Json& {
    if (name.starts_with(kube::kDraDevices))
      return usage["draDevices"][name.substr(kube::kDraDevices.size())];
    return name == kube::kPricePerHour ? usage[name] : usage["resources"][name];
  };
  for (const auto& [name, amount] : stored) place_of(name) = nullptr;
  for (const auto& [name, amount] : wanted) place_of(name) = amount.ToString();
  return usage;
}

// For `kubectl get`, whose columns can each show only one field: "cpu 8/12, nodes 2/3 (hard 4)".
std::string Summary(const kube::CapacityQuota& quota, const kube::ResourceList& used) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : used) {
    const auto soft = quota.soft.find(name);
    const auto hard = quota.hard.find(name);
    std::string& part = parts.emplace_back(absl::StrCat(name, " ", ReadableAmount(name, amount)));
    if (soft != quota.soft.end()) absl::StrAppend(&part, "/", ReadableAmount(name, soft->second));
    if (hard == quota.hard.end()) continue;
    const std::string limit = ReadableAmount(name, hard->second);
    part += soft == quota.soft.end() ? absl::StrCat("/", limit, " (hard)")
                                     : absl::StrCat(" (hard ", limit, ")");
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace

QuotaStatus MergeStatus(QuotaStatus counted, const QuotaStatus& stored, absl::Time now) {
  std::vector<kube::Condition> merged = stored.conditions;
  for (kube::Condition& ours : counted.conditions) SetCondition(std::move(ours), now, merged);
  counted.conditions = std::move(merged);
  return counted;
}

kube::Call StatusPatch(const kube::ObjectMeta& policy,
                       const kube::DisruptionPolicy::Status& wanted) {
  Json status = {
      {"observedGeneration", policy.generation},
      {"selected", wanted.selected},
      {"done", wanted.done},
      {"due", wanted.due},
      {"underWay", wanted.under_way},
      {"allowed", wanted.allowed},
      {"nextWindow", wanted.next_window ? Json(kube::Timestamp(*wanted.next_window)) : Json()},
      {"waitingFor", wanted.waiting_for.empty() ? Json() : Json(wanted.waiting_for)}};
  for (const kube::Condition& condition : wanted.conditions)
    status["conditions"].push_back(kube::EncodeCondition(condition));
  return {.method = "PATCH",
          .path = absl::StrCat(kube::PoliciesPath(), "/", kube::Escape(policy.name), "/status"),
          .body = kube::Dump({{"status", std::move(status)}}),
          .content_type = "application/merge-patch+json",
          .lane = kube::Lane::kStatus};
}

kube::Call StatusPatch(const kube::CapacityQuota& quota, const QuotaStatus& stored,
                       const QuotaStatus& wanted) {
  // The summary only rides along and is never compared, so a CRD that drops it causes no retry.
  Json status = {{"observedGeneration", quota.meta.generation},
                 {"summary", Summary(quota, wanted.used)},
                 {"used", UsagePatch(stored.used, wanted.used)}};
  if (!wanted.upcoming.empty()) {
    status["upcoming"] = UsagePatch(stored.upcoming, wanted.upcoming);
  } else if (!stored.upcoming.empty()) {
    status["upcoming"] = nullptr;
  }
  // A list is replaced whole, so sending it needlessly could undo a write that we have yet to see.
  if (wanted.conditions != stored.conditions) {
    for (const kube::Condition& condition : wanted.conditions) {
      status["conditions"].push_back(kube::EncodeCondition(condition));
    }
  }
  const Json patch = {{"status", std::move(status)}};
  return {.method = "PATCH",
          .path = absl::StrCat("/apis/", quota.api_version, "/capacityquotas/",
                               kube::Escape(quota.meta.name), "/status"),
          .body = kube::Dump(patch),
          .content_type = "application/merge-patch+json",
          .lane = kube::Lane::kStatus};
}

}  // namespace plimsoll::autoscaler
