#include <yaml-cpp/yaml.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/duration.h"
#include "base/small_file.h"
#include "base/text.h"
#include "cloudprovider/grpc/endpoint.h"
#include "kube/yaml_merges.h"
#include "plimsoll/cloudprovider/plugin_client.h"

namespace plimsoll::cloudprovider {
namespace {

using Settings = std::map<std::string, std::string>;

// yaml-cpp can take a thousand times a file's size in memory.
constexpr size_t kMaxConfigBytes = size_t{64} << 10;
constexpr std::string_view kKeys[] = {"address", "cert", "key", "cacert", "grpc_timeout"};

// Other keys are ignored, as Cluster Autoscaler ignores them. But a slip could turn TLS off.
absl::StatusOr<Settings> SettingsIn(const YAML::Node& root) {
  if (!root.IsMap()) {
    return absl::InvalidArgumentError("must be a mapping, such as \"address: localhost:8086\"");
  }
  std::map<std::string, YAML::Node> members;
  for (const YAML::Node& map : kube::WithMerged(root)) {
    for (const auto& member : map) members.emplace(member.first.Scalar(), member.second);
  }
  Settings settings;
  for (const auto& [key, value] : members) {
    const std::string meant(NearestWord(key, kKeys));
    if (meant.empty() || value.IsNull()) continue;
    if (meant == key) {
      if (!value.IsScalar()) return absl::InvalidArgumentError(key + ": must be text");
      settings[key] = value.Scalar();
    } else if (value.IsScalar() && !members.contains(meant)) {
      return absl::InvalidArgumentError(Printable(key) + ": unknown key" + DidYouMean(meant));
    }
  }
  return settings;
}

// YAML::Load reads only the first document, and LoadAll never ends on a stray comma.
std::string WithoutEmptyDocuments(const std::string& text) {
  std::vector<absl::string_view> lines =
      absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n');
  for (absl::string_view& line : lines) {
    const absl::string_view bare = absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (!bare.empty() && bare != "---") break;
    line = "";
  }
  return absl::StrJoin(lines, "\n");
}

absl::StatusOr<Settings> ParseSettings(const std::string& text) {
  try {
    const YAML::Node root = YAML::Load(WithoutEmptyDocuments(text));
    return root.IsNull() ? Settings() : SettingsIn(root);
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", error.mark.line + 1, ": ", Printable(error.msg)));
  }
}

absl::StatusOr<PluginConfig> ConfigFrom(Settings& settings) {
  PluginConfig config{.address = settings["address"]};
  if (config.address.empty()) return absl::InvalidArgumentError("address: is required");
  if (const auto peer = SplitPeerAddress(config.address); !peer.ok()) return peer.status();

  // Whoever gives any of the three expects TLS.
  if (!settings["cert"].empty() || !settings["key"].empty() || !settings["cacert"].empty()) {
    config.tls = TlsFiles{settings["cert"], settings["key"], settings["cacert"]};
    if (const auto pems = ReadClientPems(*config.tls); !pems.ok()) return pems.status();
  }
  if (const auto text = settings.find("grpc_timeout"); text != settings.end()) {
    const std::optional<absl::Duration> timeout = ParseDuration(text->second);
    if (!timeout || *timeout <= absl::ZeroDuration()) {
      return absl::InvalidArgumentError(absl::StrCat("grpc_timeout: ", Quote(text->second),
                                                     " must be a positive duration, such as 5s"));
    }
    config.timeout = *timeout;
  }
  return config;
}

absl::StatusOr<PluginConfig> ReadConfig(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadSmallFile(path, kMaxConfigBytes);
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
