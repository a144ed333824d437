#include "cmd/loop/run.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/live/service.h"
#include "autoscaler/reporting/log.h"
#include "base/clock.h"
#include "cmd/flags/program.h"
#include "cmd/loop/logging.h"
#include "cmd/loop/provider.h"
#include "kube/manifest/node_group_files.h"
#include "kube/manifest/object_set.h"

namespace plimsoll::cli {
namespace {

// Under the 30 s that a pod is given by default.
constexpr unsigned kSecondsToStop = 20;

std::atomic<bool> stop_requested = false;

void RequestStop(int /*signal*/) {
  if (!stop_requested.exchange(true)) alarm(kSecondsToStop);
}

// As safe as a crash: the ledger has each call that is under way, and the Lease runs out.
void StopNow(int /*signal*/) {
  constexpr std::string_view kMessage =
      "plimsoll: stopping without waiting any longer for the plugin or the API server\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::_Exit(EXIT_FAILURE);
}

// By default glibc gives each of our 30 threads a heap, and each heap keeps the most that it ever
// held: a page of a list, or a scrape of the metrics.
void ShareHeaps() {
#ifdef __GLIBC__
  constexpr int kHeaps = 2;
  constexpr int kSpareBytes = 1 << 20;
  mallopt(M_ARENA_MAX, kHeaps);
  mallopt(M_TRIM_THRESHOLD, kSpareBytes);
#endif
}

void LogReading(const absl::Status& outcome) {
  using autoscaler::Severity;
  if (outcome.ok())
    return Log(Severity::kInfo, "the NodeGroup or price files changed, and were read again");
  Log(Severity::kWarning,
      absl::StrCat(outcome.message(),
                   ". The NodeGroups and prices that were last read still apply"));
}

absl::Status FollowFiles(const Settings& settings, autoscaler::LoopOptions& loop) {
  if (settings.files.empty() && settings.prices.empty()) return absl::OkStatus();
  absl::StatusOr<kube::NodeGroupFiles> opened =
      kube::NodeGroupFiles::Open(settings.files, LogReading, settings.prices);
  if (!opened.ok()) return opened.status();
  // Shared, since the options are copied for each term as leader.
  const auto files = std::make_shared<kube::NodeGroupFiles>(*std::move(opened));
  const auto read = [files] {
    const RealClock clock;
    kube::NodeGroupFiles::Groups groups = files->Current(clock.Now(), clock.Uptime());
    for (const std::string& warning : files->TakeWarnings())
      Log(autoscaler::Severity::kWarning, warning);
    return groups;
  };
  loop.declared_groups = read;
  loop.price_lists = [files, read] {
    read();
    return files->price_lists();
  };
  return absl::OkStatus();
}

// Only advice, so a server that is slow or down must not hold up the start.
void LogIdleRoll(kube::Client& client, const autoscaler::PlanOptions& options) {
  if (!options.replace.roll) return;
  const absl::StatusOr<std::string> list =
      client.Send({.path = "/api/v1/nodes?limit=1&labelSelector=" +
                           kube::Escape(kube::ToString(*options.replace.roll)),
                   .timeout = absl::Seconds(3),
                   .follows_retry_after = false});
  if (!list.ok()) return;
  const absl::StatusOr<kube::ObjectSet> found = kube::ParseObjectSet(*list, "nodes");
  if (!found.ok()) return;
  for (const std::string& warning : IdleRollWarnings(options, found->manifests.objects.nodes))
    Log(autoscaler::Severity::kWarning, warning);
}

void Extend(const loop::Extensions& extensions, autoscaler::LoopOptions& options) {
  options.own_quotas = extensions.quotas;
  options.plan.scale_up.own_expander = extensions.expander;
  if (!extensions.exclude_from_quotas) return;
  options.plan.exclude_from_quotas =
      [own = extensions.exclude_from_quotas, by_flag = options.plan.exclude_from_quotas](
          const kube::Node& node) { return own(node) || (by_flag && by_flag(node)); };
}

}  // namespace

std::vector<std::string> IdleRollWarnings(const autoscaler::PlanOptions& options,
                                          const std::vector<kube::Node>& nodes) {
  const std::optional<kube::Selector>& roll = options.replace.roll;
  const auto is_due = [&](const kube::Node& node) {
    return kube::Matches(*roll, node.meta.labels);
  };
  if (!roll || absl::c_any_of(nodes, is_due)) return {};
  return {absl::StrCat("--roll-nodes=", kube::ToString(*roll), " matches no node")};
}

absl::Status RunLive(const Settings& settings, const loop::Extensions& extensions) {
  ShareHeaps();
  StartLogging(settings);
  std::signal(SIGALRM, StopNow);
  for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, RequestStop);
  std::signal(SIGPIPE, SIG_IGN);

  autoscaler::LoopOptions loop = settings.loop;
  if (absl::Status read = FollowFiles(settings, loop); !read.ok()) return read;
  Extend(extensions, loop);
  const auto plugin = Connect(settings);
  if (!plugin.ok()) return plugin.status();
  cloudprovider::CloudProvider& cloud = *plugin != nullptr ? **plugin : *extensions.provider;
  const auto client = kube::Client::Create(settings.client);
  if (!client.ok()) return client.status();
  LogIdleRoll(**client, loop.plan);
  return autoscaler::Serve(**client, cloud, std::move(loop), settings.service, stop_requested);
}

}  // namespace plimsoll::cli

int plimsoll::loop::Main(int argc, char** argv, const Extensions& extensions) {
  return cli::RunProgram(
      {argv + 1, argv + argc},
      {.has_provider = extensions.provider != nullptr,
       .name = std::filesystem::path(argv[0]).filename()},
      [&](const cli::Settings& settings) { return cli::RunLive(settings, extensions); });
}
