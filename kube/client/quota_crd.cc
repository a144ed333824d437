#include "kube/client/quota_crd.h"

#include <simdjson.h>

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/text.h"
#include "kube/manifest/kinds.h"
#include "kube/manifest/last_applied.h"

namespace plimsoll::kube {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element;

// Long enough for one answer to serve a whole list.
constexpr absl::Duration kAnswerLasts = absl::Seconds(2);

bool Is(simdjson::simdjson_result<element> value, std::string_view wanted) {
  std::string_view text;
  return value.get(text) == SUCCESS && text == wanted;
}

bool AllowsCreate(element resource) {
  simdjson::dom::array verbs;
  if (resource["verbs"].get(verbs) != SUCCESS) return true;
  for (element verb : verbs) {
    if (Is(element(verb), "create")) return true;
  }
  return false;
}

}  // namespace

// Other kinds share the group, so its being served does not say that quotas are.
absl::StatusOr<QuotaEndpoint> DiscoverQuotas(Client& client, absl::Duration timeout) {
  for (const std::string_view version : kQuotaVersions) {
    const std::string path = absl::StrCat("/apis/", ToAbsl(kQuotaGroup), "/", ToAbsl(version));
    const absl::StatusOr<std::string> body = client.Send({.path = path, .timeout = timeout});
    if (absl::IsNotFound(body.status())) continue;
    if (!body.ok()) return body.status();
    simdjson::dom::parser parser;
    simdjson::dom::array resources;
    if (parser.parse(*body)["resources"].get(resources) != SUCCESS) {
      return absl::InternalError(path + ": the API server's answer lists no resources");
    }
    for (const element resource : resources) {
      if (Is(resource["name"], "capacityquotas"))
        return QuotaEndpoint{path + "/capacityquotas", AllowsCreate(resource)};
    }
  }
  return QuotaEndpoint();
}

absl::StatusOr<QuotaCrd> FindQuotaCrd(Client& client, const std::string& api_version, Lane lane) {
  const std::string path = "/openapi/v3/apis/" + api_version;
  const absl::StatusOr<std::string> body =
      client.Send({.path = path, .lane = lane, .timeout = absl::Seconds(5)});
  if (!body.ok()) return body.status();

  const std::string pointer = absl::StrCat("/components/schemas/io.x-k8s.autoscaling.",
                                           api_version.substr(api_version.find('/') + 1),
                                           ".CapacityQuota/properties/status");
  simdjson::dom::parser parser;
  element status;
  if (parser.parse(*body).at_pointer(pointer).get(status) != SUCCESS) {
    return absl::InternalError(path + " does not describe the status of a CapacityQuota");
  }
  bool keeps_all = false;
  const auto has_usage = [&](const char* name) {
    return status["properties"]["used"]["properties"][name].error() == SUCCESS;
  };
  if ((status["x-kubernetes-preserve-unknown-fields"].get(keeps_all) == SUCCESS && keeps_all) ||
      has_usage("draDevices"))
    return QuotaCrd::kCurrent;
  if (has_usage(kPricePerHour)) return QuotaCrd::kWithoutDevices;
  return status["properties"]["upcoming"].error() == SUCCESS ? QuotaCrd::kWithoutPrices
                                                             : QuotaCrd::kUpstream;
}

LiveQuotaDecoder::LiveQuotaDecoder(Client& client, std::function<void(const std::string&)> warn)
    : client_(client), warn_(std::move(warn)) {}

CapacityQuota LiveQuotaDecoder::operator()(Field object) {
  CapacityQuota quota = DecodeQuota(object);
  const LastApplied applied = ReadLastApplied(object, quota);
  const ObjectMeta& meta = applied.quota.meta;
  if (!applied.adds_limits && !applied.adds_price_or_scope && !applied.adds_devices &&
      applied.unknown_field.empty()) {
    verdicts_.erase(meta.name);
    return quota;
  }

  Verdict& verdict = verdicts_[meta.name];
  if (verdict.uid != meta.uid || verdict.generation != meta.generation) {
    verdict = {meta.uid, meta.generation};
  }
  // Under a CRD that stores them, limits that are missing from a spec that has changed were taken
  // out by a patch. An upgrade of the CRD brings back none that were pruned before it.
  verdict.pruned =
      verdict.pruned || meta.generation <= 1 ||
      (applied.adds_limits && InstalledCrd(quota.api_version) == QuotaCrd::kUpstream) ||
      (applied.adds_price_or_scope &&
       InstalledCrd(quota.api_version) < QuotaCrd::kWithoutDevices) ||
      (applied.adds_devices && InstalledCrd(quota.api_version) < QuotaCrd::kCurrent);
  if (verdict.pruned) quota = applied.quota;
  if (quota.problem.empty()) quota.problem = applied.unknown_field;

  const std::string warning =
      !applied.unknown_field.empty() ? applied.unknown_field
      : verdict.pruned               ? kEnforcedAsLastApplied
                       : "its last-applied annotation has limits or a scope that its spec lacks. "
                         "The CRD would store them, so they count as removed, and are not enforced";
  if (std::exchange(verdict.warning, warning) != warning) {
    warn_(absl::StrCat("CapacityQuota/", Printable(meta.name), ": ", warning));
  }
  return quota;
}

QuotaCrd LiveQuotaDecoder::InstalledCrd(const std::string& api_version) {
  if (Uptime() >= ask_again_at_) {
    crd_ = FindQuotaCrd(client_, api_version, Lane::kUrgent).value_or(QuotaCrd::kUpstream);
    ask_again_at_ = Uptime() + kAnswerLasts;
  }
  return crd_;
}

}  // namespace plimsoll::kube
