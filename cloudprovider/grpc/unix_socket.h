#pragma once

#include <string>

#include "absl/status/status.h"

namespace plimsoll::cloudprovider {

// Unavailable, with the reason, unless a server may listen at `path`: nothing is there, or a socket
// that a dead server left. gRPC itself would take the socket of a live one.
absl::Status CheckSocketIsFree(const std::string& path);

}  // namespace plimsoll::cloudprovider
