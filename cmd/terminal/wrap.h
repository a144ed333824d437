#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace plimsoll::cli {

// Breaks `text` at spaces into lines that, begun at column `indent`, end by column 100.
std::vector<std::string> Wrap(const std::string& text, size_t indent);

}  // namespace plimsoll::cli
