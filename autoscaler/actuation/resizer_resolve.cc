// What the cloud must show for a request to end.
#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/actuation/resizer.h"

namespace plimsoll::autoscaler {
namespace {

using Answer = Ledger::Request::Answer;
using Call = Ledger::Request::Call;
using Phase = Ledger::Removal::Phase;

bool TargetShows(const Ledger::Request& request, const GroupRegistry::Group& group) {
  const int32_t expected = request.prior_target + request.delta;
  return request.delta > 0 ? group.reading().target >= expected
                           : group.reading().target <= expected;
}

// Only a reading from after the wait says that nothing came of it.
bool HasExpired(const Ledger::Request& request, const GroupRegistry::Group* group, absl::Time now) {
  const bool listed = group != nullptr && group->provider->IsListed();
  return (listed ? group->provider->read_at : now) >= request.expires;
}

// A provider that lists terminating machines as if they ran makes the target's rise look met
// already. The nodes are on their way all the same, for as long as any may take.
bool IsHiddenByTerminating(const Ledger::Request& request, const GroupRegistry::Group& group,
                           absl::Time now) {
  return TargetShows(request, group) && request.prior_size > request.prior_target &&
         std::ssize(group.reading().instances) > request.prior_target &&
         now - request.sent < group.options.max_provision_time;
}

// Likewise, when something else lowers such a provider's target, it may have given up a machine
// that runs and not a unit that is still to be filled. So the request lasts while any may come.
bool MayYetBeFilled(const Ledger::Request& request, const GroupRegistry::Group& group,
                    int32_t unshown, absl::Time now) {
  // One that shows in part is of a plugin that starts only so many at once.
  const bool accepted =
      request.shown == request.delta || (request.shown == 0 && request.answer == Answer::kOk);
  // A list that lags shows them as running, and is then longer than the target.
  const std::vector<cloudprovider::Instance>& instances = group.reading().instances;
  const bool may_hide = std::ssize(instances) > group.reading().target ||
                        absl::c_any_of(instances, [](const cloudprovider::Instance& instance) {
                          return instance.state == cloudprovider::Instance::State::kUnspecified;
                        });
  return accepted && !group.spec.members.empty() &&
         (group.spec.upcoming > 0 || (may_hide && unshown > 0 && !TargetShows(request, group))) &&
         now - request.sent < group.options.max_provision_time;
}

// How many more machines are listed than the target keeps, but for those known to be deleted. It
// shows a delete whose prior target was stale, or has been raised again since.
int64_t Surplus(const GroupRegistry::Group& group,
                const absl::flat_hash_set<std::string_view>& live, const Ledger& ledger) {
  const int64_t deleted = absl::c_count_if(ledger.removals, [&](const Ledger::Removal& removal) {
    const auto id = group.instance_of.find(removal.node);
    return removal.phase == Phase::kDeleted && id != group.instance_of.end() &&
           live.contains(id->second);
  });
  return std::ssize(live) - deleted - group.reading().target;
}

// Machines that are `terminating` have left the target, and still count in the group's size.
void Lower(Ledger::Request& request, int32_t count, int32_t terminating = 0) {
  request.prior_target -= count;
  if (request.prior_size) *request.prior_size -= count - terminating;
}

int32_t CountListed(const GroupRegistry::Group* group, const std::set<std::string>& ids) {
  if (group == nullptr) return 0;
  return static_cast<int32_t>(absl::c_count_if(
      group->reading().instances,
      [&](const cloudprovider::Instance& instance) { return ids.contains(instance.id); }));
}

}  // namespace

// An increase is shown as far as the group's size has risen from what it was charged before. That
// is judged afresh by each reading, since a provider may show a write and then an older value.
int32_t Resizer::Unshown(Request& request, const Group* group) const {
  if (group == nullptr || !group->provider->has_target) return request.delta;
  const int32_t in_target =
      std::clamp(group->reading().target - request.prior_target, 0, request.delta);
  if (!request.prior_size) request.prior_size = group->size() - in_target;
  const int32_t shown = std::clamp(group->size() - *request.prior_size, 0, request.delta);

  // Machines that leave can hide those that come, so any that comes counts as progress.
  const absl::Duration settle_time = registry_.health().cloud_settle_time;
  const int32_t most =
      request.answer == Answer::kNotYet ? std::min(shown, in_target) : std::max(shown, in_target);
  const bool moved =
      most > request.shown ||
      (shown < request.delta && group->last_arrival > request.progressed &&
       clock_.Now() - request.sent < group->options.max_provision_time * request.delta);
  if (moved) {
    request.shown = std::max(request.shown, most);
    request.progressed = clock_.Now();
    request.expires = std::max(request.expires, request.progressed + settle_time);
  }
  if (request.answer != Answer::kNotYet) return request.delta - shown;

  // A reading that goes back to before the group shrank looks just like this request, and a call
  // with no answer may land long after that has passed. So after a shrink, it must go on showing.
  const bool whole = shown == request.delta && in_target == request.delta;
  if (!whole && request.shown == request.delta) request.shown = std::min(shown, in_target);
  if (whole && (group->last_shrink < request.sent - settle_time ||
                group->provider->read_at - request.progressed >= settle_time)) {
    request.answer = Answer::kOk;
    request.expires = request.progressed + settle_time;
  }
  return request.delta - shown;
}

bool Resizer::IsAwaited(const Request& request, const Group& group) const {
  const absl::Time now = clock_.Now();
  if (request.answer == Answer::kError || now - request.sent >= group.options.max_provision_time)
    return false;
  const absl::Time looked = group.provider->fault().ok() ? group.provider->read_at : now;
  return looked - request.progressed < registry_.health().cloud_settle_time ||
         IsHiddenByTerminating(request, group, now);
}

// Each replica may have a plugin of its own, and some grow a group by writing their cached target
// plus the delta. One that has not seen another's increase would then shrink the group.
bool Resizer::MayBeOverwritten(const Request& request, const Group& group) const {
  return request.sent < began_ && request.answer == Answer::kOk && !TargetShows(request, group) &&
         clock_.Now() - request.sent < registry_.health().cloud_settle_time;
}

bool Resizer::HasEnded(const Request& request, const Group* group, int32_t unshown) const {
  const absl::Time now = clock_.Now();
  if (group == nullptr || !group->provider->has_target) return HasExpired(request, group, now);
  // Nodes, unlike a provider's answers, do not go back to an earlier state.
  const auto came = absl::c_count_if(
      group->members_created, [&](absl::Time created) { return created > request.newest_node; });
  const bool registered = group->ready_members >= *request.prior_size + request.delta ||
                          came >= request.prior_upcoming + request.delta;
  if (registered && TargetShows(request, *group)) return true;
  return HasExpired(request, group, now) && !MayYetBeFilled(request, *group, unshown, now) &&
         (unshown == 0 || !IsHiddenByTerminating(request, *group, now));
}

void Resizer::NoteShortfall(const Request& request, const Group& group, int32_t unshown) {
  if (unshown == 0 || request.shown == request.delta) return;
  if (request.answer == Answer::kNotYet) {
    Warn(request, "FailedToScaleUpGroup",
         absl::StrCat("group ", request.group, " grew by ", request.shown, " of ", request.delta,
                      ", and its request has expired"));
  }
  // Some plugins start one machine whatever they are asked for. Asking for no more than they give
  // spares each call the wait.
  if (request.answer == Answer::kOk && request.shown > 0 && group.missing() > 0) {
    call_limits_[request.group] = {request.shown, clock_.Now() + registry_.health().backoff.reset};
    registry_.Expect(request.group, -std::min(unshown, group.missing()));
  }
}

void Resizer::ResolveIncreases() {
  std::vector<Request>& requests = store_.ledger().requests;
  const bool adopted = std::exchange(adoptions_seen_, store_.adoptions()) != store_.adoptions();
  std::map<std::string, GroupRegistry::Requested> by_group;
  for (auto request = requests.begin(); request != requests.end();) {
    const Group* group = registry_.Find(request->group);
    if (request->call != Call::kIncrease) {
      by_group[request->group].unanswered |= request->answer == Answer::kNotYet;
      ++request;
      continue;
    }
    // While no process watched, machines may have been coming one by one.
    if (adopted && request->shown > 0 && request->shown < request->delta)
      request->expires =
          std::max(request->expires, clock_.Now() + registry_.health().cloud_settle_time);
    const int32_t unshown = Unshown(*request, group);
    if (HasEnded(*request, group, unshown)) {
      if (group != nullptr) NoteShortfall(*request, *group, unshown);
      // Later requests counted on these nodes.
      for (auto later = request + 1; later != requests.end(); ++later) {
        if (later->group != request->group) continue;
        // A shrink began from the target as it was read, with all of this that had shown.
        Lower(*later, later->call == Call::kIncrease
                          ? unshown
                          : std::min(unshown, request->delta - request->shown));
        later->prior_upcoming = std::max(later->prior_upcoming - unshown, 0);
      }
      request = requests.erase(request);
      continue;
    }
    GroupRegistry::Requested& requested = by_group[request->group];
    requested.unshown += unshown;
    if (group != nullptr && IsAwaited(*request, *group)) {
      requested.awaited += unshown;
      requested.in_time += request->delta;
    }
    requested.unanswered |= request->answer == Answer::kNotYet ||
                            (group != nullptr && MayBeOverwritten(*request, *group));
    if (unshown > 0)
      requested.like = {.meta = {.labels = request->labels}, .capacity = request->capacity};
    ++request;
  }
  registry_.SetRequested(std::move(by_group));
}

void Resizer::ResolveShrinks() {
  std::vector<Request>& requests = store_.ledger().requests;
  for (const Request& request : requests) {
    // An earlier process may have sent it.
    if (request.call == Call::kDelete && shrinks_.try_emplace(request.group).second)
      NotePendingDeletes(request);
  }
  for (size_t i = 0; i < requests.size();) {
    if (requests[i].call != Call::kIncrease && ResolveShrink(Request(requests[i]))) {
      requests.erase(requests.begin() + static_cast<ptrdiff_t>(i));
    } else {
      ++i;
    }
  }
}

bool Resizer::ResolveShrink(const Request& request) {
  const Group* group = registry_.Find(request.group);
  if (group == nullptr || !group->provider->IsListed()) {
    if (!HasExpired(request, group, clock_.Now())) return false;
    FinishShrink(request, {}, /*target_fell=*/true);
    return true;
  }
  const bool expired = HasExpired(request, group, clock_.Now());
  if (!expired && group->provider->read_at < request.progressed) return false;
  // A reading that goes back to before an increase looks just like this request.
  const bool may_go_back = absl::c_any_of(store_.ledger().requests, [&](const Request& other) {
    return other.group == request.group && other.call == Call::kIncrease;
  });
  if (!expired && may_go_back && request.answer != Answer::kOk &&
      group->provider->read_at - request.sent < registry_.health().cloud_settle_time)
    return false;

  absl::flat_hash_set<std::string_view> live;
  for (const cloudprovider::Instance& instance : group->reading().instances) {
    if (instance.state != cloudprovider::Instance::State::kDeleting) live.insert(instance.id);
  }
  // Machines that were lost meanwhile lower the target too, so after an error or no answer the
  // list has until the end of the wait to say which went.
  const bool target_fell =
      TargetShows(request, *group) || (expired && request.call == Call::kDelete &&
                                       Surplus(*group, live, store_.ledger()) >= -request.delta);
  const bool target_suffices = target_fell && (request.answer == Answer::kOk || expired);
  std::set<std::string> staying;
  for (const auto& [node, id] : request.instances) {
    if (!target_suffices && (id.empty() ? !target_fell : live.contains(id))) staying.insert(node);
  }
  for (const std::string& id : shrinks_[request.group].unregistered) {
    if (!target_suffices && live.contains(id)) staying.insert(id);
  }
  if (!expired && !(staying.empty() && target_fell)) return false;
  FinishShrink(request, staying, target_fell || group->reading().target < request.prior_target);
  return true;
}

// `staying` has the names of the nodes, or the IDs of the instances, that did not go.
void Resizer::FinishShrink(const Request& request, const std::set<std::string>& staying,
                           bool target_fell) {
  const Shrink shrink = std::move(shrinks_[request.group]);
  shrinks_.erase(request.group);
  std::set<std::string> ids;
  const auto note = [&](const std::string& name, const std::string& id) {
    if (id.empty()) return;
    ids.insert(id);
    registry_.NoteDelete(request.group, id,
                         staying.contains(name) ? std::nullopt : std::optional(true));
  };
  for (const std::string& id : shrink.unregistered) note(id, id);
  bool of_nodes = false;
  for (const auto& [node, id] : request.instances) {
    note(node, id);
    Ledger::Removal* removal = store_.ledger().RemovalOf(node);
    if (removal == nullptr) continue;
    of_nodes = true;
    removal->phase = staying.contains(node) ? Phase::kUndoing : Phase::kDeleted;
    removal->since = clock_.Now();
  }

  if (staying.empty() && target_fell) {
    // An increase that had shown in full must not look short for what was taken away since.
    for (Request& increase : store_.ledger().requests) {
      if (increase.group == request.group && increase.call == Call::kIncrease &&
          increase.shown == increase.delta && increase.sent <= request.sent)
        Lower(increase, -request.delta,
              std::min(CountListed(registry_.Find(request.group), ids), -request.delta));
    }
    return;
  }
  const std::string why = !shrink.error.empty() ? shrink.error
                          : staying.empty() && request.call == Call::kDelete
                              ? "its target did not fall, so the cloud may make the nodes again"
                              : "the request had no effect";
  registry_.FailShrinking(request.group, why);
  if (request.call == Call::kDecrease) {
    Warn(request, "FailedToRevertScaleUp",
         absl::StrCat("the target of group ", request.group, " did not fall as asked: ", why));
  } else {
    Warn(request, of_nodes ? "ScaleDownFailed" : "DeleteUnregisteredFailed",
         absl::StrCat("deleting from group ", request.group, " went wrong: ", why));
  }
}

}  // namespace plimsoll::autoscaler
