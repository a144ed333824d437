#include "kube/readable_amount.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "kube/well_known.h"

namespace plimsoll::kube {

std::string ReadableAmount(std::string_view resource, const Quantity& amount) {
  if (IsMeasuredInBytes(resource)) {
    for (const auto& [power, suffix] : {std::pair{40, "Ti"}, {30, "Gi"}, {20, "Mi"}}) {
      const double units = std::ldexp(static_cast<double>(amount.Value()), -power);
      // Up to 10Ti, Gi is the unit that people compare.
      if (units < (power == 40 ? 10 : 1)) continue;
      return absl::StrCat(absl::StripSuffix(absl::StrFormat("%.1f", units), ".0"), suffix);
    }
  }
  return amount.IsWhole() ? absl::StrCat(amount.Value()) : amount.ToString();
}

}  // namespace plimsoll::kube
