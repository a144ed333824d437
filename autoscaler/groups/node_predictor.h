// Works out what a group's next node may be.
#pragma once

#include "absl/time/time.h"
#include "autoscaler/groups/cluster_index.h"
#include "autoscaler/groups/group_history.h"
#include "autoscaler/groups/node_template.h"
#include "plimsoll/autoscaler/cluster_state.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// One serves all of a cluster's groups. Not thread-safe.
class NodePredictor {
 public:
  // `objects` must outlive it, and hold every quota that binds: where a label may have one of
  // several values, only those that a quota selects become variants.
  NodePredictor(const kube::Objects& objects, const TemplateOptions& options, absl::Time now);

  // Adds what the facts show to `history`, and forgets what is too old.
  void Learn(const GroupFacts& facts, GroupHistory& history) const;

  // Sets the group's node_template, variants and volume_limits, and its price if one is declared
  // or listed.
  // Call Learn first, and give `group` its name.
  void Predict(const GroupFacts& facts, const GroupHistory& history, NodeGroup& group) const;

 private:
  ClusterIndex cluster_;
  TemplateOptions options_;
  absl::Time now_;
};

}  // namespace plimsoll::autoscaler
