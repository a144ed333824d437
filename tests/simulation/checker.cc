#include "tests/simulation/checker.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/control/taints.h"
#include "kube/well_known.h"
#include "tests/simulation/trace.h"

namespace plimsoll::testing {
namespace {

// Longer than a node takes to be found unneeded and removed.
constexpr absl::Duration kRest = absl::Minutes(25);

// Soft limits are for the likely case, which is the only case if nodes are as their templates say.
bool HoldsSoftLimits(const World& world) {
  const autoscaler::ReplaceOptions& replace = world.options.loop.plan.replace;
  const auto varies = [](const kube::NodeGroupManifest& group) { return !group.variants.empty(); };
  const auto misleads = [](const auto& entry) {
    return entry.second.half_size_template || !entry.second.omitted_labels.empty();
  };
  return !replace.consolidate && !replace.roll &&
         absl::c_none_of(world.manifests.node_groups, varies) &&
         absl::c_none_of(world.habits.groups, misleads);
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

// Pods that came to a machine that was deleted, and is slow to go, would be killed with it.
Problems CheckEdit(const Simulation& simulation, const std::string& name) {
  const kube::Node* node = simulation.cluster().FindNode(name);
  if (node == nullptr || !node->ready || autoscaler::HasTaint(*node, kube::kDeletionTaint))
    return {};
  return {name + " was deleted, and takes pods again"};
}

}  // namespace

CheckedWorld::CheckedWorld(const World& world, Simulation::Hooks hooks)
    : limits_(HoldsSoftLimits(world)), progress_(world) {
  hooks.after_effect = [this, also = hooks.after_effect](const Simulation& now,
                                                         const Effect& effect) {
    AfterEffect(now, effect);
    if (also) also(now, effect);
  };
  hooks.after_change = [this](const Simulation& now) { Add(now, limits_.AfterChange(now)); };
  hooks.on_event = [this](const Simulation&, const autoscaler::Event& event) {
    progress_.NoteEvent(event);
  };
  if (std::getenv("PLIMSOLL_TRACE") != nullptr) Trace(world, hooks);
  simulation_ = world.Start(std::move(hooks));
}

void CheckedWorld::AfterEffect(const Simulation& simulation, const Effect& effect) {
  const kube::Objects& objects = simulation.cluster().objects();
  Add(simulation, effect.kind == Effect::Kind::kGrow ? limits_.AfterIncrease(simulation, effect)
                                                     : limits_.AfterChange(simulation));
  if (effect.kind == Effect::Kind::kEvict) Add(simulation, CheckEviction(objects, *effect.pod));
  if (effect.kind == Effect::Kind::kDelete) Add(simulation, CheckDeletion(objects, effect));
  if (effect.kind == Effect::Kind::kDelete && effect.outcome.ok())
    deleted_.insert(effect.nodes.begin(), effect.nodes.end());
  if (effect.kind == Effect::Kind::kEditNode && deleted_.contains(effect.nodes.front()))
    Add(simulation, CheckEdit(simulation, effect.nodes.front()));
  if (progress_.failing().empty()) quiet_since_ = std::max(quiet_since_, simulation.Elapsed());
}

void CheckedWorld::Add(const Simulation& simulation, const Problems& found) {
  peak_ = std::max(peak_, Machines(simulation));
  for (const std::string& problem : found) {
    problems_.push_back(absl::StrCat(absl::FormatDuration(simulation.Elapsed()), ": ", problem));
  }
}

const Problems& CheckedWorld::RunUntil(absl::Duration elapsed) {
  testing::RunUntil(*simulation_, elapsed);
  return problems_;
}

Problems CheckedWorld::RunToRest() {
  absl::Duration next_look;
  while (problems_.empty() && simulation_->Step()) {
    if (simulation_->Elapsed() < std::max(quiet_since_ + kRest, next_look)) continue;
    if (problems_.empty() && LooseEnds().empty()) return {};
    next_look = simulation_->Elapsed() + absl::Minutes(1);
  }
  if (!problems_.empty()) return problems_;
  Problems problems = LooseEnds();
  if (simulation_->Elapsed() < quiet_since_ + kRest)
    problems.emplace_back("it never comes to rest");
  return problems;
}

}  // namespace plimsoll::testing
