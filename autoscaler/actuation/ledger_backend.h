#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace plimsoll::autoscaler {

// Where the ledger's text is kept.
class LedgerBackend {
 public:
  virtual ~LedgerBackend() = default;

  // Empty if none is stored.
  virtual absl::StatusOr<std::string> ReadLedger() = 0;
  // Stores `text` only if this process leads and `expected` is what is stored. After an error it
  // may have been stored.
  virtual absl::Status WriteLedger(const std::string& expected, const std::string& text) = 0;
  // The same for a standby, which only puts back a ledger that was lost.
  virtual absl::Status RestoreLedger(const std::string& expected, const std::string& text) {
    return WriteLedger(expected, text);
  }
  // OK if this process has led, without a break, since it last wrote the ledger.
  virtual absl::Status CheckLeading() { return absl::OkStatus(); }
};

}  // namespace plimsoll::autoscaler
