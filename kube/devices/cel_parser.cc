#include "kube/devices/cel_parser.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/devices/cel.h"

namespace plimsoll::kube::cel {
namespace {

using Kind = Expression::Kind;
using Operands = std::vector<Expression>;
using Signs = std::initializer_list<std::string_view>;

// Each takes a stack frame for every level of precedence.
constexpr int kMaxBrackets = 32;
constexpr int kMaxPatterns = 32;

bool IsWordByte(char c) { return absl::ascii_isalnum(c) || c == '_'; }

template <typename... More>
Operands Join(More... more) {
  Operands operands;
  (operands.push_back(std::move(more)), ...);
  return operands;
}

// By recursive descent. After a mistake there is no more text, so that every loop ends.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  absl::StatusOr<Expression> Run() && {
    Expression root = Conditional();
    SkipSpace();
    if (!rest_.empty()) Unexpected();
    if (!error_.empty()) return absl::InvalidArgumentError(error_);
    return root;
  }

 private:
  Expression Fail(std::string why) {
    if (error_.empty()) error_ = std::move(why);
    rest_ = {};
    return {};
  }

  Expression Unexpected() {
    return Fail(rest_.empty() ? "it ends too soon" : "unexpected " + Quote(rest_.substr(0, 12)));
  }

  void SkipSpace() {
    while (!rest_.empty() && (absl::ascii_isspace(rest_[0]) || rest_.starts_with("//")))
      rest_.remove_prefix(rest_[0] == '/' ? std::min(rest_.find('\n'), rest_.size()) : 1);
  }

  bool Take(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token) ||
        (IsWordByte(token[0]) && rest_.size() > token.size() && IsWordByte(rest_[token.size()])))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Unexpected();
  }

  std::string Word() {
    SkipSpace();
    const size_t length = std::find_if_not(rest_.begin(), rest_.end(), IsWordByte) - rest_.begin();
    std::string word(rest_.substr(0, length));
    if (word.empty() || absl::ascii_isdigit(word[0])) Unexpected();
    rest_.remove_prefix(std::min(length, rest_.size()));
    return word;
  }

  Expression Make(Kind kind, Operands operands) {
    Expression made = {kind, std::move(operands)};
    for (const Expression& operand : made.operands)
      made.depth = std::max(made.depth, operand.depth + 1);
    if (made.depth <= kMaxDepth) return made;
    return Fail(absl::StrCat("it is nested past the limit of ", kMaxDepth, " operations"));
  }

  Expression Call(std::string_view name, Operands operands) {
    if ((name == ".matches" || name == "matches") && operands.size() == 2)
      return Matches(std::move(operands));
    const Function function = FindFunction(name, operands.size());
    if (function == nullptr)
      return Fail("the function " + Quote(name.substr(name[0] == '.' ? 1 : 0)) +
                  " is not known with these arguments");
    Expression call = Make(Kind::kCall, std::move(operands));
    call.function = function;
    return call;
  }

  Expression Matches(Operands operands) {
    const auto* text = operands[1].constant.As<std::string>();
    if (text == nullptr) return Fail("the pattern of matches is not a literal");
    if (++patterns_ > kMaxPatterns)
      return Fail(absl::StrCat("it has more patterns than the limit of ", kMaxPatterns));
    auto pattern = CompilePattern(*text);
    if (pattern == nullptr)
      return Fail(Quote(*text) + " is not a regular expression, or is too large");
    operands.pop_back();
    Expression matches = Make(Kind::kMatches, std::move(operands));
    matches.pattern = std::move(pattern);
    return matches;
  }

  Expression Conditional() {
    if (++brackets_ > kMaxBrackets)
      return Fail(absl::StrCat("it is nested past the limit of ", kMaxBrackets, " brackets"));
    Expression result = Or();
    if (Take("?")) {
      Expression then = Or();
      Expect(":");
      Expression otherwise = Conditional();
      result =
          Make(Kind::kConditional, Join(std::move(result), std::move(then), std::move(otherwise)));
    }
    --brackets_;
    return result;
  }

  // A long run of these is one operation, so that it counts for no depth.
  Expression Logical(Kind kind, std::string_view sign, Expression (Parser::*operand)()) {
    Operands operands = Join((this->*operand)());
    while (Take(sign)) operands.push_back((this->*operand)());
    return operands.size() == 1 ? std::move(operands[0]) : Make(kind, std::move(operands));
  }

  Expression Binary(Signs signs, Expression (Parser::*operand)()) {
    Expression left = (this->*operand)();
    while (true) {
      const auto* sign =
          std::ranges::find_if(signs, [&](std::string_view each) { return Take(each); });
      if (sign == signs.end()) return left;
      Expression right = (this->*operand)();
      left = Call(*sign, Join(std::move(left), std::move(right)));
    }
  }

  Expression Or() { return Logical(Kind::kOr, "||", &Parser::And); }
  Expression And() { return Logical(Kind::kAnd, "&&", &Parser::Relation); }
  Expression Relation() { return Binary({"==", "!=", "<=", ">=", "<", ">", "in"}, &Parser::Sum); }
  Expression Sum() { return Binary({"+", "-"}, &Parser::Product); }
  Expression Product() { return Binary({"*", "/", "%"}, &Parser::Unary); }

  Expression Unary() {
    std::string signs;
    for (bool more = true; more;) {
      const bool negates = Take("-");
      more = negates || Take("!");
      if (more) signs += negates ? '-' : '!';
    }
    Expression operand = Member();
    for (auto sign = signs.rbegin(); sign != signs.rend(); ++sign)
      operand = Call(std::string(1, *sign), Join(std::move(operand)));
    return operand;
  }

  Operands Until(std::string_view closing, Operands operands = {}) {
    while (error_.empty() && !Take(closing)) {
      operands.push_back(Conditional());
      if (Take(",")) continue;
      Expect(closing);
      break;
    }
    return operands;
  }

  // Reads the last operand of a macro, which sees `variable`, and the closing bracket.
  Expression Scoped(Kind kind, std::string variable, Expression source) {
    variables_.push_back(std::move(variable));
    Expression body = Conditional();
    variables_.pop_back();
    Expect(")");
    return Make(kind, Join(std::move(source), std::move(body)));
  }

  Expression Method(const std::string& name, Expression receiver) {
    static const std::map<std::string, Kind> macros = {{"all", Kind::kAll},
                                                       {"exists", Kind::kExists},
                                                       {"exists_one", Kind::kExistsOne},
                                                       {"filter", Kind::kFilter},
                                                       {"map", Kind::kMap}};
    const Kind* macro = FindOrNull(macros, name);
    if (macro == nullptr) return Call('.' + name, Until(")", Join(std::move(receiver))));
    std::string variable = Word();
    Expect(",");
    return Scoped(*macro, std::move(variable), std::move(receiver));
  }

  Expression Member() {
    Expression result = Primary();
    while (true) {
      const bool indexes = Take("[");
      if (!indexes && !Take(".")) return result;
      const Kind kind = Take("?") ? Kind::kOptionalIndex : Kind::kIndex;
      Expression key = indexes ? Conditional() : Expression{.constant = {Word()}};
      if (indexes) Expect("]");
      if (!indexes && kind == Kind::kIndex && Take("(")) {
        result = Method(*key.constant.As<std::string>(), std::move(result));
      } else {
        result = Make(kind, Join(std::move(result), std::move(key)));
      }
    }
  }

  Expression Primary() {
    if (Take("(")) {
      Expression inner = Conditional();
      Expect(")");
      return inner;
    }
    if (Take("[")) return Make(Kind::kList, Until("]"));
    const bool raw = rest_.size() > 1 && absl::ascii_tolower(rest_[0]) == 'r' &&
                     (rest_[1] == '"' || rest_[1] == '\'');
    if (raw) rest_.remove_prefix(1);
    if (rest_.starts_with('"') || rest_.starts_with('\'')) return Text(raw);
    if (!rest_.empty() && absl::ascii_isdigit(rest_[0])) return Number();
    return Named(Word());
  }

  Expression Named(const std::string& name) {
    if (name == "true" || name == "false") return {.constant = {name == "true"}};
    if (name == "null" || !error_.empty()) return {};
    if (Take("(")) {
      Operands operands = Until(")");
      if (name != "has") return Call(name, std::move(operands));
      if (operands.size() != 1 || operands[0].kind != Kind::kIndex)
        return Fail("has takes one field");
      return Make(Kind::kHas, std::move(operands[0].operands));
    }
    for (size_t i = variables_.size(); i-- > 0;) {
      if (variables_[i] == name) return {.kind = Kind::kVariable, .variable = i};
    }
    if (name != "cel" || !Take(".") || !Take("bind") || !Take("("))
      return Fail("the name " + Quote(name) + " is not known");
    std::string variable = Word();
    Expect(",");
    Expression value = Conditional();
    Expect(",");
    return Scoped(Kind::kBind, std::move(variable), std::move(value));
  }

  Expression Text(bool raw) {
    const std::string quotes(rest_.starts_with(std::string(3, rest_[0])) ? 3 : 1, rest_[0]);
    size_t end = quotes.size();
    while (end < rest_.size() && !rest_.substr(end).starts_with(quotes))
      end += !raw && rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) return Fail("a string is not closed");
    std::string text(rest_.substr(quotes.size(), end - quotes.size()));
    rest_.remove_prefix(end + quotes.size());
    if (!raw && !absl::CUnescape(std::string(text), &text))
      return Fail("a string has a bad escape");
    return {.constant = {std::move(text)}};
  }

  Expression Number() {
    const bool hex = rest_.starts_with("0x");
    const char* const last = rest_.data() + rest_.size();
    int64_t whole = 0;
    double real = 0;
    const auto as_whole = std::from_chars(rest_.data() + (hex ? 2 : 0), last, whole, hex ? 16 : 10);
    const auto as_real = absl::from_chars(rest_.data(), last, real);
    const bool is_real = !hex && as_real.ptr > as_whole.ptr && as_real.ptr[-1] != '.';
    if ((is_real ? as_real.ec : as_whole.ec) != std::errc())
      return Fail("a number is out of range");
    rest_.remove_prefix((is_real ? as_real.ptr : as_whole.ptr) - rest_.data());
    return {.constant = is_real ? Value{real} : Value{whole}};
  }

  std::string_view rest_;
  std::string error_;
  std::vector<std::string> variables_ = {"device"};
  int brackets_ = 0;
  int patterns_ = 0;
};

}  // namespace

absl::StatusOr<Expression> Parse(std::string_view text) {
  if (text.size() <= kMaxLength) return Parser(text).Run();
  return absl::InvalidArgumentError(
      absl::StrCat("it is longer than the limit of ", kMaxLength, " bytes"));
}

}  // namespace plimsoll::kube::cel
