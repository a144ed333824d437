// Lets Abseil's containers be keyed by parts of a pod's spec. A hash leaves out fields that
// seldom differ; equality does not.
#pragma once

#include <optional>
#include <utility>

#include "absl/hash/hash.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::kube {

template <typename H>
H AbslHashValue(H state, const Requirement& r) {
  return H::combine(std::move(state), r.key, r.op, r.values);
}
template <typename H>
H AbslHashValue(H state, const Selector& s) {
  return H::combine(std::move(state), s.requirements);
}
template <typename H>
H AbslHashValue(H state, const NodeSelectorTerm& t) {
  return H::combine(std::move(state), t.labels, t.fields);
}
template <typename H>
H AbslHashValue(H state, const Taint& t) {
  return H::combine(std::move(state), t.key, t.value, t.effect);
}
template <typename H>
H AbslHashValue(H state, const Toleration& t) {
  return H::combine(std::move(state), t.key, t.op, t.value);
}
template <typename H>
H AbslHashValue(H state, const Container& c) {
  return H::combine(std::move(state), c.requests);
}
template <typename H>
H AbslHashValue(H state, const HostPort& p) {
  return H::combine(std::move(state), p.port);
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

template <typename H>
H AbslHashValue(H state, const PreferredNodeTerm& p) {
  return H::combine(std::move(state), p.term);
}
template <typename H>
H AbslHashValue(H state, const PreferredPodTerm& p) {
  return H::combine(std::move(state), p.term);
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
