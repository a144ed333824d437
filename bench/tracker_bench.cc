// Quota evaluation, on a fleet like the `quotas` workload: 200 groups, nodes that nearly all differ
// by rack and cost centre, and selectors of every form.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/case.h"
#include "bench/peak_memory.h"
#include "kube/well_known.h"
#include "plimsoll/quota/tracker.h"
#include "quota/accounts.h"
#include "quota/charge_table.h"

namespace plimsoll::quota {
namespace {

using kube::Quantity;
using Operator = kube::Requirement::Operator;

constexpr int kGroups = 200;
constexpr int64_t kGiB = int64_t{1} << 30;
constexpr char kRack[] = "example.com/rack";
constexpr char kCostCentre[] = "example.com/cost-centre";
constexpr char kCanary[] = "example.com/canary";
constexpr char kAccelerator[] = "example.com/accelerator";
constexpr char kPool[] = "example.com/pool";
constexpr char kFamily[] = "example.com/family";
constexpr char kInstanceType[] = "node.kubernetes.io/instance-type";

struct Dimension {
  const char* key;
  int values;
};

constexpr Dimension kDimensions[] = {
    {kRack, 250}, {kCostCentre, 50},   {kCanary, 1},          {kAccelerator, 2},
    {kPool, 10},  {kInstanceType, 17}, {kube::kZoneLabel, 3}, {kube::kNodeGroupLabel, kGroups},
    {kFamily, 4},
};

std::string Value(int number) { return absl::StrCat("value-", number); }

class SimulatedNodes {
 public:
  SimulatedNodes(int64_t quota_count, int64_t node_count) {
    for (int i = 0; i < kGroups; ++i) templates.push_back(MakeTemplate(i));
    for (int i = 0; i < node_count; ++i) nodes.push_back(MakeNode(i));
    for (int i = 0; i < quota_count; ++i) quotas.push_back(MakeQuota(i));
  }

  // Includes the first query, since that is what does the counting.
  std::unique_ptr<Tracker> Track() const {
    auto tracker = std::make_unique<Tracker>(TrackerOptions{.gpu_label = kAccelerator});
    for (const kube::CapacityQuota& quota : quotas) tracker->SetQuota(quota);
    for (size_t i = 0; i < nodes.size(); ++i) tracker->SetNode(nodes[i], &templates[i % kGroups]);
    benchmark::DoNotOptimize(tracker->HeadroomFor(templates.front()));
    return tracker;
  }

  std::vector<kube::Node> templates, nodes;
  std::vector<kube::CapacityQuota> quotas;

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }

  static kube::Node MakeTemplate(int group) {
    const int type = group / 3 % 17;
    const int64_t cpus = int64_t{2} << (type % 5);
    kube::Node node{.meta = {.labels = {{kube::kNodeGroupLabel, Value(group)},
                                        {kube::kZoneLabel, Value(group % 3)},
                                        {kInstanceType, Value(type)},
                                        {kFamily, Value(type / 5)},
                                        {kPool, Value(group / 20)},
                                        {"kubernetes.io/arch", "amd64"},
                                        {"kubernetes.io/os", "linux"}}},
                    .capacity = {{kube::kCpu, Quantity::FromValue(cpus)},
                                 {kube::kMemory, Quantity::FromValue(cpus * kGiB << (type / 5))},
                                 {kube::kPods, Quantity::FromValue(110)}}};
    if (type >= 15) {
      node.meta.labels[kAccelerator] = Value(type - 15);
      node.capacity["nvidia.com/gpu"] = Quantity::FromValue(1);
    }
    return node;
  }

  kube::Node MakeNode(int number) {
    kube::Node node = templates[number % kGroups];
    node.meta.name = absl::StrCat("node-", number);
    node.meta.labels[kube::kHostnameLabel] = node.meta.name;
    node.meta.labels[kRack] = Value(Below(250));
    node.meta.labels[kCostCentre] = Value(Below(50));
    if (Below(20) == 0) node.meta.labels[kCanary] = Value(0);
    return node;
  }

  kube::Requirement MakeRequirement(Operator op, int most_values) {
    if (op == Operator::kExists || op == Operator::kDoesNotExist) {
      return {Below(2) == 0 ? kCanary : kAccelerator, op};
    }
    const Dimension& dimension = kDimensions[random_() % std::size(kDimensions)];
    kube::Requirement requirement{dimension.key, op};
    for (int i = Below(most_values); i >= 0; --i) {
      requirement.values.push_back(Value(Below(dimension.values)));
    }
    return requirement;
  }

  std::vector<kube::Requirement> MakeRequirements() {
    const auto label = [this] { return MakeRequirement(Operator::kIn, 1); };
    const int percent = Below(100);
    if (percent < 27) return {label()};
    if (percent < 40) return {label(), label()};
    if (percent < 55) return {label(), MakeRequirement(static_cast<Operator>(Below(4)), 4)};
    if (percent < 78) return {MakeRequirement(Operator::kIn, 4)};
    if (percent < 88) return {MakeRequirement(Operator::kNotIn, 4)};
    if (percent < 93) return {MakeRequirement(Operator::kExists, 0)};
    if (percent < 98) return {MakeRequirement(Operator::kDoesNotExist, 0)};
    return {};
  }

  kube::CapacityQuota MakeQuota(int number) {
    kube::CapacityQuota quota{.meta = {.name = absl::StrCat("quota-", number)},
                              .selector = {MakeRequirements()}};
    const int64_t limit = 40'000 + Below(40'000);
    const std::pair<const char*, int64_t> per_node[] = {
        {kube::kNodes, 1}, {kube::kCpu, 32}, {kube::kMemory, 128 * kGiB}};
    const int first = Below(3);
    for (int i = Below(3); i >= 0; --i) {
      const auto& [resource, amount] = per_node[(first + i) % 3];
      quota.soft[resource] = Quantity::FromValue(limit * amount);
    }
    return quota;
  }

  std::mt19937_64 random_{1};
};

void TrackerBuild(benchmark::State& state) {
  const bench::PeakMemory peak(state);
  const SimulatedNodes fleet(state.range(0), state.range(1));
  for (auto _ : state) {
    std::unique_ptr<Tracker> tracker = fleet.Track();
    state.PauseTiming();
    tracker.reset();
    state.ResumeTiming();
  }
}

// What a planner asks before it starts: a new tracker, its accounts and each group's charges.
void TrackerAccounts(benchmark::State& state) {
  const bench::PeakMemory peak(state);
  const SimulatedNodes fleet(state.range(0), state.range(1));
  std::vector<Variant> variants(kGroups);
  for (int i = 0; i < kGroups; ++i) variants[i].node = &fleet.templates[i];
  for (auto _ : state) {
    const std::unique_ptr<Tracker> tracker = fleet.Track();
    const Accounts accounts(*tracker);
    std::vector<uint32_t> all(accounts.All().size());
    std::iota(all.begin(), all.end(), 0);
    std::stable_sort(all.begin(), all.end(), [&](uint32_t a, uint32_t b) {
      return accounts.ResourceOf(a) < accounts.ResourceOf(b);
    });
    benchmark::DoNotOptimize(accounts.OfVariants(variants).ChargesTo(all, 0));
  }
}

void TrackerCheck(benchmark::State& state) {
  const bench::PeakMemory peak(state);
  const SimulatedNodes fleet(state.range(0), state.range(1));
  const std::unique_ptr<Tracker> tracker = fleet.Track();
  for (const kube::Node& node : fleet.templates) tracker->HeadroomFor(node);
  size_t next = 0;
  for (auto _ : state) {
    benchmark::DoNotOptimize(tracker->HeadroomFor(fleet.templates[next++ % kGroups]));
  }
}

// Takes a reservation and gives it back.
void TrackerReserve(benchmark::State& state) {
  const bench::PeakMemory peak(state);
  const SimulatedNodes fleet(state.range(0), state.range(1));
  const std::unique_ptr<Tracker> tracker = fleet.Track();
  size_t next = 0;
  for (auto _ : state) {
    benchmark::DoNotOptimize(tracker->Reserve(fleet.templates[next++ % kGroups], 1).index());
  }
}

// Each iteration is one event: a node leaves, or comes back.
void ChurnNodes(benchmark::State& state, const SimulatedNodes& fleet) {
  const std::unique_ptr<Tracker> tracker = fleet.Track();
  size_t event = 0;
  for (auto _ : state) {
    const size_t i = event / 2 % fleet.nodes.size();
    if (event++ % 2 == 0) {
      tracker->RemoveNode(fleet.nodes[i].meta.name);
    } else {
      tracker->SetNode(fleet.nodes[i], &fleet.templates[i % kGroups]);
    }
  }
}

void TrackerNodeEvent(benchmark::State& state) {
  const bench::PeakMemory peak(state);
  ChurnNodes(state, SimulatedNodes(state.range(0), state.range(1)));
}

// All but ten quotas also ask for a tenant that no node has.
void TrackerNodeEventBesideOtherQuotas(benchmark::State& state) {
  const bench::PeakMemory peak(state);
  SimulatedNodes fleet(state.range(0) + 10, state.range(1));
  for (size_t i = 10; i < fleet.quotas.size(); ++i) {
    fleet.quotas[i].selector.requirements.push_back(
        {"example.com/tenant", Operator::kIn, {fleet.quotas[i].meta.name}});
  }
  ChurnNodes(state, fleet);
}

void TrackerStatus(benchmark::State& state) {
  const bench::PeakMemory peak(state);
  const SimulatedNodes fleet(state.range(0), state.range(1));
  const std::unique_ptr<Tracker> tracker = fleet.Track();
  size_t next = 0;
  for (auto _ : state) {
    benchmark::DoNotOptimize(
        tracker->StatusOf(fleet.quotas[next++ % fleet.quotas.size()].meta.name));
  }
}

void AllSizes(bench::Case* benchmark) {
  benchmark->ArgNames({"quotas", "nodes"})
      ->ArgsProduct({{10, 100, 1'000, 10'000}, {100, 1'000, 5'000}})
      ->Unit(benchmark::kMicrosecond);
}

BENCHMARK(TrackerBuild)->Apply(AllSizes);
BENCHMARK(TrackerAccounts)->Apply(AllSizes);
BENCHMARK(TrackerCheck)->Apply(AllSizes);
BENCHMARK(TrackerReserve)->Apply(AllSizes);
BENCHMARK(TrackerNodeEvent)->Apply(AllSizes);
BENCHMARK(TrackerNodeEventBesideOtherQuotas)->Apply(AllSizes);
BENCHMARK(TrackerStatus)->Apply(AllSizes);

}  // namespace
}  // namespace plimsoll::quota
