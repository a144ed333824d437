// One cycle of the control loop after a pod has changed, with the cloud in the same process.

#include <benchmark/benchmark.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "autoscaler/control/loop.h"
#include "autoscaler/simulation/virtual_clock.h"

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

// It answers at once, so that the time is the loop's. Its groups are full, and it never changes.
struct FixedCloud final : cloudprovider::CloudProvider {
  absl::StatusOr<std::vector<cloudprovider::Group>> NodeGroups() override { return groups; }
  absl::StatusOr<std::optional<cloudprovider::Group>> NodeGroupForNode(
      const cloudprovider::NodeRef& /*node*/) override {
    return std::nullopt;
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    return static_cast<int32_t>(instances[group].size());
  }
  absl::StatusOr<std::vector<cloudprovider::Instance>> Instances(
      const std::string& group) override {
    return instances[group];
  }
  absl::Status IncreaseSize(const std::string& /*group*/, int32_t /*delta*/) override {
    return absl::UnimplementedError("fixed");
  }
  absl::Status DeleteNodes(const std::string& /*group*/,
                           const std::vector<cloudprovider::NodeRef>& /*nodes*/) override {
    return absl::UnimplementedError("fixed");
  }
  absl::Status DecreaseTargetSize(const std::string& /*group*/, int32_t /*delta*/) override {
    return absl::UnimplementedError("fixed");
  }

  std::vector<cloudprovider::Group> groups;
  std::map<std::string, std::vector<cloudprovider::Instance>> instances;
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

// The nodes are three quarters full.
void Fill(int nodes, WatchedCluster& cluster, FixedCloud& cloud) {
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
      cloud.instances[name].push_back({node.provider_id, cloudprovider::Instance::State::kRunning});
      for (int i = 0; i < kPodsPerNode; ++i) {
        const auto serial = static_cast<int>(cluster.state.objects.pods.size());
        const std::string pod = absl::StrCat("pod-", serial);
        cluster.pods.Put(pod, MakePod(pod, serial % apps, 500, node.meta.name));
      }
    }
    cloud.groups.push_back({name, 0, nodes / kGroups});
  }
}

// With a pod `pending` that can get no node, each cycle plans. Cycles that are `seconds` apart also
// do what is periodic, such as looking for nodes to remove.
void Cycle(benchmark::State& state) {
  autoscaler::simulation::VirtualClock clock(absl::FromUnixSeconds(1'800'000'000));
  FixedCloud cloud;
  WatchedCluster cluster;
  Fill(static_cast<int>(state.range(0)), cluster, cloud);
  if (state.range(1) != 0) cluster.pods.Put("stuck", MakePod("stuck", 0, 10'000, ""));
  const autoscaler::LoopOptions defaults;
  autoscaler::Loop loop(cluster, cloud, clock, defaults, {false, true, 1, ""});
  const auto run = [&] {
    if (!cluster.pods.Erase("extra")) cluster.pods.Put("extra", MakePod("extra", 0, 500, "node-0"));
    clock.SleepUntil(clock.Now() + absl::Seconds(state.range(2)));
    if (!loop.RunOnce().ok()) state.SkipWithError("a cycle failed");
  };
  for (int warm_up = 0; warm_up < 3; ++warm_up) run();
  if (loop.status() == nullptr || loop.status()->groups.back().spec.members.empty() ||
      loop.status()->unschedulable_pods != state.range(1))
    return state.SkipWithError("the loop does not see the cluster");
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
