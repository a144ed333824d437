// Each habit of a cloud or cluster, as a change to a random world.
#include <algorithm>
#include <functional>
#include <variant>

#include "absl/algorithm/container.h"
#include "kube/well_known.h"
#include "tests/simulation/world.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::testing {
namespace {

using absl::Minutes;
using absl::Seconds;
using cloudprovider::CloudHabits;
using cloudprovider::GroupHabits;
using kube::NodeGroupManifest;
using kube::Scenario;

// The promise is for clouds whose lag and whose gaps, together, are under the settle time.
constexpr int kMostUnseenSeconds = 115;

class Editor {
 public:
  Editor(World& world, uint64_t seed) : world_(world), cloud_(world.habits.cloud), dice_(seed) {}

  void Lag(CloudHabits::Lag lag) {
    cloud_.lag = lag;
    world_.scenario.cloud.stale_for = Seconds(dice_.OneOf<int>({12, 60, 60, 100}));
  }
  void StaleReads() { Lag(CloudHabits::Lag::kSteady); }
  void CachedReads() { Lag(CloudHabits::Lag::kCache); }
  void StaleAfterWrite() { Lag(CloudHabits::Lag::kAfterWrite); }
  void LateInstances() { Lag(CloudHabits::Lag::kInstances); }
  void OneByOne() {
    cloud_.launch_gap = std::min(Seconds(dice_.OneOf<int>({8, 45, 110})),
                                 Seconds(kMostUnseenSeconds) - world_.scenario.cloud.stale_for);
  }
  void ErrorAfterEffect() {
    world_.scenario.faults.error_after_effect = dice_.OneOf<double>({0.2, 1});
  }

  void SlowTermination() {
    world_.scenario.cloud.termination_delay = Minutes(dice_.OneOf<int>({1, 10, 60}));
  }
  void LingeringNodes() {
    SlowTermination();
    cloud_.nodes_linger = true;
  }
  void OutsideScaleIn() {
    if (dice_.Percent(70)) SlowTermination();
    for (int i = dice_.Between(1, 3); i > 0; --i) {
      world_.ScaleIn(AnyTime(), AnyGroup(), dice_.Between(1, 3));
    }
  }
  void DeadNodes() {
    world_.habits.cluster.dead_nodes_stay =
        dice_.Percent(50) ? Minutes(30) : absl::InfiniteDuration();
    world_.At(AnyTime(), Scenario::LoseNodes{AnyGroup(), dice_.Between(1, 3)});
  }

  void SilentStockOut() {
    for (int i = dice_.Between(1, 3); i > 0; --i) {
      world_.At(dice_.Percent(40) ? Seconds(0) : AnyTime(),
                Scenario::StockOut{AnyGroup(), Minutes(dice_.Between(5, 20)), true});
    }
  }
  void TargetFallsBack() {
    SilentStockOut();
    cloud_.target_falls_back_after = Seconds(dice_.OneOf<int>({2, 45, 300}));
  }
  void LateDelivery() {
    SilentStockOut();
    cloud_.delivers_late = true;
  }
  void BreakDecrease(CloudHabits::Decrease decrease) {
    SilentStockOut();
    cloud_.decrease = decrease;
    cloud_.delivers_late |= cloud_.target_falls_back_after == absl::InfiniteDuration();
  }
  void DecreaseRefuses() { BreakDecrease(CloudHabits::Decrease::kRefuses); }
  void DecreaseDoesNothing() { BreakDecrease(CloudHabits::Decrease::kDoesNothing); }
  void FailingGroups() {
    for (int i = dice_.Between(1, 3); i > 0; --i) {
      world_.At(Seconds(0), Scenario::StockOut{AnyGroup(), absl::Hours(100), dice_.Percent(70)});
    }
  }
  void Trickle() {
    const std::string group = AnyGroup();
    world_.habits.groups[group].trickle = Minutes(dice_.Between(2, 14));
    Change(kCalmFrom, group, [](GroupHabits& habits) { habits.trickle = {}; });
  }
  void MassFailure() {
    world_.AddGroup({.name = "batch", .price = 50, .max = 1000});
    world_.FailInstances(AnyTime(), "batch", 700);
    cloud_.azure_ids = true;
  }

  void Placeholders() { cloud_.placeholders = true; }
  void BareIds() { cloud_.bare_ids = true; }
  void RepeatedIds() { cloud_.repeated_ids = true; }
  void AzureIds() { cloud_.azure_ids = true; }

  void Break(bool GroupHabits::*fault) {
    const std::string group = AnyGroup();
    const auto set = [fault](bool on) { return [=](GroupHabits& habits) { habits.*fault = on; }; };
    if (dice_.Percent(50)) return set(true)(world_.habits.groups[group]);
    const absl::Duration from = AnyTime();
    Change(from, group, set(true));
    Change(from + Minutes(dice_.Between(1, 20)), group, set(false));
  }
  void UnreadableGroup() { Break(&GroupHabits::unreadable); }
  void MinOverMax() { Break(&GroupHabits::min_over_max); }
  void OptionsWithoutTimes() { world_.habits.groups[AnyGroup()].options_without_times = true; }

  void DeclaredVariants() { AddVariants(AnyGroup()); }
  void UndeclaredVariants() {
    const std::string group = AnyGroup();
    AddVariants(group);
    world_.habits.undeclared.insert(group);
  }
  void OddVariant() {
    dice_.Percent(50) ? DeclaredVariants() : UndeclaredVariants();
    world_.scenario.faults.odd_variant = dice_.OneOf<double>({0.3, 1});
  }
  void RandomZone() {
    const std::string group = AnyGroup();
    AddVariants(group);
    world_.habits.groups[group].random_zone = true;
    if (dice_.Percent(70)) world_.habits.undeclared.insert(group);
  }
  // Pods come while the old template may still be cached.
  void GrowingTemplate() {
    const absl::Duration at = AnyTime();
    ResizeTemplate(at, 8);
    const kube::ObjectMeta& app = world_.manifests.objects.workloads.front().meta;
    world_.At(at + Seconds(dice_.Between(1, 20)), Scenario::Scale{kube::QualifiedName(app), 15});
  }
  // Machines of the old size may still be on their way.
  void ShrinkingTemplate() { ResizeTemplate(SoonAfterAnEvent(), 1); }
  void ResizeTemplate(absl::Duration at, int halves) {
    const std::string group = AnyGroup();
    const auto resize = [halves](kube::Node& node) {
      SetCpu(node, std::max(CpuOf(node) * halves / 2, 2));
    };
    NodeGroupManifest latest;
    ForEachManifest(group, [&](absl::Duration since, const NodeGroupManifest& manifest) {
      if (since <= at) latest = manifest;
    });
    world_.At(at, Scenario::Apply{.node_groups = {latest}});
    ForEachManifest(group, [&](absl::Duration since, NodeGroupManifest& manifest) {
      if (since < at) return;
      resize(*manifest.node_template);
      for (auto& variant : manifest.variants) resize(variant.node);
    });
  }
  void NominalTemplate() {
    const std::string group = AnyGroup();
    world_.habits.groups[group].nominal_template = true;
    const auto reserve = [](kube::Node& node) {
      node.allocatable[kube::kCpu] = kube::Quantity::FromMilli(1000 * CpuOf(node) - 80);
    };
    ForEachManifest(group, [&](absl::Duration, NodeGroupManifest& manifest) {
      reserve(*manifest.node_template);
      for (auto& variant : manifest.variants) reserve(variant.node);
    });
    for (kube::Node* member : MembersOf(group)) reserve(*member);
    world_.AddApp({"whole", dice_.Between(1, 3), 1000 * CpuOf(TemplateOf(group))});
  }
  void SmallTemplate() { world_.habits.groups[AnyGroup()].half_size_template = true; }
  void OmittedLabel() {
    world_.habits.groups[AnyGroup()].omitted_labels = {"version"};
    const int nodes = static_cast<int>(world_.manifests.objects.nodes.size());
    world_.AddQuota("old", LabelIs("version", "1")).hard =
        Amounts("nodes", nodes + dice_.Between(0, 3));
  }

  void LateWatch() {
    world_.habits.cluster.node_watch_lag = Seconds(dice_.OneOf<int>({3, 20, 90}));
  }
  void LedgerWriteFails() {
    world_.habits.cluster.ledger_write_fails = dice_.OneOf<double>({0.1, 0.4});
  }
  void LedgerAnswerLost() {
    world_.habits.cluster.ledger_answer_lost = dice_.OneOf<double>({0.1, 0.4});
  }
  void LoseLedger(int fewest, int most) {
    for (int i = dice_.Between(1, 12); i > 0; --i) {
      world_.habits.incidents.emplace(
          SoonAfterAnEvent(), [writes = dice_.Between(fewest, most)](Simulation& simulation) {
            simulation.LoseLedger(writes);
          });
    }
  }
  void LedgerWipe() { LoseLedger(0, 0); }
  void LedgerRollback() { LoseLedger(1, 6); }
  void ClockStep() {
    for (int i = dice_.Between(1, 6); i > 0; --i) {
      world_.SetClockError(SoonAfterAnEvent(),
                           Minutes(dice_.OneOf<int>({-120, -16, -3, 0, 3, 16, 120})));
    }
    world_.SetClockError(kCalmFrom, absl::ZeroDuration());
  }
  void FrozenLeader() {
    autoscaler::simulation::ClusterHabits& cluster = world_.habits.cluster;
    cluster.frozen_for = Minutes(dice_.OneOf<int>({1, 5, 20, 40}));
    cluster.freeze_in_read = dice_.OneOf<double>({0, 0.002});
    cluster.freeze_in_ledger_write = dice_.OneOf<double>({0, 0.1, 0.5});
    cluster.freeze_in_cloud_write = dice_.OneOf<double>({0.1, 0.5});
  }

  void SlowNodes() {
    world_.habits.cluster.slow_node_start = Seconds(dice_.OneOf<int>({20, 120, 600}));
  }
  void SlowPods() {
    world_.habits.cluster.pod_start_time = Seconds(dice_.OneOf<int>({30, 100, 400}));
  }
  void BadImage() {
    using Fault = autoscaler::simulation::BadImage::Fault;
    world_.habits.cluster.bad_images[AnyGroup()] = {
        dice_.OneOf<Fault>({Fault::kNeverReady, Fault::kTainted, Fault::kPodsNeverReady}),
        AnyTime()};
  }
  void Preemption() {
    AnySpec().priority = dice_.OneOf<int>({-100, -5, 1000});
    if (dice_.Percent(40)) AnySpec().may_preempt = false;
  }
  void ToleratesAll() {
    AnySpec().tolerations.push_back({.op = kube::Toleration::Operator::kExists});
  }
  void SpreadByHost() {
    kube::Workload& app = AnyApp();
    app.pod_template.spec.spread = {{app.selector, kube::kHostnameLabel, dice_.Between(1, 2)}};
  }
  void SharedNode() {
    kube::Workload& app = world_.AddApp({"room", dice_.Between(2, 3), 300});
    app.pod_template.spec.affinity = {
        {.selector = app.selector, .topology_key = kube::kHostnameLabel}};
    if (dice_.Percent(50)) world_.AddBudget("room").max_unavailable = {{1}};
  }
  void ZonalVolumes() {
    kube::Objects& objects = world_.manifests.objects;
    objects.storage_classes.push_back(
        {{.name = "disk"}, "disk.test", /*wait_for_first_consumer=*/true});
    kube::Workload& app = AnyApp();
    app.kind = "StatefulSet";
    app.claim_templates.push_back({{.name = "data"}, "disk"});
  }
  void LocalVolume() {
    kube::Objects& objects = world_.manifests.objects;
    if (objects.nodes.empty()) return;
    const std::string node = dice_.OneOf(objects.nodes).meta.name;
    objects.volumes.push_back({.meta = {.name = "local", .labels = {{kube::kHostnameLabel, node}}},
                               .node_affinity = {{{LabelIs(kube::kHostnameLabel, node)}}},
                               .claim = "shop/archive"});
  }
  void Backlog() {
    world_.AddApp({"batch", 0, dice_.OneOf<int>({700, 1900, 3500})});
    world_.At(AnyTime(), Scenario::Scale{"shop/batch", 30});
  }

 private:
  // One of those that every world has.
  kube::Workload& AnyApp() {
    std::vector<kube::Workload>& apps = world_.manifests.objects.workloads;
    kube::Workload& app = apps[dice_.Between(0, static_cast<int>(apps.size()) - 1)];
    return app.meta.name.starts_with("app") ? app : apps.front();
  }
  kube::PodSpec& AnySpec() { return AnyApp().pod_template.spec; }

  static int CpuOf(const kube::Node& node) {
    return static_cast<int>(node.capacity.at(kube::kCpu).Value());
  }
  static void SetCpu(kube::Node& node, int cpu) {
    node.capacity[kube::kCpu] = node.allocatable[kube::kCpu] = kube::Quantity::FromValue(cpu);
  }

  absl::Duration AnyTime() { return Seconds(dice_.Between(0, 2400)); }
  // When a request is likely to be in doubt.
  absl::Duration SoonAfterAnEvent() {
    const absl::Duration at =
        dice_.Percent(30) ? Seconds(0) : dice_.OneOf(world_.scenario.events).at;
    return at + Seconds(dice_.Between(1, 120));
  }
  std::string AnyGroup() { return dice_.OneOf(world_.manifests.node_groups).meta.name; }

  void ForEachManifest(const std::string& group,
                       const std::function<void(absl::Duration, NodeGroupManifest&)>& visit) {
    for (NodeGroupManifest& manifest : world_.manifests.node_groups) {
      if (manifest.meta.name == group) visit(-Seconds(1), manifest);
    }
    for (Scenario::Event& event : world_.scenario.events) {
      auto* apply = std::get_if<Scenario::Apply>(&event.action);
      if (apply == nullptr) continue;
      for (NodeGroupManifest& manifest : apply->node_groups) {
        if (manifest.meta.name == group) visit(event.at, manifest);
      }
    }
  }
  const kube::Node& TemplateOf(const std::string& group) {
    return *absl::c_find_if(world_.manifests.node_groups, [&](const auto& one) {
              return one.meta.name == group;
            })->node_template;
  }
  std::vector<kube::Node*> MembersOf(const std::string& group) {
    std::vector<kube::Node*> members;
    for (kube::Node& node : world_.manifests.objects.nodes) {
      if (node.meta.labels.at(kube::kNodeGroupLabel) == group) members.push_back(&node);
    }
    return members;
  }
  void Change(absl::Duration at, const std::string& group, std::function<void(GroupHabits&)> edit) {
    world_.habits.incidents.emplace(at, [group, edit = std::move(edit)](Simulation& simulation) {
      GroupHabits habits = simulation.habits().groups.at(group);
      edit(habits);
      simulation.SetHabits(group, habits);
    });
  }

  // The template's own kind, and another zone or size or both. Members are of each in turn.
  void AddVariants(const std::string& group) {
    const std::string zone = TemplateOf(group).meta.labels.at(kube::kZoneLabel);
    const std::string other = zone == "east" ? "west" : "east";
    const int cpu = CpuOf(TemplateOf(group));
    const std::vector<NodeGroupManifest::Variant> variants = {
        MakeVariant(zone, cpu), dice_.OneOf<NodeGroupManifest::Variant>(
                                    {MakeVariant(other, cpu), MakeVariant(other, cpu),
                                     MakeVariant(zone, 2 * cpu), MakeVariant(other, 2 * cpu)})};
    ForEachManifest(group,
                    [&](absl::Duration, NodeGroupManifest& one) { one.variants = variants; });
    size_t turn = 0;
    for (kube::Node* member : MembersOf(group)) {
      *member = kube::LayOver(*member, variants[turn++ % variants.size()].node);
    }
    if (dice_.Percent(50)) return;
    world_.AddQuota("zone", LabelIs(kube::kZoneLabel, other)).hard =
        Amounts("nodes", dice_.Between(1, 6));
  }

  World& world_;
  CloudHabits& cloud_;
  Dice dice_;
};

struct Habit {
  const char* name;
  void (Editor::*add)();
};

// Some depend on those before them.
constexpr Habit kHabits[] = {
    {"stale-reads", &Editor::StaleReads},
    {"cached-reads", &Editor::CachedReads},
    {"stale-after-write", &Editor::StaleAfterWrite},
    {"late-instances", &Editor::LateInstances},
    {"one-by-one", &Editor::OneByOne},
    {"error-after-effect", &Editor::ErrorAfterEffect},
    {"slow-termination", &Editor::SlowTermination},
    {"lingering-nodes", &Editor::LingeringNodes},
    {"outside-scale-in", &Editor::OutsideScaleIn},
    {"dead-nodes", &Editor::DeadNodes},
    {"silent-stock-out", &Editor::SilentStockOut},
    {"target-falls-back", &Editor::TargetFallsBack},
    {"late-delivery", &Editor::LateDelivery},
    {"decrease-refuses", &Editor::DecreaseRefuses},
    {"decrease-does-nothing", &Editor::DecreaseDoesNothing},
    {"failing-groups", &Editor::FailingGroups},
    {"trickle", &Editor::Trickle},
    {"placeholders", &Editor::Placeholders},
    {"bare-ids", &Editor::BareIds},
    {"repeated-ids", &Editor::RepeatedIds},
    {"azure-ids", &Editor::AzureIds},
    {"unreadable-group", &Editor::UnreadableGroup},
    {"min-over-max", &Editor::MinOverMax},
    {"options-without-times", &Editor::OptionsWithoutTimes},
    {"declared-variants", &Editor::DeclaredVariants},
    {"undeclared-variants", &Editor::UndeclaredVariants},
    {"odd-variant", &Editor::OddVariant},
    {"random-zone", &Editor::RandomZone},
    {"growing-template", &Editor::GrowingTemplate},
    {"shrinking-template", &Editor::ShrinkingTemplate},
    {"nominal-template", &Editor::NominalTemplate},
    {"small-template", &Editor::SmallTemplate},
    {"omitted-label", &Editor::OmittedLabel},
    {"mass-failure", &Editor::MassFailure},
    {"late-watch", &Editor::LateWatch},
    {"ledger-write-fails", &Editor::LedgerWriteFails},
    {"ledger-answer-lost", &Editor::LedgerAnswerLost},
    {"ledger-wipe", &Editor::LedgerWipe},
    {"ledger-rollback", &Editor::LedgerRollback},
    {"clock-step", &Editor::ClockStep},
    {"frozen-leader", &Editor::FrozenLeader},
    {"slow-nodes", &Editor::SlowNodes},
    {"slow-pods", &Editor::SlowPods},
    {"bad-image", &Editor::BadImage},
    {"preemption", &Editor::Preemption},
    {"tolerates-all", &Editor::ToleratesAll},
    {"spread-by-host", &Editor::SpreadByHost},
    {"shared-node", &Editor::SharedNode},
    {"zonal-volumes", &Editor::ZonalVolumes},
    {"local-volume", &Editor::LocalVolume},
    {"backlog", &Editor::Backlog},

};

}  // namespace

std::vector<std::string> AllHabits() {
  std::vector<std::string> names;
  for (const Habit& habit : kHabits) names.emplace_back(habit.name);
  return names;
}

std::vector<std::string> RandomHabits(uint64_t seed) {
  Dice dice(~seed);
  std::vector<std::string> left = AllHabits();
  std::vector<std::string> drawn;
  for (int count = dice.OneOf<int>({1, 2, 2, 3, 5, 8, 13}); count > 0; --count) {
    drawn.push_back(dice.OneOf(left));
    std::erase(left, drawn.back());
  }
  return drawn;
}

void AddHabits(const std::vector<std::string>& names, World& world) {
  uint64_t position = 0;
  for (const Habit& habit : kHabits) {
    // Each has dice of its own, so that taking one away leaves the others much as they were.
    const uint64_t seed = world.options.seed * std::size(kHabits) + position++;
    if (!absl::c_linear_search(names, habit.name)) continue;
    Editor editor(world, seed);
    (editor.*habit.add)();
    world.habit_names.emplace_back(habit.name);
  }
}

}  // namespace plimsoll::testing
