// All that quotas see of a node: the labels that select it and the amounts that it is charged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/quota/tracker.h"
#include "quota/symbol.h"

namespace plimsoll::quota {

struct Label {
  Symbol key;
  Symbol value;  // Null for a new node's host name, which no selector can know.

  bool operator==(const Label&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Label& label) {
    return H::combine(std::move(state), label.key, label.value);
  }
};

// A node's own labels, then those of its template that it has yet to report. A selector charges the
// node if it matches either the first part or the whole, or with `any_subset` anything between.
struct LabelSet {
  std::vector<Label> all;
  size_t own_count = 0;
  bool any_subset = false;  // Only while the node's kind is not known.

  absl::Span<const Label> own() const { return {all.data(), own_count}; }
  bool awaits_labels() const { return own_count < all.size(); }

  bool operator==(const LabelSet&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const LabelSet& labels) {
    return H::combine(std::move(state), labels.all, labels.own_count, labels.any_subset);
  }
};

// The column of the usage table that a node is counted in.
enum class Stage : uint8_t { kRegistered, kUpcoming, kReserved };
inline constexpr size_t kStageCount = 3;

struct NodeCharge {
  LabelSet labels;
  // Each resource that the node names, at zero if it has none or is exempt.
  std::vector<std::pair<Symbol, int64_t>> amounts;
  Stage stage = Stage::kRegistered;

  int64_t AmountOf(const Symbol& resource) const;
  // Makes this stand for `count` such nodes together. Zero exempts it.
  void Multiply(int64_t count);

  bool operator==(const NodeCharge&) const = default;
};

// Nodes whose kind is not known yet.
struct UncertainCharge {
  std::vector<NodeCharge> likely;    // Together they stand for the nodes.
  std::vector<NodeCharge> possible;  // Each stands for all of the nodes.
  // At kRegistered the one likely charge is in the usage table already, as any node's is.
  Stage stage = Stage::kUpcoming;
};

NodeCharge RegisteredNodeCharge(const kube::Node& node, const kube::Node* group_template,
                                std::optional<double> price_per_hour, const TrackerOptions& options,
                                SymbolTable& symbols);

// One node that does not exist yet, at Stage::kUpcoming.
NodeCharge NewNodeCharge(const Variant& variant, const TrackerOptions& options,
                         SymbolTable& symbols);
UncertainCharge NewUncertainCharge(const UncertainNodes& nodes, const TrackerOptions& options,
                                   SymbolTable& symbols);

}  // namespace plimsoll::quota
