#include "tests/simulation/checker.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"

#include "tests/simulation/trace.h"

namespace plimsoll::testing {
namespace {

// Soft limits are for the likely case, which is the only case if nodes are as their templates say.
bool HoldsSoftLimits(const World& world) {
  const autoscaler::ReplaceOptions& replace = world.options.loop.plan.replace;
  const auto varies = [](const kube::NodeGroupManifest& group) { return !group.variants.empty(); };
  const auto misleads = [](const auto& entry) {
    return entry.second.half_size_template || !entry.second.omitted_labels.empty();
  };
  return !replace.consolidate && !replace.roll &&
         world.manifests.objects.disruption_policies.empty() &&
         absl::c_none_of(world.manifests.node_groups, varies) &&
         absl::c_none_of(world.habits.groups, misleads);
}

}  // namespace

CheckedWorld::CheckedWorld(const World& world, Simulation::Hooks hooks)
    : limits_(world, HoldsSoftLimits(world)),
      progress_(world),
      harm_(world),
      quiet_(progress_.failing()),
      policies_(world) {
  hooks.after_effect = [this, also = hooks.after_effect](const Simulation& now,
                                                         const Effect& effect) {
    AfterEffect(now, effect);
    if (also) also(now, effect);
  };
  hooks.after_change = [this](const Simulation& now) {
    peak_ = std::max(peak_, Machines(now));
    Add(now, limits_.AfterChange(now));
    Add(now, harm_.AfterChange(now));
    quiet_.AfterChange(now);
    policies_.AfterChange(now);
  };
  hooks.on_event = [this, also = hooks.on_event](const Simulation& now,
                                                 const autoscaler::Event& event) {
    progress_.NoteEvent(now, event);
    harm_.NoteEvent(now, event);
    quiet_.NoteEvent(event);
    Add(now, limits_.NoteEvent(now, event));
    if (also) also(now, event);
  };
  if (std::getenv("PLIMSOLL_TRACE") != nullptr) Trace(world, hooks);
  simulation_ = world.Start(std::move(hooks));
}

void CheckedWorld::AfterEffect(const Simulation& simulation, const Effect& effect) {
  peak_ = std::max(peak_, Machines(simulation));
  Add(simulation, effect.kind == Effect::Kind::kGrow ? limits_.AfterIncrease(simulation, effect)
                                                     : limits_.AfterChange(simulation));
  Add(simulation, harm_.AfterEffect(simulation, effect));
  Add(simulation, quiet_.AfterEffect(simulation, effect));
  Add(simulation, policies_.AfterEffect(simulation, effect));
}

void CheckedWorld::Add(const Simulation& simulation, const Problems& found) {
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
    if (simulation_->Elapsed() < std::max(quiet_.RestsAt(), next_look)) continue;
    if (problems_.empty() && LooseEnds().empty()) return {};
    next_look = simulation_->Elapsed() + absl::Minutes(1);
  }
  if (!problems_.empty()) return problems_;
  Problems problems = LooseEnds();
  if (simulation_->Elapsed() < quiet_.RestsAt()) problems.emplace_back("it never comes to rest");
  return problems;
}

}  // namespace plimsoll::testing
