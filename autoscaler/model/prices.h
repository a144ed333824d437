#pragma once

#include "autoscaler/model/cluster_model.h"

namespace plimsoll::autoscaler {

// Prices each group, each template and each member. The templates must have been added.
void SetPrices(const std::vector<const kube::Node*>& nodes, ClusterModel& model);

// Whether a group's rank decides before its price does.
bool ChoosesByRankFirst(const ScaleUpOptions& options);

}  // namespace plimsoll::autoscaler
