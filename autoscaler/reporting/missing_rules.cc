#include "autoscaler/reporting/missing_rules.h"

#include <re2/re2.h>

#include <optional>
#include <utility>

#include "absl/strings/str_replace.h"

namespace plimsoll::autoscaler {
namespace {

// An admission webhook or a namespace that is being deleted gives a 403 too, in other words.
std::optional<MissingRule> FindRule(const absl::Status& answer) {
  // A name is printable ASCII, so that it is safe in a log and in YAML.
  static const RE2 pattern(absl::StrReplaceAll(
      R"re((User "NAME" cannot [a-z]+ (?:resource "(NAME)" in API group "NAME"|path "NAME")))re"
      R"re(( at the cluster scope| in the namespace "NAME"|))re",
      {{"NAME", "[ !#-~]*"}}));
  if (answer.ok()) return std::nullopt;
  // A plugin's message has its quotes escaped.
  const std::string message = absl::StrReplaceAll(answer.message(), {{"\\", ""}});
  MissingRule rule;
  if (!RE2::PartialMatch(message, pattern, &rule.text, &rule.resource, &rule.scope))
    return std::nullopt;
  return rule;
}

// The API server authorizes a request before it looks at the object.
bool WasAllowed(const absl::Status& answer) {
  return answer.ok() || absl::IsNotFound(answer) || absl::IsAborted(answer) ||
         absl::IsResourceExhausted(answer) || absl::IsInvalidArgument(answer) ||
         absl::IsPermissionDenied(answer);
}

}  // namespace

void MissingRules::Note(const std::string& call, const absl::Status& answer,
                        absl::Duration uptime) {
  std::optional<MissingRule> rule = FindRule(answer);
  const std::lock_guard lock(mutex_);
  if (rule) {
    Refusal& refusal = refusals_[call];
    // The first namespace stands for the rest.
    if (refusal.rule.text != rule->text) refusal.rule = *std::move(rule);
    refusal.at = uptime;
  } else if (WasAllowed(answer)) {
    refusals_.erase(call);
  }
}

std::vector<MissingRule> MissingRules::Current(absl::Duration uptime) {
  const std::lock_guard lock(mutex_);
  std::erase_if(refusals_,
                [&](const auto& each) { return uptime >= each.second.at + kForgetAfter; });
  std::map<std::string, MissingRule> by_text;
  for (const auto& [call, refusal] : refusals_)
    by_text.try_emplace(refusal.rule.text, refusal.rule);
  std::vector<MissingRule> rules;
  rules.reserve(by_text.size());
  for (auto& [text, rule] : by_text) rules.push_back(std::move(rule));
  return rules;
}

}  // namespace plimsoll::autoscaler
