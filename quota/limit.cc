#include "quota/limit.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/well_known.h"
#include "quota/amount.h"

namespace plimsoll::quota {
namespace {

// A limit too large to count still refuses a sum that is too large to count.
int64_t LimitAmount(std::string_view resource, int64_t units) {
  const Sum amount = Sum(std::max<int64_t>(units, 0)) * (resource == kube::kCpu ? 1000 : 1);
  return std::min(Saturate(amount), kUnlimited - 1);
}

void Report(Rules& rules, std::string problem) {
  if (rules.problem.empty()) rules.problem = std::move(problem);
}

int64_t ReadLimit(const char* kind, std::string_view resource, const kube::Quantity& written,
                  Rules& rules) {
  if (resource == kube::kPricePerHour && !written.IsNegative()) {
    const int64_t amount = written.MicroValue();
    return std::min(amount - (kube::Quantity::FromMicro(amount) > written ? 1 : 0),
                    kUnknownPrice - 1);
  }
  const bool whole = written.IsWhole();
  if (written.IsNegative() || !whole) {
    Report(rules, absl::StrCat("the ", kind, " limit on ", Printable(resource), " is ",
                               written.ToString(), ", but must be whole and not negative"));
  }
  if (written.IsNegative()) return 0;
  return LimitAmount(resource, written.Value() - (whole ? 0 : 1));
}

}  // namespace

kube::Quantity Limit::QuantityAt(Bound bound) const {
  if (IsOnPrice()) return kube::Quantity::FromMicro(At(bound));
  const kube::Quantity::Format format = bound == Bound::kSoft ? soft_format : hard_format;
  return resource.text() == kube::kCpu ? kube::Quantity::FromMilli(At(bound), format)
                                       : kube::Quantity::FromValue(At(bound), format);
}

Rules RulesOf(const kube::CapacityQuota& quota, SymbolTable& symbols) {
  Rules rules{.problem = quota.problem};
  for (const kube::Requirement& requirement : quota.selector.requirements) {
    if (const absl::Status valid = kube::Validate(requirement); valid.ok()) {
      rules.requirements.push_back(&requirement);
    } else {
      Report(rules, absl::StrCat("the selector is invalid: ", valid.message()));
    }
  }

  for (const auto& [resource, written] : quota.hard) {
    const int64_t hard = ReadLimit("hard", resource, written, rules);
    Limit limit{symbols.Intern(resource), hard, hard, 0, written.format(), written.format()};
    if (const auto soft = quota.soft.find(resource); soft != quota.soft.end()) {
      limit.soft = std::min(hard, ReadLimit("soft", resource, soft->second, rules));
      if (limit.soft < hard) limit.soft_format = soft->second.format();
      if (soft->second > written) {
        Report(rules,
               absl::StrCat("the soft limit on ", Printable(resource), " is above the hard limit"));
      }
    }
    rules.limits.push_back(std::move(limit));
  }
  for (const auto& [resource, written] : quota.soft) {
    if (quota.hard.contains(resource)) continue;
    rules.limits.push_back({.resource = symbols.Intern(resource),
                            .soft = ReadLimit("soft", resource, written, rules),
                            .soft_format = written.format()});
  }
  for (Limit& limit : rules.limits) limit.exempt = quota.exempt;
  return rules;
}

Limits LimitsOf(const Totals& totals, SymbolTable& symbols) {
  Limits limits;
  const auto add = [&](std::string_view resource, const Totals::Range& range) {
    if (range.min <= 0 && !range.max) return;
    limits.push_back({.resource = symbols.Intern(resource),
                      .soft = range.max ? LimitAmount(resource, *range.max) : kUnlimited,
                      .minimum = LimitAmount(resource, range.min),
                      .soft_format = ToQuantity(resource, 0).format()});
  };
  add(kube::kNodes, {.max = totals.max_nodes});
  add(kube::kCpu, totals.cores);
  add(kube::kMemory, totals.memory_bytes);
  for (const auto& [type, range] : totals.gpus) add(type, range);
  return limits;
}

}  // namespace plimsoll::quota
