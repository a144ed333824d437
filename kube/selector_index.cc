#include "kube/selector_index.h"

#include <tuple>

#include "absl/hash/hash.h"
#include "base/lookup.h"

namespace plimsoll::kube {
namespace {

// Labels that share a hash only bring a selector that is then tried in vain.
size_t HashOf(std::string_view scope, std::string_view key, std::string_view value) {
  const std::tuple label(scope, key, value);
  return absl::Hash<std::remove_const_t<decltype(label)>>()(label);
}

}  // namespace

void SelectorIndex::Add(const std::string& scope, Selector selector, size_t id) {
  std::vector<decltype(by_hash_)::AnyOf> terms;
  for (const Requirement& term : selector.requirements) {
    if (term.op != Requirement::Operator::kIn) continue;
    terms.emplace_back();
    for (const std::string& value : term.values)
      terms.back().push_back(HashOf(scope, term.key, value));
  }
  by_hash_.Add(entries_.size(), terms, HashOf(scope, "", ""));
  entries_.push_back({scope, std::move(selector), id});
}

std::vector<size_t> SelectorIndex::Matching(const std::string& scope, const Labels& labels) const {
  std::vector<size_t> ids;
  if (entries_.empty()) return ids;
  const auto try_label = [&](std::string_view key, std::string_view value) {
    for (const size_t position : by_hash_.At(HashOf(scope, key, value))) {
      const Entry& entry = entries_[position];
      if (entry.scope == scope && Matches(entry.selector, labels)) ids.push_back(entry.id);
    }
  };
  try_label("", "");
  for (const auto& [key, value] : labels) try_label(key, value);
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

LabelIndex::LabelIndex(std::vector<const ObjectMeta*> objects) : objects_(std::move(objects)) {
  for (uint32_t id = 0; id < objects_.size(); ++id) {
    all_.push_back(id);
    by_namespace_[objects_[id]->namespace_name].push_back(id);
    for (const auto& [key, value] : objects_[id]->labels) by_label_[{key, value}].push_back(id);
  }
}

LabelIndex::Ids LabelIndex::Candidates(const Selector& selector, const Ids& otherwise) const {
  const Requirement* narrowest = nullptr;
  size_t fewest = otherwise.size();
  for (const Requirement& requirement : selector.requirements) {
    if (requirement.op != Requirement::Operator::kIn) continue;
    size_t count = 0;
    for (const std::string& value : requirement.values) {
      if (auto* entry = FindOrNull(by_label_, {requirement.key, value})) count += entry->size();
    }
    if (count < fewest) {
      fewest = count;
      narrowest = &requirement;
    }
  }
  if (narrowest == nullptr) return otherwise;

  Ids ids;
  for (const std::string& value : narrowest->values) {
    if (auto* more = FindOrNull(by_label_, {narrowest->key, value}))
      ids.insert(ids.end(), more->begin(), more->end());
  }
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

LabelIndex::Ids LabelIndex::Select(const Selector& selector, std::string_view in_namespace) const {
  const auto neighbours = by_namespace_.find(in_namespace);
  if (neighbours == by_namespace_.end()) return {};
  Ids ids = Candidates(selector, neighbours->second);
  std::erase_if(ids, [&](uint32_t id) {
    const ObjectMeta& meta = *objects_[id];
    return meta.namespace_name != in_namespace || !Matches(selector, meta.labels);
  });
  return ids;
}

LabelIndex::Ids LabelIndex::SelectAnywhere(const Selector& selector) const {
  Ids ids = Candidates(selector, all_);
  std::erase_if(ids, [&](uint32_t id) { return !Matches(selector, objects_[id]->labels); });
  return ids;
}

}  // namespace plimsoll::kube
