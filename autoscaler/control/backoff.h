#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "autoscaler/control/options.h"

namespace plimsoll::autoscaler {

// Pauses that double with each failure, and are forgotten after a quiet spell.
template <typename Key = std::string>
class Backoff {
 public:
  struct Pause {
    std::string why;
    absl::Time failed;
    absl::Duration length;
    std::string code;  // `why` in one word, for programs.
  };

  explicit Backoff(const BackoffOptions& options) : options_(options) {}

  // A failure during a pause is part of the one that began it. Returns whether it began one.
  bool Fail(const Key& key, std::string why, absl::Time now, std::string code = "") {
    if (Find(key, now) != nullptr) return false;
    Pause& pause = pauses_[key];
    const absl::Duration length =
        std::max(std::min(pause.length * 2, options_.max), options_.initial);
    pause = {std::move(why), now, length, std::move(code)};
    return true;
  }

  // Null unless the key is paused.
  const Pause* Find(const Key& key, absl::Time now) const {
    const auto entry = pauses_.find(key);
    return entry != pauses_.end() && now < entry->second.failed + entry->second.length
               ? &entry->second
               : nullptr;
  }

  void ForgetOld(absl::Time now) {
    std::erase_if(pauses_, [&](const auto& entry) {
      return now >= entry.second.failed + std::max(options_.reset, entry.second.length);
    });
  }

  const std::map<Key, Pause>& pauses() const { return pauses_; }

 private:
  BackoffOptions options_;
  std::map<Key, Pause> pauses_;
};

}  // namespace plimsoll::autoscaler
