#pragma once

#include <string>

namespace plimsoll::cli {

// One line on standard error, erased when this is destroyed. Silent unless that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(double share_done);

 private:
  const std::string label_;
  const bool enabled_;
  int percent_ = -1;  // As last drawn.
};

}  // namespace plimsoll::cli
