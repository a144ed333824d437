// The kinds of node that a plan may add to each group.
#pragma once

#include <vector>

#include "autoscaler/model/cluster_model.h"

namespace plimsoll::autoscaler {

// Arguments for AddCommonTemplate.
struct CommonTemplate {
  std::vector<TemplateId> kinds;
  std::vector<TemplateId> sizes;
};

// Lists each group's template, or its expected variants, for the snapshot. Returns the common
// templates that must follow them there, in order: the model has their numbers already.
std::vector<CommonTemplate> AddTemplates(ClusterModel& model, SnapshotInput& input);

}  // namespace plimsoll::autoscaler
