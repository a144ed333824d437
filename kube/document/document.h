#pragma once

#include <simdjson.h>

#include <cstdint>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "kube/document/field.h"

namespace plimsoll::kube {

// One parsed JSON value being decoded: the way to each field that has been read, so that a path is
// put into words only for a failure, and the first such failure. Not thread-safe.
class Document {
 public:
  // Starts on `root`, and forgets the value before it. `item` is its place in a List.
  Field Open(simdjson::dom::element root, Origin origin, std::optional<size_t> item = std::nullopt);

  const absl::Status& status() const { return status_; }

 private:
  friend class Field;

  struct Node {
    Node(simdjson::dom::element element, std::string_view name, uint32_t above, uint32_t place)
        : value(element), key(name), type(element.type()), parent(above), index(place) {}

    simdjson::dom::element value;
    std::string_view key;  // Has no data for the item of a list.
    simdjson::dom::element_type type;
    uint32_t parent;
    uint32_t index;
    uint32_t first_child = 0;  // 0 until the children are listed, side by side.
    uint32_t children = 0;
  };

  struct Object {
    uint32_t node;
    std::string_view kind;
  };

  FieldRange Children(uint32_t parent) {
    if (nodes_[parent].first_child == 0) ListChildren(parent);
    return {this, nodes_[parent].first_child, nodes_[parent].children};
  }
  void ListChildren(uint32_t parent);
  std::string Path(Field field, uint32_t from) const;
  std::string Location(Field field);
  void Fail(Field field, std::string_view message);

  Origin origin_;
  std::optional<size_t> item_;
  std::vector<Node> nodes_;
  std::vector<Object> objects_;           // Those being decoded, the innermost last.
  std::forward_list<std::string> texts_;  // Of numbers that were read as text.
  int failures_ = 0;
  std::string problem_;
  absl::Status status_;
};

}  // namespace plimsoll::kube
