// The prices that are known, as against estimated. Limits on the price go by these alone.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "kube/selector_index.h"
#include "plimsoll/autoscaler/cluster_state.h"

namespace plimsoll::autoscaler {

// Finds the first entry of some PriceLists that selects a node. It keeps nothing of the lists.
class PriceIndex {
 public:
  using Values = std::map<std::string, std::set<std::string>, std::less<>>;  // By label key.

  explicit PriceIndex(const std::vector<kube::PriceList>& lists = {});

  bool empty() const { return prices_.empty(); }
  // The labels that entries name.
  const Values& labels() const { return labels_; }
  double dearest() const { return dearest_; }

  // `awaited` is null, or has labels that the node is taken to gain.
  std::optional<double> Of(const kube::Labels& labels, const kube::Labels* awaited = nullptr) const;
  // The most that a new node may cost, if each key in `possible` may take any of those values, and
  // each in `unsure` may also be missing. Nothing if any of those nodes has no price.
  std::optional<double> WorstOf(
      const kube::Labels& labels, const std::vector<std::string>& unsure,
      const std::map<std::string, std::set<std::string>>& possible = {}) const;

 private:
  bool AddExact(const kube::Selector& selector);  // False if it is not of that kind.

  // Entries that give each key one value are found by their keys and then their joined values, so
  // that a long list costs a node no more than a short one.
  std::map<std::vector<std::string>, absl::flat_hash_map<std::string, size_t>> exact_;
  kube::SelectorIndex others_;
  std::vector<std::optional<double>> prices_;
  Values labels_;
  double dearest_ = 0;
};

inline bool IsOwnPrice(const auto& priced) {
  return priced.price_per_hour && priced.price_source == PriceSource::kOwn;
}

// Of a new node. `variant` is null if the group has none.
std::optional<double> KnownPrice(const NodeGroup& group, const NodeVariant* variant);

// A registered node, with its group and the variant that it is most like. Either may be null.
struct NodeInGroup {
  const kube::Node& node;
  const NodeGroup* group = nullptr;
  const NodeVariant* variant = nullptr;
};

// The list's price for the node, unless its group's own outranks it.
std::optional<double> ListedPrice(const PriceIndex& index, const NodeInGroup& member);
std::optional<double> KnownPrice(const PriceIndex& index, const NodeInGroup& member);

void VisitKnownPrices(const PriceIndex& index, const NodeGroup& group,
                      const std::vector<const kube::Node*>& members,
                      absl::FunctionRef<void(const kube::Node&, std::optional<double>)> visit);

// By group, what its members cost together. Nothing for one with a member that has no price.
std::vector<std::optional<double>> KnownPricesOfMembers(const ClusterState& state);

// One for each label key of the lists that no node or variant has, which is likely a slip.
std::vector<std::string> PriceListWarnings(const ClusterState& state);

}  // namespace plimsoll::autoscaler
