// Sending requests. resizer_resolve.cc ends them.
#include "autoscaler/actuation/resizer.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/groups/node_state.h"
#include "base/assert.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/instance_ref.h"
#include "kube/devices/device_counts.h"

namespace plimsoll::autoscaler {
namespace {

using Answer = Ledger::Request::Answer;
using Call = Ledger::Request::Call;

// A process that took this long to record a request was frozen, and its decision is out of date.
constexpr absl::Duration kLongestRecording = absl::Seconds(30);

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

Resizer::Resizer(cloudprovider::CloudProvider& cloud, const Clock& clock, GroupRegistry& registry,
                 LedgerStore& store, EventRecorder record)
    : cloud_(cloud),
      clock_(clock),
      registry_(registry),
      store_(store),
      record_(std::move(record)) {}

void Resizer::Warn(const Request& request, const char* reason, std::string message) {
  record_({.reason = reason,
           .message = std::move(message),
           .warning = true,
           .group = request.group,
           .nodes = std::abs(request.delta)});
}

bool Resizer::CanShrink(const std::string& name) const {
  const Group* group = registry_.Find(name);
  return group != nullptr && group->provider->fault().ok() && !group->requested.unanswered &&
         absl::c_none_of(store_.ledger().requests, [&](const Request& request) {
           return request.group == name && request.call != Call::kIncrease;
         });
}

bool Resizer::CanDelete(const std::string& group) const {
  return CanShrink(group) && registry_.Find(group)->reading().group.cannot_delete.empty();
}

bool Resizer::IsSettled(const std::string& group) const {
  return CanShrink(group) && registry_.Find(group)->requested.unshown == 0;
}

int32_t Resizer::MostPerIncrease(const std::string& group) const {
  const auto limit = call_limits_.find(group);
  return limit != call_limits_.end() && clock_.Now() < limit->second.until ? limit->second.nodes
                                                                           : INT32_MAX;
}

std::set<std::string> Resizer::DeletedNodes() const {
  std::set<std::string> nodes;
  for (const Ledger::Removal& removal : store_.ledger().removals) {
    if (removal.phase == Ledger::Removal::Phase::kDeleted) nodes.insert(removal.node);
  }
  return nodes;
}

// The prior figures include what earlier increases have yet to show.
Resizer::Request Resizer::RequestFor(const std::string& name, Call call, int32_t delta) const {
  const Group& group = *registry_.Find(name);
  const absl::Time now = clock_.Now();
  int32_t target = group.reading().target + group.requested.unshown;
  for (const Request& open : store_.ledger().requests) {
    if (open.group == name && open.call == Call::kIncrease && open.answer == Answer::kOk)
      target = std::max(target, open.prior_target + open.delta);
  }
  return {.group = name,
          .call = call,
          .prior_target = target,
          .delta = delta,
          .sent = now,
          .expires = now + std::max(group.options.max_provision_time,
                                    registry_.health().cloud_settle_time),
          .progressed = now};
}

Resizer::Sent Resizer::Send(Request request, absl::FunctionRef<void(Ledger&)> with_record,
                            absl::FunctionRef<absl::Status()> call) {
  // Record before the call: if we crash or its answer is lost, the cloud may still act, and asking
  // again would pass a hard limit.
  const Ledger before = store_.ledger();
  absl::Status refusal = store_.Commit([&](Ledger& ledger) {
    ledger.requests.push_back(request);
    with_record(ledger);
  });
  if (!refusal.ok()) return {refusal};
  refusal = store_.CheckLeading();
  if (clock_.Now() - request.sent > kLongestRecording)
    refusal.Update(absl::AbortedError("this process was held up while it recorded a request"));
  Ledger& ledger = store_.ledger();
  if (!refusal.ok()) {
    ledger.requests = before.requests;
    ledger.removals = before.removals;
    ledger.replacements = before.replacements;
    return {refusal};
  }

  const absl::Status answer = call();
  registry_.cache().Expire(request.group);
  Request& open = ledger.requests.back();
  open.progressed = clock_.Now();
  if (cloudprovider::IsNoAnswer(answer)) {
    open.expires = open.progressed + (request.expires - request.sent);
    Warn(open, "RequestUnanswered",
         absl::StrCat("group ", open.group, " was asked to ", open.delta > 0 ? "grow" : "shrink",
                      " by ", std::abs(open.delta), " and did not answer (", answer.message(),
                      "); it is not resized again until it shows that, or for ",
                      absl::FormatDuration(request.expires - request.sent)));
  } else {
    open.answer = answer.ok() ? Answer::kOk : Answer::kError;
    open.expires = open.progressed + registry_.health().cloud_settle_time;
  }
  return {.answer = answer};
}

Resizer::Sent Resizer::Increase(const ClusterState& state, const NodeGroup& group, int32_t delta,
                                kube::ScaleReason reason, const std::string& why,
                                absl::FunctionRef<void(Ledger&)> with_record) {
  Request request = RequestFor(group.name, Call::kIncrease, delta);
  request.prior_size = static_cast<int32_t>(group.members.size()) + group.upcoming + group.doubtful;
  Assert(delta > 0 && delta <= group.max_size - *request.prior_size,
         "an increase stays within the group's maximum");
  const Group& known = *registry_.Find(group.name);
  request.prior_upcoming = known.spec.upcoming + known.requested.unshown;
  request.newest_node = NewestNode(state.objects.nodes);
  request.labels = ChargedLabels(state, group.node_template->meta.labels);
  request.capacity = group.node_template->capacity;
  if (const auto devices = group.node_template->resource_slices.empty()
                               ? nullptr
                               : kube::DeviceCounts::From(state.objects))
    request.capacity.merge(devices->Of(*group.node_template, nullptr));
  const Sent sent = Send(request, with_record, [&] {
    record_({.reason = "ScaledUpGroup",
             .message =
                 absl::StrCat("growing group ", group.name, " from ", request.prior_target, " to ",
                              request.prior_target + delta, " ", why, " (", NameOf(reason), ")"),
             .group = group.name,
             .nodes = delta,
             .scale_reason = reason});
    return cloud_.IncreaseSize(group.name, delta);
  });
  if (!sent.refusal.ok()) return sent;

  // A shrink that is still open will show in a target that this has raised.
  for (Request& open : store_.ledger().requests) {
    if (open.group == group.name && open.call != Call::kIncrease && sent.answer.ok())
      open.prior_target += delta;
  }
  if (sent.answer.ok() || cloudprovider::IsNoAnswer(sent.answer)) {
    registry_.Expect(group.name, delta);
    return sent;
  }
  const std::string error(sent.answer.message());
  registry_.FailGrowth(group.name, error, "cloudProviderError");
  Warn(request, "FailedToScaleUpGroup",
       absl::StrCat("group ", group.name, " refused to grow by ", delta,
                    " and is backed off: ", error));
  return sent;
}

void Resizer::NotePendingDeletes(const Request& request) {
  for (const auto& [node, id] : request.instances) {
    if (!id.empty()) registry_.NoteDelete(request.group, id, /*shown=*/false);
  }
}

// A call that could not be recorded is not made, and the next cycle tries again.
void Resizer::SendShrink(const Request& request, Shrink shrink,
                         absl::FunctionRef<absl::Status()> call) {
  const auto mark_deleting = [&](Ledger& ledger) {
    for (const auto& [node, id] : request.instances) {
      if (Ledger::Removal* removal = ledger.RemovalOf(node))
        removal->phase = Ledger::Removal::Phase::kDeleting;
    }
  };
  const Sent sent = Send(request, mark_deleting, call);
  if (!sent.refusal.ok()) return;
  shrink.error = std::string(sent.answer.message());
  NotePendingDeletes(request);
  for (const std::string& id : shrink.unregistered)
    registry_.NoteDelete(request.group, id, /*shown=*/false);
  shrinks_[request.group] = std::move(shrink);
  // What a prompt cloud shows at once frees quota for this very cycle.
  registry_.cache().ReadSize(request.group);
  if (ResolveShrink(Request(store_.ledger().requests.back()))) store_.ledger().requests.pop_back();
}

void Resizer::DeleteNodes(const std::string& group, const std::vector<const kube::Node*>& nodes) {
  Request request = RequestFor(group, Call::kDelete, -static_cast<int32_t>(nodes.size()));
  const std::map<std::string, std::string>& instance_of = registry_.Find(group)->instance_of;
  std::vector<cloudprovider::NodeRef> refs;
  for (const kube::Node* node : nodes) {
    Assert(store_.ledger().RemovalOf(node->meta.name) != nullptr,
           "only a node whose removal is in the ledger is deleted");
    refs.push_back(cloudprovider::RefTo(*node));
    const auto listed = instance_of.find(node->meta.name);
    // A group that goes whole may be larger, and its target then says enough.
    const bool named = listed != instance_of.end() && nodes.size() <= kMostNodesToDelete;
    request.instances[node->meta.name] = named ? listed->second : "";
  }
  SendShrink(request, {}, [&] { return cloud_.DeleteNodes(group, refs); });
}

void Resizer::DeleteUnregistered(const std::string& group,
                                 const std::vector<cloudprovider::Instance>& instances) {
  Shrink shrink;
  std::vector<cloudprovider::NodeRef> refs;
  for (const cloudprovider::Instance& instance : instances) {
    refs.push_back(cloudprovider::RefToInstance(instance));
    shrink.unregistered.push_back(instance.id);
  }
  SendShrink(RequestFor(group, Call::kDelete, -static_cast<int32_t>(refs.size())),
             std::move(shrink), [&] { return cloud_.DeleteNodes(group, refs); });
}

void Resizer::Decrease(const std::string& group, int32_t count) {
  SendShrink(RequestFor(group, Call::kDecrease, -count), {},
             [&] { return cloud_.DecreaseTargetSize(group, -count); });
}

}  // namespace plimsoll::autoscaler
