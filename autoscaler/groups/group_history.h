// What a group's templates and members have shown of it.
#pragma once

#include <optional>
#include <vector>

#include "kube/node_group_manifest.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// Stored in the ledger, so that it outlasts a restart and the group's falling to zero.
struct GroupHistory {
  bool confirmed = false;

  bool operator==(const GroupHistory&) const = default;
};

// Each stored struct lists its fields once, for both writing and reading.
template <typename Visit>
void Fields(GroupHistory& history, Visit visit) {
  visit("confirmed", history.confirmed);
}

// All that is known of one group's nodes now.
struct GroupEvidence {
  std::optional<kube::Node> given;  // The provider's template, or a file's.
  // Variants, price and volume limits, and a template where `given` is absent.
  const kube::NodeGroupManifest* declared = nullptr;
  std::vector<const kube::Node*> members;
};

// Whether more than a provider's template says what the group's nodes are: variants are declared,
// or a member has been seen that came under the present template. Members that are there when the
// group is first seen count.
inline bool IsConfirmed(const GroupEvidence& evidence, const GroupHistory& history) {
  return history.confirmed ||
         (evidence.declared != nullptr && !evidence.declared->variants.empty());
}

}  // namespace plimsoll::autoscaler
