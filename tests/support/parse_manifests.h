#pragma once

#include <string_view>
#include <utility>

#include "kube/manifest/object_set.h"

namespace plimsoll::kube {

// LoadManifests for text in memory, which errors call `source`.
inline absl::StatusOr<Manifests> ParseManifests(std::string_view text, std::string_view source) {
  absl::StatusOr<ObjectSet> all = ParseObjectSet(text, source);
  if (!all.ok()) return all.status();
  return Resolve(*std::move(all), 1);
}

}  // namespace plimsoll::kube
