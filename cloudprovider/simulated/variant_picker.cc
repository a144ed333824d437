#include "cloudprovider/simulated/variant_picker.h"

#include <algorithm>
#include <tuple>

#include "base/lookup.h"
#include "kube/well_known.h"

namespace plimsoll::cloudprovider {
namespace {

std::string ZoneOf(const kube::Node& node) { return FindOr(node.meta.labels, kube::kZoneLabel); }

}  // namespace

VariantPicker::Size VariantPicker::SizeOf(const kube::Node& node) {
  return {FindOr(node.capacity, kube::kCpu), FindOr(node.capacity, kube::kMemory)};
}

void VariantPicker::Count(const kube::Node& node) {
  ++by_zone_[ZoneOf(node)];
  ++by_size_[SizeOf(node)];
}

size_t VariantPicker::Likeliest() const {
  const auto rank = [&](const SimulatedGroup::Variant& variant) {
    const Size size = SizeOf(variant.node);
    return std::make_tuple(variant.unlikely, FindOr(by_zone_, ZoneOf(variant.node)),
                           -FindOr(by_size_, size), size != SizeOf(group_.node_template));
  };
  const auto& all = group_.variants;
  return std::min_element(all.begin(), all.end(),
                          [&](const auto& a, const auto& b) { return rank(a) < rank(b); }) -
         all.begin();
}

std::optional<double> VariantPrice(const SimulatedGroup& group, const kube::Labels& labels) {
  for (const SimulatedGroup::Variant& variant : group.variants) {
    if (HasLabelsOf(variant.node, labels)) return variant.price_per_hour;
  }
  return std::nullopt;
}

bool HasLabelsOf(const kube::Node& model, const kube::Labels& labels) {
  return std::all_of(model.meta.labels.begin(), model.meta.labels.end(), [&](const auto& label) {
    const auto found = labels.find(label.first);
    return label.first == kube::kHostnameLabel ||
           (found != labels.end() && found->second == label.second);
  });
}

}  // namespace plimsoll::cloudprovider
