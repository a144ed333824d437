#include "autoscaler/scaleup/similar.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "autoscaler/groups/node_state.h"
#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

// Labels that name a node or its group, and so differ between groups that are alike.
constexpr std::string_view kIgnoredLabels[] = {
    kube::kHostnameLabel,
    kube::kBetaZoneLabel,
    kube::kBetaRegionLabel,
    kube::kNodeGroupLabel,
    "beta.kubernetes.io/fluentd-ds-ready",
    "kops.k8s.io/instancegroup",
    "eks.amazonaws.com/nodegroup",
    "eks.amazonaws.com/nodegroup-image",
    "eks.amazonaws.com/sourceLaunchTemplateId",
    "eks.amazonaws.com/sourceLaunchTemplateVersion",
    "k8s.amazonaws.com/eniConfig",
    "alpha.eksctl.io/instance-id",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "agentpool",
    "kubernetes.azure.com/agentpool",
    "kubernetes.azure.com/consolidated-additional-properties",
    "kubernetes.azure.com/node-image-version"};

// The domains of the labels that a kubelet or a cloud gives a node, whatever its template says.
constexpr std::string_view kSystemDomains[] = {"kubernetes.io", "k8s.io",    "amazonaws.com",
                                               "k8s.aws",       "eksctl.io", "google.com",
                                               "gke.io",        "azure.com"};

// What a machine keeps of its nominal memory for itself, at the most.
constexpr double kMemoryOverhead = 0.08;

template <typename Range>
bool Lists(const Range& names, std::string_view name) {
  return std::find(std::begin(names), std::end(names), name) != std::end(names);
}

kube::Labels ComparedLabels(kube::Labels labels, const BalanceOptions& options) {
  std::erase_if(labels, [&](const auto& label) {
    if (!options.only_labels.empty()) return !Lists(options.only_labels, label.first);
    return label.first.starts_with("topology.") || Lists(kIgnoredLabels, label.first) ||
           Lists(options.ignored_labels, label.first);
  });
  return labels;
}

bool IsSystemLabel(std::string_view key) {
  const size_t slash = key.find('/');
  return slash != key.npos && std::any_of(std::begin(kSystemDomains), std::end(kSystemDomains),
                                          [&](std::string_view domain) {
                                            return key.substr(0, slash).ends_with(domain);
                                          });
}

bool Near(int64_t a, int64_t b, double ratio) {
  return static_cast<double>(std::abs(a - b)) <= ratio * static_cast<double>(std::max(a, b));
}

bool Near(const kube::ResourceList& a, const kube::ResourceList& b, double memory_ratio,
          double other_ratio) {
  const auto near = [&](const auto& entry) {
    return Near(SchedulerAmount(a, entry.first), SchedulerAmount(b, entry.first),
                entry.first == kube::kMemory ? memory_ratio : other_ratio);
  };
  return std::all_of(a.begin(), a.end(), near) && std::all_of(b.begin(), b.end(), near);
}

struct Profile {
  GroupId group;
  const kube::Node* node;
  int64_t free_cpu;
  int64_t free_memory;
  bool has_members;  // So `node` is as they are, and not as a template says.
  size_t devices;
  kube::Labels system_labels;
};

// A group that has no node yet may lack labels that its nodes will get.
bool HasLabelsOf(const Profile& a, const Profile& b) {
  return std::all_of(b.system_labels.begin(), b.system_labels.end(), [&](const auto& label) {
    const auto own = a.system_labels.find(label.first);
    return own == a.system_labels.end() ? !a.has_members && b.has_members
                                        : own->second == label.second;
  });
}

// Whether the members' machines are what the empty group's template promises. It gives nominal
// sizes.
bool IsNominalOf(const Profile& empty, const Profile& running) {
  const kube::ResourceList& real = running.node->capacity;
  const auto matches = [&](const auto& entry) {
    const std::string& name = entry.first;
    const int64_t nominal = SchedulerAmount(empty.node->capacity, name);
    if (name != kube::kMemory)
      return (name != kube::kCpu && !IsGpuResource(name)) || nominal == SchedulerAmount(real, name);
    return nominal >= SchedulerAmount(real, name) &&
           Near(nominal, SchedulerAmount(real, name), kMemoryOverhead);
  };
  return !empty.has_members && running.has_members &&
         std::all_of(real.begin(), real.end(), matches) &&
         std::all_of(empty.node->capacity.begin(), empty.node->capacity.end(), matches);
}

bool SameSize(const Profile& a, const Profile& b, const BalanceOptions& options) {
  if (a.devices != b.devices) return false;
  if (IsNominalOf(a, b) || IsNominalOf(b, a)) return true;
  return Near(a.node->capacity, b.node->capacity, options.memory_ratio, 0) &&
         Near(a.node->allocatable, b.node->allocatable, options.allocatable_ratio,
              options.allocatable_ratio) &&
         Near(a.free_cpu, b.free_cpu, options.free_ratio) &&
         Near(a.free_memory, b.free_memory, options.free_ratio);
}

}  // namespace

std::vector<std::vector<GroupId>> SimilarGroups(const ClusterModel& model, Draft& draft) {
  const BalanceOptions& options = model.options.scale_up.balance;
  std::vector<std::vector<GroupId>> similar;
  std::map<kube::Labels, std::vector<Profile>> by_labels;
  for (GroupId id = 0; id < model.groups.size(); ++id) {
    similar.push_back({id});
    const ClusterModel::Group& group = model.groups[id];
    if (!options.enabled || group.kind == kNone || group.spec->zero_or_max || group.picks) continue;
    kube::Labels labels = ComparedLabels(group.spec->node_template->meta.labels, options);
    // Lacking a label to balance by does not make groups alike.
    if (!std::all_of(options.only_labels.begin(), options.only_labels.end(),
                     [&](const std::string& key) { return labels.contains(key); })) {
      continue;
    }
    const Fork fork(draft);
    const NodeId node = draft.AddNode(group.kind);
    Profile profile = {
        id,
        &*group.spec->node_template,
        draft.Free(kCpuColumn)[node],
        draft.Free(kMemoryColumn)[node],
        !group.members.empty(),
        draft.devices() == nullptr ? 0 : draft.devices()->LayoutOf(node).devices.size()};
    for (auto label = labels.begin(); label != labels.end();) {
      const auto current = label++;
      if (IsSystemLabel(current->first)) profile.system_labels.insert(labels.extract(current));
    }
    by_labels[std::move(labels)].push_back(std::move(profile));
  }
  for (const auto& [labels, profiles] : by_labels) {
    for (const Profile& a : profiles) {
      for (const Profile& b : profiles) {
        if (model.groups[a.group].failure_order != model.groups[b.group].failure_order) continue;
        if (a.group != b.group && HasLabelsOf(a, b) && HasLabelsOf(b, a) &&
            (!options.only_labels.empty() || SameSize(a, b, options))) {
          similar[a.group].push_back(b.group);
        }
      }
    }
  }
  return similar;
}

}  // namespace plimsoll::autoscaler
