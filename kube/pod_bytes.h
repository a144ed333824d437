// Estimates of memory, so that input that asks for too many copies is refused before any is made.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "plimsoll/kube/node.h"
#include "plimsoll/kube/workload.h"

namespace plimsoll::kube {

size_t BytesOf(const Pod& pod);
size_t BytesOf(const std::optional<Node>& node_template);
size_t BytesOf(const Labels& labels);
size_t BytesOf(const ResourceList& resources);
size_t BytesOf(const std::vector<Toleration>& tolerations);

// Of one pod of the workload, with its claims.
size_t BytesPerPod(const Workload& workload);

}  // namespace plimsoll::kube
