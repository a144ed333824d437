#include "cmd/plimsoll/check_provider.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/registry/instance_id.h"
#include "base/small_file.h"
#include "base/text.h"
#include "cloudprovider/check/check.h"
#include "cmd/loop/provider.h"
#include "cmd/plimsoll/print/check_wording.h"
#include "cmd/plimsoll/print/documents.h"
#include "cmd/plimsoll/print/output.h"
#include "cmd/plimsoll/print/tables.h"
#include "cmd/terminal/text.h"
#include "kube/manifest/loader.h"
#include "plimsoll/cloudprovider/plugin_server.h"

namespace plimsoll::cli {
namespace {

std::atomic<bool> interrupted = false;

void Interrupt(int /*signal*/) {
  const bool again = interrupted.exchange(true);
  const std::string_view message =
      again ? "\nerror: stopped before the group was put back: check it by hand\n"
            : "\nnote: putting the group back first; interrupt again to leave it as it is\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  if (again) std::_Exit(EXIT_FAILURE);
}

// Once machines are asked for, dying would leave them running. It then takes a second signal.
void SurviveOneSignal() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, Interrupt);
  std::signal(SIGPIPE, SIG_IGN);
}

check::Options OptionsFor(const Settings& settings) {
  check::Options options{.read_timeout = settings.read_timeout,
                         .exercise = {.group = settings.exercise_group,
                                      .timeout = settings.exercise_timeout,
                                      .settle_time = settings.loop.health.cloud_settle_time}};
  options.canonical_id = autoscaler::CanonicalId;
  options.exercise.interrupted = [] { return interrupted.load(); };
  options.exercise.announce = [&settings](const check::Mutation& call) {
    SurviveOneSignal();
    Report("note",
           absl::StrCat("group ", settings.exercise_group, ": sending ", DescribeCall(call)));
  };
  return options;
}

absl::StatusOr<std::vector<kube::Node>> LoadNodes(const Settings& settings) {
  if (settings.files.empty()) return std::vector<kube::Node>();
  absl::StatusOr<kube::Manifests> manifests = kube::LoadManifests(settings.files);
  if (!manifests.ok()) return manifests.status();
  Warn(manifests->warnings);
  if (manifests->objects.nodes.empty()) Report("warning", "the input has no Node");
  return std::move(manifests->objects.nodes);
}

// `name` is what the report calls it.
absl::Status Check(const cloudprovider::PluginConfig& config, const std::string& name,
                   const Settings& settings) {
  const absl::StatusOr<std::vector<kube::Node>> nodes = LoadNodes(settings);
  if (!nodes.ok()) return nodes.status();

  RealClock clock;
  const absl::StatusOr<check::Report> report =
      check::CheckPlugin(config, *nodes, OptionsFor(settings), clock);
  if (!report.ok()) {
    const char* flag = settings.exercise_group.empty() ? "" : "--exercise-group: ";
    return absl::InvalidArgumentError(absl::StrCat(flag, report.status().message()));
  }
  absl::Status written = PrintAs(settings.format, ShowCheck, PrintCheck, name, *report);
  if (report->Count(check::Severity::kError) == 0) return written;
  return absl::UnavailableError(absl::StrCat("plugin ", name, ": ", DescribeFailure(*report)));
}

// The checks read the wire, so it is served for them, on a socket that only this user can reach.
absl::Status CheckBuiltIn(const Settings& settings) {
  const auto provider = Connect(settings);
  if (!provider.ok()) return provider.status();
  if (const absl::Status read = (*provider)->Refresh(); !read.ok())
    return absl::UnavailableError(read.message());
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "plimsoll-XXXXXX";
  if (!error && mkdtemp(folder.data()) == nullptr) error = LastError();
  if (error) return absl::UnavailableError("cannot make a temporary folder: " + error.message());
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(folder, error); };
  const auto server =
      cloudprovider::ServePlugin(**provider, {.address = "unix:" + folder + "/socket"});
  if (!server.ok()) return server.status();
  return Check({.address = (*server)->Address()}, "clusterapi", settings);
}

}  // namespace

absl::Status RunCheckProvider(const Settings& settings) {
  if (settings.cluster_api.chosen) return CheckBuiltIn(settings);
  const auto config = cloudprovider::LoadPluginConfig(settings.cloud_config);
  return config.ok() ? Check(*config, config->address, settings) : config.status();
}

}  // namespace plimsoll::cli
