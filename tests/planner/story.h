// Builds small clusters in a few words, and reads plans back.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plimsoll/autoscaler/planner.h"

namespace plimsoll::story {

using autoscaler::Expander;
using autoscaler::NodeGroup;
using autoscaler::Plan;
using autoscaler::PlanOptions;
using Counts = std::map<std::string, int>;
using Words = std::vector<std::string>;

inline constexpr char kZone[] = "topology.kubernetes.io/zone";
inline constexpr char kHost[] = "kubernetes.io/hostname";

kube::Quantity Q(const std::string& text);
kube::Selector Select(const std::string& text);

// A pod of a ReplicaSet, labelled app=APP.
kube::Pod App(const std::string& app, const std::string& cpu);
kube::Pod Spread(kube::Pod pod, const std::string& key, int max_skew = 1);
kube::Pod Only(kube::Pod pod, const kube::Labels& node_selector);
kube::Pod Priority(kube::Pod pod, int priority);

struct Cluster {
  // Its nodes have 4Gi for each cpu, and the label plimsoll/node-group=NAME. The reference lasts
  // until the next.
  NodeGroup& Group(const std::string& name, int cpus, double price, kube::Labels labels = {});
  // A member of the group, running `pods`.
  kube::Node& Node(const std::string& name, const std::string& group,
                   const std::vector<kube::Pod>& pods = {});
  void Pending(int count, const kube::Pod& pod);
  kube::CapacityQuota& Quota(const std::string& name, const std::string& selector,
                             const kube::ResourceList& soft, const kube::ResourceList& hard = {});
  // Over the pods labelled app=APP, with a status that allows so many evictions.
  kube::PodDisruptionBudget& Budget(const std::string& app, std::optional<int> allowed);
  NodeGroup& GroupNamed(const std::string& name);

  Plan MakePlan() const { return autoscaler::MakePlan(state, options); }

  autoscaler::ClusterState state;
  PlanOptions options;
};

Counts Added(const Plan& plan);  // By group.
Counts Left(const Plan& plan);   // By app.
// The code given for the group to the first pod that stays pending.
std::string CodeFor(const Plan& plan, const std::string& group);
// Such as "n1" for a scale-down, and "n2 n3 after 1 large" for a replacement that launches first.
Words Steps(const Plan& plan);
// The code that keeps a node, or "goes", or "not listed".
std::string Fate(const Plan& plan, const std::string& node);

// It is named "odd".
void AddClaimTemplateWithUnknownFunction(const std::string& scope, kube::Objects& objects);

}  // namespace plimsoll::story
