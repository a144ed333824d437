#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace plimsoll::autoscaler {

enum class Severity : uint8_t { kDebug, kInfo, kWarning };

// Writes one line with the default logger, whatever `text` holds.
void Log(Severity severity, std::string_view text);

// Logs the outcome of something that is tried again and again, when it changes. Not thread-safe.
class OutcomeLog {
 public:
  explicit OutcomeLog(const char* activity) : activity_(activity) {}

  void Note(const absl::Status& outcome);

 private:
  const char* activity_;
  absl::Status last_;
};

}  // namespace plimsoll::autoscaler
