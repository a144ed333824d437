// From flags and variables to a provider.
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "cloudprovider/clusterapi/clusterapi.h"

namespace plimsoll::clusterapi {

absl::StatusOr<DiscoverySpec> ParseDiscoverySpec(const std::string& text) {
  absl::string_view terms = text;
  if (!absl::ConsumePrefix(&terms, "clusterapi:"))
    return absl::InvalidArgumentError("must begin with clusterapi:");
  DiscoverySpec spec;
  for (const absl::string_view term : absl::StrSplit(terms, ',', absl::SkipWhitespace())) {
    std::pair<std::string, std::string> sides = absl::StrSplit(term, absl::MaxSplits('=', 1));
    auto& [key, value] = sides;
    absl::StripAsciiWhitespace(&key);
    absl::StripAsciiWhitespace(&value);
    std::string* field = key == "namespace"     ? &spec.namespace_name
                         : key == "clusterName" ? &spec.cluster_name
                                                : nullptr;
    // An empty value, as from a variable that is not set, would widen the search to all clusters.
    if (key.empty() || term.find('=') == term.npos || (field != nullptr && value.empty()))
      return absl::InvalidArgumentError(Quote(std::string(term)) + " must be KEY=VALUE");
    if (field == nullptr && spec.labels.emplace(key, value).second) continue;
    if (field == nullptr || !field->empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(key), " is given twice; repeat the flag to match either"));
    }
    *field = value;
  }
  return spec;
}

kube::ClientOptions ManagementClient(kube::ClientOptions workload, const std::string& cloud_config,
                                     bool authoritative) {
  if (cloud_config.empty() && !authoritative) return workload;
  return {.kubeconfig = cloud_config, .user_agent = std::move(workload.user_agent)};
}

absl::StatusOr<std::unique_ptr<cloudprovider::CloudProvider>> Connect(
    const kube::ClientOptions& management, const std::vector<std::string>& discovery) {
  Options options;
  for (const std::string& text : discovery) {
    absl::StatusOr<DiscoverySpec> spec = ParseDiscoverySpec(text);
    if (!spec.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--node-group-auto-discovery=", Printable(text), ": ", spec.status().message()));
    }
    options.discovery.push_back(*std::move(spec));
  }
  for (const auto& [name, field] : {std::pair("CAPI_GROUP", &options.api_group),
                                    {"CAPI_VERSION", &options.api_version},
                                    {"CAPI_SCALE_ZERO_DEFAULT_ARCH", &options.default_arch}}) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') *field = value;
  }
  absl::StatusOr<std::unique_ptr<kube::Client>> client = kube::Client::Create(management);
  if (client.ok()) return MakeProvider(*std::move(client), std::move(options));
  return absl::InvalidArgumentError(
      absl::StrCat("the management cluster: ", client.status().message()));
}

}  // namespace plimsoll::clusterapi
