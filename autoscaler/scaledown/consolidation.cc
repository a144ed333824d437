#include "autoscaler/scaledown/consolidation.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "autoscaler/scaledown/consolidation_search.h"
#include "autoscaler/scaledown/timer.h"
#include "base/parallel.h"

namespace plimsoll::autoscaler {
namespace {

// Below this, copying the draft for another thread costs more than it saves.
constexpr size_t kNodesPerThread = 16;

// One of the two searches.
struct Search {
  Finding (ConsolidationSearch::*find)(DrainSimulator&, NodeId) const;
  Timer timer;
  std::string& cursor;
};

struct Candidate {
  Search* search;
  NodeId node;
  Saving saving;
};

class Consolidator {
 public:
  Consolidator(const std::vector<NodeId>& nodes, const DisruptionScope& scope, Allowance& allowance,
               PolicyCheck& policies, DrainSimulator& simulator)
      : model_(simulator.constraints().model),
        nodes_(nodes),
        scope_(scope),
        allowance_(allowance),
        policies_(policies),
        simulator_(simulator) {}

  Consolidation Run() && {
    const PlanOptions& options = model_.options;
    result_.cursor = scope_.cursor;
    const absl::Duration single_time =
        std::min(options.replace.single_node_timeout, scope_.slice / 2);
    Timer removals(options.clock, single_time / 2);
    if (options.scale_down.enabled) RemoveOutright(removals);

    StartSearchers();
    Search single = {
        &ConsolidationSearch::ForOne,
        Timer(options.clock, single_time / 2 + std::max(removals.left(), absl::ZeroDuration())),
        result_.cursor.single_node};
    Search multi = {
        &ConsolidationSearch::ForSeveral,
        Timer(options.clock, std::min(options.replace.multi_node_timeout, scope_.slice / 2)),
        result_.cursor.multi_node};
    Screen(single);
    Screen(multi);
    std::stable_sort(
        candidates_.begin(), candidates_.end(),
        [](const Candidate& a, const Candidate& b) { return a.saving.share > b.saving.share; });
    for (Candidate& candidate : candidates_) TryCandidate(candidate);
    return std::move(result_);
  }

 private:
  std::vector<NodeId> NodesFrom(const std::string& cursor) const {
    std::vector<NodeId> order = nodes_;
    const auto start = std::partition_point(order.begin(), order.end(), [&](NodeId node) {
      return model_.NodeOf(node).meta.name < cursor;
    });
    std::rotate(order.begin(), start, order.end());
    return order;
  }

  // No swap saves a larger share than a removal. Nearly every swap that was found before these took
  // their room would have to be searched for again.
  void RemoveOutright(Timer& timer) {
    std::vector<std::pair<double, NodeId>> order;
    for (const NodeId node : NodesFrom(scope_.cursor.single_node)) {
      if (order.size() < scope_.most_seeds) order.emplace_back(simulator_.BulkPerPrice(node), node);
    }
    std::sort(order.begin(), order.end());
    timer.Start();
    for (const auto& [bulk, node] : order) {
      if (timer.Expired()) break;
      Disruption disruption = {{node}};
      if (Admitted(disruption)) Make(disruption);
    }
    timer.Stop();
  }

  void StartSearchers() {
    std::vector<NodeId> left = nodes_;
    std::erase_if(left, [&](NodeId node) { return simulator_.draft().IsRemoved(node); });
    searcher_.emplace(left, simulator_);
    const size_t threads =
        std::min<size_t>(std::max(model_.options.threads, 1),
                         std::min(left.size(), scope_.most_seeds) / kNodesPerThread);
    for (size_t i = 1; i < threads; ++i)
      helpers_.emplace_back(simulator_.constraints(), drafts_.emplace_back(simulator_.draft()));
  }

  void Screen(Search& search) {
    const std::vector<NodeId> order = NodesFrom(search.cursor);
    std::vector<Finding> found(order.size());
    std::vector<uint8_t> tried(order.size());
    search.timer.Start();
    ParallelFor(order.size(), static_cast<int>(helpers_.size()) + 1, [&](size_t i, int worker) {
      if (i >= scope_.most_seeds || search.timer.Expired()) return;
      DrainSimulator& simulator = worker == 0 ? simulator_ : helpers_[worker - 1];
      if (!simulator.draft().IsRemoved(order[i]))
        found[i] = ((*searcher_).*search.find)(simulator, order[i]);
      tried[i] = 1;
    });
    search.timer.Stop();

    const size_t done = std::find(tried.begin(), tried.end(), 0) - tried.begin();
    result_.truncated = result_.truncated || done < order.size();
    search.cursor = done < order.size() ? model_.NodeOf(order[done]).meta.name : "";
    for (size_t i = 0; i < order.size(); ++i) {
      if (found[i].obstacle) result_.obstacles.insert_or_assign(order[i], *found[i].obstacle);
      if (found[i].saving) candidates_.push_back({&search, order[i], *std::move(found[i].saving)});
    }
  }

  bool Admitted(const Disruption& disruption) const {
    return allowance_.Admits(disruption, simulator_.BusyNodes(disruption)) &&
           !policies_.HoldOn(model_.NodesOf(disruption.remove), simulator_.ReasonFor(disruption));
  }

  bool Make(Disruption& disruption) {
    Draft& draft = simulator_.draft();
    const bool must_stand_alone = scope_.steps_stand_alone && !disruption.add.empty();
    if (std::any_of(disruption.remove.begin(), disruption.remove.end(), [&](NodeId n) {
          return draft.IsRemoved(n) || (must_stand_alone && !draft.Arrivals(n).empty());
        })) {
      return false;
    }
    if (!simulator_.Try(disruption).Works()) return false;
    Fork fork(draft);
    if (simulator_.Make(disruption)) return false;
    if (!disruption.add.empty() && scope_.objection && scope_.objection(disruption)) return false;
    fork.Commit();
    allowance_.Take(disruption, simulator_.BusyNodes(disruption));
    policies_.Take(model_.NodesOf(disruption.remove), simulator_.ReasonFor(disruption));
    result_.disruptions.push_back(disruption);
    return true;
  }

  // Earlier disruptions may have taken the room or the nodes that it needs. Then search again.
  void TryCandidate(Candidate& candidate) {
    if (!Admitted(candidate.saving.disruption) || simulator_.draft().IsRemoved(candidate.node) ||
        Make(candidate.saving.disruption))
      return;
    Search& search = *candidate.search;
    search.timer.Start();
    if (search.timer.Expired()) {
      result_.truncated = true;
    } else {
      Finding found = ((*searcher_).*search.find)(simulator_, candidate.node);
      if (found.obstacle) result_.obstacles.insert_or_assign(candidate.node, *found.obstacle);
      if (found.saving && Admitted(found.saving->disruption)) Make(found.saving->disruption);
    }
    search.timer.Stop();
  }

  const ClusterModel& model_;
  const std::vector<NodeId>& nodes_;
  const DisruptionScope& scope_;
  Allowance& allowance_;
  PolicyCheck& policies_;
  DrainSimulator& simulator_;
  std::optional<ConsolidationSearch> searcher_;
  std::deque<Draft> drafts_;
  std::deque<DrainSimulator> helpers_;
  std::vector<Candidate> candidates_;
  Consolidation result_;
};

}  // namespace

Consolidation Consolidate(const std::vector<NodeId>& nodes, const DisruptionScope& scope,
                          Allowance& allowance, PolicyCheck& policies, DrainSimulator& simulator) {
  return Consolidator(nodes, scope, allowance, policies, simulator).Run();
}

}  // namespace plimsoll::autoscaler
