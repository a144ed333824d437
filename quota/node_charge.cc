#include "quota/node_charge.h"

#include <algorithm>
#include <string_view>

#include "kube/well_known.h"
#include "plimsoll/kube/capacity_quota.h"
#include "quota/amount.h"

namespace plimsoll::quota {
namespace {

std::string_view LabelOf(const kube::Node& node, std::string_view key) {
  const auto found = node.meta.labels.find(key);
  return found == node.meta.labels.end() ? std::string_view() : found->second;
}

int64_t GpusIn(const kube::ResourceList& resources) {
  for (const char* name : kube::kGpuResources) {
    const auto found = resources.find(name);
    if (found == resources.end()) continue;
    if (const int64_t gpus = ToAmount(name, found->second); gpus > 0) return gpus;
  }
  return 0;
}

int64_t& AmountIn(NodeCharge& node_charge, Symbol resource) {
  for (auto& [name, held] : node_charge.amounts) {
    if (name == resource) return held;
  }
  return node_charge.amounts.emplace_back(std::move(resource), 0).second;
}

// The first amount of a resource that is not zero stands.
void SetIfZero(NodeCharge& node_charge, Symbol resource, int64_t amount) {
  int64_t& held = AmountIn(node_charge, std::move(resource));
  if (held == 0) held = amount;
}

void RaiseTo(NodeCharge& node_charge, Symbol resource, int64_t amount) {
  int64_t& held = AmountIn(node_charge, std::move(resource));
  held = std::max(held, amount);
}

void AddAmounts(NodeCharge& node_charge, const kube::Node& node, const kube::Node* group_template,
                std::optional<double> price_per_hour, const TrackerOptions& options,
                SymbolTable& symbols) {
  const std::string& gpu_label = options.gpu_label;
  node_charge.amounts.reserve(node.capacity.size() + 3);
  node_charge.amounts.emplace_back(symbols.Intern(kube::kNodes), 1);
  node_charge.amounts.emplace_back(symbols.Intern(kube::kPricePerHour),
                                   PriceAmount(price_per_hour));
  for (const auto& [name, quantity] : node.capacity) {
    Symbol resource = symbols.Intern(name);
    if (resource == node_charge.amounts[0].first || resource == node_charge.amounts[1].first)
      continue;
    node_charge.amounts.emplace_back(std::move(resource), ToAmount(name, quantity));
  }

  std::string_view gpu_type = LabelOf(node, gpu_label);
  if (group_template != nullptr) {
    for (const auto& [name, quantity] : group_template->capacity) {
      int64_t& held = AmountIn(node_charge, symbols.Intern(name));
      if (held == 0) held = ToAmount(name, quantity);
    }
    if (gpu_type.empty()) gpu_type = LabelOf(*group_template, gpu_label);
  }
  const kube::ResourceList devices =
      options.devices ? options.devices(node, group_template) : kube::ResourceList();
  // While a node moves to DRA, a device plugin and a driver may both report the same cards.
  for (const auto& [name, count] : devices)
    RaiseTo(node_charge, symbols.Intern(name), ToAmount(name, count));
  if (!gpu_type.empty()) {
    const Symbol type = symbols.Intern(gpu_type);
    SetIfZero(node_charge, type, GpusIn(node.capacity));
    SetIfZero(node_charge, type, GpusIn(node.allocatable));
    if (group_template != nullptr) SetIfZero(node_charge, type, GpusIn(group_template->capacity));
    SetIfZero(node_charge, type, GpusIn(devices));
  }

  // A virtual kubelet's capacity is a made-up figure, with no machine behind it.
  if (LabelOf(node, "type") == "virtual-kubelet") node_charge.Multiply(0);
}

// The node's own labels and the template's are both in key order, so one pass compares them.
void AddAwaitedLabels(std::vector<Label>& labels, const kube::Node& group_template,
                      SymbolTable& symbols) {
  const size_t own_count = labels.size();
  size_t next = 0;
  for (const auto& [key, value] : group_template.meta.labels) {
    int order = 1;
    while (next < own_count && (order = labels[next].key.text().compare(key)) < 0) ++next;
    if (order == 0) {
      ++next;
    } else if (key != kube::kHostnameLabel) {
      labels.push_back({symbols.Intern(key), symbols.Intern(value)});
    }
  }
}

}  // namespace

int64_t NodeCharge::AmountOf(const Symbol& resource) const {
  for (const auto& [name, amount] : amounts) {
    if (name == resource) return amount;
  }
  return 0;
}

void NodeCharge::Multiply(int64_t count) {
  for (auto& [name, amount] : amounts) amount = Saturate(Sum(amount) * std::max<int64_t>(count, 0));
}

NodeCharge RegisteredNodeCharge(const kube::Node& node, const kube::Node* group_template,
                                std::optional<double> price_per_hour, const TrackerOptions& options,
                                SymbolTable& symbols) {
  NodeCharge node_charge;
  std::vector<Label>& labels = node_charge.labels.all;
  labels.reserve(node.meta.labels.size());
  for (const auto& [key, value] : node.meta.labels) {
    labels.push_back({symbols.Intern(key), symbols.Intern(value)});
  }
  node_charge.labels.own_count = labels.size();
  if (group_template != nullptr) {
    AddAwaitedLabels(labels, *group_template, symbols);
  }
  AddAmounts(node_charge, node, group_template, price_per_hour, options, symbols);
  return node_charge;
}

NodeCharge NewNodeCharge(const Variant& variant, const TrackerOptions& options,
                         SymbolTable& symbols) {
  const kube::Node& node = *variant.node;
  NodeCharge node_charge{.stage = Stage::kUpcoming};
  std::vector<Label>& labels = node_charge.labels.all;
  labels.reserve(node.meta.labels.size() + 1);
  labels.push_back({symbols.Intern(kube::kHostnameLabel), Symbol()});
  for (const auto& [key, value] : node.meta.labels) {
    if (key != kube::kHostnameLabel) labels.push_back({symbols.Intern(key), symbols.Intern(value)});
  }
  AddAmounts(node_charge, node, nullptr, variant.price_per_hour, options, symbols);

  const std::vector<std::string>& unsure = variant.unsure_labels;
  const auto is_sure = [&](const Label& label) {
    return std::find(unsure.begin(), unsure.end(), label.key.text()) == unsure.end();
  };
  const auto sure_end =
      unsure.empty() ? labels.end() : std::stable_partition(labels.begin(), labels.end(), is_sure);
  node_charge.labels.own_count = sure_end - labels.begin();
  node_charge.labels.any_subset = node_charge.labels.awaits_labels();
  return node_charge;
}

UncertainCharge NewUncertainCharge(const UncertainNodes& nodes, const TrackerOptions& options,
                                   SymbolTable& symbols) {
  UncertainCharge uncertain;
  const auto add = [&](const Variant& variant, int64_t count, std::vector<NodeCharge>& list) {
    list.emplace_back(NewNodeCharge(variant, options, symbols)).Multiply(count);
  };
  Sum count = 0;
  for (const UncertainNodes::Share& share : nodes.likely) {
    count += std::max<int64_t>(share.count, 0);
    add(share.variant, share.count, uncertain.likely);
  }
  for (const Variant& variant : nodes.possible) add(variant, Saturate(count), uncertain.possible);
  if (!nodes.possible.empty()) return uncertain;
  for (const UncertainNodes::Share& share : nodes.likely)
    add(share.variant, Saturate(count), uncertain.possible);
  return uncertain;
}

}  // namespace plimsoll::quota
