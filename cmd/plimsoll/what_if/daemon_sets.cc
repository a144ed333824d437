#include "cmd/plimsoll/what_if/daemon_sets.h"

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/requests.h"
#include "autoscaler/scheduling/snapshot.h"
#include "base/text.h"
#include "kube/manifest/pod_count_limit.h"
#include "kube/pod_bytes.h"
#include "kube/workload_pods.h"

namespace plimsoll::cli {
namespace {

using Nodes = std::vector<const kube::Node*>;

// The node that a DaemonSet's pod is on or, while it is pending, is meant for.
std::string_view NodeOf(const kube::Pod& pod) {
  if (!pod.node_name.empty() || !pod.spec.node_affinity) return pod.node_name;
  for (const kube::NodeSelectorTerm& term : *pod.spec.node_affinity) {
    for (const kube::Requirement& name : term.fields.requirements) {
      if (name.values.size() == 1) return name.values[0];
    }
  }
  return "";
}

// For each DaemonSet, the nodes that lack its pod.
std::vector<Nodes> FindNodesToStartOn(const std::vector<const kube::Workload*>& sets,
                                      const kube::Objects& objects) {
  absl::flat_hash_set<std::tuple<std::string_view, std::string_view, std::string_view>> running;
  for (const kube::Pod& pod : objects.pods) {
    if (pod.meta.controller && pod.meta.controller->kind == "DaemonSet" &&
        pod.phase != kube::Pod::Phase::kFinished)
      running.emplace(pod.meta.namespace_name, pod.meta.controller->name, NodeOf(pod));
  }
  kube::Objects wanted;
  for (const kube::Workload* set : sets) wanted.pods.push_back(kube::MakePod(*set, set->meta.name));
  Nodes nodes;
  for (const kube::Node& node : objects.nodes) nodes.push_back(&node);
  const auto snapshot = autoscaler::TakeSnapshot({&wanted, nodes});

  std::vector<Nodes> lacking(sets.size());
  for (const autoscaler::PodId id : snapshot->pending) {
    const autoscaler::Shape& shape = snapshot->ShapeOf(id);
    const kube::ObjectMeta& set = sets[id]->meta;
    for (const autoscaler::Snapshot::Row& row : snapshot->nodes) {
      if (snapshot->class_sets[shape.taints_allow].Has(row.node_class) &&
          snapshot->class_sets[shape.affinity_allows].Has(row.node_class) &&
          !running.contains({set.namespace_name, set.name, row.node->meta.name}))
        lacking[id].push_back(row.node);
    }
  }
  return lacking;
}

// What the pods on one node take of it.
class Load {
 public:
  void Add(const kube::PodSpec& spec) {
    for (const auto& [name, amount] : autoscaler::PodRequests(spec)) requested_[name] += amount;
    requested_["pods"] += kube::Quantity::FromValue(1);
    ports_.insert(ports_.end(), spec.host_ports.begin(), spec.host_ports.end());
  }

  // Adds the pod, and returns what the node has too little of for it, or nothing.
  std::string AddAndCheck(const kube::PodSpec& spec, const kube::Node& node) {
    const auto taken = absl::c_find_first_of(spec.host_ports, ports_);
    std::string lack = taken == spec.host_ports.end() ? "" : absl::StrCat("port ", taken->port);
    Add(spec);
    kube::ResourceList asked = autoscaler::PodRequests(spec);
    asked["pods"] = kube::Quantity::FromValue(1);
    for (const auto& [name, amount] : asked) {
      if (!amount.IsZero() && autoscaler::SchedulerAmount(requested_, name) >
                                  autoscaler::SchedulerAmount(node.allocatable, name))
        return name;
    }
    return lack;
  }

 private:
  kube::ResourceList requested_;
  std::vector<kube::HostPort> ports_;
};

using Loads = absl::flat_hash_map<std::string_view, Load>;

Loads LoadsOf(const std::vector<Nodes>& lacking, const std::vector<kube::Pod>& pods) {
  Loads loads;
  for (const Nodes& nodes : lacking) {
    for (const kube::Node* node : nodes) loads[node->meta.name];
  }
  for (const kube::Pod& pod : pods) {
    const auto load = loads.find(pod.node_name);
    if (load != loads.end() && pod.phase != kube::Pod::Phase::kFinished) load->second.Add(pod.spec);
  }
  return loads;
}

void Start(const kube::Workload& set, const Nodes& nodes, Loads& loads, kube::Manifests& all) {
  int64_t full = 0;
  std::string example;
  for (const kube::Node* node : nodes) {
    const std::string& name = node->meta.name;
    kube::Pod& pod = all.objects.pods.emplace_back(
        kube::MakePod(set, absl::StrCat(set.meta.name, "-on-", name)));
    pod.node_name = name;
    pod.phase = kube::Pod::Phase::kRunning;
    pod.ready = true;
    const std::string lack = loads[name].AddAndCheck(pod.spec, *node);
    if (lack.empty()) continue;
    const std::string found = absl::StrCat(name, " (", lack, ")");
    if (full++ == 0 || found < example) example = found;
  }
  if (full == 0) return;
  all.uncounted.push_back(
      {kube::ObjectName(set.kind, set.meta),
       absl::StrCat("its pod does not fit on ", Count(full, "node"), ", such as ", example,
                    "; there it stays pending, or preempts pods that then need a node")});
}

}  // namespace

absl::Status StartTypedDaemonSets(kube::Manifests& manifests) {
  std::vector<const kube::Workload*> sets;
  for (const kube::Workload& set : manifests.objects.workloads) {
    if (set.kind == "DaemonSet" && set.meta.uid.empty() && !set.meta.deleted) sets.push_back(&set);
  }
  if (sets.empty() || manifests.objects.nodes.empty()) return absl::OkStatus();
  absl::c_sort(sets, [](const kube::Workload* a, const kube::Workload* b) {
    return std::tie(a->meta.namespace_name, a->meta.name) <
           std::tie(b->meta.namespace_name, b->meta.name);
  });
  const std::vector<Nodes> lacking = FindNodesToStartOn(sets, manifests.objects);
  kube::PodCountLimit limit;
  for (size_t i = 0; i < sets.size(); ++i) {
    limit.Add(std::ssize(lacking[i]), kube::BytesPerPod(*sets[i]));
    if (!limit.IsExceeded()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(Printable(kube::ObjectName(sets[i]->kind, sets[i]->meta)), ": ",
                     limit.Problem("the DaemonSets' pods")));
  }
  Loads loads = LoadsOf(lacking, manifests.objects.pods);
  for (size_t i = 0; i < sets.size(); ++i) Start(*sets[i], lacking[i], loads, manifests);
  return absl::OkStatus();
}

}  // namespace plimsoll::cli
