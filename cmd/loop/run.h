#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cmd/flags/settings.h"
#include "plimsoll/loop/main.h"

namespace plimsoll::cli {

// Is the cluster's autoscaler until a signal ends it.
absl::Status RunLive(const Settings& settings, const loop::Extensions& extensions = {});

// A warning if --roll-nodes is given and matches none of `nodes`.
std::vector<std::string> IdleRollWarnings(const autoscaler::PlanOptions& options,
                                          const std::vector<kube::Node>& nodes);

}  // namespace plimsoll::cli
