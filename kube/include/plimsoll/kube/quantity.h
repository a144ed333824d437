#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/numeric/int128.h"

namespace plimsoll::kube {

// A Kubernetes resource quantity, such as 500m or 16Gi, exact to 10^-9. Comparison is by value.
class Quantity {
 public:
  // The family of suffixes that a quantity is printed with. kPlain, for money, has none.
  enum class Format : uint8_t { kDecimal, kBinary, kExponent, kPlain };

  Quantity() = default;

  // Follows Kubernetes' grammar, in which surrounding spaces are an error.
  static std::optional<Quantity> Parse(std::string_view text);
  static Quantity FromValue(int64_t value, Format format = Format::kDecimal);
  static Quantity FromMilli(int64_t thousandths, Format format = Format::kDecimal);
  static Quantity FromMicro(int64_t millionths, Format format = Format::kPlain);

  // Rounded away from zero. A value beyond int64_t gives the nearest one that fits.
  int64_t Value() const;
  int64_t MilliValue() const;
  int64_t MicroValue() const;
  // For showing, never for a limit.
  double Approximate() const;

  bool IsZero() const { return nanos_ == 0; }
  bool IsNegative() const { return nanos_ < 0; }
  bool IsWhole() const;
  Format format() const { return format_; }

  // The canonical form: no fraction, and the largest suffix that loses nothing.
  std::string ToString() const;

  // A sum takes the format of its first non-zero term, and saturates instead of overflowing.
  Quantity& operator+=(const Quantity& other);

  friend bool operator==(const Quantity& a, const Quantity& b) { return a.nanos_ == b.nanos_; }
  friend std::strong_ordering operator<=>(const Quantity& a, const Quantity& b) {
    if (a.nanos_ == b.nanos_) return std::strong_ordering::equal;
    return a.nanos_ < b.nanos_ ? std::strong_ordering::less : std::strong_ordering::greater;
  }
  template <typename H>
  friend H AbslHashValue(H state, const Quantity& quantity) {
    return H::combine(std::move(state), quantity.nanos_);
  }

 private:
  absl::int128 nanos_ = 0;
  Format format_ = Format::kDecimal;
};

// Quantities by resource name. An absent name is zero.
using ResourceList = std::map<std::string, Quantity, std::less<>>;

}  // namespace plimsoll::kube
