// Where a JSON document and its items begin and end, found without parsing them.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace plimsoll::kube {

// Consecutive items of a list, with the commas between them.
struct Run {
  std::string_view text;
  size_t first_item = 0;
};

struct Outline {
  std::string_view text;
  // Inside the brackets of the document, if it is an array, or else of its `items`.
  std::string_view items;
  std::vector<Run> runs;
};

// Outlines the document that `text` starts with, in runs of at least `run_bytes` but for the last.
// Only brackets and quotes are checked: a document that is cut short is DataLoss. It stops with
// InvalidArgument where the document passes a limit, before a parser spends memory on it.
absl::StatusOr<Outline> OutlineJson(std::string_view text, size_t run_bytes);

// Cuts a list's items into runs without reading them all, at commas where the text goes on as the
// first item begins. The cuts may be wrong, and `first_item` is not known. Empty if it finds none.
std::vector<Run> GuessRuns(std::string_view items, size_t run_bytes);

inline constexpr std::string_view kJsonSpace = " \t\r\n";

}  // namespace plimsoll::kube
