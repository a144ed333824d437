// What a user most likely meant by a value that is wrong. Each is empty if there is no telling.
#pragma once

#include <string>
#include <string_view>

namespace plimsoll::kube {

// For the likes of "16GB", "16 GiB", "16gi" and "4 cores".
std::string IntendedQuantity(std::string_view text);

// For the likes of "90", "5 min", "1H" and "7d".
std::string IntendedDuration(std::string_view text);

}  // namespace plimsoll::kube
