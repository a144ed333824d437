#include "autoscaler/simulation/memory_cluster.h"

#include <algorithm>
#include <utility>

#include "autoscaler/groups/node_state.h"
#include "autoscaler/scheduling/pod_shapes.h"
#include "autoscaler/simulation/simulated_scheduler.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/disruption.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::autoscaler::simulation {
namespace {

constexpr size_t kMaxLedgerBytes = size_t{256} << 10;  // The API server's limit on annotations.
constexpr size_t kLedgersKept = 8;
constexpr char kUnreachableTaint[] = "node.kubernetes.io/unreachable";

// The other kinds are indexed, or have controllers.
template <typename T>
constexpr bool kIsOnlyStored =
    !std::is_same_v<T, kube::Node> && !std::is_same_v<T, kube::Pod> &&
    !std::is_same_v<T, kube::Workload> && !std::is_same_v<T, kube::PersistentVolume> &&
    !std::is_same_v<T, kube::PersistentVolumeClaim> &&
    !std::is_same_v<T, kube::PodDisruptionBudget> && !std::is_same_v<T, kube::ResourceClaim>;

template <typename T>
void LayOver(const std::vector<T>& later, std::vector<T>& objects) {
  if (!later.empty()) Table<T>(objects).PutAll(later);
}

}  // namespace

MemoryCluster::MemoryCluster(kube::Objects objects, const Clock& clock, Options options)
    : options_(std::move(options)),
      clock_(clock),
      store_(std::move(objects)),
      pods_(store_, clock),
      controllers_(store_, pods_, clock),
      daemons_(store_, pods_, controllers_) {}

absl::Status MemoryCluster::EditNode(const std::string& name, const NodeEdit& edit) {
  kube::Node* node = store_.nodes.Find(name);
  if (node == nullptr) return absl::NotFoundError("there is no node " + Quote(name));
  std::vector<kube::Taint> taints = node->taints;
  for (const std::string& key : edit.remove_taints) {
    std::erase_if(taints, [&](const kube::Taint& taint) { return taint.key == key; });
  }
  for (const kube::Taint& taint : edit.add_taints) {
    const auto has_key = [&](const kube::Taint& other) { return other.key == taint.key; };
    if (std::none_of(taints.begin(), taints.end(), has_key)) taints.push_back(taint);
  }
  const bool unschedulable = edit.unschedulable.value_or(node->unschedulable);
  if (taints == node->taints && unschedulable == node->unschedulable) return absl::OkStatus();
  node->taints = std::move(taints);
  node->unschedulable = unschedulable;
  ++store_.revision;
  store_.worth_scheduling = true;
  options_.on_effect({.kind = Effect::Kind::kEditNode, .nodes = {name}});
  return absl::OkStatus();
}

absl::Status MemoryCluster::Evict(const kube::Pod& pod, int64_t grace_seconds) {
  PodEntry* entry = pods_.Find(KeyOf(pod));
  if (entry == nullptr) return absl::OkStatus();
  const kube::Pod& stored = pods_[*entry];
  if (stored.meta.uid != pod.meta.uid || stored.meta.deleted) return absl::OkStatus();
  if (entry->counts && !kube::IgnoresBudgets(stored)) {
    if (absl::Status admitted = pods_.pdbs().AdmitEviction(entry->pdbs, stored); !admitted.ok())
      return admitted;
  }
  if (GoesWithNode(stored)) {
    daemons_.NoteEvicted(stored);
  } else {
    ++evictions_;
  }
  controllers_.Terminate(*entry, absl::Seconds(grace_seconds));
  options_.on_effect({.kind = Effect::Kind::kEvict, .pod = &stored});
  return absl::OkStatus();
}

absl::Status MemoryCluster::Nominate(const kube::Pod& pod, const std::string& node) {
  PodEntry* entry = pods_.Find(KeyOf(pod));
  if (entry != nullptr && kube::IsPending(pods_[*entry]))
    pods_.Change(*entry, [&](kube::Pod& stored) { stored.nominated_node_name = node; });
  return absl::OkStatus();
}

void MemoryCluster::SetNomination(const std::string& pod, const std::string& from,
                                  const std::string& to) {
  PodEntry* entry = pods_.Find(pod);
  if (entry != nullptr && kube::IsPending(pods_[*entry]) &&
      pods_[*entry].nominated_node_name == from)
    pods_.Change(*entry, [&](kube::Pod& stored) { stored.nominated_node_name = to; });
}

void MemoryCluster::Steer(const std::vector<Nomination>& nominations) {
  const std::map<std::string, std::string> before = std::exchange(steered_, {});
  for (const auto& [pod, node] : nominations) steered_[KeyOf(*pod)] = node;
  for (const auto& [pod, node] : before) {
    if (FindOr(steered_, pod) == node) continue;
    SetNomination(pod, node, "");
  }
  for (const auto& [pod, node] : steered_) SetNomination(pod, "", node);
}

absl::Status MemoryCluster::UpdateStatus(const StatusUpdate& object) {
  if (const auto* request = std::get_if<kube::ProvisioningRequest>(&object)) {
    if (auto* stored = Table(store_.objects.provisioning_requests).Find(KeyOf(*request)))
      stored->conditions = request->conditions;
  } else if (auto* stored = Table(store_.objects.buffers)
                                .Find(KeyOf(std::get<kube::CapacityBuffer>(object)))) {
    stored->status = std::get<kube::CapacityBuffer>(object).status;
  }
  ++store_.revision;
  return absl::OkStatus();
}

absl::Status MemoryCluster::WriteLedger(const std::string& expected, const std::string& text) {
  if (expected != ledger_) return absl::AbortedError("the ledger has changed since it was read");
  if (text.size() > kMaxLedgerBytes) {
    return absl::InvalidArgumentError("metadata.annotations: Too long");
  }
  earlier_ledgers_.push_front(std::exchange(ledger_, text));
  if (earlier_ledgers_.size() > kLedgersKept) earlier_ledgers_.pop_back();
  options_.on_effect({.kind = Effect::Kind::kWriteLedger});
  return absl::OkStatus();
}

void MemoryCluster::RollBackLedger(size_t writes) {
  ledger_ = writes - 1 < earlier_ledgers_.size() ? earlier_ledgers_[writes - 1] : "";
}

void MemoryCluster::Register(std::vector<Arrival> arrivals) {
  if (arrivals.empty()) return;
  std::vector<const kube::Node*> nodes;
  for (Arrival& arrival : arrivals) {
    arrival.node.meta.uid = arrival.node.meta.name;
    arrival.node.resource_slices.clear();
    store_.nodes.Put(arrival.node);
    nodes.push_back(&arrival.node);
    daemons_.CopyUnaccounted(arrival.sibling, arrival.node.meta.name);
  }
  daemons_.Start(store_.objects.workloads, nodes);
  ++store_.revision;
  store_.worth_scheduling = true;
}

void MemoryCluster::MakeReady(const std::string& name, const kube::Taint& taint) {
  kube::Node* node = store_.nodes.Find(name);
  if (node == nullptr) return;
  node->ready = true;
  node->not_ready_since.reset();
  if (!taint.key.empty()) node->taints.push_back(taint);
  ++store_.revision;
  store_.worth_scheduling = true;
}

void MemoryCluster::Publish(const std::vector<kube::ResourceSlice>& slices) {
  store_.objects.resource_slices.insert(store_.objects.resource_slices.end(), slices.begin(),
                                        slices.end());
  ++store_.revision;
  store_.worth_scheduling = true;
}

void MemoryCluster::RemoveNode(const std::string& name) {
  std::erase_if(store_.objects.resource_slices,
                [&](const kube::ResourceSlice& slice) { return slice.nodes.name == name; });
  LoseKubelet(name);
  store_.nodes.Erase(name);
}

void MemoryCluster::LoseKubelet(const std::string& name) {
  for (const auto& [serial, entry] : PodTable::Set(pods_.On(name))) controllers_.Remove(*entry);
  if (kube::Node* node = store_.nodes.Find(name)) {
    nodes_lost_ += std::exchange(node->ready, false) && !IsBeingRemoved(*node) ? 1 : 0;
    node->not_ready_since = node->not_ready_since.value_or(clock_.Now());
    node->taints.push_back({.key = kUnreachableTaint});
  }
  ++store_.revision;
  store_.worth_scheduling = true;
}

void MemoryCluster::Apply(const kube::Objects& objects) {
  kube::Objects& all = store_.objects;
  std::vector<const kube::Node*> new_nodes;
  for (const kube::Node& node : objects.nodes) {
    if (FindNode(node.meta.name) == nullptr) new_nodes.push_back(&node);
  }
  store_.nodes.PutAll(objects.nodes);
  store_.claims.PutAll(objects.claims);
  store_.volumes.PutAll(objects.volumes);
  store_.resource_claims.PutAll(objects.resource_claims);
  kube::ForEachKind([&]<typename T, typename Owner>(kube::Kind, std::vector<T> Owner::*list, auto) {
    if constexpr (std::is_same_v<Owner, kube::Objects> && kIsOnlyStored<T>)
      LayOver(objects.*list, all.*list);
  });
  if (!objects.budgets.empty()) {
    controllers_.Reconcile();
    pods_.pdbs().UpdateStatuses();
    LayOver(objects.budgets, all.budgets);
    pods_.RereadPdbs();
  }

  daemons_.RemoveOutdated(objects.workloads);
  controllers_.Apply(objects);
  daemons_.Start(all.workloads, new_nodes);
  std::vector<const kube::Node*> nodes;
  for (const kube::Node& node : all.nodes) nodes.push_back(&node);
  daemons_.Start(objects.workloads, nodes);
  ++store_.revision;
  store_.worth_scheduling = true;
}

bool MemoryCluster::Settle() {
  do {
    pods_.RunTimers([&](PodEntry& entry) { controllers_.Remove(entry); });
    controllers_.Reconcile();
  } while (pods_.IsTimerDue());
  daemons_.Restore();
  Scheduled scheduled;
  if (std::exchange(store_.worth_scheduling, false) && !pods_.pending().empty())
    scheduled = BindPendingPods(store_, pods_, options_.threads);
  // The scheduler has cleared the nominations of the pods that it could not place.
  for (const auto& [pod, node] : steered_) SetNomination(pod, "", node);
  pods_preempted_ += std::ssize(scheduled.victims);
  for (PodEntry* victim : scheduled.victims)
    controllers_.Terminate(*victim, absl::Seconds(pods_[*victim].spec.termination_grace_seconds));

  pods_.pdbs().UpdateStatuses();
  return scheduled.marked;
}

}  // namespace plimsoll::autoscaler::simulation
