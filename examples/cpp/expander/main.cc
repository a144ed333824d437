// Plans a scale-up with an expander of its own, which prefers the nodes that emit least carbon.
#include <iostream>
#include <map>
#include <string>

#include "plimsoll/autoscaler/planner.h"

namespace {

namespace autoscaler = plimsoll::autoscaler;
namespace kube = plimsoll::kube;

autoscaler::NodeGroup Group(const std::string& region, double price_per_hour) {
  kube::Node node;
  node.meta.labels = {{"topology.kubernetes.io/region", region}};
  node.capacity = {{"cpu", kube::Quantity::FromValue(4)}, {"pods", kube::Quantity::FromValue(110)}};
  node.allocatable = node.capacity;
  return {.name = region, .max_size = 10, .node_template = node, .price_per_hour = price_per_hour};
}

// Ten pending pods, two to a node, and a quota of three nodes in the north.
autoscaler::ClusterState Cluster() {
  autoscaler::ClusterState state;
  state.groups = {Group("north", 0.25), Group("south", 0.20)};

  for (int i = 0; i < 10; ++i) {
    kube::Pod& pod = state.objects.pods.emplace_back();
    pod.meta.namespace_name = "shop";
    pod.meta.name = "web-" + std::to_string(i);
    pod.spec.containers = {{.requests = {{"cpu", kube::Quantity::FromValue(2)}}}};
  }

  kube::CapacityQuota& quota = state.objects.quotas.emplace_back();
  quota.meta.name = "north";
  quota.selector = kube::ParseSelector("topology.kubernetes.io/region=north").value();
  quota.hard = {{"nodes", kube::Quantity::FromValue(3)}};
  return state;
}

void Print(const std::string& title, const autoscaler::Plan& plan) {
  std::cout << title << ':';
  for (const autoscaler::ScaleUp& up : plan.scale_ups) {
    std::cout << ' ' << up.node_group << " +" << up.delta;
  }
  std::cout << '\n';
}

}  // namespace

int main() {
  const autoscaler::ClusterState state = Cluster();
  Print("least cost", autoscaler::MakePlan(state));

  const std::map<std::string, double> grams_per_node_hour = {{"north", 4}, {"south", 60}};
  autoscaler::PlanOptions options;
  options.scale_up.own_expander = [&](const autoscaler::Offer& offer) {
    const double grams = grams_per_node_hour.at(offer.group->name) * offer.nodes;
    return offer.pods / grams;
  };
  Print("least carbon", autoscaler::MakePlan(state, options));
}
