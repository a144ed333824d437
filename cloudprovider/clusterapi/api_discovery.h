#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cloudprovider/clusterapi/objects.h"
#include "kube/client/client.h"

namespace plimsoll::clusterapi {

// The path that lists `kind` in a namespace, or in all if `scope` is empty. NotFound if the server
// does not serve it.
absl::StatusOr<std::string> FindCollection(kube::Client& client, const ApiKind& kind,
                                           const std::string& scope);

}  // namespace plimsoll::clusterapi
