// The provider that the examples `plugin` and `autoscaler` share.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "plimsoll/cloudprovider/cloud_provider.h"

namespace example {

namespace cloud = plimsoll::cloudprovider;
namespace kube = plimsoll::kube;

// $RACK, or else ./rack.
std::filesystem::path RackFolder();

// Groups of eight machines that are switched on and off. One that is on has the file GROUP/SLOT in
// RackFolder(), and its kubelet has --provider-id=rack://GROUP/SLOT. If the folder has a program
// named `power`, then `power on|off GROUP SLOT` switches a machine, without waiting for it to boot.
//
// The files are all of its state, so it survives a restart and needs no lock.
class Rack : public cloud::CloudProvider {
 public:
  explicit Rack(std::map<std::string, int> cores_by_group) : cores_(std::move(cores_by_group)) {}

  absl::StatusOr<std::vector<cloud::Group>> NodeGroups() override;
  absl::StatusOr<std::optional<cloud::Group>> NodeGroupForNode(const cloud::NodeRef& node) override;
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override;
  absl::StatusOr<std::vector<cloud::Instance>> Instances(const std::string& group) override;
  absl::Status IncreaseSize(const std::string& group, int32_t delta) override;
  absl::Status DeleteNodes(const std::string& group,
                           const std::vector<cloud::NodeRef>& nodes) override;
  absl::StatusOr<kube::Node> Template(const std::string& group) override;

 private:
  // The slots of the group's machines that are on, by provider ID.
  absl::StatusOr<std::map<std::string, std::string>> SlotsOn(const std::string& group) const;
  absl::Status Power(std::string state, std::string group, std::string slot) const;

  const std::filesystem::path folder_ = RackFolder();
  const std::map<std::string, int> cores_;
};

}  // namespace example
