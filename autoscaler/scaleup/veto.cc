#include "autoscaler/scaleup/veto.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/wording.h"
#include "kube/duration.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kDelayAnnotation[] = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";

}  // namespace

Vetoes::Vetoes(const Scene& scene)
    : scene_(scene),
      may_grow_(scene.options.scale_up.from_zero ||
                std::count(scene.node_states.begin(), scene.node_states.end(),
                           Scene::NodeState::kReady) > 0) {}

bool Vetoes::IsTooYoung(const kube::Pod& pod) const {
  absl::Duration delay = scene_.options.scale_up.new_pod_delay;
  const auto own = pod.meta.annotations.find(kDelayAnnotation);
  if (own != pod.meta.annotations.end()) {
    delay = std::max(delay, kube::ParseDuration(own->second).value_or(delay));
  }
  return delay > absl::ZeroDuration() && pod.meta.created && pod.node_name.empty() &&
         scene_.state.now - *pod.meta.created < delay;
}

Veto Vetoes::Of(PodId pod) const {
  const Shape& shape = scene_.snapshot->ShapeOf(pod);
  if (shape.priority < scene_.options.expendable_priority_cutoff) return Veto::kExpendable;
  if (!HasAllowedScheduler(shape.pod->spec, scene_.options)) return Veto::kOtherScheduler;
  if (shape.refused_everywhere != Filter::kPasses) return Veto::kFitsNowhere;
  if (shape.goes_with_node) return Veto::kDaemon;
  const kube::Pod& object = scene_.state.objects.pods[pod];
  if (scene_.underway.untried && scene_.underway.untried(object)) return Veto::kUntried;
  if (IsTooYoung(object)) return Veto::kTooYoung;
  return may_grow_ ? Veto::kMayGrow : Veto::kNoReadyNode;
}

std::optional<Reason> Vetoes::Describe(Veto veto, PodId pod) const {
  const Shape& shape = scene_.snapshot->ShapeOf(pod);
  switch (veto) {
    case Veto::kMayGrow:
      break;
    case Veto::kExpendable:
      return Reason{"", "Expendable",
                    absl::StrCat("its priority, ", shape.priority, ", is below the cutoff of ",
                                 scene_.options.expendable_priority_cutoff)};
    case Veto::kOtherScheduler:
      return Reason{"", "OtherScheduler", "its scheduler is not in --allowed-scheduler-names"};
    case Veto::kFitsNowhere:
      return Reason{"",
                    shape.refused_everywhere == Filter::kUnsupported ? "Unsupported" : "DoesNotFit",
                    DescribeRefusedEverywhere(shape)};
    case Veto::kDaemon:
      return Reason{"", "DoesNotFit",
                    "a DaemonSet's pod belongs to one node, so a new one cannot help"};
    case Veto::kUntried:
      return Reason{"", "Untried", "its scheduler has not refused it yet"};
    case Veto::kTooYoung:
      return Reason{"", "TooYoung", "the pod is younger than its scale-up delay"};
    case Veto::kNoReadyNode:
      return Reason{"", "NoReadyNodes", "no node is ready, and --scale-up-from-zero is off"};
  }
  return std::nullopt;
}

}  // namespace plimsoll::autoscaler
