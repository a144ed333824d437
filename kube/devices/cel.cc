#include "kube/devices/cel.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/devices/cel_parser.h"

namespace plimsoll::kube::cel {
namespace {

using Kind = Expression::Kind;

bool IsError(const Value& value) { return value.As<Error>() != nullptr; }
Value Some(Value value) { return {Optional{std::make_shared<const Value>(std::move(value))}}; }

// Joins the operands of && or ||. One that decides the outcome absorbs errors on either side.
class Logic {
 public:
  explicit Logic(bool decisive) : decisive_(decisive), result_{!decisive} {}

  // Returns whether the outcome is now known.
  bool Add(Value operand) {
    const bool* holds = operand.As<bool>();
    const bool decides = holds != nullptr && *holds == decisive_;
    if (decides) result_ = {decisive_};
    if (holds == nullptr && !IsError(result_))
      result_ = IsError(operand) ? std::move(operand) : NoOverload();
    return decides;
  }

  Value Result() && { return std::move(result_); }

 private:
  bool decisive_;
  Value result_;
};

Value Index(Kind kind, const Value& container, const Value& key) {
  // After one optional step, the rest of a path is optional too.
  if (const auto* optional = container.As<Optional>()) {
    if (optional->value == nullptr) return kind == Kind::kHas ? Value{false} : container;
    return Index(kind == Kind::kHas ? kind : Kind::kOptionalIndex, *optional->value, key);
  }
  std::optional<Value> found;
  const auto* name = key.As<std::string>();
  if (const auto* map = container.As<Map>(); map != nullptr && name != nullptr) {
    found = Find(*map, *name, /*strictly=*/false);
  } else if (const auto* list = container.As<List>();
             list != nullptr && key.As<int64_t>() != nullptr) {
    const int64_t position = *key.As<int64_t>();
    if (position >= 0 && position < std::ssize(*list->items)) found = (*list->items)[position];
  } else {
    return NoOverload();
  }
  if (kind == Kind::kHas) return {found.has_value()};
  if (found && IsError(*found)) return *std::move(found);
  if (kind == Kind::kOptionalIndex) return found ? Some(*std::move(found)) : Value{Optional{}};
  if (found) return *std::move(found);
  return {Error{name != nullptr ? "no such key: " + Printable(*name) : "index out of range"}};
}

class Evaluator {
 public:
  Evaluator(std::string_view driver, const Device& device) {
    variables_.push_back({Map{&device, driver}});
  }

  int64_t cost() const { return cost_; }

  Value Evaluate(const Expression& expression) {
    if (++cost_ > kMaxCost) return {Error{}};
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
      case Kind::kConstant:
        return Copy(expression.constant);
      case Kind::kVariable:
        return Copy(variables_[expression.variable]);
      case Kind::kAnd:
      case Kind::kOr: {
        Logic logic(expression.kind == Kind::kOr);
        for (const Expression& operand : operands) {
          if (logic.Add(Evaluate(operand))) break;
        }
        return std::move(logic).Result();
      }
      case Kind::kConditional: {
        Value condition = Evaluate(operands[0]);
        if (const bool* holds = condition.As<bool>()) return Evaluate(operands[*holds ? 1 : 2]);
        return IsError(condition) ? condition : NoOverload();
      }
      case Kind::kBind:
        return EvaluateWith(Evaluate(operands[0]), operands[1]);
      default:
        return expression.kind > Kind::kBind ? Loop(expression) : Apply(expression);
    }
  }

 private:
  Value Copy(const Value& value) {
    cost_ += SizeOf(value, kMaxCost);
    return value;
  }

  Value EvaluateWith(Value variable, const Expression& body) {
    variables_.push_back(std::move(variable));
    Value result = Evaluate(body);
    variables_.pop_back();
    return result;
  }

  Value Apply(const Expression& expression) {
    absl::InlinedVector<Value, 2> values;
    for (const Expression& operand : expression.operands) {
      if (IsError(values.emplace_back(Evaluate(operand)))) return std::move(values.back());
    }
    if (expression.kind == Kind::kList) return ListOf({values.begin(), values.end()});
    if (expression.kind == Kind::kCall) {
      for (const Value& value : values) cost_ += SizeOf(value, kMaxCost);
      return cost_ > kMaxCost ? Value{Error{}} : expression.function(values);
    }
    if (expression.kind != Kind::kMatches) return Index(expression.kind, values[0], values[1]);
    const auto* text = values[0].As<std::string>();
    if (text == nullptr) return NoOverload();
    cost_ += CostOfSearch(*expression.pattern, *text);
    return {cost_ <= kMaxCost && Search(*expression.pattern, *text)};
  }

  Value Loop(const Expression& loop) {
    Value range = Evaluate(loop.operands[0]);
    if (const auto* map = range.As<Map>()) range = ListOf(KeysOf(*map));
    if (range.As<List>() == nullptr) return IsError(range) ? range : NoOverload();

    const bool is_logic = loop.kind == Kind::kAll || loop.kind == Kind::kExists;
    Logic logic(loop.kind == Kind::kExists);
    std::vector<Value> kept;
    for (const Value& item : *range.As<List>()->items) {
      Value result = EvaluateWith(Copy(item), loop.operands[1]);
      if (cost_ > kMaxCost) return {Error{}};
      if (is_logic) {
        if (logic.Add(std::move(result))) break;
      } else if (IsError(result)) {
        return result;
      } else if (loop.kind == Kind::kMap) {
        kept.push_back(std::move(result));
      } else if (result.As<bool>() == nullptr) {
        return NoOverload();
      } else if (*result.As<bool>()) {
        kept.push_back(item);
      }
    }
    if (is_logic) return std::move(logic).Result();
    return loop.kind == Kind::kExistsOne ? Value{kept.size() == 1} : ListOf(std::move(kept));
  }

  absl::InlinedVector<Value, 2> variables_;
  int64_t cost_ = 0;
};

// Returns false if it computes a key.
bool AddNamesRead(const Expression& expression, std::vector<std::string_view>& names) {
  if (expression.kind == Kind::kIndex || expression.kind == Kind::kOptionalIndex) {
    const Expression& key = expression.operands[1];
    if (key.kind != Kind::kConstant) return false;
    if (const auto* name = key.constant.As<std::string>()) names.emplace_back(*name);
  }
  return std::all_of(expression.operands.begin(), expression.operands.end(),
                     [&](const Expression& operand) { return AddNamesRead(operand, names); });
}

}  // namespace

absl::StatusOr<Program> Program::Compile(std::string_view text) {
  absl::StatusOr<Expression> root = Parse(text);
  if (!root.ok()) return root.status();
  return Program(std::make_shared<const Expression>(*std::move(root)));
}

absl::StatusOr<bool> Program::Matches(std::string_view driver, const Device& device,
                                      int64_t& cost) const {
  Evaluator evaluator(driver, device);
  const Value result = evaluator.Evaluate(*root_);
  cost += evaluator.cost();
  if (evaluator.cost() > kMaxCost)
    return absl::ResourceExhaustedError(absl::StrCat("it costs more than the limit of ", kMaxCost));
  if (const bool* holds = result.As<bool>()) return *holds;
  return absl::InvalidArgumentError(IsError(result) ? result.As<Error>()->message
                                                    : "its result is not a bool");
}

std::optional<std::vector<std::string_view>> Program::NamesRead() const {
  std::vector<std::string_view> names;
  if (!AddNamesRead(*root_, names)) return std::nullopt;
  return names;
}

}  // namespace plimsoll::kube::cel
