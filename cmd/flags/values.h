// Readers for the types that flags have. Each stores into its target, or only checks the text if
// the target is null.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cmd/flags/flag.h"

namespace plimsoll::cli {

absl::StatusOr<int64_t> ParseInteger(const std::string& text, int64_t min, int64_t max);

template <typename T>
Value Integer(T* target, int64_t min = std::numeric_limits<T>::min(),
              int64_t max = std::numeric_limits<T>::max()) {
  return {Value::Use::kLastWins, "N", [=](const std::string& text) {
            const absl::StatusOr<int64_t> number = ParseInteger(text, min, max);
            if (number.ok() && target != nullptr) *target = static_cast<T>(*number);
            return number.status();
          }};
}

template <typename T>
Value Choice(std::string placeholder, T* target, std::vector<std::pair<std::string, T>> choices) {
  return {Value::Use::kLastWins, std::move(placeholder), [=](const std::string& text) {
            std::string names;
            for (const auto& [name, choice] : choices) {
              if (name == text) {
                *target = choice;
                return absl::OkStatus();
              }
              names += (names.empty() ? "" : name == choices.back().first ? " or " : ", ") + name;
            }
            return absl::InvalidArgumentError("must be " + names);
          }};
}

Value Switch(bool* target);
Value Number(double* target);  // Not negative.
Value Share(double* target);   // From 0 to 1.
Value Duration(absl::Duration* target, absl::Duration min = absl::ZeroDuration());
Value Timestamp(std::optional<absl::Time>* target);  // RFC 3339.
Value Text(std::string placeholder, std::string* target);
Value Repeated(std::string placeholder, std::vector<std::string>* target);
Value CommaList(std::string placeholder, std::vector<std::string>* target);

Value Threads(int* target);
Value Expanders(std::vector<autoscaler::Expander>* target);
Value NodeSelector(std::optional<kube::Selector>* target);  // Empty text is none.
Value NodeFilter(std::function<bool(const kube::Node&)>* target);
Value NodeCap(std::optional<int64_t>* target);                 // 0 is no cap.
Value TotalRange(quota::Totals::Range* target, int64_t unit);  // MIN:MAX, each times `unit`.
Value GpuRanges(std::map<std::string, quota::Totals::Range>* target);
Value CountOrPercentage(int32_t* target, bool* is_percentage);  // 3 or 10%, above zero.
Value GraceByPriority(std::map<int32_t, int64_t>* target);      // PRIORITY:SECONDS,...

}  // namespace plimsoll::cli
