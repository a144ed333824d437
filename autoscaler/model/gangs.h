#pragma once

#include <cstdint>
#include <vector>

#include "autoscaler/scheduling/ids.h"
#include "plimsoll/kube/batch.h"

namespace plimsoll::autoscaler {

struct ClusterModel;

// A PodGroup that has pods without a node, and fewer with one than its minimum.
struct Gang {
  int64_t Missing() const { return spec->min_count - std::ssize(running); }

  const kube::PodGroup* spec;
  std::vector<PodId> running;
  std::vector<PodId> waiting;    // Pending, or on a node that is leaving.
  int32_t priority = INT32_MIN;  // The highest among those.
};

// The highest priority first, and then the oldest. The model must have its snapshot.
std::vector<Gang> FindGatheringGangs(const ClusterModel& model);

}  // namespace plimsoll::autoscaler
