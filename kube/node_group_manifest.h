#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

// A plimsoll/v1 NodeGroup, as written in a file.
struct NodeGroupManifest {
  ObjectMeta meta;
  int32_t min_size = 0;
  int32_t max_size = 0;
  std::optional<int32_t> target_size;
  std::optional<double> price_per_hour;
  std::optional<Selector> node_selector;  // Absent: nodes labelled plimsoll/node-group=NAME.
  // Its allocatable is as written, so that an empty one can be filled in from members.
  std::optional<Node> node_template;
  std::string source;  // The file that it came from, for messages.
};

}  // namespace plimsoll::kube
