#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/shape.h"

namespace plimsoll::autoscaler {

// Finds the shapes that a pod selector matches without trying each one. Results are sorted. Only
// selectors of pods' constraints and of budgets may be asked, since other labels do not split
// shapes.
class ShapeIndex {
 public:
  // `shapes` must outlive it.
  explicit ShapeIndex(const std::vector<Shape>& shapes);

  std::vector<ShapeId> Select(const kube::Selector& selector, std::string_view in_namespace) const;
  std::vector<ShapeId> SelectAnywhere(const kube::Selector& selector) const;

 private:
  std::vector<ShapeId> Candidates(const kube::Selector& selector,
                                  const std::vector<ShapeId>& otherwise) const;

  const std::vector<Shape>& shapes_;
  std::vector<ShapeId> all_;
  absl::flat_hash_map<std::string_view, std::vector<ShapeId>> by_namespace_;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>,
                      absl::InlinedVector<ShapeId, 2>>
      by_label_;
};

}  // namespace plimsoll::autoscaler
