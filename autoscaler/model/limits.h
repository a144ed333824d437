#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "autoscaler/model/cluster_model.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"
#include "quota/accounts.h"

namespace plimsoll::autoscaler {

// Nodes that go, and those that come in their place. A scale-down adds none.
struct Disruption {
  std::vector<NodeId> remove;
  std::vector<GroupId> add;  // One entry for each node.
  Replacement::Order order = Replacement::Order::kLaunchFirst;
  TemplateId picked = kNone;  // The variant of the added nodes, if their group picks it.
  kube::ScaleReason reason = kube::ScaleReason::kUnderutilized;
};

// A limit that a change would pass.
struct Breach {
  enum class Side : uint8_t { kSoft, kHard, kMinimum };

  Side side;
  uint32_t limit;
  int64_t used;
  int64_t needed;
  bool worst_case = false;       // The likely variants would have fitted.
  std::vector<GroupId> growing;  // The groups that `needed` is for.
};

// The quotas, totals and group sizes that a plan must stay within. Usage is kept in the draft, so a
// Fork undoes it and a copy of the draft carries it.
//
// All of a plan's steps may be in flight together, so no step counts on another's having finished.
//
// A new node costs a hard limit what its group's worst variant does, and a soft limit what its
// likely one does. Where a call takes `picked`, that is the likely one if the group picks variants.
class Limits {
 public:
  // The plan may add at most `most_new_nodes`. Limits that so many could not reach are dropped,
  // which leaves a few of a cluster's thousands.
  Limits(const ClusterModel& model, int64_t most_new_nodes, Draft& draft);

  // How many nodes a scale-up may add to the group. Zero if it has no template or is backed off.
  // If the group picks and `picked` is kNone, it is the most for any variant.
  int64_t Headroom(const Draft& draft, GroupId group, TemplateId picked = kNone,
                   kube::ScaleReason reason = kube::ScaleReason::kPendingPods) const;
  // A negative count gives the room back.
  void Grow(Draft& draft, GroupId group, int64_t count, TemplateId picked = kNone) const;

  // The least that the group can grow by: one node, or all of a zero-or-max group.
  int64_t Step(const Draft& draft, GroupId group) const;
  // What keeps the group from growing by its Step, if anything does.
  std::optional<Reason> Obstacle(const Draft& draft, GroupId group, TemplateId picked = kNone,
                                 kube::ScaleReason launch = kube::ScaleReason::kPendingPods) const;

  // For a what-if in a cluster that has buffers: frees the node's quota at once (+1), or stops
  // (-1).
  void Release(Draft& draft, NodeId node, int64_t delta) const;

  // A breach of a hard limit is returned only if there is no other, since draining first avoids it.
  std::optional<Breach> Check(const Draft& draft, const Disruption& disruption) const;
  void Charge(Draft& draft, const Disruption& disruption) const;

  // The reason names no group.
  Reason Describe(const Breach& breach) const;

 private:
  static constexpr uint32_t kNoAccount = kNone;

  struct TrackedLimit {
    quota::Account bounds;
    uint32_t account;        // In the tracker, or kNoAccount.
    uint32_t order;          // Where a disruption breaches several, it names the lowest.
    Draft::TallyId settled;  // With each replacement at the larger of its old and new nodes.
    Draft::TallyId peak;     // With old and new overlapping.
    Draft::TallyId lowest;   // With every removal done and no scale-up.
    Draft::TallyId margin;   // How much of `peak` is there only in the worst case.
  };
  // What a new node adds to each of some limits. These are a set, and not one entry each, since
  // thousands of quotas may each select thousands of groups.
  struct Cost {
    int64_t likely;
    int64_t worst = likely;
    int64_t least = likely;
  };
  using Costs = std::vector<Cost>;
  using Charges = std::vector<quota::Charge>;  // With limits in place of accounts.
  struct GroupCosts {
    std::vector<quota::SparseBits> limits;  // Disjoint. The first is the group's own size.
    // One list, or one for each zone that the cloud may choose or variant that the plan may pick.
    // Each has a cost for each of `limits`.
    std::vector<Costs> choices;
    bool by_zone = false;         // Zones differ in their likely costs, so their order matters.
    Draft::TallyId assigned = 0;  // Then this is how many nodes have a zone so far.
  };
  struct Room {
    int64_t soft;
    int64_t hard;
  };
  struct Flow {
    uint32_t limit;
    int64_t out = 0;
    int64_t likely = 0;
    int64_t worst = 0;
    int64_t least = 0;
  };

  uint32_t AddLimit(const quota::Account& bounds, uint32_t account, Draft& draft);
  void AddAccounts(int64_t most_new_nodes, Draft& draft);
  void AddNodeCharges(const std::vector<uint32_t>& accounts, size_t first_limit);
  // `variants` has the charges of the group's variants, and then of its zones' likely ones.
  void AddCosts(GroupId id, absl::Span<const Charges> variants);
  void ChargeAsUnrolled(GroupId id, absl::Span<const Charges> variants, Draft& draft);
  void StartZoneRotation(GroupId group, Draft& draft);
  void ChargeInFlight(const InFlight::Step& step, Draft& draft) const;
  // Of the node that has `ahead` more of the group's charged before it.
  const Costs& CostsOf(const Draft& draft, GroupId group, TemplateId picked, int64_t ahead) const;
  // What the group's next `count` nodes are likely to add to the limits of its cost number `index`.
  int64_t LikelyCostOfNext(const Draft& draft, GroupId group, size_t index, int64_t count) const;
  Room RoomUnder(const Draft& draft, const TrackedLimit& limit) const;
  int64_t NodesThatFit(const Draft& draft, GroupId group, const Costs& costs, size_t index,
                       Room room) const;
  // The limit to name of those with no room for `count` nodes, and the number of its cost.
  std::optional<std::pair<uint32_t, size_t>> FirstToRefuse(const Draft& draft, GroupId group,
                                                           const Costs& costs, int64_t count,
                                                           kube::ScaleReason reason) const;
  std::vector<Flow> FlowsOf(const Draft& draft, const Disruption& disruption) const;
  void AddToPeak(Draft& draft, const Flow& flow, Replacement::Order order) const;
  void AdvanceZoneRotation(Draft& draft, const Disruption& disruption) const;
  // What a breach of a limit on the price counts without knowing it, or empty.
  std::string Unpriced(const Breach& breach) const;

  const ClusterModel& model_;
  Draft::TallyId may_add_;            // How many more nodes the scale-ups may have.
  std::vector<TrackedLimit> limits_;  // The groups' sizes come first, and the accounts last.
  std::vector<GroupCosts> costs_;
  std::vector<Charges> charges_of_node_;
  std::map<uint32_t, std::string>
      unpriced_;  // By limit on the price: what it counts that has none.
};

}  // namespace plimsoll::autoscaler
