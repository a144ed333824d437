#include "autoscaler/scaleup/provisioning.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/model/reason_summary.h"
#include "base/text.h"

namespace plimsoll::autoscaler {

ProvisioningOutcome Provision(const StandIns& request, Buyer& buyer,
                              std::vector<OverQuota>& over_quota) {
  using Kind = StandIns::Kind;
  constexpr kube::ScaleReason kReason = kube::ScaleReason::kProvisioningRequest;
  const std::string name = kube::QualifiedName(*request.meta);
  const std::vector<PodId> pods = request.Ids();
  if (request.kind == Kind::kBooking) {
    buyer.Take(buyer.Find(pods, kReason, Buyer::Room::kComing));
    return {name, true,
            "it is provisioned, and room is kept for " + Count(request.count(), "more pod"),
            /*ready=*/true};
  }
  if (!request.problem.empty())
    return {.request = name, .message = request.problem, .valid = false};

  Buyer::Outcome outcome = buyer.TakeAtLeast(
      request.count(), pods, kReason,
      request.kind == Kind::kCheck ? Buyer::Room::kRegistered : Buyer::Room::kNew);
  if (!outcome.done) {
    if (AnyNamesLimit(outcome.reasons)) over_quota.push_back({pods, request.count(), kReason});
    return {
        name, false,
        absl::StrCat("only ", outcome.could_place, " of ", Count(request.count(), "pod"),
                     " could run", outcome.reasons.empty() ? " on the nodes that are ready" : ": ",
                     Summarise(outcome.reasons))};
  }
  const int64_t waiting = absl::c_count_if(pods, [&](PodId pod) {
    const NodeId node = buyer.draft().PlaceOf(pod);
    return node >= buyer.draft().registered_count() ||
           buyer.model().node_states[node] != NodeState::kReady;
  });
  std::string message = "there is room for " + Count(request.count(), "pod");
  if (waiting > 0) absl::StrAppend(&message, ", once nodes have come for ", waiting);
  return {name, true, std::move(message), waiting == 0, /*valid=*/true, std::move(outcome.add)};
}

}  // namespace plimsoll::autoscaler
