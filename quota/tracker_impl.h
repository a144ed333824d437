#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "plimsoll/quota/tracker.h"
#include "quota/bulk_counter.h"
#include "quota/node_charge.h"
#include "quota/status.h"
#include "quota/symbol.h"
#include "quota/usage_table.h"

namespace plimsoll::quota {

// Holds what a tracker was told, and keeps the usage table in step with it.
class Tracker::Impl {
 public:
  template <typename Key>
  using NodeCharges = absl::flat_hash_map<Key, NodeCharge>;
  template <typename Key>
  using UncertainCharges = absl::flat_hash_map<Key, UncertainCharge>;

  explicit Impl(TrackerOptions tracker_options) : options(std::move(tracker_options)) {}

  template <typename Key>
  void Put(NodeCharges<Key>& table, const Key& key, NodeCharge node_charge) {
    const auto [entry, is_new] = table.try_emplace(key);
    // Most node events are heartbeats.
    if (!is_new && entry->second == node_charge) return;
    bulk_counter_.reset();
    if (!is_new) usage_table.RemoveCharge(entry->second);
    entry->second = std::move(node_charge);
    usage_table.AddCharge(entry->second);
  }

  template <typename Key>
  void Drop(NodeCharges<Key>& table, const Key& key) {
    const auto entry = table.find(key);
    if (entry == table.end()) return;
    bulk_counter_.reset();
    usage_table.RemoveCharge(entry->second);
    table.erase(entry);
  }

  template <typename Key>
  void Put(UncertainCharges<Key>& table, const Key& key, UncertainCharge uncertain) {
    Drop(table, key);
    usage_table.AddCharge(table[key] = std::move(uncertain));
  }

  template <typename Key>
  void Drop(UncertainCharges<Key>& table, const Key& key) {
    if (table.empty()) return;
    if (const auto entry = table.extract(key)) usage_table.RemoveCharge(entry.mapped());
  }

  NodeCharge ChargeOfNewNode(const Variant& variant) {
    return NewNodeCharge(variant, options, symbols);
  }
  std::vector<const NodeCharge*> AllNodeCharges() const;
  std::vector<const UncertainCharge*> AllUncertainCharges() const;

  // The first by name of what an account on the price counts and that has none, such as "node a".
  // Empty if there is none. With `worst_case`, variants that may come are looked at too.
  std::string FirstUnpriced(uint32_t account, bool worst_case);
  // Says what has no known price, if that is why the limit refuses.
  Refusal NamingUnpriced(Refusal refusal);

  // The usage table, with any new limits counted.
  UsageTable& CountedUsageTable();

  const TrackerOptions options;
  SymbolTable symbols;  // Before all that holds a symbol.
  UsageTable usage_table;
  absl::node_hash_map<std::string, QuotaRecord> quotas;  // Accounts point at the names.
  NodeCharges<std::string> nodes;
  NodeCharges<std::string> upcoming;  // By group.
  NodeCharges<RequestId> requests;
  UncertainCharges<std::string> uncertain_nodes;  // Each is among `nodes` too.
  UncertainCharges<std::string> uncertain_upcoming;
  UncertainCharges<RequestId> uncertain_requests;
  uint64_t last_request = 0;

 private:
  // Serves every new quota until a node changes, or a selector reads a new key.
  std::optional<BulkCounter> bulk_counter_;
  uint64_t keys_indexed_ = 0;
};

}  // namespace plimsoll::quota
