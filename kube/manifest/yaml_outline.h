// Counts a YAML file's objects from its lines. Parsing takes many times as long, which would
// make the refusal of a huge file slow.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace plimsoll::kube {

// Where the document starts that brings the objects past `room`, as CountObjects has them. It
// misses some, such as those that aliases copy, so a file that passes may still have too many.
std::optional<int> LinePastRoom(std::string_view yaml, size_t room);

}  // namespace plimsoll::kube
