#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/client/client.h"
#include "kube/client/collections.h"
#include "kube/manifest/loader.h"

namespace plimsoll::kube {

// Reads the cluster once, and lays the objects at `paths` over it. The cluster's own workloads
// stand for no pods, and its pods are pending only once the scheduler has refused them. A failure
// of the server is Unavailable, and one of the files InvalidArgument. `scope`, if given, is the
// namespace of objects that name none, and is also searched for the priority expander's ConfigMap.
absl::StatusOr<Manifests> ReadCluster(Client& client, const Interest& interest,
                                      const std::vector<std::string>& paths, int threads,
                                      const std::string& scope = "");

}  // namespace plimsoll::kube
