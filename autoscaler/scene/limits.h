#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"
#include "quota/accounts.h"

namespace plimsoll::autoscaler {

// Nodes that go, and those that come in their place. A scale-down adds none.
struct Swap {
  std::vector<NodeId> remove;
  std::vector<GroupId> add;  // One entry for each node.
  Replacement::Order order = Replacement::Order::kLaunchFirst;
};

// A limit that a change would pass.
struct Breach {
  enum class Side : uint8_t { kSoft, kHard, kMinimum };

  Side side;
  uint32_t line;
  int64_t used;
  int64_t needed;
};

// The quotas, totals and group sizes that a plan must stay within. Usage is kept in the draft, so a
// Fork undoes it and a copy of the draft carries it.
//
// All of a plan's steps may be in flight together, so no step counts on another's having finished.
class Limits {
 public:
  // The plan may add at most `most_new_nodes`. Limits that so many could not reach are dropped,
  // which leaves a few of a cluster's thousands.
  Limits(const Scene& scene, int64_t most_new_nodes, Draft& draft);

  // How many nodes a scale-up may add to the group. Zero if it has no template or is backed off.
  int64_t Headroom(const Draft& draft, GroupId group) const;
  // A negative count gives the room back.
  void Grow(Draft& draft, GroupId group, int64_t count) const;

  // The least that the group can grow by: one node, or all of a zero-or-max group.
  int64_t Step(const Draft& draft, GroupId group) const;
  // What keeps the group from growing by its Step, if anything does.
  std::optional<Reason> Obstacle(const Draft& draft, GroupId group) const;

  // A breach of a hard limit is returned only if there is no other, since draining first mends it.
  std::optional<Breach> Check(const Draft& draft, const Swap& swap) const;
  void Charge(Draft& draft, const Swap& swap) const;

  // The reason names no group.
  Reason Describe(const Breach& breach) const;

 private:
  static constexpr uint32_t kNoAccount = kNone;

  struct Line {
    quota::Account limits;
    uint32_t account;        // In the tracker, or kNoAccount.
    Draft::TallyId settled;  // With each replacement at the larger of its old and new nodes.
    Draft::TallyId peak;     // With old and new overlapping.
    Draft::TallyId trough;   // With every removal done and no scale-up.
  };
  struct Entry {
    uint32_t line;
    int64_t amount;
  };
  struct Flow {
    uint32_t line;
    int64_t out = 0;
    int64_t in = 0;
  };

  uint32_t AddLine(const quota::Account& limits, uint32_t account, Draft& draft);
  void AddAccounts(int64_t most_new_nodes, Draft& draft);
  void ChargeUnderway(const Underway::Step& step, Draft& draft) const;
  std::vector<Flow> FlowsOf(const Swap& swap) const;
  int64_t NodesThatFit(const Draft& draft, Entry entry) const;

  const Scene& scene_;
  std::vector<Line> lines_;  // The groups' sizes come first.
  std::vector<std::vector<Entry>> entries_of_group_;
  std::vector<std::vector<Entry>> entries_of_node_;
};

}  // namespace plimsoll::autoscaler
