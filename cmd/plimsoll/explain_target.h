// Finds the pod that `explain` is asked about.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::cli {

struct ExplainTarget {
  std::string pod;       // NAMESPACE/NAME.
  std::string workload;  // KIND/NAMESPACE/NAME, if a workload was asked about. Then also:
  int64_t pods = 0;
  int64_t pending = 0;
};

// `text` is [KIND/][NAMESPACE/]NAME, and means a pod if there is one. A workload gives its first
// pending pod, or else one more, which is added to `objects`.
absl::StatusOr<ExplainTarget> FindExplainTarget(const std::string& text,
                                                const std::string& default_namespace,
                                                kube::Objects& objects);

}  // namespace plimsoll::cli
