#include "kube/document/document.h"

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

std::string MetadataText(simdjson::dom::element object, std::string_view key) {
  std::string_view text;
  return object["metadata"][key].get(text) == simdjson::SUCCESS ? Printable(text) : "";
}

}  // namespace

Field Document::Open(simdjson::dom::element root, Origin origin, std::optional<size_t> item) {
  origin_ = origin;
  item_ = item;
  nodes_.clear();
  nodes_.emplace_back(root, std::string_view(), 0, 0);
  objects_.clear();
  texts_.clear();
  failures_ = 0;
  problem_.clear();
  status_ = absl::OkStatus();
  return {this, 0};
}

// Flattened, since the calls that add a node would cost more than the adding.
[[gnu::flatten]] void Document::ListChildren(uint32_t parent) {
  const auto first = static_cast<uint32_t>(nodes_.size());
  const simdjson::dom::element value = nodes_[parent].value;
  if (simdjson::dom::object members; value.get(members) == simdjson::SUCCESS) {
    for (auto member = members.begin(), end = members.end(); member != end; ++member) {
      nodes_.emplace_back(member.value(), member.key(), parent, 0);
    }
  } else if (simdjson::dom::array items; value.get(items) == simdjson::SUCCESS) {
    uint32_t index = 0;
    for (const simdjson::dom::element item : items) {
      if (!item.is_null() || origin_.is_settings)
        nodes_.emplace_back(item, std::string_view(), parent, index);
      ++index;
    }
  }
  nodes_[parent].first_child = first;
  nodes_[parent].children = static_cast<uint32_t>(nodes_.size()) - first;
}

std::string Document::Path(Field field, uint32_t from) const {
  std::string path = field.missing_key_.empty() ? "" : '.' + Printable(field.missing_key_);
  for (uint32_t at = field.node_; at > from; at = nodes_[at].parent) {
    const Node& node = nodes_[at];
    path.insert(0, node.key.data() == nullptr ? absl::StrCat("[", node.index, "]")
                                              : '.' + Printable(node.key));
  }
  return path.starts_with('.') ? path.substr(1) : path;
}

std::string Document::Location(Field field) {
  std::string location(origin_.source);
  const auto append = [&](const std::string& part) {
    if (!part.empty()) absl::StrAppend(&location, ": ", part);
  };
  const Object object = objects_.empty() ? Object{} : objects_.back();
  const std::string name = MetadataText(nodes_[object.node].value, "name");
  if (object.kind.empty() || name.empty()) {
    if (origin_.line > 0) append(absl::StrCat("line ", origin_.line));
    // The same, whether a list was parsed whole or an item at a time.
    const std::string path = Path({this, object.node}, 0);
    const bool indexed = path.starts_with('[');
    const std::string list = item_ ? absl::StrCat("items[", *item_, "]") : indexed ? "items" : "";
    append(absl::StrCat(list, list.empty() || path.empty() || indexed ? "" : ".", path));
    append(Printable(object.kind));
  } else {
    const std::string scope = MetadataText(nodes_[object.node].value, "namespace");
    append(absl::StrCat(Printable(object.kind), "/", scope, scope.empty() ? "" : "/", name));
  }
  append(Path(field, object.node));
  return location;
}

void Document::Fail(Field field, std::string_view message) {
  if (failures_++ > 0) return;
  const uint32_t object = objects_.empty() ? 0 : objects_.back().node;
  problem_ = absl::StrCat(Path(field, object), ": ", ToAbsl(message));
  status_ = absl::InvalidArgumentError(absl::StrCat(Location(field), ": ", ToAbsl(message)));
}

}  // namespace plimsoll::kube
