#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cmd/plimsoll/print/screen.h"

namespace plimsoll::cli {

// Text as HTML. Nothing that comes from the input reaches the page in any other way.
std::string Escape(std::string_view text);

// An element that holds only text, with a class for its tone.
std::string Element(const char* tag, const Cell& cell);

// `pictures` is markup for a last column, one for each row, or empty for no such column.
std::string HtmlTable(const Table& table, const std::vector<std::string>& pictures);

// Markup that is hidden until its caption is clicked.
std::string Folded(std::string_view caption, const std::string& markup);

// The page's CSS.
extern const char kStyleSheet[];

}  // namespace plimsoll::cli
