#include "autoscaler/quotastatus/quota_audit.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/quotastatus/quota_wire.h"
#include "kube/conditions.h"

namespace plimsoll::autoscaler {
namespace {

constexpr absl::Duration kInterval = absl::Seconds(10);
// A group that cannot be read for a moment must not change the status of all its quotas.
constexpr absl::Duration kGrace = absl::Minutes(1);
constexpr size_t kMostLogLines = 20;

void LogFindings(const std::vector<const IneffectiveQuota*>& news) {
  for (size_t i = 0; i < std::min(news.size(), kMostLogLines); ++i) {
    spdlog::log(news[i]->forbids ? spdlog::level::info : spdlog::level::warn, "{}",
                news[i]->ToString());
  }
  if (news.size() <= kMostLogLines) return;
  spdlog::warn("{} more quotas cannot bind at present: see their condition {}",
               news.size() - kMostLogLines, kIneffectiveCondition);
}

}  // namespace

void QuotaAudit::Forget(const std::string& name) {
  verdicts_.erase(name);
  last_run_ = absl::InfinitePast();
}

void QuotaAudit::Relist() { last_run_ = absl::InfinitePast(); }

bool QuotaAudit::IsDue(absl::Time now) const {
  return absl::AbsDuration(now - last_run_) >= kInterval;
}

std::vector<std::string> QuotaAudit::Run(const QuotaScope& scope, absl::Time now) {
  last_run_ = now;
  const std::vector<IneffectiveQuota> all = FindIneffectiveQuotas(scope);
  absl::flat_hash_map<const kube::CapacityQuota*, const IneffectiveQuota*> findings;
  for (const IneffectiveQuota& found : all) findings[found.quota] = &found;

  std::vector<std::string> changed;
  std::vector<const IneffectiveQuota*> news;
  std::map<std::string, Verdict> before = std::exchange(verdicts_, {});
  for (const kube::CapacityQuota* quota : scope.quotas) {
    const kube::ObjectMeta& meta = quota->meta;
    auto old = before.extract(meta.name);
    const bool known =
        old && old.mapped().uid == meta.uid && old.mapped().generation == meta.generation;
    Verdict& verdict = known ? verdicts_.insert(verdicts_.end(), std::move(old))->second
                             : verdicts_[meta.name] = {meta.uid, meta.generation};
    const auto found = findings.find(quota);
    if (found == findings.end()) {
      if (!known || verdict.condition) changed.push_back(meta.name);
      verdict.condition.reset();
      verdict.fact.clear();
      verdict.last_effective = now;
    } else if (found->second->fact != verdict.fact &&  // The hint alone is not worth a write.
               absl::AbsDuration(now - verdict.last_effective) >= kGrace) {
      verdict.condition = found->second->ToCondition();
      verdict.fact = found->second->fact;
      changed.push_back(meta.name);
      news.push_back(found->second);
    }
  }
  LogFindings(news);
  return changed;
}

void QuotaAudit::Apply(const std::string& name, std::vector<kube::Condition>& conditions,
                       absl::Time now) const {
  const auto verdict = verdicts_.find(name);
  if (verdict == verdicts_.end()) return;
  if (const std::optional<kube::Condition>& condition = verdict->second.condition) {
    SetCondition(*condition, now, conditions);
  } else {
    std::erase_if(conditions, [](const auto& each) { return each.type == kIneffectiveCondition; });
  }
}

}  // namespace plimsoll::autoscaler
