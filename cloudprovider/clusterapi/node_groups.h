#pragma once

#include <map>
#include <string>
#include <vector>

#include "cloudprovider/clusterapi/clusterapi.h"
#include "cloudprovider/clusterapi/objects.h"

namespace plimsoll::clusterapi {

// The value of our delete-machine annotations, which tells them from anyone else's.
inline constexpr char kOurMark[] = "plimsoll";

inline std::string MarkKey(const Options& options) { return options.api_group + "/delete-machine"; }

struct NodeGroup {
  std::vector<cloudprovider::Instance> Instances() const;
  // The spec.replicas that give it this target.
  int32_t ReplicasFor(int32_t size) const { return size > live ? size + stuck : size; }

  cloudprovider::Group spec;
  Scalable object;
  std::vector<Machine> machines;
  int32_t live = 0;  // Instances that are not being deleted.
  // Machines that have been deleting for long. Each takes up a replica, for which none is made.
  int32_t stuck = 0;
  int32_t target = 0;  // The replicas, less those.
  bool rolling_out = false;
  bool has_ignored_mark = false;  // That is the only reason for `cannot_delete`.
};

// The node groups that some objects make.
class NodeGroups {
 public:
  struct Member {
    const NodeGroup* group = nullptr;
    const Machine* machine = nullptr;  // Null for an instance of a MachinePool that has none.
  };

  NodeGroups(const Objects& objects, const Options& options, absl::Time now);
  NodeGroups(const NodeGroups&) = delete;

  const std::map<std::string, NodeGroup>& by_id() const { return groups_; }
  Member Find(const cloudprovider::NodeRef& node) const;
  // When the time alone would make them differ.
  absl::Time expiry() const { return expiry_; }

 private:
  void AssignMachines(const Objects& objects);
  void CountMachines(NodeGroup& group, const Options& options, absl::Time now);
  void IndexMembers(const NodeGroup& group);

  const std::string api_group_;
  std::map<std::string, NodeGroup> groups_;
  std::map<std::string, Member> by_instance_id_;
  absl::Time expiry_ = absl::InfiniteFuture();
};

}  // namespace plimsoll::clusterapi
