#include "autoscaler/groups/price_scale.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/resource_pools.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

// About what public clouds charge for an hour.
constexpr double kPerCore = 0.033;
constexpr double kPerGibibyte = 0.0045;
constexpr double kPerGpu = 0.7;
// Spot discounts, licences and dear accelerators together stay within this factor.
constexpr double kMostOutOfLine = 50;
// A price ranks as at most this many times the usual, so that it does not swamp the others in a
// sum.
constexpr double kDearestEstimate = 1e5;

double ListPrice(const kube::Node* node) {
  if (node == nullptr) return 0;
  const auto amount = [&](std::string_view name) {
    const auto found = node->capacity.find(name);
    if (found == node->capacity.end() || found->second.IsNegative()) return 0.0;
    return static_cast<double>(name == kube::kCpu ? found->second.MilliValue()
                                                  : found->second.Value());
  };
  double price =
      kPerCore * amount(kube::kCpu) / 1000 + kPerGibibyte * amount(kube::kMemory) / (1 << 30);
  double gpus = 0;
  for (const char* gpu : kube::kGpuResources) gpus += amount(gpu);
  return price +
         kPerGpu * std::max(gpus, static_cast<double>(kube::CountGpus(node->resource_slices)));
}

// Nothing for a node that is free, such as one that is owned: it says nothing about the others.
std::optional<double> OverListPrice(std::optional<double> price, const kube::Node* node) {
  const double list = ListPrice(node);
  if (!IsAmount(price) || *price == 0 || list == 0) return std::nullopt;
  return std::clamp(*price / list, 1e-200, 1e200);
}

const kube::Node* TemplateOf(const NodeGroup& group) {
  return group.node_template ? &*group.node_template : nullptr;
}

}  // namespace

PriceScale::PriceScale(const std::vector<NodeGroup>& groups) {
  std::vector<double> ratios;
  const auto add = [&](std::optional<double> price, const kube::Node* node) {
    if (const std::optional<double> ratio = OverListPrice(price, node)) ratios.push_back(*ratio);
  };
  for (const NodeGroup& group : groups) {
    add(group.price_per_hour, TemplateOf(group));
    for (const NodeVariant& variant : group.variants) {
      // A provider's is the group's price again.
      if (variant.price_source != PriceSource::kProvider)
        add(variant.price_per_hour, &variant.node);
    }
  }
  if (ratios.empty()) return;
  std::sort(ratios.begin(), ratios.end());
  // Where the prices are evenly split, those nearer to list prices are believed.
  const double low = ratios[(ratios.size() - 1) / 2];
  const double high = ratios[ratios.size() / 2];
  scale_ = low * high < 1 ? high : low;
}

bool PriceScale::IsOutOfLine(std::optional<double> price, const kube::Node* node) const {
  const std::optional<double> ratio = OverListPrice(price, node);
  return ratio && (*ratio > scale_ * kMostOutOfLine || *ratio < scale_ / kMostOutOfLine);
}

Price PriceScale::Judge(std::optional<double> price, const kube::Node* node) const {
  if (IsAmount(price) && !IsOutOfLine(price, node)) return {*price, true};
  const double usual = scale_ * ListPrice(node);
  // A high price may be true, and to doubt it would cost money.
  return {IsAmount(price) ? std::clamp(*price, usual, usual * kDearestEstimate) : usual, false};
}

Price PriceScale::Of(const NodeGroup& group) const {
  return Judge(group.price_per_hour, TemplateOf(group));
}

Price PriceScale::Of(const NodeGroup& group, const NodeVariant& variant) const {
  if (variant.price_source == PriceSource::kProvider) return Of(group);
  const Price own = Judge(variant.price_per_hour, &variant.node);
  const auto is_too_high = [&](std::optional<double> price, const kube::Node* node) {
    return OverListPrice(price, node).value_or(0) > scale_ * kMostOutOfLine;
  };
  if (own.known || is_too_high(variant.price_per_hour, &variant.node)) return own;
  const Price shared = Of(group);
  return shared.known || is_too_high(group.price_per_hour, TemplateOf(group)) ? shared : own;
}

std::vector<std::string> PriceScale::Warnings(const std::vector<NodeGroup>& groups) const {
  std::vector<std::string> warnings;
  for (const NodeGroup& group : groups) {
    std::optional<double> absurd;
    for (const NodeVariant& variant : group.variants) {
      if (IsOutOfLine(variant.price_per_hour, &variant.node)) absurd = variant.price_per_hour;
    }
    if (IsOutOfLine(group.price_per_hour, TemplateOf(group))) absurd = group.price_per_hour;
    if (!absurd) continue;
    warnings.push_back(absl::StrCat("node group ", Quote(group.name), " has a price of ", *absurd,
                                    ", over ", kMostOutOfLine,
                                    " times out of line with the others for its capacity, which is "
                                    "taken as unknown and never ranks as cheap"));
  }
  return warnings;
}

}  // namespace plimsoll::autoscaler
