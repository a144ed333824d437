#pragma once

namespace plimsoll {

// How many cores this process may keep busy, given its affinity mask and its container's CPU limit.
int UsableCores();

}  // namespace plimsoll
