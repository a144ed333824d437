#include "tests/support/plans.h"

#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/reference_scheduler.h"
#include "tests/support/removal_checker.h"

namespace plimsoll::testing {
namespace {

using autoscaler::Replacement;

std::string Show(const std::vector<autoscaler::ScaleUp>& steps) {
  std::string text;
  for (const autoscaler::ScaleUp& up : steps)
    absl::StrAppend(&text, up.node_group, "+", up.delta, " ");
  return text;
}

void Register(autoscaler::NodeGroup& group, const std::string& name, kube::Objects& objects) {
  ReferenceScheduler scheduler(objects);
  scheduler.AddNode(*group.node_template, name);
  const ReferenceScheduler::Host& host = *scheduler.Find(name);
  for (const kube::Pod* daemon : host.pods) {
    kube::Pod& pod = objects.pods.emplace_back(*daemon);
    absl::StrAppend(&pod.meta.name, "-", name);
    pod.node_name = name;
    pod.phase = kube::Pod::Phase::kRunning;
  }
  objects.nodes.push_back(host.node);
  group.members.push_back(name);
}

}  // namespace

std::string Show(const autoscaler::Plan& plan) {
  std::string text = Show(plan.scale_ups);
  for (const autoscaler::ScaleDown& down : plan.scale_downs)
    absl::StrAppend(&text, "\nremove ", down.node);
  for (const Replacement& swap : plan.replacements) {
    absl::StrAppend(&text, swap.roll ? "\nroll " : "\nswap ", absl::StrJoin(swap.remove, " "),
                    swap.order == Replacement::Order::kLaunchFirst ? " after " : " before ",
                    Show(swap.add));
  }
  for (const autoscaler::Placement& p : plan.placements) {
    absl::StrAppend(&text, "\n", p.pod, p.from_node.empty() ? "" : " from ", p.from_node, " to ",
                    p.node.empty() ? absl::StrCat(p.node_group, "#", p.new_node) : p.node);
  }
  for (const autoscaler::Unschedulable& entry : plan.unschedulable) {
    absl::StrAppend(&text, "\n", absl::StrJoin(entry.pods, " "), " pending:");
    for (const autoscaler::Reason& r : entry.reasons)
      absl::StrAppend(&text, " ", r.node_group, " ", r.message);
  }
  for (const autoscaler::Kept& kept : plan.kept)
    absl::StrAppend(&text, "\nkeep ", kept.node, ": ", kept.message);
  return text;
}

bool ChangesNodes(const autoscaler::Plan& plan) {
  return !plan.scale_ups.empty() || !plan.scale_downs.empty() || !plan.replacements.empty();
}

autoscaler::ClusterState Applied(autoscaler::ClusterState state, const autoscaler::Plan& plan,
                                 const std::string& prefix) {
  const auto name = [&](const std::string& group, int number) {
    return absl::StrCat(prefix, "-", group, "-", number);
  };
  std::map<std::string, std::string> places;
  for (const autoscaler::Placement& p : plan.placements)
    places[p.pod] = p.node.empty() ? name(p.node_group, p.new_node) : p.node;
  for (kube::Pod& pod : state.objects.pods) {
    const auto place = places.find(kube::QualifiedName(pod.meta));
    if (place == places.end()) continue;
    pod = AsRecreated(pod, state.objects);
    pod.node_name = place->second;
    pod.phase = kube::Pod::Phase::kRunning;
  }

  const std::set<std::string> gone = RemovedBy(plan);
  std::erase_if(state.objects.pods, [&](const kube::Pod& p) { return gone.contains(p.node_name); });
  std::erase_if(state.objects.nodes,
                [&](const kube::Node& node) { return gone.contains(node.meta.name); });
  std::map<std::string, int> added;
  for (const autoscaler::ScaleUp& up : plan.scale_ups) added[up.node_group] += up.delta;
  for (const Replacement& swap : plan.replacements) {
    for (const autoscaler::ScaleUp& up : swap.add) added[up.node_group] += up.delta;
  }
  for (autoscaler::NodeGroup& group : state.groups) {
    std::erase_if(group.members, [&](const std::string& node) { return gone.contains(node); });
    for (int i = 0; i < group.upcoming + added[group.name]; ++i)
      Register(group, name(group.name, i), state.objects);
    group.upcoming = 0;
  }
  return state;
}

double CostOf(const autoscaler::ClusterState& state) {
  double cost = 0;
  for (const autoscaler::NodeGroup& group : state.groups) {
    cost += group.price_per_hour.value_or(0) *
            static_cast<double>(std::ssize(group.members) + group.upcoming);
  }
  return cost;
}

}  // namespace plimsoll::testing
