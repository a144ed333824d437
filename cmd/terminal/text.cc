#include "cmd/terminal/text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "kube/well_known.h"

namespace plimsoll::cli {
namespace {

bool IsVisibleAscii(char c) { return c >= ' ' && c <= '~'; }

// Invalid bytes become U+FFFD.
std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Controls, line separators, changes of writing direction, and the two code points that YAML bars.
bool NeedsEscape(uint32_t point) {
  return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0x2028 && point <= 0x202e) ||
         (point >= 0x2066 && point <= 0x2069) || point == 0xfffe || point == 0xffff;
}

std::string EscapeControls(std::string_view utf8) {
  std::string out;
  while (!utf8.empty()) {
    const auto lead = static_cast<unsigned char>(utf8[0]);
    const size_t size = std::max(std::countl_one(lead), 1);
    uint32_t point = size == 1 ? lead : lead & (0x7fU >> size);
    for (const char next : utf8.substr(1, size - 1)) point = point << 6 | (next & 0x3f);
    if (NeedsEscape(point)) {
      absl::StrAppendFormat(&out, "\\u%04x", point);
    } else {
      out += utf8.substr(0, size);
    }
    utf8.remove_prefix(size);
  }
  return out;
}

}  // namespace

std::string TerminalSafe(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), IsVisibleAscii)) return std::string(text);
  return EscapeControls(nlohmann::json::parse(JsonString(text)).get<std::string>());
}

void AppendQuoted(std::string& out, std::string_view text) {
  const auto is_literal = [](char c) { return IsVisibleAscii(c) && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_literal)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += EscapeControls(JsonString(text));
  }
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

std::string Readable(std::string_view resource, const kube::Quantity& amount) {
  if (kube::IsMeasuredInBytes(resource)) {
    for (const auto& [power, suffix] : {std::pair{40, "Ti"}, {30, "Gi"}, {20, "Mi"}}) {
      const double units = std::ldexp(static_cast<double>(amount.Value()), -power);
      // Up to 10Ti, Gi is the unit that people compare.
      if (units < (power == 40 ? 10 : 1)) continue;
      return absl::StrCat(absl::StripSuffix(absl::StrFormat("%.1f", units), ".0"), suffix);
    }
  }
  return amount.IsWhole() ? absl::StrCat(amount.Value()) : amount.ToString();
}

void Report(const char* kind, std::string_view message) {
  std::cerr << absl::StrCat(kind, ": ", TerminalSafe(message), "\n");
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

}  // namespace plimsoll::cli
