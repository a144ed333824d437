#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "autoscaler/control/cluster.h"
#include "autoscaler/control/ledger.h"

namespace plimsoll::autoscaler {

// The ledger, and its copy in the cluster. Every write is a compare-and-swap against the text last
// read or written, so one that follows another process's write fails.
class Journal {
 public:
  explicit Journal(Cluster& cluster) : cluster_(cluster) {}

  // Reads the stored ledger if it may differ from what is known. Nothing can be written until this
  // has succeeded, so a ledger that cannot be read is never overwritten.
  absl::Status Load();

  // For changes that may be lost in a crash. They are stored by the next Commit or Flush.
  Ledger& ledger() { return ledger_; }
  const Ledger& ledger() const { return ledger_; }

  // For changes that must be stored before their effect. On an error, the change is not made.
  // Either way, pointers into the ledger are invalid afterwards.
  absl::Status Commit(absl::FunctionRef<void(Ledger&)> change);
  absl::Status Flush();

 private:
  Cluster& cluster_;
  Ledger ledger_;
  Ledger stored_;
  std::string stored_text_;
  std::string attempted_text_;  // Of a write that failed, and may yet have been stored.
  bool in_step_ = false;
};

}  // namespace plimsoll::autoscaler
