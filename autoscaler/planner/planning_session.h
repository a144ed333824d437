#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/model/cluster_model.h"
#include "autoscaler/model/limits.h"
#include "autoscaler/planner/pending_pod_index.h"
#include "autoscaler/scaledown/disruption_scope.h"
#include "autoscaler/scheduling/draft.h"
#include "plimsoll/autoscaler/plan.h"

namespace plimsoll::autoscaler {

// Plans for a cluster: MakePlan has one session, and so does the loop. The scale-up is decided
// first, and removals on top of it. Each part is worked out on first use, so a cycle in which
// nothing happens costs next to nothing.
class PlanningSession {
 public:
  // What each cycle asks of all the nodes.
  struct NodeSurvey {
    int64_t ready = 0;
    bool any_reserved = false;
    std::vector<const kube::Node*> soft_tainted;
  };

  // All three must outlive it. The state's groups must not change while its model is in use. With a
  // log of the changes to the state's pods, it can last for many cycles.
  PlanningSession(const ClusterState& state, const PlanOptions& options,
                  const ChangeLog* pod_changes = nullptr)
      : state_(state),
        options_(options),
        pod_changes_(pod_changes),
        pending_(state.objects.pods, pod_changes) {}
  PlanningSession(const PlanningSession&) = delete;
  PlanningSession& operator=(const PlanningSession&) = delete;

  // After this the pods may change, and so may the time and what Cluster::Observation counts as
  // minor. The model is kept, and brought up to date when it is next needed.
  void EndCycle();
  // Call after any other change to the state.
  void Reset();
  // How many models it has built from nothing.
  int64_t builds() const { return builds_; }

  absl::Time now() const { return state_.now; }
  const ClusterState& state() const { return state_; }
  const PlanOptions& options() const { return options_; }

  // Null if there is none.
  const kube::Node* FindNode(std::string_view name);
  const NodeGroup* FindGroup(std::string_view name) const;
  const NodeSurvey& nodes();
  const std::set<PodId>& PendingPods() { return pending_.Get(); }
  // The unfinished pods on each of the nodes.
  std::map<std::string, std::vector<const kube::Pod*>> PodsOn(
      const std::vector<std::string>& nodes) const;
  std::vector<PodId> IdsOf(const std::vector<const kube::Pod*>& pods) const;

  // Starts afresh, which ends the life of the model and the scale-up.
  void SetInFlight(InFlight in_flight);
  // A change to `barred` bears on a scale-up that is yet to be planned.
  InFlight& in_flight() { return in_flight_; }
  // These need no model, and outlast a change of the groups.
  const DisruptionRules& rules();

  const ClusterModel& model();

  // The scale-ups and the pods that stay pending. Only a plan that is first asked for in
  // `detail` has a lower bound on its price and says what it leaves out, which decide nothing.
  const Plan& ScaleUpPlan(bool detail = false);
  std::vector<Placement> Placements();
  const Draft& ScaleUpDraft();
  // The removals and replacements within a scope, as a what-if.
  Plan TryDisruptions(const DisruptionScope& scope);
  // The whole plan. Only the model may be used after it.
  Plan Finish(const DisruptionScope& scope);

 private:
  struct Decided {
    Decided(const ClusterModel& model, Draft& draft);

    std::optional<Fork> fork;  // Gives a model that lasts its draft back unchanged.
    const Limits limits;
    Plan plan;
  };

  bool UpdateModel();
  void DropModel();
  Draft& draft();

  const ClusterState& state_;
  const PlanOptions& options_;
  const ChangeLog* pod_changes_;
  PendingPodIndex pending_;
  std::optional<NodeSurvey> survey_;
  absl::flat_hash_map<std::string_view, const kube::Node*> nodes_;
  InFlight in_flight_;
  std::shared_ptr<const DisruptionRules> rules_;
  std::optional<ClusterModel> model_;
  std::optional<Draft> draft_;
  std::optional<Decided> decided_;
  uint64_t model_mark_ = 0;  // In the log.
  bool model_is_behind_ = false;
  int64_t builds_ = 0;
};

}  // namespace plimsoll::autoscaler
