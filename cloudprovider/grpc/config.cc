#include <yaml-cpp/yaml.h>

#include <map>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "cloudprovider/grpc/endpoint.h"
#include "kube/duration.h"
#include "kube/small_file.h"
#include "kube/text.h"
#include "plimsoll/cloudprovider/plugin_client.h"

namespace plimsoll::cloudprovider {
namespace {

using Settings = std::map<std::string, std::string>;

// Other keys are ignored, as Cluster Autoscaler ignores them.
absl::StatusOr<Settings> ParseSettings(const std::string& text) {
  try {
    const YAML::Node root = YAML::Load(text);
    Settings settings;
    if (root.IsNull()) return settings;
    if (!root.IsMap()) {
      return absl::InvalidArgumentError("must be a mapping, such as \"address: localhost:8086\"");
    }
    for (const char* key : {"address", "cert", "key", "cacert", "grpc_timeout"}) {
      const YAML::Node value = root[key];
      if (!value || value.IsNull()) continue;
      if (!value.IsScalar()) return absl::InvalidArgumentError(absl::StrCat(key, ": must be text"));
      settings[key] = value.Scalar();
    }
    return settings;
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", error.mark.line + 1, ": ", Printable(error.msg)));
  }
}

absl::StatusOr<PluginConfig> ConfigFrom(Settings& settings) {
  PluginConfig config{.address = settings["address"]};
  if (config.address.empty()) return absl::InvalidArgumentError("address: is required");
  if (const auto peer = SplitPeerAddress(config.address); !peer.ok()) return peer.status();

  if (!settings["cert"].empty()) {
    config.tls = TlsFiles{settings["cert"], settings["key"], settings["cacert"]};
    if (const auto pems = ReadPems(*config.tls); !pems.ok()) return pems.status();
  }
  if (const auto text = settings.find("grpc_timeout"); text != settings.end()) {
    const std::optional<absl::Duration> timeout = kube::ParseDuration(text->second);
    if (!timeout || *timeout <= absl::ZeroDuration()) {
      return absl::InvalidArgumentError(absl::StrCat("grpc_timeout: ", Quote(text->second),
                                                     " must be a positive duration, such as 5s"));
    }
    config.timeout = *timeout;
  }
  return config;
}

absl::StatusOr<PluginConfig> ReadConfig(const std::string& path) {
  const absl::StatusOr<std::string> text = kube::ReadSmallFile(path, kMaxFileBytes);
  if (!text.ok()) return text.status();
  absl::StatusOr<Settings> settings = ParseSettings(*text);
  if (!settings.ok()) return settings.status();
  return ConfigFrom(*settings);
}

}  // namespace

absl::StatusOr<PluginConfig> LoadPluginConfig(const std::string& path) {
  absl::StatusOr<PluginConfig> config = ReadConfig(path);
  if (config.ok()) return config;
  return absl::InvalidArgumentError(absl::StrCat(Printable(path), ": ", config.status().message()));
}

}  // namespace plimsoll::cloudprovider
