#include "cmd/provider/load_cloud.h"

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/sources.h"
#include "autoscaler/simulation/to_simulated.h"
#include "base/text.h"

namespace plimsoll::provider {
namespace {

absl::Status ApplyGroupFlags(const std::map<std::string, GroupFlags>& flags,
                             cloudprovider::SimulatedCloud& cloud) {
  std::map<std::string, cloudprovider::SimulatedGroup> groups;
  for (const cloudprovider::SimulatedGroup& group : cloud.Groups()) groups[group.group.id] = group;
  absl::Status status;
  for (const auto& [name, given] : flags) {
    const auto group = groups.find(name);
    if (group == groups.end()) {
      return absl::InvalidArgumentError("a flag names the group " + Quote(name) +
                                        ", which the input does not have");
    }
    group->second.habits = given;
    status.Update(cloud.UpdateGroup(group->second));
    if (!given.stock_out && !given.silent_stock_out) continue;
    status.Update(cloud.RunOutOfStock(name, absl::InfiniteFuture(), given.silent_stock_out));
  }
  return status;
}

}  // namespace

absl::Status LoadCloud(const kube::Manifests& manifests,
                       const std::map<std::string, GroupFlags>& flags,
                       cloudprovider::SimulatedCloud& cloud) {
  if (manifests.node_groups.empty()) {
    return absl::InvalidArgumentError("the input has no NodeGroup (apiVersion plimsoll/v1)");
  }
  // A template that is given says what new nodes are labelled, whatever the old ones have.
  std::set<std::string> keys;
  for (const kube::Node& node : manifests.objects.nodes) {
    for (const auto& [key, value] : node.meta.labels) keys.insert(key);
  }
  autoscaler::TemplateOptions options = {.gpu_label = cloud.GpuLabel().value(),
                                         .unshared_labels = {keys.begin(), keys.end()}};
  for (const std::string& key : keys)
    options.rolls.push_back({{{key, kube::Requirement::Operator::kExists}}});
  const auto groups =
      autoscaler::GroupsFromManifests(manifests.node_groups, manifests.objects.nodes, options);
  if (!groups.ok()) return groups.status();

  std::map<std::string, const kube::Node*> by_name;
  for (const kube::Node& node : manifests.objects.nodes) by_name[node.meta.name] = &node;
  std::map<std::string, const kube::NodeGroupManifest*> written;
  for (const kube::NodeGroupManifest& group : manifests.node_groups)
    written[group.meta.name] = &group;
  for (const autoscaler::NodeGroup& group : *groups) {
    std::vector<kube::Node> members;
    for (const std::string& name : group.members) {
      members.push_back(*by_name.at(name));
      members.back().resource_slices = written.at(group.name)->resource_slices;
    }
    const absl::Status added =
        cloud.AddGroup(autoscaler::simulation::ToSimulated(group, written.at(group.name)), members,
                       group.upcoming);
    if (!added.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("NodeGroup/", Printable(group.name), ": ", added.message()));
    }
  }
  return ApplyGroupFlags(flags, cloud);
}

}  // namespace plimsoll::provider
