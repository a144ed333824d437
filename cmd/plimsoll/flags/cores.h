#pragma once

namespace plimsoll::cli {

// How many cores this process may keep busy, given its affinity mask and its container's CPU limit.
int UsableCores();

}  // namespace plimsoll::cli
