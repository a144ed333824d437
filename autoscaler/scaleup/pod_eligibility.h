#pragma once

#include <cstdint>
#include <optional>

#include "autoscaler/model/cluster_model.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// Whether a pod may cause a scale-up, or why not, whatever groups there are.
enum class Eligibility : uint8_t {
  kMayGrow,
  kExpendable,
  kOtherScheduler,
  kFitsNowhere,
  kDaemon,
  kConsumesRequest,
  kUntried,
  kTooYoung,
  kNoReadyNode,
};

class PodEligibility {
 public:
  explicit PodEligibility(const ClusterModel& model);

  Eligibility Of(PodId pod) const;
  // The reason names no group.
  std::optional<Reason> Describe(Eligibility ineligible, PodId pod) const;

 private:
  bool IsTooYoung(const kube::Pod& pod) const;

  const ClusterModel& model_;
  bool may_grow_;
};

}  // namespace plimsoll::autoscaler
