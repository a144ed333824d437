#include "autoscaler/simulation/simulated_nodes.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/cluster_index.h"
#include "autoscaler/groups/node_slices.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/simulation/to_simulated.h"
#include "base/text.h"

namespace plimsoll::autoscaler::simulation {

using cloudprovider::Fate;
using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;

// A kubelet registers its Node before the network is up.
constexpr absl::Duration kRegisteredBeforeReady = absl::Seconds(5);

SimulatedNodes::SimulatedNodes(Clock& clock, const kube::Scenario& scenario, Habits habits,
                               TemplateOptions templates, Random& random, MemoryCluster& cluster)
    : clock_(clock),
      start_(clock.Now()),
      habits_(std::move(habits)),
      templates_(std::move(templates)),
      random_(random),
      cluster_(cluster),
      cloud_(clock, CloudOptions(scenario)) {
  if (habits_.cluster.pod_start_time) cluster_.SetPodStartTime(*habits_.cluster.pod_start_time);
}

cloudprovider::SimulatedCloudOptions SimulatedNodes::CloudOptions(const kube::Scenario& scenario) {
  habits_.cloud.stale_for = scenario.cloud.stale_for;
  habits_.cloud.termination_delay = scenario.cloud.termination_delay;
  return {.boot_delay = scenario.boot_delay,
          .gpu_label = templates_.gpu_label,
          .fate =
              [this](const std::string&) {
                return random_.FailsBoot() ? Fate::kNeverRegisters : Fate::kBoots;
              },
          .odd_variant =
              [this](size_t count) {
                return random_.GivesOddVariant() ? std::optional<size_t>(random_.Below(count))
                                                 : std::nullopt;
              },
          .habits = habits_.cloud};
}

SimulatedGroup SimulatedNodes::WithHabits(SimulatedGroup group) {
  group.habits = habits_.groups[group.group.id];
  return group;
}

void SimulatedNodes::SetHabits(const std::string& group, const cloudprovider::GroupHabits& habits) {
  habits_.groups[group] = habits;
  for (const SimulatedGroup& spec : cloud_.Groups()) {
    if (spec.group.id == group) cloud_.UpdateGroup(WithHabits(spec)).IgnoreError();
  }
}

void SimulatedNodes::Declare() {
  std::vector<kube::NodeGroupManifest> declared;
  for (const kube::NodeGroupManifest& manifest : manifests_) {
    if (manifest.variants.empty() && manifest.volume_limits.empty() &&
        manifest.resource_slices.empty() && !manifest.price_per_hour)
      continue;
    if (habits_.undeclared.contains(manifest.meta.name)) continue;
    declared.push_back({.meta = manifest.meta,
                        .price_per_hour = manifest.price_per_hour,
                        .source = manifest.source,
                        .variants = manifest.variants,
                        .volume_limits = manifest.volume_limits,
                        .has_max_size = false,
                        .resource_slices = manifest.resource_slices});
  }
  declared_ = std::make_shared<const std::vector<kube::NodeGroupManifest>>(std::move(declared));
}

absl::StatusOr<std::vector<NodeGroup>> SimulatedNodes::Found(
    const std::vector<kube::NodeGroupManifest>& manifests) {
  const std::vector<kube::Node>& nodes = cluster_.objects().nodes;
  absl::StatusOr<std::vector<NodeGroup>> groups =
      manifests.empty() ? GroupsFromPoolLabels(nodes, templates_)
                        : GroupsFromManifests(manifests, nodes, templates_);
  if (!groups.ok()) return groups;
  manifests_ = manifests;
  // Where no manifest says, new machines have the devices of the first member that has any.
  const ClusterIndex index(cluster_.objects());
  for (NodeGroup& group : *groups) {
    for (const std::string& member : group.members) {
      if (group.node_template && group.node_template->resource_slices.empty())
        group.node_template->resource_slices = ForNewNode(index.SlicesOf(member));
    }
  }
  const Table<kube::NodeGroupManifest> by_name(manifests_);
  for (const NodeGroup& group : *groups) {
    kube::NodeGroupManifest* manifest = by_name.Find(group.name);
    if (const absl::Status added = AddGroup(group, manifest); !added.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(manifest == nullptr ? "" : manifest->source + ": ", "NodeGroup/",
                       Printable(group.name), ": ", added.message()));
    }
    if (manifest != nullptr) manifest->node_template = group.node_template;
  }
  Declare();
  return groups;
}

absl::Status SimulatedNodes::AddGroup(const NodeGroup& group,
                                      const kube::NodeGroupManifest* written) {
  std::vector<kube::Node> members;
  for (const std::string& name : group.members) {
    if (!registered_.contains(name)) members.push_back(*cluster_.FindNode(name));
  }
  absl::Status added =
      cloud_.AddGroup(WithHabits(ToSimulated(group, written)), members, group.upcoming);
  if (added.ok()) registered_.insert(group.members.begin(), group.members.end());
  return added;
}

absl::Status SimulatedNodes::Apply(const kube::Scenario::Apply& apply) {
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
  if (!apply.node_groups.empty()) Declare();
  status.Update(AdoptNodes(objects.nodes));
  return status;
}

absl::Status SimulatedNodes::ApplyGroup(const kube::NodeGroupManifest& written) {
  kube::NodeGroupManifest manifest = written;
  const std::string name = manifest.meta.name;
  Table<kube::NodeGroupManifest> known(manifests_);
  const kube::NodeGroupManifest* old = known.Find(name);
  if (old != nullptr && !manifest.node_template) manifest.node_template = old->node_template;
  const bool resized = old == nullptr || old->target_size != manifest.target_size;
  const int32_t target = resized ? manifest.target_size.value_or(0) : 0;

  const auto groups = GroupsFromManifests({manifest}, cluster_.objects().nodes, templates_);
  if (!groups.ok()) return groups.status();
  NodeGroup group = groups->front();
  // The members are from before this template, and cannot overrule it.
  if (written.node_template && group.node_template) {
    group.node_template = kube::LayOver(*group.node_template, *written.node_template);
  }
  manifest.node_template = group.node_template;
  known.Put(std::move(manifest));
  const absl::StatusOr<int32_t> size = cloud_.TrueTarget(name);
  if (!size.ok()) return AddGroup(group, &written);
  absl::Status status = cloud_.UpdateGroup(WithHabits(ToSimulated(group, &written)));
  if (target > *size) status.Update(cloud_.IncreaseSize(name, target - *size));
  return status;
}

absl::Status SimulatedNodes::AdoptNodes(const std::vector<kube::Node>& nodes) {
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

int64_t SimulatedNodes::Lose(const std::string& group, int64_t count) {
  std::vector<cloudprovider::NodeRef> running;
  cloud_.ForEachMachine([&](const SimulatedGroup& owner, const SimulatedMachine& machine) {
    if (owner.group.id != group || !machine.HasKubelet(clock_.Now())) return;
    running.push_back({machine.id, machine.name});
  });
  while (std::ssize(running) > count) {
    std::swap(running[random_.Below(running.size())], running.back());
    running.pop_back();
  }
  return cloud_.Destroy(group, running).ok() ? std::ssize(running) : 0;
}

kube::Node SimulatedNodes::Start(const std::string& group, const SimulatedMachine& machine) {
  kube::Node node = machine.ToNode();
  node.meta.created = clock_.Now();
  node.not_ready_since = clock_.Now();
  if (!std::exchange(node.ready, false)) return node;
  Starting starting = {.node = machine.name, .slices = machine.Slices()};
  const auto bad = habits_.cluster.bad_images.find(group);
  if (bad != habits_.cluster.bad_images.end() && machine.made_at < start_ + bad->second.until) {
    if (bad->second.fault == BadImage::Fault::kNeverReady) return node;
    if (bad->second.fault == BadImage::Fault::kTainted) starting.taint.key = BadImage::kTaint;
    if (bad->second.fault == BadImage::Fault::kPodsNeverReady) cluster_.BreakPodsOn(machine.name);
  }
  starting_.emplace(machine.boots_at + habits_.cluster.slow_node_start, std::move(starting));
  return node;
}

bool SimulatedNodes::MakeNodesReady(const std::set<std::string>& running) {
  bool any = false;
  while (!starting_.empty() && starting_.begin()->first <= clock_.Now()) {
    Starting starting = std::move(starting_.extract(starting_.begin()).mapped());
    if (running.contains(starting.node)) cluster_.MakeReady(starting.node, starting.taint);
    if (!starting.slices.empty())
      publishing_.emplace(clock_.Now() + habits_.cluster.slice_delay, std::move(starting));
    any = true;
  }
  while (!publishing_.empty() && publishing_.begin()->first <= clock_.Now()) {
    const Starting ready = std::move(publishing_.extract(publishing_.begin()).mapped());
    if (running.contains(ready.node)) cluster_.Publish(ready.slices);
    any = true;
  }
  for (const auto* queue : {&starting_, &publishing_}) {
    if (!queue->empty()) next_sync_ = std::min(next_sync_, queue->begin()->first);
  }
  return any;
}

bool SimulatedNodes::SyncNodes() {
  const absl::Time now = clock_.Now();
  const uint64_t revision = cloud_.revision();
  if (std::exchange(synced_revision_, revision) == revision && now < next_sync_) return false;
  next_sync_ = absl::InfiniteFuture();
  std::set<std::string> booted;
  std::map<std::string, std::string> siblings;  // By group.
  std::vector<MemoryCluster::Arrival> arrivals;
  cloud_.ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& machine) {
    const absl::Time registers =
        std::max(machine.made_at, machine.boots_at - kRegisteredBeforeReady);
    if (registers > now) next_sync_ = std::min(next_sync_, registers);
    if (registers > now || now >= machine.stops_at) return;
    booted.insert(machine.name);
    std::string& sibling = siblings[group.group.id];
    if (!registered_.contains(machine.name)) {
      arrivals.push_back({Start(group.group.id, machine), sibling});
    } else if (sibling.empty() || IsBeingRemoved(*cluster_.FindNode(sibling))) {
      sibling = machine.name;
    }
  });
  const bool any_registered = !arrivals.empty();
  cluster_.Register(std::move(arrivals));
  const bool any_ready = MakeNodesReady(booted);
  RemoveDeadNodes(booted);
  registered_ = std::move(booted);
  return any_registered || any_ready;
}

void SimulatedNodes::RemoveDeadNodes(const std::set<std::string>& running) {
  for (const std::string& name : registered_) {
    if (running.contains(name)) continue;
    cluster_.LoseKubelet(name);
    dead_.emplace(clock_.Now() + habits_.cluster.dead_nodes_stay, name);
  }
  while (!dead_.empty() && dead_.begin()->first <= clock_.Now()) {
    cluster_.RemoveNode(dead_.extract(dead_.begin()).mapped());
  }
  if (!dead_.empty()) next_sync_ = std::min(next_sync_, dead_.begin()->first);
}

}  // namespace plimsoll::autoscaler::simulation
