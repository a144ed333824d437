#include "cmd/plimsoll/print/progress.h"

#include <unistd.h>

#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "cmd/plimsoll/print/screen.h"

namespace plimsoll::cli {

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), enabled_(IsTerminal(STDERR_FILENO)) {}

ProgressBar::~ProgressBar() {
  if (percent_ >= 0) std::cerr << "\r\x1b[K";
}

void ProgressBar::Show(double share_done) {
  constexpr int kCells = 25;
  const int percent = static_cast<int>(100 * share_done);
  if (!enabled_ || percent == percent_) return;
  percent_ = percent;
  std::string bar;
  for (int i = 0; i < kCells; ++i) bar += i < percent * kCells / 100 ? "█" : "░";
  std::cerr << absl::StrFormat("\r%s %s %3d%%", label_, bar, percent);
}

}  // namespace plimsoll::cli
