#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::kube {

// A plimsoll/v1 NodeGroup, as written in a file.
struct NodeGroupManifest {
  struct Variant {
    Node node;  // As written: it is laid over the template.
    std::optional<double> price_per_hour;
  };

  ObjectMeta meta;
  int32_t min_size = 0;
  int32_t max_size = 0;
  std::optional<int32_t> target_size;
  std::optional<double> price_per_hour;
  std::optional<Selector> node_selector;  // Absent: nodes labelled plimsoll/node-group=NAME.
  // Its allocatable is as written, so that an empty one can be filled in from members.
  std::optional<Node> node_template;
  std::string source;  // The file that it came from, for messages.
  std::vector<Variant> variants;
  std::map<std::string, int32_t> volume_limits;  // By CSI driver.
  bool has_max_size = true;                      // Beside a provider it needs none.
  std::vector<ResourceSlice> resource_slices;
};

// The template `base` with all that a declared variant names in place of its own. Where the variant
// changes a capacity and names no allocatable, as much stays reserved as before.
Node LayOver(Node base, const Node& variant);

// What is left of `capacity` for pods, if as much is reserved as on another node.
Quantity LessReserved(std::string_view resource, const Quantity& capacity,
                      const Quantity& other_capacity, const Quantity& other_allocatable);

// In place of one with the same key and effect.
void AddTaint(const Taint& taint, Node& node);

}  // namespace plimsoll::kube
