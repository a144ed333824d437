#include "autoscaler/simulation/daemons.h"

#include <set>
#include <utility>

#include "autoscaler/groups/node_state.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/scheduling/snapshot.h"
#include "kube/workload_pods.h"

namespace plimsoll::autoscaler::simulation {
namespace {

std::string ControllerKey(const kube::Pod& pod) {
  return pod.meta.controller ? WorkloadKey(pod.meta.namespace_name, *pod.meta.controller) : "";
}

}  // namespace

void Daemons::Start(const std::vector<kube::Workload>& sets,
                    const std::vector<const kube::Node*>& nodes) {
  kube::Objects wanted;
  for (const kube::Workload& set : sets) {
    if (set.kind != "DaemonSet" || set.meta.deleted) continue;
    wanted.pods.push_back(kube::MakePod(set, set.meta.name));
  }
  if (wanted.pods.empty() || nodes.empty()) return;
  const std::unique_ptr<const Snapshot> snapshot = TakeSnapshot({&wanted, nodes});
  for (const Snapshot::Row& row : snapshot->nodes) {
    const std::string& node = row.node->meta.name;
    std::set<std::string> running;
    for (const auto& [serial, entry] : pods_.On(node)) running.insert(ControllerKey(pods_[*entry]));
    for (const PodId id : snapshot->pending) {
      const Shape& shape = snapshot->ShapeOf(id);
      if (snapshot->class_sets[shape.taints_allow].Has(row.node_class) &&
          snapshot->class_sets[shape.affinity_allows].Has(row.node_class) &&
          !running.contains(ControllerKey(wanted.pods[id]))) {
        StartLike(wanted.pods[id], node);
      }
    }
  }
}

void Daemons::CopyUnaccounted(const std::string& sibling, const std::string& node) {
  std::vector<kube::Pod> models;
  for (const auto& [serial, entry] : pods_.On(sibling)) {
    const kube::Pod& pod = pods_[*entry];
    if (entry->counts && GoesWithNode(pod) &&
        store_.workloads.Find(ControllerKey(pod)) == nullptr) {
      models.push_back(pod);
    }
  }
  for (kube::Pod& model : models) {
    model.spec.node_affinity.reset();  // It names the sibling.
    StartLike(model, node);
  }
}

void Daemons::RemoveOutdated(const std::vector<kube::Workload>& sets) {
  std::set<std::string> changed;
  for (const kube::Workload& set : sets) {
    const kube::Workload* old = store_.workloads.Find(KeyOf(set));
    if (set.kind == "DaemonSet" && old != nullptr && old->pod_template != set.pod_template) {
      changed.insert(KeyOf(set));
    }
  }
  if (changed.empty()) return;
  for (PodEntry* entry : std::vector(pods_.all())) {
    if (changed.contains(ControllerKey(pods_[*entry]))) controllers_.Remove(*entry);
  }
}

void Daemons::Restore() {
  std::erase_if(evicted_, [&](const auto& entry) {
    const kube::Node* node = store_.nodes.Find(entry.first);
    if (node == nullptr) return true;
    if (IsBeingRemoved(*node)) return false;
    for (const kube::Pod& pod : entry.second) StartLike(pod, entry.first);
    return true;
  });
}

void Daemons::StartLike(const kube::Pod& model, const std::string& node) {
  const std::string name = controllers_.FreshName(
      model.meta.namespace_name, model.meta.controller ? model.meta.controller->name : node);
  NewPod made = CopyPod(model, name, store_);
  made.pod.node_name = node;  // It never waits.
  pods_.Start(controllers_.Create(std::move(made), ""), node);
}

}  // namespace plimsoll::autoscaler::simulation
