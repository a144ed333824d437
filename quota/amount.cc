#include "quota/amount.h"

#include "kube/well_known.h"

namespace plimsoll::quota {

int64_t ToAmount(std::string_view resource, const kube::Quantity& quantity) {
  if (quantity.IsNegative()) return 0;
  return resource == kube::kCpu ? quantity.MilliValue() : quantity.Value();
}

kube::Quantity ToQuantity(std::string_view resource, int64_t amount) {
  using Format = kube::Quantity::Format;
  if (resource == kube::kCpu) return kube::Quantity::FromMilli(amount);
  const bool bytes = kube::IsMeasuredInBytes(resource);
  return kube::Quantity::FromValue(amount, bytes ? Format::kBinary : Format::kDecimal);
}

}  // namespace plimsoll::quota
