#include "tests/control/rig.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/node_state.h"
#include "kube/well_known.h"
#include "tests/support/booted_nodes.h"

namespace plimsoll::story {

kube::Node* HandCluster::Find(const std::string& name) {
  std::vector<kube::Node>& nodes = state.objects.nodes;
  const auto node =
      absl::c_find_if(nodes, [&](const kube::Node& n) { return n.meta.name == name; });
  return node == nodes.end() ? nullptr : &*node;
}

absl::Status HandCluster::EditNode(const std::string& name, const autoscaler::NodeEdit& edit) {
  kube::Node* node = Find(name);
  if (node == nullptr) return absl::NotFoundError(name);
  std::erase_if(node->taints, [&](const kube::Taint& t) {
    return absl::c_linear_search(edit.remove_taints, t.key);
  });
  for (const kube::Taint& taint : edit.add_taints) {
    if (!autoscaler::HasTaint(*node, taint.key)) node->taints.push_back(taint);
  }
  node->unschedulable = edit.unschedulable.value_or(node->unschedulable);
  return absl::OkStatus();
}

absl::Status HandCluster::Evict(const kube::Pod& pod, int64_t grace_seconds) {
  if (!eviction.ok()) return eviction;
  evicted.push_back(pod.meta.labels.at("app") + ":" + std::to_string(grace_seconds));
  state.objects.pods[&pod - state.objects.pods.data()].phase = kube::Pod::Phase::kFinished;
  return absl::OkStatus();
}

absl::Status HandCluster::WriteLedger(const std::string& expected, const std::string& text) {
  if (expected != ledger) return absl::AbortedError("conflict");
  ledger = text;
  return ledger_write;
}

absl::StatusOr<std::optional<cloudprovider::Group>> QuirkyCloud::NodeGroupForNode(
    const cloudprovider::NodeRef& node) {
  ++claims;
  if (disowns_all) return std::nullopt;
  return real.NodeGroupForNode(node);
}

absl::StatusOr<int32_t> QuirkyCloud::TargetSize(const std::string& group) {
  if (before_target) before_target(group);
  if (group == unreadable_group) return absl::InternalError("broken");
  if (group == absurd_group) return INT32_MAX;
  return real.TargetSize(group).value() + extra_target;
}

absl::StatusOr<QuirkyCloud::InstanceList> QuirkyCloud::Instances(const std::string& group) {
  if (group == unlistable_group)
    return absl::InternalError("request " + std::to_string(++failed_lists));
  InstanceList list = real.Instances(group).value();
  if (edit_list) edit_list(list);
  return list;
}

absl::Status QuirkyCloud::IncreaseSize(const std::string& group, int32_t delta) {
  ++increases;
  if (increase_answer) return *increase_answer;
  if (group == full_group) return absl::ResourceExhaustedError("out of stock");
  return real.IncreaseSize(group, std::min(delta, most_per_increase));
}

absl::Status QuirkyCloud::DeleteNodes(const std::string& group,
                                      const std::vector<cloudprovider::NodeRef>& nodes) {
  ++deletes;
  if (delete_answer) return *delete_answer;
  if (delete_keeps_target) extra_target += static_cast<int32_t>(nodes.size());
  return real.DeleteNodes(group, nodes);
}

// It says OK and does nothing.
absl::Status QuirkyCloud::DecreaseTargetSize(const std::string& /*group*/, int32_t /*delta*/) {
  ++decreases;
  return absl::OkStatus();
}

void Rig::Start() {
  cluster.state.objects = plan.state.objects;
  for (kube::Node& node : cluster.state.objects.nodes)
    node.provider_id = "test://" + node.meta.name;
  for (kube::Pod& pod : cluster.state.objects.pods)
    pod.marked_unschedulable = pod.node_name.empty();
  for (const NodeGroup& group : plan.state.groups) {
    std::vector<kube::Node> members;
    for (const std::string& name : group.members) members.push_back(*cluster.Find(name));
    real.AddGroup({{group.name, group.min_size, group.max_size},
                   *group.node_template,
                   group.price_per_hour},
                  members, group.upcoming)
        .IgnoreError();
  }
  Restart();
}

void Rig::RunFor(absl::Duration time) {
  const absl::Time end = clock.now + time;
  while ((clock.now = std::max(clock.now, loop->Due())) <= end) {
    std::vector<kube::Node> booted = BootedNodes(real, clock.now);
    std::erase_if(cluster.state.objects.nodes, [&](const kube::Node& node) {
      return !nodes_linger && absl::c_none_of(booted, [&](const kube::Node& b) {
        return b.meta.name == node.meta.name;
      });
    });
    for (kube::Node& node : booted) {
      node.meta.created = clock.now;
      if (cluster.Find(node.meta.name) == nullptr && (!on_boot || on_boot(node)))
        cluster.state.objects.nodes.push_back(node);
    }
    last = loop->RunOnce();
  }
  clock.now = end;
}

int Rig::Count(const std::string& reason) const {
  return static_cast<int>(absl::c_count_if(cluster.events, [&](const autoscaler::Event& event) {
    return event.kind.empty() && event.reason == reason;
  }));
}

bool Rig::IsTainted(const std::string& node) {
  return autoscaler::HasTaint(*cluster.Find(node), kube::kDeletionTaint);
}

}  // namespace plimsoll::story
