#include "kube/client/exec_plugin.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/client/encode.h"

namespace plimsoll::kube {
namespace {

using Json = nlohmann::json;

std::string ExecInfo(const ExecConfig& exec, const ClusterConfig& cluster,
                     const std::string& authority_pem, bool interactive) {
  Json spec = {{"interactive", interactive}};
  if (exec.provides_cluster_info) {
    Json& info = spec["cluster"];
    info["server"] = cluster.server.ToString();
    if (!cluster.tls_server_name.empty()) info["tls-server-name"] = cluster.tls_server_name;
    if (cluster.skips_tls_verify) info["insecure-skip-tls-verify"] = true;
    if (!authority_pem.empty()) {
      info["certificate-authority-data"] = absl::Base64Escape(authority_pem);
    }
    if (!cluster.proxy_url.empty()) info["proxy-url"] = cluster.proxy_url;
    if (!cluster.exec_extension.empty()) info["config"] = Json::parse(cluster.exec_extension);
  }
  const Json request = {
      {"apiVersion", exec.api_version}, {"kind", "ExecCredential"}, {"spec", spec}};
  return Dump(request);
}

std::vector<std::string> Variables(const ExecConfig& exec, const std::string& info) {
  std::map<std::string, std::string> added = exec.env;
  added["KUBERNETES_EXEC_INFO"] = info;
  std::vector<std::string> variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string variable = *inherited;
    if (!added.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : added) variables.push_back(absl::StrCat(name, "=", value));
  return variables;
}

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

absl::StatusOr<pid_t> Spawn(const ExecConfig& exec, const std::string& info, bool interactive,
                            int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup release = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!interactive) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // The plugin must not inherit the signals that this process blocks.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> arguments = exec.args;
  arguments.insert(arguments.begin(), exec.command);
  std::vector<std::string> variables = Variables(exec, info);
  pid_t child = 0;
  const int error = posix_spawnp(&child, exec.command.c_str(), &actions, &attributes,
                                 Pointers(arguments).data(), Pointers(variables).data());
  if (error == 0) return child;
  const bool hints = error == ENOENT && !exec.install_hint.empty();
  return absl::UnauthenticatedError(std::generic_category().message(error) +
                                    (hints ? ". " + Printable(exec.install_hint) : ""));
}

absl::StatusOr<std::string> ReadOutput(int pipe, const Deadline& deadline, bool interactive) {
  constexpr int kPollMilliseconds = 100;
  std::string output;
  std::array<char, 4096> block;
  while (output.size() <= kMaxConfigBytes) {
    if (absl::Status status = MayWait(deadline, interactive); !status.ok()) return status;
    pollfd readable{.fd = pipe, .events = POLLIN};
    if (poll(&readable, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t size = read(pipe, block.data(), block.size());
    if (size == 0) return output;
    if (size > 0) output.append(block.data(), size);
  }
  return absl::UnauthenticatedError(absl::StrCat("printed over ", kMaxConfigBytes >> 20, " MiB"));
}

// Waits for `child` to exit, or kills it once `status` is a failure.
absl::Status Reap(pid_t child, absl::Status status, const Deadline& deadline, bool interactive) {
  int result = 0;
  while (status.ok() && waitpid(child, &result, WNOHANG) == 0) {
    absl::SleepFor(absl::Milliseconds(2));
    status = MayWait(deadline, interactive);
  }
  if (!status.ok()) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    return status;
  }
  if (result == 0) return absl::OkStatus();
  return absl::UnauthenticatedError(WIFEXITED(result)
                                        ? absl::StrCat("exited with status ", WEXITSTATUS(result))
                                        : absl::StrCat("ended by signal ", WTERMSIG(result)));
}

std::string TextAt(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

absl::StatusOr<ExecCredential> Decode(const std::string& output, const std::string& api_version) {
  Json answer = Json::parse(output, nullptr, false);
  if (TextAt(answer, "kind") != "ExecCredential" || TextAt(answer, "apiVersion") != api_version) {
    return absl::UnauthenticatedError("did not print an ExecCredential of " + api_version);
  }
  const Json& status = answer["status"];
  ExecCredential credential{.token = TextAt(status, "token"),
                            .certificate = TextAt(status, "clientCertificateData"),
                            .key = TextAt(status, "clientKeyData")};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return absl::UnauthenticatedError("must give a token, or both a certificate and its key");
  }
  const std::string expiry = TextAt(status, "expirationTimestamp");
  if (!expiry.empty() &&
      !absl::ParseTime(absl::RFC3339_full, expiry, &credential.expiry, nullptr)) {
    return absl::UnauthenticatedError("gave an expirationTimestamp that is not a time");
  }
  return credential;
}

absl::StatusOr<ExecCredential> Run(const ExecConfig& exec, const std::string& info,
                                   bool interactive, const Deadline& deadline) {
  if (!interactive && exec.interaction == ExecConfig::Interaction::kAlways) {
    return absl::UnauthenticatedError("needs a terminal, since its interactiveMode is Always");
  }
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) {
    return absl::UnauthenticatedError(std::generic_category().message(errno));
  }
  const absl::Cleanup closer = [&] { close(pipe[0]); };
  const absl::StatusOr<pid_t> child = Spawn(exec, info, interactive, pipe[1]);
  close(pipe[1]);
  if (!child.ok()) return child.status();

  const absl::StatusOr<std::string> output = ReadOutput(pipe[0], deadline, interactive);
  const absl::Status ended = Reap(*child, output.status(), deadline, interactive);
  if (!ended.ok()) return ended;
  return Decode(*output, exec.api_version);
}

}  // namespace

bool IsInteractive(const ExecConfig& exec) {
  return exec.interaction != ExecConfig::Interaction::kNever && isatty(STDIN_FILENO) == 1;
}

absl::Status MayWait(const Deadline& deadline, bool interactive) {
  absl::Status status = deadline.Check();
  return interactive && absl::IsDeadlineExceeded(status) ? absl::OkStatus() : status;
}

absl::StatusOr<ExecCredential> RunExecPlugin(const ExecConfig& exec, const ClusterConfig& cluster,
                                             const std::string& authority_pem,
                                             const Deadline& deadline) {
  const bool interactive = IsInteractive(exec);
  absl::StatusOr<ExecCredential> credential =
      Run(exec, ExecInfo(exec, cluster, authority_pem, interactive), interactive, deadline);
  if (credential.ok()) return credential;
  return absl::Status(
      credential.status().code(),
      absl::StrCat("exec plugin ", Quote(exec.command), ": ", credential.status().message()));
}

}  // namespace plimsoll::kube
