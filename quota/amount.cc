#include "quota/amount.h"

#include <cmath>
#include "kube/well_known.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::quota {

int64_t PriceAmount(std::optional<double> price) {
  if (!price || !(*price >= 0 && *price < kube::kPriceCeiling)) return kUnknownPrice;
  // A double holds 0.1 as a little more, which must not be rounded up.
  const double millionths = *price * 1e6;
  return static_cast<int64_t>(std::ceil(millionths - millionths * 1e-15 - 1e-6));
}

int64_t ToAmount(std::string_view resource, const kube::Quantity& quantity) {
  if (quantity.IsNegative()) return 0;
  if (resource == kube::kPricePerHour) return quantity.MicroValue();
  return resource == kube::kCpu ? quantity.MilliValue() : quantity.Value();
}

kube::Quantity ToQuantity(std::string_view resource, int64_t amount) {
  using Format = kube::Quantity::Format;
  if (resource == kube::kCpu) return kube::Quantity::FromMilli(amount);
  if (resource == kube::kPricePerHour) return kube::Quantity::FromMicro(amount % kUnknownPrice);
  const bool bytes = kube::IsMeasuredInBytes(resource);
  return kube::Quantity::FromValue(amount, bytes ? Format::kBinary : Format::kDecimal);
}

}  // namespace plimsoll::quota
