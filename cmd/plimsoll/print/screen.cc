#include "cmd/plimsoll/print/screen.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

// A longer cell pushes the rest of its own row aside, rather than widening every row.
constexpr size_t kWidestColumn = 64;

size_t Width(const std::string& utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

void Screen::Heading(std::string_view text) {
  if (!blank_) out_ << '\n';
  Line({{std::string(text), Tone::kStrong}});
}

void Screen::Line(const Row& cells) {
  for (const Cell& cell : cells) out_ << Paint(TerminalSafe(cell.text), cell.tone);
  out_ << '\n';
  blank_ = false;
}

void Screen::Show(Table table) {
  std::vector<size_t> widths(table.columns.size());
  for (Row& row : table.rows) {
    row.resize(widths.size());
    for (size_t i = 0; i < row.size(); ++i) {
      row[i].text = TerminalSafe(row[i].text);
      widths[i] = std::clamp(Width(row[i].text), widths[i], kWidestColumn);
    }
  }
  Row titles;
  for (size_t i = 0; i < widths.size(); ++i) {
    titles.push_back({table.columns[i].title, Tone::kFaint});
    if (widths[i] > 0) widths[i] = std::max(widths[i], titles[i].text.size());
  }
  table.rows.insert(table.rows.begin(), std::move(titles));

  for (const Row& row : table.rows) {
    std::string line(table.indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string gap(widths[i] - std::min(widths[i], Width(row[i].text)), ' ');
      const bool numeric = table.columns[i].numeric;
      absl::StrAppend(&line, numeric ? gap : "", Paint(row[i].text, row[i].tone),
                      numeric ? "" : gap, "  ");
    }
    absl::StripTrailingAsciiWhitespace(&line);
    if (!line.empty()) out_ << line << '\n';
  }
  blank_ = false;
}

std::string Screen::Paint(const std::string& text, Tone tone) const {
  static constexpr const char* kCodes[] = {"0", "1", "2", "32", "33", "31"};  // By Tone.
  if (!colour_ || tone == Tone::kPlain || text.empty()) return text;
  return absl::StrCat("\x1b[", kCodes[static_cast<size_t>(tone)], "m", text, "\x1b[0m");
}

void Screen::ShowFirstRows(Table table, const char* rest) {
  constexpr size_t kMostRows = 20;
  const size_t more = table.rows.size() - std::min(table.rows.size(), kMostRows);
  table.rows.resize(table.rows.size() - more);
  Show(std::move(table));
  if (more > 0) Line({{"  and " + std::to_string(more) + " more, which " + rest, Tone::kFaint}});
}

bool IsTerminal(int descriptor) { return isatty(descriptor) == 1 && Environment("TERM") != "dumb"; }

bool WantsColour() { return IsTerminal(STDOUT_FILENO) && Environment("NO_COLOR").empty(); }

}  // namespace plimsoll::cli
