#include "kube/manifest/field.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kube/manifest/document.h"
#include "kube/text.h"

namespace plimsoll::kube {
namespace {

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

// For the likes of "16GB", "16 GiB" and "16gi".
std::string QuantityHint(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string unit =
      absl::AsciiStrToUpper(absl::StripAsciiWhitespace(ToAbsl(text.substr(number.size()))));
  for (const std::string prefix : {"K", "M", "G", "T", "P"}) {
    for (const char* ending : {"", "B", "I", "IB"}) {
      if (!number.empty() && unit == prefix + ending) {
        return DidYouMean(absl::StrCat(ToAbsl(number), prefix, "i"));
      }
    }
  }
  return ", such as 500m, 4 or 16Gi";
}

}  // namespace

Field::operator bool() const {
  return missing_key_.empty() && !document_->nodes_[node_].value.is_null();
}

bool Field::IsList() const { return *this && document_->nodes_[node_].value.is_array(); }

Field Field::operator[](std::string_view key) const {
  if (!missing_key_.empty()) return *this;
  for (const Field member : Members()) {
    if (document_->nodes_[member.node_].key == key) return member;
  }
  return {document_, node_, key};
}

FieldRange Field::Members() const {
  if (*this) {
    if (document_->nodes_[node_].value.is_object()) return document_->Children(node_);
    Invalid("must be a mapping of names to values");
  }
  return {document_, 0, 0};
}

FieldRange Field::Items() const {
  if (IsList()) return document_->Children(node_);
  if (*this) Invalid("must be a list");
  return {document_, 0, 0};
}

std::string_view Field::key() const { return document_->nodes_[node_].key; }

void Field::ForEachObject(absl::FunctionRef<void(Field)> visit) const {
  for (const Field item : Items()) {
    const size_t nodes = document_->nodes_.size();
    const size_t objects = document_->objects_.size();
    visit(item);
    document_->nodes_.resize(nodes);
    document_->nodes_[item.node_].first_child = 0;
    document_->objects_.resize(objects);
  }
}

std::string_view Field::Text() const {
  if (!*this) return {};
  const simdjson::dom::element value = document_->nodes_[node_].value;
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) return text;
  if (bool flag = false; value.get(flag) == simdjson::SUCCESS) return flag ? "true" : "false";
  if (value.is_number()) return document_->texts_.emplace_front(NumberText(value));
  Invalid(value.is_array() ? "must be a single value, not a list"
                           : "must be a single value, not a mapping");
  return {};
}

bool Field::Bool() const {
  if (!*this) return false;
  const absl::string_view text = ToAbsl(Text());
  // Kubernetes reads YAML 1.1, which has these too.
  bool flag = absl::EqualsIgnoreCase(text, "on");
  if (!flag && !absl::EqualsIgnoreCase(text, "off") && !absl::SimpleAtob(text, &flag)) {
    Invalid(Quote(Text()) + " must be true or false");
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
      Invalid(Quote(Text()) + " must be a whole number");
      return std::nullopt;
    }
    if (std::abs(real) >= 0x1p63) {
      Invalid(Quote(Text()) + " is out of range");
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
  Invalid(Quote(Text()) + " must be a number");
  return std::nullopt;
}

std::optional<absl::Time> Field::Time() const {
  const std::string_view text = Text();
  if (text.empty()) return std::nullopt;
  absl::Time time;
  if (absl::ascii_isdigit(text.front()) &&
      absl::ParseTime(absl::RFC3339_full, ToAbsl(text), &time, nullptr)) {
    return time;
  }
  Invalid(Quote(text) + " must be a time, such as 2026-01-31T09:30:00Z");
  return std::nullopt;
}

std::optional<Quantity> Field::Amount() const {
  if (!*this) return std::nullopt;
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(Text()));
  const std::string_view text(trimmed.data(), trimmed.size());
  const std::optional<Quantity> amount = Quantity::Parse(text);
  if (amount && !amount->IsNegative()) return amount;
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
  Invalid(Quote(text) + " must be one of " + ListOf(choices) +
          (nearest.empty() ? "" : DidYouMean(nearest)));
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
    if (std::find(known.begin(), known.end(), member.key()) != known.end()) continue;
    member.Invalid("unknown field; the fields here are " + ListOf(known));
  }
}

void Field::RejectMisspelt(Words known) const {
  for (const Field member : Members()) {
    if (std::find(known.begin(), known.end(), member.key()) != known.end()) continue;
    const std::string_view nearest = NearestWord(member.key(), known);
    if (!nearest.empty()) member.Invalid("unknown field" + DidYouMean(nearest));
  }
}

void Field::MarkAsObject(std::string_view kind) const {
  document_->objects_.push_back({node_, kind});
}

void Field::Invalid(std::string_view message) const { document_->Fail(*this, message); }

std::string Field::Location() const { return document_->Location(*this); }

std::string Field::Source() const { return std::string(document_->origin_.source); }

int Field::failures() const { return document_->failures_; }

std::string Field::first_problem() const { return document_->problem_; }

}  // namespace plimsoll::kube
