// The two changes that are made in the management cluster.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "cloudprovider/clusterapi/objects.h"
#include "kube/client/client.h"

namespace plimsoll::clusterapi {

// Sets the replicas, unless the group's spec is no longer that of `seen`. However many answers are
// lost, it is applied at most once. Unavailable means that it may have been, and any other failure
// that it was not.
absl::Status SetReplicas(kube::Client& client, const Scalable& seen, int32_t replicas);

// Adds our delete-machine annotation, or removes it. Anyone else's is left as it is.
absl::Status SetMark(kube::Client& client, const Machine& machine, const std::string& key, bool on);

}  // namespace plimsoll::clusterapi
