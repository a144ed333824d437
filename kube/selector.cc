#include "plimsoll/kube/selector.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

using Operator = Requirement::Operator;

constexpr size_t kMaxNameLength = 63;
constexpr size_t kMaxPrefixLength = 253;

std::optional<int64_t> ParseInteger(const std::string& text) {
  int64_t number = 0;
  if (absl::StripAsciiWhitespace(text) != text || !absl::SimpleAtoi(text, &number)) {
    return std::nullopt;
  }
  return number;
}

bool IsName(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNameLength && absl::ascii_isalnum(text.front()) &&
         absl::ascii_isalnum(text.back()) && std::all_of(text.begin(), text.end(), [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

// Labels of lower-case letters and digits, with hyphens inside them and dots between.
bool IsDnsName(std::string_view text) {
  char previous = '.';
  for (const char c : text) {
    const bool allowed = c == '.'   ? previous != '.' && previous != '-'
                         : c == '-' ? previous != '.'
                                    : absl::ascii_islower(c) || absl::ascii_isdigit(c);
    if (!allowed) return false;
    previous = c;
  }
  return previous != '.' && previous != '-';
}

bool IsKey(std::string_view key) {
  const size_t slash = key.find('/');
  if (slash == std::string_view::npos) return IsName(key);
  return slash <= kMaxPrefixLength && IsDnsName(key.substr(0, slash)) &&
         IsName(key.substr(slash + 1));
}

// Reads the text form a token at a time. Spaces may stand between any two tokens.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) { Advance(0); }

  bool AtEnd() const { return rest_.empty(); }

  bool Consume(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    Advance(symbol.size());
    return true;
  }

  // A key, a value or a keyword. May be empty.
  std::string Word() {
    std::string word(rest_.substr(0, rest_.find_first_of(" \t\r\n=!(),<>")));
    Advance(word.size());
    return word;
  }

  absl::Status Expected(const char* what) const {
    return absl::InvalidArgumentError(
        absl::StrCat("expected ", what, AtEnd() ? " at the end" : " before " + Quote(rest_)));
  }

 private:
  void Advance(size_t length) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n", length), rest_.size()));
  }

  std::string_view rest_;
};

absl::StatusOr<Requirement> ParseRequirement(Scanner& scanner) {
  const bool negated = scanner.Consume("!");
  const std::string key = scanner.Word();
  if (key.empty()) return scanner.Expected("a label key");
  if (negated) return Requirement{key, Operator::kDoesNotExist};
  if (scanner.Consume("==") || scanner.Consume("=")) {
    return Requirement{key, Operator::kIn, {scanner.Word()}};
  }
  if (scanner.Consume("!=")) return Requirement{key, Operator::kNotIn, {scanner.Word()}};
  if (scanner.Consume(">")) return Requirement{key, Operator::kGt, {scanner.Word()}};
  if (scanner.Consume("<")) return Requirement{key, Operator::kLt, {scanner.Word()}};

  const Scanner after_key = scanner;
  const std::string keyword = scanner.Word();
  if (keyword.empty()) return Requirement{key, Operator::kExists};
  if (keyword != "in" && keyword != "notin") return after_key.Expected("=, !=, in or notin");
  Requirement requirement{key, keyword == "in" ? Operator::kIn : Operator::kNotIn};
  if (!scanner.Consume("(")) return scanner.Expected("\"(\"");
  do {
    requirement.values.push_back(scanner.Word());
  } while (scanner.Consume(","));
  if (!scanner.Consume(")")) return scanner.Expected("\",\" or \")\"");
  return requirement;
}

void AppendRequirement(std::string* out, const Requirement& requirement) {
  const std::string& key = requirement.key;
  const std::string values = absl::StrJoin(requirement.values, ",");
  const bool single = requirement.values.size() == 1;
  switch (requirement.op) {
    case Operator::kIn:
      return absl::StrAppend(out, key, single ? "=" : " in (", values, single ? "" : ")");
    case Operator::kNotIn:
      return absl::StrAppend(out, key, single ? "!=" : " notin (", values, single ? "" : ")");
    case Operator::kExists:
      return absl::StrAppend(out, key);
    case Operator::kDoesNotExist:
      return absl::StrAppend(out, "!", key);
    case Operator::kGt:
      return absl::StrAppend(out, key, ">", values);
    case Operator::kLt:
      return absl::StrAppend(out, key, "<", values);
  }
}

}  // namespace

bool Matches(const Requirement& requirement, const Labels& labels) {
  const auto label = labels.find(requirement.key);
  if (label == labels.end()) {
    return requirement.op == Operator::kNotIn || requirement.op == Operator::kDoesNotExist;
  }
  const std::vector<std::string>& values = requirement.values;
  switch (requirement.op) {
    case Operator::kIn:
      return std::find(values.begin(), values.end(), label->second) != values.end();
    case Operator::kNotIn:
      return std::find(values.begin(), values.end(), label->second) == values.end();
    case Operator::kExists:
      return true;
    case Operator::kDoesNotExist:
      return false;
    case Operator::kGt:
    case Operator::kLt:
      break;
  }
  if (values.size() != 1) return false;
  const std::optional<int64_t> number = ParseInteger(label->second);
  const std::optional<int64_t> bound = ParseInteger(values.front());
  return number && bound && (requirement.op == Operator::kGt ? *number > *bound : *number < *bound);
}

bool Matches(const Selector& selector, const Labels& labels) {
  return std::all_of(selector.requirements.begin(), selector.requirements.end(),
                     [&](const Requirement& requirement) { return Matches(requirement, labels); });
}

absl::Status Validate(const Requirement& requirement) {
  if (!IsKey(requirement.key)) {
    return absl::InvalidArgumentError(Quote(requirement.key) +
                                      " is not a label key, such as pool or example.com/pool");
  }
  const std::vector<std::string>& values = requirement.values;
  switch (requirement.op) {
    case Operator::kIn:
    case Operator::kNotIn:
      if (values.empty()) return absl::InvalidArgumentError("In and NotIn need at least one value");
      break;
    case Operator::kExists:
    case Operator::kDoesNotExist:
      if (!values.empty()) {
        return absl::InvalidArgumentError("Exists and DoesNotExist take no values");
      }
      break;
    case Operator::kGt:
    case Operator::kLt:
      if (values.size() != 1 || !ParseInteger(values.front())) {
        return absl::InvalidArgumentError("Gt (>) and Lt (<) take one integer");
      }
      break;
  }
  for (const std::string& value : values) {
    if (value.empty() || IsName(value)) continue;
    return absl::InvalidArgumentError(
        Quote(value) + " is not a label value: up to 63 letters and digits, with - _ . between");
  }
  return absl::OkStatus();
}

absl::StatusOr<Selector> ParseSelector(std::string_view text) {
  Selector selector;
  Scanner scanner(text);
  if (scanner.AtEnd()) return selector;
  do {
    absl::StatusOr<Requirement> requirement = ParseRequirement(scanner);
    if (!requirement.ok()) return requirement.status();
    if (absl::Status status = Validate(*requirement); !status.ok()) return status;
    selector.requirements.push_back(*std::move(requirement));
  } while (scanner.Consume(","));
  if (!scanner.AtEnd()) return scanner.Expected("\",\"");
  return selector;
}

std::string ToString(const Selector& selector) {
  return absl::StrJoin(selector.requirements, ",", AppendRequirement);
}

}  // namespace plimsoll::kube
