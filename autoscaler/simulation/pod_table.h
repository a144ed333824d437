#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "autoscaler/simulation/pdb_controller.h"
#include "autoscaler/simulation/store.h"
#include "base/clock.h"

namespace plimsoll::autoscaler::simulation {

// What the simulation knows of a pod beyond its object. It keeps its address.
struct PodEntry {
  size_t position = 0;  // In Objects::pods.
  uint64_t serial = 0;  // The order of arrival.
  absl::Time arrived;
  std::string owner;  // The WorkloadKey of whatever would replace it, or empty.
  // It is one of its owner's replicas. A terminating pod is only if it will be made again by name.
  bool counts = true;
  bool outdated = false;  // Its owner's template has changed since.
  PdbController::Ids pdbs;
};

// How many pods waited each whole number of seconds for a node.
using Waits = std::map<int64_t, int64_t>;

// The cluster's pods, indexed so that a change to one costs the same however many there are.
class PodTable {
 public:
  using Set = std::map<uint64_t, PodEntry*>;  // By serial.

  // Takes over the pods that `store` has.
  PodTable(Store& store, const Clock& clock);

  const kube::Pod& operator[](const PodEntry& entry) const { return pods_[entry.position]; }
  PodEntry* Find(const std::string& key);
  const std::vector<PodEntry*>& all() const { return entries_; }
  const Set& pending() const { return pending_; }
  const Set& On(const std::string& node) const { return Lookup(by_node_, node); }
  const Set& ReplicasOf(const std::string& owner) const { return Lookup(by_owner_, owner); }

  // No pod may have its name.
  PodEntry& Add(kube::Pod pod, std::string owner);
  void Remove(PodEntry& entry);
  // The only way to change a pod or its entry. Its name and labels stay.
  void Change(PodEntry& entry, absl::FunctionRef<void(kube::Pod&)> change);

  // Binds a pod, which is ready a little later.
  void Start(PodEntry& entry, const std::string& node);
  void SetStartTime(absl::Duration time) { start_time_ = time; }
  void BreakPodsOn(const std::string& node) { broken_nodes_.insert(node); }
  // Begins to delete a pod. It counts from now on only if it `returns`.
  void Terminate(PodEntry& entry, absl::Duration grace, bool returns);

  // Makes pods ready, and hands those that have terminated to `ended`, which removes them.
  void RunTimers(absl::FunctionRef<void(PodEntry&)> ended);
  absl::Time NextTimer() const;
  bool IsTimerDue() const { return NextTimer() <= clock_.Now(); }

  PdbController& pdbs() { return pdbs_; }
  void RereadPdbs();

  // With the time so far of those still waiting.
  std::map<std::string, Waits> WaitsByWorkload() const;

 private:
  using Sets = absl::flat_hash_map<std::string, Set>;
  struct Timer {
    std::string key;
    uint64_t serial;
    bool ends;
  };

  static const Set& Lookup(const Sets& sets, const std::string& key);
  PodEntry& Enter(size_t position, std::string owner);
  void NoteChange(size_t position);
  void Index(PodEntry& entry, int sign);
  void CountForPdbs(const PodEntry& entry, int sign);
  void SetTimer(const PodEntry& entry, absl::Duration after, bool ends);
  int64_t SecondsWaited(const PodEntry& entry) const;

  Store& store_;
  std::vector<kube::Pod>& pods_;
  const Clock& clock_;
  PdbController pdbs_;
  absl::node_hash_map<std::string, PodEntry> by_key_;
  std::vector<PodEntry*> entries_;  // By position.
  Set pending_;
  Sets by_node_;
  Sets by_owner_;
  std::multimap<absl::Time, Timer> timers_;
  absl::Duration start_time_ = absl::Seconds(5);
  std::set<std::string> broken_nodes_;
  std::map<std::string, Waits> waits_;  // By workload.
  uint64_t serials_ = 0;
};

}  // namespace plimsoll::autoscaler::simulation
