#pragma once

#include <vector>

#include "autoscaler/scaleup/bin_packer.h"
#include "autoscaler/scaleup/packing_problem.h"

namespace plimsoll::autoscaler {

// Whether price decides before any other expander that looks at the pods. Nodes are then chosen one
// at a time; otherwise each option is as many nodes of a group as the pods need.
bool ChoosesByCost(const ScaleUpOptions& options);

// Runs the chain of expanders. Price, the pods' preference and the emptiest zone break its ties.
const Option* ChooseOption(const PackingProblem& problem, const BinPacker& packer,
                           std::vector<const Option*> options);

}  // namespace plimsoll::autoscaler
