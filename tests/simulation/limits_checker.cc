#include "tests/simulation/limits_checker.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/ledger.h"
#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::testing {

using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;

Charges::Charges(const World& world) {
  for (const kube::ResourceSlice& slice : world.manifests.objects.resource_slices)
    first_devices_[slice.nodes.name] += std::ssize(slice.devices);
  for (const kube::NodeGroupManifest& group : world.manifests.node_groups) {
    if (group.price_per_hour) own_prices_[group.meta.name] = *group.price_per_hour;
  }
}

int64_t Charges::Of(const Simulation& simulation, const kube::CapacityQuota& quota,
                    const std::string& resource, const kube::Node& node) const {
  constexpr int64_t kUnknownPrice = 1'000'000'000'000;
  if (!kube::Matches(quota.selector, node.meta.labels)) return 0;
  if (resource == kube::kNodes) return 1000;
  if (resource == kDevices) {
    int64_t devices = 0;
    for (const kube::ResourceSlice& slice : node.resource_slices)
      devices += std::ssize(slice.devices);
    return 1000 * std::max(devices, FindOr(first_devices_, node.meta.name));
  }
  if (resource != kube::kPricePerHour) return FindOr(node.capacity, resource).MilliValue();
  if (const double* own = FindOrNull(own_prices_, FindOr(node.meta.labels, kube::kNodeGroupLabel)))
    return std::llround(*own * 1000);
  for (const kube::PriceList& list : simulation.cluster().objects().price_lists) {
    for (const auto& [selector, price] : list.prices) {
      if (kube::Matches(selector, node.meta.labels)) return std::llround(*price * 1000);
    }
  }
  return kUnknownPrice;
}

int64_t Charges::Worst(const Simulation& simulation, const kube::CapacityQuota& quota,
                       const std::string& resource, const Foresight::Kinds& kinds) const {
  int64_t worst = 0;
  for (const auto& kind : kinds) worst = std::max(worst, Of(simulation, quota, resource, *kind));
  return worst;
}

Problems LimitsChecker::NoteEvent(const Simulation& simulation, const autoscaler::Event& event) {
  if (event.reason != "ScaledUpGroup") return {};
  const kube::ScaleReason reason = reasons_[{event.group, simulation.Now()}] =
      event.scale_reason.value();
  if (reason < kube::ScaleReason::kUnderutilized) return {};
  const autoscaler::Ledger ledger = autoscaler::ParseLedger(simulation.cluster().ledger()).value();
  const auto is_for = [&](const auto& replacement) { return replacement.reason == reason; };
  // A test's own cluster may store no ledger.
  if (ledger.serial == 0 ||
      std::any_of(ledger.replacements.begin(), ledger.replacements.end(), is_for))
    return {};
  return {absl::StrCat(event.group, " grows as ", NameOf(reason), " for no such replacement")};
}

Problems LimitsChecker::AfterIncrease(const Simulation& simulation, const Effect& effect) {
  if (!effect.outcome.ok()) {
    if (simulation.last_applied() > effect.asked_at) return {};
    return {absl::StrCat(effect.group, ": ", effect.outcome.message())};
  }
  const bool one_at_a_time = foresight_.IsUnproven(effect.group, effect.asked_at) &&
                             !foresight_.HasChangedSince(effect.group, effect.asked_at);
  bool first = !IsAwaitingNode(simulation, effect.group, effect.asked_at);
  const Foresight::Kinds foreseen = foresight_.KindsOf(effect.group, effect.asked_at);
  simulation.cloud().ForEachMachine([&](const SimulatedGroup&, const SimulatedMachine& machine) {
    if (machines_.contains(machine.name)) return;
    launches_[machine.name] = {effect.group, effect.asked_at, foreseen,
                               std::exchange(first, false) || !one_at_a_time,
                               FindOr(reasons_, {effect.group, effect.asked_at})};
  });
  return AfterChange(simulation);
}

// Whether a machine that was asked for under the group's present template is yet to show.
bool LimitsChecker::IsAwaitingNode(const Simulation& simulation, const std::string& group,
                                   absl::Time time) const {
  bool awaiting = false;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup&, const SimulatedMachine& machine) {
    const auto launch = launches_.find(machine.name);
    if (launch == launches_.end() || launch->second.group != group) return;
    awaiting |= machine.Exists(time) && machine.boots_at != absl::InfiniteFuture() &&
                !foresight_.HasChangedSince(group, launch->second.asked_at) &&
                !foresight_.HadShown(machine.name, time) && machine.IsInTarget(time);
  });
  return awaiting;
}

Problems LimitsChecker::AfterChange(const Simulation& simulation) {
  NoteQuotas(simulation);
  const uint64_t revision = simulation.cloud().revision();
  if (std::exchange(revision_, revision) == revision) return {};
  foresight_.Update(simulation);
  std::vector<std::pair<const Launch*, const kube::Node*>> made;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup&, const SimulatedMachine& machine) {
    machines_.insert(machine.name);
    const auto launch = launches_.find(machine.name);
    if (launch == launches_.end() || !machine.Exists(simulation.Now())) return;
    if (std::exchange(launch->second.checked, true)) return;
    made.emplace_back(&launch->second, machine.model.get());
  });
  Problems problems;
  for (const auto& [launch, model] : made) {
    if (problems.empty()) Check(simulation, *launch, *model, problems);
  }
  return problems;
}

void LimitsChecker::NoteQuotas(const Simulation& simulation) {
  if (revision_ && simulation.last_applied() != simulation.Now()) return;
  std::vector<std::optional<double>> prices;
  for (const kube::PriceList& list : simulation.cluster().objects().price_lists) {
    for (const kube::PriceList::Entry& entry : list.prices) prices.push_back(entry.price_per_hour);
  }
  if (std::exchange(prices_, prices) != prices) prices_since_ = simulation.Now();
  const auto terms = [](const kube::CapacityQuota& q) {
    return std::tie(q.selector, q.soft, q.hard, q.exempt);
  };
  for (const kube::CapacityQuota& quota : simulation.cluster().objects().quotas) {
    const auto seen = quotas_.find(quota.meta.name);
    if (seen != quotas_.end() && terms(seen->second.quota) == terms(quota)) continue;
    quotas_[quota.meta.name] = {quota, simulation.Now()};
  }
}

int64_t LimitsChecker::Usage(const Simulation& simulation, const kube::CapacityQuota& quota,
                             const std::string& resource, absl::Time known_at) const {
  int64_t used = 0;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup&, const SimulatedMachine& machine) {
    if (!machine.Exists(simulation.Now())) return;
    int64_t charge = charges_.Of(simulation, quota, resource, *machine.model);
    const auto launch = launches_.find(machine.name);
    // A later launch that the quota exempts may come first.
    if (launch != launches_.end() && quota.exempt.Has(launch->second.reason) &&
        launch->second.asked_at >= known_at)
      return;
    if (launch != launches_.end() && launch->second.may_surprise &&
        (launch->second.asked_at == known_at || !foresight_.HadShown(machine.name, known_at))) {
      charge =
          std::min(charge, charges_.Worst(simulation, quota, resource, launch->second.foreseen));
    }
    used += charge;
  });
  return used;
}

void LimitsChecker::Check(const Simulation& simulation, const Launch& launch,
                          const kube::Node& model, Problems& problems) const {
  for (const auto& [name, seen] : quotas_) {
    if (seen.since > launch.asked_at || seen.quota.exempt.Has(launch.reason)) continue;
    kube::ResourceList limits = soft_ ? seen.quota.soft : kube::ResourceList();
    limits.insert(seen.quota.hard.begin(), seen.quota.hard.end());
    for (const auto& [resource, limit] : limits) {
      if (resource == kube::kPricePerHour && prices_since_ > launch.asked_at) continue;
      if (charges_.Of(simulation, seen.quota, resource, model) == 0) continue;
      if (launch.may_surprise &&
          charges_.Worst(simulation, seen.quota, resource, launch.foreseen) == 0)
        continue;
      const int64_t used = Usage(simulation, seen.quota, resource, launch.asked_at);
      if (used <= limit.MilliValue()) continue;
      problems.push_back(absl::StrCat("a launch in ", launch.group, " takes ", name, " to ",
                                      static_cast<double>(used) / 1000, " ", resource,
                                      ", past its limit of ", limit.Approximate()));
    }
  }
  if (simulation.last_applied() > launch.asked_at) return;
  int64_t size = 0;
  int64_t max = 0;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& one) {
    if (group.group.id != launch.group || !one.Exists(simulation.Now())) return;
    ++size;
    max = group.group.max_size;
  });
  if (size <= max) return;
  problems.push_back(
      absl::StrCat(launch.group, " has ", size, " machines, past its maxSize of ", max));
}

}  // namespace plimsoll::testing
