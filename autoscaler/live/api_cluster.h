#pragma once

#include <functional>
#include <string>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/live/nominator.h"
#include "kube/client/client.h"
#include "kube/client/cluster_cache.h"
#include "kube/client/lease.h"

namespace plimsoll::autoscaler {

// A real cluster: read through watches, and written to only while this process leads.
class ApiCluster final : public Cluster {
 public:
  // `client` and `lease` must outlive it.
  ApiCluster(kube::Client& client, kube::Lease& lease, const kube::Interest& interest,
             kube::ClusterCache::Listeners listeners, std::function<void(Event)> record);

  Observation Observe() override;
  absl::Status EditNode(const std::string& name, const NodeEdit& edit) override;
  absl::Status Evict(const kube::Pod& pod, int64_t grace_seconds) override;
  absl::Status Nominate(const kube::Pod& pod, const std::string& node) override;
  void Steer(const std::vector<Nomination>& nominations) override { nominator_.Set(nominations); }
  absl::Status UpdateStatus(const StatusUpdate& object) override;
  absl::StatusOr<std::string> ReadLedger() override;
  absl::Status WriteLedger(const std::string& expected, const std::string& text) override;
  absl::Status RestoreLedger(const std::string& expected, const std::string& text) override;
  absl::Status CheckLeading() override;
  void Record(Event event) override { record_(std::move(event)); }

  // Call it before the lease goes.
  void StopSteering() { nominator_.Stop(); }

 private:
  kube::ClusterCache::Listeners WithNominator(kube::ClusterCache::Listeners listeners);

  kube::Client& client_;
  kube::Lease& lease_;
  const bool reads_quotas_;
  std::function<void(Event)> record_;
  uint64_t written_in_term_ = 0;
  Nominator nominator_;
  ClusterState state_;
  kube::ClusterCache cache_;
};

}  // namespace plimsoll::autoscaler
