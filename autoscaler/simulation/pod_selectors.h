#pragma once

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "plimsoll/kube/metadata.h"

namespace plimsoll::autoscaler::simulation {

// Finds which of many namespaced selectors match a pod, trying only those that could.
class PodSelectors {
 public:
  void Add(const std::string& scope, const kube::Selector& selector, size_t id) {
    const auto anchor = std::find_if(
        selector.requirements.begin(), selector.requirements.end(),
        [](const kube::Requirement& r) { return r.op == kube::Requirement::Operator::kIn; });
    if (anchor == selector.requirements.end()) {
      by_label_[{scope, "", ""}].emplace_back(id, selector);
      return;
    }
    for (const std::string& value : anchor->values) {
      by_label_[{scope, anchor->key, value}].emplace_back(id, selector);
    }
  }

  // In rising order.
  std::vector<size_t> Matching(const kube::ObjectMeta& pod) const {
    std::vector<size_t> ids;
    if (by_label_.empty()) return ids;
    const auto try_label = [&](const std::string& key, const std::string& value) {
      const auto found = by_label_.find({pod.namespace_name, key, value});
      if (found == by_label_.end()) return;
      for (const auto& [id, selector] : found->second) {
        if (kube::Matches(selector, pod.labels)) ids.push_back(id);
      }
    };
    try_label("", "");
    for (const auto& [key, value] : pod.labels) try_label(key, value);
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
  }

 private:
  using Label = std::tuple<std::string, std::string, std::string>;  // Namespace, key and value.
  absl::flat_hash_map<Label, std::vector<std::pair<size_t, kube::Selector>>> by_label_;
};

}  // namespace plimsoll::autoscaler::simulation
