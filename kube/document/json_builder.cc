#include "kube/document/json_builder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "kube/document/limits.h"

namespace plimsoll::kube {
namespace {

using absl::InvalidArgumentError;

constexpr size_t kUsualDocumentBytes = 1000;
constexpr size_t kUsualMembers = 8;

void AppendString(std::string_view text, std::string& json) {
  json += '"';
  size_t written = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ') continue;
    json += text.substr(written, i - written);
    written = i + 1;
    if (c == '"' || c == '\\') {
      json += {'\\', c};
    } else if (c == '\n') {
      json += "\\n";
    } else {
      absl::StrAppendFormat(&json, "\\u%04x", c);
    }
  }
  json += text.substr(written);
  json += '"';
}

bool IsNull(std::string_view text) {
  return text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL";
}

// Whether it is a boolean or a number whose text is the same once it has been parsed as JSON.
bool IsExactLiteral(std::string_view text) {
  if (text == "true" || text == "false") return true;
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  std::array<char, 18> digits{};  // No more than fit in 64 bits.
  const auto [end, error] =
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed);
  return error == std::errc() && std::isfinite(number) && text != "-0" &&
         text == std::string_view(digits.begin(), end);
}

}  // namespace

absl::Status JsonBuilder::AddScalar(std::string_view text, bool plain, std::string_view anchor) {
  if (plain && text == "<<" && ExpectsKey()) {
    open_.back().merges_next = true;
    return absl::OkStatus();
  }
  Value value{.begin = json_.size(), .values_before = values_++};
  if (plain && IsNull(text) && !ExpectsKey()) {
    json_ += "null";
  } else if (is_settings_ && plain && !ExpectsKey() && IsExactLiteral(text)) {
    json_ += text;
  } else {
    AppendString(text, json_);
  }
  return Add(std::move(value), anchor);
}

absl::Status JsonBuilder::AddAlias(std::string_view anchor) {
  const auto found = anchors_.find(ToAbsl(anchor));
  if (found == anchors_.end()) {
    const bool inside = std::any_of(open_.begin(), open_.end(),
                                    [&](const Collection& open) { return open.anchor == anchor; });
    if (inside) return InvalidArgumentError("an alias refers to itself");
    return InvalidArgumentError("no anchor " + (is_settings_ ? "of that name" : Quote(anchor)) +
                                " comes before this in the same document");
  }
  const Anchored& original = found->second;
  if (absl::Status status = Charge({original.json.size(), original.values}); !status.ok())
    return status;
  Value value = original.value;
  for (Member& member : value.members) {
    member.begin += json_.size() - value.begin;
    member.end += json_.size() - value.begin;
  }
  value.begin = json_.size();
  json_ += original.json;
  values_ += original.values;
  return Add(std::move(value), "");
}

absl::Status JsonBuilder::OpenList(std::string_view anchor) {
  const bool merges = !open_.empty() && open_.back().merges_next;
  return Open(merges ? Type::kMapping : Type::kList, anchor, merges);
}

absl::Status JsonBuilder::OpenMapping(std::string_view anchor) {
  return Open(Type::kMapping, anchor, /*merges_all=*/false);
}

absl::Status JsonBuilder::Open(Type type, std::string_view anchor, bool merges_all) {
  if (open_.size() == kMaxYamlDepth) return InvalidArgumentError(TooDeep(kMaxYamlDepth));
  if (ExpectsKey()) {
    return InvalidArgumentError("a key must be text; is this an unrendered template?");
  }
  open_.push_back({.value = {type, json_.size(), values_++},
                   .anchor = std::string(anchor),
                   .merges_all = merges_all});
  if (type == Type::kMapping) open_.back().value.members.reserve(kUsualMembers);
  json_ += type == Type::kList ? '[' : '{';
  return absl::OkStatus();
}

absl::Status JsonBuilder::Close() {
  Collection closed = std::move(open_.back());
  open_.pop_back();
  if (closed.value.type == Type::kList) {
    if (json_.back() == ',') json_.pop_back();
    json_ += ']';
  } else {
    if (absl::Status status = DropOverridden(closed.value.members); !status.ok()) return status;
    json_ += '}';
  }
  return Add(std::move(closed.value), closed.anchor);
}

bool JsonBuilder::IsBetweenObjects() const {
  if (open_.empty()) return true;
  if (open_.size() > 2 || open_.back().value.type != Type::kList) return false;
  return open_.size() == 1 || (open_[0].member && KeyOf(*open_[0].member) == "\"items\"");
}

std::string JsonBuilder::TakeDocument() {
  anchors_.clear();
  std::string document = std::exchange(json_, "");
  json_.reserve(kUsualDocumentBytes);
  return document;
}

bool JsonBuilder::ExpectsKey() const {
  if (open_.empty()) return false;
  const Collection& top = open_.back();
  return top.value.type == Type::kMapping && !top.member && !top.merges_next && !top.merges_all;
}

std::string_view JsonBuilder::KeyOf(const Member& member) const {
  return std::string_view(json_).substr(member.begin, member.key_size);
}

// The last of a mapping's own members wins, then the first that was merged in.
absl::Status JsonBuilder::DropOverridden(std::vector<Member>& members) {
  const auto rank = [&](const Member& member) {
    return std::tuple(KeyOf(member), member.merged, member.merged ? member.begin : ~member.begin);
  };
  std::sort(members.begin(), members.end(),
            [&](const Member& a, const Member& b) { return rank(a) < rank(b); });
  size_t kept = 0;
  size_t last_end = 0;
  for (const Member member : members) {
    if (kept == 0 || KeyOf(member) != KeyOf(members[kept - 1]) ||
        (is_settings_ && !member.merged)) {
      members[kept++] = member;
      json_[member.end - 1] = ',';
      last_end = std::max(last_end, member.end);
    } else if (!member.merged && IsBetweenObjects() &&
               (KeyOf(member) == "\"metadata\"" || KeyOf(member) == "\"items\"")) {
      // Otherwise the second object would silently take the place of the first.
      return InvalidArgumentError(absl::StrCat("the object that ends here has ",
                                               ToAbsl(KeyOf(member)),
                                               " twice; is a \"---\" or a \"-\" missing?"));
    } else {
      std::fill_n(json_.data() + member.begin, member.end - member.begin, ' ');
    }
  }
  members.resize(kept);
  if (kept > 0) json_[last_end - 1] = ' ';
  return absl::OkStatus();
}

absl::Status JsonBuilder::Charge(const Copied& more) {
  copied_.bytes += more.bytes;
  copied_.values += more.values;
  if (copied_.bytes > kMaxAliasBytes) {
    return InvalidArgumentError("aliases expand past " + LimitOfBytes(kMaxAliasBytes));
  }
  if (copied_.values <= kMaxAliasValues) return absl::OkStatus();
  return InvalidArgumentError(
      absl::StrCat("aliases expand past the limit of ", kMaxAliasValues, " values"));
}

absl::Status JsonBuilder::Add(Value value, std::string_view anchor) {
  if (!anchor.empty()) {
    Anchored& copy = anchors_[std::string(anchor)];
    copy = {value, json_.substr(value.begin), values_ - value.values_before};
    if (absl::Status status = Charge({copy.json.size(), copy.values}); !status.ok()) return status;
  }
  if (open_.empty()) return absl::OkStatus();
  Collection& parent = open_.back();
  if (parent.merges_next || parent.merges_all) return Merge(value, parent);
  if (ExpectsKey()) {
    if (json_[value.begin] != '"') return InvalidArgumentError("a key must be text");
    parent.member = Member{.begin = value.begin, .key_size = json_.size() - value.begin};
    json_ += ':';
    return absl::OkStatus();
  }
  json_ += ',';
  if (parent.member) {
    parent.member->end = json_.size();
    parent.value.members.push_back(*std::exchange(parent.member, std::nullopt));
  }
  return absl::OkStatus();
}

absl::Status JsonBuilder::Merge(const Value& value, Collection& parent) {
  if (value.type != Type::kMapping) {
    return InvalidArgumentError("<< takes a mapping or a list of mappings");
  }
  json_[value.begin] = json_.back() = ' ';
  for (const Member& member : value.members) {
    parent.value.members.emplace_back(member).merged = true;
  }
  parent.merges_next = false;
  return Charge({.values = value.members.size()});  // They are sorted again at each level.
}

}  // namespace plimsoll::kube
