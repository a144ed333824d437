#pragma once

#include <string_view>

namespace plimsoll::kube {

// Where a document came from.
struct Origin {
  std::string_view source;
  int line = 0;                                    // Where it starts, or 0 if that is not known.
  std::string_view default_namespace = "default";  // Of its objects that name none.
  bool is_settings = false;                        // See settings.h.
};

}  // namespace plimsoll::kube
