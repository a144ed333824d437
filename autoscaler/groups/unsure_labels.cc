#include "autoscaler/groups/unsure_labels.h"

#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/group_history.h"

namespace plimsoll::autoscaler {
namespace {

// Whether a node whose label `key` is as in `labels` meets what the selector asks of that key.
bool Meets(const kube::Selector& selector, const std::string& key, const kube::Labels& labels) {
  return absl::c_all_of(selector.requirements, [&](const kube::Requirement& requirement) {
    return requirement.key != key || kube::Matches(requirement, labels);
  });
}

// The values that `variant` needs in place of its own to match. Nothing if it cannot match.
std::optional<kube::Labels> ChangesToMatch(const kube::Selector& selector,
                                           const NodeVariant& variant,
                                           const PossibleLabels& possible) {
  kube::Labels changes;
  for (const kube::Requirement& requirement : selector.requirements) {
    const std::string& key = requirement.key;
    if (changes.contains(key) || Meets(selector, key, variant.node.meta.labels)) continue;
    const auto values = possible.find(key);
    if (values == possible.end()) return std::nullopt;
    if (absl::c_linear_search(variant.unsure_labels, key) && Meets(selector, key, {})) continue;
    const auto take = [&](const std::string& value) {
      return Meets(selector, key, {{key, value}}) && changes.emplace(key, value).second;
    };
    if (absl::c_any_of(values->second, take)) continue;
    if (!values->second.contains(kAnyLabelValue) || absl::c_none_of(requirement.values, take)) {
      return std::nullopt;
    }
  }
  return changes;
}

}  // namespace

void AppendWithUnsureLabels(NodeVariant variant, const PossibleLabels& possible,
                            const ClusterIndex& cluster, std::vector<NodeVariant>& variants) {
  std::vector<const std::string*> with_choice;
  for (const auto& [key, values] : possible) {
    const auto [label, added] = variant.node.meta.labels.emplace(key, *values.rbegin());
    if (added) variant.unsure_labels.push_back(key);
    if (values.size() > 1 || label->second != *values.begin()) with_choice.push_back(&key);
  }
  // Soft limits are charged the likely variant alone, so they need no others.
  std::set<kube::Labels> alternatives;
  for (const std::string* key : with_choice) {
    for (const kube::Selector* selector : cluster.HardQuotasOn(*key)) {
      std::optional<kube::Labels> changes = ChangesToMatch(*selector, variant, possible);
      if (changes && !changes->empty()) alternatives.insert(*std::move(changes));
    }
  }
  variants.push_back(variant);
  variant.unlikely = true;
  variant.members = 0;
  for (const kube::Labels& changes : alternatives) {
    kube::Labels& labels = variants.emplace_back(variant).node.meta.labels;
    for (const auto& [key, value] : changes) labels[key] = value;
  }
}

}  // namespace plimsoll::autoscaler
