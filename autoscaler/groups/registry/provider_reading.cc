#include "autoscaler/groups/registry/provider_reading.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/price_scale.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"

namespace plimsoll::autoscaler {
namespace {

using cloudprovider::CloudProvider;
using cloudprovider::Group;
using cloudprovider::GroupOptions;
using cloudprovider::WrongAnswer;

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

ProviderReader::ProviderReader(CloudProvider& provider, const GroupOptions& defaults,
                               absl::Time now)
    : provider_(provider), defaults_(defaults), now_(now) {}

// Unavailable is what a dead plugin gives, and also a live one whose price list is out of reach.
// Another call tells them apart.
bool ProviderReader::IsRefusal(const absl::Status& error) {
  if (absl::IsUnavailable(error)) return provider_.NodeGroups().ok();
  return !cloudprovider::IsNoAnswer(error);
}

void ProviderReader::SetAside(const absl::Status& error) {
  warnings_.push_back(absl::StrCat(error.message(), "; going on without it"));
}

template <typename T>
absl::StatusOr<std::optional<T>> ProviderReader::IfOffered(absl::StatusOr<T> answer) {
  if (answer.ok()) return std::optional<T>(*std::move(answer));
  if (!IsRefusal(answer.status())) return answer.status();
  if (!cloudprovider::SaysNotImplemented(answer.status())) SetAside(answer.status());
  return std::optional<T>();
}

absl::StatusOr<std::vector<Group>> ProviderReader::ListGroups() {
  absl::StatusOr<std::vector<Group>> listed = provider_.NodeGroups();
  if (!listed.ok()) return listed;
  // Of a group that is listed twice, the lower maximum stands.
  std::sort(listed->begin(), listed->end(), [](const Group& a, const Group& b) {
    return std::tie(a.id, a.max_size, a.min_size) < std::tie(b.id, b.max_size, b.min_size);
  });
  std::vector<Group> groups;
  for (Group& group : *listed) {
    if (group.id.empty()) {
      SetAside(WrongAnswer(provider_, {"NodeGroups"}, "an id is empty"));
    } else if (!groups.empty() && groups.back().id == group.id) {
      SetAside(WrongAnswer(provider_, {"NodeGroups"}, Quote(group.id) + " is listed twice"));
    } else {
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

absl::StatusOr<std::optional<kube::Node>> ProviderReader::ReadTemplate(const std::string& group) {
  return IfOffered(provider_.Template(group));
}

absl::StatusOr<std::optional<GroupOptions>> ProviderReader::ReadOptions(const std::string& group) {
  auto answer = IfOffered(provider_.Options(group, defaults_));
  if (!answer.ok() || !*answer) return answer;
  GroupOptions& options = **answer;
  if (!IsSound(options)) {
    SetAside(WrongAnswer(provider_, {"NodeGroupGetOptions", group},
                         "a threshold or a duration is negative, or is not a number"));
    const bool zero_or_max = options.zero_or_max;
    options = defaults_;
    options.zero_or_max = zero_or_max;
  }
  // A time that a plugin leaves out arrives as zero, which would delete a machine as it boots.
  for (absl::Duration GroupOptions::*time :
       {&GroupOptions::unneeded_time, &GroupOptions::unready_time,
        &GroupOptions::max_provision_time}) {
    if (options.*time == absl::ZeroDuration()) options.*time = defaults_.*time;
  }
  return answer;
}

std::optional<double> ProviderReader::ReadPricePerHour(const kube::Node& node) {
  const auto price =
      IfOffered(provider_.NodePrice(cloudprovider::RefTo(node), now_, now_ + absl::Hours(1)));
  if (!price.ok()) SetAside(price.status());
  // Zero is what a plugin says when it does not know.
  const double amount = price.value_or(std::nullopt).value_or(0);
  if (amount == 0) return std::nullopt;
  if (IsAmount(amount)) return amount;
  SetAside(WrongAnswer(provider_, {"PricingNodePrice", node.meta.name},
                       absl::StrCat("the price is ", amount)));
  return std::nullopt;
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
