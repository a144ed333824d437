#include "autoscaler/model/accounts_in_reach.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "quota/charge_table.h"

namespace plimsoll::autoscaler {
namespace {

// Marks each account whose soft or hard limit is below all before it that are checked for the same
// launches on the same counter.
void MarkNewLows(const std::vector<AccountInReach>& in_order,
                 const std::vector<quota::Account>& all, std::vector<bool>& marked) {
  absl::flat_hash_map<uint32_t, std::vector<quota::Account>> lows_by_counter;
  for (const AccountInReach& each : in_order) {
    const quota::Account& account = all[each.account];
    std::vector<quota::Account>& lows = lows_by_counter[account.counter];
    auto low = absl::c_find_if(lows, [&](const auto& a) { return a.exempt == account.exempt; });
    if (low == lows.end()) low = lows.insert(low, {.exempt = account.exempt});
    if (account.soft < low->soft || account.hard < low->hard) marked[each.account] = true;
    low->soft = std::min(low->soft, account.soft);
    low->hard = std::min(low->hard, account.hard);
  }
}

}  // namespace

std::vector<AccountInReach> AccountsInReach(const quota::Accounts& accounts,
                                            const std::vector<quota::Account>& all,
                                            quota::ChargeTable& variants,
                                            const std::vector<uint32_t>& group_of_row,
                                            int64_t most_new_nodes) {
  // Those with a minimum come first, and the rest by the first group that could fill them.
  std::vector<AccountInReach> found;
  std::vector<bool> needed(all.size());
  for (uint32_t id = 0; id < all.size(); ++id) {
    const quota::Account& account = all[id];
    if (account.minimum > 0) {
      found.push_back({id, 0});
      needed[id] = true;
    } else if (account.soft != quota::kUnlimited) {
      const int64_t room = std::max<int64_t>(account.soft - account.worst, 0);
      const std::optional<size_t> row = variants.FirstRowOver(id, room / (most_new_nodes + 1));
      if (row) found.push_back({id, group_of_row[*row] + 1});
    }
  }
  absl::c_stable_sort(found, [](AccountInReach a, AccountInReach b) { return a.order < b.order; });
  for (uint32_t i = 0; i < found.size(); ++i) found[i].order = i;
  MarkNewLows(found, all, needed);

  absl::c_sort(found, [&](AccountInReach a, AccountInReach b) {
    const int order = accounts.ResourceOf(a.account).compare(accounts.ResourceOf(b.account));
    return order != 0 ? order < 0 : accounts.Precedes(a.account, b.account);
  });
  MarkNewLows(found, all, needed);
  std::erase_if(found, [&](AccountInReach each) { return !needed[each.account]; });
  return found;
}

}  // namespace plimsoll::autoscaler
