#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/node_group_manifest.h"
#include "kube/scenario.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

struct Manifests {
  Objects objects;
  std::vector<NodeGroupManifest> node_groups;
  std::vector<std::string> warnings;
  std::vector<Scenario> scenarios;
};

// Sees the input before the pods that workloads stand for are made, which can take seconds.
using EarlyCheck = std::function<absl::Status(Manifests&)>;

// Reads YAML and JSON from files, folders and "-" (standard input). Where an object appears twice
// the later one wins. A failure is InvalidArgument, and names the file, the object and the field.
absl::StatusOr<Manifests> LoadManifests(const std::vector<std::string>& paths, int threads = 1,
                                        const EarlyCheck& check = nullptr);

}  // namespace plimsoll::kube
