#include "tests/planner/story.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/removal_checker.h"

namespace plimsoll::story {
namespace {

void AddPod(kube::Objects& objects, kube::Pod pod) {
  pod.meta.name += "-" + std::to_string(objects.pods.size());
  objects.pods.push_back(std::move(pod));
}

}  // namespace

kube::Quantity Q(const std::string& text) { return kube::Quantity::Parse(text).value(); }
kube::Selector Select(const std::string& text) { return kube::ParseSelector(text).value(); }

kube::Pod App(const std::string& app, const std::string& cpu) {
  return {.meta = {.name = app,
                   .namespace_name = "shop",
                   .labels = {{"app", app}},
                   .controller = kube::OwnerReference{"ReplicaSet", app}},
          .spec = {.containers = {{.requests = {{"cpu", Q(cpu)}}}}}};
}

kube::Pod Spread(kube::Pod pod, const std::string& key, int max_skew) {
  pod.spec.spread.push_back({Select("app=" + pod.meta.labels.at("app")), key, max_skew});
  return pod;
}

kube::Pod Only(kube::Pod pod, const kube::Labels& node_selector) {
  pod.spec.node_selector = node_selector;
  return pod;
}

kube::Pod Priority(kube::Pod pod, int priority) {
  pod.spec.priority = priority;
  return pod;
}

NodeGroup& Cluster::Group(const std::string& name, int cpus, double price, kube::Labels labels) {
  labels["plimsoll/node-group"] = name;
  const kube::ResourceList size = {{"cpu", Q(std::to_string(cpus))},
                                   {"memory", Q(std::to_string(4 * cpus) + "Gi")},
                                   {"pods", Q("110")}};
  const kube::Node node = {.meta = {.labels = labels}, .capacity = size, .allocatable = size};
  state.groups.push_back(
      {.name = name, .max_size = 100, .node_template = node, .price_per_hour = price});
  return state.groups.back();
}

NodeGroup& Cluster::GroupNamed(const std::string& name) {
  return *std::find_if(state.groups.begin(), state.groups.end(),
                       [&](const NodeGroup& group) { return group.name == name; });
}

kube::Node& Cluster::Node(const std::string& name, const std::string& group,
                          const std::vector<kube::Pod>& pods) {
  GroupNamed(group).members.push_back(name);
  kube::Node& node = state.objects.nodes.emplace_back(*GroupNamed(group).node_template);
  node.meta.name = node.meta.labels[kHost] = name;
  for (kube::Pod pod : pods) {
    pod.node_name = name;
    pod.phase = kube::Pod::Phase::kRunning;
    AddPod(state.objects, std::move(pod));
  }
  return node;
}

void Cluster::Pending(int count, const kube::Pod& pod) {
  for (int i = 0; i < count; ++i) AddPod(state.objects, pod);
}

kube::CapacityQuota& Cluster::Quota(const std::string& name, const std::string& selector,
                                    const kube::ResourceList& soft,
                                    const kube::ResourceList& hard) {
  state.objects.quotas.push_back(
      {.meta = {.name = name}, .selector = Select(selector), .soft = soft, .hard = hard});
  return state.objects.quotas.back();
}

kube::PodDisruptionBudget& Cluster::Budget(const std::string& app, std::optional<int> allowed) {
  std::vector<kube::PodDisruptionBudget>& budgets = state.objects.budgets;
  budgets.push_back(
      {.meta = {.name = absl::StrCat(app, "-", budgets.size()), .namespace_name = "shop"},
       .selector = Select("app=" + app),
       .disruptions_allowed = allowed});
  return budgets.back();
}

Counts Added(const Plan& plan) {
  Counts counts;
  for (const autoscaler::ScaleUp& up : plan.scale_ups) counts[up.node_group] = up.delta;
  return counts;
}

Counts Left(const Plan& plan) {
  Counts counts;
  for (const autoscaler::Unschedulable& stuck : plan.unschedulable) {
    for (const std::string& pod : stuck.pods) {
      const size_t start = pod.find('/') + 1;
      ++counts[pod.substr(start, pod.rfind('-') - start)];
    }
  }
  return counts;
}

std::string CodeFor(const Plan& plan, const std::string& group) {
  for (const autoscaler::Reason& reason : plan.unschedulable.at(0).reasons) {
    if (reason.node_group == group) return reason.code;
  }
  return "no reason";
}

Words Steps(const Plan& plan) {
  Words steps;
  for (const autoscaler::ScaleDown& down : plan.scale_downs) steps.push_back(down.node);
  for (const autoscaler::Replacement& swap : plan.replacements) {
    std::string& step = steps.emplace_back(absl::StrJoin(swap.remove, " "));
    step += swap.order == autoscaler::Replacement::Order::kLaunchFirst ? " after" : " before";
    for (const autoscaler::ScaleUp& up : swap.add)
      absl::StrAppend(&step, " ", up.delta, " ", up.node_group);
  }
  return steps;
}

std::string Fate(const Plan& plan, const std::string& node) {
  for (const autoscaler::Kept& kept : plan.kept) {
    if (kept.node == node) return kept.code;
  }
  return testing::RemovedBy(plan).contains(node) ? "goes" : "not listed";
}

void AddClaimTemplateWithUnknownFunction(const std::string& scope, kube::Objects& objects) {
  objects.device_classes.push_back({{.name = "any"}});
  const kube::DeviceChoice choice = {.device_class = "any", .selectors = {"isIP(device.driver)"}};
  objects.resource_claim_templates.push_back(
      {{.name = "odd", .namespace_name = scope}, {{{"gpu", {choice}}}}});
}

}  // namespace plimsoll::story
