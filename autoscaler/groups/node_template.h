// Works out what a group's next node will look like.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plimsoll/autoscaler/options.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

struct TemplateOptions {
  TaintOptions taints;
  std::string gpu_label;
  // Never copied from members into a given template: the keys that --roll-nodes names.
  std::vector<std::string> unshared_labels;
  bool uncordon = false;  // --scale-from-unschedulable
};

TemplateOptions TemplateOptionsFor(const PlanOptions& options, std::string gpu_label,
                                   bool uncordon);

// A new node of the group as it would register: `given`, with what it lacks filled in from the
// members, or else a member as the model. Nothing if neither tells a new node's capacity.
std::optional<kube::Node> CompleteTemplate(std::string_view group,
                                           const std::optional<kube::Node>& given,
                                           const std::vector<const kube::Node*>& members,
                                           const TemplateOptions& options);

}  // namespace plimsoll::autoscaler
