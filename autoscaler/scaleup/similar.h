#pragma once

#include <vector>

#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scheduling/draft.h"

namespace plimsoll::autoscaler {

// For each group, the groups that it is balanced with, itself first. The draft is left as it was.
std::vector<std::vector<GroupId>> SimilarGroups(const ClusterModel& model, Draft& draft);

}  // namespace plimsoll::autoscaler
