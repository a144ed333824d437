// The steps of NodePredictor::Learn, each of which updates one part of a group's history.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "autoscaler/groups/cluster_index.h"
#include "autoscaler/groups/group_history.h"
#include "autoscaler/groups/node_template.h"

namespace plimsoll::autoscaler {

// A node of the group that has reported its capacity.
struct Member {
  const kube::Node* node;
  std::string_view zone;
  bool ready = false;
  bool young = false;         // Its labels and devices may be still to come.
  bool bought_since = false;  // It came under the present template, and after that was first seen.
  size_t type = 0;            // Among the history's machine types.

  bool started() const { return ready && !young; }
};

// A zone, machine type or label is forgotten when it has not been seen for more days than this.
inline constexpr int32_t kDaysRemembered = 7;
inline constexpr size_t kMostZones = 32;

// The time for which nodes bought under an earlier template may still come.
inline constexpr absl::Duration kEarlierTemplateLasts = absl::Hours(1);

// Notes the template's zone and any change to the rest of it.
void LearnTemplate(const GroupFacts& facts, const TemplateOptions& options, absl::Time now,
                   GroupHistory& history);

// Whether the node was bought under the present template, as far as its age and looks can tell.
bool IsBoughtSince(const kube::Node& node, const GroupHistory& history, absl::Time now);

// The first of the types that the node may be of. Their number if there is none.
size_t FindMachineType(const kube::Node& node, const std::vector<GroupHistory::MachineType>& types);

// Gives each member its type, and learns what each type offers and which zones it is in.
void LearnMachineTypes(std::vector<Member>& members, const ClusterIndex& cluster,
                       const TemplateOptions& options, GroupHistory& history);

// Learns which labels the members of each type, of each zone and of the whole group agree on. The
// values that they have besides go to `other_labels`.
void LearnLabels(const std::vector<Member>& members, const ClusterIndex& cluster,
                 const TemplateOptions& options, GroupHistory& history);

}  // namespace plimsoll::autoscaler
