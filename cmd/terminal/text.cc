#include "cmd/terminal/text.h"

#include <re2/re2.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "kube/readable_amount.h"

namespace plimsoll::cli {
namespace {

bool reports_json = false;

// It never stops early, so that the compiler can vectorise it.
bool IsVisibleAsciiOr(char also, std::string_view text) {
  uint8_t others = 0;
  for (const char c : text) others |= static_cast<uint8_t>((c < ' ' || c > '~') && c != also);
  return others == 0;
}

}  // namespace

bool IsVisibleAscii(std::string_view text) { return IsVisibleAsciiOr(' ', text); }

std::string EscapeControls(std::string utf8) {
  if (IsVisibleAsciiOr('\n', utf8)) return utf8;
  // Controls, line separators, changes of writing direction, and the two code points that YAML
  // bars.
  static const RE2 kControl(
      R"([\x00-\x09\x0b-\x1f\x7f-\x9f\x{2028}-\x{202e}\x{2066}-\x{2069}\x{fffe}\x{ffff}])");
  std::string out;
  size_t done = 0;
  re2::StringPiece found;
  while (kControl.Match(utf8, done, utf8.size(), RE2::UNANCHORED, &found, 1)) {
    const size_t start = found.data() - utf8.data();
    out.append(utf8, done, start - done);
    out += found.size() == 1 ? absl::StrFormat("\\u%04x", found[0])
                             : nlohmann::json(std::string(found)).dump(-1, ' ', true).substr(1, 6);
    done = start + found.size();
  }
  return out.append(utf8, done);
}

std::string TerminalSafe(std::string_view text) {
  if (IsVisibleAscii(text)) return std::string(text);
  // On the way to JSON and back, invalid bytes become U+FFFD.
  const auto valid = nlohmann::json::parse(
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  return absl::StrReplaceAll(EscapeControls(valid.get<std::string>()), {{"\n", "\\u000a"}});
}

std::string FirstNames(const std::vector<std::string>& names, size_t most) {
  if (names.size() <= most) return absl::StrJoin(names, ", ");
  return absl::StrCat(absl::StrJoin(std::span(names).first(most), ", "), " and ",
                      names.size() - most, " more");
}

std::string Span(int64_t seconds) {
  constexpr std::pair<int64_t, const char*> kUnits[] = {
      {86400, "d"}, {3600, "h"}, {60, "m"}, {1, "s"}};
  size_t i = 0;
  while (i + 2 < std::size(kUnits) && seconds < kUnits[i].first) ++i;
  const int64_t large = seconds / kUnits[i].first;
  const int64_t small = seconds % kUnits[i].first / kUnits[i + 1].first;
  std::string text = large > 0 ? absl::StrCat(large, kUnits[i].second) : "";
  if (small > 0 || large == 0) absl::StrAppend(&text, small, kUnits[i + 1].second);
  return text;
}

std::string Readable(std::string_view resource, const std::optional<kube::Quantity>& amount) {
  return amount ? kube::ReadableAmount(resource, *amount) : "-";
}

void ReportAsJson() { reports_json = true; }

std::string JsonLogLine(std::string_view level, std::string_view message) {
  const nlohmann::ordered_json line = {
      {"ts", absl::ToUnixMillis(absl::Now())}, {"level", level}, {"msg", TerminalSafe(message)}};
  return line.dump() + '\n';
}

void Report(const char* kind, std::string_view message) {
  const std::string_view level = kind == std::string_view("note") ? "info" : kind;
  std::cerr << (reports_json ? JsonLogLine(level, message)
                             : absl::StrCat(kind, ": ", TerminalSafe(message), "\n"));
}

void Warn(const std::vector<std::string>& warnings) {
  constexpr size_t kMostShown = 1000;
  for (size_t i = 0; i < std::min(warnings.size(), kMostShown); ++i) Report("warning", warnings[i]);
  if (warnings.size() > kMostShown) {
    Report("warning", absl::StrCat("and ", warnings.size() - kMostShown, " more"));
  }
}

absl::Status FlushOutput() {
  if (std::cout.flush()) return absl::OkStatus();
  return absl::UnavailableError("cannot write to standard output");
}

std::vector<std::string> Wrap(const std::string& text, size_t indent) {
  constexpr size_t kWidth = 100;
  std::vector<std::string> lines;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    if (lines.empty() || indent + lines.back().size() + 1 + word.size() > kWidth) {
      lines.emplace_back(word);
    } else {
      absl::StrAppend(&lines.back(), " ", word);
    }
  }
  return lines;
}

}  // namespace plimsoll::cli
