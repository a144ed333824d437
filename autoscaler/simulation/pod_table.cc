#include "autoscaler/simulation/pod_table.h"

#include <algorithm>
#include <utility>

#include "base/lookup.h"
#include "kube/disruption.h"
#include "plimsoll/autoscaler/in_flight.h"

namespace plimsoll::autoscaler::simulation {
namespace {

constexpr absl::Duration kStopTime = absl::Seconds(5);

}  // namespace

PodTable::PodTable(Store& store, const Clock& clock)
    : store_(store), pods_(store.objects.pods), clock_(clock), pdbs_(store) {
  pdbs_.Reset();
  for (size_t position = 0; position < pods_.size(); ++position) Enter(position, "");
  pdbs_.Trust();
}

const PodTable::Set& PodTable::Lookup(const Sets& sets, const std::string& key) {
  static const Set kEmpty;
  const auto found = sets.find(key);
  return found == sets.end() ? kEmpty : found->second;
}

PodEntry* PodTable::Find(const std::string& key) { return FindOrNull(by_key_, key); }

PodEntry& PodTable::Add(kube::Pod pod, std::string owner) {
  pods_.push_back(std::move(pod));
  NoteChange(pods_.size() - 1);
  store_.worth_scheduling = true;
  return Enter(pods_.size() - 1, std::move(owner));
}

PodEntry& PodTable::Enter(size_t position, std::string owner) {
  const kube::Pod& pod = pods_[position];
  PodEntry& entry = by_key_[KeyOf(pod)];
  entry = {.position = position,
           .serial = ++serials_,
           .arrived = clock_.Now(),
           .owner = std::move(owner),
           .counts = !pod.meta.deleted && pod.phase != kube::Pod::Phase::kFinished,
           .pdbs = pdbs_.Covering(pod)};
  entries_.push_back(&entry);
  Index(entry, 1);
  if (pod.meta.deleted) SetTimer(entry, kStopTime, true);
  return entry;
}

void PodTable::Remove(PodEntry& entry) {
  const size_t hole = entry.position;
  if (kube::IsPending(pods_[hole])) ++waits_[WorkloadOf(pods_[hole])][SecondsWaited(entry)];
  Index(entry, -1);
  const std::string key = KeyOf(pods_[hole]);
  NoteChange(hole);
  store_.pod_changes.Add(pods_.size() - 1);
  if (hole + 1 < pods_.size()) {
    pods_[hole] = std::move(pods_.back());
    entries_[hole] = entries_.back();
    entries_[hole]->position = hole;
  }
  pods_.pop_back();
  entries_.pop_back();
  by_key_.erase(key);
  store_.worth_scheduling = true;
}

void PodTable::Change(PodEntry& entry, absl::FunctionRef<void(kube::Pod&)> change) {
  kube::Pod& pod = pods_[entry.position];
  const bool waited = kube::IsPending(pod);
  Index(entry, -1);
  change(pod);
  Index(entry, 1);
  if (waited && !kube::IsPending(pod)) ++waits_[WorkloadOf(pod)][SecondsWaited(entry)];
  NoteChange(entry.position);
}

// Claims are made, bound and released along with their pods.
void PodTable::NoteChange(size_t position) {
  const kube::PodSpec& spec = pods_[position].spec;
  ++store_.revision;
  store_.pod_changes.Add(position);
  if (spec.volumes.empty() && spec.resource_claims.empty()) ++store_.minor_changes;
}

void PodTable::Index(PodEntry& entry, int sign) {
  const auto update = [&](Set& set) {
    if (sign > 0) set.emplace(entry.serial, &entry);
    if (sign < 0) set.erase(entry.serial);
    return set.empty();
  };
  const kube::Pod& pod = pods_[entry.position];
  if (kube::IsPending(pod)) update(pending_);
  if (!pod.node_name.empty() && update(by_node_[pod.node_name])) by_node_.erase(pod.node_name);
  if (entry.counts && !entry.owner.empty() && update(by_owner_[entry.owner])) {
    by_owner_.erase(entry.owner);
  }
  CountForPdbs(entry, sign);
}

void PodTable::CountForPdbs(const PodEntry& entry, int sign) {
  if (!entry.counts) return;
  pdbs_.Count(entry.pdbs, {sign, kube::IsHealthy(pods_[entry.position]) ? sign : 0});
}

void PodTable::RereadPdbs() {
  pdbs_.Reset();
  for (PodEntry* entry : entries_) {
    entry->pdbs = pdbs_.Covering(pods_[entry->position]);
    CountForPdbs(*entry, 1);
  }
  pdbs_.Trust();
}

void PodTable::Start(PodEntry& entry, const std::string& node) {
  Change(entry, [&](kube::Pod& pod) {
    pod.node_name = node;
    pod.nominated_node_name.clear();
    pod.phase = kube::Pod::Phase::kPending;
    pod.ready = false;
    pod.marked_unschedulable = false;
  });
  SetTimer(entry, start_time_, false);
}

void PodTable::Terminate(PodEntry& entry, absl::Duration grace, bool returns) {
  const bool begun = pods_[entry.position].meta.deleted.has_value();
  if (pods_[entry.position].node_name.empty()) grace = absl::ZeroDuration();
  Change(entry, [&](kube::Pod& pod) {
    if (!begun) pod.meta.deleted = clock_.Now() + grace;
    entry.counts = returns;
  });
  if (begun) return;
  store_.worth_scheduling = true;  // Spread does not count terminating pods.
  SetTimer(entry, std::min(grace, kStopTime), true);
}

void PodTable::SetTimer(const PodEntry& entry, absl::Duration after, bool ends) {
  timers_.emplace(clock_.Now() + after, Timer{KeyOf(pods_[entry.position]), entry.serial, ends});
}

void PodTable::RunTimers(absl::FunctionRef<void(PodEntry&)> ended) {
  while (IsTimerDue()) {
    const Timer timer = std::move(timers_.extract(timers_.begin()).mapped());
    PodEntry* entry = Find(timer.key);
    if (entry == nullptr || entry->serial != timer.serial) continue;
    if (timer.ends) {
      ended(*entry);
    } else if (!pods_[entry->position].meta.deleted) {
      Change(*entry, [&](kube::Pod& pod) {
        pod.phase = kube::Pod::Phase::kRunning;
        pod.ready = !broken_nodes_.contains(pod.node_name);
      });
    }
  }
}

absl::Time PodTable::NextTimer() const {
  return timers_.empty() ? absl::InfiniteFuture() : timers_.begin()->first;
}

int64_t PodTable::SecondsWaited(const PodEntry& entry) const {
  return absl::ToInt64Seconds(clock_.Now() - entry.arrived);
}

std::map<std::string, Waits> PodTable::WaitsByWorkload() const {
  std::map<std::string, Waits> all = waits_;
  for (const auto& [serial, entry] : pending_)
    ++all[WorkloadOf((*this)[*entry])][SecondsWaited(*entry)];
  return all;
}

}  // namespace plimsoll::autoscaler::simulation
