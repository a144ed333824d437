#pragma once

#include <map>
#include <string>
#include <vector>

#include "autoscaler/actuation/ledger.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

// Follows each workload that a drain takes pods from, until they run again. A pod that is made
// again has another name, so it goes by counts: a workload is short if fewer of its pods have a
// node than before and more wait for one, which neither scaling it up nor down brings about.
class DisplacedPods {
 public:
  using Pods = std::vector<const kube::Pod*>;

  struct Workload {
    bool IsShortOfPlaces() const {
      return now.bound < stored.bound && now.pending > stored.pending;
    }
    bool IsShortOfReady() const {
      return now.ready < stored.ready &&
             now.bound + now.pending - now.ready > stored.bound + stored.pending - stored.ready;
    }

    Ledger::Displaced stored;  // With its counts from before the first eviction.
    Ledger::PodCounts now;
    Pods waiting;          // As many of its pending pods as it is short of, the newest.
    bool overdue = false;  // A step that took its pods has ended, and it has been short since.
    absl::Time since;      // When the last of those steps was under way.
  };
  struct Drain {
    const Ledger::Removal* removal;
    bool roll;
    Pods pods;  // Those that are about to be evicted, and need another place.
  };

  // Call first in each cycle. Pointers to pods last until the next.
  void Count(const ClusterState& state);
  // Drops the workloads whose steps have ended and whose pods are back, and marks the overdue.
  void Review(const Ledger& ledger, absl::Time now);
  // Returns whether any of it is news.
  bool NoteDrains(const ClusterState& state, const std::vector<Drain>& drains);
  void Forget(const std::string& workload) { workloads_.erase(workload); }
  void ForgetRolls();

  const std::map<std::string, Workload>& workloads() const { return workloads_; }
  bool IsShort(const std::string& workload) const {
    const auto found = workloads_.find(workload);
    return found != workloads_.end() &&
           (found->second.IsShortOfPlaces() || found->second.IsShortOfReady());
  }
  Pods Waiting() const;
  Pods WaitingFrom(const std::string& node) const;

  void Save(Ledger& ledger) const;
  void Restore(const Ledger& ledger, absl::Time now);

 private:
  std::map<std::string, Workload> workloads_;
};

}  // namespace plimsoll::autoscaler
