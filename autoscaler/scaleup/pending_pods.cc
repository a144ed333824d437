#include "autoscaler/scaleup/pending_pods.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/model/reason_summary.h"
#include "autoscaler/scaleup/price_bound.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

using kube::ScaleReason;

class PodRounds {
 public:
  PodRounds(Buyer& buyer, Plan& plan)
      : buyer_(buyer), model_(buyer.model()), draft_(buyer.draft()), plan_(plan) {}

  // One purchase packs best, so gangs are bought for one by one only if it would leave one short.
  std::vector<OverQuota> Run(std::vector<PodId> pods, bool bounded) && {
    std::vector<const Gang*> gangs;
    for (const Gang& gang : model_.gangs) {
      if (gang.waiting.empty()) continue;
      if (std::ssize(gang.waiting) >= gang.Missing()) {
        gangs.push_back(&gang);
        continue;
      }
      Remove(gang, pods);
      LeaveIncomplete(gang, absl::StrCat("it has only ", gang.running.size() + gang.waiting.size()),
                      {});
    }
    if (!TakeTogether(pods, gangs, bounded)) TakeInTurn(std::move(pods), gangs);
    absl::c_sort(plan_.unschedulable, [](const Unschedulable& a, const Unschedulable& b) {
      return a.pods[0] < b.pods[0];
    });
    return std::move(over_quota_);
  }

 private:
  static void Remove(const Gang& gang, std::vector<PodId>& pods) {
    std::erase_if(pods, [&](PodId pod) { return absl::c_binary_search(gang.waiting, pod); });
  }

  // All but those that are nominated.
  std::vector<PodId> Unplaced(const Gang& gang) const {
    std::vector<PodId> pods = gang.waiting;
    std::erase_if(pods, [&](PodId pod) { return draft_.PlaceOf(pod) != kNone; });
    return pods;
  }

  bool TakeTogether(const std::vector<PodId>& pods, const std::vector<const Gang*>& gangs,
                    bool bounded) {
    Fork fork(draft_);
    const Buyer::Round round = buyer_.FindWithMinimumSizes(pods);
    const std::vector<PodId> left = LeftBy(round);
    const absl::flat_hash_set<PodId> is_left(left.begin(),
                                             gangs.empty() ? left.begin() : left.end());
    for (const Gang* gang : gangs) {
      if (absl::c_count_if(gang->waiting, [&](PodId pod) { return !is_left.contains(pod); }) <
          gang->Missing())
        return false;
    }
    fork.Commit();

    // Nodes for a minimum size are not bought for pods, so a bound would say nothing of their
    // price.
    if (bounded && absl::c_count(round.grown, 0) == std::ssize(round.grown))
      plan_.price_lower_bound = PriceLowerBound(round.problem, round.purchase, draft_);
    buyer_.Take(round);
    std::vector<Unschedulable> stuck = buyer_.ExplainLeftovers(round);
    if (absl::c_any_of(stuck,
                       [](const Unschedulable& each) { return AnyNamesLimit(each.reasons); }))
      over_quota_.push_back({left});
    absl::c_move(stuck, std::back_inserter(plan_.unschedulable));
    return true;
  }

  // Other pods of a gang's priority go before it, as they would start while it gathers.
  void TakeInTurn(std::vector<PodId> pods, const std::vector<const Gang*>& gangs) {
    absl::flat_hash_set<PodId> in_gangs;
    for (const Gang* gang : gangs) in_gangs.insert(gang->waiting.begin(), gang->waiting.end());
    std::erase_if(pods, [&](PodId pod) { return in_gangs.contains(pod); });

    std::vector<PodId> left;
    std::optional<int32_t> level;
    for (const Gang* gang : gangs) {
      if (std::exchange(level, gang->priority) != gang->priority) {
        const auto first = absl::c_stable_partition(pods, [&](PodId pod) {
          return model_.snapshot->ShapeOf(pod).priority < gang->priority;
        });
        const Buyer::Round round =
            buyer_.Find({first, pods.end()}, ScaleReason::kPendingPods, Buyer::Room::kNew);
        buyer_.Take(round);
        pods.erase(first, pods.end());
        absl::c_copy(LeftBy(round), std::back_inserter(left));
      }
      if (TakeGang(*gang)) absl::c_copy(Unplaced(*gang), std::back_inserter(left));
    }
    left.insert(left.end(), pods.begin(), pods.end());
    TakeTogether(left, {}, /*bounded=*/false);
  }

  // Its pods beyond the minimum wait for the last round, unless it needs them in the place of
  // others.
  bool TakeGang(const Gang& gang) {
    std::vector<PodId> pods = Unplaced(gang);
    const int64_t nominated = std::ssize(gang.waiting) - std::ssize(pods);
    const int64_t least = gang.Missing() - nominated;
    if (least <= 0) return true;
    const auto rank = [&](PodId pod) {
      return std::pair(!IsUntried(pod), model_.snapshot->ShapeOf(pod).priority);
    };
    absl::c_stable_sort(pods, [&](PodId a, PodId b) { return rank(a) > rank(b); });
    const auto take = [&](const std::vector<PodId>& some) {
      return buyer_.TakeAtLeast(least, some, ScaleReason::kPendingPods, Buyer::Room::kNew);
    };
    Buyer::Outcome outcome = take({pods.begin(), pods.begin() + least});
    if (!outcome.done && std::ssize(pods) > least) outcome = take(pods);
    if (outcome.done) return true;
    if (AnyNamesLimit(outcome.reasons)) over_quota_.push_back({pods, least});
    LeaveIncomplete(
        gang,
        absl::StrCat("only ", std::ssize(gang.running) + nominated + outcome.could_place,
                     " could run"),
        std::move(outcome.reasons));
    return false;
  }

  bool IsUntried(PodId pod) const {
    return model_.in_flight.untried && model_.in_flight.untried(model_.snapshot->PodAt(pod));
  }

  void LeaveIncomplete(const Gang& gang, const std::string& shortage, std::vector<Reason> reasons) {
    std::string message =
        absl::StrCat("PodGroup ", Printable(gang.spec->meta.name), " needs ",
                     Count(gang.spec->min_count, "pod"), " at once, and ", shortage);
    if (!reasons.empty()) absl::StrAppend(&message, " (", Summarise(reasons), ")");
    for (size_t i = reasons.size(); i < model_.groups.size(); ++i)
      reasons.push_back({model_.groups[i].spec->name});
    if (reasons.empty()) reasons.emplace_back();
    for (Reason& reason : reasons)
      reason = {reason.node_group, "GangIncomplete", message, reason.limit};

    Unschedulable stuck = {.reasons = std::move(reasons)};
    for (const PodId pod : Unplaced(gang))
      stuck.pods.push_back(kube::QualifiedName(model_.snapshot->PodAt(pod).meta));
    absl::c_sort(stuck.pods);
    if (!stuck.pods.empty()) plan_.unschedulable.push_back(std::move(stuck));
  }

  Buyer& buyer_;
  const ClusterModel& model_;
  Draft& draft_;
  Plan& plan_;
  std::vector<OverQuota> over_quota_;
};

}  // namespace

bool AnyNamesLimit(const std::vector<Reason>& reasons) {
  return absl::c_any_of(reasons, [](const Reason& reason) { return reason.limit.has_value(); });
}

std::vector<OverQuota> BuyForPods(std::vector<PodId> pods, bool bounded, Buyer& buyer, Plan& plan) {
  return PodRounds(buyer, plan).Run(std::move(pods), bounded);
}

}  // namespace plimsoll::autoscaler
