#include "autoscaler/actuation/displaced_pods.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "plimsoll/autoscaler/in_flight.h"

namespace plimsoll::autoscaler {
namespace {

constexpr size_t kMostSaved = 32;
constexpr size_t kMostNodesSaved = 3;

std::set<std::string> NodesInSteps(const Ledger& ledger) {
  std::set<std::string> nodes;
  for (const Ledger::Removal& removal : ledger.removals) {
    if (removal.phase != Ledger::Removal::Phase::kDeleted) nodes.insert(removal.node);
  }
  for (const Ledger::ReplacementRecord& replacement : ledger.replacements)
    nodes.insert(replacement.remove.begin(), replacement.remove.end());
  return nodes;
}

}  // namespace

void DisplacedPods::Count(const ClusterState& state) {
  if (workloads_.empty()) return;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Workload*> by_owner;
  for (auto& [key, workload] : workloads_) {
    const std::string_view name = key;
    const size_t slash = name.find('/');
    by_owner[{name.substr(0, slash), name.substr(slash + 1)}] = &workload;
    workload.now = {};
    workload.waiting.clear();
  }
  for (const kube::Pod& pod : state.objects.pods) {
    if (!pod.meta.controller || pod.meta.deleted || pod.phase == kube::Pod::Phase::kFinished)
      continue;
    const auto found = by_owner.find({pod.meta.namespace_name, pod.meta.controller->name});
    if (found == by_owner.end()) continue;
    Workload& workload = *found->second;
    ++(pod.node_name.empty() ? workload.now.pending : workload.now.bound);
    workload.now.ready += pod.ready ? 1 : 0;
    if (kube::IsPending(pod)) workload.waiting.push_back(&pod);
  }
  for (auto& [key, workload] : workloads_) {
    absl::c_sort(workload.waiting, [](const kube::Pod* a, const kube::Pod* b) {
      return std::tie(a->meta.created, a->meta.name) > std::tie(b->meta.created, b->meta.name);
    });
    const int32_t lost = std::min(workload.stored.bound - workload.now.bound,
                                  workload.now.pending - workload.stored.pending);
    workload.waiting.resize(std::clamp<int64_t>(lost, 0, std::ssize(workload.waiting)));
  }
}

void DisplacedPods::Review(const Ledger& ledger, absl::Time now) {
  if (workloads_.empty()) return;
  const std::set<std::string> in_steps = NodesInSteps(ledger);
  for (auto entry = workloads_.begin(); entry != workloads_.end();) {
    Workload& workload = entry->second;
    std::vector<std::string>& nodes = workload.stored.nodes;
    if (!nodes.empty()) workload.since = now;
    const bool ended =
        std::erase_if(nodes, [&](const std::string& node) { return !in_steps.contains(node); }) > 0;
    // An upgrade may give nodes on which pods start and never work.
    const bool is_short =
        workload.IsShortOfPlaces() || (workload.stored.roll && workload.IsShortOfReady());
    workload.overdue = is_short && (workload.overdue || ended || nodes.empty());
    entry = nodes.empty() && !is_short ? workloads_.erase(entry) : std::next(entry);
  }
}

bool DisplacedPods::NoteDrains(const ClusterState& state, const std::vector<Drain>& drains) {
  bool news = false;
  std::vector<Workload*> added;
  for (const auto& [removal, roll, pods] : drains) {
    for (const kube::Pod* pod : pods) {
      if (!pod->meta.controller) continue;
      const auto [entry, is_new] = workloads_.try_emplace(WorkloadOf(*pod));
      Ledger::Displaced& stored = entry->second.stored;
      if (is_new) added.push_back(&entry->second);
      if (roll || !stored.roll) stored.group = removal->group;
      stored.roll = stored.roll || roll;
      entry->second.since = state.now;
      if (absl::c_linear_search(stored.nodes, removal->node)) continue;
      stored.nodes.push_back(removal->node);
      news = true;
    }
  }
  if (!added.empty()) Count(state);
  for (Workload* workload : added)
    static_cast<Ledger::PodCounts&>(workload->stored) = workload->now;
  return news;
}

void DisplacedPods::ForgetRolls() {
  for (auto& [key, workload] : workloads_) workload.stored.roll = false;
}

DisplacedPods::Pods DisplacedPods::Waiting() const {
  Pods pods;
  for (const auto& [key, workload] : workloads_)
    pods.insert(pods.end(), workload.waiting.begin(), workload.waiting.end());
  return pods;
}

DisplacedPods::Pods DisplacedPods::WaitingFrom(const std::string& node) const {
  Pods pods;
  for (const auto& [key, workload] : workloads_) {
    if (!workload.waiting.empty() && absl::c_linear_search(workload.stored.nodes, node))
      pods.insert(pods.end(), workload.waiting.begin(), workload.waiting.end());
  }
  return pods;
}

// Those that hold a series up come first.
void DisplacedPods::Save(Ledger& ledger) const {
  ledger.displaced.clear();
  for (const bool overdue : {true, false}) {
    for (const auto& [key, workload] : workloads_) {
      if (workload.overdue != overdue || ledger.displaced.size() == kMostSaved) continue;
      std::vector<std::string>& nodes = (ledger.displaced[key] = workload.stored).nodes;
      nodes.resize(std::min(nodes.size(), kMostNodesSaved));
    }
  }
}

void DisplacedPods::Restore(const Ledger& ledger, absl::Time now) {
  for (const auto& [key, stored] : ledger.displaced)
    workloads_.try_emplace(key, Workload{.stored = stored, .since = now});
}

}  // namespace plimsoll::autoscaler
