#include "autoscaler/policy/hold.h"

#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/policy/windows.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

constexpr int kMostTurns = 16;  // Two policies may never be open together.

std::string Until(absl::Time time) {
  return absl::FormatTime(", until %E4Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string Cause(const Hold& hold) {
  const char* reason = NameOf(hold.reason);
  switch (hold.kind) {
    case Hold::Kind::kInvalid:
      return "is invalid, so it counts as paused: " + hold.policy->problem;
    case Hold::Kind::kPaused:
      return "is paused";
    case Hold::Kind::kWindow:
      return absl::StrCat("has no open window for ", reason,
                          hold.until == absl::InfiniteFuture() ? ", and none to come" : "");
    case Hold::Kind::kTooYoung:
      return "keeps nodes that are younger than " + absl::FormatDuration(hold.policy->min_node_age);
    case Hold::Kind::kTooManyUnhealthy:
      return absl::StrCat("repairs nothing while ", hold.nodes,
                          " of its nodes are unhealthy; the most is ", hold.most);
    case Hold::Kind::kBudget:
      break;
  }
  const std::optional<absl::Duration>& per = hold.budget->per;
  return absl::StrCat(
      "allows ", Count(hold.most, "node"), per ? " in " + absl::FormatDuration(*per) : " at once",
      hold.budget->reasons == kube::ScaleReasons::All() ? "" : absl::StrCat(" for ", reason),
      hold.nodes == 0 ? "" : absl::StrCat(", and has ", hold.nodes, per ? " begun" : " under way"));
}

}  // namespace

const char* Hold::Code() const {
  constexpr const char* kCodes[] = {"Invalid",    "Paused",           "Window",
                                    "MinNodeAge", "TooManyUnhealthy", "Budget"};
  return kCodes[static_cast<size_t>(kind)];
}

Kept Hold::Describe(absl::Span<const kube::DisruptionPolicy* const> others) const {
  Kept kept = Describe();
  const kube::DisruptionPolicy* last = nullptr;
  const auto is_closed = [&](const kube::DisruptionPolicy* other) {
    return !IsAllowed(*other, reason, *kept.until);
  };
  for (int turn = 0; kept.until; ++turn) {
    const auto closed = absl::c_find_if(others, is_closed);
    if (closed == others.end()) break;
    if (*closed != policy) last = *closed;
    kept.until = NextAllowed(**closed, reason, *kept.until);
    if (turn == kMostTurns || !IsAllowed(**closed, reason, *kept.until)) kept.until.reset();
  }
  if (last != nullptr)
    absl::StrAppend(&kept.message, "; then ", Printable(last->meta.name), " holds it",
                    kept.until ? Until(*kept.until) : "");
  return kept;
}

Kept Hold::Describe() const {
  Kept kept = {
      .code = kHeldByPolicy,
      .message = absl::StrCat("DisruptionPolicy ", Printable(policy->meta.name), " ", Cause(*this)),
      .policy = policy->meta.name};
  // The search for an open window may have ended early.
  if (until == absl::InfiniteFuture() ||
      (kind != Kind::kBudget && !IsAllowed(*policy, reason, until)))
    return kept;
  kept.until = until;
  kept.message += Until(until);
  return kept;
}

}  // namespace plimsoll::autoscaler
