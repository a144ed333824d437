#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "plimsoll/kube/quantity.h"

namespace plimsoll::cli {

// Valid UTF-8 in which characters that could steer a terminal are written as \uXXXX.
std::string TerminalSafe(std::string_view text);

// The same for text that is valid UTF-8 already, and whose line feeds are to stay.
std::string EscapeControls(std::string utf8);

bool IsVisibleAscii(std::string_view text);

// The first `most` names: "a, b and 3 more".
std::string FirstNames(const std::vector<std::string>& names, size_t most);

// "45s", "1m30s", "2h", "3d12h": the two largest units.
std::string Span(int64_t seconds);

// An amount for people: bytes in Mi, Gi or Ti to one decimal place, and 1500 rather than 1.5k.
// None is "-".
std::string Readable(std::string_view resource, const std::optional<kube::Quantity>& amount);

// Writes "KIND: MESSAGE" to standard error.
void Report(const char* kind, std::string_view message);
void Warn(const std::vector<std::string>& warnings);
// Makes Report write a JsonLogLine from now on. Call it before any thread starts.
void ReportAsJson();
// One object and a line feed, with the keys of Kubernetes' own JSON logs.
std::string JsonLogLine(std::string_view level, std::string_view message);

// Fails, as Unavailable, if anything written to standard output so far was lost.
absl::Status FlushOutput();

// Breaks `text` at spaces into lines that, begun at column `indent`, end by column 100.
std::vector<std::string> Wrap(const std::string& text, size_t indent);

}  // namespace plimsoll::cli
