#include "autoscaler/simulation/faulty_cloud.h"

namespace plimsoll::autoscaler::simulation {
namespace {

constexpr uint64_t kMostLateSeconds = 300;

absl::Status TimedOut() { return absl::DeadlineExceededError("the call timed out"); }

}  // namespace

absl::Status FaultyCloud::IncreaseSize(const std::string& group, int32_t delta) {
  return Write({{Effect::Kind::kGrow, group},
                [this, group, delta] { return cloud_.IncreaseSize(group, delta); }});
}

absl::Status FaultyCloud::DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) {
  Effect effect = {Effect::Kind::kDelete, group};
  for (const NodeRef& node : nodes) effect.nodes.push_back(node.name);
  return Write(
      {std::move(effect), [this, group, nodes] { return cloud_.DeleteNodes(group, nodes); }});
}

absl::Status FaultyCloud::DecreaseTargetSize(const std::string& group, int32_t delta) {
  return Write({{Effect::Kind::kTakeBack, group},
                [this, group, delta] { return cloud_.DecreaseTargetSize(group, delta); }});
}

absl::Status FaultyCloud::Write(Mutation mutation) {
  mutation.effect.asked_at = clock_.Now();
  return crash_.Make(Crash::Call::kWrite, [&] {
    if (luck_.FailsCall()) return Failure();
    if (luck_.LosesAnswer()) {
      TakeEffect(mutation).IgnoreError();
      return TimedOut();
    }
    if (!luck_.DelaysEffect()) return TakeEffect(mutation);
    const auto seconds = static_cast<int64_t>(1 + luck_.Below(kMostLateSeconds));
    late_.emplace(clock_.Now() + absl::Seconds(seconds), std::move(mutation));
    return TimedOut();
  });
}

absl::Status FaultyCloud::TakeEffect(Mutation& mutation) {
  mutation.effect.outcome = mutation.call();
  on_effect_(mutation.effect);
  return mutation.effect.outcome;
}

absl::Status FaultyCloud::Failure() {
  // The caller cannot tell that a call which ends like this had no effect.
  if (luck_.Below(8) == 0) return absl::UnavailableError("the connection was lost");
  return absl::InternalError("the call failed");
}

void FaultyCloud::CatchUp() {
  while (NextDue() <= clock_.Now()) {
    TakeEffect(late_.begin()->second).IgnoreError();
    late_.erase(late_.begin());
  }
}

}  // namespace plimsoll::autoscaler::simulation
