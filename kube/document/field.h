#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "plimsoll/kube/quantity.h"

namespace plimsoll::kube {

class Document;
class FieldRange;

// A value in a Document, or the place where one is absent. Null counts as absent, and so does
// everything below an absent field. Cheap to copy, and valid as long as its Document.
//
// A read that finds the wrong thing calls Invalid() and returns an empty value, so a decoder reads
// straight through and its caller asks the Document for the first failure.
class Field {
 public:
  using Words = std::initializer_list<std::string_view>;

  explicit operator bool() const { return missing_key_.empty() && !IsNull(); }
  bool IsList() const;
  bool IsMapping() const;

  // `key` must outlive the result.
  Field operator[](std::string_view key) const {
    if (!missing_key_.empty()) return *this;
    const uint32_t member = FindMember(key);
    return member == 0 ? Field(document_, node_, key) : Field(document_, member);
  }
  // Members include those that are null, and items do not, except in Settings.
  FieldRange Members() const;
  FieldRange Items() const;
  // For a list that may be longer than most, since the work on it is linear.
  FieldRange Items(size_t most) const;
  std::string_view key() const;

  // Items() for a list of whole objects, in memory that does not grow with the list. `visit` may
  // read only its item, and keep no Field.
  void ForEachObject(absl::FunctionRef<void(Field)> visit) const;

  // Any scalar as text, since YAML does not need quotes. Likewise, the readers below take text.
  std::string_view Text() const { return missing_key_.empty() ? OwnText() : std::string_view(); }
  // For a name or a label. Fails on a JSON number whose digits are lost, such as 1.10.
  std::string String() const;
  // The value and all below it.
  std::string Json() const;
  bool Bool() const;
  std::optional<int64_t> Int64(int64_t least = std::numeric_limits<int64_t>::min(),
                               int64_t most = std::numeric_limits<int64_t>::max()) const;
  std::optional<int32_t> Int32(int32_t least = std::numeric_limits<int32_t>::min()) const;
  std::optional<double> Number() const;
  std::optional<absl::Time> Time() const;
  // A quantity that is not negative.
  std::optional<Quantity> Amount() const;
  // The index of the text among `choices`. Empty text is absent.
  std::optional<int> OneOf(Words choices) const;

  // Fails if absent or empty text.
  Field Required() const;
  // Fails on a member that is not in `known`. A whole object may keep anchors under "x-" keys.
  void RejectUnknown(Words known) const;
  // Fails on a member that is not in `known` but is spelt much like one that is, and on a
  // known one that is repeated.
  void RejectMisspelt(Words known) const;
  // Fails on a member that is in `strays`, and says that it belongs under `home`.
  void RejectMisplaced(Words strays, std::string_view home) const;
  // Text(), which fails if it is not in `known` but is spelt much like a word that is.
  std::string_view TextUnlessMisspelt(Words known) const;

  // Makes failures below this field name it as an object. `kind` must outlive the Document's use.
  void MarkAsObject(std::string_view kind) const;

  // Records a failure, which reads "FILE: KIND/NAME: PATH: message".
  void Invalid(std::string_view message) const;
  // "FILE: KIND/NAME: PATH".
  std::string Location() const;
  // The file alone.
  std::string Source() const;
  // The namespace of an object that names none.
  std::string_view DefaultNamespace() const;
  // How many failures the Document has had, and the first as "PATH: message".
  int failures() const;
  std::string first_problem() const;

 private:
  friend class Document;
  friend class FieldRange;

  Field(Document* document, uint32_t node, std::string_view missing_key = {})
      : document_(document), node_(node), missing_key_(missing_key) {}

  // These are for a field that is not missing. Most that are asked for are, and cost no call.
  bool IsNull() const;
  uint32_t FindMember(std::string_view key) const;  // 0 if there is none.
  std::string_view OwnText() const;
  // Invalid(), with the text before `problem` unless it may be a credential.
  void InvalidText(const std::string& problem) const;

  Document* document_;
  uint32_t node_;
  std::string_view missing_key_;  // If set, this is a member that `node_` lacks.
};

class FieldRange {
 public:
  class Iterator {
   public:
    Iterator(Document* document, uint32_t node) : document_(document), node_(node) {}

    Field operator*() const { return {document_, node_}; }
    void operator++() { ++node_; }
    bool operator==(const Iterator&) const = default;

   private:
    Document* document_;
    uint32_t node_;
  };

  FieldRange(Document* document, uint32_t first, uint32_t size)
      : document_(document), first_(first), size_(size) {}

  Iterator begin() const { return {document_, first_}; }
  Iterator end() const { return {document_, first_ + size_}; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  Document* document_;
  uint32_t first_;
  uint32_t size_;
};

// Where a document came from.
struct Origin {
  std::string_view source;
  int line = 0;                                    // Where it starts, or 0 if that is not known.
  std::string_view default_namespace = "default";  // Of its objects that name none.
  bool is_settings = false;                        // See settings.h.
};

}  // namespace plimsoll::kube
