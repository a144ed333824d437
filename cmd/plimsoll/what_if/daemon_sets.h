#pragma once

#include "absl/status/status.h"
#include "kube/manifest/loader.h"

namespace plimsoll::cli {

// Starts each typed DaemonSet's pod on the nodes that it selects and does not run on. The pod takes
// its room even where too little is left, so that no other is planned there, and the DaemonSet is
// then named as uncounted. Fails if the pods would be past the limits on input.
absl::Status StartTypedDaemonSets(kube::Manifests& manifests);

}  // namespace plimsoll::cli
