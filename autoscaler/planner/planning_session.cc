#include "autoscaler/planner/planning_session.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "autoscaler/groups/node_traits.h"
#include "autoscaler/scaledown/disruption_planner.h"
#include "autoscaler/scaleup/preemption.h"
#include "autoscaler/scaleup/scale_up.h"
#include "base/assert.h"
#include "base/lookup.h"
#include "base/parallel.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr size_t kPodsPerTask = 512;
constexpr size_t kLookAhead = 8;

bool ChangesNodes(const InFlight& in_flight) {
  return absl::c_any_of(in_flight.steps, [](const InFlight::Step& step) {
    return !step.remove.empty() || !step.held.empty();
  });
}

}  // namespace

void PlanningSession::DropModel() {
  decided_.reset();
  draft_.reset();
  model_.reset();
}

void PlanningSession::EndCycle() {
  decided_.reset();
  rules_.reset();
  in_flight_ = {};
  model_is_behind_ = true;
  if (model_ && model_->updater == nullptr) DropModel();
}

void PlanningSession::Reset() {
  DropModel();
  rules_.reset();
  nodes_.clear();
  survey_.reset();
}

const PlanningSession::NodeSurvey& PlanningSession::nodes() {
  if (survey_) return *survey_;
  NodeSurvey& survey = survey_.emplace(NodeSurvey());
  for (const kube::Node& node : state_.objects.nodes) {
    survey.ready += node.ready ? 1 : 0;
    survey.any_reserved = survey.any_reserved || IsReserved(node);
    if (HasTaint(node, kube::kDeletionCandidateTaint)) survey.soft_tainted.push_back(&node);
  }
  return survey;
}

const kube::Node* PlanningSession::FindNode(std::string_view name) {
  if (nodes_.empty()) {
    nodes_.reserve(state_.objects.nodes.size());
    for (const kube::Node& node : state_.objects.nodes) nodes_[node.meta.name] = &node;
  }
  return FindOr(nodes_, name);
}

const NodeGroup* PlanningSession::FindGroup(std::string_view name) const {
  const auto group =
      std::find_if(state_.groups.begin(), state_.groups.end(),
                   [&](const NodeGroup& candidate) { return candidate.name == name; });
  return group == state_.groups.end() ? nullptr : &*group;
}

std::map<std::string, std::vector<const kube::Pod*>> PlanningSession::PodsOn(
    const std::vector<std::string>& nodes) const {
  std::map<std::string, std::vector<const kube::Pod*>> pods;
  if (nodes.empty()) return pods;
  absl::flat_hash_map<absl::string_view, std::vector<const kube::Pod*>*> wanted;
  for (const std::string& node : nodes) wanted[node] = &pods[node];
  for (const kube::Pod& pod : state_.objects.pods) {
    const auto list = wanted.find(pod.node_name);
    if (list != wanted.end() && pod.phase != kube::Pod::Phase::kFinished)
      list->second->push_back(&pod);
  }
  return pods;
}

std::vector<PodId> PlanningSession::IdsOf(const std::vector<const kube::Pod*>& pods) const {
  std::vector<PodId> ids;
  for (const kube::Pod* pod : pods)
    ids.push_back(static_cast<PodId>(pod - state_.objects.pods.data()));
  return ids;
}

void PlanningSession::SetInFlight(InFlight in_flight) {
  decided_.reset();
  model_is_behind_ = true;
  if (model_ && (model_->updater == nullptr || ChangesNodes(in_flight))) DropModel();
  in_flight_ = std::move(in_flight);
}

const DisruptionRules& PlanningSession::rules() {
  if (!rules_) rules_ = std::make_shared<const DisruptionRules>(state_, options_);
  return *rules_;
}

bool PlanningSession::UpdateModel() {
  const auto changed = pod_changes_->Since(model_mark_);
  if (!changed || !model_->updater->Update(*changed, draft())) return false;
  rules();
  model_->rules = rules_;
  model_->gangs = FindGatheringGangs(*model_);
  return true;
}

const ClusterModel& PlanningSession::model() {
  if (model_ && !model_is_behind_) return *model_;
  model_is_behind_ = false;
  if (!model_ || !UpdateModel()) {
    DropModel();
    const bool lasts = pod_changes_ != nullptr && !ChangesNodes(in_flight_);
    model_.emplace(
        BuildModel(state_, options_, lasts ? View::kLasting : View::kPlanning, in_flight_, rules_));
    rules_ = model_->rules;
    ++builds_;
  }
  if (pod_changes_ != nullptr) model_mark_ = pod_changes_->mark();
  return *model_;
}

Draft& PlanningSession::draft() {
  if (!draft_) draft_.emplace(*model_->snapshot, options_.threads);
  return *draft_;
}

PlanningSession::Decided::Decided(const ClusterModel& model, Draft& draft)
    : fork(model.updater == nullptr ? std::optional<Fork>()
                                    : std::optional<Fork>(std::in_place, draft)),
      limits(model, MostNodesAdded(model) + MostNodesReplaced(model), draft) {}

const Plan& PlanningSession::ScaleUpPlan(bool detail) {
  if (decided_) return decided_->plan;
  const ClusterModel& current = model();
  Decided& decided = decided_.emplace(current, draft());
  AddNodes(current, decided.limits, detail, *draft_, decided.plan);
  if (detail) decided.plan.left_out = FindPreemptors(current, *draft_);
  return decided.plan;
}

const Draft& PlanningSession::ScaleUpDraft() {
  ScaleUpPlan();
  return *draft_;
}

std::vector<Placement> PlanningSession::Placements() {
  const Draft& draft = ScaleUpDraft();
  std::vector<int32_t> added(model_->groups.size());
  std::vector<Placement> new_nodes;
  for (NodeId node = draft.registered_count(); node < draft.node_count(); ++node) {
    const GroupId group = model_->kinds[draft.TemplateOf(node)].group;
    new_nodes.push_back({.node_group = model_->groups[group].spec->name,
                         .new_node = added[group]++,
                         .zone = std::string(ZoneOf(draft.RowOf(node).node->meta.labels))});
  }
  std::vector<PodId> pods = draft.PlacedInOrder();
  std::erase_if(pods, [&](PodId pod) { return model_->snapshot->IsStandIn(pod); });
  const std::vector<kube::Pod>& objects = model_->state.objects.pods;
  std::vector<Placement> placements(pods.size());
  const auto describe = [&](size_t i) {
    const NodeId node = draft.PlaceOf(pods[i]);
    Assert(!draft.IsRemoved(node), "no pod is planned onto a node that goes");
    if (node < draft.registered_count()) {
      placements[i].node = model_->NodeOf(node).meta.name;
    } else {
      placements[i] = new_nodes[node - draft.registered_count()];
    }
    placements[i].pod = kube::QualifiedName(objects[pods[i]].meta);
    // The pod's own copy of the name is one more miss of the cache.
    const NodeId home = model_->snapshot->home_of[pods[i]];
    placements[i].from_node =
        home == kNone ? objects[pods[i]].node_name : model_->NodeOf(home).meta.name;
  };
  const int threads = ThreadsFor(pods.size(), model_->options.threads);
  ParallelForRanges(pods.size(), kPodsPerTask, threads, [&](size_t begin, size_t end, int) {
    for (size_t i = begin; i < end; ++i) {
      if (i + kLookAhead < end) {
        __builtin_prefetch(&objects[pods[i + kLookAhead]].meta.name);
        __builtin_prefetch(&objects[pods[i + kLookAhead]].meta.namespace_name);
      }
      describe(i);
    }
  });
  return placements;
}

Plan PlanningSession::TryDisruptions(const DisruptionScope& scope) {
  ScaleUpPlan();
  const Fork fork(*draft_);
  Plan plan;
  RemoveNodes(*model_, decided_->limits, scope, *draft_, plan);
  return plan;
}

Plan PlanningSession::Finish(const DisruptionScope& scope) {
  ScaleUpPlan();
  Plan plan = std::move(decided_->plan);
  RemoveNodes(*model_, decided_->limits, scope, *draft_, plan);
  plan.placements = Placements();
  return plan;
}

}  // namespace plimsoll::autoscaler
