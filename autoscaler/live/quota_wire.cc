#include "autoscaler/live/quota_wire.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kube/client/encode.h"

namespace plimsoll::autoscaler {
namespace {

using Json = nlohmann::json;

// A merge patch keeps the keys that it does not name.
Json ResourcesPatch(const kube::ResourceList& stored, const kube::ResourceList& wanted) {
  Json resources = Json::object();
  for (const auto& [name, amount] : stored) resources[name] = nullptr;
  for (const auto& [name, amount] : wanted) resources[name] = amount.ToString();
  return {{"resources", std::move(resources)}};
}

Json Encode(const kube::Condition& condition) {
  Json json = {{"type", condition.type},
               {"status", condition.status},
               {"reason", condition.reason},
               {"message", condition.message}};
  if (condition.last_transition) {
    json["lastTransitionTime"] =
        absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", *condition.last_transition, absl::UTCTimeZone());
  }
  if (condition.observed_generation != 0)
    json["observedGeneration"] = condition.observed_generation;
  return json;
}

}  // namespace

QuotaStatus MergeStatus(QuotaStatus counted, const QuotaStatus& stored, absl::Time now) {
  std::vector<kube::Condition> merged = stored.conditions;
  for (kube::Condition& ours : counted.conditions) {
    const auto old = std::find_if(merged.begin(), merged.end(), [&](const kube::Condition& other) {
      return other.type == ours.type;
    });
    if (old != merged.end() && old->status == ours.status) {
      ours.last_transition = old->last_transition;
    }
    if (!ours.last_transition) {
      ours.last_transition = absl::FromUnixSeconds(absl::ToUnixSeconds(now));
    }
    (old == merged.end() ? merged.emplace_back() : *old) = std::move(ours);
  }
  counted.conditions = std::move(merged);
  return counted;
}

kube::Call StatusPatch(const kube::CapacityQuota& quota, const QuotaStatus& stored,
                       const QuotaStatus& wanted) {
  Json status = {{"observedGeneration", quota.meta.generation},
                 {"used", ResourcesPatch(stored.used, wanted.used)}};
  if (!wanted.upcoming.empty()) {
    status["upcoming"] = ResourcesPatch(stored.upcoming, wanted.upcoming);
  } else if (!stored.upcoming.empty()) {
    status["upcoming"] = nullptr;
  }
  // A list is replaced whole, so sending it needlessly could undo a write that we have yet to see.
  if (wanted.conditions != stored.conditions) {
    for (const kube::Condition& condition : wanted.conditions) {
      status["conditions"].push_back(Encode(condition));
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

absl::StatusOr<bool> HasSupersetCrd(kube::Client& client, const std::string& api_version) {
  const std::string path = "/openapi/v3/apis/" + api_version;
  const absl::StatusOr<std::string> body =
      client.Send({.path = path, .lane = kube::Lane::kStatus, .timeout = absl::Seconds(5)});
  if (!body.ok()) return body.status();

  const std::string version = api_version.substr(api_version.find('/') + 1);
  try {
    const Json document = Json::parse(*body);
    const Json& schema = document.at("components")
                             .at("schemas")
                             .at(absl::StrCat("io.x-k8s.autoscaling.", version, ".CapacityQuota"));
    const Json& status = schema.at("properties").at("status");
    return status.contains(Json::json_pointer("/properties/upcoming")) ||
           status.value("x-kubernetes-preserve-unknown-fields", false);
  } catch (const Json::exception&) {
    return absl::InternalError(path + " does not describe the status of a CapacityQuota");
  }
}

}  // namespace plimsoll::autoscaler
