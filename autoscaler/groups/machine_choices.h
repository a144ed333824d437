// The machines that a cloud may give a group, in whatever zone.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "autoscaler/groups/group_history.h"
#include "autoscaler/groups/node_template.h"
#include "autoscaler/groups/unsure_labels.h"

namespace plimsoll::autoscaler {

struct MachineChoice {
  enum class Source : uint8_t { kTemplate, kDeclared, kEarlierTemplate, kMembers };

  Source source;
  kube::Node node;      // It has a zone only if it was declared with one.
  kube::Labels stated;  // Its labels as the template or the declaration gives them.
  PossibleLabels possible;
  std::map<std::string, int32_t> volume_limits;
  std::optional<double> price_per_hour;
  const GroupHistory::MachineType* type = nullptr;  // The members that are like it, if any are.
  bool unlikely = false;
};

// The declared variants, or else the template, the earlier ones and each type of member. What ready
// members of a machine have shown is laid over what was said of it. Points into `history`.
std::vector<MachineChoice> MachineChoicesOf(const GroupFacts& facts, const GroupHistory& history,
                                            const TemplateOptions& options);

}  // namespace plimsoll::autoscaler
