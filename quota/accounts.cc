#include "quota/accounts.h"

#include "quota/tracker_impl.h"

namespace plimsoll::quota {

std::vector<Account> Accounts::All() const {
  return tracker_.impl_->CountedUsageTable().AllAccounts();
}

std::string Accounts::FirstUnpriced(uint32_t account) const {
  return tracker_.impl_->FirstUnpriced(account, /*worst_case=*/true);
}

std::vector<Charge> Accounts::OfVariant(const Variant& variant) const {
  return tracker_.impl_->usage_table.ChargesOf(tracker_.impl_->ChargeOfNewNode(variant));
}

std::vector<Charge> Accounts::OfRegisteredNode(std::string_view name) const {
  const auto found = tracker_.impl_->nodes.find(std::string(name));
  if (found == tracker_.impl_->nodes.end()) return {};
  return tracker_.impl_->usage_table.ChargesOf(found->second);
}

std::vector<std::string> Accounts::QuotasOfVariant(const Variant& variant) const {
  return tracker_.impl_->usage_table.QuotasCharged(tracker_.impl_->ChargeOfNewNode(variant));
}

std::vector<std::string> Accounts::QuotasOfRegisteredNode(std::string_view name) const {
  const auto found = tracker_.impl_->nodes.find(std::string(name));
  if (found == tracker_.impl_->nodes.end()) return {};
  return tracker_.impl_->usage_table.QuotasCharged(found->second);
}

bool Accounts::Precedes(uint32_t account, uint32_t other) const {
  return tracker_.impl_->usage_table.Precedes(account, other);
}

Refusal Accounts::Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const {
  return tracker_.impl_->usage_table.Describe(account, bound, used, needed);
}

}  // namespace plimsoll::quota
