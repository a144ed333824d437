#include "autoscaler/actuation/learnt_state_store.h"

#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

using kube::CapacityQuota;

constexpr absl::Duration kReinstallTime = absl::Minutes(10);
constexpr size_t kMostQuotas = 500;

bool SameLimits(const CapacityQuota& a, const CapacityQuota& b) {
  return std::tie(a.meta.name, a.selector, a.hard) == std::tie(b.meta.name, b.selector, b.hard);
}

}  // namespace

LearntStateStore::LearntStateStore(GroupRegistry& registry, LedgerStore& store,
                                   EventRecorder record)
    : registry_(registry), store_(store), record_(std::move(record)) {}

void LearntStateStore::Recall() {
  if (std::exchange(adoptions_, store_.adoptions()) == store_.adoptions()) return;
  // The store has refused any ledger whose memory is unreadable.
  saved_ = DecodeMemory(store_.ledger().memory).value_or(LedgerMemory());
  saved_revision_.reset();
  registry_.Restore(saved_.learnt);
}

void LearntStateStore::FindVanished(const std::vector<CapacityQuota>& quotas, absl::Time now) {
  const bool first = !vanished_until_;
  if (first) {
    vanished_until_ = now + kReinstallTime;
    vanished_ = saved_.hard_quotas;
  }
  if (vanished_.empty()) return;
  absl::flat_hash_set<std::string_view> present;
  for (const CapacityQuota& quota : quotas) present.insert(quota.meta.name);
  const size_t back = std::erase_if(
      vanished_, [&](const CapacityQuota& quota) { return present.contains(quota.meta.name); });
  if ((first && back > 0) || now >= *vanished_until_) vanished_.clear();
  if (back > 0 || vanished_.empty()) saved_revision_.reset();
  if (!first || vanished_.empty()) return;
  record_({.reason = "QuotasVanished",
           .message = absl::StrCat("the cluster had ", Count(std::ssize(vanished_), "quota"),
                                   " with hard limits, and now has none of them; in case of a "
                                   "reinstall, those limits hold for ",
                                   absl::FormatDuration(kReinstallTime)),
           .warning = true});
}

void LearntStateStore::Save(const std::vector<CapacityQuota>& quotas) {
  if (std::exchange(saved_revision_, registry_.revision()) == registry_.revision()) return;
  LedgerMemory memory = {registry_.learnt(), vanished_};
  for (const CapacityQuota& quota : quotas) {
    if (memory.hard_quotas.size() >= kMostQuotas) break;
    if (quota.hard.empty()) continue;
    memory.hard_quotas.push_back(
        {.meta = {.name = quota.meta.name}, .selector = quota.selector, .hard = quota.hard});
  }
  if (memory.learnt == saved_.learnt &&
      absl::c_equal(memory.hard_quotas, saved_.hard_quotas, SameLimits)) {
    return;
  }
  saved_ = memory;
  store_.ledger().memory = EncodeMemory(std::move(memory));
}

}  // namespace plimsoll::autoscaler
