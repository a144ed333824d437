#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/node_group_manifest.h"
#include "kube/scenario.h"
#include "plimsoll/kube/objects.h"

namespace plimsoll::kube {

// An object that would bring or stop pods, and that the objects as loaded do not account for.
struct Uncounted {
  std::string object;  // KIND/NAMESPACE/NAME, or KIND/NAME.
  std::string message;
};

struct Manifests {
  Objects objects;
  std::vector<NodeGroupManifest> node_groups;
  std::vector<std::string> warnings;
  std::vector<Scenario> scenarios;

  std::vector<Uncounted> uncounted;
};

// Sees the input before the pods that workloads stand for are made, which can take seconds.
using EarlyCheck = std::function<absl::Status(Manifests&)>;

// Reads YAML and JSON from files, folders and "-" (standard input). Where an object appears twice
// the later one wins, and a typed workload is rolled out over its pods. A failure is
// InvalidArgument, and names the file, the object and the field.
absl::StatusOr<Manifests> LoadManifests(const std::vector<std::string>& paths, int threads = 1,
                                        const EarlyCheck& check = nullptr,
                                        std::string_view default_namespace = "default");

}  // namespace plimsoll::kube
