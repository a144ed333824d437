#include "autoscaler/scaledown/consolidate.h"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include "autoscaler/scaledown/savings.h"
#include "autoscaler/scaledown/timer.h"
#include "kube/parallel.h"

namespace plimsoll::autoscaler {
namespace {

// Below this, copying the draft for another thread costs more than it saves.
constexpr size_t kNodesPerThread = 16;

// One of the two searches.
struct Search {
  Finding (SavingFinder::*find)(Mover&, NodeId) const;
  Timer timer;
  std::string& cursor;
};

struct Lead {
  Search* search;
  NodeId node;
  Saving saving;
};

class Consolidator {
 public:
  Consolidator(const std::vector<NodeId>& nodes, const ShrinkScope& scope, Allowance& allowance,
               Mover& mover)
      : scene_(mover.rules().scene),
        nodes_(nodes),
        scope_(scope),
        allowance_(allowance),
        mover_(mover),
        finder_(nodes, mover) {
    const size_t threads =
        std::min<size_t>(std::max(scene_.options.threads, 1),
                         std::min(nodes.size(), scope.most_seeds) / kNodesPerThread);
    for (size_t i = 1; i < threads; ++i)
      helpers_.emplace_back(mover.rules(), drafts_.emplace_back(mover.draft()));
  }

  Consolidation Run() && {
    const PlanOptions& options = scene_.options;
    result_.cursor = scope_.cursor;
    Search single = {
        &SavingFinder::ForOne,
        Timer(options.clock, std::min(options.replace.single_node_timeout, scope_.slice / 2)),
        result_.cursor.single_node};
    Search multi = {
        &SavingFinder::ForSeveral,
        Timer(options.clock, std::min(options.replace.multi_node_timeout, scope_.slice / 2)),
        result_.cursor.multi_node};
    Screen(single);
    Screen(multi);
    std::stable_sort(leads_.begin(), leads_.end(),
                     [](const Lead& a, const Lead& b) { return a.saving.share > b.saving.share; });
    for (Lead& lead : leads_) Follow(lead);
    return std::move(result_);
  }

 private:
  void Screen(Search& search) {
    std::vector<NodeId> order = nodes_;
    const auto start = std::partition_point(order.begin(), order.end(), [&](NodeId node) {
      return scene_.NodeOf(node).meta.name < search.cursor;
    });
    std::rotate(order.begin(), start, order.end());

    std::vector<Finding> found(order.size());
    std::vector<uint8_t> tried(order.size());
    search.timer.Start();
    ParallelFor(order.size(), static_cast<int>(helpers_.size()) + 1, [&](size_t i, int worker) {
      if (i >= scope_.most_seeds || search.timer.Expired()) return;
      found[i] = (finder_.*search.find)(worker == 0 ? mover_ : helpers_[worker - 1], order[i]);
      tried[i] = 1;
    });
    search.timer.Stop();

    const size_t done = std::find(tried.begin(), tried.end(), 0) - tried.begin();
    result_.truncated = result_.truncated || done < order.size();
    search.cursor = done < order.size() ? scene_.NodeOf(order[done]).meta.name : "";
    for (size_t i = 0; i < order.size(); ++i) {
      if (found[i].obstacle) result_.obstacles.insert_or_assign(order[i], *found[i].obstacle);
      if (found[i].saving) leads_.push_back({&search, order[i], *std::move(found[i].saving)});
    }
  }

  bool Admitted(const Swap& swap) const { return allowance_.Admits(swap, mover_.BusyNodes(swap)); }

  bool Make(Swap& swap) {
    Draft& draft = mover_.draft();
    const bool must_stand_alone = scope_.steps_stand_alone && !swap.add.empty();
    if (std::any_of(swap.remove.begin(), swap.remove.end(), [&](NodeId n) {
          return draft.IsRemoved(n) || (must_stand_alone && !draft.Arrivals(n).empty());
        })) {
      return false;
    }
    Fork fork(draft);
    if (mover_.Make(swap) || LeavesNodeEmpty(draft, swap)) return false;
    if (!swap.add.empty() && scope_.objection && scope_.objection(swap, /*roll=*/false))
      return false;
    fork.Commit();
    allowance_.Take(swap, mover_.BusyNodes(swap));
    result_.swaps.push_back(swap);
    return true;
  }

  // Earlier swaps may have taken the room or the nodes that a lead counted on. Then look again.
  void Follow(Lead& lead) {
    if (!Admitted(lead.saving.swap) || mover_.draft().IsRemoved(lead.node) ||
        Make(lead.saving.swap))
      return;
    Search& search = *lead.search;
    search.timer.Start();
    if (search.timer.Expired()) {
      result_.truncated = true;
    } else {
      Finding found = (finder_.*search.find)(mover_, lead.node);
      if (found.obstacle) result_.obstacles.insert_or_assign(lead.node, *found.obstacle);
      if (found.saving && Admitted(found.saving->swap)) Make(found.saving->swap);
    }
    search.timer.Stop();
  }

  const Scene& scene_;
  const std::vector<NodeId>& nodes_;
  const ShrinkScope& scope_;
  Allowance& allowance_;
  Mover& mover_;
  const SavingFinder finder_;
  std::deque<Draft> drafts_;
  std::deque<Mover> helpers_;
  std::vector<Lead> leads_;
  Consolidation result_;
};

}  // namespace

Consolidation Consolidate(const std::vector<NodeId>& nodes, const ShrinkScope& scope,
                          Allowance& allowance, Mover& mover) {
  return Consolidator(nodes, scope, allowance, mover).Run();
}

}  // namespace plimsoll::autoscaler
