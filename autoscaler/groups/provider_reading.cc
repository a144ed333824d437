#include "autoscaler/groups/provider_reading.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "cloudprovider/call_error.h"
#include "kube/text.h"

namespace plimsoll::autoscaler {
namespace {

using cloudprovider::CloudProvider;
using cloudprovider::Group;
using cloudprovider::GroupOptions;
using cloudprovider::WrongAnswer;

// What is wrong with a list of groups or instances, if anything.
template <typename Item>
std::optional<std::string> FaultInIds(const std::vector<Item>& items) {
  absl::flat_hash_set<absl::string_view> seen;
  for (const Item& item : items) {
    if (item.id.empty()) return "an id is empty";
    if (!seen.insert(item.id).second) return Quote(item.id) + " is listed twice";
  }
  return std::nullopt;
}

bool IsAmount(double value) { return std::isfinite(value) && value >= 0; }

bool IsSound(const GroupOptions& options) {
  return IsAmount(options.utilization_threshold) && IsAmount(options.gpu_utilization_threshold) &&
         std::min({options.unneeded_time, options.unready_time, options.max_provision_time}) >=
             absl::ZeroDuration();
}

}  // namespace

absl::StatusOr<int32_t> ReadTarget(CloudProvider& provider, const std::string& group) {
  absl::StatusOr<int32_t> target = provider.TargetSize(group);
  if (!target.ok() || *target >= 0) return target;
  return WrongAnswer(provider, {"NodeGroupTargetSize", group},
                     absl::StrCat("the target is ", *target));
}

absl::StatusOr<std::vector<cloudprovider::Instance>> ReadInstances(CloudProvider& provider,
                                                                   const std::string& group) {
  auto instances = provider.Instances(group);
  if (!instances.ok()) return instances;
  if (const auto fault = FaultInIds(*instances))
    return WrongAnswer(provider, {"NodeGroupNodes", group}, *fault);
  return instances;
}

ProviderReader::ProviderReader(CloudProvider& provider, const GroupOptions& defaults,
                               absl::Time now)
    : provider_(provider), defaults_(defaults), now_(now) {}

// Unavailable is what a dead plugin gives, and also a live one whose price list is out of reach.
// Another call tells them apart.
bool ProviderReader::IsRefusal(const absl::Status& error) {
  if (absl::IsUnavailable(error)) return provider_.NodeGroups().ok();
  return !cloudprovider::IsNoAnswer(error);
}

template <typename T>
absl::StatusOr<std::optional<T>> ProviderReader::IfOffered(absl::StatusOr<T> answer) {
  if (answer.ok()) return std::optional<T>(*std::move(answer));
  if (!IsRefusal(answer.status())) return answer.status();
  if (!cloudprovider::SaysNotImplemented(answer.status())) {
    warnings_.push_back(absl::StrCat(answer.status().message(), "; going on without it"));
  }
  return std::optional<T>();
}

absl::StatusOr<std::vector<Group>> ProviderReader::ListGroups() {
  absl::StatusOr<std::vector<Group>> groups = provider_.NodeGroups();
  if (!groups.ok()) return groups;
  std::sort(groups->begin(), groups->end(),
            [](const Group& a, const Group& b) { return a.id < b.id; });
  if (const auto fault = FaultInIds(*groups)) return WrongAnswer(provider_, {"NodeGroups"}, *fault);
  for (const Group& group : *groups) {
    if (group.min_size < 0 || group.min_size > group.max_size) {
      return WrongAnswer(provider_, {"NodeGroups"},
                         absl::StrCat(Quote(group.id), " has minSize ", group.min_size,
                                      " and maxSize ", group.max_size));
    }
  }
  return groups;
}

absl::StatusOr<GroupReading> ProviderReader::ReadGroup(const Group& group) {
  const absl::StatusOr<int32_t> target = ReadTarget(provider_, group.id);
  if (!target.ok()) return target.status();

  auto instances = ReadInstances(provider_, group.id);
  if (!instances.ok()) return instances.status();

  const auto options = IfOffered(provider_.Options(group.id, defaults_));
  if (!options.ok()) return options.status();
  if (*options && !IsSound(**options)) {
    return WrongAnswer(provider_, {"NodeGroupGetOptions", group.id},
                       "a threshold or a duration is negative, or is not a number");
  }

  auto node_template = IfOffered(provider_.Template(group.id));
  if (!node_template.ok()) return node_template.status();

  GroupReading reading{group, *target, *std::move(instances), *std::move(node_template), *options};
  if (reading.node_template) {
    const auto price = ReadPricePerHour(*reading.node_template);
    if (!price.ok()) return price.status();
    reading.price_per_hour = *price;
  }
  return reading;
}

absl::StatusOr<std::optional<double>> ProviderReader::ReadPricePerHour(const kube::Node& node) {
  auto price =
      IfOffered(provider_.NodePrice(cloudprovider::RefTo(node), now_, now_ + absl::Hours(1)));
  if (!price.ok() || !*price) return price;
  if (!IsAmount(**price)) {
    return WrongAnswer(provider_, {"PricingNodePrice", node.meta.name},
                       absl::StrCat("the price is ", **price));
  }
  // Zero is what a plugin says when it does not know.
  if (**price == 0) price->reset();
  return price;
}

absl::StatusOr<std::string> ProviderReader::ReadGpuLabel() {
  const auto label = IfOffered(provider_.GpuLabel());
  if (!label.ok()) return label.status();
  return label->value_or("");
}

absl::StatusOr<Claims> ProviderReader::ReadClaims(const std::vector<const kube::Node*>& nodes) {
  Claims claims;
  for (const kube::Node* node : nodes) {
    const auto answer = provider_.NodeGroupForNode(cloudprovider::RefTo(*node));
    if (absl::IsNotFound(answer.status())) continue;
    const auto offered = IfOffered(answer);
    if (!offered.ok()) return offered.status();
    if (const std::optional<Group> group = offered->value_or(std::nullopt)) {
      claims.group_by_node[node->meta.name] = group->id;
    }
  }
  if (claims.group_by_node.empty()) return claims;

  const auto stranger = provider_.NodeGroupForNode(
      {.provider_id = "plimsoll-probe://no-such-instance", .name = "plimsoll-probe-no-such-node"});
  if (!stranger.ok() && !IsRefusal(stranger.status())) return stranger.status();
  claims.indiscriminate = stranger.ok() && stranger->has_value();
  return claims;
}

}  // namespace plimsoll::autoscaler
