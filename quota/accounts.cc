#include "quota/accounts.h"

#include <utility>

#include "base/lookup.h"
#include "base/text.h"
#include "quota/charge_table.h"
#include "quota/tracker_impl.h"

namespace plimsoll::quota {

std::vector<Account> Accounts::All() const {
  return tracker_.impl_->CountedUsageTable().AllAccounts();
}

std::string Accounts::FirstUnpriced(uint32_t account) const {
  return tracker_.impl_->FirstUnpriced(account, /*worst_case=*/true);
}

ChargeTable Accounts::OfVariants(const std::vector<Variant>& variants) const {
  std::vector<NodeCharge> owned(variants.size());
  std::vector<const NodeCharge*> rows(variants.size());
  for (size_t i = 0; i < variants.size(); ++i)
    rows[i] = &(owned[i] = tracker_.impl_->ChargeOfNewNode(variants[i]));
  return {tracker_.impl_->usage_table, std::move(rows), std::move(owned)};
}

ChargeTable Accounts::OfRegisteredNodes(const std::vector<std::string_view>& names) const {
  std::vector<NodeCharge> nothing(1);
  std::vector<const NodeCharge*> rows;
  rows.reserve(names.size());
  for (const std::string_view name : names) {
    const NodeCharge* found = FindOrNull(tracker_.impl_->nodes, ToAbsl(name));
    rows.push_back(found == nullptr ? nothing.data() : found);
  }
  return {tracker_.impl_->usage_table, std::move(rows), std::move(nothing)};
}

std::vector<std::string> Accounts::QuotasOfVariant(const Variant& variant) const {
  return tracker_.impl_->usage_table.QuotasCharged(tracker_.impl_->ChargeOfNewNode(variant));
}

std::vector<std::string> Accounts::QuotasOfRegisteredNode(std::string_view name) const {
  const auto found = tracker_.impl_->nodes.find(std::string(name));
  if (found == tracker_.impl_->nodes.end()) return {};
  return tracker_.impl_->usage_table.QuotasCharged(found->second);
}

const std::string& Accounts::ResourceOf(uint32_t account) const {
  return tracker_.impl_->usage_table.LimitOf(account).resource.text();
}

bool Accounts::Precedes(uint32_t account, uint32_t other) const {
  return tracker_.impl_->usage_table.Precedes(account, other);
}

Refusal Accounts::Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const {
  return tracker_.impl_->usage_table.Describe(account, bound, used, needed);
}

}  // namespace plimsoll::quota
