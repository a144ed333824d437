#include "autoscaler/scheduling/pod_sorting.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/scheduling/hashing.h"
#include "autoscaler/scheduling/interner.h"
#include "kube/parallel.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kDaemonSetPodAnnotation[] = "cluster-autoscaler.kubernetes.io/daemonset-pod";
constexpr size_t kPodsPerTask = 4096;

using KeySet = absl::flat_hash_set<std::string_view>;

// Volumes are compared by what they resolve to, not by name.
auto SchedulingFields(const kube::PodSpec& s) {
  return std::tie(s.containers, s.init_containers, s.pod_resources, s.overhead, s.host_ports,
                  s.node_selector, s.node_affinity, s.affinity, s.anti_affinity, s.spread,
                  s.tolerations, s.scheduler_name, s.priority, s.has_resource_claims);
}

struct SpecKey {
  const kube::PodSpec* spec;
  size_t hash;

  bool operator==(const SpecKey& other) const {
    return hash == other.hash && SchedulingFields(*spec) == SchedulingFields(*other.spec);
  }
  template <typename H>
  friend H AbslHashValue(H state, const SpecKey& key) {
    return H::combine(std::move(state), key.hash);
  }
};

// What one look at a pod finds.
struct Glance {
  enum class Kind : uint8_t { kFinished, kLikePrevious, kLeader };

  Kind kind = Kind::kFinished;
  bool pending = false;
  bool has_volumes = false;
  size_t spec_hash = 0;  // For a leader.
};

bool Alike(const kube::Pod& a, const kube::Pod& b) {
  return a.meta.labels == b.meta.labels && a.meta.namespace_name == b.meta.namespace_name &&
         a.meta.deleted.has_value() == b.meta.deleted.has_value() &&
         GoesWithNode(a) == GoesWithNode(b) && SchedulingFields(a.spec) == SchedulingFields(b.spec);
}

// Replicas are listed together, and comparing a pod with the one before is cheaper than hashing it.
Glance GlanceAt(const kube::Pod& pod, const kube::Pod* previous) {
  if (pod.phase == kube::Pod::Phase::kFinished) return {};
  Glance glance = {Glance::Kind::kLikePrevious, kube::IsPending(pod), HasPlacedVolumes(pod)};
  if (previous == nullptr || glance.has_volumes || !Alike(pod, *previous)) {
    glance.kind = Glance::Kind::kLeader;
    glance.spec_hash = absl::Hash<kube::PodSpec>()(pod.spec);
  }
  return glance;
}

void AddKeys(const std::optional<kube::Selector>& selector, KeySet& keys) {
  if (!selector) return;
  for (const kube::Requirement& requirement : selector->requirements) keys.insert(requirement.key);
}

KeySet SelectedLabelKeys(const Interner<SpecKey>& specs, const kube::Objects& objects) {
  KeySet keys;
  for (uint32_t id = 0; id < specs.size(); ++id) {
    const kube::PodSpec& spec = *specs[id].spec;
    for (const auto& term : spec.affinity) AddKeys(term.selector, keys);
    for (const auto& term : spec.anti_affinity) AddKeys(term.selector, keys);
    for (const auto& constraint : spec.spread) AddKeys(constraint.selector, keys);
  }
  for (const kube::PodDisruptionBudget& budget : objects.budgets) AddKeys(budget.selector, keys);
  return keys;
}

class Sorter {
 public:
  Sorter(const kube::Objects& objects, const std::vector<const kube::Pod*>& extra)
      : objects_(objects), extra_(extra), glances_(objects.pods.size() + extra.size()) {}

  SortedPods Sort(const std::vector<const kube::Node*>& nodes, int threads) && {
    GlanceAtAll(nodes, threads);
    std::vector<const kube::Pod*> volume_users;
    sorted_.shape_of.assign(glances_.size(), kNone);
    for (PodId id = 0; id < glances_.size(); ++id) {
      const Glance& glance = glances_[id];
      if (glance.pending && id < objects_.pods.size()) sorted_.pending.push_back(id);
      if (glance.has_volumes && id < objects_.pods.size()) volume_users.push_back(&PodAt(id));
      if (glance.kind == Glance::Kind::kLeader) {
        leader_specs_.push_back(specs_.Intern({&PodAt(id).spec, glance.spec_hash}));
      }
    }
    AssignShapes(VolumeResolver(objects_, volume_users));
    sorted_.extra_shapes.assign(sorted_.shape_of.begin() + std::ssize(objects_.pods),
                                sorted_.shape_of.end());
    sorted_.shape_of.resize(objects_.pods.size());
    return std::move(sorted_);
  }

 private:
  using Pairs = absl::InlinedVector<std::pair<std::string_view, std::string_view>, 2>;
  // Spec, volume needs, namespace, selected labels, terminating, goes with its node.
  using ShapeKey = std::tuple<uint32_t, uint32_t, std::string_view, Pairs, bool, bool>;

  const kube::Pod& PodAt(size_t id) const {
    return id < objects_.pods.size() ? objects_.pods[id] : *extra_[id - objects_.pods.size()];
  }

  void GlanceAtAll(const std::vector<const kube::Node*>& nodes, int threads) {
    absl::flat_hash_map<std::string_view, NodeId> node_ids(nodes.size());
    for (NodeId id = 0; id < nodes.size(); ++id) node_ids.emplace(nodes[id]->meta.name, id);
    sorted_.home_of.assign(objects_.pods.size(), kNone);
    const size_t tasks = (glances_.size() + kPodsPerTask - 1) / kPodsPerTask;
    ParallelFor(tasks, threads, [&](size_t task, int) {
      const kube::Pod* previous = nullptr;
      const size_t end = std::min(glances_.size(), (task + 1) * kPodsPerTask);
      for (size_t id = task * kPodsPerTask; id < end; ++id) {
        const kube::Pod& pod = PodAt(id);
        const Glance& glance = glances_[id] = GlanceAt(pod, previous);
        if (glance.kind == Glance::Kind::kFinished) continue;
        previous = glance.has_volumes ? nullptr : &pod;
        if (id >= objects_.pods.size()) continue;
        const auto home = node_ids.find(pod.node_name);
        if (home != node_ids.end()) sorted_.home_of[id] = home->second;
      }
    });
  }

  void AssignShapes(const VolumeResolver& resolver) {
    const KeySet selected = SelectedLabelKeys(specs_, objects_);
    Interner<VolumeNeeds> volume_needs;
    absl::flat_hash_map<ShapeKey, ShapeId> shape_ids(specs_.size());
    std::vector<uint32_t> needs_of_shape;
    sorted_.shapes.reserve(specs_.size());
    auto spec = leader_specs_.begin();
    ShapeId current = kNone;
    for (PodId id = 0; id < glances_.size(); ++id) {
      if (glances_[id].kind == Glance::Kind::kFinished) continue;
      if (glances_[id].kind == Glance::Kind::kLeader) {
        const kube::Pod& pod = PodAt(id);
        Pairs labels;
        for (const auto& [key, value] : pod.meta.labels) {
          if (selected.contains(key)) labels.emplace_back(key, value);
        }
        const uint32_t needs =
            glances_[id].has_volumes ? volume_needs.Intern(resolver.NeedsOf(pod)) : kNone;
        const auto [entry, added] =
            shape_ids.try_emplace({*spec++, needs, pod.meta.namespace_name, std::move(labels),
                                   pod.meta.deleted.has_value(), GoesWithNode(pod)},
                                  sorted_.shapes.size());
        current = entry->second;
        if (added) {
          sorted_.shapes.push_back({.pod = &pod,
                                    .goes_with_node = GoesWithNode(pod),
                                    .terminating = pod.meta.deleted.has_value(),
                                    .priority = pod.spec.priority});
          needs_of_shape.push_back(needs);
        }
      }
      sorted_.shape_of[id] = current;
    }

    sorted_.volume_needs = std::move(volume_needs).Values();
    sorted_.standing_attachments = resolver.standing();
    for (ShapeId id = 0; id < sorted_.shapes.size(); ++id) {
      if (needs_of_shape[id] == kNone) continue;
      sorted_.shapes[id].volumes = &sorted_.volume_needs[needs_of_shape[id]];
    }
  }

  const kube::Objects& objects_;
  const std::vector<const kube::Pod*>& extra_;
  std::vector<Glance> glances_;
  Interner<SpecKey> specs_;
  std::vector<uint32_t> leader_specs_;
  SortedPods sorted_;
};

}  // namespace

bool GoesWithNode(const kube::Pod& pod) {
  if (pod.meta.controller && pod.meta.controller->kind == std::string_view("DaemonSet"))
    return true;
  if (pod.meta.annotations.empty()) return false;
  const auto mark = pod.meta.annotations.find(kDaemonSetPodAnnotation);
  return pod.meta.annotations.contains(kube::kMirrorAnnotation) ||
         (mark != pod.meta.annotations.end() && mark->second == "true");
}

SortedPods SortPods(const kube::Objects& objects, const std::vector<const kube::Pod*>& extra,
                    const std::vector<const kube::Node*>& nodes, int threads) {
  return Sorter(objects, extra).Sort(nodes, threads);
}

}  // namespace plimsoll::autoscaler
