// plimsoll-bench [--benchmark_...] [DUMP...] times the tracker, and the planner on each dump.

#include <benchmark/benchmark.h>

#include <filesystem>
#include <string>
#include <thread>
#include <utility>

#include "autoscaler/groups/sources.h"
#include "kube/manifest/loader.h"
#include "plimsoll/autoscaler/planner.h"

namespace plimsoll {
namespace {

int Threads(const benchmark::State& state) { return static_cast<int>(state.range(0)); }

void Load(benchmark::State& state, const std::string& path) {
  for (auto _ : state) {
    absl::StatusOr<kube::Manifests> manifests = kube::LoadManifests({path}, Threads(state));
    if (!manifests.ok()) return state.SkipWithError(manifests.status().ToString().c_str());
    state.PauseTiming();
    manifests = kube::Manifests();
    state.ResumeTiming();
  }
}

// What `plimsoll plan` reports as decideSeconds.
void Decide(benchmark::State& state, const std::string& path) {
  absl::StatusOr<kube::Manifests> manifests = kube::LoadManifests({path}, Threads(state));
  if (!manifests.ok()) return state.SkipWithError(manifests.status().ToString().c_str());
  autoscaler::ClusterState cluster = {.objects = std::move(manifests->objects)};
  autoscaler::Plan plan;
  for (auto _ : state) {
    auto groups =
        manifests->node_groups.empty()
            ? autoscaler::GroupsFromPoolLabels(cluster.objects.nodes, {})
            : autoscaler::GroupsFromManifests(manifests->node_groups, cluster.objects.nodes, {});
    if (!groups.ok()) return state.SkipWithError(groups.status().ToString().c_str());
    cluster.groups = *std::move(groups);
    plan = autoscaler::MakePlan(cluster, {.threads = Threads(state)});
  }
  state.counters["placed"] = static_cast<double>(plan.placements.size());
  state.counters["removed"] = static_cast<double>(plan.scale_downs.size());
}

void Register(const std::string& path) {
  const std::string name = std::filesystem::path(path).stem().string();
  for (const auto& [prefix, run] :
       {std::make_pair("Load/", &Load), std::make_pair("Decide/", &Decide)}) {
    auto* entry = benchmark::RegisterBenchmark((prefix + name).c_str(), run, path);
    entry->ArgName("threads")->Arg(1)->Unit(benchmark::kMillisecond)->UseRealTime();
    if (std::thread::hardware_concurrency() > 1) entry->Arg(std::thread::hardware_concurrency());
  }
}

}  // namespace
}  // namespace plimsoll

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (int i = 1; i < argc; ++i) plimsoll::Register(argv[i]);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
