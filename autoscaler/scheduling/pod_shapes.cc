#include "autoscaler/scheduling/pod_shapes.h"

#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "autoscaler/scheduling/hashing.h"
#include "autoscaler/scheduling/interner.h"
#include "base/lookup.h"
#include "base/parallel.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kDaemonSetPodAnnotation[] = "cluster-autoscaler.kubernetes.io/daemonset-pod";
constexpr size_t kPodsPerTask = 1024;
constexpr size_t kLookAhead = 4;
constexpr size_t kCacheLine = 64;

using KeySet = absl::flat_hash_set<std::string_view>;

// Each pod of a DaemonSet names its own node, which would make it a shape of its own. Once it is
// there, that bears on nothing, so all such pods are taken to name the same.
const std::optional<kube::NodeSelector>& AffinityThatMatters(const kube::Pod& pod) {
  static const std::optional<kube::NodeSelector> kMoot(std::in_place);
  const bool moot = pod.spec.node_affinity && !pod.node_name.empty() && GoesWithNode(pod);
  return moot ? kMoot : pod.spec.node_affinity;
}

// Volumes are compared by what they resolve to, not by name.
auto SchedulingFields(const kube::Pod& pod) {
  const kube::PodSpec& s = pod.spec;
  return std::tie(s.containers, s.init_containers, s.pod_resources, s.overhead, s.host_ports,
                  s.node_selector, AffinityThatMatters(pod), s.affinity, s.anti_affinity, s.spread,
                  s.tolerations, s.scheduler_name, s.priority, s.may_preempt, s.preferred_nodes,
                  s.preferred_pods, s.required_features);
}

// Likewise claims, by which shapes are split later.
bool HaveSameSpec(const kube::Pod& a, const kube::Pod& b) {
  return SchedulingFields(a) == SchedulingFields(b) &&
         a.spec.resource_claims.empty() == b.spec.resource_claims.empty();
}

struct SpecKey {
  const kube::Pod* pod;
  size_t hash;

  bool operator==(const SpecKey& other) const {
    return hash == other.hash && HaveSameSpec(*pod, *other.pod);
  }
  template <typename H>
  friend H AbslHashValue(H state, const SpecKey& key) {
    return H::combine(std::move(state), key.hash);
  }
};

// What one look at a pod finds.
struct PodSummary {
  enum class Kind : uint8_t { kFinished, kFollower, kLeader };

  Kind kind = Kind::kFinished;
  bool pending = false;
  bool has_volumes = false;
  bool has_claims = false;
  PodId leader = kNone;  // For a follower: an earlier pod that is just like it.
  size_t spec_hash = 0;  // For a leader.
};

bool Alike(const kube::Pod& a, const kube::Pod& b) {
  return a.meta.labels == b.meta.labels && a.meta.namespace_name == b.meta.namespace_name &&
         a.meta.deleted.has_value() == b.meta.deleted.has_value() &&
         GoesWithNode(a) == GoesWithNode(b) && HaveSameSpec(a, b);
}

void Prefetch(const void* start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += kCacheLine)
    __builtin_prefetch(static_cast<const char*>(start) + at);
}

// Waiting for memory is most of the time that a look at a pod takes.
void Prefetch(const kube::Pod& pod) { Prefetch(&pod, sizeof(pod)); }

void PrefetchParts(const kube::Pod& pod) {
  if (!pod.meta.labels.empty()) Prefetch(&*pod.meta.labels.begin(), 2 * kCacheLine);
  Prefetch(pod.node_name.data(), 1);
  Prefetch(pod.spec.containers.data(), pod.spec.containers.size() * sizeof(kube::Container));
  Prefetch(pod.spec.spread.data(), pod.spec.spread.size() * sizeof(kube::SpreadConstraint));
  Prefetch(pod.spec.tolerations.data(), pod.spec.tolerations.size() * sizeof(kube::Toleration));
}

void AddKeys(const std::optional<kube::Selector>& selector, KeySet& keys) {
  if (!selector) return;
  for (const kube::Requirement& requirement : selector->requirements) keys.insert(requirement.key);
}

void AddKeys(const kube::PodSpec& spec, KeySet& keys) {
  for (const auto& term : spec.affinity) AddKeys(term.selector, keys);
  for (const auto& term : spec.anti_affinity) AddKeys(term.selector, keys);
  for (const auto& preferred : spec.preferred_pods) AddKeys(preferred.term.selector, keys);
  for (const auto& constraint : spec.spread) AddKeys(constraint.selector, keys);
}

KeySet KeysOfPdbs(const kube::Objects& objects) {
  KeySet keys;
  for (const kube::PodDisruptionBudget& budget : objects.budgets) AddKeys(budget.selector, keys);
  return keys;
}

size_t SpecHash(const kube::Pod& pod) {
  const size_t hash = absl::HashOf(pod.spec);
  const auto& affinity = AffinityThatMatters(pod);
  return affinity ? absl::HashOf(hash, *affinity) : hash;
}

class Sorter {
 public:
  Sorter(const kube::Objects& objects, const std::vector<const kube::Pod*>& extra)
      : objects_(objects), extra_(extra), summaries_(objects.pods.size() + extra.size()) {}

  PodShapes Sort(const std::vector<const kube::Node*>& nodes, int threads) && {
    PodSummaryAtAll(nodes, threads);
    std::vector<const kube::Pod*> volume_users;
    sorted_.shape_of.assign(summaries_.size(), kNone);
    for (PodId id = 0; id < summaries_.size(); ++id) {
      const PodSummary& summary = summaries_[id];
      if (summary.pending && id < objects_.pods.size()) sorted_.pending.push_back(id);
      if (summary.has_volumes && id < objects_.pods.size()) volume_users.push_back(&PodAt(id));
      if (summary.has_claims) sorted_.with_claims.push_back(id);
      if (summary.kind == PodSummary::Kind::kLeader) {
        leaders_.push_back({id, specs_.Intern({&PodAt(id), summary.spec_hash})});
      }
    }
    sorted_.volumes = std::make_unique<VolumeResolver>(objects_, volume_users);
    AssignShapes(*sorted_.volumes, threads);
    sorted_.extra_shapes.assign(sorted_.shape_of.begin() + std::ssize(objects_.pods),
                                sorted_.shape_of.end());
    sorted_.shape_of.resize(objects_.pods.size());
    return std::move(sorted_);
  }

 private:
  using Pairs = absl::InlinedVector<std::pair<std::string_view, std::string_view>, 2>;
  // Spec, volume needs, namespace, selected labels, terminating, goes with its node.
  using ShapeKey = std::tuple<uint32_t, uint32_t, std::string_view, Pairs, bool, bool>;

  struct Leader {
    PodId pod;
    uint32_t spec;
    Pairs selected_labels;
  };

  const kube::Pod& PodAt(size_t id) const {
    return id < objects_.pods.size() ? objects_.pods[id] : *extra_[id - objects_.pods.size()];
  }

  // The latest leader, and the latest of each owner.
  struct alignas(kCacheLine) Leaders {
    PodId latest = kNone;
    absl::flat_hash_map<absl::string_view, PodId> by_owner;
  };

  // Comparing a pod with a replica of it is cheaper than hashing it. In a dump that is the one
  // before.
  PodSummary PodSummaryAt(PodId id, Leaders& leaders) const {
    const kube::Pod& pod = PodAt(id);
    if (pod.phase == kube::Pod::Phase::kFinished) return {};
    PodSummary summary = {PodSummary::Kind::kFollower, kube::IsPending(pod), HasPlacedVolumes(pod),
                          !pod.spec.resource_claims.empty()};
    if (!summary.has_volumes) {
      const auto follows = [&](PodId leader) {
        return leader != kNone && Alike(pod, PodAt(leader));
      };
      if (!follows(leaders.latest)) {
        PodId* of_owner =
            pod.meta.controller
                ? &leaders.by_owner.try_emplace(pod.meta.controller->name, kNone).first->second
                : nullptr;
        leaders.latest = of_owner != nullptr && follows(*of_owner) ? *of_owner : id;
        if (of_owner != nullptr) *of_owner = leaders.latest;
      }
      summary.leader = leaders.latest;
      if (summary.leader != id) return summary;
    }
    summary.kind = PodSummary::Kind::kLeader;
    summary.spec_hash = SpecHash(pod);
    return summary;
  }

  void PodSummaryAtAll(const std::vector<const kube::Node*>& nodes, int threads) {
    absl::flat_hash_map<absl::string_view, NodeId> node_ids(nodes.size());
    for (NodeId id = 0; id < nodes.size(); ++id) node_ids.emplace(nodes[id]->meta.name, id);
    sorted_.home_of.assign(objects_.pods.size(), kNone);
    threads = ThreadsFor(summaries_.size(), threads);
    std::vector<Leaders> leaders(threads);
    const size_t pods = summaries_.size();
    ParallelForRanges(pods, kPodsPerTask, threads, [&](size_t begin, size_t end, int worker) {
      for (auto id = static_cast<PodId>(begin); id < end; ++id) {
        if (id + 2 * kLookAhead < end) Prefetch(PodAt(id + 2 * kLookAhead));
        if (id + kLookAhead < end) PrefetchParts(PodAt(id + kLookAhead));
        const kube::Pod& pod = PodAt(id);
        summaries_[id] = PodSummaryAt(id, leaders[worker]);
        if (summaries_[id].kind == PodSummary::Kind::kFinished) continue;
        if (id >= objects_.pods.size()) continue;
        if (auto* home = FindOrNull(node_ids, pod.node_name)) sorted_.home_of[id] = *home;
      }
    });
  }

  void FindSelectedLabels(int threads) {
    KeySet selected = KeysOfPdbs(objects_);
    for (uint32_t id = 0; id < specs_.size(); ++id) AddKeys(specs_[id].pod->spec, selected);
    ParallelFor(leaders_.size(), ThreadsFor(leaders_.size(), threads), [&](size_t i, int) {
      for (const auto& [key, value] : PodAt(leaders_[i].pod).meta.labels) {
        if (selected.contains(key)) leaders_[i].selected_labels.emplace_back(key, value);
      }
    });
  }

  void AssignShapes(const VolumeResolver& resolver, int threads) {
    FindSelectedLabels(threads);
    Interner<VolumeNeeds> volume_needs;
    absl::flat_hash_map<ShapeKey, ShapeId> shape_ids(specs_.size());
    std::vector<uint32_t> needs_of_shape;
    sorted_.shapes.reserve(specs_.size());
    auto next = leaders_.begin();
    for (PodId id = 0; id < summaries_.size(); ++id) {
      if (summaries_[id].kind == PodSummary::Kind::kFinished) continue;
      if (summaries_[id].kind == PodSummary::Kind::kLeader) {
        const kube::Pod& pod = PodAt(id);
        Leader& leader = *next++;
        const uint32_t needs =
            summaries_[id].has_volumes ? volume_needs.Intern(resolver.NeedsOf(pod)) : kNone;
        const auto [entry, added] = shape_ids.try_emplace(
            {leader.spec, needs, pod.meta.namespace_name, std::move(leader.selected_labels),
             pod.meta.deleted.has_value(), GoesWithNode(pod)},
            sorted_.shapes.size());
        sorted_.shape_of[id] = entry->second;
        if (added) {
          sorted_.shapes.push_back({.pod = &pod,
                                    .goes_with_node = GoesWithNode(pod),
                                    .terminating = pod.meta.deleted.has_value(),
                                    .priority = pod.spec.priority});
          needs_of_shape.push_back(needs);
        }
      } else {
        sorted_.shape_of[id] = sorted_.shape_of[summaries_[id].leader];
      }
    }

    sorted_.volume_needs = std::move(volume_needs).Values();

    for (ShapeId id = 0; id < sorted_.shapes.size(); ++id) {
      if (needs_of_shape[id] == kNone) continue;
      sorted_.shapes[id].volumes = &sorted_.volume_needs[needs_of_shape[id]];
    }
  }

  const kube::Objects& objects_;
  const std::vector<const kube::Pod*>& extra_;
  std::vector<PodSummary> summaries_;
  Interner<SpecKey> specs_;
  std::vector<Leader> leaders_;
  PodShapes sorted_;
};

}  // namespace

bool GoesWithNode(const kube::Pod& pod) {
  if (pod.meta.controller && pod.meta.controller->kind == std::string_view("DaemonSet"))
    return true;
  // A pod keeps few, and their lengths tell most apart.
  return absl::c_any_of(pod.meta.annotations, [](const auto& annotation) {
    const std::string_view key = annotation.first;
    return key == kube::kMirrorAnnotation ||
           (key == kDaemonSetPodAnnotation && annotation.second == "true");
  });
}

PodShapes GroupIntoShapes(const kube::Objects& objects, const std::vector<const kube::Pod*>& extra,
                          const std::vector<const kube::Node*>& nodes, int threads) {
  return Sorter(objects, extra).Sort(nodes, threads);
}

ShapeFinder::ShapeFinder(const std::vector<Shape>& shapes, const kube::Objects& objects)
    : shapes_(shapes) {
  KeySet keys = KeysOfPdbs(objects);
  for (const Shape& shape : shapes) AddKeys(shape.pod->spec, keys);
  for (const std::string_view key : keys) selected_keys_.emplace(key);
  for (ShapeId id = 0; id < shapes.size(); ++id) {
    if (shapes[id].volumes == nullptr) by_hash_[HashOf(*shapes[id].pod)].push_back(id);
  }
}

size_t ShapeFinder::HashOf(const kube::Pod& pod) const {
  size_t hash = absl::HashOf(SpecHash(pod), pod.meta.namespace_name);
  for (const auto& [key, value] : pod.meta.labels) {
    if (selected_keys_.contains(key)) hash = absl::HashOf(hash, key, value);
  }
  return hash;
}

bool ShapeFinder::HaveSameLabels(const kube::Pod& a, const kube::Pod& b) const {
  const auto covers = [this](const kube::Labels& own, const kube::Labels& other) {
    return absl::c_all_of(own, [&](const auto& label) {
      const std::string* value = FindOrNull(other, label.first);
      return (value != nullptr && *value == label.second) || !selected_keys_.contains(label.first);
    });
  };
  return covers(a.meta.labels, b.meta.labels) && covers(b.meta.labels, a.meta.labels);
}

ShapeId ShapeFinder::Find(const kube::Pod& pod) const {
  const std::vector<ShapeId>* candidates = FindOrNull(by_hash_, HashOf(pod));
  if (candidates == nullptr || HasPlacedVolumes(pod) || !pod.spec.resource_claims.empty())
    return kNone;
  const auto found = absl::c_find_if(*candidates, [&](ShapeId id) {
    const Shape& shape = shapes_[id];
    return shape.terminating == pod.meta.deleted.has_value() &&
           shape.goes_with_node == GoesWithNode(pod) &&
           shape.pod->meta.namespace_name == pod.meta.namespace_name &&
           HaveSameSpec(*shape.pod, pod) && HaveSameLabels(*shape.pod, pod);
  });
  return found == candidates->end() ? kNone : *found;
}

}  // namespace plimsoll::autoscaler
