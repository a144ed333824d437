#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "autoscaler/actuation/apply_report.h"
#include "autoscaler/actuation/hard_limit_check.h"
#include "autoscaler/actuation/learnt_state_store.h"
#include "autoscaler/actuation/resizer.h"
#include "autoscaler/actuation/steady_clock.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// A provider as one command sees it: its groups are read once, and may then be grown once.
class ProviderSession {
 public:
  // The provider, the clock and the ledger must outlive it. Without a ledger it can only read.
  ProviderSession(cloudprovider::CloudProvider& provider, const Clock& clock,
                  RegistryOptions options, GroupRegistry::Declared declared = nullptr,
                  LedgerBackend* ledger = nullptr);

  // Its message does not say where the ledger is.
  absl::Status LoadLedger();
  // Sets the state's groups and GPU label, with what the ledger has in flight charged. A group that
  // cannot be read draws a warning. It fails, with the provider and the call named, if none can be.
  absl::Status ReadGroups(ClusterState& state, const PlanOptions& options);
  std::vector<std::string> Warnings() const;

  // `state` is what the plan was made from. Sends nothing if any group's target has moved since,
  // and stops at the first request that fails or that the cloud does not show.
  ApplyReport Apply(const ClusterState& state, const PlanOptions& options,
                    const std::vector<ScaleUp>& scale_ups);

 private:
  absl::Status CheckNothingMoved(const ClusterState& state);
  absl::Status CheckTargetUnmoved(const NodeGroup& group);
  void Grow(const ClusterState& state, const NodeGroup& group, int32_t delta,
            kube::ScaleReason reason, AppliedScaleUp& step);

  cloudprovider::CloudProvider& provider_;
  const GroupRegistry::Declared declared_;
  SteadyClock clock_;
  GroupRegistry registry_;
  std::optional<LedgerStore> store_;
  std::optional<Resizer> resizer_;
  std::optional<LearntStateStore> memory_;
};

}  // namespace plimsoll::autoscaler
