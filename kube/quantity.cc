#include "plimsoll/kube/quantity.h"

#include <algorithm>
#include <array>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace plimsoll::kube {
namespace {

constexpr int kFractionDigits = 9;
constexpr int64_t kNanosPerUnit = 1'000'000'000;
constexpr int64_t kNanosPerMicro = 1000;
constexpr int64_t kNanosPerMilli = 1'000'000;
constexpr int64_t kInt64Max = std::numeric_limits<int64_t>::max();

// From 10^-9 in steps of 1000, and from 1 in steps of 1024.
constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "",  "k",
                                                               "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> kBinarySuffixes = {"",   "Ki", "Mi", "Gi",
                                                             "Ti", "Pi", "Ei"};

// Magnitudes stop at 10^37 nanos, so that neither a sum nor one more digit overflows.
absl::int128 MaxNanos() {
  return absl::int128(kNanosPerUnit) * kNanosPerUnit * kNanosPerUnit * 10'000'000'000;
}

struct Scale {
  Quantity::Format format = Quantity::Format::kDecimal;
  int64_t power_of_ten = 0;
  int power_of_1024 = 0;
};

std::string_view ConsumeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(),
                                std::find_if_not(text.begin(), text.end(), absl::ascii_isdigit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  for (int i = 0; i < std::ssize(kDecimalSuffixes); ++i) {
    if (suffix == kDecimalSuffixes[i]) return Scale{.power_of_ten = 3 * i - kFractionDigits};
  }
  for (int i = 1; i < std::ssize(kBinarySuffixes); ++i) {
    if (suffix == kBinarySuffixes[i]) {
      return Scale{.format = Quantity::Format::kBinary, .power_of_1024 = i};
    }
  }
  int32_t exponent = 0;
  if ((suffix[0] != 'e' && suffix[0] != 'E') ||
      suffix.find_first_not_of("+-0123456789", 1) != std::string_view::npos ||
      !absl::SimpleAtoi(std::string(suffix.substr(1)), &exponent)) {
    return std::nullopt;
  }
  return Scale{.format = Quantity::Format::kExponent, .power_of_ten = exponent};
}

// Works on the digits, since a fraction may have more of them than any integer type holds.
void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * 1024;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  if (carry > 0) digits.insert(0, std::to_string(carry));
}

// digits * 10^exponent, rounded up, and at most `most`.
absl::int128 ScaledUp(std::string_view digits, int64_t exponent, absl::int128 most) {
  const auto kept = static_cast<size_t>(
      std::clamp<int64_t>(std::ssize(digits) + exponent, 0, std::ssize(digits)));
  absl::int128 result = 0;
  for (char digit : digits.substr(0, kept)) result = std::min(result * 10 + (digit - '0'), most);
  if (digits.find_first_not_of('0', kept) != std::string_view::npos) ++result;
  for (; exponent > 0 && result != 0 && result < most; --exponent) result *= 10;
  return std::min(result, most);
}

// The usual quantity, a few digits and a suffix up to Gi, can neither overflow nor need rounding.
std::optional<absl::int128> SmallWholeNanos(std::string_view digits, const Scale& scale) {
  if (digits.size() > 9 || scale.power_of_1024 > 3) return std::nullopt;
  if (scale.power_of_ten < -kFractionDigits || scale.power_of_ten > 9) return std::nullopt;
  int64_t number = 0;
  for (char digit : digits) number = number * 10 + (digit - '0');
  int64_t unit = 1;
  for (int64_t i = -kFractionDigits; i < scale.power_of_ten; ++i) unit *= 10;
  return absl::int128(number << (10 * scale.power_of_1024)) * unit;
}

absl::int128 Nanos(std::string_view whole, std::string_view fraction, const Scale& scale) {
  if (fraction.empty()) {
    if (const std::optional<absl::int128> nanos = SmallWholeNanos(whole, scale)) return *nanos;
  }
  std::string digits = std::string(whole).append(fraction);
  for (int i = 0; i < scale.power_of_1024; ++i) MultiplyBy1024(digits);
  const absl::int128 most = scale.format == Quantity::Format::kBinary
                                ? absl::int128(kInt64Max) * kNanosPerUnit
                                : MaxNanos();
  return ScaledUp(digits, kFractionDigits - std::ssize(fraction) + scale.power_of_ten, most);
}

int64_t DivideAwayFromZero(absl::int128 nanos, int64_t unit) {
  const absl::int128 quotient = (nanos + (nanos < 0 ? 1 - unit : unit - 1)) / unit;
  return static_cast<int64_t>(std::clamp<absl::int128>(quotient, -kInt64Max - 1, kInt64Max));
}

}  // namespace

std::optional<Quantity> Quantity::Parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const bool negative = text.front() == '-';
  if (negative || text.front() == '+') text.remove_prefix(1);
  const std::string_view whole = ConsumeDigits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = ConsumeDigits(text);
  }
  const std::optional<Scale> scale = ParseSuffix(text);
  if (!scale) return std::nullopt;

  const absl::int128 magnitude = Nanos(whole, fraction, *scale);
  Quantity quantity;
  quantity.nanos_ = negative ? -magnitude : magnitude;
  quantity.format_ = scale->format;
  return quantity;
}

Quantity Quantity::FromValue(int64_t value, Format format) {
  Quantity quantity;
  quantity.nanos_ = absl::int128(value) * kNanosPerUnit;
  quantity.format_ = format;
  return quantity;
}

Quantity Quantity::FromMilli(int64_t thousandths, Format format) {
  Quantity quantity;
  quantity.nanos_ = absl::int128(thousandths) * kNanosPerMilli;
  quantity.format_ = format;
  return quantity;
}

Quantity Quantity::FromMicro(int64_t millionths, Format format) {
  Quantity quantity;
  quantity.nanos_ = absl::int128(millionths) * kNanosPerMicro;
  quantity.format_ = format;
  return quantity;
}

int64_t Quantity::Value() const { return DivideAwayFromZero(nanos_, kNanosPerUnit); }

int64_t Quantity::MilliValue() const { return DivideAwayFromZero(nanos_, kNanosPerMilli); }

int64_t Quantity::MicroValue() const { return DivideAwayFromZero(nanos_, kNanosPerMicro); }

double Quantity::Approximate() const { return static_cast<double>(nanos_) / kNanosPerUnit; }

bool Quantity::IsWhole() const { return nanos_ % kNanosPerUnit == 0; }

std::string Quantity::ToString() const {
  if (IsZero()) return "0";
  const absl::int128 units = nanos_ / kNanosPerUnit;
  if (format_ == Format::kPlain) {
    const absl::int128 size = IsNegative() ? -nanos_ : nanos_;
    std::string text = absl::StrFormat("%s%d.%09d", IsNegative() ? "-" : "", size / kNanosPerUnit,
                                       size % kNanosPerUnit);
    text.erase(text.find_last_not_of('0') + 1);
    return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
  }
  const bool binary = format_ == Format::kBinary && IsWhole() && (units >= 1024 || units <= -1024);
  const int base = binary ? 1024 : 1000;
  const size_t suffixes = binary ? kBinarySuffixes.size() : kDecimalSuffixes.size();

  absl::int128 mantissa = binary ? units : nanos_;
  size_t steps = 0;
  while (mantissa % base == 0 && (format_ == Format::kExponent || steps + 1 < suffixes)) {
    mantissa /= base;
    ++steps;
  }
  std::string text = absl::StrFormat("%d", mantissa);
  if (format_ != Format::kExponent) {
    return text.append(binary ? kBinarySuffixes[steps] : kDecimalSuffixes[steps]);
  }
  const int exponent = 3 * static_cast<int>(steps) - kFractionDigits;
  return exponent == 0 ? text : absl::StrFormat("%se%d", text, exponent);
}

Quantity& Quantity::operator+=(const Quantity& other) {
  if (IsZero()) format_ = other.format_;
  nanos_ = std::clamp(nanos_ + other.nanos_, -MaxNanos(), MaxNanos());
  return *this;
}

}  // namespace plimsoll::kube
