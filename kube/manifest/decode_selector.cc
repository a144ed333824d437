// Label selectors and node selectors.

#include <algorithm>
#include <utility>

#include "kube/manifest/decode_parts.h"

namespace plimsoll::kube {
namespace {

using Operator = Requirement::Operator;

// `operators` are in the order of the enumeration.
Requirement DecodeExpression(Field expression, Field::Words operators) {
  expression.RejectUnknown({"key", "operator", "values"});
  return {expression["key"].Required().String(),
          static_cast<Operator>(expression["operator"].Required().OneOf(operators).value_or(0)),
          DecodeStrings(expression["values"])};
}

void Check(const Requirement& requirement, Field field) {
  const absl::Status status = Validate(requirement);
  if (!status.ok()) field.Invalid(std::string(status.message()));
}

}  // namespace

std::optional<Selector> DecodeSelector(Field selector) {
  if (!selector) return std::nullopt;
  // Otherwise `selector: {pool: e2}` would select everything.
  selector.RejectUnknown({"matchLabels", "matchExpressions"});
  return DecodeSelectorTerms(selector);
}

Selector DecodeSelectorTerms(Field selector) {
  const FieldRange labels = selector["matchLabels"].Members();
  const FieldRange expressions = selector["matchExpressions"].Items();

  std::vector<Requirement> requirements;
  requirements.reserve(labels.size() + expressions.size());
  const auto add_if_valid = [&](Field field, auto decode) {
    const int failures = field.failures();
    Requirement requirement = decode();
    Check(requirement, field);
    if (field.failures() == failures) requirements.push_back(std::move(requirement));
  };
  for (const Field label : labels) {
    add_if_valid(label, [&] {
      return Requirement{std::string(label.key()), Operator::kIn, {label.String()}};
    });
  }
  std::sort(requirements.begin(), requirements.end(),
            [](const Requirement& a, const Requirement& b) { return a.key < b.key; });
  for (const Field expression : expressions) {
    add_if_valid(expression, [&] {
      return DecodeExpression(expression, {"In", "NotIn", "Exists", "DoesNotExist"});
    });
  }
  return Selector{std::move(requirements)};
}

Selector SelectorFor(const Labels& labels) {
  Selector selector;
  for (const auto& [key, value] : labels) {
    selector.requirements.push_back({key, Operator::kIn, {value}});
  }
  return selector;
}

NodeSelectorTerm DecodeNodeSelectorTerm(Field field) {
  field.RejectUnknown({"matchExpressions", "matchFields"});
  NodeSelectorTerm term;
  bool malformed = false;
  for (const Field expression : field["matchExpressions"].Items()) {
    const Requirement& requirement = term.labels.requirements.emplace_back(
        DecodeExpression(expression, {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}));
    if (Validate(requirement).ok()) continue;
    // The API server checks all but the text of the values. The scheduler then skips the term.
    Requirement outline = requirement;
    outline.values.assign(outline.values.size(), "0");
    Check(outline, expression);
    malformed = true;
  }
  for (const Field expression : field["matchFields"].Items()) {
    term.fields.requirements.push_back(DecodeExpression(expression, {"In", "NotIn"}));
    expression["key"].OneOf({"metadata.name"});
    if (term.fields.requirements.back().values.size() != 1) {
      expression["values"].Invalid("must be one node name");
    }
  }
  return malformed ? NodeSelectorTerm{} : term;
}

std::optional<NodeSelector> DecodeNodeSelector(Field selector) {
  if (!selector) return std::nullopt;
  selector.RejectUnknown({"nodeSelectorTerms"});
  return DecodeEach(selector["nodeSelectorTerms"], DecodeNodeSelectorTerm);
}

}  // namespace plimsoll::kube
