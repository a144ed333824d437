#pragma once

#include <cstdint>
#include <optional>

#include "autoscaler/scene/scene.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// Why a pod causes no growth, whatever groups there are.
enum class Veto : uint8_t {
  kMayGrow,
  kExpendable,
  kOtherScheduler,
  kFitsNowhere,
  kDaemon,
  kUntried,
  kTooYoung,
  kNoReadyNode,
};

class Vetoes {
 public:
  explicit Vetoes(const Scene& scene);

  Veto Of(PodId pod) const;
  // The reason names no group.
  std::optional<Reason> Describe(Veto veto, PodId pod) const;

 private:
  bool IsTooYoung(const kube::Pod& pod) const;

  const Scene& scene_;
  bool may_grow_;
};

}  // namespace plimsoll::autoscaler
