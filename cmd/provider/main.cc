// plimsoll-provider: the simulated cloud as a gRPC plugin.
#include <csignal>
#include <iostream>
#include <string>
#include <variant>

#include "cloudprovider/clock.h"
#include "cmd/provider/flags.h"
#include "cmd/provider/load_cloud.h"

namespace plimsoll::provider {
namespace {

ExitCode Fail(const absl::Status& error, ExitCode code) {
  std::cerr << "plimsoll-provider: " << error.message() << '\n';
  return code;
}

absl::Status LoadFiles(const Flags& flags, cloudprovider::SimulatedCloud& cloud) {
  const absl::StatusOr<kube::Manifests> manifests = kube::LoadManifests(flags.files);
  if (!manifests.ok()) return manifests.status();
  for (const std::string& warning : manifests->warnings)
    std::cerr << "warning: " << warning << '\n';
  return LoadCloud(*manifests, cloud);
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

ExitCode Serve(const Flags& flags) {
  cloudprovider::RealClock clock;
  cloudprovider::SimulatedCloud cloud(clock, flags.cloud);
  if (const absl::Status loaded = LoadFiles(flags, cloud); !loaded.ok()) {
    return Fail(loaded, kBadInput);
  }
  const sigset_t stop_signals = BlockStopSignals();
  const auto server = cloudprovider::ServePlugin(cloud, flags.server);
  if (!server.ok()) {
    return Fail(server.status(), absl::IsUnavailable(server.status()) ? kCannotListen : kBadInput);
  }
  std::cout << "listening on " << (*server)->Address() << std::endl;

  int received = 0;
  sigwait(&stop_signals, &received);
  clock.StopSleeping();  // The server waits for calls that are hanging on purpose.
  return kDone;
}

}  // namespace
}  // namespace plimsoll::provider

int main(int argc, char** argv) {
  namespace provider = plimsoll::provider;
  const auto parsed = provider::ParseFlags(argc, argv);
  if (const auto* code = std::get_if<provider::ExitCode>(&parsed)) return *code;
  return provider::Serve(std::get<provider::Flags>(parsed));
}
