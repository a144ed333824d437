#include "cmd/plimsoll/report/chart.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cmd/plimsoll/report/html.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

// The plot's corner is the origin, a column is one unit wide, and the axes are in the margins.
constexpr int kPlotHeight = 140;
constexpr int kLeftMargin = 46;
constexpr int kTopMargin = 26;
constexpr int kRightMargin = 18;
constexpr int kBottomMargin = 22;
constexpr int kSparklineHeight = 20;
constexpr int kMostValueSteps = 5;
constexpr int kMostTimeSteps = 8;

struct Scale {
  double top = 1;
  int height = 0;

  // Some is never drawn as none.
  int Y(double value) const {
    return height -
           std::max(static_cast<int>(std::lround(value / top * height)), value > 0 ? 1 : 0);
  }
};

double Highest(const std::vector<Series>& all) {
  double highest = 0;
  for (const Series& series : all) {
    for (const std::optional<double>& value : series.values)
      highest = std::max(highest, value.value_or(0));
  }
  return highest > 0 ? highest : 1;
}

// 1, 2 or 5 times a power of ten.
double RoundStep(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

int64_t TimeStep(int64_t seconds) {
  constexpr int64_t kHour = 3600;
  constexpr int64_t kDay = 24 * kHour;
  constexpr int64_t kSteps[] = {1,         5,         15,         30,   60,    120,
                                300,       600,       900,        1800, kHour, 2 * kHour,
                                3 * kHour, 6 * kHour, 12 * kHour, kDay};
  for (const int64_t step : kSteps) {
    if (step * kMostTimeSteps >= seconds) return step;
  }
  return kDay * std::llround(RoundStep(static_cast<double>(seconds) / kDay / kMostTimeSteps));
}

std::string AxisNumber(double value) {
  for (const auto& [size, suffix] :
       {std::pair{1e15, "P"}, {1e12, "T"}, {1e9, "G"}, {1e6, "M"}, {1e3, "k"}}) {
    if (value >= size) return absl::StrFormat("%g%s", value / size, suffix);
  }
  return absl::StrFormat("%g", value);
}

// An area's outline starts and ends on the axis.
std::string Path(const Series& series, const Scale& scale) {
  std::string steps = series.filled ? absl::StrCat("M0 ", scale.height) : "";
  constexpr int kGap = -1;
  int pen = series.filled ? scale.height : kGap;
  for (size_t x = 0; x < series.values.size(); ++x) {
    const std::optional<double>& value = series.values[x];
    const int y = value || series.filled ? scale.Y(value.value_or(0)) : kGap;
    if (y == pen) continue;
    if (pen != kGap) StrAppend(&steps, "H", x);
    if (y != kGap) StrAppend(&steps, pen == kGap ? absl::StrCat("M", x, " ") : "V", y);
    pen = y;
  }
  if (pen != kGap) StrAppend(&steps, "H", series.values.size());
  if (series.filled) StrAppend(&steps, "V", scale.height);
  return absl::StrCat("<path class='", series.style, "' d='", steps, "'/>");
}

// The tallest first, so that each covers the lower part of the one before.
std::vector<Series> Stack(std::vector<Series> all) {
  for (size_t i = 1; i < all.size(); ++i) {
    for (size_t x = 0; x < all[i].values.size(); ++x) {
      all[i].values[x] = all[i].values[x].value_or(0) + all[i - 1].values[x].value_or(0);
    }
  }
  std::reverse(all.begin(), all.end());
  return all;
}

std::string Axes(const Chart& chart, const Scale& scale, double step) {
  std::string svg =
      absl::StrFormat("<text x='%d' y='-14'>%s</text>", -kLeftMargin + 2, Escape(chart.unit));
  std::string grid;
  for (int i = 0; i <= std::lround(scale.top / step); ++i) {
    const int y = scale.Y(i * step);
    StrAppendFormat(&grid, "M0 %dH%d", y, kChartColumns);
    StrAppendFormat(&svg, "<text class=y x='-8' y='%d'>%s</text>", y + 4, AxisNumber(i * step));
  }
  const int64_t seconds = std::max<int64_t>(chart.seconds, 1);
  for (int64_t at = 0; at <= seconds; at += TimeStep(seconds)) {
    const int64_t x = at * kChartColumns / seconds;
    StrAppendFormat(&grid, "M%d %dv5", x, kPlotHeight);
    StrAppendFormat(&svg, "<text class=x x='%d' y='%d'>%s</text>", x, kPlotHeight + 18,
                    at == 0 ? "0" : Span(at));
  }
  return absl::StrCat(svg, "<path class='grid' d='", grid, "'/>");
}

std::string Legend(const std::vector<Series>& all) {
  std::string html = "<ul class=legend>";
  for (const Series& series : all) {
    StrAppend(&html, "<li><i class='", series.style, "'></i>", Escape(series.label), "</li>");
  }
  return html + "</ul>";
}

}  // namespace

double TopOf(const Chart& chart) {
  return Highest(chart.stacked ? Stack(chart.series) : chart.series);
}

std::string DrawChart(const Chart& chart) {
  const std::vector<Series> layers = chart.stacked ? Stack(chart.series) : chart.series;
  const double highest = std::max(Highest(layers), chart.least_top);
  const double step = std::max(RoundStep(highest / kMostValueSteps), chart.whole ? 1.0 : 0.0);
  const Scale scale{.top = step * std::ceil(highest / step), .height = kPlotHeight};

  std::string html = absl::StrCat("<figure class=card><figcaption>", Element("h3", {chart.title}),
                                  Element("span", chart.note), "</figcaption>");
  StrAppendFormat(&html, "<svg viewBox='%d %d %d %d' role=img>%s", -kLeftMargin, -kTopMargin,
                  kLeftMargin + kChartColumns + kRightMargin,
                  kTopMargin + kPlotHeight + kBottomMargin, Element("title", {chart.title}));
  html += Axes(chart, scale, step);
  for (const Series& layer : layers) html += Path(layer, scale);
  return absl::StrCat(html, "</svg>", Legend(chart.series), "</figure>\n");
}

std::string DrawSparkline(const std::vector<Series>& series) {
  const Scale scale{.top = Highest(series), .height = kSparklineHeight};
  std::string svg = absl::StrFormat("<svg viewBox='0 0 %d %d' preserveAspectRatio=none>",
                                    kSparklineColumns, kSparklineHeight);
  for (const Series& each : series) svg += Path(each, scale);
  return svg + "</svg>";
}

}  // namespace plimsoll::cli
