#include "cloudprovider/clusterapi/node_groups.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cloudprovider/clusterapi/annotations.h"
#include "cloudprovider/clusterapi/rollout.h"

namespace plimsoll::clusterapi {
namespace {

using absl::StrCat;
using cloudprovider::Instance;

std::string IdOf(const std::string& kind, const std::string& scope, const std::string& name) {
  return StrCat(kind, "/", scope, "/", name);
}

// What a Machine is called until it has a provider ID.
std::string PendingId(const std::string& scope, const std::string& name) {
  return StrCat("clusterapi://", scope, "/", name);
}

std::string InstanceId(const Machine& machine) {
  if (!machine.provider_id.empty()) return machine.provider_id;
  return machine.node.empty() ? PendingId(machine.meta.namespace_name, machine.meta.name)
                              : machine.node;
}

std::string ClusterNameOf(const Scalable& object, const Options& options) {
  if (!object.cluster_name.empty()) return object.cluster_name;
  return FindOr(object.meta.labels, options.api_group + "/cluster-name");
}

bool IsDiscovered(const Scalable& object, const Options& options) {
  return options.discovery.empty() ||
         absl::c_any_of(options.discovery, [&](const DiscoverySpec& spec) {
           return (spec.namespace_name.empty() ||
                   spec.namespace_name == object.meta.namespace_name) &&
                  (spec.cluster_name.empty() ||
                   spec.cluster_name == ClusterNameOf(object, options)) &&
                  absl::c_includes(object.meta.labels, spec.labels);
         });
}

// Bad sizes stop only their own group, which is still listed so that its Machines are counted.
cloudprovider::Group SizesOf(const Scalable& object, const Options& options) {
  cloudprovider::Group spec = {.id =
                                   IdOf(object.kind, object.meta.namespace_name, object.meta.name)};
  for (const auto& [end, size] : {std::pair("min", &spec.min_size), {"max", &spec.max_size}}) {
    const std::string key =
        StrCat(options.api_group, "/cluster-api-autoscaler-node-group-", end, "-size");
    const std::string* text = FindOrNull(object.meta.annotations, key);
    if (text != nullptr && (!absl::SimpleAtoi(*text, size) || *size < 0)) {
      spec.cannot_resize =
          StrCat("its annotation ", key, " must be a whole number of 0 or more, not ", *text);
    }
  }
  if (spec.cannot_resize.empty() && spec.max_size > 0 && spec.min_size > spec.max_size) {
    spec.cannot_resize =
        StrCat("its min-size, ", spec.min_size, ", is above its max-size, ", spec.max_size);
  }
  return spec;
}

std::string WhyLeftAlone(const Scalable& object, const Objects& objects, const Options& options) {
  const auto is_annotated_paused = [&](const kube::ObjectMeta& meta) {
    return meta.annotations.contains(options.api_group + "/paused");
  };
  const Cluster* cluster = FindOrNull(
      objects.clusters, StrCat(object.meta.namespace_name, "/", ClusterNameOf(object, options)));
  if (object.meta.deleted) return "it is being deleted";
  if (cluster != nullptr && cluster->paused) return "its Cluster is paused";
  if (object.paused || is_annotated_paused(object.meta)) return "it is paused";
  if (!object.replicas) return "its spec.replicas is not set";
  if (FindOr(object.meta.annotations, options.api_group + "/replicas-managed-by", "false") !=
      "false")
    return "its replicas-managed-by annotation gives it to another autoscaler";
  const std::string worker =
      FindOr(object.meta.labels, object.kind == kMachinePool
                                     ? "topology.cluster.x-k8s.io/pool-name"
                                     : "topology.cluster.x-k8s.io/deployment-name");
  if (cluster != nullptr && cluster->fixed_replicas.contains(StrCat(object.kind, "/", worker)))
    return "the topology of its Cluster sets its replicas, and would undo any change";
  return "";
}

// A mark only ranks Machines for deletion, and lowering the replicas says how many go.
void JudgeDeletion(NodeGroup& group, const Options& options) {
  std::string& why_not = group.spec.cannot_delete;
  const bool surplus = group.live > group.target;
  const Machine* ours = nullptr;
  if (group.live != group.target)
    why_not =
        StrCat("it has ", Count(group.live, "Machine"), " for ", Count(group.target, "replica"));
  for (const Machine& machine : group.machines) {
    const std::string* mark = FindOrNull(machine.meta.annotations, MarkKey(options));
    if (mark == nullptr || machine.meta.deleted) continue;
    if (*mark == kOurMark) ours = &machine;
    if (*mark != kOurMark) {
      why_not = StrCat("Machine ", machine.meta.name, " has the annotation ", MarkKey(options),
                       ", and could go in place of a drained one");
    } else if (surplus && !group.rolling_out && group.spec.cannot_resize.empty()) {
      // More replicas now would keep the drained Machine.
      group.spec.cannot_resize =
          StrCat("Cluster API has yet to delete Machine ", machine.meta.name);
    }
  }
  if (group.rolling_out) why_not = "it is rolling out, and Cluster API would pick the Machines";
  if (group.machines.empty() && group.live > 0)
    why_not = "it has no Machines, so there is no saying which instance is to go";
  // Heeding the mark is up to a pool's infrastructure. One that does not would lose another busy
  // instance at each try.
  group.has_ignored_mark = why_not.empty() && ours != nullptr && group.object.kind == kMachinePool;
  if (group.has_ignored_mark) {
    why_not =
        StrCat("Machine ", ours->meta.name, " was marked and did not go; remove its annotation ",
               MarkKey(options), " to try again");
  }
}

}  // namespace

std::vector<Instance> NodeGroup::Instances() const {
  std::vector<Instance> instances;
  std::set<std::string_view> of_machines;
  for (const Machine& machine : machines) {
    of_machines.insert(machine.provider_id);
    Instance& instance = instances.emplace_back(Instance{InstanceId(machine)});
    instance.state = machine.meta.deleted   ? Instance::State::kDeleting
                     : machine.node.empty() ? Instance::State::kCreating
                                            : Instance::State::kRunning;
    if (machine.failure && instance.state == Instance::State::kCreating)
      instance.error = {"ProvisioningFailed", *machine.failure};
  }
  for (const std::string& id : object.provider_ids) {
    if (of_machines.insert(id).second) instances.push_back({id, Instance::State::kRunning});
  }
  return instances;
}

NodeGroups::NodeGroups(const Objects& objects, const Options& options, absl::Time now)
    : api_group_(options.api_group) {
  std::map<std::string, std::vector<const Scalable*>> sets_by_owner;
  for (const ByName<Scalable>* kind : {&objects.deployments, &objects.sets, &objects.pools}) {
    for (const auto& [name, object] : *kind) {
      const std::string& scope = object.meta.namespace_name;
      if (const auto& owner = object.meta.controller; owner && owner->kind == kMachineDeployment) {
        sets_by_owner[IdOf(owner->kind, scope, owner->name)].push_back(&object);
        continue;
      }
      cloudprovider::Group spec = SizesOf(object, options);
      if ((spec.max_size == 0 && spec.cannot_resize.empty()) || !IsDiscovered(object, options))
        continue;
      if (spec.cannot_resize.empty()) spec.cannot_resize = WhyLeftAlone(object, objects, options);
      groups_[spec.id] = {spec, object};
    }
  }
  AssignMachines(objects);

  for (auto& [id, group] : groups_) {
    group.rolling_out = IsRollingOut(group.object, sets_by_owner[id], now);
    if (group.object.rollout_after > now) expiry_ = std::min(expiry_, *group.object.rollout_after);
    if (group.spec.cannot_resize.empty() && HasPausedChange(group.object, sets_by_owner[id]))
      group.spec.cannot_resize = "its template has changed while its spec.paused is set";
    CountMachines(group, options, now);
    if (group.rolling_out) AllowForSurge(group.object, group.spec);
    // This much even Cluster Autoscaler understands.
    if (!group.spec.cannot_resize.empty()) group.spec.min_size = group.spec.max_size = group.target;
    JudgeDeletion(group, options);
    IndexMembers(group);
  }
}

void NodeGroups::AssignMachines(const Objects& objects) {
  for (const auto& [name, machine] : objects.machines) {
    const std::string& scope = machine.meta.namespace_name;
    std::optional<kube::OwnerReference> owner = machine.meta.controller;
    if (owner && owner->kind == kMachineSet) {
      const Scalable* set = FindOrNull(objects.sets, StrCat(scope, "/", owner->name));
      if (set == nullptr) {
        owner.reset();  // Its watch is behind, and the Machine must be counted meanwhile.
      } else if (set->meta.controller && set->meta.controller->kind == kMachineDeployment) {
        owner = set->meta.controller;
      }
    }
    const std::string* pool = FindOrNull(machine.meta.labels, api_group_ + "/pool-name");
    if (!owner && pool != nullptr) owner = {kMachinePool, *pool};
    const auto group =
        owner ? groups_.find(IdOf(owner->kind, scope, owner->name))
              : absl::c_find_if(groups_, [&, &labels = machine.meta.labels](const auto& entry) {
                  const Scalable& object = entry.second.object;
                  return object.meta.namespace_name == scope &&
                         !object.selector.requirements.empty() &&
                         kube::Matches(object.selector, labels);
                });
    if (group != groups_.end()) group->second.machines.push_back(machine);
  }
}

void NodeGroups::CountMachines(NodeGroup& group, const Options& options, absl::Time now) {
  group.live = static_cast<int32_t>(absl::c_count_if(group.Instances(), [](const Instance& each) {
    return each.state != Instance::State::kDeleting;
  }));
  // Pods wait for the replacement until then, and it must still have time to come.
  const absl::Duration patience = GroupOptionsOf(group.object, options, {}).max_provision_time / 3;
  for (const Machine& machine : group.machines) {
    if (!machine.meta.deleted || group.rolling_out || group.object.kind == kMachinePool) continue;
    const absl::Time stuck_from = *machine.meta.deleted + patience;
    if (stuck_from <= now) ++group.stuck;
    if (stuck_from > now) expiry_ = std::min(expiry_, stuck_from);
  }
  const int32_t replicas = group.object.replicas.value_or(group.live);
  group.target = replicas - std::clamp(replicas - group.live, 0, group.stuck);
}

void NodeGroups::IndexMembers(const NodeGroup& group) {
  for (const std::string& id : group.object.provider_ids) by_instance_id_[id] = {&group};
  for (const Machine& machine : group.machines) {
    for (const std::string& id :
         {InstanceId(machine), PendingId(machine.meta.namespace_name, machine.meta.name)}) {
      // Hardware that is reused keeps its ID, and the Machine that is not going is the one meant.
      Member& member = by_instance_id_[id];
      if (member.machine == nullptr || !machine.meta.deleted) member = {&group, &machine};
    }
  }
}

NodeGroups::Member NodeGroups::Find(const cloudprovider::NodeRef& node) const {
  for (const std::string& id :
       {node.provider_id,
        PendingId(FindOr(node.annotations, api_group_ + "/cluster-namespace"),
                  FindOr(node.annotations, api_group_ + "/machine")),
        node.name}) {
    if (const Member* member = FindOrNull(by_instance_id_, id)) return *member;
  }
  return {};
}

}  // namespace plimsoll::clusterapi
