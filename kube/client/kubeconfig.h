// Where the API server is, and how to prove who we are.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/client/client.h"
#include "kube/client/proxy.h"
#include "kube/client/url.h"

namespace plimsoll::kube {

// The limit on a kubeconfig, a file that it names, and the output of an exec plugin.
inline constexpr size_t kMaxConfigBytes = size_t{16} << 20;

// Bytes that are given in place, or in a file that may change. The file wins.
struct FileOrData {
  std::string data;
  std::string file;

  bool empty() const { return data.empty() && file.empty(); }
};

struct ClusterConfig {
  Url server;
  FileOrData authority;
  std::string tls_server_name;
  bool skips_tls_verify = false;
  std::string proxy_url;
  std::string exec_extension;  // JSON for an exec plugin, or empty.
};

struct ExecConfig {
  enum class Interaction : uint8_t { kNever, kIfAvailable, kAlways };

  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  std::string install_hint;
  bool provides_cluster_info = false;
  Interaction interaction = Interaction::kIfAvailable;
};

struct UserConfig {
  FileOrData certificate;
  FileOrData key;
  FileOrData token;
  std::string username;
  std::string password;
  std::optional<ExecConfig> exec;
  std::vector<std::string> impersonation;  // Whole header lines.
};

struct Config {
  ClusterConfig cluster;
  UserConfig user;                 // Empty unless the server is https.
  std::string proxy;               // From proxy-url or the environment. Empty to go direct.
  std::vector<std::string> files;  // The kubeconfigs that it came from, if any, and its context.
  std::string context;
};

// What the process's surroundings say about its cluster.
struct Environment {
  std::string kubeconfig;  // $KUBECONFIG.
  std::string home;
  std::string service_host;
  std::string service_port;
  std::string service_account = "/var/run/secrets/kubernetes.io/serviceaccount";
  ProxyVariables proxies;

  static Environment OfProcess();
};

// Every error is InvalidArgument, and quotes no credential.
absl::StatusOr<Config> LoadConfig(const ClientOptions& options, const Environment& environment);

// `config` with the credentials and certificate authority that its kubeconfigs have now. Fails if
// they are broken, have lost the credentials, or are for another server.
absl::StatusOr<Config> ReloadCredentials(Config config);

}  // namespace plimsoll::kube
