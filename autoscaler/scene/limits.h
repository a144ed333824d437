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
  TemplateId picked = kNone;  // The variant of the added nodes, if their group picks it.
};

// A limit that a change would pass.
struct Breach {
  enum class Side : uint8_t { kSoft, kHard, kMinimum };

  Side side;
  uint32_t line;
  int64_t used;
  int64_t needed;
  bool worst_case = false;  // The likely variants would have fitted.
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
  Limits(const Scene& scene, int64_t most_new_nodes, Draft& draft);

  // How many nodes a scale-up may add to the group. Zero if it has no template or is backed off.
  // If the group picks and `picked` is kNone, it is the most for any variant.
  int64_t Headroom(const Draft& draft, GroupId group, TemplateId picked = kNone) const;
  // A negative count gives the room back.
  void Grow(Draft& draft, GroupId group, int64_t count, TemplateId picked = kNone) const;

  // The least that the group can grow by: one node, or all of a zero-or-max group.
  int64_t Step(const Draft& draft, GroupId group) const;
  // What keeps the group from growing by its Step, if anything does.
  std::optional<Reason> Obstacle(const Draft& draft, GroupId group,
                                 TemplateId picked = kNone) const;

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
    Draft::TallyId margin;   // How much of `peak` is there only in the worst case.
  };
  // What a registered node adds to a line.
  struct Entry {
    uint32_t line;
    int64_t amount;
  };
  // What a new one does.
  struct Cost {
    uint32_t line;
    int64_t likely;
    int64_t worst = likely;
    int64_t least = likely;
  };
  using Costs = std::vector<Cost>;
  struct GroupCosts {
    // One list, or one for each zone that is dealt or variant that is picked. All have the same
    // lines in the same order.
    std::vector<Costs> choices = {{}};
    bool by_turn = false;     // Zones differ in their likely costs, so the order of dealing counts.
    Draft::TallyId turn = 0;  // Then this is how many nodes have been dealt.
  };
  struct Flow {
    uint32_t line;
    int64_t out = 0;
    int64_t likely = 0;
    int64_t worst = 0;
    int64_t least = 0;
  };

  uint32_t AddLine(const quota::Account& limits, uint32_t account, Draft& draft);
  // As GroupCosts::choices, but with accounts in place of lines.
  static std::vector<Costs> AccountCosts(const Scene::Group& group, const quota::Accounts& books);
  void AddAccounts(int64_t most_new_nodes, Draft& draft);
  void ChargeAsUnrolled(GroupId id, const quota::Accounts& books, Draft& draft);
  void StartDealing(GroupId group, Draft& draft);
  void ChargeUnderway(const Underway::Step& step, Draft& draft) const;
  // Of the node that has `ahead` more of the group's charged before it.
  const Costs& CostsOf(const Draft& draft, GroupId group, TemplateId picked, int64_t ahead) const;
  // What the group's next `count` nodes are likely to add to the line of its cost number `index`.
  int64_t LikelyDealt(const Draft& draft, GroupId group, size_t index, int64_t count) const;
  int64_t NodesThatFit(const Draft& draft, const Cost& cost) const;
  int64_t NodesThatFit(const Draft& draft, GroupId group, TemplateId picked, size_t index) const;
  std::vector<Flow> FlowsOf(const Draft& draft, const Swap& swap) const;
  void AddToPeak(Draft& draft, const Flow& flow, Replacement::Order order) const;
  void TakeTurns(Draft& draft, const Swap& swap) const;

  const Scene& scene_;
  Draft::TallyId may_add_;   // How many more nodes the scale-ups may have.
  std::vector<Line> lines_;  // The groups' sizes come first.
  std::vector<GroupCosts> costs_;
  std::vector<std::vector<Entry>> entries_of_node_;
};

}  // namespace plimsoll::autoscaler
