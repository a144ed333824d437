#pragma once

#include <string_view>

namespace plimsoll::kube {

// What was meant by the likes of "CPU", "mem" and "memroy". Empty for a name that may be right.
std::string_view IntendedResource(std::string_view name);

// The same for a name that a quota limits, such as "Nodes" or a ResourceQuota's "requests.cpu".
std::string_view IntendedLimit(std::string_view name);

}  // namespace plimsoll::kube
