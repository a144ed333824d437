#include "autoscaler/scaleup/pod_eligibility.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/wording.h"
#include "base/lookup.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kDelayAnnotation[] = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";

}  // namespace

PodEligibility::PodEligibility(const ClusterModel& model)
    : model_(model),
      may_grow_(model.options.scale_up.from_zero ||
                std::count(model.node_states.begin(), model.node_states.end(), NodeState::kReady) >
                    0) {}

bool PodEligibility::IsTooYoung(const kube::Pod& pod) const {
  absl::Duration delay = model_.options.scale_up.new_pod_delay;
  if (auto* own = FindOrNull(pod.meta.annotations, kDelayAnnotation)) {
    delay = std::max(delay, ParseDuration(*own).value_or(delay));
  }
  return delay > absl::ZeroDuration() && pod.meta.created && pod.node_name.empty() &&
         model_.state.now - *pod.meta.created < delay;
}

Eligibility PodEligibility::Of(PodId pod) const {
  const Shape& shape = model_.snapshot->ShapeOf(pod);
  if (shape.priority < model_.options.expendable_priority_cutoff) return Eligibility::kExpendable;
  if (!HasAllowedScheduler(shape.pod->spec, model_.options)) return Eligibility::kOtherScheduler;
  if (shape.refused_everywhere != Filter::kPasses) return Eligibility::kFitsNowhere;
  if (shape.goes_with_node) return Eligibility::kDaemon;
  if (model_.snapshot->IsStandIn(pod))
    return may_grow_ ? Eligibility::kMayGrow : Eligibility::kNoReadyNode;
  const kube::Pod& object = model_.state.objects.pods[pod];
  if (model_.options.batch.provisioning_requests && ConsumedRequest(object) != nullptr)
    return Eligibility::kConsumesRequest;
  if (model_.in_flight.untried && model_.in_flight.untried(object)) return Eligibility::kUntried;
  if (IsTooYoung(object)) return Eligibility::kTooYoung;
  return may_grow_ ? Eligibility::kMayGrow : Eligibility::kNoReadyNode;
}

std::optional<Reason> PodEligibility::Describe(Eligibility ineligible, PodId pod) const {
  const Shape& shape = model_.snapshot->ShapeOf(pod);
  switch (ineligible) {
    case Eligibility::kMayGrow:
      break;
    case Eligibility::kExpendable:
      return Reason{"", "Expendable",
                    absl::StrCat("its priority, ", shape.priority, ", is below the cutoff of ",
                                 model_.options.expendable_priority_cutoff)};
    case Eligibility::kOtherScheduler:
      return Reason{"", "OtherScheduler", "its scheduler is not in --allowed-scheduler-names"};
    case Eligibility::kFitsNowhere:
      return Reason{"",
                    shape.refused_everywhere == Filter::kUnsupported ? "Unsupported" : "DoesNotFit",
                    DescribeRefusedEverywhere(*model_.snapshot, shape)};
    case Eligibility::kDaemon:
      return Reason{"", "DoesNotFit",
                    "a DaemonSet's pod belongs to one node, so a new one cannot help"};
    case Eligibility::kConsumesRequest:
      return Reason{"", "ProvisioningRequest",
                    "it consumes a ProvisioningRequest, and only that can bring it nodes"};
    case Eligibility::kUntried:
      return Reason{"", "Untried", "its scheduler has not refused it yet"};
    case Eligibility::kTooYoung:
      return Reason{"", "TooYoung", "the pod is younger than its scale-up delay"};
    case Eligibility::kNoReadyNode:
      return Reason{"", "NoReadyNodes", "no node is ready, and --scale-up-from-zero is off"};
  }
  return std::nullopt;
}

}  // namespace plimsoll::autoscaler
