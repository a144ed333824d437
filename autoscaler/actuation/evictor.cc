#include "autoscaler/actuation/evictor.h"

#include <algorithm>
#include <limits>

#include "autoscaler/actuation/events.h"
#include "autoscaler/scaledown/drain_rules.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kEnableDaemonEviction[] = "cluster-autoscaler.kubernetes.io/enable-ds-eviction";

int64_t BulkOf(const kube::Pod& pod) {
  const kube::ResourceList requests = PodRequests(pod.spec);
  return Bulk(SchedulerAmount(requests, kube::kCpu), SchedulerAmount(requests, kube::kMemory));
}

}  // namespace

Evictor::Evictor(Cluster& cluster, ThrashGuard& thrash_guard, const EvictionOptions& options)
    : cluster_(cluster), thrash_guard_(thrash_guard), options_(options) {}

std::pair<int32_t, int64_t> Evictor::BandOf(const kube::Pod& pod) const {
  const std::map<int32_t, int64_t>& bands = options_.grace_by_priority;
  if (bands.empty()) return {0, options_.max_grace_seconds};
  const auto above = bands.upper_bound(pod.spec.priority);
  return above == bands.begin() ? *above : *std::prev(above);
}

int64_t Evictor::GraceOf(const kube::Pod& pod) const {
  const int64_t most = BandOf(pod).second;
  const int64_t own = pod.spec.termination_grace_seconds;
  return most > 0 ? std::min(own, most) : own;
}

absl::Status Evictor::Evict(const kube::Pod& pod) {
  absl::Status evicted = cluster_.Evict(pod, GraceOf(pod));
  if (evicted.ok())
    cluster_.Record(
        Logged(EventOn("Pod", pod.meta, "ScaleDown", "evicted to remove node " + pod.node_name)));
  return evicted;
}

// Its own grace period may be days. Its deletion time is by the API server's clock, not this one.
bool Evictor::IsStuckTerminating(const kube::Pod& pod, absl::Time now) {
  if (!pod.meta.deleted) return false;
  const absl::Duration wait =
      absl::Seconds(GraceOf(pod)) + std::min(kTerminationSlack, options_.max_eviction_time);
  return now >=
         grace_ends_.try_emplace(kube::QualifiedName(pod.meta) + ' ' + pod.meta.uid, now + wait)
             .first->second;
}

std::vector<const kube::Pod*> Evictor::NextToGo(std::vector<const kube::Pod*> pods,
                                                absl::Time now) {
  std::erase_if(pods, [&](const kube::Pod* pod) {
    return IsStuckTerminating(*pod, now) || (GoesWithNode(*pod) && !pod->meta.deleted);
  });
  int32_t lowest = std::numeric_limits<int32_t>::max();
  for (const kube::Pod* pod : pods) lowest = std::min(lowest, BandOf(*pod).first);
  std::erase_if(pods, [&](const kube::Pod* pod) { return BandOf(*pod).first != lowest; });
  return pods;
}

std::map<std::string, Evictions> Evictor::EvictWorkloads(const PodsByNode& nodes,
                                                         EvictionOrder eviction_order,
                                                         absl::Time now) {
  std::erase_if(grace_ends_,
                [&](const auto& entry) { return now - entry.second > absl::Hours(1); });
  std::map<std::string, Evictions> by_node;
  std::vector<std::pair<EvictionRank, const kube::Pod*>> order;
  for (const auto& [node, pods] : nodes) {
    const std::vector<const kube::Pod*> next = NextToGo(pods, now);
    by_node[node].empty = next.empty();
    for (const kube::Pod* pod : next)
      order.emplace_back(RankForEviction(pod->spec, BulkOf(*pod), eviction_order), pod);
  }
  std::sort(order.begin(), order.end());

  for (const auto& [rank, pod] : order) {
    Evictions& evictions = by_node[pod->node_name];
    if (pod->meta.deleted) {
      evictions.progress = true;
    } else if (const absl::Status evicted = Evict(*pod); evicted.ok()) {
      thrash_guard_.NoteEviction(*pod, now);
      evictions.progress = evictions.evicted = true;
    } else {
      evictions.refusal = kube::QualifiedName(pod->meta) + ": " + std::string(evicted.message());
      evictions.refused.push_back(pod);
    }
  }
  return by_node;
}

bool Evictor::EvictDaemons(const std::vector<const kube::Pod*>& pods, bool node_was_occupied) {
  bool any = false;
  for (const kube::Pod* pod : pods) {
    const kube::Labels& annotations = pod->meta.annotations;
    if (!GoesWithNode(*pod) || pod->meta.deleted || annotations.contains(kube::kMirrorAnnotation))
      continue;
    bool wanted = node_was_occupied ? options_.evict_daemons_from_occupied
                                    : options_.evict_daemons_from_empty;
    if (const auto own = annotations.find(kEnableDaemonEviction); own != annotations.end())
      wanted = own->second == "true";
    if (wanted && Evict(*pod).ok()) any = true;
  }
  return any;
}

}  // namespace plimsoll::autoscaler
