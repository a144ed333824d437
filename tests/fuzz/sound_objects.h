// What the core takes for granted of decoded objects.
#pragma once

#include "plimsoll/kube/objects.h"
#include "tests/fuzz/harness.h"

namespace plimsoll::fuzz {

inline void ExpectSound(const kube::ResourceList& resources) {
  for (const auto& [name, amount] : resources)
    Expect(!amount.IsNegative(), "no amount is negative");
}

inline void ExpectSound(const kube::Node& node) {
  ExpectSound(node.capacity);
  ExpectSound(node.allocatable);
}

inline void ExpectSound(const kube::Pod& pod) {
  ExpectSound(pod.spec.overhead);
  for (const auto* containers : {&pod.spec.containers, &pod.spec.init_containers}) {
    for (const kube::Container& container : *containers) ExpectSound(container.requests);
  }
  for (const kube::SpreadConstraint& spread : pod.spec.spread) {
    Expect(spread.max_skew > 0 && spread.min_domains > 0, "a spread can be met");
  }
}

inline void ExpectSound(const kube::Workload& workload) {
  Expect(workload.replicas >= 0, "replicas are not negative");
  ExpectSound(workload.pod_template);
}

inline void ExpectSound(const kube::CapacityQuota& quota) {
  for (const kube::ResourceList* limits : {&quota.soft, &quota.hard}) {
    ExpectSound(*limits);
    for (const auto& [name, limit] : *limits) Expect(limit.IsWhole(), "a limit is whole");
  }
  for (const auto& [name, hard] : quota.hard) {
    const auto soft = quota.soft.find(name);
    Expect(soft == quota.soft.end() || soft->second <= hard, "no soft limit is above the hard one");
  }
  for (const kube::Requirement& requirement : quota.selector.requirements) {
    Expect(kube::Validate(requirement).ok(), "an unreadable selector term excludes no node");
  }
}

}  // namespace plimsoll::fuzz
