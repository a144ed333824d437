#include "tests/simulation/foresight.h"

#include <algorithm>
#include <set>

#include "kube/well_known.h"

namespace plimsoll::testing {
namespace {

using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;

// An autoscaler that crashes, or cannot write its ledger, may miss a member that is seen for less.
constexpr absl::Duration kTimeToLearn = absl::Minutes(10);

}  // namespace

void Foresight::Update(const Simulation& simulation) {
  UpdateDefinitions(simulation);
  const absl::Time now = simulation.Now();
  const absl::Time start = now - simulation.Elapsed();
  const autoscaler::simulation::Habits& habits = simulation.habits();
  std::set<std::string> present;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& one) {
    if (one.fate != cloudprovider::Fate::kBoots) return;
    present.insert(one.name);
    Member& member =
        members_.try_emplace(one.name, Member{group.group.id, one.model, now}).first->second;
    member.shows_at = std::max({start, one.boots_at + habits.cluster.node_watch_lag,
                                one.made_at + habits.cloud.stale_for});
    member.may_show_at = one.boots_at + habits.cluster.node_watch_lag;
    member.stops_at = one.stops_at;
  });
  for (auto& [name, member] : members_) {
    if (!present.contains(name)) member.stops_at = std::min(member.stops_at, now);
  }
}

void Foresight::UpdateDefinitions(const Simulation& simulation) {
  if (!definitions_.empty() && simulation.last_applied() != simulation.Now()) return;
  for (const SimulatedGroup& group : simulation.cloud().Groups()) {
    std::vector<kube::Node> kinds = {group.ReportedTemplate()};
    if (!simulation.habits().undeclared.contains(group.group.id)) {
      kinds.front().resource_slices = group.node_template.resource_slices;
      for (const SimulatedGroup::Variant& variant : group.variants) {
        // A variant is declared over the template, so it lacks what that leaves out.
        kube::Labels& labels = kinds.emplace_back(variant.node).meta.labels;
        for (const std::string& key : group.habits.omitted_labels) labels.erase(key);
      }
    } else if (group.habits.random_zone) {
      // The autoscaler may have been told any of its zones.
      kinds.front().meta.labels.erase(kube::kZoneLabel);
    }
    std::vector<Definition>& history = definitions_[group.group.id];
    if (history.empty() || history.back().kinds != kinds) {
      history.push_back({simulation.Now(), std::move(kinds)});
    }
  }
}

const Foresight::Definition& Foresight::DefinitionAt(const std::string& group,
                                                     absl::Time time) const {
  const std::vector<Definition>& history = definitions_.at(group);
  return *std::find_if(history.rbegin(), history.rend() - 1,
                       [&](const Definition& one) { return one.since <= time; });
}

bool Foresight::IsRemembered(const Member& member, absl::Time time) {
  return member.shows_at <= time &&
         (time < member.stops_at || member.shows_at + kTimeToLearn <= member.stops_at);
}

Foresight::Kinds Foresight::KindsOf(const std::string& group, absl::Time time) const {
  Kinds kinds;
  for (const kube::Node& node : DefinitionAt(group, time).kinds) {
    kinds.push_back(std::make_shared<const kube::Node>(node));
  }
  for (const auto& [name, member] : members_) {
    if (member.group == group && IsRemembered(member, time)) kinds.push_back(member.model);
  }
  return kinds;
}

Foresight::Kinds Foresight::AllKindsOf(const std::string& group, absl::Time time) const {
  Kinds kinds = KindsOf(group, time);
  for (const auto& [name, member] : members_) {
    if (member.group == group && !IsRemembered(member, time)) kinds.push_back(member.model);
  }
  return kinds;
}

bool Foresight::IsUnproven(const std::string& group, absl::Time time) const {
  const Definition& definition = DefinitionAt(group, time);
  return definition.kinds.size() == 1 &&
         std::none_of(members_.begin(), members_.end(), [&](const auto& entry) {
           const Member& member = entry.second;
           return member.group == group && member.asked_at >= definition.since &&
                  member.may_show_at <= time && member.may_show_at < member.stops_at;
         });
}

bool Foresight::HasChangedSince(const std::string& group, absl::Time time) const {
  return definitions_.at(group).back().since > time;
}

bool Foresight::HadShown(const std::string& machine, absl::Time time) const {
  const auto found = members_.find(machine);
  return found != members_.end() && found->second.shows_at <= time &&
         found->second.shows_at < found->second.stops_at;
}

}  // namespace plimsoll::testing
