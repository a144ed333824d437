#pragma once

#include <vector>

#include "autoscaler/scaledown/scope.h"
#include "autoscaler/scene/limits.h"
#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// A plan in the making. Scale-up is decided first, and removals on top of it.
class Desk {
 public:
  // Only a `bounded` plan has a lower bound on its price, and says what it leaves out. Both take
  // time and decide nothing.
  explicit Desk(const Scene& scene, bool bounded = false);

  // The scale-ups and the pods that stay pending.
  const Plan& growth() const { return growth_; }
  std::vector<Placement> Placements() const;

  // The removals and replacements within a scope, as a what-if.
  Plan TryShrinking(const ShrinkScope& scope);
  // The whole plan. Nothing may be called after it.
  Plan Finish(const ShrinkScope& scope);

 private:
  const Scene& scene_;
  Draft draft_;
  const Limits limits_;
  Plan growth_;
};

}  // namespace plimsoll::autoscaler
