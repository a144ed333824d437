#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "autoscaler/actuation/ledger.h"
#include "autoscaler/actuation/ledger_backend.h"
#include "autoscaler/groups/event.h"
#include "base/clock.h"

namespace plimsoll::autoscaler {

struct LedgerStoreOptions {
  std::string boot_id;  // Of the machine, if it is known.
  // Whether to go by the wall clock for the time since a process on another machine wrote. If not,
  // none of it counts toward any request's wait.
  bool trusts_wall_clock = false;
};

// The ledger, and its stored copy. Every write is a compare-and-replacement against the text last
// read or written, so one that follows another process's write fails.
class LedgerStore {
 public:
  // An object's annotations may take 256 KiB. Beside its memory, the ledger takes no new step past
  // the first of these sizes, and no call past the second, so that what is begun can finish.
  static constexpr size_t kMostBytesForSteps = 80 << 10;
  static constexpr size_t kMostBytesForCalls = 140 << 10;

  // The backend and the clock must outlive it.
  LedgerStore(LedgerBackend& backend, const Clock& clock, LedgerStoreOptions options,
              EventRecorder record);

  // Reads the stored ledger. One that another process has taken further is adopted, and one that
  // has lost anything known here is restored by the next write. Nothing can be written until this
  // has succeeded, so a ledger that cannot be read is never overwritten.
  absl::Status Load();
  // For a process that does not lead: loads the ledger, and writes it only to restore it.
  absl::Status Follow();

  // For changes that may be lost in a crash. They are stored by the next Commit or Flush.
  Ledger& ledger() { return ledger_; }
  const Ledger& ledger() const { return ledger_; }

  // For changes that must be stored before their effect. On an error, the change is not made; it is
  // ResourceExhausted if it would take the ledger past `most_bytes`. Either way, pointers into the
  // ledger are invalid afterwards.
  absl::Status Commit(absl::FunctionRef<void(Ledger&)> change,
                      size_t most_bytes = kMostBytesForCalls);
  absl::Status Flush();
  // False from a write that failed until the next Load.
  bool in_step() const { return in_step_; }
  absl::Status CheckLeading() { return backend_.CheckLeading(); }

  // The clock has been stepped by this much, and no wait is to notice.
  void ShiftTimes(absl::Duration by);
  // Rises whenever Load takes in what another process wrote.
  uint64_t adoptions() const { return adoptions_; }

 private:
  Ledger InOwnTime(Ledger ledger) const;
  void Restore(const Ledger& stored);
  Ledger Stamped(Ledger ledger) const;

  LedgerBackend& backend_;
  const Clock& clock_;
  const LedgerStoreOptions options_;
  const EventRecorder record_;
  Ledger ledger_;
  Ledger saved_;  // What `ledger_` was when it was last read or written.
  std::string stored_text_;
  std::string attempted_text_;  // Of a write that failed, and may yet have been stored.
  bool in_step_ = false;
  bool lost_ = false;
  uint64_t adoptions_ = 0;
};

}  // namespace plimsoll::autoscaler
