// Prices, scopes and DisruptionPolicies, laid over a random world.
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "kube/well_known.h"
#include "tests/simulation/world.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::testing {
namespace {

using kube::DisruptionPolicy;
using kube::ScaleReason;
using kube::Scenario;

constexpr absl::Time kStart = absl::FromUnixSeconds(1'767'225'600);

class PolicyGenerator {
 public:
  explicit PolicyGenerator(World& world)
      : dice_(world.options.seed ^ 0x9e3779b97f4a7c15),
        world_(world),
        objects_(world.manifests.objects),
        clock_is_right_(!absl::c_linear_search(world.habit_names, "clock-step")) {}

  void Run() {
    world_.options.start = kStart;
    for (kube::Node& node : objects_.nodes)
      node.meta.created = kStart - absl::Minutes(dice_.Between(20, 300));
    // A provider's price says nothing of the variants that nobody declared.
    if (!world_.habits.undeclared.empty() || dice_.Percent(50)) MovePricesToAList();
    for (int i = dice_.Between(0, 2); i > 0; --i)
      objects_.quotas.push_back(SpendCap(absl::StrCat("spend", i)));
    for (kube::CapacityQuota& quota : objects_.quotas) {
      if (dice_.Percent(35)) quota.exempt = SomeOf(kube::kLaunchReasons);
    }
    for (int i = dice_.Between(1, 2); i > 0; --i) AddPolicy(absl::StrCat("policy", i));
  }

 private:
  std::string AnyGroup() { return dice_.OneOf(world_.manifests.node_groups).meta.name; }
  absl::Duration AnyTime() { return absl::Seconds(dice_.Between(1, 3000)); }

  kube::Selector AnySelector() {
    if (dice_.Percent(50)) return {};
    return dice_.Percent(50) ? LabelIs(kube::kZoneLabel, dice_.Percent(50) ? "east" : "west")
                             : LabelIs(kube::kNodeGroupLabel, AnyGroup());
  }

  kube::ScaleReasons SomeOf(absl::Span<const ScaleReason> all) {
    kube::ScaleReasons reasons;
    for (const ScaleReason reason : all) reasons.Set(reason, dice_.Percent(50));
    return reasons;
  }

  kube::ScaleReasons AnyReasons() {
    return dice_.Percent(50) ? kube::ScaleReasons::All() : SomeOf(kube::kDisruptionReasons);
  }

  void MovePricesToAList() {
    kube::PriceList list = {.meta = {.name = "cloud"}};
    for (kube::NodeGroupManifest& group : world_.manifests.node_groups) {
      const double price = std::exchange(group.price_per_hour, std::nullopt).value();
      if (dice_.Percent(5)) continue;
      kube::Selector selector = LabelIs(kube::kNodeGroupLabel, group.meta.name);
      list.prices.insert(list.prices.begin(), {selector, price});
      selector.requirements.push_back(LabelIs(kube::kZoneLabel, "east").requirements[0]);
      if (dice_.Percent(50)) list.prices.insert(list.prices.begin(), {selector, price + 0.3});
    }
    for (Scenario::Event& event : world_.scenario.events) {
      if (auto* apply = std::get_if<Scenario::Apply>(&event.action)) {
        for (kube::NodeGroupManifest& group : apply->node_groups) group.price_per_hour.reset();
      }
    }
    objects_.price_lists = {list};
    if (!dice_.Percent(30)) return;
    for (kube::PriceList::Entry& entry : list.prices)
      entry.price_per_hour = *entry.price_per_hour + 0.7;
    world_.At(AnyTime(), Scenario::Apply{.objects = {.price_lists = {list}}});
  }

  // Limits lie near the usage, where they matter.
  kube::CapacityQuota SpendCap(const std::string& name) {
    kube::CapacityQuota quota = {.meta = {.name = name}, .selector = AnySelector()};
    int64_t tenths = dice_.Between(0, 200);
    for (const kube::Node& node : objects_.nodes) {
      if (kube::Matches(quota.selector, node.meta.labels))
        tenths += 10 * node.capacity.at(kube::kCpu).Value();
    }
    if (dice_.Percent(40))
      quota.soft[kube::kPricePerHour] = kube::Quantity::FromMilli(100 * tenths);
    quota.hard[kube::kPricePerHour] =
        kube::Quantity::FromMilli(100 * (tenths + dice_.Between(0, 60)));
    return quota;
  }

  DisruptionPolicy::Window AnyWindow() {
    DisruptionPolicy::Window window = {.allows = dice_.Percent(60), .reasons = AnyReasons()};
    if (dice_.Percent(40)) {
      window.from = kStart + AnyTime();
      window.until = window.from + AnyTime();
      return window;
    }
    window.schedule = kube::Cron::Parse(absl::StrCat(dice_.Between(0, 9), "/",
                                                     dice_.OneOf<int>({10, 20, 30}), " * * * *"))
                          .value();
    window.duration = absl::Minutes(dice_.Between(1, 12));
    return window;
  }

  // Once the faults have ended it holds nothing back for long, and no node expires.
  void AddPolicy(const std::string& name) {
    DisruptionPolicy policy = {.meta = {.name = name}, .selector = AnySelector()};
    policy.replace.underutilized = dice_.Percent(30);
    if (policy.selector.requirements.empty() && dice_.Percent(50))
      policy.replace.matching = LabelIs("version", "1");
    if (clock_is_right_ && dice_.Percent(25))
      policy.replace.created_before = kStart + AnyTime() / 2;
    if (dice_.Percent(40)) policy.replace.unhealthy_for = absl::Minutes(dice_.Between(1, 10));
    if (clock_is_right_ && dice_.Percent(30))
      policy.min_node_age = absl::Minutes(dice_.Between(5, 20));
    for (int i = dice_.Between(0, 2); i > 0; --i) {
      const bool share = dice_.Percent(40);
      policy.budgets.push_back({.nodes = share ? dice_.Between(1, 60) : dice_.Between(1, 3),
                                .is_percentage = share,
                                .reasons = AnyReasons()});
      if (dice_.Percent(50) && clock_is_right_)
        policy.budgets.back().per = absl::Minutes(dice_.Between(5, 20));
    }
    const auto apply_at = [&](absl::Duration time) {
      world_.At(time, Scenario::Apply{.objects = {.disruption_policies = {policy}}});
    };
    apply_at(kCalmFrom);

    if (clock_is_right_ && dice_.Percent(30))
      policy.replace.older_than = absl::Minutes(dice_.Between(20, 200));
    for (int i = clock_is_right_ ? dice_.Between(0, 2) : 0; i > 0; --i)
      policy.windows.push_back(AnyWindow());
    objects_.disruption_policies.push_back(policy);
    for (int i = dice_.Between(0, 4); i > 0; --i) {
      policy.paused = !policy.paused;
      apply_at(AnyTime());
    }
  }

  Dice dice_;
  World& world_;
  kube::Objects& objects_;
  const bool clock_is_right_;
};

}  // namespace

void AddPricesAndPolicies(World& world) { PolicyGenerator(world).Run(); }

}  // namespace plimsoll::testing
