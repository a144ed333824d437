#include "autoscaler/simulation/fleet.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "kube/text.h"

namespace plimsoll::autoscaler::simulation {
namespace {

using cloudprovider::Fate;
using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;

SimulatedGroup ToSimulated(const NodeGroup& group) {
  return {.group = {group.name, group.min_size, group.max_size},
          .node_template = group.node_template.value_or(kube::Node()),
          .price_per_hour = group.price_per_hour};
}

}  // namespace

Fleet::Fleet(cloudprovider::Clock& clock, absl::Duration boot_delay, TemplateOptions templates,
             Luck& luck, MemoryCluster& cluster)
    : clock_(clock),
      templates_(std::move(templates)),
      luck_(luck),
      cluster_(cluster),
      cloud_(clock, {.boot_delay = boot_delay,
                     .gpu_label = templates_.gpu_label,
                     .fate = [this](const std::string& group) { return FateIn(group); }}) {}

Fate Fleet::FateIn(const std::string& group) {
  const auto restock = restocked_at_.find(group);
  if (restock != restocked_at_.end() && clock_.Now() < restock->second) return Fate::kOutOfStock;
  return luck_.FailsBoot() ? Fate::kNeverRegisters : Fate::kBoots;
}

absl::StatusOr<std::vector<NodeGroup>> Fleet::Found(
    const std::vector<kube::NodeGroupManifest>& manifests) {
  const std::vector<kube::Node>& nodes = cluster_.objects().nodes;
  absl::StatusOr<std::vector<NodeGroup>> groups =
      manifests.empty() ? GroupsFromPoolLabels(nodes, templates_)
                        : GroupsFromManifests(manifests, nodes, templates_);
  if (!groups.ok()) return groups;
  manifests_ = manifests;
  const Table<kube::NodeGroupManifest> by_name(manifests_);
  for (const NodeGroup& group : *groups) {
    kube::NodeGroupManifest* manifest = by_name.Find(group.name);
    if (manifest != nullptr) manifest->node_template = group.node_template;
    if (const absl::Status added = AddGroup(group); !added.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(manifest == nullptr ? "" : manifest->source + ": ", "NodeGroup/",
                       Printable(group.name), ": ", added.message()));
    }
  }
  return groups;
}

absl::Status Fleet::AddGroup(const NodeGroup& group) {
  std::vector<kube::Node> members;
  for (const std::string& name : group.members) {
    if (!registered_.contains(name)) members.push_back(*cluster_.FindNode(name));
  }
  absl::Status added = cloud_.AddGroup(ToSimulated(group), members, group.upcoming);
  if (added.ok()) registered_.insert(group.members.begin(), group.members.end());
  return added;
}

absl::Status Fleet::Apply(const kube::Scenario::Apply& apply) {
  SyncNodes();
  kube::Objects objects = apply.objects;
  for (kube::Node& node : objects.nodes) {
    const kube::Node* old = cluster_.FindNode(node.meta.name);
    if (old == nullptr) continue;
    if (node.provider_id.empty()) node.provider_id = old->provider_id;
    node.meta.uid = old->meta.uid;
    node.meta.created = old->meta.created;
  }
  cluster_.Apply(objects);
  absl::Status status;
  for (const kube::NodeGroupManifest& group : apply.node_groups) status.Update(ApplyGroup(group));
  status.Update(AdoptNodes(objects.nodes));
  return status;
}

absl::Status Fleet::ApplyGroup(kube::NodeGroupManifest manifest) {
  const std::string name = manifest.meta.name;
  Table<kube::NodeGroupManifest> known(manifests_);
  const kube::NodeGroupManifest* old = known.Find(name);
  if (old != nullptr && !manifest.node_template) manifest.node_template = old->node_template;
  const bool resized = old == nullptr || old->target_size != manifest.target_size;
  const int32_t target = resized ? manifest.target_size.value_or(0) : 0;

  const auto groups = GroupsFromManifests({manifest}, cluster_.objects().nodes, templates_);
  if (!groups.ok()) return groups.status();
  const NodeGroup& group = groups->front();
  manifest.node_template = group.node_template;
  known.Put(std::move(manifest));
  const absl::StatusOr<int32_t> size = cloud_.TargetSize(name);
  if (!size.ok()) return AddGroup(group);
  absl::Status status = cloud_.UpdateGroup(ToSimulated(group));
  if (target > *size) status.Update(cloud_.IncreaseSize(name, target - *size));
  return status;
}

absl::Status Fleet::AdoptNodes(const std::vector<kube::Node>& nodes) {
  if (nodes.empty()) return absl::OkStatus();
  const auto groups = GroupsFromManifests(manifests_, nodes, templates_);
  if (!groups.ok()) return groups.status();
  for (const NodeGroup& group : *groups) {
    for (const std::string& name : group.members) {
      absl::Status adopted = cloud_.Adopt(group.name, *cluster_.FindNode(name));
      if (!adopted.ok()) return adopted;
      registered_.insert(name);
    }
  }
  return absl::OkStatus();
}

void Fleet::RunOutOfStock(const std::string& group, absl::Duration lasts) {
  absl::Time& until = restocked_at_.try_emplace(group, clock_.Now()).first->second;
  until = std::max(until, clock_.Now() + lasts);
}

int64_t Fleet::Lose(const std::string& group, int64_t count) {
  std::vector<cloudprovider::NodeRef> running;
  cloud_.ForEachMachine([&](const SimulatedGroup& owner, const SimulatedMachine& machine) {
    if (owner.group.id != group || machine.boots_at > clock_.Now()) return;
    running.push_back({machine.id, machine.name});
  });
  while (std::ssize(running) > count) {
    std::swap(running[luck_.Below(running.size())], running.back());
    running.pop_back();
  }
  return cloud_.DeleteNodes(group, running).ok() ? std::ssize(running) : 0;
}

void Fleet::SyncNodes() {
  const absl::Time now = clock_.Now();
  const uint64_t revision = cloud_.revision();
  if (std::exchange(synced_revision_, revision) == revision && now < next_boot_) return;
  next_boot_ = absl::InfiniteFuture();
  std::set<std::string> booted;
  std::map<std::string, std::string> siblings;  // By group.
  std::vector<MemoryCluster::Arrival> arrivals;
  cloud_.ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& machine) {
    if (machine.boots_at > now) {
      next_boot_ = std::min(next_boot_, machine.boots_at);
      return;
    }
    booted.insert(machine.name);
    std::string& sibling = siblings[group.group.id];
    if (!registered_.contains(machine.name)) {
      arrivals.push_back({machine.ToNode(), sibling});
    } else if (sibling.empty() || IsBeingRemoved(*cluster_.FindNode(sibling))) {
      sibling = machine.name;
    }
  });
  cluster_.Register(std::move(arrivals));
  for (const std::string& name : registered_) {
    if (!booted.contains(name)) cluster_.RemoveNode(name);
  }
  registered_ = std::move(booted);
}

}  // namespace plimsoll::autoscaler::simulation
