#include "autoscaler/control/journal.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace plimsoll::autoscaler {

absl::Status Journal::Load() {
  if (in_step_) return absl::OkStatus();
  const absl::StatusOr<std::string> text = cluster_.ReadLedger();
  if (!text.ok()) return text.status();
  const absl::StatusOr<Ledger> stored = ParseLedger(*text);
  if (!stored.ok()) {
    return {stored.status().code(),
            absl::StrCat(stored.status().message(),
                         ". It is left as it is, and no node is added or removed")};
  }
  // If the text is this process's own, memory knows better: the calls that a failed write recorded
  // were never made. If it is gone, memory is all there is.
  if (!text->empty() && *text != stored_text_ && *text != attempted_text_) ledger_ = *stored;
  stored_ = *stored;
  stored_text_ = *text;
  ledger_.serial = stored_.serial = std::max(ledger_.serial, stored_.serial);
  in_step_ = true;
  return absl::OkStatus();
}

absl::Status Journal::Commit(absl::FunctionRef<void(Ledger&)> change) {
  if (!in_step_)
    return absl::UnavailableError("the ledger must be read again before it is written");
  Ledger next = ledger_;
  change(next);
  ++next.serial;
  std::string text = FormatLedger(next);
  if (const absl::Status written = cluster_.WriteLedger(stored_text_, text); !written.ok()) {
    attempted_text_ = std::move(text);
    in_step_ = false;
    return {written.code(), absl::StrCat("cannot write the ledger: ", written.message())};
  }
  stored_text_ = std::move(text);
  ledger_ = stored_ = std::move(next);
  return absl::OkStatus();
}

absl::Status Journal::Flush() {
  if (ledger_ == stored_) return absl::OkStatus();
  return Commit([](Ledger&) {});
}

}  // namespace plimsoll::autoscaler
