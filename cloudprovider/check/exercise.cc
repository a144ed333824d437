// Grows one group and puts it back. The machines are real, so where it is in doubt it changes
// nothing more, and reports what is left.
#include <algorithm>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/retry_delay.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/check/steps.h"
#include "cloudprovider/grpc/messages.h"
#include "cloudprovider/instance_ref.h"

namespace plimsoll::cloudprovider::check {
namespace {

using State = Instance::State;

// The least that shows whether a plugin heeds the delta.
constexpr int32_t kMostGrowth = 2;
// The least time that a target is given to follow a call that was answered.
constexpr absl::Duration kGrace = absl::Seconds(30);
// A read that takes this much longer beside IncreaseSize has waited for it.
constexpr absl::Duration kHeldUp = absl::Seconds(1);

struct Reading {
  int64_t Count(State state) const {
    return absl::c_count_if(instances,
                            [&](const auto& each) { return each.second.state == state; });
  }
  int64_t Live() const { return std::ssize(instances) - Count(State::kDeleting); }
  bool IsChanging() const { return Count(State::kCreating) + Count(State::kDeleting) > 0; }

  int32_t target = 0;
  std::map<std::string, Instance> instances;  // By ID.
};

// The instances of `a` that `b` lacks.
std::vector<std::string> Difference(const Reading& a, const Reading& b) {
  std::vector<std::string> ids;
  for (const auto& [id, instance] : a.instances) {
    if (!b.instances.contains(id)) ids.push_back(id);
  }
  return ids;
}

class Exerciser {
 public:
  Exerciser(Session& session, const Group& group, const ExerciseOptions& options)
      : session_(session), group_(group), options_(options), result_{.group = group.id} {}

  // `older` has every ID and name that something outside this run is known by.
  absl::Status Run(const absl::flat_hash_set<std::string>& older) {
    if (!Read()) return absl::OkStatus();
    if (absl::Status room = CheckRoom(); !room.ok()) return room;
    if (!WaitForRest()) return absl::OkStatus();
    if (absl::Status room = CheckRoom(); !room.ok()) return room;
    start_ = now_;
    result_.settle_time = options_.settle_time;
    result_.target_before = start_.target;

    Grow();
    // With no older machine, even a plugin that picks the wrong one can only pick ours.
    if (current_ && start_.target == 0 && Risen() > 1 && now_.Count(State::kCreating) > 1)
      Decrease(1);
    WaitForMachines();
    Delete(OurInstances(older));
    TakeBackTheRest();
    Conclude();
    return absl::OkStatus();
  }

 private:
  absl::Status CheckRoom() const {
    if (now_.target >= group_.min_size && now_.target < group_.max_size) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("group ", Quote(group_.id),
                                                   " has no room to grow and shrink: target ",
                                                   now_.target, ", ", SizesOf(group_)));
  }

  // Unless the instances account for the target, one that appears need not be ours.
  bool WaitForRest() {
    WaitUntil(options_.timeout, [&] { return !now_.IsChanging(); });
    if (!current_) return false;
    if (!now_.IsChanging() && std::ssize(now_.instances) == now_.target) return true;
    Found(Rpc::kIncreaseSize, Code::kGroupNotAtRest,
          absl::StrCat("target ", now_.target, ", instances ", now_.instances.size(), ", creating ",
                       now_.Count(State::kCreating), ", deleting ", now_.Count(State::kDeleting)));
    return false;
  }

  void Grow() {
    asked_ = std::min(kMostGrowth, group_.max_size - start_.target);
    if (asked_ < kMostGrowth) session_.Skipped(Rpc::kIncreaseSize, Gap::kRoomForOne);
    Mutation& call = Begin({Rpc::kIncreaseSize, asked_});
    const Exchange exchange = SendIncrease();
    const bool refused = Judge(exchange, call);
    increased_at_ = session_.clock().Now();
    const bool blocked = exchange.took > kUsualTimeout || absl::IsDeadlineExceeded(call.answer);
    if (blocked) Found(call.rpc, Code::kIncreaseBlocks, Took(exchange));

    const bool read = ReadBeforeAndAfterRefresh();
    target_lags_ = read && Risen() < asked_;
    if (read && !target_lags_ && call.answer.ok() && !blocked &&
        now_.Count(State::kRunning) == now_.target) {
      Found(Rpc::kNodes, Code::kRunningAtOnce);
    }
    const auto complete = [&] { return highest_rise_ >= asked_; };
    WaitUntil(refused ? Grace() : options_.timeout, complete);
    call.may_yet_act = !refused && (call.answer.ok() ? highest_rise_ <= 0 : !complete());
    JudgeGrowth(call, refused);
  }

  void JudgeGrowth(const Mutation& call, bool refused) {
    if (!current_ && !refused) return;
    if (refused && Risen() <= 0) {
      session_.Refused(call.rpc, group_.id, call.answer);
    } else if (refused) {
      Found(call.rpc, Risen() < asked_ ? Code::kFailedPartWay : Code::kFailedAfterEffect,
            absl::StrCat(Effect(call, start_.target), ", ", CodeAndMessage(call.answer)));
    } else if (call.answer.ok() && highest_rise_ != asked_) {
      Found(call.rpc, Code::kWrongIncrease, Effect(call, start_.target));
    } else if (call.answer.ok() && target_lags_) {
      Found(call.rpc, Code::kTargetLags, "after " + Rounded(*result_.lag.target));
    }
  }

  Exchange SendIncrease() {
    auto request = RequestFor<pb::NodeGroupIncreaseSizeRequest>(group_.id);
    request.set_delta(asked_);
    std::future<Exchange> pending =
        std::async(std::launch::async, [&] { return session_.Send(Rpc::kIncreaseSize, request); });
    if (pending.wait_for(absl::ToChronoMilliseconds(options_.overlap_after)) ==
        std::future_status::ready) {
      session_.Skipped(Rpc::kIncreaseSize, Gap::kIncreaseWasQuick);
      return pending.get();
    }
    const Exchange beside =
        session_.Send(Rpc::kTargetSize, RequestFor<pb::NodeGroupTargetSizeRequest>(group_.id));
    if (beside.took >= target_took_ + kHeldUp || absl::IsDeadlineExceeded(beside.reply.status())) {
      Found(Rpc::kIncreaseSize, Code::kCallsSerialised,
            absl::StrCat(NameOf(beside.rpc), " ", Took(beside)));
    }
    return pending.get();
  }

  bool ReadBeforeAndAfterRefresh() {
    const std::optional<int32_t> unrefreshed = ReadTarget(session_, group_.id);
    if (!Read()) return false;
    if (unrefreshed == start_.target && Risen() > 0)
      Found(Rpc::kTargetSize, Code::kStaleUntilRefresh);
    return true;
  }

  void WaitForMachines() {
    const bool listed = WaitUntil(options_.timeout, [&] { return now_.Live() >= now_.target; });
    if (!listed && current_ && Difference(now_, start_).empty()) {
      Found(Rpc::kNodes, Code::kNoInstances,
            absl::StrCat("target ", now_.target, ", instances ", now_.instances.size()));
    }
    if (result_.lag.target && result_.lag.instances > result_.lag.target) {
      Found(Rpc::kNodes, Code::kInstancesLag, "after " + Rounded(*result_.lag.instances));
    }
    WaitUntil(options_.timeout, [&] {
      return options_.interrupted() || absl::c_none_of(now_.instances, [](const auto& each) {
               return (each.second.state == State::kCreating || IsPlaceholder(each.first)) &&
                      !each.second.error;
             });
    });
  }

  // The new instances, if our one request is all that can explain them. Otherwise none.
  std::vector<std::string> OurInstances(const absl::flat_hash_set<std::string>& older) const {
    std::vector<std::string> ids = Difference(now_, start_);
    if (!current_ || SomeoneElseActed() || std::ssize(ids) > asked_ ||
        absl::c_any_of(ids, [&](const std::string& id) { return older.contains(id); })) {
      return {};
    }
    std::erase_if(ids,
                  [&](const auto& id) { return now_.instances.at(id).state == State::kDeleting; });
    // Each lowers the target. Below where it began, the cloud would give up an older machine.
    if (std::ssize(ids) > Risen() && start_.target > 0) return {};
    return ids;
  }

  bool SomeoneElseActed() const { return Risen() > asked_ || !Difference(start_, now_).empty(); }

  void Delete(const std::vector<std::string>& ids) {
    if (ids.empty()) return session_.Skipped(Rpc::kDeleteNodes, Gap::kNothingToDelete);
    const int32_t before = now_.target;
    Mutation& call = Begin({Rpc::kDeleteNodes, -static_cast<int32_t>(ids.size()), ids});
    auto request = RequestFor<pb::NodeGroupDeleteNodesRequest>(group_.id);
    for (const std::string& id : ids) {
      NodeRef node = RefToInstance({id});
      node.annotations[kMadeByCheckAnnotation] = "true";
      *request.add_nodes() = ToWire(node);
    }
    const bool refused = Judge(session_.Send(call.rpc, request), call);
    if (refused) session_.Refused(call.rpc, group_.id, call.answer);

    const auto going = [&] {
      return absl::c_all_of(ids, [&](const std::string& id) {
        return !now_.instances.contains(id) || now_.instances.at(id).state == State::kDeleting;
      });
    };
    const auto lowered = [&] { return now_.target <= target_once_deleted_; };
    deleted_at_ = session_.clock().Now();
    target_once_deleted_ = std::max(before + call.delta, 0);
    Read();
    if (!refused) WaitUntil(options_.timeout, going);
    if (!refused || going()) WaitUntil(target_lags_ ? options_.timeout : Grace(), lowered);
    // If the target follows later, a decrease on top of that would cost an older machine.
    if (!lowered() && start_.target > 0) may_decrease_ = false;
    if (refused) return;
    call.may_yet_act = !current_ || (!call.answer.ok() && !lowered());
    if (!call.answer.ok() || !current_) return;
    // Without states, a machine that is terminating looks like any other.
    if (lowered() && (listed_beyond_target_ || !going())) {
      Found(call.rpc, Code::kDeletedStaysListed,
            (going() ? "for " : "still, after ") + Rounded(session_.clock().Now() - *deleted_at_));
    } else if (!going()) {
      Found(call.rpc, Code::kNoEffect, Effect(call, before) + ", instances still listed");
    } else if (!lowered()) {
      Found(call.rpc, Code::kDeleteKeepsTarget, Effect(call, before));
    }
  }

  // Lowers the target only as far as no instance stands behind it, so that no machine need go.
  void TakeBackTheRest() {
    const auto is_decrease = [](const Mutation& each) {
      return each.rpc == Rpc::kDecreaseTargetSize;
    };
    const bool shrink_in_flight = absl::c_any_of(
        result_.mutations, [](const Mutation& each) { return each.may_yet_act && each.delta < 0; });
    const int64_t unmet = std::min<int64_t>(Risen(), now_.target - now_.Live());
    if (unmet > 0 && current_ && !SomeoneElseActed() && !shrink_in_flight && may_decrease_) {
      Decrease(static_cast<int32_t>(unmet));
    }
    if (absl::c_none_of(result_.mutations, is_decrease)) {
      session_.Skipped(Rpc::kDecreaseTargetSize, Gap::kDecreaseUnsafe);
    }
  }

  void Decrease(int32_t count) {
    const int32_t before = now_.target;
    Mutation& call = Begin({Rpc::kDecreaseTargetSize, -count});
    auto request = RequestFor<pb::NodeGroupDecreaseTargetSizeRequest>(group_.id);
    request.set_delta(call.delta);
    const bool refused = Judge(session_.Send(call.rpc, request), call);
    // A plugin may rightly refuse while it lists an instance for the whole target.
    const bool excused = now_.Live() >= before && !SaysNotImplemented(call.answer);
    if (refused && !excused) session_.Refused(call.rpc, group_.id, call.answer);

    Read();
    const bool lowered = !refused && WaitUntil(call.answer.ok() ? Grace() : options_.timeout,
                                               [&] { return now_.target < before; });
    may_decrease_ = lowered;
    call.may_yet_act = !refused && !lowered && !(call.answer.ok() && current_);
    if (call.answer.ok() && current_ && !lowered)
      Found(call.rpc, Code::kNoEffect, Effect(call, before));
  }

  void Conclude() {
    Read();
    WaitUntil(options_.timeout, [&] { return now_.Count(State::kDeleting) == 0; });
    if (current_) result_.target_after = now_.target;
    result_.extra_instances = Difference(now_, start_);
    result_.missing_instances = Difference(start_, now_);
    if (result_.SettleTimeCoversLag() == false) {
      Found(Rpc::kIncreaseSize, Code::kSettleTimeTooShort,
            absl::StrCat("lag ", Rounded(*result_.lag.Longest()), ", --cloud-settle-time ",
                         absl::FormatDuration(options_.settle_time)));
    }
    if (!result_.Restored()) Found(Rpc::kIncreaseSize, Code::kLeftOver);
    session_.report().exercise = std::move(result_);
  }

  // The reference lasts until the next mutation.
  Mutation& Begin(Mutation call) {
    options_.announce(call);
    return result_.mutations.emplace_back(std::move(call));
  }

  // Records the answer, and returns whether it was a refusal.
  bool Judge(const Exchange& exchange, Mutation& call) {
    call.answer = exchange.reply.status();
    pb::NodeGroupIncreaseSizeResponse reply;  // Every mutation's is empty.
    const bool unjudged = session_.Receive(exchange, group_.id, reply).has_value();
    if (unjudged && IsNoAnswer(call.answer)) session_.Refused(call.rpc, group_.id, call.answer);
    return !call.answer.ok() && !IsNoAnswer(call.answer);
  }

  // Refreshes and reads the group into `now_`, which a failure leaves as it was.
  bool Read() {
    current_ = false;
    pb::RefreshResponse refreshed;
    if (!session_.Ask(Rpc::kRefresh, "", pb::RefreshRequest(), refreshed)) return false;
    const absl::Time asked_at = session_.clock().Now();
    const std::optional<int32_t> target = ReadTarget(session_, group_.id);
    target_took_ = session_.clock().Now() - asked_at;
    const auto request = RequestFor<pb::NodeGroupNodesRequest>(group_.id);
    pb::NodeGroupNodesResponse reply;
    if (!target || !session_.Ask(Rpc::kNodes, group_.id, request, reply)) return false;

    Reading reading{*target};
    for (const pb::Instance& each : reply.instances()) {
      if (each.id().empty() || !reading.instances.emplace(each.id(), FromWire(each)).second) {
        Found(Rpc::kNodes, Code::kBadId, Quote(each.id()));
        return false;
      }
    }
    now_ = std::move(reading);
    if (increased_at_) Measure(asked_at);
    current_ = true;
    unreadable_ = false;
    return true;
  }

  // Notes what `now_`, which was asked for at `time`, is the first reading to show.
  void Measure(absl::Time time) {
    Lag& lag = result_.lag;
    // A call that the first reading shows has no lag, however long that reading took to get.
    const bool first =
        std::exchange(mutations_read_, result_.mutations.size()) != result_.mutations.size();
    if (deleted_at_ && now_.target <= target_once_deleted_) {
      if (!lag.deletion) lag.deletion = first ? absl::ZeroDuration() : time - *deleted_at_;
      listed_beyond_target_ |= now_.Live() > now_.target;
    }
    if (result_.mutations.size() > 1) return;  // The group is being shrunk.

    const absl::Duration since = first ? absl::ZeroDuration() : time - *increased_at_;
    if (Risen() < highest_rise_ && !std::exchange(fell_back_, true)) {
      Found(Rpc::kTargetSize, Code::kTargetFallsBack,
            absl::StrCat("target ", start_.target + highest_rise_, " -> ", now_.target, " after ",
                         Rounded(since)));
    }
    if (!lag.target && Risen() >= asked_) {
      lag.target = since;
      if (highest_rise_ > 0)
        Found(Rpc::kIncreaseSize, Code::kTargetRisesInSteps, "whole after " + Rounded(since));
    }
    highest_rise_ = std::max(highest_rise_, Risen());

    const std::vector<std::string> added = Difference(now_, start_);
    if (!lag.instances && std::ssize(added) >= asked_) lag.instances = since;
    for (const std::string& id : added) {
      if (IsPlaceholder(id)) session_.Found(Rpc::kNodes, Code::kPlaceholderInstance, id);
      if (now_.instances.at(id).state == State::kUnspecified)
        session_.Found(Rpc::kNodes, Code::kStateUnspecified, id);
    }
  }

  // Reads the group until `done` holds of a current reading, or for `patience`.
  bool WaitUntil(absl::Duration patience, absl::FunctionRef<bool()> done) {
    Clock& clock = session_.clock();
    const absl::Time deadline = clock.Now() + patience;
    RetryDelay delay(absl::Milliseconds(250), absl::Seconds(5));
    while (!current_ || !done()) {
      const absl::Duration pause = delay.Next();
      // One whole wait without a reading is enough: later ones try once.
      if (unreadable_ && Read()) continue;
      if (unreadable_ || clock.Now() >= deadline) {
        unreadable_ = !current_;
        return false;
      }
      clock.SleepUntil(std::min(clock.Now() + pause, deadline));
      Read();
    }
    return true;
  }

  absl::Duration Grace() const {
    return std::min(std::max(kGrace, options_.settle_time), options_.timeout);
  }
  int32_t Risen() const { return now_.target - start_.target; }

  std::string Effect(const Mutation& call, int32_t before) const {
    return absl::StrCat("delta ", call.delta, ", target ", before, " -> ", now_.target);
  }

  void Found(Rpc rpc, Code code, const std::string& seen = "") {
    session_.Found(rpc, code, group_.id, seen);
  }

  Session& session_;
  const Group& group_;
  const ExerciseOptions& options_;
  Exercise result_;

  Reading start_;
  Reading now_;
  bool current_ = false;     // Whether the last attempt to read `now_` succeeded.
  bool unreadable_ = false;  // Whether the last wait ended without a reading.
  absl::Duration target_took_;
  int32_t asked_ = 0;
  bool target_lags_ = false;
  bool may_decrease_ = true;

  std::optional<absl::Time> increased_at_;  // Both are when the call was answered.
  std::optional<absl::Time> deleted_at_;
  size_t mutations_read_ = 0;  // How many had been sent at the last reading.
  int32_t highest_rise_ = 0;
  int32_t target_once_deleted_ = 0;
  bool fell_back_ = false;
  bool listed_beyond_target_ = false;
};

}  // namespace

absl::Status GrowAndShrink(Session& session, const Group& group, const Survey& survey,
                           const std::vector<kube::Node>& nodes, const ExerciseOptions& options) {
  absl::flat_hash_set<std::string> older;
  for (const auto& [id, index] : survey.group_by_instance) older.insert(id);
  for (const kube::Node& node : nodes) older.insert({node.provider_id, node.meta.name});
  session.Persist();
  return Exerciser(session, group, options).Run(older);
}

}  // namespace plimsoll::cloudprovider::check
