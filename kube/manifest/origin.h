#pragma once

#include <string_view>

namespace plimsoll::kube {

// Where a document came from, for messages.
struct Origin {
  std::string_view source;
  int line = 0;  // Where it starts, or 0 if that is not known.
};

}  // namespace plimsoll::kube
