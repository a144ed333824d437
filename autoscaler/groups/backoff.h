#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/time/time.h"

namespace plimsoll::autoscaler {

struct BackoffOptions {
  absl::Duration initial = absl::Minutes(5);
  absl::Duration max = absl::Minutes(30);
  absl::Duration reset = absl::Hours(3);
  int factor = 2;
};

// For what costs nodes or evictions each time that it is tried: its pauses grow far longer than a
// group's own.
inline BackoffOptions LongBackoff(absl::Duration initial, const BackoffOptions& of_groups) {
  const absl::Duration max = std::max(of_groups.max, of_groups.reset);
  return {initial, max, 2 * max};
}

struct BackoffPause {
  absl::Duration length() const { return until - failed; }
  void Shift(absl::Duration by) {
    failed += by;
    until += by;
  }

  bool operator==(const BackoffPause&) const = default;

  std::string why;
  std::string code;  // `why` in one word, for programs.
  absl::Time failed;
  absl::Time until;
};

// For the ledger.
template <typename Visit>
void Fields(BackoffPause& pause, Visit visit) {
  visit("why", pause.why);
  visit("code", pause.code);
  visit("failed", pause.failed);
  visit("until", pause.until);
}

// Pauses that grow with each failure, and are forgotten after a quiet spell.
template <typename Key = std::string>
class Backoff {
 public:
  explicit Backoff(const BackoffOptions& options) : options_(options) {}

  // A failure during a pause is part of the one that began it. Returns whether it began one.
  bool Fail(const Key& key, std::string why, absl::Time now, std::string code = "") {
    if (Find(key, now) != nullptr) return false;
    BackoffPause& pause = pauses_[key];
    const absl::Duration length =
        std::max(std::min(pause.length() * options_.factor, options_.max), options_.initial);
    pause = {std::move(why), std::move(code), now, now + length};
    return true;
  }

  // Takes over a pause from another process, whose clock may have been ahead.
  void Restore(const Key& key, BackoffPause pause, absl::Time now) {
    const absl::Duration length = std::min(pause.length(), options_.max);
    pause.failed = std::min(pause.failed, now);
    pause.until = pause.failed + length;
    pauses_.try_emplace(key, std::move(pause));
  }

  // Null unless the key is paused.
  const BackoffPause* Find(const Key& key, absl::Time now) const {
    const auto entry = pauses_.find(key);
    return entry != pauses_.end() && now < entry->second.until ? &entry->second : nullptr;
  }

  void Forget(const Key& key) { pauses_.erase(key); }

  void ForgetOld(absl::Time now) {
    std::erase_if(pauses_, [&](const auto& entry) {
      return now >= std::max(entry.second.failed + options_.reset, entry.second.until);
    });
  }

  // Those that have ended too, until they are forgotten.
  const std::map<Key, BackoffPause>& pauses() const { return pauses_; }

 private:
  BackoffOptions options_;
  std::map<Key, BackoffPause> pauses_;
};

}  // namespace plimsoll::autoscaler
