#include "autoscaler/groups/quota_warnings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/closest_name.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/resource_hint.h"
#include "kube/well_known.h"
#include "quota/sparse_bits.h"

namespace plimsoll::autoscaler {
namespace {

using Operator = kube::Requirement::Operator;
using Names = std::vector<std::string_view>;

using quota::kWordBits;
using Rows = quota::SparseBits;  // Nodes and variants by number.

struct LabelKey {
  bool selected_on = false;  // Only then are the rest filled in.
  Rows with_key;
  Rows unsure;  // Those that may come without it.
  absl::flat_hash_map<std::string_view, Rows> by_value;
  Names sorted_values;  // Filled in when first needed.
};

template <typename Map, typename Keep>
Names SortedKeys(const Map& map, Keep keep) {
  Names names;
  for (const auto& [name, value] : map) {
    if (keep(value)) names.push_back(name);
  }
  absl::c_sort(names);
  return names;
}

bool IsNegative(const kube::Requirement& term) {
  return term.op == Operator::kNotIn || term.op == Operator::kDoesNotExist;
}

std::string Written(const kube::Requirement& term) {
  return Quote(ToString(kube::Selector{{term}}));
}

struct Miss {
  std::string fact;
  std::string closest;
};

// The labels and limited names of every node and variant. It points into them.
class NodeIndex {
 public:
  explicit NodeIndex(const QuotaScope& scope)
      : gpu_label_(scope.gpu_label), devices_(scope.devices.get()) {
    for (const kube::CapacityQuota* quota : scope.quotas) {
      for (const kube::Requirement& term : quota->selector.requirements)
        keys_[term.key].selected_on = true;
    }
    for (const NodeGroup* group : scope.groups) {
      if (group->node_template) Add(*group->node_template, /*is_new=*/true, {});
      for (const NodeVariant& variant : group->variants)
        Add(variant.node, /*is_new=*/true, variant.unsure_labels);
    }
    for (const kube::Node* node : scope.nodes) Add(*node, /*is_new=*/false, {});

    all_.assign(rows_.size() / kWordBits, ~uint64_t{0});
    all_.push_back((uint64_t{1} << (rows_.size() % kWordBits)) - 1);
    sorted_keys_ = SortedKeys(
        keys_, [](const LabelKey& key) { return !key.selected_on || !key.with_key.empty(); });
    sorted_names_.assign(names_.begin(), names_.end());
    absl::c_sort(sorted_names_);
  }

  bool HasName(std::string_view name) const { return names_.contains(name); }

  std::string_view NameLike(std::string_view name) const {
    const std::string_view meant = kube::IntendedLimit(name);
    if (HasName(meant)) return meant;
    const std::string_view closest = SimilarName(name, sorted_names_);
    // By its letters "gpu" is close to "cpu", but nobody mistakes one for the other.
    const bool gpu_for_cpu = closest == kube::kCpu && name.find("gpu") != std::string_view::npos;
    return closest.empty() || gpu_for_cpu ? meant : closest;
  }

  // Nothing, if it selects some node or variant.
  std::optional<Miss> WhyNoneIsSelected(const kube::Selector& selector) {
    left_ = all_;
    for (const kube::Requirement& term : selector.requirements) {
      const kube::Node* matched_so_far = First(left_);
      Match(term);
      if (First(matched_) == nullptr) {
        return Miss{"none matches " + Written(term), ClosestTo(term)};
      }
      for (size_t i = 0; i < left_.size(); ++i) left_[i] &= matched_[i];
      if (First(left_) != nullptr) continue;
      // A later term that matches nothing by itself is the likelier slip.
      for (const kube::Requirement& other : selector.requirements) {
        Match(other);
        if (First(matched_) == nullptr)
          return Miss{"none matches " + Written(other), ClosestTo(other)};
      }
      const auto label = matched_so_far->meta.labels.find(term.key);
      const bool has_other = !IsNegative(term) && label != matched_so_far->meta.labels.end();
      return Miss{"none matches " + Written(term) + " together with the other terms",
                  has_other ? label->first + "=" + label->second : ""};
    }
    return std::nullopt;
  }

 private:
  void Add(const kube::Node& node, bool is_new, const std::vector<std::string>& unsure_labels) {
    const size_t row = rows_.size();
    rows_.push_back(&node);
    // A new node has a host name, which no selector can know.
    if (is_new) keys_[kube::kHostnameLabel].with_key.Add(row);
    for (const auto& [name, value] : node.meta.labels) {
      if (name == gpu_label_) names_.insert(value);
      LabelKey& key = keys_[name];
      if (!key.selected_on || (is_new && name == kube::kHostnameLabel)) continue;
      key.with_key.Add(row);
      key.by_value[value].Add(row);
      if (absl::c_linear_search(unsure_labels, name)) key.unsure.Add(row);
    }
    for (const auto& [name, amount] : node.capacity) names_.insert(name);
    if (devices_ == nullptr) return;
    for (const auto& [name, count] : devices_->Of(node, nullptr))
      names_.insert(*device_names_.insert(name).first);
  }

  // Sets `matched_`.
  void Match(const kube::Requirement& term) {
    const LabelKey& key = keys_.at(term.key);
    matched_.assign(all_.size(), 0);
    if (term.op == Operator::kIn || term.op == Operator::kNotIn) {
      for (const std::string& value : term.values) {
        if (auto* rows = FindOrNull(key.by_value, value)) rows->AddTo(matched_);
      }
    } else {
      key.with_key.AddTo(matched_);  // No CapacityQuota may use Gt or Lt.
    }
    if (!IsNegative(term)) return;
    for (size_t i = 0; i < all_.size(); ++i) matched_[i] ^= all_[i];
    key.unsure.AddTo(matched_);
  }

  const kube::Node* First(const std::vector<uint64_t>& bits) const {
    for (size_t i = 0; i < bits.size(); ++i) {
      if (bits[i] != 0) return rows_[i * kWordBits + std::countr_zero(bits[i])];
    }
    return nullptr;
  }

  std::string ClosestTo(const kube::Requirement& term) {
    if (IsNegative(term)) return "";
    LabelKey& key = keys_.at(term.key);
    if (key.with_key.empty()) return std::string(SimilarName(term.key, sorted_keys_));
    if (term.values.empty() || key.by_value.empty()) return "";
    if (key.sorted_values.empty())
      key.sorted_values = SortedKeys(key.by_value, [](const Rows& /*rows*/) { return true; });
    return absl::StrCat(term.key, "=", ToAbsl(ClosestName(term.values.front(), key.sorted_values)));
  }

  const std::string& gpu_label_;
  const kube::DeviceCounts* devices_;
  std::set<std::string> device_names_;
  std::vector<const kube::Node*> rows_;
  absl::flat_hash_map<std::string_view, LabelKey> keys_;
  absl::flat_hash_set<std::string_view> names_ = {kube::kNodes, kube::kPricePerHour};
  Names sorted_keys_;
  Names sorted_names_;
  std::vector<uint64_t> all_, left_, matched_;
};

// What one quota cannot bind. A likely mistake leaves no room for what is only forbidden.
class Findings {
 public:
  void Add(bool forbids, Miss miss) {
    (forbids ? forbidden_ : mistakes_).push_back(std::move(miss));
  }

  std::optional<IneffectiveQuota> For(const kube::CapacityQuota& quota) const {
    const bool forbids = mistakes_.empty();
    const std::vector<Miss>& misses = forbids ? forbidden_ : mistakes_;
    if (misses.empty()) return std::nullopt;
    IneffectiveQuota found{
        .quota = &quota,
        .reason = misses.front().fact.starts_with("selects") ? "SelectsNothing" : "UnknownResource",
        .forbids = forbids};
    std::vector<std::string> closest;
    for (const Miss& miss : misses) {
      absl::StrAppend(&found.fact, found.fact.empty() ? "" : ", and ", miss.fact);
      if (!miss.closest.empty()) closest.push_back(Quote(miss.closest));
    }
    if (closest.empty()) return found;
    found.hint = absl::StrCat(forbids ? "; the closest is " : "; did you mean ",
                              absl::StrJoin(closest, " and "), forbids ? "" : "?");
    return found;
  }

 private:
  std::vector<Miss> mistakes_;
  std::vector<Miss> forbidden_;
};

bool Forbids(const kube::CapacityQuota& quota, const std::string& name) {
  return absl::c_any_of(std::array{&quota.soft, &quota.hard}, [&](const kube::ResourceList* list) {
    const auto limit = list->find(name);
    return limit != list->end() && limit->second.IsZero();
  });
}

std::optional<IneffectiveQuota> Check(const kube::CapacityQuota& quota, NodeIndex& index) {
  Findings findings;
  if (quota.soft.empty() && quota.hard.empty()) return std::nullopt;
  const auto is_checked = [&](kube::ScaleReason reason) { return !quota.exempt.Has(reason); };
  if (absl::c_none_of(kube::kLaunchReasons, is_checked)) {
    return IneffectiveQuota{.quota = &quota,
                            .reason = "EmptyScope",
                            .fact = "has a scopeSelector that no launch matches",
                            .hint = "; a launch has one reason, which must match every expression"};
  }
  if (std::optional<Miss> miss = index.WhyNoneIsSelected(quota.selector)) {
    const auto is_zero = [&](const auto& limit) { return Forbids(quota, limit.first); };
    const bool forbids = Forbids(quota, kube::kNodes) || (absl::c_all_of(quota.soft, is_zero) &&
                                                          absl::c_all_of(quota.hard, is_zero));
    miss->fact = (forbids ? "selects no node or variant at present, and keeps such nodes out: "
                          : "selects no node or variant: ") +
                 miss->fact;
    findings.Add(forbids, *std::move(miss));
  }
  for (const kube::ResourceList* limits : {&quota.soft, &quota.hard}) {
    for (const auto& [name, limit] : *limits) {
      if (index.HasName(name) || (limits == &quota.hard && quota.soft.contains(name))) continue;
      const bool forbids = Forbids(quota, name);
      findings.Add(forbids,
                   {absl::StrCat(forbids ? "forbids " : "limits ", Quote(name),
                                 ", which no node or variant has", forbids ? " at present" : ""),
                    std::string(index.NameLike(name))});
    }
  }
  return findings.For(quota);
}

}  // namespace

std::string IneffectiveQuota::ToString() const {
  return absl::StrCat("CapacityQuota/", Printable(quota->meta.name), " ", fact, hint);
}

kube::Condition IneffectiveQuota::ToCondition() const {
  return {.type = kIneffectiveCondition,
          .status = forbids ? "False" : "True",
          .reason = forbids ? "NothingToForbid" : reason,
          .message = absl::StrCat("The quota ", fact, hint),
          .observed_generation = quota->meta.generation};
}

QuotaScope ScopeOf(const ClusterState& state) {
  QuotaScope scope{.gpu_label = state.gpu_label};
  if (!state.objects.quotas.empty()) scope.devices = kube::DeviceCounts::From(state.objects);
  for (const kube::CapacityQuota& quota : state.objects.quotas) scope.quotas.push_back(&quota);
  for (const kube::Node& node : state.objects.nodes) scope.nodes.push_back(&node);
  for (const NodeGroup& group : state.groups) scope.groups.push_back(&group);
  return scope;
}

std::vector<IneffectiveQuota> FindIneffectiveQuotas(const QuotaScope& scope) {
  std::vector<IneffectiveQuota> all;
  if (scope.quotas.empty()) return all;
  NodeIndex index(scope);
  for (const kube::CapacityQuota* quota : scope.quotas) {
    if (std::optional<IneffectiveQuota> found = Check(*quota, index))
      all.push_back(*std::move(found));
  }
  absl::c_stable_sort(all, [](const IneffectiveQuota& a, const IneffectiveQuota& b) {
    return a.quota->meta.name < b.quota->meta.name;
  });
  return all;
}

std::vector<std::string> QuotaWarnings(const ClusterState& state) {
  std::vector<std::string> warnings;
  for (const IneffectiveQuota& found : FindIneffectiveQuotas(ScopeOf(state))) {
    if (!found.forbids) warnings.push_back(found.ToString());
  }
  return warnings;
}

}  // namespace plimsoll::autoscaler
