#include "cmd/provider/load_cloud.h"

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/sources.h"
#include "kube/text.h"

namespace plimsoll::provider {

absl::Status LoadCloud(const kube::Manifests& manifests, cloudprovider::SimulatedCloud& cloud) {
  if (manifests.node_groups.empty()) {
    return absl::InvalidArgumentError("the input has no NodeGroup (apiVersion plimsoll/v1)");
  }
  // A template that is given says what new nodes are labelled, whatever the old ones have.
  std::set<std::string> keys;
  for (const kube::Node& node : manifests.objects.nodes) {
    for (const auto& [key, value] : node.meta.labels) keys.insert(key);
  }
  const auto groups = autoscaler::GroupsFromManifests(
      manifests.node_groups, manifests.objects.nodes,
      {.gpu_label = cloud.GpuLabel().value(), .unshared_labels = {keys.begin(), keys.end()}});
  if (!groups.ok()) return groups.status();

  std::map<std::string, const kube::Node*> by_name;
  for (const kube::Node& node : manifests.objects.nodes) by_name[node.meta.name] = &node;
  for (const autoscaler::NodeGroup& group : *groups) {
    std::vector<kube::Node> members;
    for (const std::string& name : group.members) members.push_back(*by_name.at(name));
    const absl::Status added =
        cloud.AddGroup({.group = {group.name, group.min_size, group.max_size},
                        .node_template = group.node_template.value_or(kube::Node()),
                        .price_per_hour = group.price_per_hour},
                       members, group.upcoming);
    if (!added.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("NodeGroup/", Printable(group.name), ": ", added.message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace plimsoll::provider
