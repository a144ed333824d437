// What Simulate is made of, for those who want to watch it step by step.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "autoscaler/control/loop.h"
#include "autoscaler/simulation/faulty_cloud.h"
#include "autoscaler/simulation/faulty_cluster.h"
#include "autoscaler/simulation/recorder.h"
#include "autoscaler/simulation/simulate.h"
#include "autoscaler/simulation/simulated_nodes.h"
#include "autoscaler/simulation/virtual_clock.h"

namespace plimsoll::autoscaler::simulation {

// Time moves in whole seconds, from one thing that is due to the next.
class Simulation {
 public:
  struct Hooks {
    std::function<void(const Simulation&, const Effect&)> after_effect;
    // After anything but the autoscaler may have changed the cloud, time itself included.
    std::function<void(const Simulation&)> after_change;
    // The loop's events, the scenario's, and the error of each cycle that has one.
    std::function<void(const Simulation&, const Event&)> on_event;
    // Each makes what the loop sees in place of its argument.
    std::function<std::unique_ptr<Cluster>(Cluster&)> wrap_cluster;
    std::function<std::unique_ptr<cloudprovider::CloudProvider>(cloudprovider::CloudProvider&)>
        wrap_cloud;
  };

  static absl::StatusOr<std::unique_ptr<Simulation>> Create(kube::Manifests manifests,
                                                            SimulationOptions options,
                                                            Hooks hooks = {}, Habits habits = {});

  // Moves to the next moment at which anything is due, and does it. False once time is up.
  bool Step();
  // Replaces the loop with one that remembers nothing.
  void Restart();
  SimulationResult Finish() &&;

  // Sets the autoscaler's wall clock this far from the true time, which the cluster and cloud keep.
  void SetClockError(absl::Duration error);
  // Puts back the ledger of that many writes ago, or with 0 wipes it. Nothing could repair the loss
  // of the only copy, so this waits for a cycle to end, and the process then lives through the
  // next.
  void LoseLedger(size_t writes) { ledger_loss_ = writes; }
  void SetHabits(const std::string& group, const cloudprovider::GroupHabits& habits) {
    simulated_nodes_.SetHabits(group, habits);
  }
  cloudprovider::SimulatedCloud& mutable_cloud() { return simulated_nodes_.cloud(); }

  absl::Time Now() const { return clock_.Now(); }
  absl::Duration Elapsed() const { return Now() - start_; }
  absl::Duration duration() const { return scenario_.duration; }
  // When the scenario last applied objects, which may have changed a limit.
  absl::Time last_applied() const { return last_applied_; }
  const MemoryCluster& cluster() const { return cluster_; }
  const cloudprovider::SimulatedCloud& cloud() const { return simulated_nodes_.cloud(); }
  const Habits& habits() const { return simulated_nodes_.habits(); }

 private:
  // One run of the autoscaler, with all that stands between it and the world.
  struct Process {
    explicit Process(Simulation& world);

    ProcessClock clock;
    Crash crash;
    FaultyCluster faulty_cluster;
    CrashingCluster crashing_cluster;
    FaultyCloud faulty_cloud;
    std::unique_ptr<Cluster> wrapped_cluster;
    std::unique_ptr<cloudprovider::CloudProvider> wrapped_cloud;
    Loop loop;
  };

  Simulation(kube::Objects objects, absl::Time start, kube::Scenario scenario,
             SimulationOptions options, Hooks hooks, Habits habits);

  absl::Status Begin(const std::vector<kube::NodeGroupManifest>& manifests);
  absl::Time NextEvent() const;
  absl::Time NextLoop() const;
  void AdvanceWorld();
  void Settle();
  void RunLoop();
  void MaybeFreeze(Crash::Call call);
  LoopOptions OptionsForLoop() const;
  void AfterEffect(const Effect& effect) const;
  void AfterChange() const;
  void Record(Event event);
  void Note(const char* reason, std::string message, bool warning);

  void Play(const kube::Scenario::Scale& scale, const std::string& location);
  void Play(const kube::Scenario::StockOut& stock_out, const std::string& location);
  void Play(const kube::Scenario::LoseNodes& loss, const std::string& location);
  void Play(const kube::Scenario::Apply& apply, const std::string& location);

  const kube::Scenario scenario_;
  const SimulationOptions options_;
  const Hooks hooks_;
  const absl::Time start_;
  VirtualClock clock_;
  Random random_;
  Recorder recorder_;
  MemoryCluster cluster_;
  SimulatedNodes simulated_nodes_;

  Agenda agenda_;

  std::unique_ptr<Process> leader_;
  std::unique_ptr<Process> frozen_;  // It is inside a call, further up the stack.
  absl::Duration clock_error_;
  std::optional<size_t> ledger_loss_;
  bool ledger_is_lost_ = false;  // Since the last cycle ended.
  absl::Time earliest_loop_;
  absl::Time last_applied_ = absl::InfinitePast();
  size_t events_played_ = 0;
  bool loop_has_failed_ = false;
};

}  // namespace plimsoll::autoscaler::simulation
