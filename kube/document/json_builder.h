#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"

namespace plimsoll::kube {

// What anchors, aliases and merges have copied.
struct Copied {
  size_t bytes = 0;
  size_t values = 0;
};

// Writes a YAML document as JSON. A member that another overrides is blanked where it stands, so
// no text moves, however deep it lies. An anchor may be empty. An error does not say where.
class JsonBuilder {
 public:
  JsonBuilder(Copied& copied, bool is_settings) : copied_(copied), is_settings_(is_settings) {}

  // Only a `plain` scalar, which has no quotes, can be null or the merge key.
  absl::Status AddScalar(std::string_view text, bool plain, std::string_view anchor);
  absl::Status AddAlias(std::string_view anchor);
  absl::Status OpenList(std::string_view anchor);
  absl::Status OpenMapping(std::string_view anchor);
  absl::Status Close();

  size_t depth() const { return open_.size(); }
  // Whether the next value is a whole document, or an item of a document that is a list or a List.
  bool IsBetweenObjects() const;

  std::string TakeDocument();

 private:
  enum class Type : uint8_t { kScalar, kList, kMapping };

  // "key":value and then one byte, for a comma. Offsets are from the start of the document.
  struct Member {
    size_t begin = 0;
    size_t key_size = 0;
    size_t end = 0;
    bool merged = false;
  };

  // Its text runs from `begin` to the end of what has been written.
  struct Value {
    Type type = Type::kScalar;
    size_t begin = 0;
    size_t values_before = 0;
    std::vector<Member> members;
  };

  struct Collection {
    Value value;
    std::string anchor;
    std::optional<Member> member;  // The one whose key has been written.
    bool merges_next = false;      // After the key <<.
    bool merges_all = false;       // A list after that key, which is written as one mapping.
  };

  struct Anchored {
    Value value;
    std::string json;
    size_t values = 0;
  };

  bool ExpectsKey() const;
  std::string_view KeyOf(const Member& member) const;
  absl::Status Open(Type type, std::string_view anchor, bool merges_all);
  absl::Status DropOverridden(std::vector<Member>& members);
  absl::Status Charge(const Copied& more);
  absl::Status Add(Value value, std::string_view anchor);
  absl::Status Merge(const Value& value, Collection& parent);

  Copied& copied_;
  const bool is_settings_;  // See settings.h.
  std::string json_;
  size_t values_ = 0;
  std::vector<Collection> open_;
  absl::flat_hash_map<std::string, Anchored> anchors_;
};

}  // namespace plimsoll::kube
