#include "cmd/plimsoll/run.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>

#include "autoscaler/live/service.h"
#include "cmd/plimsoll/cluster.h"

namespace plimsoll::cli {
namespace {

// Cluster Autoscaler's chart passes --v=4, which must not log a line for every pod.
constexpr int32_t kDebugVerbosity = 5;

std::atomic<bool> stop_requested = false;

}  // namespace

absl::Status RunLive(const Settings& settings) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("plimsoll"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(settings.verbosity >= kDebugVerbosity ? spdlog::level::debug
                                                          : spdlog::level::info);
  for (const int signal : {SIGTERM, SIGINT})
    std::signal(signal, [](int) { stop_requested = true; });
  std::signal(SIGPIPE, SIG_IGN);

  const auto cloud = Connect(settings.cloud_config);
  if (!cloud.ok()) return cloud.status();
  const auto client = kube::Client::Create(settings.client);
  if (!client.ok()) return client.status();
  return autoscaler::Serve(**client, **cloud, settings.loop, settings.service, stop_requested);
}

}  // namespace plimsoll::cli
