#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/simulation/habits.h"
#include "autoscaler/simulation/random.h"

namespace plimsoll::autoscaler::simulation {

// The cluster as one process has it: its watch of Nodes may be late, its writes of the ledger may
// fail, and another process may take the lead from it.
class FaultyCluster final : public Cluster {
 public:
  FaultyCluster(Cluster& cluster, const ClusterHabits& habits, const Clock& clock, Random& random)
      : cluster_(cluster), habits_(habits), clock_(clock), random_(random) {}

  void LoseLead() { leading_ = absl::AbortedError("another process leads"); }
  void SpareLedgerWrites(bool spare) { spared_ = spare; }

  Observation Observe() override;
  // As in a live cluster, a process that has lost the lead writes nothing.
  absl::Status EditNode(const std::string& name, const NodeEdit& edit) override {
    return leading_.ok() ? cluster_.EditNode(name, edit) : leading_;
  }
  absl::Status Evict(const kube::Pod& pod, int64_t grace_seconds) override {
    return leading_.ok() ? cluster_.Evict(pod, grace_seconds) : leading_;
  }
  absl::Status Nominate(const kube::Pod& pod, const std::string& node) override {
    return leading_.ok() ? cluster_.Nominate(pod, node) : leading_;
  }
  void Steer(const std::vector<Nomination>& nominations) override {
    if (leading_.ok()) cluster_.Steer(nominations);
  }
  absl::Status UpdateStatus(const StatusUpdate& object) override {
    return leading_.ok() ? cluster_.UpdateStatus(object) : leading_;
  }
  absl::StatusOr<std::string> ReadLedger() override { return cluster_.ReadLedger(); }
  absl::Status WriteLedger(const std::string& expected, const std::string& text) override;
  absl::Status CheckLeading() override {
    return leading_.ok() ? cluster_.CheckLeading() : leading_;
  }
  void Record(Event event) override { cluster_.Record(std::move(event)); }

 private:
  void CopyLate(const kube::Objects& objects);

  Cluster& cluster_;
  const ClusterHabits& habits_;
  const Clock& clock_;
  Random& random_;
  absl::Status leading_;
  bool spared_ = false;

  // A copy of its own, if it sees Nodes late or the world may move on in the middle of a cycle.
  ClusterState copy_;
  uint64_t copies_ = 0;
  uint64_t copied_revision_ = 0;
  absl::Time observed_at_;
  absl::Time copy_expires_ = absl::InfinitePast();
  std::map<std::string, absl::Time> shown_until_;  // Of Nodes that have been deleted.
};

}  // namespace plimsoll::autoscaler::simulation
