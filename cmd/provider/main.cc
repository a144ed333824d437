// plimsoll-provider: the simulated cloud as a gRPC plugin.
#include <chrono>
#include <csignal>
#include <future>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/clock.h"
#include "cmd/provider/flags.h"
#include "cmd/provider/load_cloud.h"
#include "cmd/provider/node_api.h"
#include "cmd/provider/registrar.h"
#include "cmd/terminal/text.h"
#include "kube/client/client.h"

namespace plimsoll::provider {
namespace {

ExitCode Fail(const absl::Status& error, ExitCode code) {
  cli::Report("plimsoll-provider", std::string(error.message()));
  return code;
}

absl::Status LoadFiles(const Flags& flags, cloudprovider::SimulatedCloud& cloud) {
  const absl::StatusOr<kube::Manifests> manifests = kube::LoadManifests(flags.files);
  if (!manifests.ok()) return manifests.status();
  cli::Warn(manifests->warnings);
  return LoadCloud(*manifests, flags.groups, cloud);
}

// Threads inherit the mask, so this must come before the server starts any.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// Until its Nodes are known, a group's size would be too low. Returns false if told to stop.
bool AdoptWhenReachable(kube::Client& client, cloudprovider::SimulatedCloud& cloud,
                        const sigset_t& stop_signals, Warnings& warnings) {
  std::future<void> adopted = std::async(std::launch::async, [&] {
    while (true) {
      const absl::Status status = AdoptNodes(client, cloud);
      if (status.ok() || absl::IsCancelled(status)) return;
      warnings.Note(status);
      absl::SleepFor(kRetryInterval);
    }
  });
  const timespec no_wait{};
  while (adopted.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (sigtimedwait(&stop_signals, nullptr, &no_wait) > 0) {
      client.Cancel(kube::Lane::kUrgent);
      return false;
    }
  }
  return true;
}

ExitCode Serve(const Flags& flags) {
  RealClock clock;
  cloudprovider::SimulatedCloud cloud(clock, flags.cloud);
  if (const absl::Status loaded = LoadFiles(flags, cloud); !loaded.ok()) {
    return Fail(loaded, kBadInput);
  }
  const sigset_t stop_signals = BlockStopSignals();
  std::unique_ptr<kube::Client> client;
  Warnings warnings;
  std::optional<Registrar> registrar;
  if (!flags.kubeconfig.empty()) {
    auto created =
        kube::Client::Create({.kubeconfig = flags.kubeconfig, .user_agent = "plimsoll-provider"});
    if (!created.ok()) return Fail(created.status(), kBadInput);
    client = *std::move(created);
    if (!AdoptWhenReachable(*client, cloud, stop_signals, warnings)) return kDone;
    registrar.emplace(*client, cloud, flags.image, warnings);
  }
  const auto server = cloudprovider::ServePlugin(cloud, flags.server);
  if (!server.ok()) {
    return Fail(server.status(), absl::IsUnavailable(server.status()) ? kCannotListen : kBadInput);
  }
  // Only now, so that a provider that cannot listen changes nothing.
  if (registrar) registrar->Start();
  std::cout << "listening on " << (*server)->Address() << std::endl;

  int received = 0;
  sigwait(&stop_signals, &received);
  // The server waits for calls that are hanging on purpose. What they add must not register.
  if (client) client->Cancel(kube::Lane::kUrgent);
  clock.StopSleeping();
  return kDone;
}

}  // namespace
}  // namespace plimsoll::provider

int main(int argc, char** argv) {
  namespace provider = plimsoll::provider;
  const auto flags = provider::ParseFlags({argv + 1, argv + argc});
  if (!flags.ok()) return provider::Fail(flags.status(), provider::kBadInput);
  std::cout << flags->answer;
  return flags->answer.empty() ? provider::Serve(*flags) : provider::kDone;
}
