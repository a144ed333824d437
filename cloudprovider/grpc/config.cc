#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/small_file.h"
#include "base/text.h"
#include "cloudprovider/grpc/endpoint.h"
#include "kube/document/settings.h"
#include "plimsoll/cloudprovider/plugin_client.h"

namespace plimsoll::cloudprovider {
namespace {

constexpr size_t kMaxConfigBytes = size_t{64} << 10;
constexpr std::string_view kKeys[] = {"address", "cert", "key", "cacert", "grpc_timeout"};

PluginConfig Decode(kube::Field root) {
  // Other keys are ignored, as Cluster Autoscaler ignores them. But a typo could turn TLS off.
  for (const kube::Field member : root.Members()) {
    const std::string_view meant = NearestWord(member.key(), kKeys);
    if (!meant.empty() && member && !member.IsList() && !member.IsMapping() && !root[meant])
      member.Invalid("unknown key" + DidYouMean(meant));
  }
  const auto text = [&](std::string_view key) { return std::string(root[key].Text()); };
  PluginConfig config{.address = text("address")};
  root["address"].Required();
  // Whoever gives any of the three expects TLS.
  const TlsFiles tls{text("cert"), text("key"), text("cacert")};
  if (!tls.cert.empty() || !tls.key.empty() || !tls.cacert.empty()) config.tls = tls;
  if (const kube::Field timeout = root["grpc_timeout"]) {
    config.timeout = ParseDuration(text("grpc_timeout")).value_or(absl::ZeroDuration());
    if (config.timeout <= absl::ZeroDuration())
      timeout.Invalid(Quote(timeout.Text()) + " must be a positive duration, such as 5s");
  }
  return config;
}

}  // namespace

absl::StatusOr<PluginConfig> LoadPluginConfig(const std::string& path) {
  const kube::Settings file(ReadSmallFile(path, kMaxConfigBytes), Printable(path));
  PluginConfig config = Decode(file.root());
  if (!file.status().ok()) return file.status();
  absl::Status usable = ParsePeerAddress(config.address).status();
  if (config.tls) usable.Update(ReadClientPems(*config.tls).status());
  if (usable.ok()) return config;
  return absl::InvalidArgumentError(absl::StrCat(Printable(path), ": ", usable.message()));
}

}  // namespace plimsoll::cloudprovider
