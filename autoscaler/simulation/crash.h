// The autoscaler's process dying in the middle of a loop.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "autoscaler/actuation/cluster.h"
#include "autoscaler/simulation/random.h"

namespace plimsoll::autoscaler::simulation {

// Stands between the loop and all that it calls. From the crash on, calls fail with no effect.
class Crash {
 public:
  enum class Call : uint8_t { kRead, kClusterWrite, kLedgerWrite, kCloudWrite };

  // `before_answer` runs between a call's effect and its answer, and is where a process freezes.
  Crash(Random& random, std::function<void(Call)> before_answer)
      : random_(random), before_answer_(std::move(before_answer)) {}

  // Draws whether this loop crashes, and where.
  void BeginLoop(bool may_crash) {
    const uint64_t usual_calls = std::max(std::exchange(calls_, 0), kFewestCalls);
    doomed_ = may_crash && random_.Restarts();
    if (!doomed_) return;
    // Most calls are reads, but it is between two writes that a crash does harm.
    among_writes_ = random_.Below(4) != 0;
    after_effect_ = random_.Below(2) != 0;
    calls_left_ = random_.Below(among_writes_ ? 2 << random_.Below(4) : usual_calls + 1);
  }

  // Whether the loop that began last ends in a restart. One that makes too few calls to reach its
  // point of failure dies after the last.
  bool doomed() const { return doomed_; }
  bool dead() const { return dead_; }

  template <typename Function>
  auto Make(Call kind, Function call) -> decltype(call()) {
    ++calls_;
    if (dead_) return Failure();
    if (!doomed_ || (among_writes_ && kind == Call::kRead) || calls_left_-- > 0) {
      auto answer = call();
      before_answer_(kind);
      return answer;
    }
    if (after_effect_) call().IgnoreError();
    dead_ = true;
    return Failure();
  }

  static absl::Status Failure() { return absl::CancelledError("the autoscaler has crashed"); }

 private:
  static constexpr uint64_t kFewestCalls = 8;

  Random& random_;
  std::function<void(Call)> before_answer_;
  uint64_t calls_ = 0;
  uint64_t calls_left_ = 0;
  bool doomed_ = false;
  bool among_writes_ = false;
  bool after_effect_ = false;
  bool dead_ = false;
};

class CrashingCluster final : public Cluster {
 public:
  CrashingCluster(Cluster& cluster, Crash& crash) : cluster_(cluster), crash_(crash) {}

  Observation Observe() override {
    Observation seen = cluster_.Observe();
    if (crash_.dead()) seen.fresh = Crash::Failure();
    return seen;
  }
  absl::Status EditNode(const std::string& name, const NodeEdit& edit) override {
    return crash_.Make(Crash::Call::kClusterWrite, [&] { return cluster_.EditNode(name, edit); });
  }
  absl::Status Evict(const kube::Pod& pod, int64_t grace_seconds) override {
    return crash_.Make(Crash::Call::kClusterWrite,
                       [&] { return cluster_.Evict(pod, grace_seconds); });
  }
  absl::Status Nominate(const kube::Pod& pod, const std::string& node) override {
    return crash_.Make(Crash::Call::kClusterWrite, [&] { return cluster_.Nominate(pod, node); });
  }
  void Steer(const std::vector<Nomination>& nominations) override {
    if (!crash_.dead()) cluster_.Steer(nominations);
  }
  absl::Status UpdateStatus(const StatusUpdate& object) override {
    return crash_.Make(Crash::Call::kClusterWrite, [&] { return cluster_.UpdateStatus(object); });
  }
  absl::StatusOr<std::string> ReadLedger() override {
    return crash_.Make(Crash::Call::kRead, [&] { return cluster_.ReadLedger(); });
  }
  absl::Status WriteLedger(const std::string& expected, const std::string& text) override {
    return crash_.Make(Crash::Call::kLedgerWrite,
                       [&] { return cluster_.WriteLedger(expected, text); });
  }
  absl::Status CheckLeading() override {
    return crash_.dead() ? Crash::Failure() : cluster_.CheckLeading();
  }
  void Record(Event event) override {
    if (!crash_.dead()) cluster_.Record(std::move(event));
  }

 private:
  Cluster& cluster_;
  Crash& crash_;
};

}  // namespace plimsoll::autoscaler::simulation
