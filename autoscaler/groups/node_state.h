// What a node's labels, taints and conditions say about its role and where it is in its life.
#pragma once

#include <string>

#include "plimsoll/autoscaler/options.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

// Whether any of the resources that count as GPUs is above zero.
bool HasGpus(const kube::ResourceList& resources);

bool IsControlPlane(const kube::Node& node);

// It has the deletion taint, or its object is terminating.
bool IsBeingRemoved(const kube::Node& node);

// It is ready, has no taint of a failed or starting node, and reports the GPUs that its GPU label
// promises.
bool IsUsable(const kube::Node& node, const TaintOptions& taints, const std::string& gpu_label);

// Whether a taint tells of one node's passing state, so that a new node would not keep it.
bool IsTransient(const kube::Taint& taint, const TaintOptions& taints);

}  // namespace plimsoll::autoscaler
