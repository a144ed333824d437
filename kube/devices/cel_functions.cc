// The operators and functions that evaluate all of their arguments.

#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/devices/cel.h"
#include "kube/devices/cel_value.h"

namespace plimsoll::kube::cel {
namespace {

using Text = std::string;

Value Fail(Text message) { return {Error{std::move(message)}}; }
Value Overflow() { return Fail("integer overflow"); }

// Applies `function` if the arguments have the types T.
template <typename... T, typename F>
Value With(Arguments arguments, F function) {
  return [&]<size_t... I>(std::index_sequence<I...>)->Value {
    if (((arguments[I].template As<T>() == nullptr) || ...)) return NoOverload();
    return Value{function(*arguments[I].template As<T>()...)};
  }
  (std::index_sequence_for<T...>());
}

std::optional<long double> NumberOf(const Value& value) {
  if (const auto* whole = value.As<int64_t>()) return *whole;
  if (const auto* real = value.As<double>()) return *real;
  return std::nullopt;
}

// Nothing for values that have no order. Quantities and versions have one only through methods.
std::optional<std::partial_ordering> Order(const Value& a, const Value& b) {
  const auto x = NumberOf(a);
  const auto y = NumberOf(b);
  if (x && y) return *x <=> *y;
  if (a.As<Text>() != nullptr && b.As<Text>() != nullptr) return *a.As<Text>() <=> *b.As<Text>();
  if (a.As<bool>() != nullptr && b.As<bool>() != nullptr) return *a.As<bool>() <=> *b.As<bool>();
  return std::nullopt;
}

template <bool (*Holds)(std::partial_ordering)>
Value Relate(Arguments a) {
  const std::optional<std::partial_ordering> order = Order(a[0], a[1]);
  return order ? Value{Holds(*order)} : NoOverload();
}

bool IsLess(std::partial_ordering order) { return std::is_lt(order); }
bool IsAtMost(std::partial_ordering order) { return std::is_lteq(order); }
bool IsGreater(std::partial_ordering order) { return std::is_gt(order); }
bool IsAtLeast(std::partial_ordering order) { return std::is_gteq(order); }

int64_t Compare(const Quantity& a, const Quantity& b) { return (a > b ? 1 : 0) - (a < b ? 1 : 0); }

Value CompareTo(Arguments a) {
  if (a[0].As<Quantity>() != nullptr) return With<Quantity, Quantity>(a, Compare);
  return With<Semver, Semver>(
      a, [](const Semver& x, const Semver& y) { return int64_t{x.CompareTo(y)}; });
}

template <int64_t kSign>
Value ComparesAs(Arguments a) {
  const Value order = CompareTo(a);
  return order.As<int64_t>() == nullptr ? order : Value{*order.As<int64_t>() == kSign};
}

Value Equal(const Value& a, const Value& b);

bool IsEqual(const Value& a, const Value& b) {
  const Value equal = Equal(a, b);
  return equal.As<bool>() != nullptr && *equal.As<bool>();
}

Value Equal(const Value& a, const Value& b) {
  if (const auto order = Order(a, b)) return {std::is_eq(*order)};
  if (a.As<std::monostate>() != nullptr || b.As<std::monostate>() != nullptr)
    return {a.held.index() == b.held.index()};
  if (a.As<Quantity>() != nullptr || a.As<Semver>() != nullptr) return ComparesAs<0>({a, b});
  if (a.held.index() != b.held.index()) return {false};
  if (const auto* list = a.As<List>())
    return {std::ranges::equal(*list->items, *b.As<List>()->items, IsEqual)};
  if (const auto* optional = a.As<Optional>()) {
    const auto& other = b.As<Optional>()->value;
    return optional->value && other ? Equal(*optional->value, *other)
                                    : Value{optional->value == other};
  }
  return Fail("Plimsoll does not compare maps");
}

Value Not(Arguments a) {
  return With<bool>(a, [](bool holds) { return !holds; });
}

Value NotEqual(Arguments a) {
  const Value equal = Equal(a[0], a[1]);
  return equal.As<Error>() != nullptr ? equal : Not({equal});
}

Value In(Arguments a) {
  if (const auto* list = a[1].As<List>())
    return {
        std::ranges::any_of(*list->items, [&](const Value& item) { return IsEqual(a[0], item); })};
  return With<Text, Map>(a, [](const Text& key, const Map& map) {
    return Find(map, key, /*strictly=*/true).has_value();
  });
}

template <char kSign>
Value Integers(int64_t x, int64_t y) {
  int64_t result = 0;
  if (kSign == '+') return __builtin_add_overflow(x, y, &result) ? Overflow() : Value{result};
  if (kSign == '-') return __builtin_sub_overflow(x, y, &result) ? Overflow() : Value{result};
  if (kSign == '*') return __builtin_mul_overflow(x, y, &result) ? Overflow() : Value{result};
  if (y == 0) return Fail("division by zero");
  if (y == -1 && x == std::numeric_limits<int64_t>::min()) return Overflow();
  return {kSign == '/' ? x / y : x % y};
}

template <char kSign>
Value Arithmetic(Arguments a) {
  if (a[0].As<int64_t>() != nullptr || kSign == '%')
    return With<int64_t, int64_t>(a, Integers<kSign>);
  return With<double, double>(a, [](double x, double y) {
    if (kSign == '+') return x + y;
    if (kSign == '-') return x - y;
    return kSign == '*' ? x * y : x / y;
  });
}

Value Add(Arguments a) {
  if (a[0].As<Text>() != nullptr) return With<Text, Text>(a, std::plus<>());
  if (a[0].As<List>() == nullptr) return Arithmetic<'+'>(a);
  return With<List, List>(a, [](const List& x, const List& y) {
    std::vector<Value> both = *x.items;
    both.insert(both.end(), y.items->begin(), y.items->end());
    return ListOf(std::move(both));
  });
}

Value Negate(Arguments a) {
  return Arithmetic<'-'>({a[0].As<double>() != nullptr ? Value{0.0} : Value{int64_t{0}}, a[0]});
}

// CEL counts code points. Has where each begins, and then the end.
std::vector<size_t> Boundaries(std::string_view text) {
  std::vector<size_t> offsets;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((static_cast<unsigned char>(text[i]) & 0xC0) != 0x80) offsets.push_back(i);
  }
  offsets.push_back(text.size());
  return offsets;
}

int64_t Length(std::string_view text) { return std::ssize(Boundaries(text)) - 1; }

Value Substring(const Text& text, int64_t begin, int64_t end) {
  const std::vector<size_t> offsets = Boundaries(text);
  if (begin < 0 || begin > end || end >= std::ssize(offsets)) return Fail("index out of range");
  return {text.substr(offsets[begin], offsets[end] - offsets[begin])};
}

int64_t Position(const Text& text, size_t offset) {
  return offset == Text::npos ? -1 : Length(std::string_view(text).substr(0, offset));
}

Value Size(Arguments a) {
  if (const auto* list = a[0].As<List>()) return {int64_t{std::ssize(*list->items)}};
  if (const auto* map = a[0].As<Map>()) return {int64_t{std::ssize(KeysOf(*map))}};
  return With<Text>(a, Length);
}

Value Split(const Text& text, const Text& separator) {
  std::vector<Value> parts;
  for (const absl::string_view part : absl::StrSplit(text, separator))
    parts.push_back({Text(part)});
  return ListOf(std::move(parts));
}

Value Replace(const Text& text, const Text& from, const Text& to) {
  if (from.empty()) return Fail("Plimsoll does not replace empty text");
  if (std::ssize(text) / std::ssize(from) * std::ssize(to) > kMaxCost)
    return Fail("the result is too long");
  return {absl::StrReplaceAll(text, {{from, to}})};
}

Value ToInt(Arguments a) {
  if (a[0].As<int64_t>() != nullptr) return a[0];
  if (const auto* real = a[0].As<double>())
    return std::abs(*real) < 0x1p63 ? Value{static_cast<int64_t>(*real)} : Overflow();
  return With<Text>(a, [](const Text& text) {
    int64_t number = 0;
    const bool whole = absl::SimpleAtoi(text, &number) && absl::StripAsciiWhitespace(text) == text;
    return whole ? Value{number} : Fail(Quote(text) + " is not an int");
  });
}

Value ToDouble(Arguments a) {
  if (const auto number = NumberOf(a[0])) return {static_cast<double>(*number)};
  return With<Text>(a, [](const Text& text) {
    double number = 0;
    return absl::SimpleAtod(text, &number) ? Value{number} : Fail(Quote(text) + " is not a double");
  });
}

Value ToText(Arguments a) {
  if (a[0].As<Text>() != nullptr) return a[0];
  if (const auto* holds = a[0].As<bool>()) return {Text(*holds ? "true" : "false")};
  return With<int64_t>(a, [](int64_t number) { return absl::StrCat(number); });
}

template <typename T>
Value Parse(Arguments a) {
  return With<Text>(a, [](const Text& text) {
    std::optional<T> parsed = T::Parse(text);
    return parsed ? Value{*std::move(parsed)} : Fail("cannot parse " + Quote(text));
  });
}

template <typename T>
Value Parses(Arguments a) {
  return With<Text>(a, [](const Text& text) { return T::Parse(text).has_value(); });
}

template <size_t kPart>
Value VersionNumber(Arguments a) {
  return With<Semver>(a, [](const Semver& version) { return version.numbers[kPart]; });
}

bool IsInteger(const Quantity& quantity) {
  return Quantity::FromValue(quantity.Value()) == quantity;
}

template <bool kSubtracts>
Value AddQuantity(Arguments a) {
  const auto* whole = a[1].As<int64_t>();
  return With<Quantity, Quantity>(
      {a[0], whole != nullptr ? Value{Quantity::FromValue(*whole)} : a[1]},
      [](Quantity sum, const Quantity& other) {
        if (!kSubtracts) return Value{sum += other};
        const Text text = other.ToString();
        const auto negated = Quantity::Parse(other.IsNegative() ? text.substr(1) : '-' + text);
        return negated ? Value{sum += *negated} : Overflow();
      });
}

Value OrValue(Arguments a) {
  return With<Optional>(
      a, [&](const Optional& optional) { return optional.value ? *optional.value : a[1]; });
}

using Functions = std::map<std::pair<std::string_view, size_t>, Function>;

Functions Operators() {
  return {{{"==", 2}, [](Arguments a) { return Equal(a[0], a[1]); }},
          {{"!=", 2}, NotEqual},
          {{"<", 2}, Relate<IsLess>},
          {{"<=", 2}, Relate<IsAtMost>},
          {{">", 2}, Relate<IsGreater>},
          {{">=", 2}, Relate<IsAtLeast>},
          {{"in", 2}, In},
          {{"+", 2}, Add},
          {{"-", 2}, Arithmetic<'-'>},
          {{"*", 2}, Arithmetic<'*'>},
          {{"/", 2}, Arithmetic<'/'>},
          {{"%", 2}, Arithmetic<'%'>},
          {{"-", 1}, Negate},
          {{"!", 1}, Not},
          {{"size", 1}, Size},
          {{".size", 1}, Size},
          {{"int", 1}, ToInt},
          {{"double", 1}, ToDouble},
          {{"string", 1}, ToText},
          {{"dyn", 1}, [](Arguments a) { return a[0]; }},
          {{".orValue", 2}, OrValue},
          {{".hasValue", 1},
           [](Arguments a) {
             return With<Optional>(a, [](const Optional& o) { return o.value != nullptr; });
           }},
          {{".value", 1}, [](Arguments a) {
             return OrValue({a[0], Fail("the optional has no value")});
           }}};
}

Functions TextFunctions() {
  using T = const Text&;
  return {
      {{".contains", 2},
       [](Arguments a) {
         return With<Text, Text>(a, [](T x, T y) { return x.find(y) != Text::npos; });
       }},
      {{".startsWith", 2},
       [](Arguments a) { return With<Text, Text>(a, [](T x, T y) { return x.starts_with(y); }); }},
      {{".endsWith", 2},
       [](Arguments a) { return With<Text, Text>(a, [](T x, T y) { return x.ends_with(y); }); }},
      {{".indexOf", 2},
       [](Arguments a) {
         return With<Text, Text>(a, [](T x, T y) { return Position(x, x.find(y)); });
       }},
      {{".lastIndexOf", 2},
       [](Arguments a) {
         return With<Text, Text>(a, [](T x, T y) { return Position(x, x.rfind(y)); });
       }},
      {{".lowerAscii", 1},
       [](Arguments a) { return With<Text>(a, [](T x) { return absl::AsciiStrToLower(x); }); }},
      {{".upperAscii", 1},
       [](Arguments a) { return With<Text>(a, [](T x) { return absl::AsciiStrToUpper(x); }); }},
      {{".trim", 1},
       [](Arguments a) {
         return With<Text>(a, [](T x) { return Text(absl::StripAsciiWhitespace(x)); });
       }},
      {{".substring", 2},
       [](Arguments a) {
         return With<Text, int64_t>(a, [](T x, int64_t i) { return Substring(x, i, Length(x)); });
       }},
      {{".substring", 3}, [](Arguments a) { return With<Text, int64_t, int64_t>(a, Substring); }},
      {{".split", 2}, [](Arguments a) { return With<Text, Text>(a, Split); }},
      {{".replace", 3}, [](Arguments a) { return With<Text, Text, Text>(a, Replace); }}};
}

Functions QuantityAndVersionFunctions() {
  using Q = const Quantity&;
  return {{{"quantity", 1}, Parse<Quantity>},
          {{"isQuantity", 1}, Parses<Quantity>},
          {{"semver", 1}, Parse<Semver>},
          {{"isSemver", 1}, Parses<Semver>},
          {{".compareTo", 2}, CompareTo},
          {{".isGreaterThan", 2}, ComparesAs<1>},
          {{".isLessThan", 2}, ComparesAs<-1>},
          {{".major", 1}, VersionNumber<0>},
          {{".minor", 1}, VersionNumber<1>},
          {{".patch", 1}, VersionNumber<2>},
          {{".add", 2}, AddQuantity<false>},
          {{".sub", 2}, AddQuantity<true>},
          {{".isInteger", 1}, [](Arguments a) { return With<Quantity>(a, IsInteger); }},
          {{".asInteger", 1},
           [](Arguments a) {
             return With<Quantity>(a, [](Q q) {
               return IsInteger(q) ? Value{q.Value()} : Fail("the quantity is not an integer");
             });
           }},
          {{".asApproximateFloat", 1},
           [](Arguments a) { return With<Quantity>(a, [](Q q) { return q.Approximate(); }); }}};
}

}  // namespace

Function FindFunction(std::string_view name, size_t arguments) {
  static const Functions functions = [] {
    Functions all = Operators();
    all.merge(TextFunctions());
    all.merge(QuantityAndVersionFunctions());
    return all;
  }();
  return FindOr(functions, {name, arguments});
}

}  // namespace plimsoll::kube::cel
