// Reading and wording short texts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"

namespace plimsoll {

// Debian builds Abseil with a string_view of its own.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

// `text` made safe for a terminal: escaped, and cut short if it is very long.
std::string Printable(std::string_view text);

// The same, in double quotes.
std::string Quote(std::string_view text);

// "1 node", "2 nodes".
std::string Count(int64_t number, const char* noun);

// The candidate that `word` is most likely a misspelling of, or empty if none is close.
std::string_view NearestWord(std::string_view word, absl::Span<const std::string_view> candidates);

// The end of a message that suggests `word`.
std::string DidYouMean(std::string_view word);

// Reads Go's syntax, such as "90s" or "1h30m".
std::optional<absl::Duration> ParseDuration(std::string_view text);

}  // namespace plimsoll
