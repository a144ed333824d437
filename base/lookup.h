#pragma once

#include <optional>

namespace plimsoll {

template <typename Map, typename Key = typename Map::key_type>
auto* FindOrNull(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

template <typename Map, typename Key = typename Map::key_type>
auto FindOr(const Map& map, const Key& key, typename Map::mapped_type absent = {}) {
  const auto* value = FindOrNull(map, key);
  return value == nullptr ? absent : *value;
}

template <typename Map, typename Key = typename Map::key_type>
auto FindCopy(const Map& map, const Key& key) {
  const auto* value = FindOrNull(map, key);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

}  // namespace plimsoll
