#include "autoscaler/model/cluster_model.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/usage.h"
#include "autoscaler/model/prices.h"
#include "autoscaler/model/templates.h"
#include "autoscaler/scheduling/common_template.h"
#include "base/parallel.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

std::vector<const kube::Node*> NodesByName(const kube::Objects& objects) {
  std::vector<const kube::Node*> nodes;
  nodes.reserve(objects.nodes.size());
  for (const kube::Node& node : objects.nodes) nodes.push_back(&node);
  std::sort(nodes.begin(), nodes.end(),
            [](const kube::Node* a, const kube::Node* b) { return a->meta.name < b->meta.name; });
  return nodes;
}

void JoinGroups(const std::vector<const kube::Node*>& nodes, ClusterModel& model) {
  const auto& ranks = model.options.scale_up.group_priorities;
  for (const NodeGroup& spec : model.state.groups) {
    model.groups.push_back({&spec});
    if (ranks.contains(spec.name)) model.groups.back().rank = ranks.at(spec.name);
  }
  std::sort(model.groups.begin(), model.groups.end(),
            [](const ClusterModel::Group& a, const ClusterModel::Group& b) {
              return a.spec->name < b.spec->name;
            });
  absl::flat_hash_map<std::string_view, GroupId> by_member(nodes.size());
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    for (const std::string& name : model.groups[id].spec->members) by_member.emplace(name, id);
  }
  for (NodeId node = 0; node < nodes.size(); ++node) {
    const auto group = by_member.find(nodes[node]->meta.name);
    model.group_of.push_back(group == by_member.end() ? kNone : group->second);
    if (group != by_member.end()) model.groups[group->second].members.push_back(node);
  }
}

kube::Node OnceStarted(kube::Node node, const kube::Node* model, const TaintOptions& taints) {
  std::erase_if(node.taints, [&](const kube::Taint& taint) { return IsTransient(taint, taints); });
  if (model == nullptr) return node;
  node.meta.labels.insert(model->meta.labels.begin(), model->meta.labels.end());
  node.resource_slices = model->resource_slices;
  for (const auto& [name, quantity] : model->allocatable) {
    if (node.allocatable[name].IsZero()) node.allocatable[name] = quantity;
  }
  return node;
}

kube::Node Released(kube::Node node) {
  node.unschedulable = false;
  std::erase_if(node.taints, [](const kube::Taint& taint) {
    return taint.key == kube::kReservedTaint || taint.key == kube::kUnschedulableTaint;
  });
  return node;
}

// A tracker counts when it is first read, which here can be beside other work.
std::unique_ptr<quota::Tracker> CountedUsage(const ClusterState& state,
                                             const PlanOptions& options) {
  std::unique_ptr<quota::Tracker> tracker =
      TrackUsage(state, options,
                 /*counts_devices=*/!state.objects.quotas.empty() || !options.totals.gpus.empty());
  if (!state.objects.quotas.empty()) tracker->HeadroomFor(kube::Node());
  return tracker;
}

void CountSizes(ClusterModel& model) {
  for (ClusterModel::Group& group : model.groups) {
    group.size = group.coming += group.spec->upcoming;
    for (const NodeId node : group.members) {
      if (model.node_states[node] != NodeState::kLeaving) ++group.size;
    }
  }
}

void ForecastVariants(const std::vector<const kube::Node*>& nodes, ClusterModel& model) {
  model.variant_of.assign(nodes.size(), kNone);
  for (ClusterModel::Group& group : model.groups) {
    if (group.spec->variants.empty()) continue;
    std::vector<const kube::Node*> members;
    for (const NodeId node : group.members) members.push_back(nodes[node]);
    const VariantForecast& forecast = group.forecast.emplace(*group.spec, members);
    for (const NodeId node : group.members)
      model.variant_of[node] = static_cast<uint32_t>(forecast.VariantOf(*nodes[node]));
  }
}

void OrderFailures(std::vector<ClusterModel::Group>& groups) {
  std::set<absl::Time> times;
  for (const ClusterModel::Group& group : groups) {
    if (group.spec->failed_at) times.insert(*group.spec->failed_at);
  }
  for (ClusterModel::Group& group : groups) {
    if (!group.spec->failed_at) continue;
    group.failure_order = static_cast<int32_t>(
        std::distance(times.begin(), times.upper_bound(*group.spec->failed_at)));
  }
}

// What a member is taken to gain as it starts, or null.
const kube::Node* ModelOf(const ClusterModel& model, NodeId node) {
  const ClusterModel::Group& group = model.groups[model.group_of[node]];
  if (group.forecast) return &group.forecast->SurePartOf(model.variant_of[node]);
  return group.spec->node_template ? &*group.spec->node_template : nullptr;
}

}  // namespace

std::vector<const kube::Node*> ClusterModel::NodesOf(const std::vector<NodeId>& nodes) const {
  std::vector<const kube::Node*> objects;
  objects.reserve(nodes.size());
  for (const NodeId node : nodes) objects.push_back(&NodeOf(node));
  return objects;
}

GroupId ClusterModel::FindGroup(std::string_view name) const {
  const auto group = std::partition_point(groups.begin(), groups.end(),
                                          [&](const Group& g) { return g.spec->name < name; });
  if (group == groups.end() || group->spec->name != name) return kNone;
  return static_cast<GroupId>(group - groups.begin());
}

const StandIns& ClusterModel::OwnerOf(PodId stand_in) const {
  return *std::prev(
      std::partition_point(stand_ins.begin(), stand_ins.end(),
                           [&](const StandIns& each) { return each.first <= stand_in; }));
}

bool HasAllowedScheduler(const kube::PodSpec& spec, const PlanOptions& options) {
  const std::vector<std::string>& allowed = options.allowed_schedulers;
  if (allowed.empty()) return true;
  const std::string name = spec.scheduler_name.empty() ? "default-scheduler" : spec.scheduler_name;
  return std::find(allowed.begin(), allowed.end(), name) != allowed.end();
}

ClusterModel BuildModel(const ClusterState& state, const PlanOptions& options, View view,
                        const InFlight& in_flight, std::shared_ptr<const DisruptionRules> rules) {
  ClusterModel model = {state, options, in_flight};
  SnapshotInput input = {&state.objects, NodesByName(state.objects)};
  input.threads = options.threads;
  const bool planning = view != View::kAsItStands;
  // The ids of stand-ins follow the pods', and their number depends on the pods and the time.
  input.lasting = view == View::kLasting && state.objects.buffers.empty() &&
                  state.objects.provisioning_requests.empty();
  JoinGroups(input.nodes, model);
  ForecastVariants(input.nodes, model);
  OrderFailures(model.groups);
  absl::flat_hash_set<std::string_view> leaving;
  for (const InFlight::Step& step : model.in_flight.steps) {
    leaving.insert(step.remove.begin(), step.remove.end());
    for (const ScaleUp& held : step.held) {
      const GroupId group = model.FindGroup(held.node_group);
      if (group != kNone) model.groups[group].coming += held.delta;
    }
  }
  for (NodeId id = 0; id < input.nodes.size(); ++id) {
    const GroupId group = model.group_of[id];
    const NodeGroup* spec = group == kNone ? nullptr : model.groups[group].spec;
    model.node_states.push_back(leaving.contains(input.nodes[id]->meta.name)
                                    ? NodeState::kLeaving
                                    : StateOf(*input.nodes[id], spec, state, options));
    if (planning && IsReserved(*input.nodes[id]))
      input.nodes[id] = &model.started_nodes.emplace_back(Released(*input.nodes[id]));
    if (planning && model.node_states[id] == NodeState::kStarting) {
      input.nodes[id] = &model.started_nodes.emplace_back(
          OnceStarted(*input.nodes[id], ModelOf(model, id), options.taints));
    }
  }
  CountSizes(model);
  const std::vector<CommonTemplate> common = AddTemplates(model, input);

  if (planning) {
    input.expendable_below = options.expendable_priority_cutoff;
    model.stand_ins = StandInsOf(state, options, in_flight);
  }
  for (const StandIns& each : model.stand_ins) {
    for (const StandIns::Set& set : each.sets) input.stand_ins.emplace_back(&set.pod, set.count);
  }
  const auto take_snapshot = [&] {
    std::unique_ptr<Snapshot> snapshot = TakeSnapshot(input);
    for (const auto& [kinds, sizes] : common) AddCommonTemplate(kinds, sizes, *snapshot);
    if (input.lasting && snapshot->devices == nullptr)
      model.updater = std::make_unique<SnapshotUpdater>(state.objects, *snapshot);
    model.snapshot = std::move(snapshot);
  };
  ParallelDo(ThreadsFor(state.objects.pods.size(), options.threads),
             {take_snapshot, [&] {
                model.tracker = CountedUsage(state, options);
                model.rules = rules ? std::move(rules)
                                    : std::make_shared<const DisruptionRules>(state, options);
                SetPrices(input.nodes, model);
              }});
  model.gangs = FindGatheringGangs(model);
  return model;
}

}  // namespace plimsoll::autoscaler
