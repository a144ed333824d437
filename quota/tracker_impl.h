#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "plimsoll/quota/tracker.h"
#include "quota/books.h"
#include "quota/census.h"
#include "quota/footprint.h"
#include "quota/status.h"
#include "quota/symbol.h"

namespace plimsoll::quota {

// Holds what a tracker was told, and keeps the books in step with it.
class Tracker::Impl {
 public:
  template <typename Key>
  using Footprints = absl::flat_hash_map<Key, Footprint>;
  template <typename Key>
  using Prospects = absl::flat_hash_map<Key, Prospect>;

  explicit Impl(TrackerOptions tracker_options) : options(std::move(tracker_options)) {}

  template <typename Key>
  void Put(Footprints<Key>& table, const Key& key, Footprint footprint) {
    const auto [entry, is_new] = table.try_emplace(key);
    // Most node events are heartbeats.
    if (!is_new && entry->second == footprint) return;
    census_.reset();
    if (!is_new) books.Unpost(entry->second);
    entry->second = std::move(footprint);
    books.Post(entry->second);
  }

  template <typename Key>
  void Drop(Footprints<Key>& table, const Key& key) {
    const auto entry = table.find(key);
    if (entry == table.end()) return;
    census_.reset();
    books.Unpost(entry->second);
    table.erase(entry);
  }

  template <typename Key>
  void Put(Prospects<Key>& table, const Key& key, Prospect prospect) {
    Drop(table, key);
    books.Post(table[key] = std::move(prospect));
  }

  template <typename Key>
  void Drop(Prospects<Key>& table, const Key& key) {
    if (table.empty()) return;
    if (const auto entry = table.extract(key)) books.Unpost(entry.mapped());
  }

  template <typename NodeOrVariant>
  Footprint FootprintOfNew(const NodeOrVariant& node) {
    return NewFootprint(node, options.gpu_label, symbols);
  }
  std::vector<const Footprint*> AllFootprints() const;
  std::vector<const Prospect*> AllProspects() const;

  // The books, fit to be read.
  Books& CountedBooks();

  const TrackerOptions options;
  SymbolTable symbols;  // Before all that holds a symbol.
  Books books;
  absl::node_hash_map<std::string, QuotaRecord> quotas;  // Accounts point at the names.
  Footprints<std::string> nodes;
  Footprints<std::string> upcoming;  // By group.
  Footprints<RequestId> requests;
  Prospects<std::string> uncertain_nodes;  // Each is among `nodes` too.
  Prospects<std::string> uncertain_upcoming;
  Prospects<RequestId> uncertain_requests;
  uint64_t last_request = 0;

 private:
  std::optional<Census> census_;  // Serves every new quota until a node changes.
};

}  // namespace plimsoll::quota
