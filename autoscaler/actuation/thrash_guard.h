#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "autoscaler/actuation/backoffs.h"
#include "autoscaler/actuation/cluster.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/planner/planning_session.h"

namespace plimsoll::autoscaler {

// Stops spending from running away when the planner's picture of a node or of the scheduler is
// wrong: buying again and again for a pod that never runs, or removing a node only to buy it back.
class ThrashGuard {
 public:
  ThrashGuard(Cluster& cluster, Backoffs& backoffs, const LoopOptions& options);

  void NoteEviction(const kube::Pod& pod, absl::Time now);
  void NotePurchase(const std::string& group, const kube::Pod& pod, absl::Time now,
                    std::optional<absl::Time> newest_node);

  // Nodes were added for a buffer, whose room the pods that were just moved may have taken.
  void NoteBufferPurchase(const std::string& buffer, const std::string& group, absl::Time now,
                          std::optional<absl::Time> newest_node);

  // Bars a buffer that is still short from a group whose new node is of no use to it. Returns
  // whether any, and the cycle's scale-up is then out of date.
  bool CheckBufferPurchases(PlanningSession& session);

  // Bars a workload from a group whose new node is ready and has not taken its pods. Call it before
  // the cycle's scale-up is planned. `pending` is by qualified name.
  void CheckPurchases(PlanningSession& session,
                      const std::map<std::string, const kube::Pod*>& pending);
  bool IsWatching() const { return !purchases_.empty(); }
  void ForgetOld(absl::Time now);

  // By workload.
  std::map<std::string, std::vector<std::string>> Barred(absl::Time now) const;
  // Whether the node has a pod that is not to be moved for a saving just now.
  bool Protects(const ClusterModel& model, NodeId node) const;

 private:
  void Bar(const std::string& workload, const std::string& group, const std::string& node,
           absl::Time now);
  bool WasMoved(const std::string& workload) const;
  void NoteRebought(const std::string& workload, const std::string& what_for, absl::Time now);
  using Purchase = std::pair<std::string, std::string>;  // Workload and group.

  struct Watch {
    std::string pod;  // The first that a node was bought for.
    absl::Time bought;
    std::optional<absl::Time> newest_node;
    absl::Time idle_since = absl::InfiniteFuture();  // Since when a new node has stood empty.
    std::string idle_node;
    // Some of its nodes suited and some did not, so the next purchase is judged by its own.
    bool over = false;
  };

  // The name of a node that shows the purchase was in vain, or empty.
  std::string UnusedNode(PlanningSession& session, GroupId group, const Shape& shape,
                         Watch& watch) const;

  Cluster& cluster_;
  Backoffs& backoffs_;
  const LoopOptions& options_;
  std::map<Purchase, Watch> purchases_;
  std::map<Purchase, Watch> buffer_purchases_;  // By buffer, in the place of a workload.

  std::map<std::string, absl::Time> evicted_;  // By workload.
  std::set<std::string> pending_since_moved_;
};

}  // namespace plimsoll::autoscaler
