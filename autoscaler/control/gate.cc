#include "autoscaler/control/gate.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "autoscaler/groups/usage.h"
#include "cloudprovider/call_error.h"

namespace plimsoll::autoscaler {
namespace {

using Answer = Ledger::Request::Answer;
using Call = Ledger::Request::Call;
using Phase = Ledger::Removal::Phase;

// The ledger is an annotation, which must stay under 256 KiB. Other groups wait a turn.
constexpr size_t kMostRequests = 100;

bool IsLive(const GroupReading& reading, const std::string& id) {
  return std::any_of(reading.instances.begin(), reading.instances.end(),
                     [&](const cloudprovider::Instance& instance) {
                       return instance.id == id &&
                              instance.state != cloudprovider::Instance::State::kDeleting;
                     });
}

// The template's labels that some limit reads.
kube::Labels ChargedLabels(const ClusterState& state, kube::Labels labels) {
  std::set<std::string_view> keys = {state.gpu_label};
  for (const kube::CapacityQuota& quota : state.objects.quotas) {
    for (const kube::Requirement& requirement : quota.selector.requirements)
      keys.insert(requirement.key);
  }
  std::erase_if(labels, [&](const auto& label) { return !keys.contains(label.first); });
  return labels;
}

}  // namespace

bool IsSettled(const std::string& group, const Inventory& inventory, const Ledger& ledger) {
  const Inventory::Record* record = inventory.Find(group);
  return record != nullptr && record->fresh && ledger.RequestOf(group) == nullptr;
}

Gate::Gate(Cluster& cluster, cloudprovider::CloudProvider& cloud, const cloudprovider::Clock& clock,
           Inventory& inventory, Journal& journal, Setbacks& setbacks)
    : cluster_(cluster),
      cloud_(cloud),
      clock_(clock),
      inventory_(inventory),
      journal_(journal),
      setbacks_(setbacks) {}

void Gate::Warn(const Ledger::Request& request, const char* reason, std::string message) {
  cluster_.Record({.reason = reason,
                   .message = std::move(message),
                   .warning = true,
                   .group = request.group,
                   .nodes = std::abs(request.delta)});
}

bool Gate::IsOpen(const std::string& group) const {
  return IsSettled(group, inventory_, journal_.ledger());
}

Ledger::Request Gate::RequestFor(const std::string& group, Call call, int32_t delta,
                                 absl::Time now) const {
  return {.group = group,
          .call = call,
          .prior_target = inventory_.Find(group)->reading.target,
          .delta = delta,
          .sent = now,
          .expires = now + inventory_.OptionsOf(group).max_provision_time};
}

absl::Status Gate::Grow(const Turn& turn, const std::map<std::string, Want>& wants,
                        std::set<std::string>& sent, absl::FunctionRef<void(Ledger&)> with_record) {
  if (wants.empty()) return absl::OkStatus();
  // The plan has kept to the limits already. This holds the hard ones whatever the plan did.
  const std::unique_ptr<quota::Tracker> tracker = TrackUsage(turn.state(), turn.options());
  std::vector<quota::Reservation> reservations;
  std::vector<Ledger::Request> requests;
  for (const auto& [name, want] : wants) {
    const NodeGroup* group = turn.FindGroup(name);
    if (group == nullptr || !IsOpen(name) || !group->backoff.empty() || !group->node_template)
      continue;
    if (std::ssize(group->members) + group->upcoming + group->doubtful + want.delta >
        group->max_size)
      continue;
    if (journal_.ledger().requests.size() + requests.size() >= kMostRequests) break;
    auto held = tracker->Reserve(*group->node_template, want.delta, quota::Bound::kHard);
    if (!std::holds_alternative<quota::Reservation>(held)) continue;
    reservations.push_back(std::get<quota::Reservation>(std::move(held)));
    Ledger::Request& request =
        requests.emplace_back(RequestFor(name, Call::kIncrease, want.delta, turn.now()));
    request.labels = ChargedLabels(turn.state(), group->node_template->meta.labels);
    request.capacity = group->node_template->capacity;
    sent.insert(name);
  }
  if (requests.empty()) return absl::OkStatus();

  // Record before the call: if we crash or its answer is lost, the cloud may still create the
  // nodes, and asking again would pass a hard limit.
  absl::Status recorded = journal_.Commit([&](Ledger& ledger) {
    ledger.requests.insert(ledger.requests.end(), requests.begin(), requests.end());
    with_record(ledger);
  });
  if (!recorded.ok()) {
    sent.clear();
    return recorded;
  }
  for (const Ledger::Request& request : requests) {
    cluster_.Record({.reason = "ScaledUpGroup",
                     .message = absl::StrCat(
                         "growing group ", request.group, " from ", request.prior_target, " to ",
                         request.prior_target + request.delta, " ", wants.at(request.group).why),
                     .group = request.group,
                     .nodes = request.delta});
    Conclude(request.group, cloud_.IncreaseSize(request.group, request.delta), turn.now());
  }
  return absl::OkStatus();
}

absl::Status Gate::Delete(const std::string& group,
                          const std::vector<cloudprovider::NodeRef>& nodes, absl::Time now) {
  Ledger::Request request =
      RequestFor(group, Call::kDelete, -static_cast<int32_t>(nodes.size()), now);
  const GroupReading& reading = inventory_.Find(group)->reading;
  for (const cloudprovider::NodeRef& node : nodes) {
    std::string& id = request.instances[node.name];
    if (IsLive(reading, node.name)) id = node.name;
    if (IsLive(reading, node.provider_id)) id = node.provider_id;
  }
  absl::Status recorded = journal_.Commit([&](Ledger& ledger) {
    ledger.requests.push_back(request);
    for (const cloudprovider::NodeRef& node : nodes) {
      if (Ledger::Removal* removal = ledger.RemovalOf(node.name)) removal->phase = Phase::kDeleting;
    }
  });
  if (recorded.ok()) Conclude(group, cloud_.DeleteNodes(group, nodes), now);
  return recorded;
}

absl::Status Gate::Decrease(const std::string& group, int32_t count, absl::Time now) {
  const Ledger::Request request = RequestFor(group, Call::kDecrease, -count, now);
  absl::Status recorded =
      journal_.Commit([&](Ledger& ledger) { ledger.requests.push_back(request); });
  if (recorded.ok()) Conclude(group, cloud_.DecreaseTargetSize(group, -count), now);
  return recorded;
}

// Plugins can fail after taking effect, so only a fresh reading says what happened.
void Gate::Conclude(const std::string& group, const absl::Status& answer, absl::Time now) {
  for (Ledger::Request& request : journal_.ledger().requests) {
    if (request.group != group) continue;
    // Calls before this one may have taken minutes.
    request.expires = clock_.Now() + (request.expires - request.sent);
    if (cloudprovider::IsNoAnswer(answer)) continue;
    request.answer = answer.ok() ? Answer::kOk : Answer::kError;
  }
  if (!answer.ok()) errors_[group] = std::string(answer.message());
  inventory_.ReadAgain(group);
  const Ledger::Request request = *journal_.ledger().RequestOf(group);
  if (Resolve(request, now)) {
    std::erase(journal_.ledger().requests, request);
  } else if (request.answer != Answer::kError) {
    Warn(request, "RequestUnanswered",
         absl::StrCat("group ", group, " was asked to ", request.delta > 0 ? "grow" : "shrink",
                      " by ", std::abs(request.delta), " and does not show it",
                      answer.ok() ? "" : absl::StrCat(" (", answer.message(), ")"),
                      "; it is not resized again until it does, or for ",
                      absl::FormatDuration(absl::Trunc(request.expires - now, absl::Seconds(1)))));
  }
}

void Gate::Resolve(absl::Time now) {
  std::erase_if(journal_.ledger().requests,
                [&](const Ledger::Request& request) { return Resolve(request, now); });
}

bool Gate::Resolve(const Ledger::Request& request, absl::Time now) {
  const Inventory::Record* record = inventory_.Find(request.group);
  if (record != nullptr && !record->fresh) return false;
  bool ended = now >= request.expires;
  if (request.call == Call::kDelete) {
    ended = ResolveDelete(request, record == nullptr ? GroupReading() : record->reading, now);
  } else if (record != nullptr && request.call == Call::kIncrease) {
    ended = ResolveIncrease(request, record->reading.target - request.prior_target, now);
  } else if (record != nullptr) {
    const bool done = record->reading.target <= request.prior_target + request.delta;
    ended = ended || done || request.answer != Answer::kNotYet;
    if (ended && !done && setbacks_.shrinking.Fail(request.group, "", now)) {
      Warn(request, "FailedToRevertScaleUp",
           absl::StrCat("the target of group ", request.group, " did not fall as asked"));
    }
  }
  if (ended) errors_.erase(request.group);
  return ended;
}

bool Gate::ResolveIncrease(const Ledger::Request& request, int32_t moved, absl::Time now) {
  if (moved >= request.delta) return true;
  if (request.answer == Answer::kOk && moved > 0) return true;  // Some start one machine a call.
  if (request.answer != Answer::kError && now < request.expires) return false;
  const std::string why =
      errors_.contains(request.group) ? errors_[request.group] : "the request had no effect";
  // An expired request has kept the group waiting already, and may never have been sent.
  const bool backs_off = request.answer != Answer::kNotYet || errors_.contains(request.group);
  if (backs_off) setbacks_.growth.Fail(request.group, why, now, "cloudProviderError");
  Warn(request, "FailedToScaleUpGroup",
       absl::StrCat("group ", request.group, " grew by ", std::max(moved, 0), " of ", request.delta,
                    backs_off ? " and is backed off: " : ": ", why));
  return true;
}

bool Gate::ResolveDelete(const Ledger::Request& request, const GroupReading& reading,
                         absl::Time now) {
  const bool target_fell = reading.target <= request.prior_target + request.delta;
  const auto is_gone = [&](const std::pair<const std::string, std::string>& instance) {
    // Nodes that were lost meanwhile lower the target too, so without an answer the list decides.
    if (request.answer == Answer::kOk && (target_fell || instance.second.empty())) return true;
    return instance.second.empty() ? target_fell : !IsLive(reading, instance.second);
  };
  const bool done = std::all_of(request.instances.begin(), request.instances.end(), is_gone);
  if (!done && request.answer != Answer::kError && now < request.expires) return false;

  bool of_nodes = false;
  for (const auto& instance : request.instances) {
    Ledger::Removal* removal = journal_.ledger().RemovalOf(instance.first);
    if (removal == nullptr) continue;
    of_nodes = true;
    removal->phase = is_gone(instance) ? Phase::kDeleted : Phase::kUndoing;
    removal->since = now;
  }
  if (done && reading.target < request.prior_target) return true;
  const std::string why = done ? "its target did not fall, so the cloud may make the nodes again"
                          : errors_.contains(request.group) ? errors_[request.group]
                                                            : "the request had no effect";
  setbacks_.shrinking.Fail(request.group, why, now);
  Warn(request, of_nodes ? "ScaleDownFailed" : "DeleteUnregisteredFailed",
       absl::StrCat("deleting from group ", request.group, " went wrong: ", why));
  return true;
}

}  // namespace plimsoll::autoscaler
