// Text for people: lines and aligned tables. Whatever is given is escaped before it is shown.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace plimsoll::cli {

enum class Tone : uint8_t { kPlain, kStrong, kFaint, kGood, kCaution, kBad };

struct Cell {
  std::string text;
  Tone tone = Tone::kPlain;
};

using Row = std::vector<Cell>;

struct Column {
  std::string title;
  bool numeric = false;  // Aligned to the right.
};

// A column with no text in any row is left out, as is the line of titles if there are none.
struct Table {
  std::vector<Column> columns;
  std::vector<Row> rows;
  size_t indent = 2;
};

class Screen {
 public:
  Screen(std::ostream& out, bool colour) : out_(out), colour_(colour) {}

  // Begins a section, with a blank line before all but the first.
  void Heading(std::string_view text);
  void Line(const Row& cells);
  void Show(Table table);
  // Cuts a long table short, and says where the rest is: "which `rest`".
  void ShowFirstRows(Table table, const char* rest);

 private:
  std::string Paint(const std::string& text, Tone tone) const;

  std::ostream& out_;
  bool colour_;
  bool blank_ = true;
};

// Whether the file descriptor is a terminal that takes escape sequences.
bool IsTerminal(int descriptor);

// Whether standard output is a terminal whose user has not asked for no colour.
bool WantsColour();

}  // namespace plimsoll::cli
