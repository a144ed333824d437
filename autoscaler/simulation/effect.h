#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::autoscaler::simulation {

// Something that the autoscaler has just done to the world, which has not yet reacted: the Node
// and pods of a deleted instance are still there.
struct Effect {
  enum class Kind : uint8_t { kGrow, kTakeBack, kDelete, kEditNode, kEvict, kWriteLedger };

  Kind kind;
  std::string group;
  std::vector<std::string> nodes;
  const kube::Pod* pod = nullptr;
  absl::Time asked_at;   // Of a call to the cloud, which may take effect later.
  absl::Status outcome;  // Not OK if the cloud refused.
  int32_t delta = 0;
};

using EffectHook = std::function<void(const Effect&)>;

}  // namespace plimsoll::autoscaler::simulation
