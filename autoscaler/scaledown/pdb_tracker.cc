#include "autoscaler/scaledown/pdb_tracker.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kube/disruption.h"

namespace plimsoll::autoscaler {

PdbTracker::PdbTracker(const ClusterModel& model, Draft& draft)
    : model_(model), covering_(model.snapshot->shapes.size()) {
  const std::vector<kube::PodDisruptionBudget>& pdbs = model.state.objects.budgets;
  bool any_missing = false;
  for (PdbId id = 0; id < pdbs.size(); ++id) {
    const kube::PodDisruptionBudget& pdb = pdbs[id];
    allowed_.push_back(pdb.disruptions_allowed.value_or(0));
    evicts_unready_.push_back(
        kube::EvictsUnreadyFreely(pdb, pdb.current_healthy, pdb.desired_healthy));
    consumed_.push_back(draft.NewTally(0));
    any_missing = any_missing || !pdb.disruptions_allowed;
    if (!pdb.selector) continue;
    for (const ShapeId shape :
         model.snapshot->shape_index->Select(*pdb.selector, pdb.meta.namespace_name)) {
      covering_[shape].push_back(id);
    }
  }
  if (any_missing) WorkOutMissingStatuses();
  for (NodeId node = 0; node < model.node_states.size(); ++node) {
    if (model.node_states[node] != NodeState::kLeaving) continue;
    for (const Need& need : NeedsOf(node)) draft.Adjust(consumed_[need.pdb], need.count);
  }
}

void PdbTracker::WorkOutMissingStatuses() {
  const kube::Objects& objects = model_.state.objects;
  std::vector<int64_t> expected(allowed_.size());
  std::vector<int64_t> healthy(allowed_.size());
  for (PodId pod = 0; pod < objects.pods.size(); ++pod) {
    if (model_.snapshot->shape_of[pod] == kNone) continue;
    for (const PdbId id : Covering(pod)) {
      ++expected[id];
      healthy[id] += kube::IsHealthy(objects.pods[pod]) ? 1 : 0;
    }
  }
  for (PdbId id = 0; id < allowed_.size(); ++id) {
    if (objects.budgets[id].disruptions_allowed) continue;
    const kube::PodDisruptionBudget& pdb = objects.budgets[id];
    allowed_[id] = kube::DisruptionsAllowed(pdb, expected[id], healthy[id]);
    evicts_unready_[id] =
        kube::EvictsUnreadyFreely(pdb, healthy[id], kube::DesiredHealthy(pdb, expected[id]));
  }
}

bool PdbTracker::CountsAgainst(PodId id, PdbId pdb) const {
  const kube::Pod& pod = model_.state.objects.pods[id];
  return !kube::IgnoresBudgets(pod) && (pod.ready || !evicts_unready_[pdb]);
}

std::vector<PdbTracker::Need> PdbTracker::NeedsOf(NodeId node) const {
  std::vector<Need> needs;
  for (const PodId pod : model_.snapshot->Residents(node)) {
    const Shape& shape = model_.snapshot->ShapeOf(pod);
    if (shape.goes_with_node || shape.terminating) continue;
    for (const PdbId id : Covering(pod)) {
      if (!CountsAgainst(pod, id)) continue;
      const auto need =
          std::find_if(needs.begin(), needs.end(), [&](const Need& n) { return n.pdb == id; });
      if (need == needs.end()) {
        needs.push_back({id, pod, 1});
      } else {
        ++need->count;
      }
    }
  }
  return needs;
}

std::optional<PdbViolation> PdbTracker::ConsumeDisruptions(Draft& draft, NodeId node,
                                                           Pace pace) const {
  for (const Need& need : NeedsOf(node)) {
    const int64_t consumed = draft.Tally(consumed_[need.pdb]);
    const int64_t at_once = pace == Pace::kOneByOne && consumed == 0 ? 1 : need.count;
    if (consumed + at_once > allowed_[need.pdb])
      return PdbViolation{need.pdb, need.pod, need.count, consumed};
    draft.Adjust(consumed_[need.pdb], need.count);
  }
  return std::nullopt;
}

Kept PdbTracker::Describe(const PdbViolation& violation) const {
  const kube::Objects& objects = model_.state.objects;
  Kept kept = {.code = "DisruptionBudget",
               .pod = kube::QualifiedName(objects.pods[violation.pod].meta),
               .budget = kube::QualifiedName(objects.budgets[violation.pdb].meta)};
  const int64_t allowed = std::max<int64_t>(allowed_[violation.pdb], 0);
  kept.message = absl::StrCat("PodDisruptionBudget ", kept.budget, " allows ", allowed,
                              allowed == 1 ? " eviction" : " evictions");
  if (violation.consumed > 0)
    absl::StrAppend(&kept.message, ", other nodes take ", violation.consumed, ",");
  absl::StrAppend(&kept.message, " and this one needs ", violation.wanted, " (", kept.pod, ")");
  return kept;
}

}  // namespace plimsoll::autoscaler
