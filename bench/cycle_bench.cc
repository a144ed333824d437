// One cycle of the control loop after a pod has changed, with the cloud in the same process.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "autoscaler/control/loop.h"
#include "autoscaler/simulation/virtual_clock.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "kube/client/informer.h"
#include "kube/well_known.h"

namespace plimsoll::bench {
namespace {

constexpr int kGroups = 20;
constexpr int kPodsPerNode = 30;
constexpr int kPodsPerApp = 150;

// It takes every write, and keeps only the ledger.
struct WatchedCluster final : autoscaler::Cluster {
  Observation Observe() override {
    return {&state, changes.pods.mark(), absl::OkStatus(), &changes.pods, changes.major};
  }
  absl::Status EditNode(const std::string& /*name*/,
                        const autoscaler::NodeEdit& /*edit*/) override {
    return absl::OkStatus();
  }
  absl::Status Evict(const kube::Pod& /*pod*/, int64_t /*grace*/) override {
    return absl::OkStatus();
  }
  absl::Status Nominate(const kube::Pod& /*pod*/, const std::string& /*node*/) override {
    return absl::OkStatus();
  }
  void Steer(const std::vector<autoscaler::Nomination>& /*nominations*/) override {}
  absl::Status UpdateStatus(const autoscaler::StatusUpdate& /*object*/) override {
    return absl::OkStatus();
  }
  absl::StatusOr<std::string> ReadLedger() override { return ledger; }
  absl::Status WriteLedger(const std::string& /*expected*/, const std::string& text) override {
    ledger = text;
    return absl::OkStatus();
  }
  void Record(autoscaler::Event /*event*/) override {}

  autoscaler::ClusterState state;
  kube::StoreChanges changes;
  kube::Store<kube::Pod> pods{state.objects.pods, &changes};
  std::string ledger;
};

kube::Pod MakePod(const std::string& name, int app, int64_t millicores, const std::string& node) {
  const std::string owner = absl::StrCat("app-", app);
  kube::Pod pod = {.meta = {.name = name, .namespace_name = "shop", .labels = {{"app", owner}}}};
  pod.meta.controller = kube::OwnerReference{"ReplicaSet", owner};
  pod.spec.containers.emplace_back().requests = {
      {kube::kCpu, kube::Quantity::FromMilli(millicores)},
      {kube::kMemory, kube::Quantity::FromValue(int64_t{256 + app} << 20)}};
  pod.node_name = node;
  pod.marked_unschedulable = node.empty();
  pod.phase = node.empty() ? kube::Pod::Phase::kPending : kube::Pod::Phase::kRunning;
  return pod;
}

// Groups that are at their maximum size, of nodes that are three quarters full.
absl::Status Fill(int nodes, WatchedCluster& cluster, cloudprovider::SimulatedCloud& cloud) {
  const int apps = nodes * kPodsPerNode / kPodsPerApp;
  for (int group = 0; group < kGroups; ++group) {
    const std::string name = absl::StrCat("group-", group);
    kube::Node model = {.meta = {.labels = {{kube::kNodeGroupLabel, name}}}};
    model.allocatable = model.capacity = {{kube::kCpu, kube::Quantity::FromValue(20)},
                                          {kube::kMemory, kube::Quantity::FromValue(64LL << 30)},
                                          {kube::kPods, kube::Quantity::FromValue(110)}};
    std::vector<kube::Node> members(nodes / kGroups, model);
    for (kube::Node& node : members) {
      node.meta.name = absl::StrCat("node-", cluster.state.objects.nodes.size());
      node.meta.labels[kube::kHostnameLabel] = node.meta.name;
      node.provider_id = "bench://" + node.meta.name;
      cluster.state.objects.nodes.push_back(node);
      for (int i = 0; i < kPodsPerNode; ++i) {
        const auto serial = static_cast<int>(cluster.state.objects.pods.size());
        const std::string pod = absl::StrCat("pod-", serial);
        cluster.pods.Put(pod, MakePod(pod, serial % apps, 500, node.meta.name));
      }
    }
    if (absl::Status added = cloud.AddGroup({{name, 0, nodes / kGroups}, model, 1.0}, members);
        !added.ok())
      return added;
  }
  return absl::OkStatus();
}

// With a pod `pending` that can get no node, each cycle plans. Cycles that are `seconds` apart also
// do what is periodic, such as looking for nodes to remove.
void Cycle(benchmark::State& state) {
  autoscaler::simulation::VirtualClock clock(absl::FromUnixSeconds(1'800'000'000));
  cloudprovider::SimulatedCloud cloud(clock, {});
  WatchedCluster cluster;
  if (!Fill(static_cast<int>(state.range(0)), cluster, cloud).ok())
    return state.SkipWithError("the cloud refuses the groups");
  if (state.range(1) != 0) cluster.pods.Put("stuck", MakePod("stuck", 0, 10'000, ""));
  const autoscaler::LoopOptions defaults;
 autoscaler::Loop loop(cluster, cloud, clock, defaults, {false, true, 1, ""});
  const auto run = [&] {
    if (!cluster.pods.Erase("extra")) cluster.pods.Put("extra", MakePod("extra", 0, 500, "node-0"));
    clock.SleepUntil(clock.Now() + absl::Seconds(state.range(2)));
    if (!loop.RunOnce().ok()) state.SkipWithError("a cycle failed");
  };
  for (int warm_up = 0; warm_up < 3; ++warm_up) run();
  for ([[maybe_unused]] auto iteration : state) run();
}

BENCHMARK(Cycle)
    ->ArgNames({"nodes", "pending", "seconds"})
    ->ArgsProduct({{500, 5000}, {0, 1}, {0, 10}})
    ->Iterations(180)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

}  // namespace
}  // namespace plimsoll::bench
