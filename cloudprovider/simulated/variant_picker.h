#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "cloudprovider/simulated/simulated_group.h"

namespace plimsoll::cloudprovider {

// Picks the likely variant of a group's next machine: in the emptiest zone, of the commonest size,
// and on a tie of the template's size.
class VariantPicker {
 public:
  // `group` must outlive it.
  explicit VariantPicker(const SimulatedGroup& group) : group_(group) {}

  // Notes a machine that the group has.
  void Count(const kube::Node& node);
  // An index into the group's variants, of which there must be some.
  size_t Likeliest() const;

 private:
  using Size = std::pair<kube::Quantity, kube::Quantity>;
  static Size SizeOf(const kube::Node& node);

  const SimulatedGroup& group_;
  std::map<std::string, int64_t> by_zone_;
  std::map<Size, int64_t> by_size_;
};

// The price of the first variant whose labels `labels` has, if that variant has its own.
std::optional<double> VariantPrice(const SimulatedGroup& group, const kube::Labels& labels);

// Whether `labels` has each label of `model`, but for its hostname.
bool HasLabelsOf(const kube::Node& model, const kube::Labels& labels);

}  // namespace plimsoll::cloudprovider
