#pragma once

#include <string>
#include <string_view>

#include "plimsoll/kube/quantity.h"

namespace plimsoll::kube {

// An amount for people: bytes in Mi, Gi or Ti to one decimal place, and 1500 rather than 1.5k.
std::string ReadableAmount(std::string_view resource, const Quantity& amount);

}  // namespace plimsoll::kube
