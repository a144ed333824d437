// Nodes and quotas written as short strings, such as "cpu=4,memory=16Gi".
#pragma once

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::shorthand {

inline kube::Labels Labels(const std::string& text) {
  const std::map<std::string, std::string> pairs =
      absl::StrSplit(text, absl::ByAnyChar(",="), absl::SkipEmpty());
  return {pairs.begin(), pairs.end()};
}

inline kube::ResourceList Resources(const std::string& text) {
  kube::ResourceList resources;
  for (const auto& [name, value] : Labels(text)) {
    resources[name] = kube::Quantity::Parse(value).value();
  }
  return resources;
}

inline std::string Text(const kube::ResourceList& resources) {
  std::string text;
  for (const auto& [name, quantity] : resources) {
    absl::StrAppend(&text, text.empty() ? "" : ",", name, "=", quantity.ToString());
  }
  return text;
}

inline kube::Node Node(const std::string& name, const std::string& labels,
                       const std::string& capacity) {
  return {.meta = {.name = name, .labels = Labels(labels)},
          .capacity = Resources(capacity),
          .allocatable = Resources(capacity)};
}

inline kube::CapacityQuota Quota(const std::string& name, const std::string& selector,
                                 const std::string& soft, const std::string& hard = "") {
  return {.meta = {.name = name},
          .selector = kube::ParseSelector(selector).value(),
          .soft = Resources(soft),
          .hard = Resources(hard)};
}

}  // namespace plimsoll::shorthand
