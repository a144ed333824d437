#include "kube/client/quota_informer.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

constexpr absl::Duration kReviewInterval = absl::Seconds(1);
// Counted and not timed, so that a process that was frozen gives its watch time to catch up.
constexpr int kChecksToLift = 4;

std::string Names(const std::vector<std::string>& keys) {
  return Printable(keys.front()) +
         (keys.size() > 1 ? " and " + Count(std::ssize(keys) - 1, "other") : "");
}

}  // namespace

QuotaInformer::QuotaInformer(Store<CapacityQuota>& store, Decode decode,
                             Listener<CapacityQuota> listener, Hooks hooks)
    : Informer("CapacityQuota", store, std::move(decode), std::move(listener)),
      quotas_(store),
      hooks_(std::move(hooks)) {}

bool QuotaInformer::Deliver() {
  auto [listed, changes] = Take();
  ++deliveries_;
  bool changed = false;
  if (listed) {
    std::set<std::string> missing;
    for (const auto& [key, served] : served_) missing.insert(missing.end(), key);
    for (CapacityQuota& quota : *listed) {
      const std::string key = KeyOf(quota);
      missing.erase(key);
      changed |= Put(key, std::move(quota));
    }
    for (const std::string& key : missing) Delete(key);
    for (auto& [key, deleted] : deleted_) {
      deleted.crd_in_doubt = true;
      deleted.good_checks = 0;
    }
  }
  for (auto& [key, quota] : changes) {
    if (quota) {
      changed |= Put(key, *std::move(quota));
    } else {
      Delete(key);
    }
  }
  return changed;
}

bool QuotaInformer::Put(const std::string& key, CapacityQuota quota) {
  deleted_.erase(key);
  const auto [served, is_new] = served_.try_emplace(key);
  if (is_new || served->second.uid != quota.meta.uid) {
    served->second = {quota.meta.uid, deliveries_};
  }
  return quotas_.Put(key, std::move(quota));
}

void QuotaInformer::Delete(const std::string& key) {
  if (served_.erase(key) > 0 || deleted_.contains(key)) deleted_[key] = {.delivery = deliveries_};
}

void QuotaInformer::CheckCrd(bool watch_is_healthy) {
  uint64_t oldest = std::numeric_limits<uint64_t>::max();
  for (const auto& [key, served] : served_) oldest = std::min(oldest, served.since);
  const auto may_be_a_users = [&](const Deleted& deleted) {
    return !deleted.crd_in_doubt || oldest < deleted.delivery;
  };
  const bool worth_asking =
      watch_is_healthy && std::any_of(deleted_.begin(), deleted_.end(), [&](const auto& each) {
        return may_be_a_users(each.second);
      });
  const absl::StatusOr<bool> whole = worth_asking ? hooks_.can_create() : absl::UnknownError("");
  for (auto& [key, deleted] : deleted_) {
    deleted.crd_in_doubt |= !whole.value_or(true);
    const bool good = whole.value_or(false) && may_be_a_users(deleted);
    deleted.good_checks = good ? deleted.good_checks + 1 : 0;
  }
}

bool QuotaInformer::Review(bool watch_is_healthy, absl::Duration uptime) {
  if (deleted_.empty() || uptime < next_review_) return false;
  next_review_ = uptime + kReviewInterval;
  CheckCrd(watch_is_healthy);

  std::vector<std::string> kept;
  std::vector<std::string> expired;
  const size_t before = deleted_.size();
  for (auto entry = deleted_.begin(); entry != deleted_.end();) {
    auto& [key, deleted] = *entry;
    deleted.expiry = std::min(deleted.expiry, uptime + kKeepFor);
    if (deleted.good_checks < kChecksToLift && uptime < deleted.expiry) {
      // A watch that fails just after a deletion is most often the first sign of the CRD's going.
      const bool lasting = deleted.good_checks == 0 && (deleted.crd_in_doubt || !watch_is_healthy);
      if (lasting && !std::exchange(deleted.announced, true)) kept.push_back(key);
      ++entry;
      continue;
    }
    if (deleted.announced) expired.push_back(key);
    quotas_.Erase(key);
    entry = deleted_.erase(entry);
  }
  if (!kept.empty()) {
    hooks_.warn(absl::StrCat(Names(kept), " vanished, perhaps with the CRD. Such a quota is still ",
                             "enforced until one of its name is back, or for ",
                             absl::FormatDuration(kKeepFor)));
  }
  if (!expired.empty()) hooks_.warn(Names(expired) + " did not come back: no longer enforced");
  return deleted_.size() < before;
}

}  // namespace plimsoll::kube
