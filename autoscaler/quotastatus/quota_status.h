#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/control/status.h"
#include "kube/client/client.h"
#include "plimsoll/quota/tracker.h"

namespace plimsoll::autoscaler {

struct QuotaStatusOptions {
  int workers = 5;
  absl::Duration sync_period = absl::Minutes(5);
  quota::TrackerOptions tracker;
};

// Keeps each CapacityQuota's status up to date, as nodes and quotas change. Thread-safe, and no
// call waits for the API server.
class QuotaStatusController {
 public:
  struct Usage {
    std::string quota;
    kube::ResourceList used, upcoming, soft, hard;
    bool price_unknown = false;
  };

  QuotaStatusController(kube::Client& client, QuotaStatusOptions options);
  ~QuotaStatusController();

  void ReplaceNodes(const std::vector<kube::Node>& nodes);
  void PutNode(const kube::Node& node);
  void DeleteNode(const std::string& name);
  // A quota's `status` is as stored, and its `api_version` is the one to write through.
  void ReplaceQuotas(const std::vector<kube::CapacityQuota>& quotas);
  void PutQuota(const kube::CapacityQuota& quota);
  void DeleteQuota(const std::string& name);
  // After each cycle: the groups' members, templates and upcoming nodes, and the GPU label.
  void SetGroups(const LoopStatus& status);

  // Only the leader writes, and only once the nodes have been listed.
  void StartWriting();
  void StopWriting();

  std::vector<Usage> Usages() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace plimsoll::autoscaler
