#include "autoscaler/control/provisioning_step.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "kube/conditions.h"

namespace plimsoll::autoscaler {
namespace {

using kube::ProvisioningRequest;

constexpr absl::Duration kRequestLifetime = absl::Hours(7 * 24);

// For a PodTemplate that a watch has yet to show, or a group that cannot be read for a moment.
constexpr absl::Duration kPatience = absl::Minutes(1);

constexpr size_t kMostFailureBytes = 500;

std::string KeyOf(const Ledger::Provisioning& record) {
  return absl::StrCat(record.request, " ", record.uid);
}
std::string KeyOf(const ProvisioningRequest& request) {
  return absl::StrCat(kube::QualifiedName(request.meta), " ", request.meta.uid);
}

void Set(ProvisioningRequest& request, const char* type, bool holds, const char* reason,
         std::string message, absl::Time now) {
  kube::SetCondition({type, holds ? "True" : "False", reason, std::move(message), std::nullopt,
                      request.meta.generation},
                     now, request.conditions);
}

const ProvisioningOutcome* OutcomeOf(const ProvisioningRequest& request, const Plan* plan) {
  if (plan == nullptr) return nullptr;
  const std::string name = kube::QualifiedName(request.meta);
  const auto found =
      absl::c_partition_point(plan->provisioning_requests,
                              [&](const ProvisioningOutcome& each) { return each.request < name; });
  return found != plan->provisioning_requests.end() && found->request == name ? &*found : nullptr;
}

// By request, as NAMESPACE/NAME, how many of its pods have a node.
std::map<std::string, int64_t> BoundConsumers(const std::vector<kube::Pod>& pods) {
  std::map<std::string, int64_t> bound;
  for (const kube::Pod& pod : pods) {
    const std::string* name = ConsumedRequest(pod);
    if (name != nullptr && !pod.node_name.empty())
      ++bound[absl::StrCat(pod.meta.namespace_name, "/", *name)];
  }
  return bound;
}

void EndBooking(ProvisioningRequest& request, absl::Time provisioned, int64_t bound,
                absl::Time now) {
  for (const ProvisioningRequest::PodSet& set : request.pod_sets) bound -= set.count;
  if (bound >= 0) {
    Set(request, "BookingExpired", true, "CapacityBookingConsumed", "all of its pods have nodes",
        now);
  } else if (now - provisioned >= kBookingTime) {
    Set(request, "BookingExpired", true, "CapacityReservationTimeExpired",
        "its room was kept for " + absl::FormatDuration(kBookingTime), now);
  }
}

void Answer(ProvisioningRequest& request, const ProvisioningOutcome& outcome, absl::Time now) {
  const bool is_check = request.class_name == kube::kCheckCapacityClass;
  const absl::Duration age = now - request.meta.created.value_or(now);
  if (outcome.ready) {
    const auto was_coming = [](const kube::Condition& each) {
      return each.reason == "CapacityIsComing";
    };
    return Set(request, "Provisioned", true,
               absl::c_any_of(request.conditions, was_coming) ? "CapacityIsProvisioned"
                                                              : "CapacityIsFound",
               outcome.message, now);
  }
  Set(request, "Provisioned", false,
      outcome.provisioned ? "CapacityIsComing" : "CapacityIsNotFound", outcome.message, now);
  if (!outcome.valid) {
    if (age >= kPatience) Set(request, "Failed", true, "FailedToCreatePods", outcome.message, now);
  } else if (is_check && FindOr(request.parameters, "noRetry") == "true") {
    Set(request, "Failed", true, "CapacityIsNotFound", outcome.message, now);
  } else if (!outcome.provisioned && age >= kRequestLifetime) {
    Set(request, "Failed", true, "Expired", "it was not provisioned within 7 days", now);
  }
}

}  // namespace

ProvisioningStep::ProvisioningStep(Cluster& cluster, const GroupRegistry& registry,
                                   LedgerStore& store, const LoopOptions& options)
    : cluster_(cluster), registry_(registry), store_(store), options_(options) {}

ProvisioningStep::Record* ProvisioningStep::RecordOf(const ProvisioningRequest& request) {
  std::vector<Record>& records = store_.ledger().provisioning;
  const auto found = absl::c_find_if(
      records, [key = KeyOf(request)](const Record& record) { return KeyOf(record) == key; });
  return found == records.end() ? nullptr : &*found;
}

void ProvisioningStep::AddTo(const kube::Objects& objects, InFlight& in_flight) const {
  for (const Record& record : store_.ledger().provisioning) {
    const auto is_its = [&](const ProvisioningRequest& request) {
      return request.meta.uid == record.uid && KeyOf(request) == KeyOf(record);
    };
    if (absl::c_any_of(objects.provisioning_requests, is_its))
      (record.failure.empty() ? in_flight.begun_requests : in_flight.failed_requests)
          .insert(record.request);
  }
}

void ProvisioningStep::Fail(Record& record, std::string why, absl::Time now) {
  if (!record.failure.empty()) return;
  cluster_.Record({.reason = "ProvisioningFailed",
                   .message = absl::StrCat("ProvisioningRequest ", record.request,
                                           " gives back its nodes: ", why),
                   .warning = true});
  why.resize(std::min(why.size(), kMostFailureBytes));
  record.failure = std::move(why);
  record.since = now;
  unplaced_since_.erase(KeyOf(record));
}

// Returns whether it is in doubt, or has just failed.
bool ProvisioningStep::Review(Record& record, const ProvisioningOutcome& outcome, absl::Time now) {
  const absl::Duration longest =
      options_.health.max_provision_time + options_.plan.max_node_startup_time;
  if (outcome.provisioned) {
    unplaced_since_.erase(KeyOf(record));
    if (outcome.ready || now - record.since < longest) return false;
    Fail(record, "its nodes were not all ready within " + absl::FormatDuration(longest), now);
    return true;
  }
  const absl::Time since = unplaced_since_.try_emplace(KeyOf(record), now).first->second;
  const auto has_failed = [&](const std::string& group) {
    return registry_.GrowthBackoff(group) != nullptr;
  };
  if (now - since >= kPatience || absl::c_any_of(record.groups, has_failed))
    Fail(record, outcome.message, now);
  return true;
}

bool ProvisioningStep::Advance(PlanningSession& session, const Plan* plan, StatusUpdates& updates) {
  const absl::Time now = session.now();
  std::optional<std::map<std::string, int64_t>> bound;
  std::set<std::string> unfinished;
  bool plan_again = false;
  for (const ProvisioningRequest& stored : session.state().objects.provisioning_requests) {
    if (!IsServed(stored, options_.plan.batch)) continue;
    const ProvisioningRequest latest = updates.Latest(stored);
    Record* record = RecordOf(stored);
    if (record != nullptr) unfinished.insert(KeyOf(*record));
    if (!IsServed(latest, options_.plan.batch)) continue;

    ProvisioningRequest wanted = latest;
    const ProvisioningOutcome* outcome = OutcomeOf(stored, plan);
    if (const kube::Condition* provisioned =
            kube::FindTrueCondition(latest.conditions, "Provisioned")) {
      if (!bound) bound = BoundConsumers(session.state().objects.pods);
      EndBooking(wanted, provisioned->last_transition.value_or(absl::InfinitePast()),
                 FindOr(*bound, kube::QualifiedName(stored.meta)), now);
      // Until the object shows it, a plan would take the request for a new one.
      if (record != nullptr && kube::FindTrueCondition(stored.conditions, "Provisioned") != nullptr)
        std::erase(store_.ledger().provisioning, Record(*record));
    } else {
      if (outcome != nullptr) {
        if (record != nullptr) plan_again |= Review(*record, *outcome, now);
        Set(wanted, "Accepted", true, "Accepted", "Plimsoll serves it", now);
        Answer(wanted, *outcome, now);
        plan_again |=
            !outcome->valid && kube::FindTrueCondition(wanted.conditions, "Failed") == nullptr;
      }
      if (record != nullptr && !record->failure.empty()) {
        Set(wanted, "Provisioned", false, "CapacityIsNotFound", record->failure, now);
        Set(wanted, "Failed", true, "FailedToBookCapacity",
            "its nodes are given back: " + record->failure, now);
      }
    }
    updates.Write(latest, wanted);
  }
  FindNodesToGiveBack(session, unfinished);
  return plan_again;
}

bool ProvisioningStep::HasNodesLeft(const Record& record, PlanningSession& session) {
  const ClusterModel& model = session.model();
  bool any = false;
  for (const std::string& name : record.groups) {
    const GroupId group = model.FindGroup(name);
    if (group == kNone) continue;
    any = any || model.groups[group].coming > 0 || model.groups[group].spec->doubtful > 0;
    for (const NodeId node : model.groups[group].members) {
      const kube::ObjectMeta& meta = model.NodeOf(node).meta;
      if (meta.created <= record.newest_node || !IsIdle(*model.snapshot, node)) continue;
      to_give_back_.insert(meta.name);
      any = true;
    }
  }
  return any;
}

// A record stays while its request could otherwise be bought for again.
void ProvisioningStep::FindNodesToGiveBack(PlanningSession& session,
                                           const std::set<std::string>& unfinished) {
  to_give_back_.clear();
  std::vector<Record>& records = store_.ledger().provisioning;
  for (Record& record : records) {
    if (!unfinished.contains(KeyOf(record))) Fail(record, "it was deleted or ended", session.now());
  }
  const absl::Duration longest =
      2 * (options_.health.max_provision_time + options_.plan.max_node_startup_time);
  std::erase_if(records, [&](const Record& record) {
    if (record.failure.empty()) return false;
    const bool has_nodes = session.now() - record.since < longest && HasNodesLeft(record, session);
    return !has_nodes && !unfinished.contains(KeyOf(record));
  });
}

void ProvisioningStep::Begin(const ClusterState& state, const Plan& plan) {
  for (const ProvisioningRequest& request : state.objects.provisioning_requests) {
    const ProvisioningOutcome* outcome = OutcomeOf(request, &plan);
    if (outcome == nullptr || outcome->add.empty()) continue;
    Record* record = RecordOf(request);
    if (record == nullptr) {
      record = &store_.ledger().provisioning.emplace_back(Record{
          outcome->request, request.meta.uid, {}, NewestNode(state.objects.nodes), state.now});
      just_begun_.insert(KeyOf(request));
    }
    for (const ScaleUp& up : outcome->add) {
      if (!absl::c_linear_search(record->groups, up.node_group))
        record->groups.push_back(up.node_group);
    }
  }
}

void ProvisioningStep::NoteSent(const std::map<std::string, kube::ScaleReason>& sent) {
  const auto was_asked = [&](const std::string& group) {
    return FindCopy(sent, group) == kube::ScaleReason::kProvisioningRequest;
  };
  std::erase_if(store_.ledger().provisioning, [&](const Record& record) {
    return just_begun_.contains(KeyOf(record)) && absl::c_none_of(record.groups, was_asked);
  });
  just_begun_.clear();
}

}  // namespace plimsoll::autoscaler
