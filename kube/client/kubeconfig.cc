#include "kube/client/kubeconfig.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <list>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/small_file.h"
#include "base/text.h"
#include "kube/document/limits.h"
#include "kube/document/settings.h"

namespace plimsoll::kube {
namespace {

constexpr char kExecV1[] = "client.authentication.k8s.io/v1";
constexpr char kExecV1Beta1[] = "client.authentication.k8s.io/v1beta1";
constexpr size_t kMaxExtensionBytes = size_t{128} << 10;

struct File {
  explicit File(const std::string& path)
      : settings(ReadSmallFile(path, kMaxConfigBytes), Printable(path)),
        folder(std::filesystem::path(path).parent_path()) {}

  Settings settings;
  std::filesystem::path folder;
};

// A cluster, user or context, and the folder where its relative paths start.
struct Entry {
  Field operator[](std::string_view key) const { return field[key]; }

  Field field;
  std::filesystem::path folder;
};

// A NUL would cut it short on its way to curl or a plugin.
std::string Text(Field field) {
  if (field.Text().find('\0') != std::string_view::npos) field.Invalid("must be text");
  return std::string(field.Text());
}

std::string PathIn(const Entry& entry, std::string_view key) {
  const std::string path = Text(entry[key]);
  // The folder must have a name, or "./plugin" would be looked for in PATH.
  return path.empty() ? "" : ((entry.folder.empty() ? "." : entry.folder) / path).string();
}

FileOrData Pem(const Entry& entry, const char* file, const char* data) {
  FileOrData pem{.file = PathIn(entry, file)};
  if (!absl::Base64Unescape(Text(entry[data]), &pem.data)) entry[data].Invalid("is not base64");
  if (!pem.file.empty() && !pem.data.empty())
    entry[file].Invalid(absl::StrCat("cannot be given with ", data));
  return pem;
}

std::optional<Url> ParseServer(const std::string& text, bool uses_tls) {
  if (text.find("://") != std::string::npos) return Url::Parse(text);
  return Url::Parse((uses_tls ? "https://" : "http://") + text);
}

ClusterConfig ReadCluster(const Entry& entry, bool has_client_certificate) {
  ClusterConfig cluster{
      .authority = Pem(entry, "certificate-authority", "certificate-authority-data"),
      .tls_server_name = Text(entry["tls-server-name"]),
      .skips_tls_verify = entry["insecure-skip-tls-verify"].Bool(),
      .proxy_url = Text(entry["proxy-url"])};
  if (cluster.skips_tls_verify && !cluster.authority.empty()) {
    entry["insecure-skip-tls-verify"].Invalid("cannot be given with a certificate authority");
  }
  const std::optional<Url> server =
      ParseServer(Text(entry["server"]),
                  has_client_certificate || cluster.skips_tls_verify || !cluster.authority.empty());
  if (!server) entry["server"].Invalid("must be an http or https URL");
  cluster.server = server.value_or(Url());

  const std::string& proxy = cluster.proxy_url;
  if (!proxy.empty() && (proxy.find("://") == std::string::npos || !ParseProxyUrl(proxy))) {
    entry["proxy-url"].Invalid("must be an http, https or socks5 URL");
  }
  for (const Field extension : entry["extensions"].Items()) {
    if (Text(extension["name"]) != "client.authentication.k8s.io/exec") continue;
    cluster.exec_extension = extension["extension"].Json();
    if (cluster.exec_extension.size() > kMaxExtensionBytes)
      extension["extension"].Invalid("is larger than an environment variable can be");
  }
  return cluster;
}

ExecConfig ReadExec(const Entry& entry) {
  ExecConfig exec{.api_version = Text(entry["apiVersion"]),
                  .command = Text(entry["command"]),
                  .install_hint = Text(entry["installHint"]),
                  .provides_cluster_info = entry["provideClusterInfo"].Bool()};
  if (exec.api_version != kExecV1 && exec.api_version != kExecV1Beta1) {
    entry["apiVersion"].Invalid(absl::StrCat("must be ", kExecV1, " or ", kExecV1Beta1));
  }
  if (exec.command.empty()) entry["command"].Invalid("is required");
  if (exec.command.find('/') != std::string::npos) exec.command = PathIn(entry, "command");
  for (const Field argument : entry["args"].Items()) exec.args.push_back(Text(argument));
  for (const Field variable : entry["env"].Items()) {
    if (Text(variable["name"]).empty()) variable["name"].Invalid("is required");
    exec.env[Text(variable["name"])] = Text(variable["value"]);
  }
  const std::string mode = Text(entry["interactiveMode"]);
  if (mode == "Never") {
    exec.interaction = ExecConfig::Interaction::kNever;
  } else if (mode == "Always") {
    exec.interaction = ExecConfig::Interaction::kAlways;
  } else if (mode != "IfAvailable" && (!mode.empty() || exec.api_version == kExecV1)) {
    entry["interactiveMode"].Invalid("must be Never, IfAvailable or Always");
  }
  return exec;
}

std::vector<std::string> ReadImpersonation(const Entry& entry) {
  std::vector<std::string> headers;
  const auto add = [&](const std::string& name, Field field) {
    const std::string value = Text(field);
    if (std::any_of(value.begin(), value.end(), absl::ascii_iscntrl)) {
      field.Invalid("must not have control characters");
    }
    if (!value.empty()) headers.push_back(absl::StrCat("Impersonate-", name, ": ", value));
  };
  add("User", entry["as"]);
  add("Uid", entry["as-uid"]);
  for (const Field group : entry["as-groups"].Items()) add("Group", group);
  for (const Field extra : entry["as-user-extra"].Members()) {
    for (const Field value : extra.Items()) add("Extra-" + Escape(extra.key()), value);
  }
  if (!headers.empty() && Text(entry["as"]).empty()) {
    entry["as"].Invalid("is required with as-uid, as-groups or as-user-extra");
  }
  return headers;
}

UserConfig ReadUser(const Entry& entry) {
  UserConfig user{.certificate = Pem(entry, "client-certificate", "client-certificate-data"),
                  .key = Pem(entry, "client-key", "client-key-data"),
                  .token = {.data = Text(entry["token"]), .file = PathIn(entry, "tokenFile")},
                  .username = Text(entry["username"]),
                  .password = Text(entry["password"]),
                  .impersonation = ReadImpersonation(entry)};
  if (!user.certificate.empty() && user.key.empty()) {
    entry["client-key"].Invalid("is required with a client certificate");
  }
  if (!user.token.empty() && !user.username.empty()) {
    entry["username"].Invalid("cannot be given with a token");
  }
  if (entry["exec"]) user.exec = ReadExec({entry["exec"], entry.folder});
  if (entry["auth-provider"]) {
    entry["auth-provider"].Invalid(user.exec ? "cannot be given with exec"
                                             : "is not supported; use an exec plugin");
  }
  return user;
}

// The cluster, user or context called `name`, from the first file that has one.
std::optional<Entry> Find(const std::list<File>& files, std::string_view kind,
                          const std::string& name) {
  const std::string list = std::string(kind) + "s";
  for (const File& file : files) {
    for (const Field item : file.settings.root()[list].Items(kMaxObjects)) {
      if (Text(item["name"]) == name) return Entry{item[kind], file.folder};
    }
  }
  return std::nullopt;
}

Config ReadContext(const std::list<File>& files, const Entry& context) {
  Config config;
  const std::string user_name = Text(context["user"]);
  if (const std::optional<Entry> user = Find(files, "user", user_name)) {
    config.user = ReadUser(*user);
  } else if (!user_name.empty()) {
    context["user"].Invalid("there is no user " + Quote(user_name));
  }
  const std::string cluster_name = Text(context["cluster"]);
  if (const std::optional<Entry> cluster = Find(files, "cluster", cluster_name)) {
    config.cluster = ReadCluster(*cluster, !config.user.certificate.empty());
  } else {
    context["cluster"].Invalid("there is no cluster " + Quote(cluster_name));
  }
  if (!config.cluster.server.IsSecure()) config.user = {};
  return config;
}

// NotFound if the files are sound, but lack the context.
absl::StatusOr<Config> FromFiles(const std::vector<std::string>& paths, std::string context_name) {
  std::list<File> files;
  for (const std::string& path : paths) {
    const Field root = files.emplace_back(path).settings.root();
    if (root && !root.IsMapping()) root.Invalid("is not a kubeconfig");
    if (context_name.empty()) context_name = Text(root["current-context"]);
  }
  const std::optional<Entry> context = Find(files, "context", context_name);
  Config config = context ? ReadContext(files, *context) : Config();
  for (const File& file : files) {
    if (!file.settings.status().ok()) return file.settings.status();
  }
  config.files = paths;
  config.context = context_name;
  if (context) return config;
  return absl::NotFoundError(Printable(absl::StrJoin(paths, ", ")) + ": " +
                             (context_name.empty() ? "current-context is not set"
                                                   : "there is no context " + Quote(context_name)));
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

// The name in upper case wins, unless it is empty.
std::string ProxyVariable(const char* name) {
  const std::string value = Variable(name);
  return value.empty() ? Variable(absl::AsciiStrToLower(name).c_str()) : value;
}

bool HasCredentials(const UserConfig& user) {
  return !user.certificate.empty() || !user.token.empty() || !user.username.empty() || user.exec;
}

absl::StatusOr<Config> FindConfig(const ClientOptions& options, const Environment& environment) {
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

}  // namespace

Environment Environment::OfProcess() {
  return {.kubeconfig = Variable("KUBECONFIG"),
          .home = Variable("HOME"),
          .service_host = Variable("KUBERNETES_SERVICE_HOST"),
          .service_port = Variable("KUBERNETES_SERVICE_PORT"),
          .proxies = {.https_proxy = ProxyVariable("HTTPS_PROXY"),
                      .http_proxy = ProxyVariable("HTTP_PROXY"),
                      .no_proxy = ProxyVariable("NO_PROXY")}};
}

absl::StatusOr<Config> LoadConfig(const ClientOptions& options, const Environment& environment) {
  absl::StatusOr<Config> config = FindConfig(options, environment);
  if (!config.ok()) return absl::InvalidArgumentError(config.status().message());
  const ClusterConfig& cluster = config->cluster;
  absl::StatusOr<std::string> proxy = cluster.proxy_url.empty()
                                          ? ProxyFor(cluster.server, environment.proxies)
                                          : ParseProxyUrl(cluster.proxy_url).value();
  if (!proxy.ok()) return proxy.status();
  config->proxy = *std::move(proxy);
  return config;
}

absl::StatusOr<Config> ReloadCredentials(Config config) {
  // A pipe, as in --kubeconfig=<(...), can be read only once.
  const auto is_pipe = [](const std::string& path) {
    std::error_code error;
    return std::filesystem::is_other(path, error);
  };
  if (config.files.empty() || std::any_of(config.files.begin(), config.files.end(), is_pipe))
    return config;
  // `kubectl config use-context` must not change who we are, but a new file may name things anew.
  absl::StatusOr<Config> read = FromFiles(config.files, config.context);
  if (absl::IsNotFound(read.status())) read = FromFiles(config.files, "");
  if (!read.ok()) return read;

  const std::string files = Printable(absl::StrJoin(config.files, ", "));
  if (read->cluster.server.ToString() != config.cluster.server.ToString()) {
    return absl::InvalidArgumentError(absl::StrCat(files, " now names the server ",
                                                   read->cluster.server.ToString(),
                                                   ", which needs a restart"));
  }
  if (HasCredentials(config.user) && !HasCredentials(read->user))
    return absl::InvalidArgumentError(files + " now has no credentials");
  if (!read->cluster.authority.empty()) config.cluster.authority = read->cluster.authority;
  config.user = std::move(read->user);
  return config;
}

}  // namespace plimsoll::kube
