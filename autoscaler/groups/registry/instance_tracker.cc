#include "autoscaler/groups/registry/instance_tracker.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "autoscaler/groups/registry/health.h"
#include "autoscaler/groups/registry/instance_id.h"

namespace plimsoll::autoscaler {
namespace {

constexpr absl::Duration kTimeToDropFailed = absl::Minutes(15);

using cloudprovider::Instance;

int32_t Capped(int64_t count) {
  return static_cast<int32_t>(std::min<int64_t>(count, std::numeric_limits<int32_t>::max() / 2));
}

}  // namespace

struct InstanceTracker::Counts {
  int64_t live = 0;  // Not being deleted: those that the target accounts for.
  int64_t live_registered = 0;
  int64_t perhaps_deleted = 0;  // Of those, the ones with no state that a pending delete names.
  // The rest have no Node.
  int64_t unregistered = 0;
  int64_t hopeless = 0;  // Live, but failed or about to be deleted.
  int64_t booting = 0;
  int64_t lost_node = 0;  // Live, but it once had a Node.
  int64_t lost_node_and_stateless = 0;
};

// `listed` is null for an instance that has no ID yet, and which can therefore be neither
// followed nor deleted.
void InstanceTracker::Count(const Instance& instance, const Listed* listed, bool registered,
                            Counts& counts, absl::Time now) {
  auto deleted = deletes_.find(instance.id);
  // A stale reading, or another machine's end, can pass for the effect of a call that failed.
  if (deleted != deletes_.end() && deleted->second.shown) {
    const absl::Duration stayed = now - deleted->second.noted;
    const bool failed = instance.error && instance.state == Instance::State::kCreating;
    const bool never_registered = !registered && listed != nullptr && !listed->had_node;
    if (failed ? stayed > kTimeToDropFailed : never_registered && stayed > kLongestTermination)
      deletes_.erase(std::exchange(deleted, deletes_.end()));
  }

  if (deleted != deletes_.end()) deleted->second.last_listed = now;
  if (!registered) ++counts.unregistered;
  if (instance.state == Instance::State::kDeleting ||
      (deleted != deletes_.end() && deleted->second.shown)) {
    return;
  }
  ++counts.live;
  if (registered) {
    ++counts.live_registered;
    if (deleted != deletes_.end() && instance.state == Instance::State::kUnspecified)
      ++counts.perhaps_deleted;
    return;
  }
  const bool creating = instance.state == Instance::State::kCreating;
  const bool booting = creating || (listed != nullptr && listed->launched);
  const bool hopeless = instance.error || deleted != deletes_.end();
  if (hopeless) ++counts.hopeless;
  if (listed != nullptr && listed->had_node) {
    ++counts.lost_node;
    if (instance.state == Instance::State::kUnspecified) ++counts.lost_node_and_stateless;
  }
  if (booting && !hopeless) ++counts.booting;
  if (listed == nullptr || deleted != deletes_.end()) return;
  if (instance.error && creating) {
    failed_.push_back(instance);
  } else {
    waiting_.push_back({instance, listed->since, booting});
  }
}

void InstanceTracker::Update(const GroupReading& reading, const Membership& members,
                             const FormerMembers& former, int64_t deleted_nodes, absl::Time now) {
  failed_.clear();
  waiting_.clear();
  Counts counts;
  bool ids_have_matched = false;
  absl::flat_hash_map<std::string, Listed> listed(reading.instances.size());
  for (size_t i = 0; i < reading.instances.size(); ++i) {
    const Instance& instance = reading.instances[i];
    const bool registered = members.node_of[i] != nullptr;
    const auto before = listed_.find(instance.id);
    const bool is_new = before == listed_.end();
    if (is_new && updated_) last_arrival_ = now;
    Listed seen = {absl::InfiniteFuture()};
    if (!registered) {
      seen.since = is_new ? now : std::min(before->second.since, now);
      seen.had_node = former.HadNode(instance.id);
      ids_have_matched = ids_have_matched || seen.had_node;
      seen.launched = !seen.had_node && (is_new ? updated_ : before->second.launched);
    }
    if (IsNameless(instance.id)) {
      listed[instance.id] = seen;
      Count(instance, nullptr, registered, counts, now);
    } else if (listed.try_emplace(instance.id, seen).second) {
      Count(instance, &seen, registered, counts, now);
    } else {
      ++counts.unregistered;  // It may be a machine of its own, but nothing is expected of it.
    }
  }
  listed_ = std::move(listed);
  updated_ = reading.has_instances;

  const int64_t target = reading.target;
  const int64_t nodes = std::ssize(members.nodes);
  // With no ID in common, any instance may be any of the Nodes. Not so if a list has only dropped
  // them, or has yet to show them beside machines whose own Nodes have gone.
  const bool unmatched =
      nodes > 0 && members.matched == 0 && !ids_have_matched &&
      std::none_of(members.nodes.begin(), members.nodes.end(),
                   [&](const kube::Node* node) { return former.Find(*node) != nullptr; });
  // A deleted node that lingers must not stand in for one that is really coming.
  const int64_t arrived = unmatched ? nodes - deleted_nodes : counts.live_registered;
  // A machine that is outside the target must not stand in for a unit that is still to be filled.
  const int64_t perhaps_terminating =
      counts.perhaps_deleted +
      (counts.live > target ? counts.lost_node : counts.lost_node_and_stateless);
  const int64_t unfilled = std::max<int64_t>(target - counts.live + perhaps_terminating, 0);
  const int64_t extra = unmatched
                            ? std::max({target - arrived, counts.unregistered - nodes, int64_t{0}})
                            : counts.unregistered + unfilled;
  // Some plugins list powered-off machines as running, so one that says it is running is awaited
  // only as far as the target has room for it.
  const int64_t upcoming =
      std::min(std::max(target - arrived - counts.hopeless, counts.booting), extra);
  unregistered_ = {Capped(upcoming), Capped(extra - upcoming)};

  // While a member has no instance, any instance could be that member.
  if (members.matched < nodes) waiting_.clear();
  const auto expected = [](const Waiting& waiting) { return !waiting.instance.error; };
  if (std::count_if(waiting_.begin(), waiting_.end(), expected) > upcoming) {
    std::erase_if(waiting_,
                  [&](const Waiting& waiting) { return expected(waiting) && !waiting.booting; });
  }
  AgeUnfilled(upcoming - std::count_if(waiting_.begin(), waiting_.end(), expected), now);
}

// Each unit keeps its own age, so that a trickle of machines does not hide that the rest are late.
void InstanceTracker::AgeUnfilled(int64_t count, absl::Time now) {
  int64_t change = std::max<int64_t>(count, 0);
  for (const auto& [since, units] : unfilled_) change -= units;
  if (change > 0) unfilled_.emplace_back(now, change);
  while (change < 0) {
    const int64_t filled = std::min(-change, unfilled_.front().second);
    change += filled;
    unfilled_.front().second -= filled;
    if (unfilled_.front().second == 0) unfilled_.pop_front();
  }
}

InstanceTracker::Overdue InstanceTracker::FindOverdue(absl::Time asked_before) const {
  Overdue overdue = {.failed = failed_};
  for (const auto& [since, units] : unfilled_) {
    if (since <= asked_before) overdue.unfilled += static_cast<int32_t>(units);
  }
  overdue.upcoming = overdue.unfilled;
  for (const Waiting& waiting : waiting_) {
    if (waiting.since > asked_before) continue;
    overdue.late.push_back(waiting.instance);
    if (!waiting.instance.error) ++overdue.upcoming;
  }
  overdue.upcoming = std::min(overdue.upcoming, unregistered_.upcoming);
  return overdue;
}

void InstanceTracker::NoteDelete(const std::string& id, bool shown, absl::Time now) {
  if (shown && IsPlaceholder(id)) return UndoDelete(id);
  deletes_[id] = {shown, now};
}

void InstanceTracker::ForgetDeletes(absl::Time unlisted_since) {
  std::erase_if(deletes_, [&](const auto& entry) {
    return entry.second.last_listed < unlisted_since && !listed_.contains(entry.first);
  });
}

}  // namespace plimsoll::autoscaler
