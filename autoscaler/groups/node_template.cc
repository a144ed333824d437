#include "autoscaler/groups/node_template.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string_view>
#include <tuple>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/groups/node_traits.h"
#include "kube/node_group_manifest.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Members = std::vector<const kube::Node*>;

constexpr int64_t kDefaultMaxPods = 110;  // The kubelet's.

int64_t CountNonZero(const kube::ResourceList& resources) {
  return absl::c_count_if(resources, [](const auto& entry) { return !entry.second.IsZero(); });
}

// The healthiest member that has a capacity, and of those the one most like `given`.
const kube::Node* ChooseModel(const Members& members, const kube::Node& given,
                              const TemplateOptions& options) {
  const kube::Quantity cpu = FindOr(given.capacity, kube::kCpu);
  const auto rank = [&](const kube::Node& node) {
    const auto lasting_taints = absl::c_count_if(
        node.taints, [&](const kube::Taint& taint) { return !IsTransient(taint, options.taints); });
    return std::make_tuple(!IsUsable(node, options.taints, options.gpu_label), IsBeingRemoved(node),
                           IsCordoned(node), FindOr(node.capacity, kube::kCpu) != cpu,
                           lasting_taints, -CountNonZero(node.capacity),
                           std::string_view(node.meta.name));
  };
  const kube::Node* model = nullptr;
  decltype(rank(given)) best;
  for (const kube::Node* member : members) {
    if (CountNonZero(member->capacity) == 0) continue;
    const auto candidate = rank(*member);
    if (model != nullptr && best <= candidate) continue;
    model = member;
    best = candidate;
  }
  return model;
}

void AddSharedLabels(kube::Node& node, const Members& members,
                     const std::vector<std::string>& unshared) {
  if (members.empty()) return;
  for (const auto& label : members.front()->meta.labels) {
    if (node.meta.labels.contains(label.first) || absl::c_linear_search(unshared, label.first)) {
      continue;
    }
    if (members.size() == 1 && IdentifiesNode(label.first, label.second, *members.front()))
      continue;
    const bool shared = absl::c_all_of(members, [&](const kube::Node* member) {
      const auto found = member->meta.labels.find(label.first);
      return found != member->meta.labels.end() && found->second == label.second;
    });
    if (shared) node.meta.labels.insert(label);
  }
}

// Whether each instance type in the group has the resource. A member that lacks what another of its
// type has is still starting, but a whole type that lacks it never will have it.
bool EveryTypeHas(const std::string& resource, const Members& members,
                  const TemplateOptions& options) {
  std::map<std::string_view, bool> type_has;
  for (const kube::Node* member : members) {
    if (!IsUsable(*member, options.taints, options.gpu_label)) continue;
    const auto type = member->meta.labels.find(kInstanceTypeLabel);
    type_has[type == member->meta.labels.end() ? std::string_view() : type->second] |=
        !FindOr(member->capacity, resource).IsZero();
  }
  return absl::c_all_of(type_has, [](const auto& entry) { return entry.second; });
}

void AddCapacity(kube::Node& node, const kube::Node& model, const Members& members,
                 const TemplateOptions& options) {
  for (const auto& [name, quantity] : model.capacity) {
    if (node.capacity.contains(name)) continue;
    if (quantity.IsZero() || EveryTypeHas(name, members, options)) node.capacity[name] = quantity;
  }
}

// Takes what only a member can tell of a group that has no template.
void AddModelTraits(kube::Node& node, const kube::Node& model, const TemplateOptions& options) {
  for (const auto& label : model.meta.labels) {
    if (label.first == options.gpu_label
            ? OffersGpus(node.capacity)
            : IsMachineLabel(label.first, options.gpu_label) || IsTopologyLabel(label.first)) {
      node.meta.labels.insert(label);
    }
  }
  for (const kube::Taint& taint : model.taints) {
    if (!absl::c_linear_search(node.taints, taint)) node.taints.push_back(taint);
  }
  // A cordon that came with a removal says nothing about the group.
  node.unschedulable = IsCordoned(model) && !IsBeingRemoved(model);
}

// What a node with this capacity offers to pods, judging by the model.
kube::Quantity AllocatableLike(const kube::Node& model, const std::string& name,
                               const kube::Quantity& capacity) {
  const kube::Quantity offered = FindOr(model.allocatable, name);
  if (offered.IsZero()) return capacity;
  const kube::Quantity models = FindOr(model.capacity, name);
  // Templates tend to give a machine's nominal size, a little above what its kubelet reports.
  const bool near = name == kube::kCpu
                        ? capacity == models
                        : std::abs(capacity.Value() - models.Value()) <= capacity.Value() / 10;
  return near ? offered : kube::LessReserved(name, capacity, models, offered);
}

}  // namespace

void FillAllocatable(kube::Node& node, const kube::Node* model) {
  for (const auto& [name, capacity] : node.capacity) {
    const auto [entry, is_new] = node.allocatable.try_emplace(name, capacity);
    if (is_new && model != nullptr) entry->second = AllocatableLike(*model, name, capacity);
    entry->second = std::min(entry->second, capacity);
  }
}

void FinishTemplate(std::string_view group, const TemplateOptions& options, kube::Node& node) {
  const auto pods =
      node.capacity.try_emplace(kube::kPods, kube::Quantity::FromValue(kDefaultMaxPods));
  node.allocatable.insert(*pods.first);
  node.meta.labels.erase(kube::kHostnameLabel);
  node.meta = {.name = std::string("template-for-").append(group),
               .labels = std::move(node.meta.labels),
               .annotations = std::move(node.meta.annotations)};
  node.provider_id.clear();
  node.pool_drivers.clear();
  std::erase_if(node.taints,
                [&](const kube::Taint& taint) { return IsTransient(taint, options.taints); });
  if (options.uncordon) node.unschedulable = false;
  node.ready = true;
}

TemplateOptions TemplateOptionsFor(const PlanOptions& options, std::string gpu_label,
                                   bool uncordon) {
  TemplateOptions templates = {.taints = options.taints,
                               .gpu_label = std::move(gpu_label),
                               .uncordon = uncordon,
                               .startup_time = options.max_node_startup_time};
  if (options.replace.roll) templates.AddRoll(*options.replace.roll);
  return templates;
}

void TemplateOptions::AddRoll(const kube::Selector& roll) {
  rolls.push_back(roll);
  for (const kube::Requirement& requirement : roll.requirements) {
    if (!absl::c_linear_search(unshared_labels, requirement.key))
      unshared_labels.push_back(requirement.key);
  }
}

bool SelectsLabel(const std::vector<kube::Selector>& selectors, const std::string& key,
                  const kube::Labels& labels) {
  return labels.contains(key) && absl::c_any_of(selectors, [&](kube::Selector on_key) {
           std::erase_if(on_key.requirements,
                         [&](const kube::Requirement& r) { return r.key != key; });
           return !on_key.requirements.empty() && kube::Matches(on_key, labels);
         });
}

std::optional<kube::Node> CompleteTemplate(std::string_view group,
                                           const std::optional<kube::Node>& given,
                                           const std::vector<const kube::Node*>& members,
                                           const TemplateOptions& options) {
  kube::Node node = given.value_or(kube::Node());
  const bool sized = CountNonZero(node.capacity) > 0;
  if (sized) {
    node.capacity.insert(node.allocatable.begin(), node.allocatable.end());
  } else {
    node.capacity.clear();
    node.allocatable.clear();
  }
  const kube::Node* model = ChooseModel(members, node, options);
  if (!sized && model == nullptr) return std::nullopt;

  AddSharedLabels(node, members, sized ? options.unshared_labels : std::vector<std::string>());
  if (model != nullptr) AddCapacity(node, *model, members, options);
  if (!sized) AddModelTraits(node, *model, options);
  FillAllocatable(node, model);
  FinishTemplate(group, options, node);
  return node;
}

}  // namespace plimsoll::autoscaler
