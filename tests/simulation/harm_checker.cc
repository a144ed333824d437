#include "tests/simulation/harm_checker.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/ledger.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scaledown/drain_replay.h"
#include "kube/well_known.h"

namespace plimsoll::testing {
namespace {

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

Problems CheckDeletion(const Simulation& simulation, const Effect& effect) {
  const kube::Objects& objects = simulation.cluster().objects();
  Problems problems;
  for (const kube::Pod& pod : objects.pods) {
    if (!effect.outcome.ok() || pod.meta.controller->kind == "DaemonSet") continue;
    // Nothing can keep such a pod off the node while the call is on its way.
    if (effect.asked_at < simulation.Now() && autoscaler::ToleratesDrain(pod.spec)) continue;
    if (std::count(effect.nodes.begin(), effect.nodes.end(), pod.node_name) == 0) continue;
    problems.push_back(absl::StrCat(pod.node_name, " was deleted under ", pod.meta.name));
  }
  for (const kube::PersistentVolume& volume : objects.volumes) {
    const auto node = volume.meta.labels.find(kube::kHostnameLabel);
    if (node != volume.meta.labels.end() && absl::c_linear_search(effect.nodes, node->second))
      problems.push_back(absl::StrCat(node->second, " was deleted under ", volume.meta.name));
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

struct PodCounts {
  int64_t bound = 0;
  int64_t pending = 0;
  bool is_spread = false;
};

PodCounts CountPods(const Simulation& simulation, const std::string& app) {
  PodCounts counts;
  for (const kube::Pod& pod : simulation.cluster().objects().pods) {
    if (pod.meta.deleted || pod.meta.controller->name != app) continue;
    ++(pod.node_name.empty() ? counts.pending : counts.bound);
    counts.is_spread =
        absl::c_any_of(pod.spec.spread, [](const auto& rule) { return rule.required; });
  }
  return counts;
}

}  // namespace

// Time for the loop to see that a pod has no place, and to put its node back to use.
HarmChecker::HarmChecker(const World& world)
    : may_drain_first_(world.options.loop.plan.replace.terminate_before_launch),
      expendable_below_(world.options.loop.plan.expendable_priority_cutoff),
      timeout_(world.options.loop.pace.scan_interval + absl::Seconds(15) +
               world.habits.cluster.node_watch_lag) {}

void HarmChecker::NoteEviction(const Simulation& simulation, const kube::Pod& pod) {
  if (pod.meta.controller->kind == "DaemonSet" || pod.spec.priority < expendable_below_) return;
  const std::string& app = pod.meta.controller->name;
  if (!evicted_.contains(app)) {
    const PodCounts counts = CountPods(simulation, app);
    evicted_[app] = {counts.bound + 1, counts.pending};
  }
  evicted_[app].from.insert(pod.node_name);
  evicted_[app].since = simulation.Elapsed();
}

Problems HarmChecker::AfterEffect(const Simulation& simulation, const Effect& effect) {
  const kube::Objects& objects = simulation.cluster().objects();
  switch (effect.kind) {
    case Effect::Kind::kEvict:
      NoteEviction(simulation, *effect.pod);
      return CheckEviction(objects, *effect.pod);
    case Effect::Kind::kDelete:
      if (effect.outcome.ok()) deleted_.insert(effect.nodes.begin(), effect.nodes.end());
      return CheckDeletion(simulation, effect);
    case Effect::Kind::kEditNode:
      return deleted_.contains(effect.nodes.front()) ? CheckEdit(simulation, effect.nodes.front())
                                                     : Problems();
    case Effect::Kind::kWriteLedger:
      if (!may_drain_first_ ||
          simulation.cluster().ledger().find("TerminateFirst") == std::string::npos)
        return {};
      for (const auto ledger = autoscaler::ParseLedger(simulation.cluster().ledger());
           const auto& replacement : ledger->replacements) {
        if (replacement.order == autoscaler::Replacement::Order::kTerminateFirst)
          drained_first_.insert(replacement.remove.begin(), replacement.remove.end());
      }
      return {};
    default:
      return {};
  }
}

void HarmChecker::NoteEvent(const Simulation& simulation, const autoscaler::Event& event) {
  if (event.reason == "Scale" || event.reason == "Apply") disturbed_ = simulation.Elapsed();
  constexpr std::string_view kHindrances[] = {"Restart", "Freeze", "CycleFailed", "LedgerLost",
                                              "ClockStep"};
  if (!absl::c_linear_search(kHindrances, event.reason)) return;
  for (auto& [app, evicted] : evicted_) evicted.since = simulation.Elapsed() + absl::Seconds(15);
}

Problems HarmChecker::AfterChange(const Simulation& simulation) {
  // Nodes that are lost, and new pods, may take the room that evicted pods were to have.
  const int64_t lost = simulation.cluster().nodes_lost();
  if (std::exchange(nodes_lost_, lost) != lost) disturbed_ = simulation.Elapsed();
  // A pod that comes back while its new node is held against a backlog may preempt others.
  const std::vector<kube::Node>& nodes = simulation.cluster().objects().nodes;
  const int64_t preempted = simulation.cluster().pods_preempted();
  if (std::exchange(pods_preempted_, preempted) != preempted &&
      absl::c_any_of(nodes, autoscaler::IsReserved))
    disturbed_ = simulation.Elapsed();
  Problems problems;
  std::erase_if(evicted_, [&](auto& entry) {
    const std::string& app = entry.first;
    auto& evicted = entry.second;
    if (disturbed_ + timeout_ >= evicted.since) return true;
    if (simulation.Elapsed() <= evicted.since + timeout_) return false;
    const PodCounts now = CountPods(simulation, app);
    if (now.bound >= evicted.bound || now.pending <= evicted.pending) return true;
    const auto drained_first = [&](const std::string& node) {
      return drained_first_.contains(node);
    };
    // The scheduler counts a Node for spread until the object has gone.
    const auto lingers = [&](const kube::Node& node) {
      return now.is_spread &&
             (absl::c_linear_search(evicted.from, node.meta.name) ||
              autoscaler::IsBeingRemoved(node)) &&
             simulation.cluster().pods().On(node.meta.name).size() <= 1;
    };
    if (absl::c_none_of(evicted.from, drained_first) && absl::c_none_of(nodes, lingers))
      problems.push_back(absl::StrCat("a pod of ", app, " was left pending by the drain of ",
                                      *evicted.from.begin()));
    return true;
  });
  return problems;
}

}  // namespace plimsoll::testing
