// plimsoll-provider: the simulated cloud, or Cluster API, as a gRPC plugin.
#include <chrono>
#include <csignal>
#include <future>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/clock.h"
#include "cloudprovider/clusterapi/clusterapi.h"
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

// Until a signal comes. Calls `listening` once it is, and `stopping` before it waits for its calls.
ExitCode Serve(cloudprovider::CloudProvider& cloud, const Flags& flags,
               const sigset_t& stop_signals, absl::FunctionRef<void()> listening,
               absl::FunctionRef<void()> stopping) {
  const auto server = cloudprovider::ServePlugin(cloud, flags.server);
  if (!server.ok()) {
    return Fail(server.status(), absl::IsUnavailable(server.status()) ? kCannotListen : kBadInput);
  }
  listening();
  std::cout << "listening on " << (*server)->Address() << std::endl;
  int received = 0;
  sigwait(&stop_signals, &received);
  stopping();
  return kDone;
}

ExitCode ServeClusterApi(const Flags& flags) {
  const sigset_t stop_signals = BlockStopSignals();
  const auto cloud =
      clusterapi::Connect(clusterapi::ManagementClient(
                              {.kubeconfig = flags.kubeconfig, .user_agent = "plimsoll-provider"},
                              flags.cloud_config, flags.cloud_config_authoritative),
                          flags.discovery);
  if (!cloud.ok()) return Fail(cloud.status(), kBadInput);
  return Serve(
      **cloud, flags, stop_signals, [] {}, [] {});
}

ExitCode ServeSimulated(const Flags& flags) {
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
  // Only then, so that a provider that cannot listen changes nothing.
  const auto listening = [&] {
    if (registrar) registrar->Start();
  };
  // The server waits for calls that are hanging on purpose. What they add must not register.
  const auto stopping = [&] {
    if (client) client->Cancel(kube::Lane::kUrgent);
    clock.StopSleeping();
  };
  return Serve(cloud, flags, stop_signals, listening, stopping);
}

}  // namespace
}  // namespace plimsoll::provider

int main(int argc, char** argv) {
  namespace provider = plimsoll::provider;
  const auto flags = provider::ParseFlags({argv + 1, argv + argc});
  if (!flags.ok()) return provider::Fail(flags.status(), provider::kBadInput);
  std::cout << flags->answer;
  if (!flags->answer.empty()) return provider::kDone;
  return flags->cluster_api ? provider::ServeClusterApi(*flags) : provider::ServeSimulated(*flags);
}
