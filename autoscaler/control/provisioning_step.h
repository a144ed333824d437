#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "autoscaler/actuation/ledger_store.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/control/status_updates.h"
#include "autoscaler/groups/registry/group_registry.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// Takes each ProvisioningRequest through its conditions. An atomic one that nodes were asked for is
// in the ledger until they are all ready, or else until it has given them back.
class ProvisioningStep {
 public:
  ProvisioningStep(Cluster& cluster, const GroupRegistry& registry, LedgerStore& store,
                   const LoopOptions& options);

  // Tells a plan which requests have begun, and which have failed.
  void AddTo(const kube::Objects& objects, InFlight& in_flight) const;

  // `plan` is null if the last one stands. Returns whether the next cycle must plan again.
  bool Advance(PlanningSession& session, const Plan* plan, StatusUpdates& updates);

  // Enters the requests that the plan buys for, so that the write that records a call stores them.
  void Begin(const ClusterState& state, const Plan& plan);

  // Forgets those that were just entered, if none of their groups was asked after all.
  void NoteSent(const std::map<std::string, kube::ScaleReason>& sent);

  // The empty nodes that came for requests that have failed.
  const std::set<std::string>& to_give_back() const { return to_give_back_; }

 private:
  using Record = Ledger::Provisioning;

  Record* RecordOf(const kube::ProvisioningRequest& request);
  void Fail(Record& record, std::string why, absl::Time now);
  bool Review(Record& record, const ProvisioningOutcome& outcome, absl::Time now);
  bool HasNodesLeft(const Record& record, PlanningSession& session);
  void FindNodesToGiveBack(PlanningSession& session, const std::set<std::string>& unfinished);

  Cluster& cluster_;
  const GroupRegistry& registry_;
  LedgerStore& store_;
  const LoopOptions& options_;
  std::map<std::string, absl::Time> unplaced_since_;  // By request that has begun.
  std::set<std::string> just_begun_;
  std::set<std::string> to_give_back_;
};

}  // namespace plimsoll::autoscaler
