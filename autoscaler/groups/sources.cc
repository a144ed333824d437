#include "autoscaler/groups/sources.h"

#include <algorithm>
#include <cstdint>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_predictor.h"
#include "autoscaler/groups/node_state.h"
#include "base/text.h"
#include "kube/selector_index.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Members = std::vector<const kube::Node*>;
using Operator = kube::Requirement::Operator;

// Labels tell nothing of a pool's maximum, so it is taken to have room for this many more nodes.
constexpr int32_t kPoolRoom = 1000;

// Nothing is stored of these groups, so they can tell more machine types apart than the ledger can.
constexpr size_t kMostMachineTypes = 64;

// Says what a group's new nodes are. The manifest is null for a pool.
using Describe =
    absl::FunctionRef<void(const kube::NodeGroupManifest*, const Members&, NodeGroup& group)>;

struct PoolLabel {
  const char* key;
  const char* platform;
};

// The first that a node has names its pool. Karpenter leads, as it also runs under the others.
constexpr PoolLabel kPoolLabels[] = {
    {"karpenter.sh/nodepool", "karpenter"},
    {"karpenter.sh/provisioner-name", "karpenter"},
    {"eks.amazonaws.com/nodegroup", "eks"},
    {"alpha.eksctl.io/nodegroup-name", "eksctl"},
    {"cloud.google.com/gke-nodepool", "gke"},
    {"kubernetes.azure.com/agentpool", "aks"},
    {"agentpool", "aks"},
    {"kops.k8s.io/instancegroup", "kops"},
};

kube::Selector SelectorOf(const kube::NodeGroupManifest& manifest) {
  if (manifest.node_selector) return *manifest.node_selector;
  return {{{kube::kNodeGroupLabel, Operator::kIn, {manifest.meta.name}}}};
}

std::vector<std::string> NamesOf(const Members& members) {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const kube::Node* member : members) names.push_back(member->meta.name);
  return names;
}

// A new node must carry the labels that make it a member.
void AddMembershipLabels(const kube::NodeGroupManifest& manifest, kube::Labels& labels) {
  if (!manifest.node_selector) {
    labels[kube::kNodeGroupLabel] = manifest.meta.name;
    return;
  }
  for (const kube::Requirement& requirement : manifest.node_selector->requirements) {
    if (requirement.op == Operator::kIn && requirement.values.size() == 1 &&
        requirement.key != kube::kHostnameLabel) {
      labels.emplace(requirement.key, requirement.values.front());
    }
  }
}

NodeGroup GroupFrom(const kube::NodeGroupManifest& manifest, const Members& members) {
  const auto size = static_cast<int32_t>(members.size());
  return {.name = manifest.meta.name,
          .min_size = manifest.min_size,
          .max_size = manifest.max_size,
          .members = NamesOf(members),
          .upcoming = std::max(manifest.target_size.value_or(size), size) - size,
          .price_per_hour = manifest.price_per_hour};
}

absl::Status Invalid(const kube::NodeGroupManifest& manifest, const char* field,
                     const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat(
      manifest.source, ": NodeGroup/", Printable(manifest.meta.name), ": ", field, ": ", problem));
}

void SortByName(std::vector<NodeGroup>& groups) {
  absl::c_sort(groups, [](const NodeGroup& a, const NodeGroup& b) { return a.name < b.name; });
}

absl::StatusOr<std::vector<NodeGroup>> DeclaredGroups(
    const std::vector<kube::NodeGroupManifest>& manifests, const std::vector<kube::Node>& nodes,
    Describe describe) {
  if (absl::Status sizes = CheckGroupSizes(manifests); !sizes.ok()) return sizes;
  kube::SelectorIndex selectors;
  for (size_t i = 0; i < manifests.size(); ++i) selectors.Add("", SelectorOf(manifests[i]), i);

  std::vector<Members> members(manifests.size());

  for (const kube::Node& node : nodes) {
    const std::vector<size_t> owners = selectors.Matching("", node.meta.labels);
    if (!owners.empty()) members[owners.front()].push_back(&node);
  }

  std::vector<NodeGroup> groups;
  groups.reserve(manifests.size());
  for (size_t i = 0; i < manifests.size(); ++i) {
    describe(&manifests[i], members[i], groups.emplace_back(GroupFrom(manifests[i], members[i])));
    if (members[i].empty() && !groups.back().node_template) {
      return Invalid(manifests[i], "spec.template.status.capacity",
                     "required, as the group has no member");
    }
  }
  SortByName(groups);
  return groups;
}

std::vector<NodeGroup> PoolGroups(const std::vector<kube::Node>& nodes, Describe describe) {
  std::map<std::string, std::map<std::string, Members>> pools;  // By name, then platform.
  for (const kube::Node& node : nodes) {
    // kOps gives these a pool too, which is not an autoscaler's to resize.
    if (IsControlPlane(node)) continue;
    for (const PoolLabel& label : kPoolLabels) {
      const auto found = node.meta.labels.find(label.key);
      if (found == node.meta.labels.end() || found->second.empty()) continue;
      pools[found->second][label.platform].push_back(&node);
      break;
    }
  }

  std::vector<NodeGroup> groups;
  for (const auto& [pool, platforms] : pools) {
    for (const auto& [platform, members] : platforms) {
      const std::string name = platforms.size() == 1 ? pool : absl::StrCat(platform, "/", pool);
      groups.push_back({.name = name,
                        .max_size = static_cast<int32_t>(members.size()) + kPoolRoom,
                        .members = NamesOf(members),
                        .picks_variant = platform == "karpenter"});
      describe(nullptr, members, groups.back());
    }
  }
  SortByName(groups);
  return groups;
}

}  // namespace

absl::Status CheckGroupSizes(const std::vector<kube::NodeGroupManifest>& manifests) {
  int64_t total = 0;
  for (const kube::NodeGroupManifest& manifest : manifests) {
    if (!manifest.has_max_size) {
      return Invalid(manifest, "spec.maxSize", "is required, as no plugin gives the group's sizes");
    }
    const int32_t target = manifest.target_size.value_or(0);
    total += std::max(target, manifest.min_size);
    if (total <= kMostWantedNodes) continue;
    return Invalid(manifest, target >= manifest.min_size ? "spec.targetSize" : "spec.minSize",
                   TooManyWantedNodes(total));
  }
  return absl::OkStatus();
}

std::string TooManyWantedNodes(int64_t total) {
  return absl::StrCat("brings the groups' sizes to ", total, " nodes, past the limit of ",
                      kMostWantedNodes);
}

int64_t WantedNodes(const NodeGroup& group, bool enforce_min_size) {
  const int32_t least = enforce_min_size ? std::min(group.min_size, group.max_size) : 0;
  return std::max(group.upcoming, group.zero_or_max ? group.max_size : least);
}

void Freeze(NodeGroup& group, const std::string& why) {
  const int64_t doubtful = int64_t{group.doubtful} + std::exchange(group.upcoming, 0);
  group.doubtful = static_cast<int32_t>(std::min<int64_t>(doubtful, INT32_MAX));
  group.backoff = why;
}

absl::StatusOr<std::vector<NodeGroup>> GroupsWithoutProvider(
    const std::vector<kube::NodeGroupManifest>& manifests, const kube::Objects& objects,
    const TemplateOptions& options, absl::Time now) {
  TemplateOptions roomy = options;
  roomy.most_machine_types = kMostMachineTypes;
  const NodePredictor predictor(objects, roomy, now);
  const auto predict = [&](const kube::NodeGroupManifest* manifest, const Members& members,
                           NodeGroup& group) {
    GroupFacts facts = {.declared = manifest, .members = members};
    if (manifest != nullptr) {
      facts.given = manifest->node_template.value_or(kube::Node());
      AddMembershipLabels(*manifest, facts.given->meta.labels);
    }
    GroupHistory history;
    predictor.Learn(facts, history);
    predictor.Predict(facts, history, group);
  };
  if (manifests.empty()) return PoolGroups(objects.nodes, predict);
  return DeclaredGroups(manifests, objects.nodes, predict);
}

absl::StatusOr<std::vector<NodeGroup>> GroupsFromManifests(
    const std::vector<kube::NodeGroupManifest>& manifests, const std::vector<kube::Node>& nodes,
    const TemplateOptions& options) {
  return DeclaredGroups(
      manifests, nodes,
      [&](const kube::NodeGroupManifest* manifest, const Members& members, NodeGroup& group) {
        group.node_template =
            CompleteTemplate(group.name, manifest->node_template, members, options);
        // A file may give sizes in its variants alone.
        if (!group.node_template && !manifest->variants.empty()) {
          const kube::Node first = {.capacity = manifest->variants.front().node.capacity};
          group.node_template = CompleteTemplate(
              group.name, kube::LayOver(manifest->node_template.value_or(kube::Node()), first),
              members, options);
        }
        if (!group.node_template) return;
        AddMembershipLabels(*manifest, group.node_template->meta.labels);
        if (!manifest->resource_slices.empty())
          group.node_template->resource_slices = manifest->resource_slices;
      });
}

std::vector<NodeGroup> GroupsFromPoolLabels(const std::vector<kube::Node>& nodes,
                                            const TemplateOptions& options) {
  return PoolGroups(
      nodes, [&](const kube::NodeGroupManifest*, const Members& members, NodeGroup& group) {
        group.node_template = CompleteTemplate(group.name, std::nullopt, members, options);
      });
}

}  // namespace plimsoll::autoscaler
