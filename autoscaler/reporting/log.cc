#include "autoscaler/reporting/log.h"

#include <spdlog/spdlog.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace plimsoll::autoscaler {

void Log(Severity severity, std::string_view text) {
  constexpr size_t kMaxLength = 4096;  // Printable would cut off the advice that ends a message.
  const spdlog::level::level_enum level = severity == Severity::kWarning ? spdlog::level::warn
                                          : severity == Severity::kInfo  ? spdlog::level::info
                                                                         : spdlog::level::debug;
  if (!spdlog::should_log(level)) return;
  // The line is prose, in which quotation marks need no escape.
  const std::string escaped = absl::CHexEscape(ToAbsl(text.substr(0, kMaxLength)));
  spdlog::log(level, "{}", absl::StrReplaceAll(escaped, {{"\\'", "'"}, {"\\\"", "\""}}));
}

void OutcomeLog::Note(const absl::Status& outcome) {
  if (outcome == last_) return;
  last_ = outcome;
  if (outcome.ok()) return Log(Severity::kInfo, absl::StrCat(activity_, " works again"));
  Log(Severity::kWarning, absl::StrCat(activity_, " failed: ", outcome.message()));
}

}  // namespace plimsoll::autoscaler
