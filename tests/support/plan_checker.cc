#include "tests/support/plan_checker.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kube/well_known.h"
#include "tests/support/reference_scheduler.h"
#include "tests/support/removal_checker.h"

namespace plimsoll::testing {
namespace {

using autoscaler::NodeGroup;
using autoscaler::Placement;
using autoscaler::Reason;

// A node, or an instance that is to be one.
struct Machine {
  std::string name;
  const kube::Node* node;
  const NodeGroup* group;  // Null if no group manages it.
};
using Machines = std::vector<Machine>;

struct Swap {
  Machines old;
  Machines fresh;
  const autoscaler::Replacement* step;
};

// A maxSize, one resource of a quota, or a total.
struct Limit {
  std::string code;  // Of the reason that names it.
  std::string quota;
  std::string resource;
  std::function<int64_t(const Machine&)> charge;
  int64_t most;
  bool hard;

  int64_t Use(const Machines& machines) const {
    int64_t sum = 0;
    for (const Machine& machine : machines) sum += charge(machine);
    return sum;
  }
};

int64_t Capacity(const kube::Node& node, const std::string& resource) {
  if (resource == kube::kNodes) return 1;
  return node.capacity.contains(resource) ? node.capacity.at(resource).Value() : 0;
}

std::vector<Limit> ListLimits(const autoscaler::ClusterState& state,
                              const autoscaler::PlanOptions& options) {
  std::vector<Limit> limits;
  for (const NodeGroup& group : state.groups) {
    const auto charge = [&group](const Machine& m) { return m.group == &group ? 1 : 0; };
    limits.push_back({"MaxSizeReached", "", group.name, charge, group.max_size, true});
  }
  const auto add = [&](const std::string& quota, const kube::Selector& selector,
                       const std::string& resource, std::optional<int64_t> most, bool hard) {
    const auto charge = [selector, resource](const Machine& m) {
      return kube::Matches(selector, m.node->meta.labels) ? Capacity(*m.node, resource) : 0;
    };
    const char* code = quota.empty() ? "ClusterLimitReached" : "QuotaExceeded";
    if (most) limits.push_back({code, quota, resource, charge, *most, hard});
  };
  for (const kube::CapacityQuota& quota : state.objects.quotas) {
    for (const bool hard : {false, true}) {
      for (const auto& [resource, most] : hard ? quota.hard : quota.soft) {
        if (options.quotas_enabled)
          add(quota.meta.name, quota.selector, resource, most.Value(), hard);
      }
    }
  }
  add("", {}, kube::kNodes, options.totals.max_nodes, false);
  add("", {}, kube::kCpu, options.totals.cores.max, false);
  add("", {}, kube::kMemory, options.totals.memory_bytes.max, false);
  return limits;
}

std::string Target(const Placement& placement) {
  if (!placement.node.empty()) return placement.node;
  return absl::StrCat(placement.node_group, "#", placement.new_node);
}

class Checker {
 public:
  Checker(const autoscaler::ClusterState& state, const autoscaler::PlanOptions& options,
          const autoscaler::Plan& plan)
      : state_(state),
        options_(options),
        plan_(plan),
        limits_(ListLimits(state, options)),
        final_nodes_(state.objects) {}

  Findings Run() && {
    ReadCluster();
    scaled_up_ = Launch(plan_.scale_ups);
    std::set<std::string> must_be_used = NodesForPods();
    for (const autoscaler::ScaleDown& down : plan_.scale_downs) Remove(down.node);
    for (const autoscaler::Replacement& step : plan_.replacements) Replace(step, must_be_used);
    for (const Limit& limit : limits_) CheckLimit(limit);
    CheckEachPodIsListedOnce();
    ReferenceScheduler end = final_nodes_;
    for (const std::string& fault : Replay(end)) findings_.violations.push_back(fault);
    for (const Placement& placement : plan_.placements) must_be_used.erase(Target(placement));
    for (const std::string& node : must_be_used) Require(false, "no pod goes to ", node);
    for (const std::string& fault : CheckRemovals(state_, options_, plan_)) Require(false, fault);
    if (!RemovedBy(plan_).empty()) return std::move(findings_);
    for (const autoscaler::Unschedulable& entry : plan_.unschedulable) {
      for (const std::string& pod : entry.pods) {
        if (waiting_.contains(pod)) CheckLeftover(*waiting_.at(pod), entry.reasons, end);
      }
    }
    return std::move(findings_);
  }

 private:
  template <typename... Words>
  bool Require(bool holds, const Words&... words) {
    if (!holds) findings_.violations.push_back(absl::StrCat(words...));
    return holds;
  }

  const NodeGroup* GroupNamed(const std::string& name) const {
    const auto group =
        absl::c_find_if(state_.groups, [&](const NodeGroup& g) { return g.name == name; });
    return group == state_.groups.end() ? nullptr : &*group;
  }

  bool IsExpendable(const kube::Pod& pod) const {
    return pod.spec.priority < options_.expendable_priority_cutoff;
  }

  std::vector<std::string> Refusers(const ReferenceScheduler& cluster, const kube::Pod& pod,
                                    const std::string& node) const {
    return cluster.RefusersAfterPreempting(pod, node, options_.expendable_priority_cutoff);
  }

  void ReadCluster() {
    for (const kube::Pod& pod : state_.objects.pods) {
      if (kube::IsPending(pod)) waiting_[kube::QualifiedName(pod.meta)] = &pod;
    }
    for (const kube::Node& node : state_.objects.nodes) {
      Machine machine = {node.meta.name, &node, nullptr};
      for (const NodeGroup& group : state_.groups) {
        if (absl::c_linear_search(group.members, node.meta.name)) machine.group = &group;
      }
      start_.push_back(machine);
      if (IsLeaving(node)) Remove(node.meta.name);
    }
    for (const NodeGroup& group : state_.groups) {
      if (!group.node_template) continue;
      for (int i = 0; i < group.upcoming; ++i) start_.push_back(NewNode(group));
      for (int i = 0; i < group.doubtful; ++i)
        start_.push_back({"", &*group.node_template, &group});
    }
  }

  // Takes a node from those that the plan ends with. Its pods then need a place.
  void Remove(const std::string& node) {
    if (!Require(final_nodes_.Find(node) != nullptr, node, " is unknown or removed twice")) return;
    for (const kube::Pod* pod : final_nodes_.RemoveNode(node)) {
      if (IsDaemon(*pod) || pod->meta.deleted || IsExpendable(*pod)) continue;
      waiting_[kube::QualifiedName(pod->meta)] =
          &recreated_.emplace_back(AsRecreated(*pod, state_.objects));
    }
  }

  Machine NewNode(const NodeGroup& group) {
    const std::string name = absl::StrCat(group.name, "#", new_nodes_[group.name]++);
    final_nodes_.AddNode(*group.node_template, name);
    return {name, &*group.node_template, &group};
  }

  Machines Launch(const std::vector<autoscaler::ScaleUp>& steps) {
    Machines machines;
    std::set<std::string> seen;
    for (const autoscaler::ScaleUp& step : steps) {
      Require(seen.insert(step.node_group).second && step.delta > 0, step.node_group,
              " needs one entry, with a positive delta");
      const NodeGroup* group = GroupNamed(step.node_group);
      const bool may_grow = group != nullptr && group->node_template && group->backoff.empty();
      if (!Require(may_grow, step.node_group, " cannot grow")) continue;
      for (int i = 0; i < step.delta; ++i) machines.push_back(NewNode(*group));
    }
    return machines;
  }

  void Replace(const autoscaler::Replacement& step, std::set<std::string>& must_be_used) {
    Swap swap = {{}, Launch(step.add), &step};
    for (const std::string& node : step.remove) Remove(node);
    for (const Machine& machine : start_) {
      if (absl::c_linear_search(step.remove, machine.name)) swap.old.push_back(machine);
    }
    // A roll owes the group a node, needed or not.
    for (const Machine& machine : swap.fresh) {
      if (!step.roll) must_be_used.insert(machine.name);
    }
    swaps_.push_back(std::move(swap));
  }

  int64_t Used(const Limit& limit) const { return limit.Use(start_) + limit.Use(scaled_up_); }

  // All steps may be in flight together, so a scale-down frees nothing.
  void CheckLimit(const Limit& limit) {
    const auto require = [&](bool holds, const char* what, int64_t amount) {
      Require(holds, limit.code, " ", limit.quota, " ", limit.resource, ": ", what, " reaches ",
              amount, ", over the ", limit.hard ? "hard" : "soft", " limit of ", limit.most);
    };
    require(limit.Use(scaled_up_) == 0 || Used(limit) <= limit.most, "scale-up", Used(limit));
    int64_t end = Used(limit);
    int64_t peak = end;
    std::optional<int64_t> highest_rise;
    for (const Swap& swap : swaps_) {
      const int64_t in = limit.Use(swap.fresh);
      const int64_t net = in - limit.Use(swap.old);
      end += net;
      if (in == 0) continue;
      const int64_t rise =
          swap.step->order == autoscaler::Replacement::Order::kLaunchFirst ? in : net;
      peak += std::max<int64_t>(rise, 0);
      highest_rise = std::max(rise, highest_rise.value_or(rise));
    }
    if (!highest_rise) return;
    // Where every launch follows a drain, only its own old nodes are sure to be gone by then.
    peak += std::min<int64_t>(*highest_rise, 0);
    require(!limit.hard || peak <= limit.most, "the overlap", peak);
    require(end <= std::max(limit.most, Used(limit)), "replacement", end);
  }

  void CheckEachPodIsListedOnce() {
    std::map<std::string, int> times;
    for (const auto& [name, pod] : waiting_) times[name] = 0;
    for (const Placement& placement : plan_.placements) ++times[placement.pod];
    for (const autoscaler::Unschedulable& entry : plan_.unschedulable) {
      for (const std::string& pod : entry.pods) ++times[pod];
    }
    for (const auto& [pod, count] : times) {
      Require(waiting_.contains(pod), pod, " is listed, but is neither pending nor displaced");
      Require(count == 1, pod, " is listed ", count, " times");
    }
  }

  // Binds the placements in order, and returns what is wrong with them.
  std::vector<std::string> Replay(ReferenceScheduler& cluster) const {
    std::vector<std::string> faults;
    for (const Placement& placement : plan_.placements) {
      if (!waiting_.contains(placement.pod)) continue;
      const kube::Pod& pod = *waiting_.at(placement.pod);
      const std::string node = Target(placement);
      const ReferenceScheduler::Host* host = cluster.Find(node);
      std::vector<std::string> why = {"no such node"};
      if (host != nullptr) {
        why = Refusers(cluster, pod, node);
        if (pod.nominated_node_name == node) why.clear();  // Others are making way for it.
        if (!host->node.ready) why.emplace_back("not ready");
        cluster.Bind(pod, node);
      }
      if (why.empty()) continue;
      faults.push_back(
          absl::StrCat(placement.pod, " cannot go to ", node, ": ", absl::StrJoin(why, ", ")));
    }
    return faults;
  }

  // The scale-up's nodes, less those that a group's size calls for.
  std::set<std::string> NodesForPods() {
    std::set<std::string> nodes;
    for (const Machine& machine : scaled_up_) {
      const NodeGroup& group = *machine.group;
      const auto stays = [&](const std::string& node) {
        return final_nodes_.Find(node) != nullptr;
      };
      const int64_t size = absl::c_count_if(group.members, stays) + new_nodes_[group.name];
      const bool for_minimum = options_.scale_up.enforce_min_size && size <= group.min_size;
      if (!for_minimum && !group.zero_or_max) nodes.insert(machine.name);
    }
    return nodes;
  }

  // A plan counts on preemption for resources, ports and the pod's anti-affinity by host name,
  // unless the pod has an affinity to an expendable one.
  bool NeedsMoreThanRoom(const ReferenceScheduler& cluster, kube::Pod pod,
                         const ReferenceScheduler::Host& host) const {
    for (const kube::PodAffinityTerm& term : pod.spec.affinity) {
      const auto is_victim = [&](const kube::Pod& other) {
        return IsExpendable(other) && term.selector &&
               kube::Matches(*term.selector, other.meta.labels);
      };
      if (absl::c_any_of(state_.objects.pods, is_victim))
        return !cluster.Fits(pod, host.node.meta.name);
    }
    std::erase_if(pod.spec.anti_affinity, [](const kube::PodAffinityTerm& term) {
      return term.topology_key == kube::kHostnameLabel;
    });
    return absl::c_any_of(cluster.Refusers(pod, host.node.meta.name),
                          [](const std::string& plugin) {
                            return plugin != "NodeResourcesFit" && plugin != "NodePorts";
                          });
  }

  void CheckLeftover(const kube::Pod& pod, const std::vector<Reason>& reasons,
                     const ReferenceScheduler& end) {
    const std::string name = kube::QualifiedName(pod.meta);
    for (const NodeGroup& group : state_.groups) {
      const auto names_group = [&](const Reason& r) { return r.node_group == group.name; };
      Require(absl::c_any_of(reasons, names_group), name, " has no reason for ", group.name);
    }
    for (const Reason& reason : reasons) {
      const NodeGroup* group = GroupNamed(reason.node_group);
      if (group == nullptr) continue;
      Require(IsTrue(reason, pod, *group, end), name, " on ", group->name, ": ", reason.code,
              " is untrue (", reason.message, ")");
    }
    for (const ReferenceScheduler::Host& host : end.hosts()) {
      if (IsExpendable(pod) || !host.node.ready || host.node.unschedulable) continue;
      if (!Refusers(end, pod, host.node.meta.name).empty() || NeedsMoreThanRoom(end, pod, host))
        continue;
      findings_.missed.push_back(absl::StrCat(name, " fits ", host.node.meta.name));
    }
  }

  // The limits that refuse one more node of the group.
  std::vector<const Limit*> Obstacles(const NodeGroup& group) const {
    std::vector<const Limit*> obstacles;
    for (const Limit& limit : limits_) {
      const int64_t needed = limit.charge({"", &*group.node_template, &group});
      if (needed > 0 && Used(limit) + needed > limit.most) obstacles.push_back(&limit);
    }
    return obstacles;
  }

  bool Names(const Reason& reason, const Limit& limit) const {
    if (reason.code != limit.code) return false;
    if (!reason.limit) return reason.code == "MaxSizeReached";
    const quota::Refusal& said = *reason.limit;
    return said.quota == limit.quota && said.resource == limit.resource &&
           said.limit.Value() == limit.most && said.used.Value() == Used(limit);
  }

  bool IsTrue(const Reason& reason, const kube::Pod& pod, const NodeGroup& group,
              const ReferenceScheduler& end) {
    if (reason.code == "Expendable") return IsExpendable(pod);
    if (!group.node_template) return reason.code == "NoTemplate";
    const std::string extra = group.name + "#extra";
    ReferenceScheduler grown = end;
    grown.AddNode(*group.node_template, extra);
    const std::vector<std::string> refusers = Refusers(grown, pod, extra);
    if (reason.code == "Unsupported") return absl::c_linear_search(refusers, reason.code);
    if (!refusers.empty()) return reason.code == "DoesNotFit";
    if (reason.code == "Backoff") return !group.backoff.empty();

    const std::vector<const Limit*> obstacles = Obstacles(group);
    if (!obstacles.empty() || !group.backoff.empty()) {
      return absl::c_any_of(obstacles, [&](const Limit* limit) { return Names(reason, *limit); });
    }
    // The node would be a new spread domain from the start, which may undo earlier placements.
    grown = final_nodes_;
    grown.AddNode(*group.node_template, extra);
    if (Replay(grown).empty()) {
      findings_.missed.push_back(absl::StrCat(kube::QualifiedName(pod.meta), " fits ", extra));
    }
    return reason.code == "DoesNotFit";
  }

  const autoscaler::ClusterState& state_;
  const autoscaler::PlanOptions& options_;
  const autoscaler::Plan& plan_;
  const std::vector<Limit> limits_;

  Machines start_;  // Registered, upcoming and doubtful.
  Machines scaled_up_;
  std::vector<Swap> swaps_;
  std::map<std::string, int> new_nodes_;             // How many are numbered, by group.
  ReferenceScheduler final_nodes_;                   // Before any placement.
  std::map<std::string, const kube::Pod*> waiting_;  // Pending and displaced.
  std::deque<kube::Pod> recreated_;
  Findings findings_;
};

}  // namespace

Findings CheckPlan(const autoscaler::ClusterState& state, const autoscaler::PlanOptions& options,
                   const autoscaler::Plan& plan) {
  return Checker(state, options, plan).Run();
}

}  // namespace plimsoll::testing
