#include "autoscaler/control/loop.h"

#include <utility>

#include "autoscaler/control/cycle.h"

namespace plimsoll::autoscaler {
namespace {

// The wall clock has been set, if it is this far from where it would have got to by itself.
constexpr absl::Duration kLeastStep = absl::Seconds(2);

}  // namespace

Loop::Loop(Cluster& cluster, cloudprovider::CloudProvider& cloud, const Clock& clock,
           LoopOptions options, Live live)
    : context_(
          new Context{cluster, cloud, std::move(options), std::move(live), SteadyClock(clock)}) {}

Loop::~Loop() = default;

// Objects are dated by the wall clock, so the loop follows it. The ledger's times move along, and
// the waits that are in memory start again, so that a step shortens none.
void Loop::FollowWallClock() {
  const absl::Duration drift = context_->clock.Drift();
  if (absl::AbsDuration(drift) < kLeastStep) return;
  context_->clock.Step(drift);
  context_->store.ShiftTimes(drift);
  cycle_.reset();
}

absl::Status Loop::RunOnce() {
  FollowWallClock();
  if (cycle_ == nullptr) cycle_ = std::make_unique<Cycle>(*context_);
  return cycle_->Run();
}

absl::Status Loop::StandBy() {
  if (cycle_ != nullptr) context_->cluster.Steer({});
  cycle_.reset();
  return context_->live.dry_run ? absl::OkStatus() : context_->store.Follow();
}

void Loop::NoticePendingPod() {
  if (cycle_ != nullptr) cycle_->pacer().NoticePod(context_->clock.Now());
}

void Loop::NoticeNode() {
  if (cycle_ != nullptr && cycle_->AwaitsNodes()) cycle_->pacer().NoticeNode();
}

void Loop::Wake() {
  if (cycle_ != nullptr) cycle_->pacer().Wake();
}

absl::Time Loop::Due() const {
  return cycle_ == nullptr ? absl::InfinitePast() : cycle_->pacer().Due() + context_->clock.Drift();
}

const LoopStatus* Loop::status() const { return cycle_ == nullptr ? nullptr : cycle_->status(); }

}  // namespace plimsoll::autoscaler
