#include "kube/pod_bytes.h"

#include <map>
#include <optional>
#include <string>

namespace plimsoll::kube {
namespace {

// Adds up what values own beyond their own size.
class Heap {
 public:
  template <typename... Values>
  static size_t Of(const Values&... values) {
    return (Owned(values) + ...);
  }

 private:
  static constexpr size_t kMapNodeBytes = 4 * sizeof(void*);

  template <typename T>
  static size_t Owned(const std::vector<T>& items) {
    size_t bytes = items.size() * sizeof(T);
    for (const T& item : items) bytes += Of(item);
    return bytes;
  }

  template <typename T>
  static size_t Owned(const std::map<std::string, T, std::less<>>& entries) {
    size_t bytes = entries.size() * (kMapNodeBytes + sizeof(std::string) + sizeof(T));
    for (const auto& [key, value] : entries) bytes += Of(key, value);
    return bytes;
  }

  template <typename T>
  static size_t Owned(const std::optional<T>& value) {
    return value ? Of(*value) : 0;
  }

  static size_t Owned(const std::string& text) { return text.size(); }
  static size_t Owned(const Quantity& /*amount*/) { return 0; }
  static size_t Owned(const Requirement& r) { return Of(r.key, r.values); }
  static size_t Owned(const Selector& s) { return Of(s.requirements); }
  static size_t Owned(const NodeSelectorTerm& t) { return Of(t.labels, t.fields); }
  static size_t Owned(const PreferredNodeTerm& p) { return Of(p.term); }
  static size_t Owned(const PreferredPodTerm& p) { return Of(p.term); }
  static size_t Owned(const SpreadConstraint& s) { return Of(s.selector, s.topology_key); }
  static size_t Owned(const Toleration& t) { return Of(t.key, t.value); }
  static size_t Owned(const Taint& t) { return Of(t.key, t.value); }
  static size_t Owned(const Node& n) { return Of(n.meta, n.capacity, n.allocatable, n.taints); }
  static size_t Owned(const HostPort& p) { return Of(p.protocol, p.ip); }
  static size_t Owned(const PodResourceClaim& c) {
    return Of(c.name, c.claim_name, c.template_name);
  }
  static size_t Owned(const Volume& v) { return Of(v.name, v.source); }
  static size_t Owned(const Container& c) { return Of(c.requests, c.held); }
  static size_t Owned(const OwnerReference& o) { return Of(o.kind, o.name); }
  static size_t Owned(const PodAffinityTerm& t) {
    return Of(t.selector, t.namespaces, t.namespace_selector, t.topology_key);
  }
  static size_t Owned(const ObjectMeta& m) {
    return Of(m.name, m.namespace_name, m.uid, m.labels, m.annotations, m.controller);
  }
  static size_t Owned(const PersistentVolumeClaim& c) {
    return Of(c.meta, c.storage_class, c.volume_name);
  }
  static size_t Owned(const PodSpec& s) {
    return Of(s.containers, s.init_containers, s.pod_resources, s.overhead, s.host_ports,
              s.node_selector, s.node_affinity, s.affinity, s.anti_affinity, s.spread,
              s.tolerations, s.volumes, s.scheduler_name, s.preferred_nodes, s.preferred_pods,
              s.required_features, s.resource_claims, s.pod_group);
  }
};

}  // namespace

size_t BytesOf(const Pod& pod) {
  return sizeof(Pod) + Heap::Of(pod.meta, pod.spec, pod.node_name, pod.nominated_node_name);
}

size_t BytesOf(const std::optional<Node>& node_template) { return Heap::Of(node_template); }
size_t BytesOf(const Labels& labels) { return Heap::Of(labels); }
size_t BytesOf(const ResourceList& resources) { return Heap::Of(resources); }
size_t BytesOf(const std::vector<Toleration>& tolerations) { return Heap::Of(tolerations); }

size_t BytesPerPod(const Workload& workload) {
  // The pod's name is in its own, in each claim's, and in each volume's that names a claim.
  const size_t names = workload.meta.name.size() * (1 + 2 * workload.claim_templates.size());
  return BytesOf(workload.pod_template) + Heap::Of(workload.claim_templates) + names;
}

}  // namespace plimsoll::kube
