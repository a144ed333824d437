#include "autoscaler/groups/known_prices.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/group_history.h"
#include "autoscaler/groups/price_scale.h"
#include "autoscaler/groups/variant_forecast.h"
#include "base/closest_name.h"
#include "base/lookup.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

// Past this many ways for a new node's labels to turn out, its price counts as unknown.
constexpr size_t kMostLabelSets = 4096;
constexpr size_t kMostKeySets = 16;  // Each costs every node a look.

const kube::Labels* AwaitedLabels(const NodeInGroup& member, kube::Labels& scratch) {
  if (member.variant == nullptr) {
    return member.group != nullptr && member.group->node_template
               ? &member.group->node_template->meta.labels
               : nullptr;
  }
  if (member.variant->unsure_labels.empty()) return &member.variant->node.meta.labels;
  scratch = member.variant->node.meta.labels;
  for (const std::string& key : member.variant->unsure_labels) scratch.erase(key);
  return &scratch;
}

// Of the variant, or else of the group.
std::optional<double> PriceFrom(PriceSource source, const NodeInGroup& member) {
  if (member.variant != nullptr && member.variant->price_per_hour &&
      member.variant->price_source == source)
    return member.variant->price_per_hour;
  if (member.group == nullptr || member.group->price_source != source) return std::nullopt;
  return member.variant == nullptr || source == PriceSource::kOwn ? member.group->price_per_hour
                                                                  : std::nullopt;
}

}  // namespace

PriceIndex::PriceIndex(const std::vector<kube::PriceList>& lists) {
  std::vector<const kube::PriceList*> by_name;
  for (const kube::PriceList& list : lists) by_name.push_back(&list);
  absl::c_stable_sort(by_name,
                      [](const auto* a, const auto* b) { return a->meta.name < b->meta.name; });
  for (const kube::PriceList* list : by_name) {
    for (const auto& [selector, price] : list->prices) {
      if (!AddExact(selector)) others_.Add("", selector, prices_.size());
      prices_.push_back(IsAmount(price) ? price : std::nullopt);
      dearest_ = std::max(dearest_, prices_.back().value_or(0));
      for (const kube::Requirement& term : selector.requirements)
        labels_[term.key].insert(term.values.begin(), term.values.end());
    }
  }
}

bool PriceIndex::AddExact(const kube::Selector& selector) {
  std::vector<std::string> keys;
  keys.reserve(selector.requirements.size());
  std::string values;
  for (const kube::Requirement& term : selector.requirements) {
    if (term.op != kube::Requirement::Operator::kIn || term.values.size() != 1) return false;
    keys.push_back(term.key);
    values.append(term.values.front()).push_back('\0');
  }
  if (exact_.size() == kMostKeySets && !exact_.contains(keys)) return false;
  exact_[std::move(keys)].try_emplace(std::move(values), prices_.size());
  return true;
}

std::optional<double> PriceIndex::Of(const kube::Labels& labels,
                                     const kube::Labels* awaited) const {
  if (empty()) return std::nullopt;
  const auto is_to_come = [&](const auto& named) {
    return !labels.contains(named.first) && awaited->contains(named.first);
  };
  if (awaited != nullptr && absl::c_any_of(labels_, is_to_come)) {
    kube::Labels all = labels;
    all.insert(awaited->begin(), awaited->end());
    return Of(all);
  }
  const std::vector<size_t> others = others_.Matching("", labels);
  size_t first = others.empty() ? prices_.size() : others.front();
  std::string values;
  for (const auto& [keys, entries] : exact_) {
    values.clear();
    const bool has_all = absl::c_all_of(keys, [&](const std::string& key) {
      const std::string* value = FindOrNull(labels, key);
      if (value != nullptr) values.append(*value).push_back('\0');
      return value != nullptr;
    });
    if (has_all) first = std::min(first, FindOr(entries, values, first));
  }
  return first == prices_.size() ? std::nullopt : prices_[first];
}

std::optional<double> PriceIndex::WorstOf(
    const kube::Labels& labels, const std::vector<std::string>& unsure,
    const std::map<std::string, std::set<std::string>>& possible) const {
  if (empty()) return std::nullopt;
  std::vector<kube::Labels> sets(1);
  for (const auto& [key, named] : labels_) {
    std::set<std::string> values = FindOr(possible, key);
    if (values.contains(kAnyLabelValue)) values.insert(named.begin(), named.end());
    if (const std::string* own = FindOrNull(labels, key)) values.insert(*own);
    if (values.empty()) continue;
    if (sets.size() * values.size() > kMostLabelSets) return std::nullopt;
    std::vector<kube::Labels> grown;
    if (!labels.contains(key) || absl::c_linear_search(unsure, key)) grown = sets;
    for (const kube::Labels& set : sets) {
      for (const std::string& value : values) grown.emplace_back(set)[key] = value;
    }
    sets = std::move(grown);
  }
  double worst = 0;
  for (const kube::Labels& set : sets) {
    const std::optional<double> price = Of(set);
    if (!price) return std::nullopt;
    worst = std::max(worst, *price);
  }
  return worst;
}

std::optional<double> KnownPrice(const NodeGroup& group, const NodeVariant* variant) {
  if (variant == nullptr) return group.price_per_hour;
  return variant->price_per_hour || !IsOwnPrice(group) ? variant->price_per_hour
                                                       : group.price_per_hour;
}

std::optional<double> ListedPrice(const PriceIndex& index, const NodeInGroup& member) {
  if (index.empty() || PriceFrom(PriceSource::kOwn, member)) return std::nullopt;
  kube::Labels scratch;
  return index.Of(member.node.meta.labels, AwaitedLabels(member, scratch));
}

std::optional<double> KnownPrice(const PriceIndex& index, const NodeInGroup& member) {
  std::optional<double> price = PriceFrom(PriceSource::kOwn, member);
  if (!price) price = ListedPrice(index, member);
  return price ? price : PriceFrom(PriceSource::kProvider, member);
}

void VisitKnownPrices(const PriceIndex& index, const NodeGroup& group,
                      const std::vector<const kube::Node*>& members,
                      absl::FunctionRef<void(const kube::Node&, std::optional<double>)> visit) {
  // Matching members to variants is slow, and of no use where none has a price of its own.
  const bool by_variant = absl::c_any_of(group.variants, [&](const NodeVariant& variant) {
    return variant.price_per_hour || (group.price_per_hour && !IsOwnPrice(group)) || !index.empty();
  });
  std::optional<VariantForecast> forecast;
  if (by_variant) forecast.emplace(group, members);
  for (const kube::Node* node : members)
    visit(*node,
          KnownPrice(index, {*node, &group,
                             forecast ? &group.variants[forecast->VariantOf(*node)] : nullptr}));
}

std::vector<std::optional<double>> KnownPricesOfMembers(const ClusterState& state) {
  const PriceIndex index(state.objects.price_lists);
  absl::flat_hash_map<std::string_view, const kube::Node*> nodes(state.objects.nodes.size());
  for (const kube::Node& node : state.objects.nodes) nodes[node.meta.name] = &node;
  std::vector<std::optional<double>> sums;
  for (const NodeGroup& group : state.groups) {
    std::vector<const kube::Node*> members;
    for (const std::string& name : group.members) {
      if (const kube::Node* node = FindOr(nodes, name)) members.push_back(node);
    }
    std::optional<double>& sum = sums.emplace_back(0);
    VisitKnownPrices(index, group, members,
                     [&](const kube::Node& /*node*/, std::optional<double> price) {
                       sum = sum && price ? std::optional(*sum + *price) : std::nullopt;
                     });
  }
  return sums;
}

std::vector<std::string> PriceListWarnings(const ClusterState& state) {
  std::vector<std::string> warnings;
  for (const kube::PriceList& list : state.objects.price_lists) {
    std::set<std::string_view> keys;
    for (const kube::PriceList::Entry& entry : list.prices) {
      for (const kube::Requirement& term : entry.selector.requirements) keys.insert(term.key);
    }
    absl::flat_hash_set<std::string_view> seen;
    const auto see = [&](const kube::Node& node) {
      if (keys.empty()) return;
      for (const auto& [key, value] : node.meta.labels) {
        if (seen.insert(key).second) keys.erase(key);
      }
    };
    for (const NodeGroup& group : state.groups) {
      if (group.node_template) see(*group.node_template);
      for (const NodeVariant& variant : group.variants) see(variant.node);
    }
    for (const kube::Node& node : state.objects.nodes) see(node);
    std::vector<std::string_view> known(seen.begin(), seen.end());
    absl::c_sort(known);
    for (const std::string_view key : keys) {
      const std::string_view meant = SimilarName(key, known);
      warnings.push_back(absl::StrCat(
          list.source, list.source.empty() ? "" : ": ", "prices go by the label ", Quote(key),
          ", which no node or variant has", meant.empty() ? "" : DidYouMean(meant)));
    }
  }
  return warnings;
}

}  // namespace plimsoll::autoscaler
