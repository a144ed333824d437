#include "tests/support/removal_checker.h"

#include <cstdint>
#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "kube/disruption.h"
#include "kube/well_known.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::testing {
namespace {

using autoscaler::NodeGroup;
using autoscaler::Replacement;

bool IsUnder(const kube::PodDisruptionBudget& budget, const kube::Pod& pod) {
  return budget.selector && pod.phase != kube::Pod::Phase::kFinished &&
         pod.meta.namespace_name == budget.meta.namespace_name &&
         kube::Matches(*budget.selector, pod.meta.labels);
}

class RemovalChecker {
 public:
  RemovalChecker(const autoscaler::ClusterState& state, const autoscaler::PlanOptions& options,
                 const autoscaler::Plan& plan)
      : state_(state),
        options_(options),
        plan_(plan),
        removed_(RemovedBy(plan)),
        start_(state.objects) {
    for (const kube::Pod& pod : state.objects.pods) {
      if (pod.spec.priority < options.expendable_priority_cutoff) start_.Unbind(pod);
    }
    for (const NodeGroup& group : state.groups) {
      groups_[group.name] = &group;
      for (const std::string& member : group.members) group_of_[member] = &group;
    }
    for (const kube::Node& node : state.objects.nodes) nodes_[node.meta.name] = &node;
  }

  std::vector<std::string> Run() && {
    for (const std::string& node : removed_) {
      if (!group_of_.contains(node)) return {node + " is in no group"};
    }
    for (const kube::PersistentVolume& volume : state_.objects.volumes) CheckVolume(volume);
    for (const autoscaler::ScaleDown& down : plan_.scale_downs) CheckScaleDown(down);
    for (const Replacement& swap : plan_.replacements) CheckReplacement(swap);
    for (const NodeGroup& group : state_.groups) CheckMinSize(group);
    for (const kube::PodDisruptionBudget& budget : state_.objects.budgets) CheckBudget(budget);
    for (const kube::Node& node : state_.objects.nodes) CheckKept(node);
    return std::move(violations_);
  }

 private:
  template <typename... Words>
  void Require(bool holds, const Words&... words) {
    if (!holds) violations_.push_back(absl::StrCat(words...));
  }

  bool IsOutdated(const kube::Node& node) const {
    return options_.replace.roll && kube::Matches(*options_.replace.roll, node.meta.labels);
  }

  bool IsIdle(const kube::Node& node) const {
    const auto is_within = [&](const char* resource, double threshold) {
      return RequestedShare(*start_.Find(node.meta.name), resource) <= threshold;
    };
    for (const char* gpu : kube::kGpuResources) {
      if (node.allocatable.contains(gpu))
        return is_within(gpu, options_.scale_down.gpu_utilization_threshold);
    }
    const double threshold = options_.scale_down.utilization_threshold;
    return is_within(kube::kCpu, threshold) && is_within(kube::kMemory, threshold);
  }

  // A volume that a node can use under its own name and no other is on that node's disk.
  void CheckVolume(const kube::PersistentVolume& volume) {
    if (volume.claim.empty() || volume.released || !volume.node_affinity) return;
    for (const std::string& name : removed_) {
      kube::Node twin = *nodes_.at(name);
      twin.meta.name = twin.meta.labels[kube::kHostnameLabel] = "twin";
      Require(!MatchesAnyTerm(*volume.node_affinity, *nodes_.at(name)) ||
                  MatchesAnyTerm(*volume.node_affinity, twin),
              name, " goes with the data of ", volume.meta.name);
    }
  }

  void CheckScaleDown(const autoscaler::ScaleDown& down) {
    Require(options_.scale_down.enabled, down.node, " goes though scale-down is off");
    Require(group_of_.at(down.node)->name == down.node_group, down.node, " is not in ",
            down.node_group);
    Require(options_.replace.consolidate || IsIdle(*nodes_.at(down.node)), down.node,
            " is above the threshold");
  }

  void CheckReplacement(const Replacement& swap) {
    const std::string& first = swap.remove.at(0);
    Require(
        swap.order == Replacement::Order::kLaunchFirst || options_.replace.terminate_before_launch,
        first, " is drained first");
    if (swap.roll) {
      const NodeGroup& group = *group_of_.at(first);
      Require(IsOutdated(*nodes_.at(first)) && !IsOutdated(*group.node_template), first,
              " is rolled for nothing");
      Require(swap.remove.size() == 1 && swap.add.size() == 1 && swap.add[0].delta == 1 &&
                  swap.add[0].node_group == group.name,
              first, " is not rolled within its group");
      return;
    }
    double before = 0;
    double after = 0;
    for (const std::string& node : swap.remove) before += *group_of_.at(node)->price_per_hour;
    for (const autoscaler::ScaleUp& up : swap.add)
      after += up.delta * *groups_.at(up.node_group)->price_per_hour;
    Require(options_.replace.consolidate && 1 - after / before > options_.replace.min_saving - 1e-6,
            "replacing ", first, " saves too little");
  }

  void CheckMinSize(const NodeGroup& group) {
    int64_t start = group.upcoming;
    int64_t change = 0;
    for (const std::string& member : group.members) {
      start += IsLeaving(*nodes_.at(member)) ? 0 : 1;
      change -= removed_.contains(member) ? 1 : 0;
    }
    const auto count = [&](const std::vector<autoscaler::ScaleUp>& ups) {
      for (const autoscaler::ScaleUp& up : ups)
        change += up.node_group == group.name ? up.delta : 0;
    };
    count(plan_.scale_ups);
    for (const Replacement& swap : plan_.replacements) count(swap.add);
    Require(change >= 0 || start + change >= group.min_size, group.name, " falls to ",
            start + change, ", below its minimum");
  }

  bool IsDrainedFirst(const std::string& node) const {
    return absl::c_any_of(plan_.replacements, [&](const Replacement& swap) {
      return swap.order == Replacement::Order::kTerminateFirst &&
             absl::c_linear_search(swap.remove, node);
    });
  }

  void CheckBudget(const kube::PodDisruptionBudget& budget) {
    int64_t expected = 0;
    int64_t healthy = 0;
    for (const kube::Pod& pod : state_.objects.pods) {
      expected += IsUnder(budget, pod) ? 1 : 0;
      healthy += IsUnder(budget, pod) && kube::IsHealthy(pod) ? 1 : 0;
    }
    const int64_t desired = kube::DesiredHealthy(budget, expected);
    const bool spares_unready = budget.always_evict_unready || (desired > 0 && healthy >= desired);
    int64_t evicted = 0;
    std::set<std::string> sources;
    for (const kube::Pod& pod : state_.objects.pods) {
      if (!IsUnder(budget, pod) || !removed_.contains(pod.node_name) || IsDaemon(pod) ||
          pod.meta.deleted)
        continue;
      const auto covers = [&](const kube::PodDisruptionBudget& b) { return IsUnder(b, pod); };
      Require(absl::c_count_if(state_.objects.budgets, covers) == 1, pod.meta.name,
              " is under two budgets");
      if (!pod.ready && spares_unready) continue;
      ++evicted;
      sources.insert(pod.node_name);
    }
    const int64_t allowed = budget.disruptions_allowed
                                ? *budget.disruptions_allowed
                                : kube::DisruptionsAllowed(budget, expected, healthy);
    const bool one_by_one = allowed > 0 && sources.size() == 1 && !IsDrainedFirst(*sources.begin());
    Require(one_by_one || evicted <= allowed, "budget ", budget.meta.name, " allows ", allowed,
            " evictions, not ", evicted);
  }

  void CheckKept(const kube::Node& node) {
    const std::string& name = node.meta.name;
    const bool stays = !removed_.contains(name) && !IsLeaving(node);
    const int64_t times = absl::c_count_if(plan_.kept, [&](const autoscaler::Kept& kept) {
      return kept.node == name && !kept.code.empty() && !kept.message.empty();
    });
    Require(times == (stays && (IsIdle(node) || IsOutdated(node)) ? 1 : 0), name, " is kept ",
            times, " times");
  }

  const autoscaler::ClusterState& state_;
  const autoscaler::PlanOptions& options_;
  const autoscaler::Plan& plan_;
  const std::set<std::string> removed_;
  ReferenceScheduler start_;
  std::map<std::string, const kube::Node*> nodes_;
  std::map<std::string, const NodeGroup*> groups_;
  std::map<std::string, const NodeGroup*> group_of_;  // By member.
  std::vector<std::string> violations_;
};

}  // namespace

std::vector<std::string> CheckRemovals(const autoscaler::ClusterState& state,
                                       const autoscaler::PlanOptions& options,
                                       const autoscaler::Plan& plan) {
  return RemovalChecker(state, options, plan).Run();
}

std::set<std::string> RemovedBy(const autoscaler::Plan& plan) {
  std::set<std::string> nodes;
  for (const autoscaler::ScaleDown& down : plan.scale_downs) nodes.insert(down.node);
  for (const Replacement& swap : plan.replacements)
    nodes.insert(swap.remove.begin(), swap.remove.end());
  return nodes;
}

bool IsLeaving(const kube::Node& node) {
  const auto dooms = [](const kube::Taint& taint) { return taint.key == kube::kDeletionTaint; };
  return node.meta.deleted || absl::c_any_of(node.taints, dooms);
}

bool IsDaemon(const kube::Pod& pod) {
  return pod.meta.controller && pod.meta.controller->kind == "DaemonSet";
}

}  // namespace plimsoll::testing
