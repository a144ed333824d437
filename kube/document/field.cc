#include "kube/document/field.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "kube/document/document.h"
#include "kube/document/hints.h"
#include "kube/document/limits.h"
#include "kube/quantity_range.h"

namespace plimsoll::kube {
namespace {

using Type = simdjson::dom::element_type;

// Keys are short, so a call to memcmp would cost more than comparing them a word at a time.
bool SameKey(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 4 || size > 16) return a == b;
  const auto same_ends = [&](size_t width) {
    return std::memcmp(a.data(), b.data(), width) == 0 &&
           std::memcmp(a.data() + size - width, b.data() + size - width, width) == 0;
  };
  return size < 8 ? same_ends(4) : same_ends(8);
}

// The number of words, if it is none of them.
size_t IndexAmong(Field::Words words, std::string_view key) {
  const auto same = [&](std::string_view word) { return SameKey(word, key); };
  return std::find_if(words.begin(), words.end(), same) - words.begin();
}

bool IsAmong(Field::Words words, std::string_view key) {
  return IndexAmong(words, key) < words.size();
}

// The one form that an API server writes, which is read in a tenth of the general parser's time.
std::optional<absl::Time> ParseUtcSecond(std::string_view text) {
  constexpr std::string_view kForm = "0000-00-00T00:00:00Z";
  if (text.size() != kForm.size()) return std::nullopt;
  std::array<int, 6> parts{};
  size_t part = 0;
  for (size_t i = 0; i < kForm.size(); ++i) {
    if (kForm[i] == '0' && absl::ascii_isdigit(text[i])) {
      parts[part] = parts[part] * 10 + (text[i] - '0');
    } else if (kForm[i] == text[i]) {
      ++part;
    } else {
      return std::nullopt;
    }
  }
  const absl::CivilSecond civil(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]);
  const std::array normal = {static_cast<int>(civil.year()),
                             civil.month(),
                             civil.day(),
                             civil.hour(),
                             civil.minute(),
                             civil.second()};
  if (normal != parts) return std::nullopt;
  return absl::FromUnixSeconds(civil - absl::CivilSecond(1970));
}

std::string NumberText(simdjson::dom::element number) {
  if (!number.is_int64() && !number.is_uint64()) {
    std::array<char, 400> text;  // Holds the largest and the smallest double.
    const double value = number.get_double().value_unsafe();
    return {
        text.data(),
        std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed).ptr};
  }
  return number.is_int64() ? std::to_string(number.get_int64().value_unsafe())
                           : std::to_string(number.get_uint64().value_unsafe());
}

std::string ListOf(Field::Words words) {
  return absl::StrJoin(words, ", ", [](std::string* out, std::string_view word) { *out += word; });
}

std::string QuantityHint(std::string_view text) {
  const std::string meant = IntendedQuantity(text);
  return meant.empty() ? ", such as 500m, 4 or 16Gi" : DidYouMean(meant);
}

}  // namespace

bool Field::IsNull() const { return document_->nodes_[node_].type == Type::NULL_VALUE; }

bool Field::IsList() const {
  return missing_key_.empty() && document_->nodes_[node_].type == Type::ARRAY;
}

bool Field::IsMapping() const {
  return missing_key_.empty() && document_->nodes_[node_].type == Type::OBJECT;
}

[[gnu::flatten]] uint32_t Field::FindMember(std::string_view key) const {
  for (const Field member : Members()) {
    if (SameKey(document_->nodes_[member.node_].key, key)) return member.node_;
  }
  return 0;
}

FieldRange Field::Members() const {
  if (*this) {
    if (document_->nodes_[node_].type == Type::OBJECT) return document_->Children(node_);
    Invalid("must be a mapping of names to values");
  }
  return {document_, 0, 0};
}

FieldRange Field::Items() const { return Items(kMaxListItems); }

FieldRange Field::Items(size_t most) const {
  if (IsList()) {
    const FieldRange items = document_->Children(node_);
    if (items.size() <= most) return items;
    Invalid(absl::StrCat("has more than the limit of ", most, " items"));
  } else if (*this) {
    Invalid("must be a list");
  }
  return {document_, 0, 0};
}

std::string_view Field::key() const { return document_->nodes_[node_].key; }

void Field::ForEachObject(absl::FunctionRef<void(Field)> visit) const {
  for (const Field item : Items(std::numeric_limits<size_t>::max())) {
    const ptrdiff_t nodes = std::ssize(document_->nodes_);
    const size_t objects = document_->objects_.size();
    visit(item);
    document_->nodes_.erase(document_->nodes_.begin() + nodes, document_->nodes_.end());
    document_->nodes_[item.node_].first_child = 0;
    document_->objects_.resize(objects);
  }
}

std::string_view Field::OwnText() const {
  const simdjson::dom::element value = document_->nodes_[node_].value;
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) return text;
  if (IsNull()) return {};
  if (bool flag = false; value.get(flag) == simdjson::SUCCESS) return flag ? "true" : "false";
  if (value.is_number()) return document_->texts_.emplace_front(NumberText(value));
  Invalid(value.is_array() ? "must be a single value, not a list"
                           : "must be a single value, not a mapping");
  return {};
}

std::string Field::String() const {
  if (missing_key_.empty() && document_->nodes_[node_].type == Type::DOUBLE) {
    Invalid("must be in quotes, since JSON does not keep the digits of a number as written");
  }
  return std::string(Text());
}

std::string Field::Json() const {
  return *this ? simdjson::minify(document_->nodes_[node_].value) : "null";
}

bool Field::Bool() const {
  if (!*this) return false;
  const absl::string_view text = ToAbsl(Text());
  // Kubernetes reads YAML 1.1, which has these too.
  bool flag = absl::EqualsIgnoreCase(text, "on");
  if (!flag && !absl::EqualsIgnoreCase(text, "off") && !absl::SimpleAtob(text, &flag)) {
    InvalidText("must be true or false");
  }
  return flag;
}

std::optional<int64_t> Field::Int64(int64_t least, int64_t most) const {
  if (!*this) return std::nullopt;
  int64_t value = 0;
  if (document_->nodes_[node_].value.get(value) != simdjson::SUCCESS &&
      !absl::SimpleAtoi(ToAbsl(Text()), &value)) {
    // Helm prints a million as 1e+06.
    double real = 0;
    if (!absl::SimpleAtod(ToAbsl(Text()), &real) || real != std::trunc(real)) {
      InvalidText("must be a whole number");
      return std::nullopt;
    }
    if (std::abs(real) >= 0x1p63) {
      InvalidText("is out of range");
      return std::nullopt;
    }
    value = static_cast<int64_t>(real);
  }
  if (value >= least && value <= most) return value;
  Invalid(value > most ? absl::StrCat(value, " must be at most ", most)
          : least == 0 ? absl::StrCat(value, " must not be negative")
                       : absl::StrCat(value, " must be at least ", least));
  return std::nullopt;
}

std::optional<int32_t> Field::Int32(int32_t least) const {
  const std::optional<int64_t> value = Int64(least, std::numeric_limits<int32_t>::max());
  return value ? std::optional(static_cast<int32_t>(*value)) : std::nullopt;
}

std::optional<double> Field::Number() const {
  if (!*this) return std::nullopt;
  double value = 0;
  if (absl::SimpleAtod(ToAbsl(Text()), &value) && std::isfinite(value)) return value;
  InvalidText("must be a number");
  return std::nullopt;
}

std::optional<absl::Time> Field::Time() const {
  const std::string_view text = Text();
  if (text.empty()) return std::nullopt;
  if (const std::optional<absl::Time> usual = ParseUtcSecond(text)) return usual;
  absl::Time time;
  if (absl::ascii_isdigit(text.front()) &&
      absl::ParseTime(absl::RFC3339_full, ToAbsl(text), &time, nullptr)) {
    return time;
  }
  InvalidText("must be a time, such as 2026-01-31T09:30:00Z");
  return std::nullopt;
}

std::optional<Quantity> Field::Amount() const {
  if (!*this) return std::nullopt;
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(Text()));
  const std::string_view text(trimmed.data(), trimmed.size());
  const std::optional<Quantity> amount = Quantity::Parse(text);
  if (amount && !amount->IsNegative()) {
    // It is returned all the same: to drop a live node's capacity would lower its charge.
    if (IsTooLarge(*amount)) Invalid(Quote(text) + kTooLarge);
    return amount;
  }
  Invalid(Quote(text) +
          (amount ? " must not be negative" : " must be a quantity" + QuantityHint(text)));
  return std::nullopt;
}

std::optional<int> Field::OneOf(Words choices) const {
  const std::string_view text = Text();
  if (text.empty()) return std::nullopt;
  const auto* choice = std::find(choices.begin(), choices.end(), text);
  if (choice != choices.end()) return static_cast<int>(choice - choices.begin());
  const std::string_view nearest = NearestWord(text, choices);
  InvalidText("must be one of " + ListOf(choices) + (nearest.empty() ? "" : DidYouMean(nearest)));
  return std::nullopt;
}

Field Field::Required() const {
  if (!*this || (document_->nodes_[node_].value.is_string() && Text().empty())) {
    Invalid("is required");
  }
  return *this;
}

void Field::RejectUnknown(Words known) const {
  RejectMisspelt(known);
  for (const Field member : Members()) {
    if (IsAmong(known, member.key())) continue;
    if (member.key().starts_with("x-") && (*this)["kind"]) continue;
    member.Invalid("unknown field; the fields here are " + ListOf(known));
  }
}

void Field::RejectMisspelt(Words known) const {
  std::bitset<64> seen;
  for (const Field member : Members()) {
    if (const size_t index = IndexAmong(known, member.key()); index < known.size()) {
      // Kubernetes would take the last, and operator[] takes the first.
      if (seen.test(index)) member.Invalid("appears twice");
      seen.set(index);
      continue;
    }
    const std::string_view nearest = NearestWord(member.key(), known);
    if (!nearest.empty()) member.Invalid("unknown field" + DidYouMean(nearest));
  }
}

void Field::RejectMisplaced(Words strays, std::string_view home) const {
  for (const Field member : Members()) {
    if (member && IsAmong(strays, member.key())) {
      member.Invalid("unknown field; it belongs under " + Quote(home));
    }
  }
}

std::string_view Field::TextUnlessMisspelt(Words known) const {
  const std::string_view text = Text();
  if (text.empty() || IsAmong(known, text)) return text;
  const std::string_view nearest = NearestWord(text, known);
  if (!nearest.empty()) Invalid("unknown value " + Quote(text) + DidYouMean(nearest));
  return text;
}

void Field::MarkAsObject(std::string_view kind) const {
  document_->objects_.push_back({node_, kind});
}

void Field::Invalid(std::string_view message) const { document_->Fail(*this, message); }

void Field::InvalidText(const std::string& problem) const {
  Invalid(document_->origin_.is_settings ? problem : Quote(Text()) + " " + problem);
}

std::string Field::Location() const { return document_->Location(*this); }

std::string_view Field::DefaultNamespace() const { return document_->origin_.default_namespace; }

std::string Field::Source() const { return std::string(document_->origin_.source); }

int Field::failures() const { return document_->failures_; }

std::string Field::first_problem() const { return document_->problem_; }

}  // namespace plimsoll::kube
