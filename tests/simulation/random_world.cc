#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kube/well_known.h"
#include "tests/simulation/world.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::testing {
namespace {

using kube::Scenario;

class Generator {
 public:
  explicit Generator(uint64_t seed) : dice_(seed) { world_.options.seed = seed; }

  World Make(bool replacing) && {
    for (int i = dice_.Between(1, 4); i > 0; --i) AddGroup();
    for (int i = dice_.Between(1, 4); i > 0; --i) AddApp();
    if (dice_.Percent(40)) AddDaemonSet();
    for (int i = dice_.Between(1, 3); i > 0; --i) {
      world_.manifests.objects.quotas.push_back(Quota(absl::StrCat("quota", i)));
    }
    SetFlags();
    SetFaults();
    for (int i = dice_.Between(2, 8); i > 0; --i) AddEvent();
    if (replacing) {
      world_.plan().replace.consolidate = true;
      world_.plan().replace.roll = LabelIs("version", "1");
      world_.At(absl::Seconds(dice_.Between(0, 3600)), Upgrade());
    }
    return std::move(world_);
  }

 private:
  std::string Zone() { return dice_.Percent(50) ? "east" : "west"; }
  std::string AnyGroup() { return dice_.OneOf(groups_).name; }

  void AddGroup() {
    GroupSpec group = {.name = absl::StrCat("g", groups_.size()),
                       .nodes = dice_.Between(0, 3),
                       .cpu = dice_.OneOf<int>({2, 4, 4, 8}),
                       .gpus = dice_.Percent(20) ? dice_.Between(1, 2) : 0,
                       .labels = {{kube::kZoneLabel, Zone()}, {"version", "1"}}};
    group.price = group.cpu * dice_.OneOf<double>({0.6, 1, 1, 1.5}) + 5 * group.gpus;
    group.max = group.nodes + dice_.Between(0, 6);
    group.min = dice_.Percent(25) ? dice_.Between(0, std::min(group.max, 3)) : 0;
    groups_.push_back(group);
    world_.AddGroup(group);
  }

  void AddApp() {
    const std::string name = absl::StrCat("app", apps_.size());
    apps_.push_back("shop/" + name);
    kube::Workload& app =
        world_.AddApp({name, dice_.Between(0, 6), dice_.OneOf<int>({300, 700, 1500, 1500, 3000})});
    kube::PodSpec& spec = app.pod_template.spec;
    if (dice_.Percent(15)) app.kind = "StatefulSet";
    if (dice_.Percent(20)) spec.priority = 100;
    if (dice_.Percent(15)) spec.containers[0].requests.merge(Amounts(kGpu, 1));
    if (dice_.Percent(15)) spec.node_selector[kube::kZoneLabel] = Zone();
    if (dice_.Percent(15)) {
      spec.anti_affinity.push_back(
          {.selector = app.selector, .topology_key = kube::kHostnameLabel});
    }
    if (dice_.Percent(20)) {
      spec.spread.push_back({app.selector, kube::kZoneLabel, 1, 1, dice_.Percent(50)});
    }
    if (!dice_.Percent(50)) return;
    kube::PodDisruptionBudget& budget = world_.AddBudget(name);
    (dice_.Percent(40) ? budget.min_available : budget.max_unavailable) =
        dice_.OneOf<kube::PodDisruptionBudget::Share>({{0}, {1}, {1}, {2}, {50, true}});
  }

  void AddDaemonSet() {
    kube::Workload& set = world_.AddApp({"agent", 0, 100});
    set.kind = "DaemonSet";
    set.pod_template.meta.controller = {set.kind, set.meta.name};
    set.pod_template.spec.tolerations.push_back({.op = kube::Toleration::Operator::kExists});
  }

  // Limits lie near the usage, where they matter.
  kube::CapacityQuota Quota(const std::string& name) {
    kube::CapacityQuota quota = {.meta = {.name = name}};
    if (dice_.Percent(30)) quota.selector = LabelIs(kube::kZoneLabel, Zone());
    if (dice_.Percent(15)) quota.selector = LabelIs(kube::kNodeGroupLabel, AnyGroup());
    const std::string resource = dice_.OneOf<std::string>({"nodes", "nodes", "cpu", "cpu", kGpu});
    const int step = resource == kube::kCpu ? 4 : 1;
    int64_t limit = dice_.Between(0, 5 * step);
    for (const kube::Node& node : world_.manifests.objects.nodes) {
      if (!kube::Matches(quota.selector, node.meta.labels)) continue;
      if (resource == kube::kNodes) ++limit;
      if (node.capacity.contains(resource)) limit += node.capacity.at(resource).Value();
    }
    if (dice_.Percent(10)) limit /= 2;
    if (dice_.Percent(50)) quota.soft = Amounts(resource, limit);
    if (quota.soft.empty() || dice_.Percent(70)) {
      quota.hard = Amounts(resource, limit + dice_.Between(0, step));
    }
    return quota;
  }

  void SetFlags() {
    autoscaler::LoopOptions& loop = world_.options.loop;
    loop.pace.scan_interval = absl::Seconds(dice_.OneOf<int>({10, 30, 60}));
    loop.health.force_delete_unregistered = true;
    loop.disruption.max_drains = dice_.Between(1, 3);
    loop.disruption.max_replacements = dice_.OneOf<int>({10, 50});
    if (dice_.Percent(60))
      loop.disruption.unneeded_time = loop.disruption.delay_after_add = absl::Minutes(2);
    loop.eviction.cordon = dice_.Percent(80);
    loop.plan.scale_up.enforce_min_size = dice_.Percent(40);
    loop.plan.scale_up.balance.enabled = dice_.Percent(30);
    if (dice_.Percent(20)) loop.plan.scale_up.expanders = {autoscaler::Expander::kLeastWaste};
    loop.plan.replace.consolidate = dice_.Percent(50);
    loop.plan.replace.terminate_before_launch = dice_.Percent(50);
    if (dice_.Percent(40)) loop.plan.replace.roll = LabelIs("version", "1");
  }

  void SetFaults() {
    const auto chance = [&](double most) { return most * dice_.OneOf<double>({0, 0.3, 1}); };
    world_.scenario.duration = absl::Hours(24);
    world_.scenario.boot_delay = absl::Seconds(dice_.OneOf<int>({0, 30, 90, 400}));
    world_.scenario.faults = {.failed_call = chance(0.1),
                              .lost_answer = chance(0.4),
                              .late_effect = chance(0.5),
                              .failed_boot = chance(0.2),
                              .restart = chance(0.2),
                              .until = kCalmFrom};
  }

  Scenario::Apply Upgrade() {
    Scenario::Apply apply;
    for (GroupSpec group : groups_) {
      group.labels["version"] = "2";
      apply.node_groups.push_back(MakeGroup(group));
    }
    return apply;
  }

  void AddEvent() {
    const absl::Duration at = absl::Seconds(dice_.Between(0, 2400));
    const int kind = dice_.Between(0, 9);
    if (kind < 5) {
      world_.At(at, Scenario::Scale{dice_.OneOf(apps_), dice_.OneOf<int>({0, 1, 3, 8, 15})});
    } else if (kind == 5) {
      world_.At(at, Scenario::StockOut{AnyGroup(), absl::Minutes(dice_.Between(1, 20))});
    } else if (kind == 6) {
      world_.At(at, Scenario::LoseNodes{AnyGroup(), dice_.Between(1, 3)});
    } else if (kind == 7) {
      world_.At(at, Scenario::Apply{.objects = {.quotas = {Quota("quota1")}}});
    } else {
      world_.At(at, Upgrade());
    }
  }

  Dice dice_;
  World world_;
  std::vector<GroupSpec> groups_;
  std::vector<std::string> apps_;
};

}  // namespace

World RandomWorld(uint64_t seed, const std::vector<std::string>& habits, bool replacing) {
  World world = Generator(seed).Make(replacing);
  AddHabits(habits, world);
  return world;
}

}  // namespace plimsoll::testing
