#include "autoscaler/policy/windows.h"

#include <algorithm>
#include <optional>

namespace plimsoll::autoscaler {
namespace {

using Window = kube::DisruptionPolicy::Window;

constexpr int kMostSteps = 64;  // Each cycle searches, and some windows close each other for ever.

// The end of an occurrence that holds `time`, if one does.
std::optional<absl::Time> EndOfOccurrence(const Window& window, absl::Time time) {
  if (time < window.from || time >= window.until) return std::nullopt;
  if (!window.schedule) return window.until;
  const absl::Time start = window.schedule->Next(time - window.duration, window.time_zone);
  if (start > time) return std::nullopt;
  return std::min(start + window.duration, window.until);
}

absl::Time NextStart(const Window& window, absl::Time after) {
  if (window.from > after && EndOfOccurrence(window, window.from)) return window.from;
  if (!window.schedule) return absl::InfiniteFuture();
  const absl::Time start = window.schedule->Next(std::max(after, window.from), window.time_zone);
  return start < window.until ? start : absl::InfiniteFuture();
}

// `time` if it is allowed, and otherwise a later time before which none is.
absl::Time Advance(const kube::DisruptionPolicy& policy, kube::ScaleReason reason,
                   absl::Time time) {
  absl::Time denied_until = time;
  std::optional<absl::Time> allowed_from;
  for (const Window& window : policy.windows) {
    if (!window.reasons.Has(reason)) continue;
    const std::optional<absl::Time> end = EndOfOccurrence(window, time);
    if (window.allows) {
      allowed_from = std::min(allowed_from.value_or(absl::InfiniteFuture()),
                              end ? time : NextStart(window, time));
    } else if (end) {
      denied_until = std::max(denied_until, *end);
    }
  }
  return std::max(denied_until, allowed_from.value_or(time));
}

}  // namespace

bool IsAllowed(const kube::DisruptionPolicy& policy, kube::ScaleReason reason, absl::Time time) {
  return time != absl::InfiniteFuture() && Advance(policy, reason, time) == time;
}

absl::Time NextAllowed(const kube::DisruptionPolicy& policy, kube::ScaleReason reason,
                       absl::Time from) {
  for (int step = 0; step < kMostSteps && from != absl::InfiniteFuture(); ++step) {
    const absl::Time next = Advance(policy, reason, from);
    if (next == from) break;
    from = next;
  }
  return from;
}

absl::Time NextWindow(const kube::DisruptionPolicy& policy, absl::Time now) {
  absl::Time next = absl::InfiniteFuture();
  for (const kube::ScaleReason reason : kube::kDisruptionReasons) {
    absl::Time opens = NextAllowed(policy, reason, now);
    if (opens == now) {
      opens = absl::InfiniteFuture();
      for (const Window& window : policy.windows) {
        if (window.allows && window.reasons.Has(reason))
          opens = std::min(opens, NextStart(window, now));
      }
      opens = NextAllowed(policy, reason, opens);
    }
    if (IsAllowed(policy, reason, opens)) next = std::min(next, opens);
  }
  return next;
}

}  // namespace plimsoll::autoscaler
