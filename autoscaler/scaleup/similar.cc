#include "autoscaler/scaleup/similar.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

// Labels that name a node's place or its group, and so differ between groups that are alike.
constexpr std::string_view kIgnoredLabels[] = {kube::kHostnameLabel,
                                               kube::kZoneLabel,
                                               kube::kRegionLabel,
                                               kube::kBetaZoneLabel,
                                               kube::kBetaRegionLabel,
                                               kube::kNodeGroupLabel,
                                               "beta.kubernetes.io/fluentd-ds-ready",
                                               "kops.k8s.io/instancegroup",
                                               "eks.amazonaws.com/nodegroup",
                                               "alpha.eksctl.io/nodegroup-name",
                                               "topology.ebs.csi.aws.com/zone",
                                               "topology.k8s.aws/zone-id",
                                               "cloud.google.com/gke-nodepool",
                                               "topology.gke.io/zone",
                                               "agentpool",
                                               "kubernetes.azure.com/agentpool",
                                               "topology.disk.csi.azure.com/zone"};

template <typename Range>
bool Lists(const Range& names, std::string_view name) {
  return std::find(std::begin(names), std::end(names), name) != std::end(names);
}

kube::Labels ComparedLabels(kube::Labels labels, const BalanceOptions& options) {
  std::erase_if(labels, [&](const auto& label) {
    if (!options.only_labels.empty()) return !Lists(options.only_labels, label.first);
    return Lists(kIgnoredLabels, label.first) || Lists(options.ignored_labels, label.first);
  });
  return labels;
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
};

bool SameSize(const Profile& a, const Profile& b, const BalanceOptions& options) {
  return Near(a.node->capacity, b.node->capacity, options.memory_ratio, 0) &&
         Near(a.node->allocatable, b.node->allocatable, options.allocatable_ratio,
              options.allocatable_ratio) &&
         Near(a.free_cpu, b.free_cpu, options.free_ratio) &&
         Near(a.free_memory, b.free_memory, options.free_ratio);
}

}  // namespace

std::vector<std::vector<GroupId>> SimilarGroups(const Scene& scene, Draft& draft) {
  const BalanceOptions& options = scene.options.scale_up.balance;
  std::vector<std::vector<GroupId>> similar;
  std::map<kube::Labels, std::vector<Profile>> by_labels;
  for (GroupId id = 0; id < scene.groups.size(); ++id) {
    similar.push_back({id});
    const Scene::Group& group = scene.groups[id];
    if (!options.enabled || group.kind == kNone || group.spec->zero_or_max || group.picks) continue;
    kube::Labels labels = ComparedLabels(group.spec->node_template->meta.labels, options);
    // Lacking a label to balance by does not make groups alike.
    if (!std::all_of(options.only_labels.begin(), options.only_labels.end(),
                     [&](const std::string& key) { return labels.contains(key); })) {
      continue;
    }
    const Fork fork(draft);
    const NodeId node = draft.AddNode(group.kind);
    by_labels[std::move(labels)].push_back({id, &*group.spec->node_template,
                                            draft.Free(kCpuColumn)[node],
                                            draft.Free(kMemoryColumn)[node]});
  }
  for (const auto& [labels, profiles] : by_labels) {
    for (const Profile& a : profiles) {
      for (const Profile& b : profiles) {
        if (scene.groups[a.group].failure_order != scene.groups[b.group].failure_order) continue;
        if (a.group != b.group && (!options.only_labels.empty() || SameSize(a, b, options))) {
          similar[a.group].push_back(b.group);
        }
      }
    }
  }
  return similar;
}

}  // namespace plimsoll::autoscaler
