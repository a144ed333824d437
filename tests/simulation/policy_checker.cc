#include "tests/simulation/policy_checker.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"

namespace plimsoll::testing {
namespace {

using autoscaler::Ledger;
using kube::DisruptionPolicy;
using kube::ScaleReason;

bool Covers(const DisruptionPolicy::Window& window, absl::Time now) {
  if (now < window.from || now >= window.until) return false;
  return !window.schedule || window.schedule->Next(now - window.duration, window.time_zone) <= now;
}

std::string Closure(const DisruptionPolicy& policy, ScaleReason reason, absl::Time now) {
  if (policy.paused) return "is paused";
  bool has_allow = false;
  bool allowed = false;
  for (const DisruptionPolicy::Window& window : policy.windows) {
    if (!window.reasons.Has(reason)) continue;
    if (!window.allows && Covers(window, now)) return "denies it";
    has_allow |= window.allows;
    allowed |= window.allows && Covers(window, now);
  }
  return has_allow && !allowed ? "has no open window" : "";
}

}  // namespace

PolicyChecker::PolicyChecker(const World& world)
    : flags_(world.options.loop.plan.replace),
      any_policy_(!world.manifests.objects.disruption_policies.empty()),
      lag_(world.habits.cluster.node_watch_lag) {}

void PolicyChecker::AfterChange(const Simulation& simulation) {
  if (!any_policy_) return;
  for (const kube::Node& node : simulation.cluster().objects().nodes) {
    nodes_.try_emplace(node.meta.name, node);
    last_seen_[node.meta.name] = simulation.Now();
    if (!node.ready) last_unready_[node.meta.name] = simulation.Now();
  }
}

Problems PolicyChecker::AfterEffect(const Simulation& simulation, const Effect& effect) {
  if (!any_policy_) return {};
  if (effect.kind == Effect::Kind::kWriteLedger) return AfterWrite(simulation);
  return effect.kind == Effect::Kind::kEvict ? AfterEviction(simulation, effect.pod->node_name)
                                             : Problems();
}

Problems PolicyChecker::AfterWrite(const Simulation& simulation) {
  AfterChange(simulation);
  ledger_ = autoscaler::ParseLedger(simulation.cluster().ledger()).value();
  const std::map<std::string, Step> before = std::exchange(steps_, {});
  std::set<std::string> put_back;
  for (const Ledger::ReplacementRecord& replacement : ledger_.replacements) {
    for (const std::string& node : replacement.remove) {
      steps_[node] = {replacement.reason, replacement.remove, replacement.id};
      if (!written_.emplace(node, replacement.id, replacement.since).second) put_back.insert(node);
    }
  }
  for (const Ledger::Removal& removal : ledger_.removals) {
    if (removal.replacement == 0 && !removal.cleanup &&
        removal.phase <= Ledger::Removal::Phase::kDeleting)
      steps_[removal.node] = {removal.reason,
                              {removal.node},
                              0,
                              removal.phase == Ledger::Removal::Phase::kTainting
                                  ? removal.since
                                  : absl::InfinitePast()};
  }
  std::erase_if(evicted_from_, [&](const std::string& node) { return !steps_.contains(node); });

  // A step that is in one write alone was never acted on: the answer to that write was lost.
  const auto goes_on = [&](const std::string& node) {
    return before.contains(node) && steps_.contains(node) &&
           steps_.at(node).replacement == before.at(node).replacement &&
           steps_.at(node).tainting_since <= before.at(node).tainting_since;
  };
  std::erase_if(starts_,
                [&](const Start& start) { return start.is_newest && !goes_on(start.node); });
  for (Start& start : starts_) start.is_newest = false;
  std::vector<std::string> begun;
  for (const auto& [node, step] : steps_) {
    if (goes_on(node) || put_back.contains(node)) continue;
    begun.push_back(node);
    starts_.push_back({simulation.Now(), step.reason, nodes_.at(node).meta.labels, node});
  }
  Problems problems;
  for (const std::string& node : begun) CheckStart(simulation, node, problems);
  return problems;
}

std::string PolicyChecker::Excess(const Simulation& simulation, const DisruptionPolicy& policy,
                                  ScaleReason reason) const {
  const absl::Time now = simulation.Now();
  const auto selects = [&](const std::string& node) {
    return kube::Matches(policy.selector, nodes_.at(node).meta.labels);
  };
  const int64_t selected = absl::c_count_if(last_seen_, [&](const auto& seen) {
    return seen.second + lag_ + absl::Minutes(lag_ > absl::ZeroDuration() ? 1 : 0) >= now &&
           selects(seen.first);
  });
  for (const DisruptionPolicy::Budget& budget : policy.budgets) {
    if (!budget.reasons.Has(reason)) continue;
    const int64_t most = budget.is_percentage ? (budget.nodes * selected + 99) / 100 : budget.nodes;
    const int64_t count =
        budget.per
            ? absl::c_count_if(starts_,
                               [&](const Start& start) {
                                 return now - start.time < *budget.per &&
                                        budget.reasons.Has(start.reason) &&
                                        kube::Matches(policy.selector, start.labels);
                               })
            : absl::c_count_if(steps_, [&](const auto& step) {
                // A removal is over once its Node is gone, whatever the cloud answered.
                const bool is_over =
                    step.second.replacement == 0 && !simulation.cluster().FindNode(step.first);
                return !is_over && budget.reasons.Has(step.second.reason) && selects(step.first);
              });
    if (count > most)
      return absl::StrCat("allows ", most, budget.per ? " in a period" : " at once", ", and has ",
                          count);
  }
  return "";
}

void PolicyChecker::CheckStart(const Simulation& simulation, const std::string& name,
                               Problems& problems) const {
  const absl::Time now = simulation.Now();
  const kube::Node& node = nodes_.at(name);
  const ScaleReason reason = steps_.at(name).reason;
  const absl::Duration age = now - node.meta.created.value_or(absl::InfinitePast());
  bool is_so = !kube::IsRoll(reason) || (reason == ScaleReason::kDrifted && flags_.roll &&
                                         kube::Matches(*flags_.roll, node.meta.labels));
  for (const DisruptionPolicy& policy : simulation.cluster().objects().disruption_policies) {
    if (!kube::Matches(policy.selector, node.meta.labels)) continue;
    const DisruptionPolicy::Replace& replace = policy.replace;
    if (reason == ScaleReason::kDrifted)
      is_so |= (replace.matching && kube::Matches(*replace.matching, node.meta.labels)) ||
               node.meta.created < replace.created_before;
    if (reason == ScaleReason::kExpired) is_so |= replace.older_than && age >= *replace.older_than;
    if (reason == ScaleReason::kUnhealthy)
      is_so |= replace.unhealthy_for && last_unready_.contains(name);

    std::string why = Closure(policy, reason, now);
    if (why.empty()) why = Excess(simulation, policy, reason);
    if (!kube::IsRoll(reason) && age < policy.min_node_age &&
        policy.min_node_age > absl::ZeroDuration())
      why = "keeps it for its age";
    if (!why.empty())
      problems.push_back(absl::StrCat(name, " began as ", NameOf(reason), ", though ",
                                      policy.meta.name, " ", why));
  }
  if (!is_so)
    problems.push_back(absl::StrCat(name, " began as ", NameOf(reason), ", which it is not"));
}

Problems PolicyChecker::AfterEviction(const Simulation& simulation, const std::string& name) {
  const Ledger::Removal* removal = ledger_.RemovalOf(name);
  if (removal == nullptr) return {"a pod of " + name + " was evicted in no step"};
  if (removal->cleanup || !steps_.contains(name)) return {};
  const Step& step = steps_.at(name);
  // A step that has lost one of its nodes is past undoing too.
  const bool is_first = absl::c_none_of(step.nodes, [&](const std::string& node) {
    const Ledger::Removal* own = ledger_.RemovalOf(node);
    return evicted_from_.contains(node) || own == nullptr || own->IsPastRecall() ||
           !simulation.cluster().FindNode(node) || !simulation.cluster().FindNode(node)->ready;
  });
  evicted_from_.insert(name);
  for (const DisruptionPolicy& policy : simulation.cluster().objects().disruption_policies) {
    const std::string why = Closure(policy, step.reason, simulation.Now());
    if (is_first && !why.empty() && kube::Matches(policy.selector, nodes_.at(name).meta.labels))
      return {absl::StrCat("the first pod of ", name, " was evicted, though ", policy.meta.name,
                           " ", why)};
  }
  return {};
}

}  // namespace plimsoll::testing
