#include "autoscaler/scheduling/shape_index.h"

#include <algorithm>
#include <string>

namespace plimsoll::autoscaler {

ShapeIndex::ShapeIndex(const std::vector<Shape>& shapes) : shapes_(shapes) {
  by_label_.reserve(shapes.size());
  for (ShapeId id = 0; id < shapes.size(); ++id) {
    const kube::ObjectMeta& meta = shapes[id].pod->meta;
    all_.push_back(id);
    by_namespace_[meta.namespace_name].push_back(id);
    for (const auto& [key, value] : meta.labels) by_label_[{key, value}].push_back(id);
  }
}

std::vector<ShapeId> ShapeIndex::Candidates(const kube::Selector& selector,
                                            const std::vector<ShapeId>& otherwise) const {
  const kube::Requirement* narrowest = nullptr;
  size_t fewest = otherwise.size();
  for (const kube::Requirement& requirement : selector.requirements) {
    if (requirement.op != kube::Requirement::Operator::kIn) continue;
    size_t count = 0;
    for (const std::string& value : requirement.values) {
      const auto entry = by_label_.find({requirement.key, value});
      if (entry != by_label_.end()) count += entry->second.size();
    }
    if (count < fewest) {
      fewest = count;
      narrowest = &requirement;
    }
  }
  if (narrowest == nullptr) return otherwise;

  std::vector<ShapeId> ids;
  for (const std::string& value : narrowest->values) {
    const auto entry = by_label_.find({narrowest->key, value});
    if (entry != by_label_.end()) ids.insert(ids.end(), entry->second.begin(), entry->second.end());
  }
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::vector<ShapeId> ShapeIndex::Select(const kube::Selector& selector,
                                        std::string_view in_namespace) const {
  const auto neighbours = by_namespace_.find(in_namespace);
  if (neighbours == by_namespace_.end()) return {};
  std::vector<ShapeId> ids = Candidates(selector, neighbours->second);
  std::erase_if(ids, [&](ShapeId id) {
    const kube::ObjectMeta& meta = shapes_[id].pod->meta;
    return meta.namespace_name != in_namespace || !kube::Matches(selector, meta.labels);
  });
  return ids;
}

std::vector<ShapeId> ShapeIndex::SelectAnywhere(const kube::Selector& selector) const {
  std::vector<ShapeId> ids = Candidates(selector, all_);
  std::erase_if(ids,
                [&](ShapeId id) { return !kube::Matches(selector, shapes_[id].pod->meta.labels); });
  return ids;
}

}  // namespace plimsoll::autoscaler
