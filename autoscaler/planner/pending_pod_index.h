#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "autoscaler/scheduling/ids.h"
#include "base/change_log.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::autoscaler {

// Which pods are pending. With a log of their changes it reads all of them only once.
class PendingPodIndex {
 public:
  // Both must outlive it. With no log, the pods must not change.
  PendingPodIndex(const std::vector<kube::Pod>& pods, const ChangeLog* changes)
      : pods_(pods), changes_(changes) {}

  const std::set<PodId>& Get();

 private:
  const std::vector<kube::Pod>& pods_;
  const ChangeLog* changes_;
  std::optional<uint64_t> mark_;
  std::set<PodId> pending_;
};

}  // namespace plimsoll::autoscaler
