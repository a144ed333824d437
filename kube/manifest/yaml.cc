#include "kube/manifest/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "kube/manifest/input_limits.h"
#include "kube/text.h"

namespace plimsoll::kube {
namespace {

constexpr char kNull[] = "null";

std::string JsonString(const std::string& text) {
  std::string json = "\"";
  int continuation_bytes = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    // yaml-cpp turns the escapes \N and \_ into single bytes, not UTF-8.
    const bool latin1 = continuation_bytes == 0 && (byte == 0x85 || byte == 0xA0);
    continuation_bytes = std::max({continuation_bytes - 1, std::countl_one(byte) - 1, 0});
    if (byte < ' ' || c == '"' || c == '\\' || latin1) {
      absl::StrAppendFormat(&json, "\\u%04x", byte);
    } else {
      json += c;
    }
  }
  return json += '"';
}

struct Member {
  std::string key;  // Both are JSON.
  std::string value;
};

// A mapping keeps its members apart until it is written, since it may be merged into another.
struct Value {
  enum class Type : uint8_t { kScalar, kList, kMapping };

  Type type = Type::kScalar;
  std::string json;
  std::vector<Member> members;
};

size_t BytesIn(const Value& value) {
  size_t bytes = value.json.size();
  for (const Member& member : value.members) {
    bytes += sizeof(Member) + member.key.size() + member.value.size();
  }
  return bytes;
}

std::string ToJson(Value value) {
  if (value.type != Value::Type::kMapping) return std::move(value.json);
  std::string json = "{";
  for (const Member& member : value.members) {
    absl::StrAppend(&json, json.size() > 1 ? "," : "", member.key, ":", member.value);
  }
  return std::move(json += '}');
}

// Turns the parser's events into JSON. Stops the parser by throwing, as yaml-cpp itself does.
class JsonWriter final : public YAML::EventHandler {
 public:
  std::string TakeJson() { return std::exchange(json_, kNull); }
  int line() const { return line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // On a stray comma, yaml-cpp reports empty documents for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "unexpected character");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add({.json = kNull}, mark, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (text == "<<" && tag != "!" && ExpectsKey()) open_.back().merging = true;
    Add({.json = JsonString(text)}, mark, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias refers to itself");
    Add(Copy(found->second, mark), mark, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    const bool merging = !open_.empty() && open_.back().merging;
    Open({.value = {Value::Type::kList, "["}, .mark = mark, .anchor = anchor, .merging = merging});
  }

  void OnSequenceEnd() override {
    open_.back().value.json += ']';
    Close();
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open({.value = {Value::Type::kMapping}, .mark = mark, .anchor = anchor});
  }

  // The last of a mapping's own members wins, then the first that was merged in.
  void OnMapEnd() override {
    Collection& mapping = open_.back();
    std::vector<Member> members;
    members.reserve(mapping.value.members.size() + mapping.merged.size());
    absl::flat_hash_set<absl::string_view> keys;
    const auto add = [&](Member& member) {
      if (keys.contains(member.key)) return;
      keys.insert(members.emplace_back(std::move(member)).key);
    };
    std::for_each(mapping.value.members.rbegin(), mapping.value.members.rend(), add);
    std::for_each(mapping.merged.begin(), mapping.merged.end(), add);
    std::reverse(members.begin(), members.end());
    mapping.value.members = std::move(members);
    Close();
  }

 private:
  struct Collection {
    Value value;
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
    bool merging = false;  // A mapping whose `key` is <<, or the list that is its value.
    std::optional<std::string> key;
    std::vector<Member> merged;
  };

  bool ExpectsKey() const {
    return !open_.empty() && open_.back().value.type == Value::Type::kMapping && !open_.back().key;
  }

  Value Copy(const Value& value, const YAML::Mark& mark) {
    copied_bytes_ += BytesIn(value);
    if (copied_bytes_ <= kMaxAliasBytes) return value;
    throw YAML::ParserException(mark, absl::StrCat("aliases expand past the limit of ",
                                                   kMaxAliasBytes / kMebibyte, " MiB"));
  }

  void Open(Collection collection) {
    if (open_.size() == kMaxYamlDepth) {
      throw YAML::ParserException(
          collection.mark, absl::StrCat("nested past the limit of ", kMaxYamlDepth, " levels"));
    }
    open_.push_back(std::move(collection));
  }

  void Close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    if (closed.merging) closed.value = {Value::Type::kMapping, "", std::move(closed.merged)};
    Add(std::move(closed.value), closed.mark, closed.anchor);
  }

  void Add(Value value, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = Copy(value, mark);
    if (open_.empty()) {
      json_ = ToJson(std::move(value));
      line_ = mark.line + 1;
      return;
    }
    Collection& parent = open_.back();
    if (ExpectsKey()) {
      if (value.type != Value::Type::kScalar) {
        throw YAML::ParserException(mark, "a key must be text; is this an unrendered template?");
      }
      parent.key = value.json == kNull ? JsonString(kNull) : std::move(value.json);
    } else if (parent.merging) {
      if (value.type != Value::Type::kMapping) {
        throw YAML::ParserException(mark, "<< takes a mapping or a list of mappings");
      }
      for (Member& member : value.members) parent.merged.push_back(std::move(member));
      parent.merging = parent.value.type == Value::Type::kList;
      parent.key.reset();
    } else if (parent.key) {
      parent.value.members.push_back({*std::move(parent.key), ToJson(std::move(value))});
      parent.key.reset();
    } else {
      std::string& list = parent.value.json;
      absl::StrAppend(&list, list.size() > 1 ? "," : "", ToJson(std::move(value)));
    }
  }

  std::vector<Collection> open_;
  absl::flat_hash_map<YAML::anchor_t, Value> anchors_;
  size_t copied_bytes_ = 0;
  int document_start_ = -1;
  std::string json_ = kNull;
  int line_ = 0;
};

// yaml-cpp scans to the end of an open bracket before it reports the first level. This count takes
// in brackets in quotes too, so it allows far more than any nesting that could pass.
bool HasRunawayBrackets(std::string_view text) {
  constexpr int kMaxOpenBrackets = 1'000'000;
  int open = 0;
  for (const char c : text) {
    if ((c == '[' || c == '{') && ++open > kMaxOpenBrackets) return true;
    if ((c == ']' || c == '}') && open > 0) --open;
  }
  return false;
}

}  // namespace

absl::Status ConvertYaml(std::string_view text, std::string_view source,
                         absl::FunctionRef<absl::Status(std::string, int)> visit) {
  if (HasRunawayBrackets(text)) {
    return absl::InvalidArgumentError(
        absl::StrCat(ToAbsl(source), ": nested past the limit of ", kMaxYamlDepth, " levels"));
  }
  try {
    // yaml-cpp lets an open quote swallow the rest of the text if that ends in a line break, but
    // not if another document follows.
    std::istringstream stream(absl::StrCat(ToAbsl(text), text.ends_with('\n') ? "---\n" : ""));
    YAML::Parser parser(stream);
    JsonWriter writer;
    while (parser.HandleNextDocument(writer)) {
      std::string json = writer.TakeJson();
      if (json == kNull) continue;
      if (absl::Status status = visit(std::move(json), writer.line()); !status.ok()) return status;
    }
  } catch (const YAML::Exception& error) {
    const bool open_quote =
        error.msg == YAML::ErrorMsg::DOC_IN_SCALAR || error.msg == YAML::ErrorMsg::EOF_IN_SCALAR;
    const std::string message =
        open_quote ? "a quote before here is never closed" : Printable(error.msg);
    return absl::InvalidArgumentError(absl::StrCat(ToAbsl(source), ": line ", error.mark.line + 1,
                                                   ", column ", error.mark.column + 1, ": ",
                                                   message));
  }
  return absl::OkStatus();
}

}  // namespace plimsoll::kube
