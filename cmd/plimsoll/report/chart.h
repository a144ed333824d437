// Step charts as inline SVG. Time is cut into columns, so a chart's size does not depend on how
// long the run was or on how much happened.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cmd/plimsoll/print/screen.h"

namespace plimsoll::cli {

inline constexpr int kChartColumns = 480;
inline constexpr int kSparklineColumns = 40;

struct Series {
  std::string label;
  std::string style;  // Its CSS classes.
  // One for each column. A line has a gap where there is none.
  std::vector<std::optional<double>> values;
  bool filled = true;
};

struct Chart {
  std::string title;
  Cell note;
  std::string unit;
  int64_t seconds = 0;
  bool whole = true;     // Whether only whole numbers make sense on the axis.
  bool stacked = false;  // Each series stands on those before it.
  std::vector<Series> series;
  double least_top = 0;  // So that two charts can share a scale.
};

// For each column of a run of `seconds`, the highest of the entries that held at some time in it,
// so that no peak is lost however brief. Null before the first entry. Entries are in order of time.
template <typename Entry, typename Height>
std::vector<const Entry*> Peaks(const std::vector<Entry>& entries, int64_t seconds, int columns,
                                Height height) {
  std::vector<const Entry*> peaks;
  size_t next = 0;
  for (int64_t column = 0; column < columns; ++column) {
    const bool replaced_at_once =
        next < entries.size() && entries[next].seconds * columns == column * seconds;
    const Entry* peak = next == 0 || replaced_at_once ? nullptr : &entries[next - 1];
    for (; next < entries.size(); ++next) {
      const Entry& entry = entries[next];
      if (column + 1 < columns && entry.seconds * columns >= (column + 1) * seconds) break;
      if (peak == nullptr || height(entry) >= height(*peak)) peak = &entry;
    }
    peaks.push_back(peak);
  }
  return peaks;
}

// The highest value that it draws.
double TopOf(const Chart& chart);

// A figure with a caption, axes and a legend. Each series has kChartColumns values.
std::string DrawChart(const Chart& chart);

// The shapes alone, small enough for a table's row. Each series has kSparklineColumns values.
std::string DrawSparkline(const std::vector<Series>& series);

}  // namespace plimsoll::cli
