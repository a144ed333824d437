#include "autoscaler/quotastatus/policy_status.h"

#include <utility>

#include "absl/time/clock.h"
#include "autoscaler/quotastatus/quota_wire.h"
#include "base/lookup.h"
#include "kube/conditions.h"
#include "spdlog/spdlog.h"

namespace plimsoll::autoscaler {

PolicyStatusWriter::PolicyStatusWriter(kube::Client& client)
    : client_(client), thread_([this] { Run(); }) {}

PolicyStatusWriter::~PolicyStatusWriter() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (sending_) client_.Cancel(kube::Lane::kStatus);
  }
  wake_.notify_one();
  thread_.join();
}

void PolicyStatusWriter::Publish(const std::vector<RollStatus>& rolls) {
  const std::lock_guard lock(mutex_);
  const std::map<std::string, Status> sent = std::exchange(sent_, {});
  due_.clear();
  for (const RollStatus& roll : rolls) {
    if (roll.policy.uid.empty()) continue;
    const Status stored = FindOr(sent, roll.policy.uid, roll.stored);
    Status wanted = roll.now;
    wanted.conditions = stored.conditions;
    for (const kube::Condition& condition : roll.now.conditions)
      SetCondition(condition, absl::Now(), wanted.conditions);
    if (wanted != stored) due_[roll.policy.uid] = {roll.policy, std::move(wanted)};
  }
  wake_.notify_one();
}

void PolicyStatusWriter::Run() {
  std::string last_error;
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || !due_.empty(); });
    if (stopping_) return;
    const auto next = due_.upper_bound(last_sent_);
    const Write write = std::move(due_.extract(next == due_.end() ? due_.begin() : next).mapped());
    last_sent_ = write.policy.uid;
    sent_[last_sent_] = write.status;
    sending_ = true;
    lock.unlock();
    const absl::Status outcome = client_.Send(StatusPatch(write.policy, write.status)).status();
    lock.lock();
    sending_ = false;
    if (!outcome.ok()) sent_.erase(last_sent_);
    // NotFound is a policy that was just deleted.
    if (outcome.ok() || absl::IsNotFound(outcome) || stopping_) continue;
    const std::string code = absl::StatusCodeToString(outcome.code());
    if (std::exchange(last_error, code) != code)
      spdlog::warn("Cannot write a DisruptionPolicy's status, and will try again: {}",
                   std::string(outcome.message()));
  }
}

}  // namespace plimsoll::autoscaler
