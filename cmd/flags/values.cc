#include "cmd/flags/values.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::cli {
namespace {

using absl::InvalidArgumentError;
using autoscaler::Expander;
using Range = quota::Totals::Range;
using Use = Value::Use;

constexpr int64_t kMaxInteger = std::numeric_limits<int64_t>::max();
// Each thread has scratch space of its own, and results do not depend on how many there are.
constexpr int64_t kMostThreads = 256;

// A Value that stores what `parse` makes of the text.
template <typename T, typename Parse>
Value Parsed(Use use, std::string placeholder, T* target, Parse parse) {
  return {use, std::move(placeholder), [=](const std::string& text) {
            absl::StatusOr<T> value = parse(text);
            if (!value.ok()) return value.status();
            if (target != nullptr) *target = *std::move(value);
            return absl::OkStatus();
          }};
}

absl::StatusOr<Range> ParseRange(const std::string& text, int64_t unit) {
  const std::pair<std::string, std::string> ends = absl::StrSplit(text, absl::MaxSplits(':', 1));
  int64_t min = 0;
  int64_t max = 0;
  if (!absl::SimpleAtoi(ends.first, &min) || !absl::SimpleAtoi(ends.second, &max)) {
    return InvalidArgumentError("must have two whole numbers, as MIN:MAX");
  }
  if (min < 0 || max < min) return InvalidArgumentError("must have 0 <= MIN <= MAX");
  if (max > kMaxInteger / unit) {
    return InvalidArgumentError(absl::StrCat("must have a MAX of at most ", kMaxInteger / unit));
  }
  return Range{.min = min * unit, .max = max * unit};
}

absl::StatusOr<std::vector<Expander>> ParseExpanders(const std::string& text) {
  const std::map<std::string, Expander> known = {
      {"least-cost", Expander::kLeastCost},   {"price", Expander::kLeastCost},
      {"least-waste", Expander::kLeastWaste}, {"least-nodes", Expander::kLeastNodes},
      {"most-pods", Expander::kMostPods},     {"priority", Expander::kPriority},
      {"random", Expander::kRandom}};
  std::vector<Expander> chain;
  for (const absl::string_view name : absl::StrSplit(text, ',')) {
    if (name == "grpc") return InvalidArgumentError("the grpc expander is not supported");
    const auto found = known.find(std::string(name));
    if (found == known.end()) {
      return InvalidArgumentError(
          "must be least-cost, least-waste, least-nodes, most-pods, priority or random, or "
          "several joined by commas");
    }
    if (std::count(chain.begin(), chain.end(), found->second) > 0) {
      return InvalidArgumentError("must not name an expander twice");
    }
    chain.push_back(found->second);
  }
  return chain;
}

absl::StatusOr<std::map<int32_t, int64_t>> ParseGraceByPriority(const std::string& text) {
  std::map<int32_t, int64_t> grace;
  if (text.empty()) return grace;
  for (const absl::string_view entry : absl::StrSplit(text, ',')) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(entry, absl::MaxSplits(':', 1));
    int32_t priority = 0;
    int32_t seconds = 0;
    if (!absl::SimpleAtoi(parts.first, &priority) || !absl::SimpleAtoi(parts.second, &seconds) ||
        seconds < 0) {
      return InvalidArgumentError("must be PRIORITY:SECONDS pairs, such as 10000:120,0:30");
    }
    if (!grace.emplace(priority, seconds).second) {
      return InvalidArgumentError("must not name a priority twice");
    }
  }
  return grace;
}

}  // namespace

absl::StatusOr<int64_t> ParseInteger(const std::string& text, int64_t min, int64_t max) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) return InvalidArgumentError("must be a whole number");
  if (number < min) return InvalidArgumentError(absl::StrCat("must be at least ", min));
  if (number > max) return InvalidArgumentError(absl::StrCat("must be at most ", max));
  return number;
}

Value Switch(bool* target) {
  return Parsed(Use::kSwitch, "", target, [](const std::string& text) -> absl::StatusOr<bool> {
    bool on = false;
    if (!absl::SimpleAtob(text, &on)) return InvalidArgumentError("must be true or false");
    return on;
  });
}

Value Number(double* target) {
  return Parsed(Use::kLastWins, "X", target, [](const std::string& text) -> absl::StatusOr<double> {
    double number = 0;
    if (absl::SimpleAtod(text, &number) && std::isfinite(number) && number >= 0) return number;
    return InvalidArgumentError("must be a number, and not negative");
  });
}

Value Share(double* target) {
  return Parsed(Use::kLastWins, "SHARE", target,
                [](const std::string& text) -> absl::StatusOr<double> {
                  double share = 0;
                  if (absl::SimpleAtod(text, &share) && share >= 0 && share <= 1) return share;
                  return InvalidArgumentError("must be a number from 0 to 1");
                });
}

Value Duration(absl::Duration* target, absl::Duration min) {
  return Parsed(Use::kLastWins, "DURATION", target,
                [min](const std::string& text) -> absl::StatusOr<absl::Duration> {
                  const std::optional<absl::Duration> span = ParseDuration(text);
                  if (!span)
                    return InvalidArgumentError("must be a duration, such as 90s or 1h30m");
                  if (*span >= min) return *span;
                  return InvalidArgumentError("must be at least " + absl::FormatDuration(min));
                });
}

Value Timestamp(std::optional<absl::Time>* target) {
  return Parsed(Use::kLastWins, "TIME", target,
                [](const std::string& text) -> absl::StatusOr<std::optional<absl::Time>> {
                  // Abseil also reads "infinite-future", and years of any length.
                  absl::Time time;
                  if (text.find_first_not_of("0123456789") == 4 &&
                      absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) {
                    return std::optional(time);
                  }
                  return InvalidArgumentError("must be a time, such as 2026-01-31T09:30:00Z");
                });
}

Value Text(std::string placeholder, std::string* target) {
  return Parsed(Use::kLastWins, std::move(placeholder), target,
                [](const std::string& text) { return text; });
}

Value Repeated(std::string placeholder, std::vector<std::string>* target) {
  return {Use::kRepeated, std::move(placeholder), [target](const std::string& text) {
            if (target != nullptr) target->push_back(text);
            return absl::OkStatus();
          }};
}

Value CommaList(std::string placeholder, std::vector<std::string>* target) {
  return Parsed(Use::kLastWins, std::move(placeholder), target,
                [](const std::string& text) -> std::vector<std::string> {
                  return absl::StrSplit(text, ',', absl::SkipEmpty());
                });
}

Value Threads(int* target) {
  return Parsed(Use::kLastWins, "N", target, [](const std::string& text) -> absl::StatusOr<int> {
    const absl::StatusOr<int64_t> count = ParseInteger(text, 1, kMaxInteger);
    if (!count.ok()) return count.status();
    return static_cast<int>(std::min(*count, kMostThreads));
  });
}

Value Expanders(std::vector<Expander>* target) {
  return Parsed(Use::kLastWins, "LIST", target, ParseExpanders);
}

Value NodeSelector(std::optional<kube::Selector>* target) {
  return {Use::kLastWins, "SELECTOR", [target](const std::string& text) {
            const absl::StatusOr<kube::Selector> selector = kube::ParseSelector(text);
            // An empty selector matches every node, but an empty flag means "none".
            if (selector.ok() && !selector->requirements.empty()) *target = *selector;
            return selector.status();
          }};
}

Value NodeFilter(std::function<bool(const kube::Node&)>* target) {
  return {Use::kLastWins, "SELECTOR", [target](const std::string& text) {
            std::optional<kube::Selector> chosen;
            absl::Status read = NodeSelector(&chosen).read(text);
            if (chosen)
              *target = [chosen](const kube::Node& node) {
                return kube::Matches(*chosen, node.meta.labels);
              };
            return read;
          }};
}

Value NodeCap(std::optional<int64_t>* target) {
  return {Use::kLastWins, "N", [target](const std::string& text) {
            const absl::StatusOr<int64_t> cap = ParseInteger(text, 0, kMaxInteger);
            if (cap.ok() && *cap > 0) *target = *cap;
            return cap.status();
          }};
}

Value TotalRange(Range* target, int64_t unit) {
  return Parsed(Use::kLastWins, "MIN:MAX", target,
                [unit](const std::string& text) { return ParseRange(text, unit); });
}

Value GpuRanges(std::map<std::string, Range>* target) {
  return {Use::kRepeated, "TYPE:MIN:MAX", [target](const std::string& text) {
            if (std::count(text.begin(), text.end(), ':') != 2 || text.starts_with(':')) {
              return InvalidArgumentError("must be TYPE:MIN:MAX");
            }
            const size_t colon = text.find(':');
            const absl::StatusOr<Range> range = ParseRange(text.substr(colon + 1), 1);
            if (range.ok()) (*target)[text.substr(0, colon)] = *range;
            return range.status();
          }};
}

Value CountOrPercentage(int32_t* target, bool* is_percentage) {
  return {Use::kLastWins, "N[%]", [=](const std::string& text) {
            *is_percentage = text.ends_with('%');
            const std::string number = text.substr(0, text.size() - (*is_percentage ? 1 : 0));
            if (Integer(target, 1, *is_percentage ? 100 : INT32_MAX).read(number).ok())
              return absl::OkStatus();
            return InvalidArgumentError("must be a whole number from 1, or from 1% to 100%");
          }};
}

Value GraceByPriority(std::map<int32_t, int64_t>* target) {
  return Parsed(Use::kLastWins, "LIST", target, ParseGraceByPriority);
}

}  // namespace plimsoll::cli
