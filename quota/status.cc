#include "quota/status.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace plimsoll::quota {
namespace {

int64_t UsedAt(Stage stage, const UsageTable& usage_table, uint32_t account) {
  const Sum sum = usage_table.UsageOf(account)[static_cast<size_t>(stage)];
  return Saturate(usage_table.LimitOf(account).IsOnPrice() ? sum % kUnknownPrice : sum);
}

kube::Condition Validity(const QuotaRecord& quota) {
  const char* type = quota.alpha ? "Valid" : "cluster-autoscaler.kubernetes.io/valid";
  if (quota.problem.empty()) return {type, "True", "ValidationSucceeded", "The quota is valid"};
  return {type, "False", "ValidationFailed", quota.problem};
}

kube::Condition Reconciled(const QuotaRecord& quota) {
  if (quota.problem.empty()) {
    return {"Reconciled", "True", "ReconciliationSucceeded", "Usage is up to date"};
  }
  return {"Reconciled", "False", "ReconciliationFailed",
          "The quota is invalid, so its lowest readable limits are enforced"};
}

kube::Condition Exceeded(const QuotaRecord& quota, const UsageTable& usage_table,
                         const std::string& unpriced) {
  std::vector<std::string> excesses;
  bool any_hard = false;
  for (const uint32_t account : quota.accounts) {
    const Limit& limit = usage_table.LimitOf(account);
    const int64_t used = UsedAt(Stage::kRegistered, usage_table, account);
    if (used <= limit.soft) continue;
    const bool hard = used > limit.hard;
    any_hard |= hard;
    const std::string& resource = limit.resource.text();
    excesses.push_back(
        absl::StrCat(Printable(resource), " is ", ToQuantity(resource, used).ToString(),
                     ", above the ", hard ? "hard" : "soft", " limit of ",
                     limit.QuantityAt(hard ? Bound::kHard : Bound::kSoft).ToString()));
  }
  if (excesses.empty() && !unpriced.empty()) {
    return {"Exceeded", "Unknown", kPriceUnknown,
            "No price is known for " + unpriced + ", so nothing is added under this quota"};
  }
  if (excesses.empty()) return {"Exceeded", "False", "WithinLimits", "Usage is within every limit"};
  std::sort(excesses.begin(), excesses.end());
  return {"Exceeded", "True", any_hard ? "HardLimitExceeded" : "SoftLimitExceeded",
          absl::StrJoin(excesses, "; ")};
}

}  // namespace

kube::CapacityQuota::Status MakeStatus(const QuotaRecord& quota, const UsageTable& usage_table,
                                       const std::string& unpriced) {
  const bool any_upcoming = std::any_of(
      quota.accounts.begin(), quota.accounts.end(),
      [&](uint32_t account) { return UsedAt(Stage::kUpcoming, usage_table, account) > 0; });
  kube::CapacityQuota::Status status;
  for (const uint32_t account : quota.accounts) {
    const std::string& resource = usage_table.LimitOf(account).resource.text();
    status.used[resource] = ToQuantity(resource, UsedAt(Stage::kRegistered, usage_table, account));
    if (any_upcoming) {
      status.upcoming[resource] =
          ToQuantity(resource, UsedAt(Stage::kUpcoming, usage_table, account));
    }
  }
  status.conditions = {Validity(quota), Reconciled(quota), Exceeded(quota, usage_table, unpriced)};
  for (kube::Condition& condition : status.conditions) {
    condition.observed_generation = quota.generation;
  }
  return status;
}

}  // namespace plimsoll::quota
