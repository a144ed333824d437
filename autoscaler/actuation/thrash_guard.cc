#include "autoscaler/actuation/thrash_guard.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "autoscaler/scaledown/utilization.h"
#include "autoscaler/scheduling/pods_to_move.h"

namespace plimsoll::autoscaler {
namespace {

// A purchase this soon after an eviction is taken to be its result.
constexpr absl::Duration kEvictionMemory = absl::Minutes(5);
// Long enough for a scheduler to have tried again, and for the nodes bought with it to have come.
constexpr absl::Duration kIdleTimeout = absl::Minutes(2);

// What has come of a group's purchases since some time, for pods of one shape.
struct NewNodes {
  std::vector<NodeId> unsuited;
  bool any_suits = false;
  NodeId idle = kNone;  // One that suits, and has no pods.
  bool any_to_come = false;
};

NewNodes NewNodesOf(PlanningSession& session, const ClusterModel::Group& group, const Shape& shape,
                    std::optional<absl::Time> since) {
  const ClusterModel& model = session.model();
  NewNodes nodes = {.any_to_come = group.coming > 0};
  for (const NodeId node : group.members) {
    nodes.any_to_come |= model.node_states[node] == NodeState::kStarting;
    if (model.node_states[node] != NodeState::kReady || model.NodeOf(node).meta.created <= since)
      continue;
    if (!CouldEverTake(*model.snapshot, node, shape)) {
      nodes.unsuited.push_back(node);
      continue;
    }
    nodes.any_suits = true;
    if (IsIdle(*model.snapshot, node) &&
        !IsReserved(*session.FindNode(model.NodeOf(node).meta.name)))
      nodes.idle = node;
  }
  return nodes;
}

// Barred splits it again. No workload's name has a space.
std::string PurchaseKey(const std::string& workload, const std::string& group) {
  return absl::StrCat(workload, " ", group);
}

// Its nodes stand empty until the last has come.
bool AwaitsRestOfGang(const ClusterModel& model, PodId pod) {
  return absl::c_any_of(
             model.gangs,
             [&](const Gang& gang) { return absl::c_binary_search(gang.waiting, pod); }) &&
         (absl::c_any_of(model.groups,
                         [](const ClusterModel::Group& group) { return group.coming > 0; }) ||
          absl::c_linear_search(model.node_states, NodeState::kStarting));
}

}  // namespace

ThrashGuard::ThrashGuard(Cluster& cluster, Backoffs& backoffs, const LoopOptions& options)
    : cluster_(cluster), backoffs_(backoffs), options_(options) {}

void ThrashGuard::NoteEviction(const kube::Pod& pod, absl::Time now) {
  evicted_[WorkloadOf(pod)] = now;
}

bool ThrashGuard::WasMoved(const std::string& workload) const {
  return evicted_.contains(workload) || pending_since_moved_.contains(workload);
}

void ThrashGuard::NotePurchase(const std::string& group, const kube::Pod& pod, absl::Time now,
                               std::optional<absl::Time> newest_node) {
  const std::string workload = WorkloadOf(pod);
  purchases_.try_emplace({workload, group}, Watch{kube::QualifiedName(pod.meta), now, newest_node});
  if (WasMoved(workload)) NoteRebought(workload, workload + " just after its pods", now);
}

void ThrashGuard::NoteBufferPurchase(const std::string& buffer, const std::string& group,
                                     absl::Time now, std::optional<absl::Time> newest_node) {
  buffer_purchases_.try_emplace({buffer, group}, Watch{"", now, newest_node});
  for (const auto& [workload, time] : evicted_)
    NoteRebought(workload, "a buffer just after pods of " + workload, now);
}

void ThrashGuard::NoteRebought(const std::string& workload, const std::string& what_for,
                               absl::Time now) {
  if (!backoffs_.rebought.Fail(workload, "", now)) return;

  cluster_.Record({.reason = "ConsolidationBackoff",
                   .message = absl::StrCat(
                       "a node was added for ", what_for, " were moved, so they stay put for ",
                       absl::FormatDuration(backoffs_.rebought.Find(workload, now)->length())),
                   .warning = true});
}

std::string ThrashGuard::UnusedNode(PlanningSession& session, GroupId group, const Shape& shape,
                                    Watch& watch) const {
  const ClusterModel& model = session.model();
  const ClusterModel::Group& spec = model.groups[group];
  const NewNodes nodes = NewNodesOf(session, spec, shape, watch.newest_node);
  // Where the cloud picks the variant, one node in a few is all that a purchase counts on.
  const bool more_may_suit =
      spec.CloudPicksVariant() &&
      (nodes.any_suits || (nodes.any_to_come && std::ssize(nodes.unsuited) <
                                                    std::max<int64_t>(spec.Reach(), kTrialNodes)));
  if (!nodes.unsuited.empty() && !more_may_suit) return model.NodeOf(nodes.unsuited[0]).meta.name;
  const NodeId idle = nodes.idle;
  watch.over = !nodes.unsuited.empty() && nodes.any_suits && idle == kNone && !nodes.any_to_come;
  // With a short --scale-down-unneeded-time it is removed before that timeout.
  const bool removed = !watch.idle_node.empty() && absl::c_none_of(spec.members, [&](NodeId node) {
    return model.node_states[node] == NodeState::kReady &&
           model.NodeOf(node).meta.name == watch.idle_node;
  });
  if (removed) return watch.idle_node;
  watch.idle_node = idle == kNone ? "" : model.NodeOf(idle).meta.name;
  const absl::Time now = model.state.now;
  watch.idle_since = idle == kNone ? absl::InfiniteFuture() : std::min(watch.idle_since, now);
  return now - watch.idle_since >= kIdleTimeout ? watch.idle_node : "";
}

void ThrashGuard::CheckPurchases(PlanningSession& session,
                                 const std::map<std::string, const kube::Pod*>& pending) {
  // A quota may put off the node that moved pods need.
  if (!evicted_.empty() || !pending_since_moved_.empty()) {
    std::set<std::string> still;
    for (const auto& [name, pod] : pending) {
      if (std::string workload = WorkloadOf(*pod); WasMoved(workload))
        still.insert(std::move(workload));
    }
    pending_since_moved_ = std::move(still);
  }
  for (auto entry = purchases_.begin(); entry != purchases_.end();) {
    const auto& [workload, name] = entry->first;
    const auto pod = pending.find(entry->second.pod);
    if (pod == pending.end() || session.FindGroup(name) == nullptr) {
      entry = purchases_.erase(entry);
      continue;
    }
    const ClusterModel& model = session.model();
    const auto id = static_cast<PodId>(pod->second - model.state.objects.pods.data());
    const Shape& shape = model.snapshot->ShapeOf(id);
    if (AwaitsRestOfGang(model, id)) entry->second.idle_since = absl::InfiniteFuture();
    const std::string node = UnusedNode(session, model.FindGroup(name), shape, entry->second);
    if (!node.empty()) Bar(workload, name, node, session.now());
    entry = node.empty() && !entry->second.over ? std::next(entry) : purchases_.erase(entry);
  }
  session.in_flight().barred = Barred(session.now());
}

bool ThrashGuard::CheckBufferPurchases(PlanningSession& session) {
  bool any = false;
  std::erase_if(buffer_purchases_, [&](const auto& entry) {
    const ClusterModel& model = session.model();
    const GroupId group = model.FindGroup(entry.first.second);
    const auto buffer = absl::c_find_if(model.stand_ins, [&](const StandIns& each) {
      return each.kind == StandIns::Kind::kBuffer &&
             kube::QualifiedName(*each.meta) == entry.first.first;
    });
    if (group == kNone || buffer == model.stand_ins.end()) return true;
    const std::vector<NodeId>& members = model.groups[group].members;
    if (model.groups[group].coming > 0 || absl::c_any_of(members, [&](NodeId node) {
          return model.node_states[node] == NodeState::kStarting;
        }))
      return false;
    const Draft& draft = session.ScaleUpDraft();
    const auto unused = absl::c_find_if(members, [&](NodeId node) {
      return model.TakesPods(node) && model.NodeOf(node).meta.created > entry.second.newest_node &&
             !HasPodsToMove(*model.snapshot, node) && draft.Arrivals(node).empty();
    });
    // The watch goes on, since expendable pods may yet come and spoil a node for the buffer's
    // spread.
    if (unused == members.end() || absl::c_all_of(buffer->Ids(), [&](PodId pod) {
          return draft.PlaceOf(pod) < draft.registered_count();
        }))
      return false;
    // No pod waits for it, so a buffer can be kept from trying again for longer.
    const std::string workload = WorkloadOf(buffer->sets.front().pod);
    backoffs_.rebought.Fail(PurchaseKey(workload, entry.first.second), "", session.now());
    Bar(workload, entry.first.second, model.NodeOf(*unused).meta.name, session.now());
    return any = true;
  });
  return any;
}

void ThrashGuard::Bar(const std::string& workload, const std::string& group,
                      const std::string& node, absl::Time now) {
  if (!backoffs_.purchases.Fail(PurchaseKey(workload, group), "", now)) return;
  cluster_.Record(
      {.reason = "ScaleUpIneffective",
       .message = absl::StrCat("node ", node, " was added for ", workload,
                               " and has not taken its pods, so group ", group,
                               " is backed off for that workload; check the group's template"),
       .warning = true});
}

std::map<std::string, std::vector<std::string>> ThrashGuard::Barred(absl::Time now) const {
  std::map<std::string, std::vector<std::string>> barred;
  for (const Backoff<>* backoff : {&backoffs_.purchases, &backoffs_.rebought}) {
    for (const auto& [key, pause] : backoff->pauses()) {
      const size_t space = key.find(' ');
      if (now < pause.until && space != std::string::npos)
        barred[key.substr(0, space)].push_back(key.substr(space + 1));
    }
  }
  return barred;
}

void ThrashGuard::ForgetOld(absl::Time now) {
  const absl::Duration timeout =
      options_.health.max_provision_time + options_.plan.max_node_startup_time;
  for (auto* watches : {&purchases_, &buffer_purchases_})
    std::erase_if(*watches, [&](const auto& entry) { return now - entry.second.bought > timeout; });
  std::erase_if(evicted_, [&](const auto& entry) { return now - entry.second > kEvictionMemory; });
}

bool ThrashGuard::Protects(const ClusterModel& model, NodeId node) const {
  if (backoffs_.rebought.pauses().empty() && backoffs_.undrainable.pauses().empty()) return false;
  return absl::c_any_of(model.snapshot->Residents(node), [&](PodId pod) {
    const std::string workload = WorkloadOf(model.state.objects.pods[pod]);
    return backoffs_.rebought.Find(workload, model.state.now) != nullptr ||
           backoffs_.undrainable.Find(workload, model.state.now) != nullptr;
  });
}

}  // namespace plimsoll::autoscaler
