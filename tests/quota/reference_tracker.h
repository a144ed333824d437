// The counting rules written as plainly as they can be: every answer visits every node and quota.
// It takes valid quotas and amounts that do not overflow.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "plimsoll/quota/tracker.h"

namespace plimsoll::quota {

class ReferenceTracker {
 public:
  enum class State : uint8_t { kRegistered, kUpcoming, kReserved };

  struct Machines {
    kube::Node node;
    kube::Node group_template;
    int64_t count = 1;
    State state = State::kRegistered;
  };

  struct Verdict {
    std::string quota;
    std::string resource;
    bool hard;
    int64_t limit, used, needed;
  };

  explicit ReferenceTracker(TrackerOptions options) : options_(std::move(options)) {}

  std::map<std::string, kube::CapacityQuota> quotas;
  std::map<std::string, Machines> machines;

  static int64_t Units(const std::string& resource, const kube::Quantity& quantity) {
    return resource == "cpu" ? quantity.MilliValue() : quantity.Value();
  }

  static std::set<std::string> LimitedBy(const kube::CapacityQuota& quota) {
    std::set<std::string> names;
    for (const auto& [name, limit] : quota.soft) names.insert(name);
    for (const auto& [name, limit] : quota.hard) names.insert(name);
    return names;
  }

  // With no state, all are counted.
  int64_t Used(const kube::Selector& selector, const std::string& resource,
               std::optional<State> state = std::nullopt) const {
    int64_t used = 0;
    for (const auto& [name, entry] : machines) {
      if (!state || entry.state == *state) used += Cost(entry, selector, resource);
    }
    return used;
  }

  // Each limit that the machines are charged against: quotas by name and resource, then the totals.
  std::vector<Verdict> Charges(const Machines& asked, Bound bound) const {
    std::vector<kube::CapacityQuota> all;
    for (const auto& [name, quota] : quotas) all.push_back(quota);
    all.push_back(TotalsAsQuota());

    std::vector<Verdict> charges;
    for (const kube::CapacityQuota& quota : all) {
      for (const std::string& resource : LimitedBy(quota)) {
        const int64_t needed = Cost(asked, quota.selector, resource);
        const int64_t hard = Find(quota.hard, resource).value_or(INT64_MAX);
        const int64_t limit =
            bound == Bound::kHard ? hard : Find(quota.soft, resource).value_or(hard);
        if (needed == 0 || limit == INT64_MAX) continue;
        charges.push_back({quota.meta.name, resource, limit == hard, limit,
                           Used(quota.selector, resource), needed});
      }
    }
    return charges;
  }

  std::optional<Verdict> Refuse(const kube::Node& node, int64_t count, Bound bound) const {
    for (const Verdict& charge : Charges({node, {}, count, State::kReserved}, bound)) {
      if (charge.used + charge.needed > charge.limit) return charge;
    }
    return std::nullopt;
  }

 private:
  static std::optional<int64_t> Find(const kube::ResourceList& list, const std::string& resource) {
    if (!list.contains(resource)) return std::nullopt;
    return Units(resource, list.at(resource));
  }

  kube::CapacityQuota TotalsAsQuota() const {
    kube::CapacityQuota quota;
    const auto add = [&quota](const std::string& resource, std::optional<int64_t> max) {
      if (max) quota.soft[resource] = kube::Quantity::FromValue(*max);
    };
    add("nodes", options_.totals.max_nodes);
    add("cpu", options_.totals.cores.max);
    add("memory", options_.totals.memory_bytes.max);
    for (const auto& [type, range] : options_.totals.gpus) add(type, range.max);
    return quota;
  }

  int64_t Cost(const Machines& entry, const kube::Selector& selector, std::string resource) const {
    kube::Labels labels = entry.node.meta.labels;
    if (labels.contains("type") && labels["type"] == "virtual-kubelet") return 0;
    if (entry.state != State::kRegistered) {
      labels["kubernetes.io/hostname"] = "a name of its own";
    } else if (options_.exclude && options_.exclude(entry.node)) {
      return 0;
    }
    kube::Labels later = labels;
    for (const auto& label : entry.group_template.meta.labels) {
      if (label.first != "kubernetes.io/hostname") later.insert(label);
    }
    if (!kube::Matches(selector, labels) && !kube::Matches(selector, later)) return 0;

    if (resource == "nodes") return entry.count;
    if (later[options_.gpu_label] == resource) resource = "nvidia.com/gpu";
    const int64_t own = Find(entry.node.capacity, resource).value_or(0);
    return entry.count *
           (own > 0 ? own : Find(entry.group_template.capacity, resource).value_or(0));
  }

  TrackerOptions options_;
};

}  // namespace plimsoll::quota
