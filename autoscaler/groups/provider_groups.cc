#include "autoscaler/groups/provider_groups.h"

#include <algorithm>
#include <utility>

#include "autoscaler/groups/provider_join.h"
#include "autoscaler/groups/provider_reading.h"
#include "cloudprovider/call_error.h"

namespace plimsoll::autoscaler {
namespace {

absl::StatusOr<std::vector<GroupReading>> ReadEveryGroup(ProviderReader& reader) {
  const auto groups = reader.ListGroups();
  if (!groups.ok()) return groups.status();
  std::vector<GroupReading> readings;
  for (const cloudprovider::Group& group : *groups) {
    absl::StatusOr<GroupReading> reading = reader.ReadGroup(group);
    if (!reading.ok()) return reading.status();
    readings.push_back(*std::move(reading));
  }
  return readings;
}

absl::Status CheckSizes(const cloudprovider::CloudProvider& provider,
                        const std::vector<GroupReading>& readings) {
  int64_t total = 0;
  for (const GroupReading& reading : readings) {
    total += std::max(reading.target, reading.group.min_size);
    if (total <= kMostWantedNodes) continue;
    const char* rpc =
        reading.target >= reading.group.min_size ? "NodeGroupTargetSize" : "NodeGroups";
    return cloudprovider::WrongAnswer(provider, {rpc, reading.group.id},
                                      "it " + TooManyWantedNodes(total));
  }
  return absl::OkStatus();
}

// A plugin may have no template to price, or know prices only for machines that exist.
absl::Status PriceByMember(ProviderReader& reader, const std::vector<kube::Node>& nodes,
                           NodeGroup& group) {
  if (group.price_per_hour || group.members.empty()) return absl::OkStatus();
  const auto member = std::find_if(nodes.begin(), nodes.end(), [&](const kube::Node& node) {
    return node.meta.name == group.members.front();
  });
  const auto price = reader.ReadPricePerHour(*member);
  if (price.ok()) group.price_per_hour = *price;
  return price.status();
}

}  // namespace

absl::StatusOr<ProviderGroups> ReadProviderGroups(cloudprovider::CloudProvider& provider,
                                                  const std::vector<kube::Node>& nodes,
                                                  const ProviderReadOptions& options) {
  if (absl::Status refreshed = provider.Refresh(); !refreshed.ok()) return refreshed;
  ProviderReader reader(provider, options.defaults, options.now);
  const auto readings = ReadEveryGroup(reader);
  if (!readings.ok()) return readings.status();
  if (absl::Status sizes = CheckSizes(provider, *readings); !sizes.ok()) return sizes;
  const absl::StatusOr<Claims> claims = reader.ReadClaims(UnlistedNodes(*readings, nodes));
  if (!claims.ok()) return claims.status();

  TemplateOptions templates = options.templates;
  if (templates.gpu_label.empty()) {
    absl::StatusOr<std::string> label = reader.ReadGpuLabel();
    if (!label.ok()) return label.status();
    templates.gpu_label = *std::move(label);
  }

  ProviderGroups result = JoinWithNodes(*readings, *claims, nodes, templates);
  for (NodeGroup& group : result.groups) {
    if (absl::Status priced = PriceByMember(reader, nodes, group); !priced.ok()) return priced;
  }
  result.warnings.insert(result.warnings.end(), reader.warnings().begin(), reader.warnings().end());
  return result;
}

}  // namespace plimsoll::autoscaler
