#include "bench/dump_bench.h"

#include <benchmark/benchmark.h>
#include <simdjson.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "autoscaler/groups/sources.h"
#include "autoscaler/groups/usage.h"
#include "base/parallel.h"
#include "base/text.h"
#include "bench/case.h"
#include "bench/peak_memory.h"
#include "kube/manifest/loader.h"
#include "plimsoll/autoscaler/planner.h"

namespace plimsoll::bench {
namespace {

struct Dump {
  absl::Status FindGroups() {
    // As in `plan`. At the default time every node would seem to be still starting.
    cluster.now = absl::Now();
    auto groups = autoscaler::GroupsWithoutProvider(manifests, cluster.objects, {}, cluster.now);
    if (!groups.ok()) return groups.status();
    cluster.groups = *std::move(groups);
    return absl::OkStatus();
  }

  std::vector<const kube::Node*> Templates() const {
    std::vector<const kube::Node*> templates;
    for (const autoscaler::NodeGroup& group : cluster.groups) {
      if (group.node_template) templates.push_back(&*group.node_template);
    }
    return templates;
  }

  std::unique_ptr<quota::Tracker> Track() const {
    return autoscaler::TrackUsage(cluster, {.quotas_enabled = true});
  }

  autoscaler::ClusterState cluster;
  std::vector<kube::NodeGroupManifest> manifests;
};

absl::StatusOr<Dump> ReadDump(const std::string& path) {
  absl::StatusOr<kube::Manifests> read = kube::LoadManifests({path}, UsableCores());
  if (!read.ok()) return read.status();
  Dump dump{{.objects = std::move(read->objects)}, std::move(read->node_groups)};
  if (absl::Status status = dump.FindGroups(); !status.ok()) return status;
  return dump;
}

int Threads(const benchmark::State& state) { return static_cast<int>(state.range(0)); }

// The yardstick for loading: simdjson's DOM of text that is already in memory. A parser that is
// reused has its buffers, and so leaves out the cost of getting memory.
void ParseJson(benchmark::State& state, const std::string& path, bool reuse) {
  const PeakMemory peak(state);
  simdjson::padded_string text;
  if (simdjson::padded_string::load(path).get(text)) return state.SkipWithError("cannot read it");
  simdjson::dom::parser parser;
  if (reuse) benchmark::DoNotOptimize(parser.parse(text).error());
  for (auto _ : state) {
    benchmark::DoNotOptimize(parser.parse(text).error());
    if (reuse) continue;
    state.PauseTiming();
    parser = simdjson::dom::parser();
    ReleaseFreeMemory();
    state.ResumeTiming();
  }
}

// What `plimsoll plan` reports as loadSeconds.
void Load(benchmark::State& state, const std::string& path) {
  const PeakMemory peak(state);
  for (auto _ : state) {
    absl::StatusOr<kube::Manifests> manifests = kube::LoadManifests({path}, Threads(state));
    if (!manifests.ok()) return state.SkipWithError(manifests.status().ToString().c_str());
    state.PauseTiming();
    manifests = kube::Manifests();
    ReleaseFreeMemory();
    state.ResumeTiming();
  }
}

// What `plimsoll plan` reports as decideSeconds.
void Decide(benchmark::State& state, Dump& dump) {
  autoscaler::Plan plan;
  for (auto _ : state) {
    dump.FindGroups().IgnoreError();  // It worked when the dump was read.
    plan = autoscaler::MakePlan(dump.cluster, {.threads = Threads(state)});
  }
  state.counters["placed"] = static_cast<double>(plan.placements.size());
  state.counters["removed"] = static_cast<double>(plan.scale_downs.size());
}

// Includes the first check, since that is what does the counting.
void BuildTracker(benchmark::State& state, Dump& dump) {
  const kube::Node& node = *dump.Templates().front();
  for (auto _ : state) {
    std::unique_ptr<quota::Tracker> tracker = dump.Track();
    benchmark::DoNotOptimize(tracker->HeadroomFor(node));
    state.PauseTiming();
    tracker.reset();
    state.ResumeTiming();
  }
}

// Each group's template in turn, all of which the tracker has seen before.
void Check(benchmark::State& state, Dump& dump) {
  const std::vector<const kube::Node*> templates = dump.Templates();
  const std::unique_ptr<quota::Tracker> tracker = dump.Track();
  for (const kube::Node* node : templates) tracker->HeadroomFor(*node);
  size_t next = 0;
  for (auto _ : state) {
    benchmark::DoNotOptimize(tracker->HeadroomFor(*templates[next++ % templates.size()]));
  }
}

// The same where it has not: each iteration checks every template once, on a new tracker.
void FirstChecks(benchmark::State& state, Dump& dump) {
  const std::vector<const kube::Node*> templates = dump.Templates();
  std::unique_ptr<quota::Tracker> tracker;
  for (auto _ : state) {
    state.PauseTiming();
    tracker = dump.Track();
    tracker->HeadroomFor(kube::Node());
    state.ResumeTiming();
    for (const kube::Node* node : templates) benchmark::DoNotOptimize(tracker->HeadroomFor(*node));
  }
  state.counters["checks"] = static_cast<double>(templates.size());
}

// Registers one dump's cases. Those that need its objects share them, and the others let them go.
class Cases {
 public:
  explicit Cases(std::string path) : path_(std::move(path)) {
    std::filesystem::path file = std::filesystem::absolute(path_).lexically_normal();
    if (!file.has_filename()) file = file.parent_path();
    name_ = Printable((file.extension() == ".json" ? file.stem() : file.filename()).string());
  }

  template <typename... Args>
  auto* OnFile(const std::string& what, void (*run)(benchmark::State&, const std::string&, Args...),
               Args... args) const {
    return Add(what, [run, path = path_, args...](benchmark::State& state) {
      Held().reset();
      run(state, path, args...);
    });
  }

  auto* OnObjects(const std::string& what, void (*run)(benchmark::State&, Dump&)) const {
    return Add(what, [run, path = path_](benchmark::State& state) {
      auto& held = Held();
      if (!held || held->first != path) {
        held.reset();
        held.emplace(path, ReadDump(path));
      }
      if (!held->second.ok()) return state.SkipWithError(held->second.status().ToString().c_str());
      const PeakMemory peak(state);
      run(state, *held->second);
    });
  }

 private:
  static std::optional<std::pair<std::string, absl::StatusOr<Dump>>>& Held() {
    static std::optional<std::pair<std::string, absl::StatusOr<Dump>>> held;
    return held;
  }

  template <typename Run>
  Case* Add(const std::string& what, Run run) const {
    return benchmark::RegisterBenchmark((what + "/" + name_).c_str(), run)
        ->Unit(benchmark::kMillisecond)
        ->UseRealTime()
        ->MeasureProcessCPUTime();
  }

  std::string path_;
  std::string name_;
};

void OneThreadAndAll(Case* entry) {
  entry->ArgName("threads")->Arg(1);
  if (const int cores = UsableCores(); cores > 1) entry->Arg(cores);
}

bool IsOneJsonDocument(const std::string& path) {
  simdjson::dom::parser parser;
  return std::filesystem::is_regular_file(path) && parser.load(path).error() == simdjson::SUCCESS;
}

}  // namespace

absl::Status RegisterDump(const std::string& path) {
  if (std::error_code missing; path == "-" || std::filesystem::is_other(path, missing)) {
    return absl::InvalidArgumentError(Printable(path) +
                                      ": must be a file or a folder, as it is read many times");
  }
  const absl::StatusOr<Dump> dump = ReadDump(path);
  if (!dump.ok()) return dump.status();
  const kube::Objects& objects = dump->cluster.objects;
  if (objects.nodes.empty() && objects.pods.empty() && objects.quotas.empty()) {
    return absl::InvalidArgumentError(Printable(path) + ": has no nodes, pods or quotas");
  }

  const Cases cases(path);
  if (IsOneJsonDocument(path)) {
    cases.OnFile("Parse", ParseJson, /*reuse=*/false);
    cases.OnFile("ParseAgain", ParseJson, /*reuse=*/true);
  }
  cases.OnFile("Load", Load)->Apply(OneThreadAndAll);
  if (!objects.pods.empty()) cases.OnObjects("Decide", Decide)->Apply(OneThreadAndAll);
  if (!objects.quotas.empty() && !dump->Templates().empty()) {
    cases.OnObjects("TrackerBuild", BuildTracker);
    cases.OnObjects("TrackerCheck", Check)->Unit(benchmark::kMicrosecond);
    // Counting iterations by their timed part alone would build thousands of trackers.
    cases.OnObjects("TrackerFirstChecks", FirstChecks)->Iterations(3);
  }
  return absl::OkStatus();
}

}  // namespace plimsoll::bench
