#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/simulation/controllers.h"
#include "autoscaler/simulation/daemons.h"
#include "autoscaler/simulation/effect.h"
#include "autoscaler/simulation/pod_table.h"
#include "autoscaler/simulation/store.h"

namespace plimsoll::autoscaler::simulation {

// An API server with its controllers, scheduler and kubelets. They react only in Settle, so the
// objects hold still while the loop runs.
class MemoryCluster final : public Cluster {
 public:
  struct Options {
    int threads = 1;
    EffectHook on_effect;
    std::function<void(Event)> on_event;
  };
  struct Arrival {
    kube::Node node;
    std::string sibling;  // A node of the same group, if there is one.
  };

  MemoryCluster(kube::Objects objects, const Clock& clock, Options options);

  Observation Observe() override {
    return {&store_.state, store_.revision, absl::OkStatus(), &store_.pod_changes,
            store_.revision - store_.minor_changes};
  }
  absl::Status EditNode(const std::string& name, const NodeEdit& edit) override;
  absl::Status Evict(const kube::Pod& pod, int64_t grace_seconds) override;
  absl::Status Nominate(const kube::Pod& pod, const std::string& node) override;
  void Steer(const std::vector<Nomination>& nominations) override;
  absl::Status UpdateStatus(const StatusUpdate& object) override;
  absl::StatusOr<std::string> ReadLedger() override { return ledger_; }
  absl::Status WriteLedger(const std::string& expected, const std::string& text) override;
  void Record(Event event) override { options_.on_event(std::move(event)); }

  void Register(std::vector<Arrival> arrivals);
  // A Node that registered not ready becomes so. It keeps a `taint` that has a key.
  void MakeReady(const std::string& name, const kube::Taint& taint = {});
  // They go with their Node.
  void Publish(const std::vector<kube::ResourceSlice>& slices);

  // No pod that starts on the node gets ready.
  void BreakPodsOn(const std::string& name) { pods_.BreakPodsOn(name); }
  void SetPodStartTime(absl::Duration time) { pods_.SetStartTime(time); }
  // Its pods go with it.
  void RemoveNode(const std::string& name);
  // The Node stays, not ready, and its pods go.
  void LoseKubelet(const std::string& name);
  // Nothing renews or withdraws the nominations of a process that has died.
  void ForgetSteering() { steered_.clear(); }
  // Puts back what the ledger was that many writes ago, or else nothing.
  void RollBackLedger(size_t writes);
  void Apply(const kube::Objects& objects);
  bool Scale(const std::string& workload, int32_t replicas) {
    return controllers_.Scale(workload, replicas);
  }

  // Does all that is due. Returns whether a pod was newly found unschedulable.
  bool Settle();
  absl::Time NextDue() const { return pods_.NextTimer(); }

  const kube::Objects& objects() const { return store_.objects; }
  const kube::Node* FindNode(const std::string& name) const { return store_.nodes.Find(name); }
  const PodTable& pods() const { return pods_; }
  const std::string& ledger() const { return ledger_; }
  int64_t evictions() const { return evictions_; }
  int64_t nodes_lost() const { return nodes_lost_; }  // While they could take pods.
  int64_t pods_preempted() const { return pods_preempted_; }

 private:
  void SetNomination(const std::string& pod, const std::string& from, const std::string& to);

  Options options_;
  const Clock& clock_;
  Store store_;
  PodTable pods_;
  Controllers controllers_;
  Daemons daemons_;
  std::map<std::string, std::string> steered_;  // From pods to nodes.
  std::string ledger_;
  std::deque<std::string> earlier_ledgers_;  // The latest first.
  int64_t evictions_ = 0;
  int64_t nodes_lost_ = 0;
  int64_t pods_preempted_ = 0;
};

}  // namespace plimsoll::autoscaler::simulation
