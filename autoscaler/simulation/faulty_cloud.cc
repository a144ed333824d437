#include "autoscaler/simulation/faulty_cloud.h"

namespace plimsoll::autoscaler::simulation {
namespace {

constexpr uint64_t kMostLateSeconds = 300;

absl::Status TimedOut() { return absl::DeadlineExceededError("the call timed out"); }

}  // namespace

absl::Status FaultyCloud::IncreaseSize(const std::string& group, int32_t delta) {
  return Write({.kind = Effect::Kind::kGrow, .group = group, .delta = delta},
               [&cloud = cloud_, group, delta] { return cloud.IncreaseSize(group, delta); });
}

absl::Status FaultyCloud::DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) {
  Effect effect = {Effect::Kind::kDelete, group};
  for (const NodeRef& node : nodes) effect.nodes.push_back(node.name);
  return Write(std::move(effect),
               [&cloud = cloud_, group, nodes] { return cloud.DeleteNodes(group, nodes); });
}

absl::Status FaultyCloud::DecreaseTargetSize(const std::string& group, int32_t delta) {
  return Write({.kind = Effect::Kind::kTakeBack, .group = group, .delta = delta},
               [&cloud = cloud_, group, delta] { return cloud.DecreaseTargetSize(group, delta); });
}

absl::Status FaultyCloud::Write(Effect effect, std::function<absl::Status()> call) {
  effect.asked_at = clock_.Now();
  // It may outlive this process.
  auto act = [effect = std::move(effect), call = std::move(call), tell = on_effect_]() mutable {
    effect.outcome = call();
    tell(effect);
    return effect.outcome;
  };
  return crash_.Make(Crash::Call::kCloudWrite, [&] {
    if (random_.FailsCall()) return Failure();
    if (random_.LosesAnswer()) {
      act().IgnoreError();
      return TimedOut();
    }
    if (random_.ErrsAfterEffect()) {
      act().IgnoreError();
      return random_.Below(2) == 0 ? absl::UnknownError("connection reset by peer")
                                   : absl::InternalError("Received RST_STREAM with error code 2");
    }
    if (!random_.DelaysEffect()) return act();
    const auto seconds = static_cast<int64_t>(1 + random_.Below(kMostLateSeconds));
    agenda_.emplace(clock_.Now() + absl::Seconds(seconds),
                    [act]() mutable { act().IgnoreError(); });
    return TimedOut();
  });
}

absl::Status FaultyCloud::Failure() {
  // The caller cannot tell that a call which ends like this had no effect.
  if (random_.Below(8) == 0) return absl::UnavailableError("the connection was lost");
  return absl::InternalError("the call failed");
}

}  // namespace plimsoll::autoscaler::simulation
