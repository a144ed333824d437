// Random clusters whose groups have variants, held by brute force to the worst that may come.
#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "autoscaler/groups/node_traits.h"
#include "autoscaler/groups/usage.h"
#include "autoscaler/groups/variant_forecast.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"
#include "tests/support/plans.h"
#include "tests/support/random_cluster.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::story {
namespace {

using autoscaler::ClusterState;
using autoscaler::NodeVariant;
using NodesByGroup = std::map<std::string, int64_t>;

constexpr int kSeeds = 400;

// The members' own kind comes first.
void AddVariants(testing::Dice& dice, NodeGroup& group) {
  group.variants = {{.node = *group.node_template, .members = dice.Between(0, 3)}};
  for (int i = dice.Between(1, 3); i > 0; --i) {
    NodeVariant variant = {.node = *group.node_template, .unlikely = dice.Percent(15)};
    if (variant.node.meta.labels.contains(kZone))
      variant.node.meta.labels[kZone] = dice.OneOf<std::string>({"a", "b", "c"});
    if (dice.Percent(40)) {
      const auto cpus = dice.OneOf<std::string>({"2", "4", "16"});
      variant.node.capacity["cpu"] = variant.node.allocatable["cpu"] = Q(cpus);
      variant.node.meta.labels["cores"] = cpus;
    }
    for (const char* key : {"x", "y"}) {
      if (dice.Percent(25)) variant.node.meta.labels[variant.unsure_labels.emplace_back(key)] = "1";
    }
    group.variants.push_back(variant);
  }
  group.picks_variant = dice.Percent(20);
  group.doubtful = dice.Percent(15) ? 1 : 0;
}

ClusterState VariedCluster(int seed) {
  ClusterState state = testing::RandomCluster(seed, {.members = 4});
  testing::Dice dice(seed);
  for (NodeGroup& group : state.groups) {
    if (dice.Percent(75)) AddVariants(dice, group);
  }
  state.objects.quotas.push_back(
      {.meta = {.name = "extra"},
       .selector = Select(dice.OneOf<std::string>({"x,!y", "!x", "x,y", "cores=16", ""})),
       .hard = {{"cpu", kube::Quantity::FromValue(dice.Between(8, 80))}}});
  for (size_t i = 0; i < state.objects.nodes.size(); i += 3)
    state.objects.nodes[i].meta.labels["image"] = "old";
  return state;
}

PlanOptions OptionsFor(int seed) {
  PlanOptions options;
  options.scale_up.expanders = {seed % 3 == 0 ? Expander::kLeastWaste : Expander::kLeastCost};
  options.scale_up.balance.enabled = seed % 5 == 0;
  options.replace.consolidate = seed % 2 == 0;
  if (seed % 4 < 2) options.replace.roll = Select("image=old");
  return options;
}

struct HardLimit {
  int64_t Of(const kube::Node& node) const {
    if (!kube::Matches(quota->selector, node.meta.labels)) return 0;
    return resource == "nodes" ? 1 : node.capacity.at(resource).Value();
  }

  int64_t WorstOf(const NodeGroup& group) const {
    int64_t worst = group.variants.empty() ? Of(*group.node_template) : 0;
    for (const NodeVariant& variant : group.variants) {
      for (unsigned absent = 0; absent < 1U << variant.unsure_labels.size(); ++absent) {
        kube::Node node = variant.node;
        for (size_t i = 0; i < variant.unsure_labels.size(); ++i) {
          if ((absent >> i & 1) != 0) node.meta.labels.erase(variant.unsure_labels[i]);
        }
        worst = std::max(worst, Of(node));
      }
    }
    return worst;
  }

  int64_t WorstUse(const ClusterState& state, NodesByGroup added) const {
    int64_t use = 0;
    for (const kube::Node& node : state.objects.nodes) use += Of(node);
    for (const NodeGroup& group : state.groups)
      use += WorstOf(group) * (group.upcoming + group.doubtful + added[group.name]);
    return use;
  }

  bool Admits(const ClusterState& state, const NodesByGroup& added) const {
    return WorstUse(state, added) <= std::max(most, WorstUse(state, {}));
  }

  const kube::CapacityQuota* quota;
  std::string resource;
  int64_t most;
};

std::vector<HardLimit> HardLimits(const ClusterState& state) {
  std::vector<HardLimit> limits;
  for (const kube::CapacityQuota& quota : state.objects.quotas) {
    for (const auto& [resource, most] : quota.hard)
      limits.push_back({&quota, resource, most.Value()});
  }
  return limits;
}

const NodeGroup& GroupNamed(const ClusterState& state, const std::string& name) {
  return *std::find_if(state.groups.begin(), state.groups.end(),
                       [&](const NodeGroup& group) { return group.name == name; });
}

// By the filters that look at this node alone.
bool Holds(const ClusterState& state, const kube::Node& node, const Words& pods) {
  testing::ReferenceScheduler scheduler(state.objects);
  scheduler.AddNode(node, "new");
  for (const kube::Pod& pod : state.objects.pods) {
    if (std::count(pods.begin(), pods.end(), kube::QualifiedName(pod.meta)) == 0) continue;
    scheduler.Unbind(pod);
    for (const std::string& filter : scheduler.Refusers(pod, "new")) {
      if (filter == "NodeResourcesFit" || filter == "NodeAffinity" || filter == "NodePorts")
        return false;
    }
    scheduler.Bind(pod, "new");
  }
  return true;
}

TEST_CASE("no variant that may come takes a plan past a hard limit, and refusals are true") {
  const int seed = GENERATE(range(0, kSeeds));
  const ClusterState state = VariedCluster(seed);
  const Plan plan = autoscaler::MakePlan(state, OptionsFor(seed));
  CAPTURE(seed, testing::Show(plan));
  NodesByGroup added;
  for (const autoscaler::ScaleUp& up : plan.scale_ups) added[up.node_group] += up.delta;
  for (const HardLimit& limit : HardLimits(state)) {
    for (const autoscaler::Unschedulable& stuck : plan.unschedulable) {
      for (const autoscaler::Reason& reason : stuck.reasons) {
        if (!reason.limit || !reason.limit->hard || reason.limit->quota != limit.quota->meta.name)
          continue;
        CHECK(reason.limit->used.Value() == limit.WorstUse(state, added));
        CHECK(reason.limit->needed.Value() == limit.WorstOf(GroupNamed(state, reason.node_group)));
        CHECK(reason.limit->used.Value() + reason.limit->needed.Value() > limit.most);
      }
    }
  }
  for (const autoscaler::Replacement& step : plan.replacements) {
    for (const autoscaler::ScaleUp& up : step.add) added[up.node_group] += up.delta;
  }
  for (const HardLimit& limit : HardLimits(state)) CHECK(limit.Admits(state, added));
}

TEST_CASE("the last check before a call admits exactly what the worst case leaves room for") {
  const int seed = GENERATE(range(0, kSeeds));
  CAPTURE(seed);
  const ClusterState state = VariedCluster(seed);
  const auto tracker = autoscaler::TrackUsage(state, {});
  const std::vector<HardLimit> limits = HardLimits(state);
  NodesByGroup added;
  for (int i = 0; i < 8; ++i) {
    const NodeGroup& group = state.groups[i % state.groups.size()];
    NodesByGroup more = added;
    more[group.name] += 1 + i % 3;
    auto held = autoscaler::ReserveWorstCase(*tracker, group, 1 + i % 3);
    auto* reservation = std::get_if<quota::Reservation>(&held);
    REQUIRE((reservation != nullptr) ==
            std::all_of(limits.begin(), limits.end(),
                        [&](const HardLimit& limit) { return limit.Admits(state, more); }));
    // Every other one is given back.
    if (reservation == nullptr || i % 2 == 1) continue;
    std::move(*reservation).Commit();
    added = more;
    tracker->RemoveQuota("extra");
    tracker->SetQuota(state.objects.quotas.back());
  }
}

TEST_CASE("some variant holds each new node's pods, and all in its zone hold a replacement's") {
  const int seed = GENERATE(range(0, kSeeds));
  const ClusterState state = VariedCluster(seed);
  const Plan plan = autoscaler::MakePlan(state, OptionsFor(seed));
  CAPTURE(seed, testing::Show(plan));
  std::map<std::pair<std::string, int>, Words> pods_on;
  for (const autoscaler::Placement& placement : plan.placements) {
    if (placement.node.empty())
      pods_on[{placement.node_group, placement.new_node}].push_back(placement.pod);
  }
  Counts scaled_up = Added(plan);
  for (const auto& [node, pods] : pods_on) {
    const NodeGroup& group = GroupNamed(state, node.first);
    const bool replaces = node.second >= group.upcoming + scaled_up[group.name];
    if (group.variants.empty()) continue;
    std::map<std::string_view, bool> all_hold;  // By zone.
    bool any = false;
    for (const NodeVariant& variant : group.variants) {
      if (variant.unlikely) continue;
      const bool holds = Holds(state, variant.node, pods);
      all_hold.try_emplace(autoscaler::ZoneOf(variant.node.meta.labels), true).first->second &=
          holds;
      any = any || holds;
    }
    CHECK(any);
    if (replaces && !group.picks_variant)
      CHECK(std::any_of(all_hold.begin(), all_hold.end(), [](auto zone) { return zone.second; }));
  }
}

TEST_CASE("no pod is bought for twice while nodes of uncertain kind boot") {
  const int seed = GENERATE(range(0, kSeeds));
  ClusterState state = VariedCluster(seed);
  PlanOptions options = OptionsFor(seed);
  options.replace = {};
  const Plan plan = autoscaler::MakePlan(state, options);
  for (NodeGroup& group : state.groups) group.upcoming += Added(plan)[group.name];
  const Plan again = autoscaler::MakePlan(state, options);
  CAPTURE(seed, testing::Show(plan), testing::Show(again));
  CHECK(again.scale_ups.empty());
}

}  // namespace
}  // namespace plimsoll::story
