#include "autoscaler/control/turn.h"

#include <algorithm>
#include <utility>

namespace plimsoll::autoscaler {

const kube::Node* Turn::FindNode(std::string_view name) {
  if (nodes_.empty()) {
    nodes_.reserve(state_.objects.nodes.size());
    for (const kube::Node& node : state_.objects.nodes) nodes_[node.meta.name] = &node;
  }
  const auto node = nodes_.find(name);
  return node == nodes_.end() ? nullptr : node->second;
}

const NodeGroup* Turn::FindGroup(std::string_view name) const {
  const auto group =
      std::find_if(state_.groups.begin(), state_.groups.end(),
                   [&](const NodeGroup& candidate) { return candidate.name == name; });
  return group == state_.groups.end() ? nullptr : &*group;
}

std::map<std::string, std::vector<const kube::Pod*>> Turn::PodsOn(
    const std::vector<std::string>& nodes) const {
  std::map<std::string, std::vector<const kube::Pod*>> pods;
  if (nodes.empty()) return pods;
  absl::flat_hash_map<absl::string_view, std::vector<const kube::Pod*>*> wanted;
  for (const std::string& node : nodes) wanted[node] = &pods[node];
  for (const kube::Pod& pod : state_.objects.pods) {
    const auto list = wanted.find(pod.node_name);
    if (list != wanted.end() && pod.phase != kube::Pod::Phase::kFinished)
      list->second->push_back(&pod);
  }
  return pods;
}

std::vector<PodId> Turn::IdsOf(const std::vector<const kube::Pod*>& pods) const {
  std::vector<PodId> ids;
  for (const kube::Pod* pod : pods)
    ids.push_back(static_cast<PodId>(pod - state_.objects.pods.data()));
  return ids;
}

void Turn::SetUnderway(Underway underway) {
  desk_.reset();
  scene_.reset();
  underway_ = std::move(underway);
}

const Scene& Turn::scene() {
  if (!scene_) scene_.emplace(SetScene(state_, options_, View::kPlanning, std::move(underway_)));
  return *scene_;
}

Desk& Turn::desk() {
  if (!desk_) desk_.emplace(scene());
  return *desk_;
}

bool RegisteredSince(const kube::Node& node, absl::Time time) {
  // Creation times are whole seconds, by the API server's clock.
  return node.meta.created && *node.meta.created > time - absl::Seconds(1);
}

bool IsDueForRoll(const kube::Node& node, const PlanOptions& options) {
  return options.replace.roll && kube::Matches(*options.replace.roll, node.meta.labels);
}

bool CameFor(const kube::Node& node, const Ledger::Swap& swap, const Ledger::Swap::Addition& add) {
  return add.newest_node ? node.meta.created > add.newest_node : RegisteredSince(node, swap.since);
}

}  // namespace plimsoll::autoscaler
