#include "kube/client/kubeconfig.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/small_file.h"
#include "base/text.h"
#include "kube/client/kubeconfig_entry.h"

namespace plimsoll::kube {
namespace {

using Entry = KubeconfigEntry;

constexpr char kExecV1[] = "client.authentication.k8s.io/v1";
constexpr char kExecV1Beta1[] = "client.authentication.k8s.io/v1beta1";

std::optional<Url> ParseServer(const std::string& text, bool uses_tls) {
  if (text.find("://") != std::string::npos) return Url::Parse(text);
  return Url::Parse((uses_tls ? "https://" : "http://") + text);
}

ClusterConfig ReadCluster(const Entry& entry, bool has_client_certificate) {
  ClusterConfig cluster{.authority = entry.Pem("certificate-authority"),
                        .tls_server_name = entry.Text("tls-server-name"),
                        .skips_tls_verify = entry.Bool("insecure-skip-tls-verify"),
                        .proxy_url = entry.Text("proxy-url")};
  if (cluster.skips_tls_verify && !cluster.authority.empty()) {
    entry.Invalid("insecure-skip-tls-verify", "cannot be given with a certificate authority");
  }
  const std::optional<Url> server =
      ParseServer(entry.Text("server"),
                  has_client_certificate || cluster.skips_tls_verify || !cluster.authority.empty());
  if (!server) entry.Invalid("server", "must be an http or https URL");
  cluster.server = server.value_or(Url());

  const std::string& proxy = cluster.proxy_url;
  if (!proxy.empty() && !proxy.starts_with("socks5://") && !Url::Parse(proxy)) {
    entry.Invalid("proxy-url", "must be an http, https or socks5 URL");
  }
  for (const Entry& extension : entry.Maps("extensions")) {
    if (extension.Text("name") != "client.authentication.k8s.io/exec") continue;
    cluster.exec_extension = extension.Json("extension");
  }
  return cluster;
}

ExecConfig ReadExec(const Entry& entry) {
  ExecConfig exec{.api_version = entry.Text("apiVersion"),
                  .command = entry.Text("command"),
                  .args = entry.Texts("args"),
                  .install_hint = entry.Text("installHint"),
                  .provides_cluster_info = entry.Bool("provideClusterInfo")};
  if (exec.api_version != kExecV1 && exec.api_version != kExecV1Beta1) {
    entry.Invalid("apiVersion", absl::StrCat("must be ", kExecV1, " or ", kExecV1Beta1));
  }
  if (exec.command.empty()) entry.Invalid("command", "is required");
  if (exec.command.find('/') != std::string::npos) exec.command = entry.Path("command");
  for (const Entry& variable : entry.Maps("env")) {
    if (variable.Text("name").empty()) variable.Invalid("name", "is required");
    exec.env[variable.Text("name")] = variable.Text("value");
  }
  const std::string mode = entry.Text("interactiveMode");
  if (mode == "Never") {
    exec.interaction = ExecConfig::Interaction::kNever;
  } else if (mode == "Always") {
    exec.interaction = ExecConfig::Interaction::kAlways;
  } else if (mode != "IfAvailable" && (!mode.empty() || exec.api_version == kExecV1)) {
    entry.Invalid("interactiveMode", "must be Never, IfAvailable or Always");
  }
  return exec;
}

std::vector<std::string> ReadImpersonation(const Entry& entry) {
  std::vector<std::string> headers;
  const auto add = [&](const char* key, const std::string& name, const std::string& value) {
    if (std::any_of(value.begin(), value.end(), absl::ascii_iscntrl)) {
      entry.Invalid(key, "must not have control characters");
    }
    if (!value.empty()) headers.push_back(absl::StrCat("Impersonate-", name, ": ", value));
  };
  add("as", "User", entry.Text("as"));
  add("as-uid", "Uid", entry.Text("as-uid"));
  for (const std::string& group : entry.Texts("as-groups")) add("as-groups", "Group", group);
  const Entry extra = entry.Map("as-user-extra");
  for (const std::string& key : extra.Keys()) {
    for (const std::string& value : extra.Texts(key)) {
      add("as-user-extra", "Extra-" + Escape(key), value);
    }
  }
  if (!headers.empty() && entry.Text("as").empty()) {
    entry.Invalid("as", "is required with as-uid, as-groups or as-user-extra");
  }
  return headers;
}

UserConfig ReadUser(const Entry& entry) {
  UserConfig user{.certificate = entry.Pem("client-certificate"),
                  .key = entry.Pem("client-key"),
                  .token = {.data = entry.Text("token"), .file = entry.Path("tokenFile")},
                  .username = entry.Text("username"),
                  .password = entry.Text("password"),
                  .impersonation = ReadImpersonation(entry)};
  if (!user.certificate.empty() && user.key.empty()) {
    entry.Invalid("client-key", "is required with a client certificate");
  }
  if (!user.token.empty() && !user.username.empty()) {
    entry.Invalid("username", "cannot be given with a token");
  }
  if (entry.Has("exec")) user.exec = ReadExec(entry.Map("exec"));
  if (entry.Has("auth-provider")) {
    entry.Invalid("auth-provider",
                  user.exec ? "cannot be given with exec" : "is not supported; use an exec plugin");
  }
  return user;
}

absl::StatusOr<Entry> Open(const std::string& path, absl::Status& status) {
  const auto invalid = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(Printable(path), ": ", why));
  };
  const absl::StatusOr<std::string> text = ReadSmallFile(path, kMaxConfigBytes);
  if (!text.ok()) return invalid(text.status().message());
  // yaml-cpp can take a kilobyte for each of these, and certificates have none.
  constexpr int kMostMarks = 500'000;
  const auto is_mark = [](char c) {
    return std::string_view(",:-?[{").find(c) != std::string_view::npos;
  };
  if (std::count_if(text->begin(), text->end(), is_mark) > kMostMarks) {
    return invalid(absl::StrCat("has more than the limit of ", kMostMarks, " punctuation marks"));
  }
  try {
    const YAML::Node root = YAML::Load(*text);
    if (!root.IsMap() && !root.IsNull()) return invalid("is not a kubeconfig");
    // The folder must have a name, or "./plugin" would be looked for in PATH.
    const bool has_folder = std::filesystem::path(path).has_parent_path();
    return Entry(root, has_folder ? path : "./" + path, "", status);
  } catch (const YAML::Exception& error) {
    // The parser's own message can quote the text.
    return invalid(absl::StrCat("line ", error.mark.line + 1, ": is not valid YAML"));
  }
}

// The cluster, user or context called `name`, from the first file that has one.
std::optional<Entry> Find(const std::vector<Entry>& files, const std::string& kind,
                          const std::string& name) {
  for (const Entry& file : files) {
    for (const Entry& item : file.Maps(kind + "s")) {
      if (item.Text("name") == name) return item.Map(kind);
    }
  }
  return std::nullopt;
}

Config ReadContext(const std::vector<Entry>& files, const Entry& context) {
  Config config;
  const std::string user_name = context.Text("user");
  if (const std::optional<Entry> user = Find(files, "user", user_name)) {
    config.user = ReadUser(*user);
  } else if (!user_name.empty()) {
    context.Invalid("user", "there is no user " + Quote(user_name));
  }
  const std::string cluster_name = context.Text("cluster");
  if (const std::optional<Entry> cluster = Find(files, "cluster", cluster_name)) {
    config.cluster = ReadCluster(*cluster, !config.user.certificate.empty());
  } else {
    context.Invalid("cluster", "there is no cluster " + Quote(cluster_name));
  }
  if (!config.cluster.server.IsSecure()) config.user = {};
  return config;
}

absl::StatusOr<Config> FromFiles(const std::vector<std::string>& paths, std::string context_name) {
  absl::Status status;
  std::vector<Entry> files;
  for (const std::string& path : paths) {
    const absl::StatusOr<Entry> file = Open(path, status);
    if (!file.ok()) return file.status();
    files.push_back(*file);
    if (context_name.empty()) context_name = file->Text("current-context");
  }
  const std::optional<Entry> context = Find(files, "context", context_name);
  if (!context) {
    status.Update(absl::InvalidArgumentError(Printable(absl::StrJoin(paths, ", ")) + ": " +
                                             (context_name.empty()
                                                  ? "current-context is not set"
                                                  : "there is no context " + Quote(context_name))));
    return status;
  }
  Config config = ReadContext(files, *context);
  if (!status.ok()) return status;
  return config;
}

absl::StatusOr<Config> InCluster(const Environment& environment) {
  const std::optional<Url> server = Url::Parse(
      absl::StrCat("https://", AsUrlHost(environment.service_host), ":", environment.service_port));
  if (!server) {
    return absl::InvalidArgumentError(
        "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not make an address");
  }
  return Config{.cluster = {.server = *server,
                            .authority = {.file = environment.service_account + "/ca.crt"}},
                .user = {.token = {.file = environment.service_account + "/token"}}};
}

std::vector<std::string> KubectlFiles(const Environment& environment) {
  std::vector<std::string> paths = absl::StrSplit(environment.kubeconfig, ':', absl::SkipEmpty());
  if (paths.empty() && !environment.home.empty()) paths = {environment.home + "/.kube/config"};
  std::erase_if(paths, [](const std::string& path) {
    std::error_code error;
    return !std::filesystem::exists(path, error) && !error;
  });
  return paths;
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Environment Environment::OfProcess() {
  return {.kubeconfig = Variable("KUBECONFIG"),
          .home = Variable("HOME"),
          .service_host = Variable("KUBERNETES_SERVICE_HOST"),
          .service_port = Variable("KUBERNETES_SERVICE_PORT")};
}

absl::StatusOr<Config> LoadConfig(const ClientOptions& options, const Environment& environment) {
  if (!options.kubeconfig.empty()) return FromFiles({options.kubeconfig}, options.context);
  if (!options.server.empty()) {
    const std::optional<Url> server = ParseServer(options.server, false);
    if (!server) return absl::InvalidArgumentError("--kubernetes must be an http or https URL");
    return Config{.cluster = {.server = *server}};
  }
  if (options.like_kubectl) {
    const std::vector<std::string> paths = KubectlFiles(environment);
    if (!paths.empty()) return FromFiles(paths, options.context);
  }
  if (!options.context.empty()) {
    return absl::InvalidArgumentError("there is no kubeconfig to hold the context " +
                                      Quote(options.context) + "; give --kubeconfig");
  }
  if (!environment.service_host.empty() && !environment.service_port.empty()) {
    return InCluster(environment);
  }
  return absl::InvalidArgumentError(absl::StrCat("no cluster is configured: give --kubeconfig",
                                                 options.like_kubectl ? ", set KUBECONFIG" : "",
                                                 " or run in a pod"));
}

}  // namespace plimsoll::kube
