#pragma once

#include <cstdint>

#include "autoscaler/actuation/ledger.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/groups/backoff.h"

namespace plimsoll::autoscaler {

// What the loop did in vain, so that it does not do it again while the cause may stand. The more
// a try costs, the longer the wait. A workload is named after its ReplicaSet, so a new template
// starts afresh.
class Backoffs {
 public:
  explicit Backoffs(const LoopOptions& options);

  // Returns whether the waits in force have changed since the last call.
  bool ForgetOld(absl::Time now);
  // The ledger takes the longest few of each kind.
  void Save(Ledger& ledger);
  void Restore(const Ledger& ledger, absl::Time now);

  Backoff<> nodes;         // Its removal or replacement was undone.
  Backoff<> purchases;     // By "WORKLOAD GROUP": a new node did not take its pods.
  Backoff<> rebought;      // By workload: a node was bought just after its pods were moved.
  Backoff<> undrainable;   // By workload: a drain that had evicted pods was undone for it.
  Backoff<> replacements;  // By group: a replacement's new node did not work.
  Backoff<> outages;       // By group: it cost pods their place, or left the cluster a node larger.

 private:
  template <typename Visit>
  void ForEachKind(Visit visit);

  int64_t in_force_ = 0;
};

}  // namespace plimsoll::autoscaler
