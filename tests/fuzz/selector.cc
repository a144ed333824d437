#include "plimsoll/kube/selector.h"

#include <string>

#include "tests/fuzz/harness.h"

namespace plimsoll::fuzz {
namespace {

using kube::Requirement;
using Operator = Requirement::Operator;

void ExpectMeaning(const Requirement& requirement) {
  Expect(kube::Validate(requirement).ok(), "what parses is valid");
  const bool negative =
      requirement.op == Operator::kNotIn || requirement.op == Operator::kDoesNotExist;
  Expect(kube::Matches(requirement, {}) == negative, "only a negation passes without the label");
  for (const std::string& value : requirement.values) {
    Expect(
        kube::Matches(requirement, {{requirement.key, value}}) == (requirement.op == Operator::kIn),
        "only In passes with a value that it names");
  }
}

}  // namespace

void FuzzSelector(std::string_view input) {
  const absl::StatusOr<kube::Selector> selector = kube::ParseSelector(input);
  if (!selector.ok()) return ExpectRefusal(selector.status(), absl::StatusCode::kInvalidArgument);
  Expect(selector->requirements.empty() == (input.find_first_not_of(" \t\r\n") == input.npos),
         "only blank text selects everything");
  const absl::StatusOr<kube::Selector> again = kube::ParseSelector(kube::ToString(*selector));
  Expect(again.ok() && *again == *selector, "a printed selector reads back");
  for (const Requirement& requirement : selector->requirements) ExpectMeaning(requirement);
}

}  // namespace plimsoll::fuzz
