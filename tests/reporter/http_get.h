#pragma once

#include <string>

namespace plimsoll::autoscaler {

// The status code, a space and the body of HOST:PORT/PATH.
std::string HttpGet(const std::string& target);

}  // namespace plimsoll::autoscaler
