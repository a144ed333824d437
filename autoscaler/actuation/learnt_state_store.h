#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/actuation/ledger_memory.h"
#include "autoscaler/actuation/ledger_store.h"
#include "autoscaler/groups/registry/group_registry.h"

namespace plimsoll::autoscaler {

// Carries what must outlast a restart into the ledger's memory, and back out of it.
class LearntStateStore {
 public:
  // The arguments must outlive it.
  LearntStateStore(GroupRegistry& registry, LedgerStore& store, EventRecorder record);

  // Hands the registry what another process had learnt. Call it after the ledger is loaded.
  void Recall();
  // A reinstall can take the quotas away while no process runs to see why. If all of the hard ones
  // are missing at the start, each goes on binding for a while, or until it is back.
  void FindVanished(const std::vector<kube::CapacityQuota>& quotas, absl::Time now);
  const std::vector<kube::CapacityQuota>& vanished() const { return vanished_; }

  // Brings the ledger's memory up to date, for its next write.
  void Save(const std::vector<kube::CapacityQuota>& quotas);

 private:
  GroupRegistry& registry_;
  LedgerStore& store_;
  const EventRecorder record_;
  std::optional<uint64_t> adoptions_;
  std::optional<uint64_t> saved_revision_;
  LedgerMemory saved_;
  std::vector<kube::CapacityQuota> vanished_;
  std::optional<absl::Time> vanished_until_;
};

}  // namespace plimsoll::autoscaler
