// Picks the few of a cluster's thousands of accounts that can matter to one plan.
#pragma once

#include <cstdint>
#include <vector>

#include "quota/accounts.h"

namespace plimsoll::autoscaler {

struct AccountInReach {
  uint32_t account;
  uint32_t order;  // Where a disruption breaches several, it names the lowest.
};

// Those that have a minimum, or that `most_new_nodes` nodes like some row of `variants` could fill.
// `group_of_row` must not fall. Left out are those that would never be named, since one that counts
// the same nodes refuses whenever they do and comes first. By resource, then by Precedes.
std::vector<AccountInReach> AccountsInReach(const quota::Accounts& accounts,
                                            const std::vector<quota::Account>& all,
                                            quota::ChargeTable& variants,
                                            const std::vector<uint32_t>& group_of_row,
                                            int64_t most_new_nodes);

}  // namespace plimsoll::autoscaler
