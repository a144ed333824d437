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

  cloudprovider::Group spec;
  Scalable object;
  std::vector<Machine> machines;
  int32_t target = 0;
  int32_t live = 0;  // Instances that are not being deleted.
  bool rolling_out = false;
};

// The node groups that some objects make.
class NodeGroups {
 public:
  struct Member {
    const NodeGroup* group = nullptr;
    const Machine* machine = nullptr;  // Null for an instance of a MachinePool that has none.
  };

  NodeGroups(const Objects& objects, const Options& options);
  NodeGroups(const NodeGroups&) = delete;

  const std::map<std::string, NodeGroup>& by_id() const { return groups_; }
  Member Find(const cloudprovider::NodeRef& node) const;
  // If so, some of the Machines have their Nodes in a cluster that the autoscaler does not see.
  bool spans_clusters() const { return spans_clusters_; }

 private:
  void AssignMachines(const Objects& objects);
  void IndexMembers(const NodeGroup& group);

  const std::string api_group_;
  std::map<std::string, NodeGroup> groups_;
  std::map<std::string, Member> by_instance_id_;
  bool spans_clusters_ = false;
};

}  // namespace plimsoll::clusterapi
