#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/groups/quota_warnings.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::autoscaler {

// Follows which quotas cannot bind, logs each once, and keeps their condition from changing with
// every node that comes or goes. Not thread-safe.
class QuotaAudit {
 public:
  // Call it when a quota is created, edited or deleted.
  void Forget(const std::string& name);

  bool IsDue(absl::Time now) const;
  // Returns the names of the quotas whose condition may have changed.
  std::vector<std::string> Run(const QuotaScope& scope, absl::Time now);

  // Adds, replaces or removes the condition. Until the quota has been looked at, what is stored
  // stands.
  void Apply(const std::string& name, std::vector<kube::Condition>& conditions,
             absl::Time now) const;

  // Call it when all quotas have been listed again.
  void Relist();

 private:
  struct Verdict {
    std::string uid;
    int64_t generation = 0;
    std::optional<kube::Condition> condition;
    std::string fact;
    absl::Time last_effective = absl::InfinitePast();
  };

  std::map<std::string, Verdict> verdicts_;
  absl::Time last_run_ = absl::InfinitePast();
};

}  // namespace plimsoll::autoscaler
