// Matches many selectors against many objects without trying every pair.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

// Files each selector's entry under labels, one of which any match must have.
template <typename Label, typename Entry>
class EntriesByLabel {
 public:
  using AnyOf = absl::InlinedVector<Label, 2>;

  // `terms` has those labels for each term that needs one. The least crowded are likely the rarest:
  // in "pool=main,rack=7", the rack. Returns the labels that it chose, for Remove.
  AnyOf Add(const Entry& entry, absl::Span<const AnyOf> terms, const Label& otherwise) {
    AnyOf best = {otherwise};
    size_t least = SIZE_MAX;
    for (const AnyOf& term : terms) {
      size_t crowd = 0;
      for (const Label& label : term) crowd += terms.size() > 1 ? At(label).size() : 0;
      if (crowd < std::exchange(least, std::min(least, crowd))) best = term;
    }
    for (const Label& label : best) entries_[label].push_back(entry);
    return best;
  }

  void Remove(const Entry& entry, const AnyOf& labels) {
    for (const Label& label : labels) {
      std::erase(entries_[label], entry);
      if (entries_[label].empty()) entries_.erase(label);
    }
  }

  absl::Span<const Entry> At(const Label& label) const {
    const auto found = entries_.find(label);
    return found == entries_.end() ? absl::Span<const Entry>() : found->second;
  }

 private:
  absl::flat_hash_map<Label, std::vector<Entry>> entries_;
};

// Finds the selectors that match an object.
class SelectorIndex {
 public:
  // `scope` is a namespace, or empty for nodes.
  void Add(const std::string& scope, Selector selector, size_t id);
  // In rising order.
  std::vector<size_t> Matching(const std::string& scope, const Labels& labels) const;

 private:
  struct Entry {
    std::string scope;
    Selector selector;
    size_t id;
  };

  std::vector<Entry> entries_;
  EntriesByLabel<size_t, size_t> by_hash_;  // Of namespace, key and value.
};

// Finds the objects that a selector matches, by their positions in rising order.
class LabelIndex {
 public:
  using Ids = std::vector<uint32_t>;

  // The objects must outlive it.
  explicit LabelIndex(std::vector<const ObjectMeta*> objects);

  Ids Select(const Selector& selector, std::string_view in_namespace) const;
  Ids SelectAnywhere(const Selector& selector) const;

 private:
  Ids Candidates(const Selector& selector, const Ids& otherwise) const;

  std::vector<const ObjectMeta*> objects_;
  Ids all_;
  absl::flat_hash_map<std::string_view, Ids> by_namespace_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>,
                      absl::InlinedVector<uint32_t, 2>>
      by_label_;
};

}  // namespace plimsoll::kube
