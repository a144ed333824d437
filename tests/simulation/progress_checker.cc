#include "tests/simulation/progress_checker.h"

#include <algorithm>
#include <map>
#include <variant>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "autoscaler/actuation/ledger.h"
#include "autoscaler/groups/node_state.h"
#include "kube/well_known.h"
#include "tests/simulation/limits_checker.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::testing {
namespace {

using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;

constexpr int32_t kExpendableBelow = -10;

// Whether the machine is a unit of target that no call can take back.
bool IsStuck(const Simulation& simulation, const SimulatedMachine& machine) {
  const cloudprovider::CloudHabits& habits = simulation.cloud().habits();
  return habits.decrease != cloudprovider::CloudHabits::Decrease::kWorks && !habits.placeholders &&
         machine.fate != cloudprovider::Fate::kOutOfStock && !machine.Exists(simulation.Now());
}

// What a careful autoscaler must allow for in a group, beside the machines that it can see.
struct Outlook {
  SimulatedGroup group;
  Foresight::Kinds coming;   // What the cloud may give.
  Foresight::Kinds charged;  // Those, and what it has given or been said to give.
  int64_t size = 0;
  int64_t unseen = 0;  // How many more machines it may have, or get.
};

std::vector<Outlook> Outlooks(const Simulation& simulation, const Foresight& foresight) {
  std::vector<Outlook> outlooks;
  for (const SimulatedGroup& group : simulation.cloud().Groups()) {
    Outlook& outlook = outlooks.emplace_back(Outlook{group});
    for (const SimulatedGroup::Variant& variant : group.variants) {
      outlook.coming.push_back(std::make_shared<const kube::Node>(variant.node));
    }
    if (group.variants.empty()) {
      outlook.coming.push_back(std::make_shared<const kube::Node>(group.node_template));
    }
    outlook.charged = foresight.AllKindsOf(group.group.id, simulation.Now());
    outlook.charged.insert(outlook.charged.end(), outlook.coming.begin(), outlook.coming.end());
    // Nobody can be expected to buy for a pod that the only word on the group says will not fit.
    if (foresight.IsUnproven(group.group.id, simulation.Now())) {
      outlook.coming.push_back(foresight.KindsOf(group.group.id, simulation.Now()).front());
    }
    simulation.cloud().ForEachMachine(
        [&](const SimulatedGroup& owner, const SimulatedMachine& one) {
          if (owner.group.id != group.group.id) return;
          if (one.Exists(simulation.Now())) ++outlook.size;
          if (IsStuck(simulation, one)) ++outlook.unseen;
        });
    if (group.habits.unreadable) outlook.unseen = group.group.max_size - outlook.size;
  }
  return outlooks;
}

// One that its minimum size keeps is the last word on what the group's nodes are.
bool HasBrokenMember(const Simulation& simulation, const SimulatedGroup& group) {
  return absl::c_any_of(simulation.cluster().objects().nodes, [&](const kube::Node& node) {
    return node.meta.labels.at(kube::kNodeGroupLabel) == group.group.id &&
           autoscaler::HasTaint(node, autoscaler::simulation::BadImage::kTaint);
  });
}

// The pod, or as many of its gang as it is short of. None if the gang has too few.
std::vector<const kube::Pod*> MustStartWith(const kube::Pod& pod, const kube::Objects& objects) {
  int64_t missing = 0;
  for (const kube::PodGroup& gang : objects.pod_groups) {
    if (gang.meta.name == pod.spec.pod_group) missing = gang.min_count;
  }
  std::vector<const kube::Pod*> waiting;
  for (const kube::Pod& other : objects.pods) {
    if (other.spec.pod_group != pod.spec.pod_group || other.meta.deleted) continue;
    if (other.node_name.empty()) {
      waiting.push_back(&other);
    } else {
      --missing;
    }
  }
  if (missing <= 1) return {&pod};
  waiting.resize(std::ssize(waiting) < missing ? 0 : missing);
  return waiting;
}

bool FitOnReadyNodes(const std::vector<const kube::Pod*>& pods, const kube::Objects& objects) {
  ReferenceScheduler scheduler(objects);
  for (const kube::Pod* pod : pods) {
    const auto host = absl::c_find_if(objects.nodes, [&](const kube::Node& node) {
      return node.ready && scheduler.Fits(*pod, node.meta.name);
    });
    if (host == objects.nodes.end()) return false;
    scheduler.Bind(*pod, host->meta.name);
  }
  return true;
}

bool HasRoom(const Simulation& simulation, const Charges& charges, const std::vector<Outlook>& all,
             const Outlook& next, int64_t nodes, kube::ScaleReason reason) {
  if (next.size + next.unseen + nodes > next.group.group.max_size) return false;
  for (const kube::CapacityQuota& quota : simulation.cluster().objects().quotas) {
    if (quota.exempt.Has(reason)) continue;
    kube::ResourceList limits = quota.soft;
    limits.insert(quota.hard.begin(), quota.hard.end());
    for (const auto& limit : limits) {
      int64_t used = nodes * charges.Worst(simulation, quota, limit.first, next.charged);
      if (used == 0) continue;
      for (const Outlook& one : all)
        used += one.unseen * charges.Worst(simulation, quota, limit.first, one.charged);
      simulation.cloud().ForEachMachine([&](const SimulatedGroup&, const SimulatedMachine& one) {
        if (one.Exists(simulation.Now()))
          used += charges.Of(simulation, quota, limit.first, *one.model);
      });
      if (used > limit.second.MilliValue()) return false;
    }
  }
  return true;
}

}  // namespace

ProgressChecker::ProgressChecker(const World& world)
    : charges_(world), roll_(world.options.loop.plan.replace.roll) {
  for (const kube::DisruptionPolicy& policy : world.manifests.objects.disruption_policies) {
    if (policy.selector.requirements.empty() && policy.replace.matching)
      roll_ = policy.replace.matching;
  }
  for (const kube::Scenario::Event& event : world.scenario.events) {
    const auto* stock_out = std::get_if<kube::Scenario::StockOut>(&event.action);
    if (stock_out != nullptr && event.at + stock_out->lasts >= world.scenario.duration) {
      failing_.insert(stock_out->node_group);
    }
  }
}

void ProgressChecker::NoteEvent(const Simulation& simulation, const autoscaler::Event& event) {
  if (!roll_ || event.reason == "StockOut" || event.reason == "LoseNodes") return;
  const std::set<std::string> words = absl::StrSplit(event.message, absl::ByAnyChar(" ,:;\""));
  if (event.warning) warned_of_.insert(words.begin(), words.end());
  if (event.reason == "RollStopped") stopped_.insert(words.begin(), words.end());
  // Evicted pods that are not back stop the roll of every group.
  if (event.reason == "RollBlocked" || event.reason == "ReplacementUndone" ||
      (event.reason == "RollStopped" && words.contains("evicted")))
    said_roll_is_blocked_ = true;
  // A leader that thaws tells of what it began before it froze.
  if (event.reason == "Thaw") thawed_ = simulation.Elapsed();
  if (event.reason == "ReplaceNodes" && words.contains("upgrade") &&
      simulation.Elapsed() != thawed_)
    said_roll_is_blocked_ = false;
}

bool ProgressChecker::Works(const SimulatedGroup& group) const {
  return !failing_.contains(group.group.id) && !group.habits.unreadable &&
         !group.habits.min_over_max;
}

Problems ProgressChecker::LooseEnds(const Simulation& simulation,
                                    const Foresight& foresight) const {
  Problems problems;
  FindUnfinished(simulation, problems);
  // With this many nodes broken the loop halts, and says so, until someone deletes them.
  const std::vector<kube::Node>& nodes = simulation.cluster().objects().nodes;
  const int64_t unready =
      absl::c_count_if(nodes, [](const kube::Node& node) { return !node.ready; });
  if (unready > 3 && unready == std::ssize(nodes)) return problems;
  FindRunnablePods(simulation, foresight, problems);
  FindEmptyBuffers(simulation, foresight, problems);
  if (roll_ && !said_roll_is_blocked_) FindSilentRolls(simulation, problems);
  return problems;
}

void ProgressChecker::FindUnfinished(const Simulation& simulation, Problems& problems) const {
  std::map<std::string, int> without_node;
  simulation.cloud().ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& one) {
    if (one.HasKubelet(simulation.Now())) return;
    // Groups that fail for good are tried in turn, so one of them is always being waited for.
    if (failing_.contains(group.group.id) && !one.Exists(simulation.Now()) &&
        one.fate != cloudprovider::Fate::kOutOfStock)
      return;
    ++without_node[group.group.id];
  });
  for (const auto& [group, count] : without_node) {
    problems.push_back(absl::StrCat(count, " of ", group, "'s instances have no Node"));
  }
  for (const kube::Node& node : simulation.cluster().objects().nodes) {
    if (!node.ready) continue;
    if (node.unschedulable) problems.push_back(node.meta.name + " is cordoned");
    for (const kube::Taint& taint : node.taints) {
      if (taint.key == kube::kDeletionTaint) problems.push_back(node.meta.name + " is tainted");
    }
  }
  const autoscaler::Ledger ledger = autoscaler::ParseLedger(simulation.cluster().ledger()).value();
  if (!ledger.requests.empty() || !ledger.removals.empty() || !ledger.replacements.empty() ||
      !ledger.provisioning.empty()) {
    problems.push_back("the ledger holds " + simulation.cluster().ledger().substr(0, 600));
  }
}

std::optional<std::string> ProgressChecker::GroupFor(const std::vector<const kube::Pod*>& pods,
                                                     kube::ScaleReason reason,
                                                     const Simulation& simulation,
                                                     const Foresight& foresight) const {
  const ReferenceScheduler present(simulation.cluster().objects());
  const std::vector<Outlook> outlooks = Outlooks(simulation, foresight);
  for (const Outlook& outlook : outlooks) {
    const auto holds_all = [&](const auto& kind) {
      ReferenceScheduler grown = present;
      for (size_t i = 0; i < pods.size(); ++i) grown.AddNode(*kind, absl::StrCat("new-", i));
      for (size_t i = 0; i < pods.size(); ++i) {
        if (!grown.Fits(*pods[i], absl::StrCat("new-", i))) return false;
        grown.Bind(*pods[i], absl::StrCat("new-", i));
      }
      return true;
    };
    if (Works(outlook.group) && !HasBrokenMember(simulation, outlook.group) &&
        HasRoom(simulation, charges_, outlooks, outlook, std::ssize(pods), reason) &&
        absl::c_all_of(outlook.coming, holds_all))
      return outlook.group.group.id;
  }
  return std::nullopt;
}

void ProgressChecker::FindRunnablePods(const Simulation& simulation, const Foresight& foresight,
                                       Problems& problems) const {
  const kube::Objects& objects = simulation.cluster().objects();
  std::set<std::string> judged;  // An app's pods are alike, but for a StatefulSet's volumes.
  for (const kube::Pod& pod : objects.pods) {
    if (!kube::IsPending(pod) || pod.spec.priority < kExpendableBelow ||
        (pod.spec.volumes.empty() && !judged.insert(pod.meta.controller->name).second))
      continue;
    const std::vector<const kube::Pod*> together = MustStartWith(pod, objects);
    if (together.empty()) continue;
    if (FitOnReadyNodes(together, objects)) {
      problems.push_back(pod.meta.name + " is pending, and would run on a ready node");
    } else if (const auto group =
                   GroupFor(together, kube::ScaleReason::kPendingPods, simulation, foresight)) {
      problems.push_back(
          absl::StrCat(pod.meta.name, " is pending, and would run on a new node of ", *group));
    }
  }
}

// Only with no pod pending, as a buffer leaves quota to those.
void ProgressChecker::FindEmptyBuffers(const Simulation& simulation, const Foresight& foresight,
                                       Problems& problems) const {
  const kube::Objects& objects = simulation.cluster().objects();
  if (Pending(simulation) > 0) return;
  for (const kube::CapacityBuffer& buffer : objects.buffers) {
    const kube::Workload& app = *absl::c_find_if(
        objects.workloads,
        [&](const kube::Workload& each) { return each.meta.name == buffer.scalable->name; });
    const std::vector<const kube::Pod*> one = {&app.pod_template};
    // A StatefulSet's next pod needs a volume that is not there yet.
    if (app.kind == "StatefulSet" || FitOnReadyNodes(one, objects)) continue;
    if (const auto group = GroupFor(one, kube::ScaleReason::kBuffer, simulation, foresight))
      problems.push_back(
          absl::StrCat("buffer ", buffer.meta.name, " has no room, and ", *group, " could grow"));
  }
}

void ProgressChecker::FindSilentRolls(const Simulation& simulation, Problems& problems) const {
  simulation.cloud().ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& one) {
    const std::string& id = group.group.id;
    if (!one.HasKubelet(simulation.Now()) || !kube::Matches(*roll_, one.model->meta.labels)) return;
    if (stopped_.contains(id) || (!Works(group) && warned_of_.contains(id))) return;
    problems.push_back(one.name + " has not been rolled, and nothing says why");
  });
}

}  // namespace plimsoll::testing
