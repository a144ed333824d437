// Lets Abseil's containers be keyed by parts of a pod's spec. A hash leaves out fields that
// seldom differ; equality does not.
#pragma once

#include <optional>
#include <tuple>
#include <utility>

#include "absl/hash/hash.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::kube {

inline auto Hashed(const Requirement& r) { return std::tie(r.key, r.op, r.values); }
inline auto Hashed(const Selector& s) { return std::tie(s.requirements); }
inline auto Hashed(const NodeSelectorTerm& t) { return std::tie(t.labels, t.fields); }
inline auto Hashed(const Taint& t) { return std::tie(t.key, t.value, t.effect); }
inline auto Hashed(const Toleration& t) { return std::tie(t.key, t.op, t.value); }
inline auto Hashed(const Container& c) { return std::tie(c.requests); }
inline auto Hashed(const HostPort& p) { return std::tie(p.port); }
inline auto Hashed(const PreferredNodeTerm& p) { return std::tie(p.term); }
inline auto Hashed(const PreferredPodTerm& p) { return std::tie(p.term); }

inline auto Hashed(const DeviceChoice& c) { return std::tie(c.device_class, c.selectors, c.count); }
inline auto Hashed(const DeviceRequest& r) { return std::tie(r.choices); }
inline auto Hashed(const ResourceClaimSpec& s) { return std::tie(s.requests); }

template <typename H, typename T, typename = decltype(Hashed(std::declval<T>()))>
H AbslHashValue(H state, const T& value) {
  return H::combine(std::move(state), Hashed(value));
}

// Not every build of Abseil hashes a std::optional.
template <typename H, typename T>
H HashIfSet(H state, const std::optional<T>& value) {
  return value ? H::combine(std::move(state), *value) : std::move(state);
}
template <typename H>
H AbslHashValue(H state, const PodAffinityTerm& t) {
  return HashIfSet(H::combine(std::move(state), t.namespaces, t.topology_key), t.selector);
}
template <typename H>
H AbslHashValue(H state, const SpreadConstraint& c) {
  return HashIfSet(H::combine(std::move(state), c.topology_key), c.selector);
}

// Leaves out the node affinity too, which does not always tell shapes apart.
template <typename H>
H AbslHashValue(H state, const PodSpec& s) {
  state = H::combine(std::move(state), s.containers, s.init_containers, s.host_ports,
                     s.node_selector, s.affinity, s.anti_affinity, s.spread, s.tolerations,
                     s.priority, s.preferred_nodes, s.preferred_pods);
  return HashIfSet(std::move(state), s.pod_resources);
}

}  // namespace plimsoll::kube

namespace plimsoll::autoscaler {

// A hash key that points to its value instead of copying it.
template <typename T>
struct ByValue {
  const T* value;

  bool operator==(const ByValue& other) const { return *value == *other.value; }
  template <typename H>
  friend H AbslHashValue(H state, const ByValue& key) {
    return H::combine(std::move(state), *key.value);
  }
};

}  // namespace plimsoll::autoscaler
