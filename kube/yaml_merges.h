// yaml-cpp, which reads the small settings files, knows nothing of merge keys.
#pragma once

#include <yaml-cpp/yaml.h>

#include <cstddef>
#include <vector>

namespace plimsoll::kube {

// `map` and those that it merges in, each before any that it overrides. Throws YAML::Exception.
inline std::vector<YAML::Node> WithMerged(const YAML::Node& map) {
  constexpr size_t kMostMerged = 100;  // A mapping can merge itself.
  std::vector<YAML::Node> maps;
  size_t visited = 0;
  const auto visit = [&](const auto& self, const YAML::Node& node) -> void {
    if (++visited > kMostMerged) throw YAML::Exception(map.Mark(), "has too many merge keys");
    if (node.IsSequence()) {
      for (const YAML::Node& item : node) self(self, item);
    } else if (node.IsMap()) {
      maps.push_back(node);
      if (const YAML::Node merged = node["<<"]) self(self, merged);
    }
  };
  if (map.IsMap()) visit(visit, map);
  return maps;
}

}  // namespace plimsoll::kube
