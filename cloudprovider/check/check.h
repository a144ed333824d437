// Tests a plugin against the externalgrpc protocol. It reads the wire itself, since the client
// forgives much of what there is to find.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/clock.h"
#include "cloudprovider/check/report.h"
#include "plimsoll/cloudprovider/plugin_client.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::cloudprovider::check {

struct ExerciseOptions {
  std::string group;                              // To grow and shrink. Empty: nothing is changed.
  absl::Duration timeout = absl::Minutes(5);      // For each wait.
  absl::Duration settle_time = absl::Minutes(2);  // To hold the plugin's lag against.
  // If IncreaseSize has not answered after this much real time, a read is sent beside it.
  absl::Duration overlap_after = absl::Seconds(1);
  // Called before each mutation is sent.
  std::function<void(const Mutation&)> announce = [](const Mutation&) {};
  // Once this is true, the group is put back without waiting for its new machines to boot.
  std::function<bool()> interrupted = [] { return false; };
};

// Gives the same text for each spelling of a machine's ID that the autoscaler can match.
using CanonicalId = std::function<std::string(const std::string&)>;

struct Options {
  absl::Duration read_timeout = absl::Minutes(1);  // No read-only check starts after this long.
  ExerciseOptions exercise;
  CanonicalId canonical_id = [](const std::string& id) { return id; };
};

// `nodes` are the cluster's, and may be none. Whatever the plugin does is in the report. A failure
// is InvalidArgument, and nothing was changed: `config` is bad, or the group to exercise is unknown
// or has no room. `clock` must be thread-safe.
absl::StatusOr<Report> CheckPlugin(const PluginConfig& config, const std::vector<kube::Node>& nodes,
                                   const Options& options, Clock& clock);

}  // namespace plimsoll::cloudprovider::check
