#include "autoscaler/scheduling/daemons.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

bool HaveSameRequests(const Shape& a, const Shape& b) {
  return std::equal(a.requests.begin(), a.requests.end(), b.requests.begin(), b.requests.end(),
                    [](const Request& x, const Request& y) {
                      return x.column == y.column && x.amount == y.amount;
                    });
}

// Whether the DaemonSet has changed since it made the pod: it is being rolled out, or it was typed
// as a what-if over a dump.
bool Predates(const kube::Pod& pod, const kube::Workload& set) {
  if (set.meta.uid.empty()) return !pod.meta.uid.empty();
  const auto made = pod.meta.labels.find("pod-template-generation");
  const auto wanted = set.meta.annotations.find("deprecated.daemonset.template.generation");
  return made != pod.meta.labels.end() && wanted != set.meta.annotations.end() &&
         made->second != wanted->second;
}

// Admission changes a DaemonSet's pods: a vertical autoscaler resizes them, and a mesh adds a
// sidecar. So those that run tell more of the next one than the template does.
class DaemonFinder {
 public:
  DaemonFinder(const kube::Objects& objects, const std::vector<const kube::Workload*>& sets,
               const std::vector<ShapeId>& template_shapes, const Snapshot& snapshot)
      : pods_(objects.pods), sets_(sets), template_shapes_(template_shapes), snapshot_(snapshot) {
    for (size_t set = 0; set < sets.size(); ++set) {
      by_name_[{sets[set]->meta.namespace_name, sets[set]->meta.name}] = set;
    }
  }

  // `model` is a node like the new one, or kNone.
  std::vector<ShapeId> DaemonsOf(ClassId node_class, NodeId model) {
    std::vector<PodId> on_model(sets_.size(), kNone);
    std::vector<ShapeId> others;
    for (const PodId pod :
         model == kNone ? absl::Span<const PodId>() : snapshot_.Residents(model)) {
      const Shape& shape = snapshot_.ShapeOf(pod);
      if (!shape.goes_with_node || shape.terminating) continue;
      if (const std::optional<size_t> set = OwnerOf(pod)) {
        KeepLarger(pod, on_model[*set]);
      } else {
        others.push_back(snapshot_.shape_of[pod]);
      }
    }
    std::vector<ShapeId> daemons;
    for (size_t set = 0; set < sets_.size(); ++set) {
      const Shape& shape = snapshot_.shapes[template_shapes_[set]];
      if (snapshot_.class_sets[shape.taints_allow].Has(node_class) &&
          snapshot_.class_sets[shape.affinity_allows].Has(node_class)) {
        daemons.push_back(NextPodOf(set, on_model[set] != kNone ? on_model[set] : Largest()[set]));
      }
    }
    daemons.insert(daemons.end(), others.begin(), others.end());

    return daemons;
  }

 private:
  std::optional<size_t> OwnerOf(PodId pod) const {
    const kube::ObjectMeta& meta = pods_[pod].meta;
    if (!meta.controller) return std::nullopt;
    return FindCopy(by_name_, {meta.namespace_name, meta.controller->name});
  }

  void KeepLarger(PodId pod, PodId& largest) const {
    const auto size = [&](PodId id) {
      const Shape& shape = snapshot_.ShapeOf(id);
      return std::tuple(shape.Bulk(), shape.cpu, shape.requests.size());
    };
    if (largest == kNone || size(pod) > size(largest)) largest = pod;
  }

  // By DaemonSet, its largest pod on any node, or kNone.
  const std::vector<PodId>& Largest() {
    if (!largest_.empty()) return largest_;
    largest_.assign(sets_.size(), kNone);
    for (ShapeId id = 0; id < snapshot_.shapes.size(); ++id) {
      if (!snapshot_.shapes[id].goes_with_node || snapshot_.shapes[id].terminating) continue;
      for (const PodId pod : snapshot_.PodsOf(id)) {
        if (snapshot_.home_of[pod] == kNone) continue;
        if (const std::optional<size_t> set = OwnerOf(pod)) KeepLarger(pod, largest_[*set]);
      }
    }
    return largest_;
  }

  ShapeId NextPodOf(size_t set, PodId running) const {
    const ShapeId id = template_shapes_[set];
    if (running == kNone) return id;
    const Shape& written = snapshot_.shapes[id];
    const Shape& admitted = snapshot_.ShapeOf(running);
    if (HaveSameRequests(written, admitted)) return id;
    // What admission will make of a changed template is unknown, so the larger counts.
    if (Predates(pods_[running], *sets_[set]) && written.Bulk() >= admitted.Bulk()) return id;
    return snapshot_.shape_of[running];
  }

  const std::vector<kube::Pod>& pods_;
  const std::vector<const kube::Workload*>& sets_;
  const std::vector<ShapeId>& template_shapes_;
  const Snapshot& snapshot_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t> by_name_;
  std::vector<PodId> largest_;
};

}  // namespace

void AddDaemons(const SnapshotInput& input, const std::vector<const kube::Workload*>& daemon_sets,
                const std::vector<ShapeId>& template_shapes, Snapshot& snapshot) {
  DaemonFinder finder(*input.objects, daemon_sets, template_shapes, snapshot);
  for (TemplateId id = 0; id < snapshot.templates.size(); ++id) {
    Snapshot::Template& kind = snapshot.templates[id];
    kind.daemons = finder.DaemonsOf(kind.row.node_class, input.templates[id].model);
  }
}

}  // namespace plimsoll::autoscaler
