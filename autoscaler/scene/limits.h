#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "autoscaler/scene/scene.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"
#include "quota/accounts.h"

namespace plimsoll::autoscaler {

// The quotas, totals and maximum sizes that a plan must stay within. Usage is kept in the draft, so
// a Fork undoes it and a copy of the draft carries it.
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

 private:
  static constexpr uint32_t kNoAccount = kNone;

  struct Line {
    quota::Account limits;
    uint32_t account;  // In the tracker, or kNoAccount.
    Draft::TallyId used;
  };
  struct Entry {
    uint32_t line;
    int64_t amount;
  };

  uint32_t AddLine(const quota::Account& limits, uint32_t account, Draft& draft);
  int64_t NodesThatFit(const Draft& draft, Entry entry) const;

  const Scene& scene_;
  std::vector<Line> lines_;  // The groups' sizes come first.
  std::vector<std::vector<Entry>> entries_of_group_;
};

}  // namespace plimsoll::autoscaler
