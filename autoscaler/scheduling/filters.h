// kube-scheduler's filters, over a draft.
#pragma once

#include <algorithm>
#include <cstdint>

#include "autoscaler/scheduling/draft.h"
#include "autoscaler/scheduling/filter.h"
#include "autoscaler/scheduling/scan.h"
#include "autoscaler/scheduling/shape.h"

namespace plimsoll::autoscaler {

inline bool HasDevices(const Draft& draft, const Shape& shape, NodeId node) {
  return shape.devices == kNone || draft.devices()->Fits(shape.devices, node);
}

// The filters that look at this node's labels, taints, free resources and devices. Placing other
// pods never turns a no into a yes.
inline bool HasRoom(const Draft& draft, const Shape& shape, NodeId node) {
  for (const Request& request : shape.requests) {
    if (request.amount > draft.Free(request.column)[node]) return false;
  }
  return draft.snapshot().class_sets[shape.allowed].Has(draft.ClassOf(node)) &&
         HasDevices(draft, shape, node);
}

// How many pods of the shape the node's free resources hold.
inline int64_t RoomFor(const Draft& draft, const Shape& shape, NodeId node) {
  int64_t pods = draft.Free(kPodsColumn)[node];
  for (const Request& request : shape.requests) {
    pods = std::min(pods, draft.Free(request.column)[node] / request.amount);
  }
  if (pods <= 0) return 0;
  return shape.devices == kNone ? pods : draft.devices()->RoomFor(shape.devices, node, pods);
}

// The weight of the shape's preferred node affinity terms that a class of nodes meets.
inline int64_t PreferenceFor(const Snapshot& snapshot, const Shape& shape, ClassId node_class) {
  int64_t sum = 0;
  for (const auto& [classes, weight] : shape.preferred_nodes)
    sum += snapshot.class_sets[classes].Has(node_class) ? weight : 0;
  return sum;
}

// Which of the 64 nodes from `first` have the free resources that the shape requests.
Lanes WithResources(const Draft& draft, const Shape& shape, NodeId first);

// How many of the pods that the rule counts a domain may have, and still take this one.
int64_t MostPerDomain(const Draft& draft, const SpreadRule& rule);

// The filters that look at other pods: ports and volumes, spread, and affinity.
Filter PortOrVolumeConflict(const Draft& draft, const Shape& shape, NodeId node);
bool SpreadAllows(const Draft& draft, const SpreadRule& rule, NodeId node);
bool AffinityAllows(const Draft& draft, const Shape& shape, NodeId node);
bool OtherPodsAllow(const Draft& draft, const Shape& shape, NodeId node);

inline bool Fits(const Draft& draft, const Shape& shape, NodeId node) {
  return HasRoom(draft, shape, node) &&
         ((!shape.has_tokens && !shape.HasTopology()) || OtherPodsAllow(draft, shape, node));
}

// The first filter that refuses, or kPasses. Agrees with Fits.
Filter FirstFailingFilter(const Draft& draft, const Shape& shape, NodeId node);

}  // namespace plimsoll::autoscaler
