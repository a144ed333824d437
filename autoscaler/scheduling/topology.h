#pragma once

#include <string_view>
#include <vector>

#include "autoscaler/scheduling/class_set.h"
#include "autoscaler/scheduling/interner.h"
#include "autoscaler/scheduling/node_classes.h"
#include "autoscaler/scheduling/shape.h"
#include "kube/selector_index.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::autoscaler {

// Spread and affinity as counters: each counts some pods in every domain of one topology key.
struct Topology {
  struct Key {
    std::string_view label;
    bool is_hostname = false;  // Each new node is a domain of its own.
    bool per_node = false;     // No two nodes share a domain.
    uint32_t domains = 0;      // Among the registered nodes and the templates.
  };
  // The nodes that a spread constraint counts.
  struct Scope {
    KeyId key;
    ClassSetId classes;
  };
  struct Counter {
    KeyId key;
    ScopeId scope = kNone;  // Affinity counts on every node.
    bool needs_minimum = false;
  };

  std::vector<Key> keys;
  std::vector<Scope> scopes;
  std::vector<Counter> counters;
};

// Makes the counters, and links each shape to those that count it and those that it reads. The
// shapes' class sets must be known. The keys' domains are left for the caller to count.
Topology CompileTopology(std::vector<Shape>& shapes, const kube::LabelIndex& index,
                         const std::vector<kube::Namespace>& namespaces, const NodeClasses& classes,
                         Interner<ClassSet>& class_sets);

}  // namespace plimsoll::autoscaler
