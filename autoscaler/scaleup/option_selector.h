#pragma once

#include <cstdint>
#include <vector>

#include "autoscaler/scaleup/bin_packer.h"
#include "autoscaler/scaleup/packing_problem.h"

namespace plimsoll::autoscaler {

// Finds the best option for one tier, round after round. An option's score falls as its pods are
// placed, so its last score bounds it, and only groups whose bound could win are tried again.
class OptionSelector {
 public:
  OptionSelector(const PackingProblem& problem, BinPacker& packer,
                 const std::vector<std::vector<PodId>>& waiting, uint32_t tier);

  // `room` is how many nodes each group may offer. Returns null if none can help. The option lasts
  // until the next call.
  const Option* Best(const std::vector<int64_t>& room);

 private:
  struct CachedOption {
    Option option;
    bool current = false;
    double bound;
    double peak = 0;
    size_t blocked_waiting = 0;  // How many blocked pods there were when it was made.
    int32_t added = 0;           // And how many nodes the group had in the draft.
  };

  size_t BlockedWaiting(const Option& option) const;
  bool StillHolds(const Option& option, int64_t room);
  void Renew(GroupId group, int64_t room);
  const Option* BestAmong(const std::vector<GroupId>& groups, const std::vector<int64_t>& room);
  const Option* BestByRank(const std::vector<int64_t>& room);

  const PackingProblem& problem_;
  BinPacker& packer_;
  const std::vector<std::vector<PodId>>& waiting_;
  uint32_t tier_;
  bool by_cost_;
  std::vector<std::vector<GroupId>> ranks_;  // In the order in which they are tried.
  std::vector<CachedOption> cache_;
  std::vector<size_t> taken_;  // Scratch, by demand.
};

}  // namespace plimsoll::autoscaler
