#include "quota/accounts.h"

#include "quota/tracker_impl.h"

namespace plimsoll::quota {

std::vector<Account> Accounts::All() const { return tracker_.impl_->CountedBooks().AllAccounts(); }

std::vector<Charge> Accounts::OfNewNode(const kube::Node& node) const {
  return tracker_.impl_->books.ChargesOf(tracker_.impl_->FootprintOfNew(node));
}

std::vector<Charge> Accounts::OfVariant(const Variant& variant) const {
  return tracker_.impl_->books.ChargesOf(tracker_.impl_->FootprintOfNew(variant));
}

std::vector<Charge> Accounts::OfRegisteredNode(std::string_view name) const {
  const auto found = tracker_.impl_->nodes.find(std::string(name));
  if (found == tracker_.impl_->nodes.end()) return {};
  return tracker_.impl_->books.ChargesOf(found->second);
}

std::vector<std::string> Accounts::QuotasOfVariant(const Variant& variant) const {
  return tracker_.impl_->books.QuotasCharged(tracker_.impl_->FootprintOfNew(variant));
}

std::vector<std::string> Accounts::QuotasOfRegisteredNode(std::string_view name) const {
  const auto found = tracker_.impl_->nodes.find(std::string(name));
  if (found == tracker_.impl_->nodes.end()) return {};
  return tracker_.impl_->books.QuotasCharged(found->second);
}

bool Accounts::Precedes(uint32_t account, uint32_t other) const {
  return tracker_.impl_->books.Precedes(account, other);
}

Refusal Accounts::Describe(uint32_t account, Bound bound, int64_t used, int64_t needed) const {
  return tracker_.impl_->books.Describe(account, bound, used, needed);
}

}  // namespace plimsoll::quota
