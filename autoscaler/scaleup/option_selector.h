#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "autoscaler/scaleup/bin_packer.h"
#include "autoscaler/scaleup/packing_problem.h"

namespace plimsoll::autoscaler {

// Finds the best option for one tier, round after round. An option's score falls as its pods are
// placed, so its last score bounds it, and only groups whose bound could win are tried again.
class OptionSelector {
 public:
  OptionSelector(const PackingProblem& problem, BinPacker& packer,
                 const std::vector<std::vector<PodId>>& waiting, uint32_t tier);

  // How many nodes a group may offer. It never rises from one call of Best to the next.
  using RoomIn = absl::FunctionRef<int64_t(GroupId)>;

  // Returns null if no group can help. The option lasts until the next call.
  const Option* Best(RoomIn room_in);

 private:
  struct CachedOption {
    Option option;
    bool current = false;
    int64_t round = 0;  // When it was last known to be.
    double bound;
    double peak = 0;
    size_t blocked_waiting = 0;  // How many blocked pods there were when it was made.
    int32_t added = 0;           // And how many nodes the group had in the draft.
  };

  size_t BlockedWaiting(const Option& option) const;
  bool StillHolds(const Option& option, int64_t room);
  void Renew(GroupId group, int64_t room);
  const Option* BestAmong(const std::vector<GroupId>& groups, RoomIn room_in);
  const Option* BestByRank(RoomIn room_in);

  const PackingProblem& problem_;
  BinPacker& packer_;
  const std::vector<std::vector<PodId>>& waiting_;
  uint32_t tier_;
  bool by_cost_;
  std::vector<std::vector<GroupId>> ranks_;  // In the order in which they are tried.
  std::vector<CachedOption> cache_;
  int64_t round_ = 0;

  // Scratch.
  std::vector<size_t> taken_;  // By demand.
  std::vector<GroupId> order_;
};

}  // namespace plimsoll::autoscaler
