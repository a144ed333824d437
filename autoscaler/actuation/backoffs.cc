#include "autoscaler/actuation/backoffs.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace plimsoll::autoscaler {
namespace {

constexpr size_t kMostSavedOfKind = 16;
constexpr size_t kLongestSavedText = 200;
constexpr absl::Duration kDay = absl::Hours(24);

BackoffOptions AfterEvictions(absl::Duration initial, int factor) {
  return {initial, 7 * kDay, 14 * kDay, factor};
}

}  // namespace

Backoffs::Backoffs(const LoopOptions& options)
    : nodes(LongBackoff(options.disruption.recheck_timeout, options.health.backoff)),
      purchases(LongBackoff(options.health.backoff.initial, options.health.backoff)),
      rebought({absl::Minutes(30), kDay, 2 * kDay}),
      // Once may be bad luck, and twice is not: by default 30 minutes, a day, and then a week.
      undrainable(AfterEvictions(6 * options.disruption.recheck_timeout, 48)),
      replacements(LongBackoff(options.health.backoff.initial, options.health.backoff)),
      outages(AfterEvictions(kDay, 4)) {}

template <typename Visit>
void Backoffs::ForEachKind(Visit visit) {
  visit("nodes", nodes);
  visit("purchases", purchases);
  visit("rebought", rebought);
  visit("undrainable", undrainable);
  visit("replacements", replacements);
  visit("outages", outages);
}

bool Backoffs::ForgetOld(absl::Time now) {
  int64_t in_force = 0;
  ForEachKind([&](const char* /*kind*/, Backoff<>& backoff) {
    backoff.ForgetOld(now);
    for (const auto& [key, pause] : backoff.pauses()) in_force += now < pause.until ? 1 : 0;
  });
  return std::exchange(in_force_, in_force) != in_force;
}

void Backoffs::Save(Ledger& ledger) {
  ledger.backoffs.clear();
  ForEachKind([&](const char* kind, Backoff<>& backoff) {
    std::vector<std::pair<absl::Time, std::string>> by_end;
    for (const auto& [key, pause] : backoff.pauses()) by_end.emplace_back(pause.until, key);
    std::sort(by_end.rbegin(), by_end.rend());
    by_end.resize(std::min(by_end.size(), kMostSavedOfKind));
    for (const auto& [until, key] : by_end) {
      BackoffPause& saved = ledger.backoffs[kind][key] = backoff.pauses().at(key);
      saved.why.resize(std::min(saved.why.size(), kLongestSavedText));
    }
  });
}

void Backoffs::Restore(const Ledger& ledger, absl::Time now) {
  ForEachKind([&](const char* kind, Backoff<>& backoff) {
    const auto saved = ledger.backoffs.find(kind);
    if (saved == ledger.backoffs.end()) return;
    for (const auto& [key, pause] : saved->second) backoff.Restore(key, pause, now);
  });
}

}  // namespace plimsoll::autoscaler
