#include "autoscaler/actuation/ledger_store.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/ledger_memory.h"
#include "base/assert.h"

namespace plimsoll::autoscaler {
namespace {

void Shift(Ledger::Request& request, absl::Duration by) {
  for (absl::Time* time : {&request.sent, &request.expires, &request.progressed}) *time += by;
}

absl::StatusOr<Ledger> ParseWhole(const std::string& text) {
  absl::StatusOr<Ledger> ledger = ParseLedger(text);
  const absl::Status read = ledger.ok() ? DecodeMemory(ledger->memory).status() : ledger.status();
  if (read.ok()) return ledger;
  return absl::Status(
      read.code(),
      absl::StrCat(read.message(), ". It is left as it is, and no node is added or removed"));
}

size_t BytesOfWork(const Ledger& ledger, const std::string& text) {
  return text.size() - ledger.memory.size();
}

}  // namespace

LedgerStore::LedgerStore(LedgerBackend& backend, const Clock& clock, LedgerStoreOptions options,
                         EventRecorder record)
    : backend_(backend), clock_(clock), options_(std::move(options)), record_(std::move(record)) {}

// The writer's wall clock may differ from this one's by any amount, and a request must not expire
// early for that.
Ledger LedgerStore::InOwnTime(Ledger ledger) const {
  const absl::Time now = clock_.Now();
  absl::Time written = ledger.written.time;
  for (const Ledger::Request& request : ledger.requests)
    written = std::max({written, request.sent, request.progressed});
  absl::Duration since = options_.trusts_wall_clock ? now - written : absl::ZeroDuration();
  const bool same_machine = !options_.boot_id.empty() && options_.boot_id == ledger.written.boot_id;
  if (same_machine) since = clock_.Uptime() - absl::Milliseconds(ledger.written.uptime_ms);
  const absl::Duration shift = now - std::max(since, absl::ZeroDuration()) - written;
  for (Ledger::Request& request : ledger.requests) Shift(request, shift);
  // A period may be far longer than a restart, so it is moved only by a known difference of clocks.
  for (InFlight::Begun& begun : ledger.begun)
    begun.time += same_machine ? shift : std::min(now - written, absl::ZeroDuration());
  return ledger;
}

void LedgerStore::Restore(const Ledger& stored) {
  if (!std::exchange(lost_, true)) {
    record_({.reason = "LedgerRestored",
             .message = "the stored ledger was lost or rolled back, and is being written again",
             .warning = true});
  }
  if (stored.id == ledger_.id || (stored.id.empty() && stored.serial == 0)) return;
  // Another process has begun a new ledger meanwhile. The two go on as that one, so that it will
  // adopt them and not restore its own in turn.
  ledger_.id = stored.id;
  ledger_.serial = std::max(ledger_.serial, stored.serial) + 1;
  ledger_.requests.insert(ledger_.requests.end(), stored.requests.begin(), stored.requests.end());
  for (const Ledger::Removal& removal : stored.removals) {
    if (ledger_.RemovalOf(removal.node) == nullptr) ledger_.removals.push_back(removal);
  }
  for (const Ledger::ReplacementRecord& replacement : stored.replacements) {
    const auto same = [&](const Ledger::ReplacementRecord& own) {
      return own.id == replacement.id;
    };
    if (absl::c_none_of(ledger_.replacements, same)) ledger_.replacements.push_back(replacement);
  }
  ledger_.begun.insert(ledger_.begun.end(), stored.begun.begin(), stored.begun.end());
  for (const Ledger::Provisioning& record : stored.provisioning) {
    const auto same = [&](const Ledger::Provisioning& own) {
      return own.request == record.request && own.uid == record.uid;
    };
    if (absl::c_none_of(ledger_.provisioning, same)) ledger_.provisioning.push_back(record);
  }
  ++adoptions_;
}

absl::Status LedgerStore::Load() {
  in_step_ = false;
  absl::StatusOr<std::string> text = backend_.ReadLedger();
  if (!text.ok()) return text.status();
  if (*text != stored_text_) {
    const absl::StatusOr<Ledger> stored = ParseWhole(*text);
    if (!stored.ok()) return stored.status();
    // Memory knows better than a write of this process that failed, since the call that it recorded
    // was never made, and no worse than a copy that another has restored.
    const bool is_copy =
        !stored->id.empty() && stored->id == ledger_.id && stored->serial == ledger_.serial;
    if (is_copy || (!text->empty() && *text == attempted_text_)) {
      ledger_.id = stored->id;
      ledger_.serial = stored->serial;
      ledger_.written = stored->written;
      lost_ = false;
      saved_ = *stored;
    } else if (ledger_.serial == 0 || ((stored->id == ledger_.id || ledger_.id.empty()) &&
                                       stored->serial > ledger_.serial)) {
      ledger_ = saved_ = InOwnTime(*stored);
      lost_ = false;
      ++adoptions_;
    } else {
      Restore(InOwnTime(*stored));
    }
    stored_text_ = *std::move(text);
  }
  in_step_ = true;
  return absl::OkStatus();
}

Ledger LedgerStore::Stamped(Ledger ledger) const {
  const absl::Time now = clock_.Now();
  ledger.written = {now, options_.boot_id, absl::ToInt64Milliseconds(clock_.Uptime())};
  if (ledger.id.empty()) ledger.id = absl::StrCat(absl::Hex(absl::ToUnixMicros(now)));
  return ledger;
}

// The serial stays as it is, so that a leader that knows more does not take this for news.
absl::Status LedgerStore::Follow() {
  if (absl::Status loaded = Load(); !loaded.ok() || !lost_) return loaded;
  attempted_text_ = FormatLedger(Stamped(ledger_));
  if (absl::Status put = backend_.RestoreLedger(stored_text_, attempted_text_); !put.ok())
    return put;
  return Load();
}

absl::Status LedgerStore::Commit(absl::FunctionRef<void(Ledger&)> change, size_t most_bytes) {
  if (!in_step_)
    return absl::UnavailableError("the ledger must be read again before it is written");
  Ledger next = ledger_;
  change(next);
  Assert(next.serial >= ledger_.serial, "the ledger's serial never falls");
  ++next.serial;
  next = Stamped(std::move(next));
  std::string text = FormatLedger(next);
  if (BytesOfWork(next, text) > most_bytes)
    return absl::ResourceExhaustedError("the ledger is full until some of what it holds has ended");
  if (const absl::Status written = backend_.WriteLedger(stored_text_, text); !written.ok()) {
    attempted_text_ = std::move(text);
    in_step_ = false;
    return {written.code(), absl::StrCat("cannot write the ledger: ", written.message())};
  }
  stored_text_ = std::move(text);
  attempted_text_.clear();
  ledger_ = saved_ = std::move(next);
  lost_ = false;
  return absl::OkStatus();
}

absl::Status LedgerStore::Flush() {
  if (!lost_ && ledger_ == saved_) return absl::OkStatus();
  return Commit([](Ledger&) {}, SIZE_MAX);
}

void LedgerStore::ShiftTimes(absl::Duration by) {
  for (Ledger::Request& request : ledger_.requests) Shift(request, by);
  for (Ledger::Removal& removal : ledger_.removals) removal.since += by;
  for (Ledger::ReplacementRecord& replacement : ledger_.replacements) replacement.since += by;
  for (InFlight::Begun& begun : ledger_.begun) begun.time += by;
  for (Ledger::Provisioning& record : ledger_.provisioning) record.since += by;
  for (auto& [kind, pauses] : ledger_.backoffs) {
    for (auto& [key, pause] : pauses) pause.Shift(by);
  }
  absl::StatusOr<LedgerMemory> memory = DecodeMemory(ledger_.memory);
  if (!memory.ok()) return;
  for (auto& [name, group] : memory->learnt) {
    if (group.backoff) group.backoff->Shift(by);
  }
  ledger_.memory = EncodeMemory(*std::move(memory));
}

}  // namespace plimsoll::autoscaler
