// Makes a whole node of a group's template.
#pragma once

#include <cstddef>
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
  // Members' values for these are not taken to be new nodes': the keys that rolls name.
  std::vector<std::string> unshared_labels;
  bool uncordon = false;  // --scale-from-unschedulable
  // Until it is this old, a node's labels and devices may be still to come.
  absl::Duration startup_time = absl::Minutes(15);
  size_t most_machine_types = 12;     // That a group's history tells apart.
  std::vector<kube::Selector> rolls;  // --roll-nodes, and policies' replace.matching.

  void AddRoll(const kube::Selector& roll);
};

TemplateOptions TemplateOptionsFor(const PlanOptions& options, std::string gpu_label,
                                   bool uncordon);

// Whether `labels` has the key, with a value that one of the selectors asks for.
bool SelectsLabel(const std::vector<kube::Selector>& selectors, const std::string& key,
                  const kube::Labels& labels);

// Gives each capacity an allocatable that is no greater. `model` shows what is reserved, or is
// null.
void FillAllocatable(kube::Node& node, const kube::Node* model);

// Names it after its group, gives it pod slots, and drops all that is true of one node alone.
void FinishTemplate(std::string_view group, const TemplateOptions& options, kube::Node& node);

// The node that a simulated cloud makes for a group: `given`, with what it lacks filled in from the
// members, or else a member as the model. Nothing if neither tells a new node's capacity. What a
// cloud may make that Plimsoll does not run is for NodePredictor to say.
std::optional<kube::Node> CompleteTemplate(std::string_view group,
                                           const std::optional<kube::Node>& given,
                                           const std::vector<const kube::Node*>& members,
                                           const TemplateOptions& options);

}  // namespace plimsoll::autoscaler
