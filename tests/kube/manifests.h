#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "kube/manifest/loader.h"
#include "tests/support/catch.h"
#include "tests/support/parse_manifests.h"

namespace plimsoll::kube {

inline Manifests Must(absl::StatusOr<Manifests> manifests) {
  INFO(manifests.status().message());
  REQUIRE(manifests.ok());
  return *std::move(manifests);
}

inline Objects Read(std::string_view text) { return Must(ParseManifests(text, "in.yaml")).objects; }

inline std::string ErrorOf(const absl::StatusOr<Manifests>& manifests) {
  REQUIRE(absl::IsInvalidArgument(manifests.status()));
  return std::string(manifests.status().message());
}

inline std::string ErrorIn(std::string_view text) {
  return ErrorOf(ParseManifests(text, "in.yaml"));
}

// Such as "cpu=500m memory=1Gi".
inline std::string Show(const ResourceList& resources) {
  std::string text;
  for (const auto& [name, amount] : resources) {
    text += (text.empty() ? "" : " ") + name + '=' + amount.ToString();
  }
  return text;
}

}  // namespace plimsoll::kube
