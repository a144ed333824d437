#include "tests/simulation/checker.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/control/ledger.h"
#include "kube/well_known.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::testing {
namespace {

using autoscaler::simulation::Effect;
using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;

// Longer than a node takes to be found unneeded and removed.
constexpr absl::Duration kRest = absl::Minutes(25);

int64_t Charge(const kube::CapacityQuota& quota, const std::string& resource,
               const kube::Node& node) {
  if (!kube::Matches(quota.selector, node.meta.labels)) return 0;
  if (resource == kube::kNodes) return 1;
  return node.capacity.contains(resource) ? node.capacity.at(resource).Value() : 0;
}

// The limits on a node like `model` that are passed once `more` such nodes are added.
Problems LimitsPassed(const Simulation& simulation, const kube::Node& model, int more, bool soft) {
  Problems passed;
  for (const kube::CapacityQuota& quota : simulation.cluster().objects().quotas) {
    kube::ResourceList limits = soft ? quota.soft : kube::ResourceList();
    limits.insert(quota.hard.begin(), quota.hard.end());
    for (const auto& limit : limits) {
      if (Charge(quota, limit.first, model) == 0) continue;
      int64_t used = more * Charge(quota, limit.first, model);
      simulation.cloud().ForEachMachine(
          [&](const SimulatedGroup&, const SimulatedMachine& machine) {
            used += Charge(quota, limit.first, *machine.model);
          });
      if (used <= limit.second.Value()) continue;
      passed.push_back(absl::StrCat(quota.meta.name, " has ", used, " ", limit.first,
                                    ", past its limit of ", limit.second.Value()));
    }
  }
  return passed;
}

Problems CheckGrowth(const Simulation& simulation, const Effect& effect, bool soft) {
  // A limit that came after the request is not one that the loop had seen.
  if (simulation.last_applied() > effect.asked_at) return {};
  if (!effect.outcome.ok()) return {absl::StrCat(effect.group, ": ", effect.outcome.message())};
  kube::Node model;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine&) {
    if (group.group.id == effect.group) model = group.node_template;
  });
  return LimitsPassed(simulation, model, 0, soft);
}

Problems CheckEviction(const kube::Objects& objects, const kube::Pod& evicted) {
  if (!evicted.ready) return {};
  for (const kube::PodDisruptionBudget& budget : objects.budgets) {
    if (!kube::Matches(*budget.selector, evicted.meta.labels)) continue;
    int64_t expected = 0;
    for (const kube::Workload& app : objects.workloads) {
      if (kube::Matches(*budget.selector, app.pod_template.meta.labels)) expected += app.replicas;
    }
    const int64_t healthy =
        std::count_if(objects.pods.begin(), objects.pods.end(), [&](const kube::Pod& pod) {
          return kube::Matches(*budget.selector, pod.meta.labels) && pod.ready &&
                 !pod.node_name.empty() && !pod.meta.deleted;
        });
    const auto share = budget.min_available ? *budget.min_available : *budget.max_unavailable;
    const int64_t pods = share.percent ? (share.amount * expected + 99) / 100 : share.amount;
    if (healthy >= (budget.min_available ? pods : expected - pods)) continue;
    return {absl::StrCat("evicting ", evicted.meta.name, " broke budget ", budget.meta.name)};
  }
  return {};
}

Problems CheckDeletion(const kube::Objects& objects, const Effect& effect) {
  Problems problems;
  for (const kube::Pod& pod : objects.pods) {
    if (!effect.outcome.ok() || pod.meta.controller->kind == "DaemonSet") continue;
    if (std::count(effect.nodes.begin(), effect.nodes.end(), pod.node_name) == 0) continue;
    problems.push_back(absl::StrCat(pod.node_name, " was deleted under ", pod.meta.name));
  }
  return problems;
}

void FindRunnablePods(const Simulation& simulation, Problems& problems) {
  const kube::Objects& objects = simulation.cluster().objects();
  const ReferenceScheduler present(objects);
  const auto try_node = [&](const ReferenceScheduler& scheduler, const std::string& node) {
    for (const kube::Pod& pod : objects.pods) {
      if (!kube::IsPending(pod) || !scheduler.Fits(pod, node)) continue;
      problems.push_back(absl::StrCat(pod.meta.name, " is pending, and would run on ", node));
      return;
    }
  };
  for (const kube::Node& node : objects.nodes) try_node(present, node.meta.name);
  for (const SimulatedGroup& group : simulation.cloud().Groups()) {
    if (Machines(simulation, group.group.id) >= group.group.max_size) continue;
    if (!LimitsPassed(simulation, group.node_template, 1, /*soft=*/true).empty()) continue;
    const std::string name = "a new node of " + group.group.id;
    ReferenceScheduler grown = present;
    grown.AddNode(group.node_template, name);
    try_node(grown, name);
  }
}

}  // namespace

std::unique_ptr<Simulation> StartChecked(const World& world, Problems& problems,
                                         Simulation::Hooks hooks) {
  const autoscaler::ReplaceOptions& replace = world.options.loop.plan.replace;
  const bool soft = !replace.consolidate && !replace.roll;
  hooks.after_effect = [&problems, soft, also = hooks.after_effect](const Simulation& simulation,
                                                                    const Effect& effect) {
    const kube::Objects& objects = simulation.cluster().objects();
    Problems found;
    if (effect.kind == Effect::Kind::kGrow) found = CheckGrowth(simulation, effect, soft);
    if (effect.kind == Effect::Kind::kEvict) found = CheckEviction(objects, *effect.pod);
    if (effect.kind == Effect::Kind::kDelete) found = CheckDeletion(objects, effect);
    for (const std::string& problem : found) {
      problems.push_back(absl::StrCat(absl::FormatDuration(simulation.Elapsed()), ": ", problem));
    }
    if (also) also(simulation, effect);
  };
  return world.Start(std::move(hooks));
}

Problems LooseEnds(const Simulation& simulation) {
  Problems problems;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup&, const SimulatedMachine& machine) {
    if (simulation.cluster().FindNode(machine.name) != nullptr) return;
    problems.push_back(machine.name + " has no Node");
  });
  for (const kube::Node& node : simulation.cluster().objects().nodes) {
    if (node.unschedulable) problems.push_back(node.meta.name + " is cordoned");
    for (const kube::Taint& taint : node.taints) {
      if (taint.key == kube::kDeletionTaint) problems.push_back(node.meta.name + " is tainted");
    }
  }
  const autoscaler::Ledger ledger = autoscaler::ParseLedger(simulation.cluster().ledger()).value();
  if (!ledger.requests.empty() || !ledger.removals.empty() || !ledger.replacements.empty()) {
    problems.push_back("the ledger holds " + simulation.cluster().ledger());
  }
  FindRunnablePods(simulation, problems);
  return problems;
}

Problems CheckSeed(uint64_t seed, Simulation::Hooks hooks) {
  Problems problems;
  absl::Duration quiet_since = kCalmFrom;
  hooks.after_effect = [&](const Simulation& simulation, const Effect&) {
    quiet_since = std::max(quiet_since, simulation.Elapsed());
  };
  const std::unique_ptr<Simulation> simulation =
      StartChecked(RandomWorld(seed), problems, std::move(hooks));
  while (problems.empty() && simulation->Step()) {
    if (simulation->Elapsed() < quiet_since + kRest) continue;
    if (LooseEnds(*simulation).empty()) return {};
    quiet_since += absl::Minutes(5);
  }
  if (problems.empty()) problems = LooseEnds(*simulation);
  if (problems.empty()) problems.emplace_back("it never comes to rest");
  return problems;
}

}  // namespace plimsoll::testing
