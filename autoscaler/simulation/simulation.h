// What Simulate is made of, for those who want to watch it step by step.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "autoscaler/control/loop.h"
#include "autoscaler/simulation/faulty_cloud.h"
#include "autoscaler/simulation/fleet.h"
#include "autoscaler/simulation/recorder.h"
#include "autoscaler/simulation/simulate.h"
#include "autoscaler/simulation/virtual_clock.h"

namespace plimsoll::autoscaler::simulation {

// Time moves in whole seconds, from one thing that is due to the next.
class Simulation {
 public:
  struct Hooks {
    std::function<void(const Simulation&, const Effect&)> after_effect;
    // Each makes what the loop sees in place of its argument.
    std::function<std::unique_ptr<Cluster>(Cluster&)> wrap_cluster;
    std::function<std::unique_ptr<cloudprovider::CloudProvider>(cloudprovider::CloudProvider&)>
        wrap_cloud;
  };

  static absl::StatusOr<std::unique_ptr<Simulation>> Create(kube::Manifests manifests,
                                                            SimulationOptions options,
                                                            Hooks hooks = {});

  // Moves to the next moment at which anything is due, and does it. False once time is up.
  bool Step();
  // Replaces the loop with one that remembers nothing.
  void Restart();
  SimulationResult Finish() &&;

  absl::Time Now() const { return clock_.Now(); }
  absl::Duration Elapsed() const { return Now() - start_; }
  absl::Duration duration() const { return scenario_.duration; }
  // When the scenario last applied objects, which may have changed a limit.
  absl::Time last_applied() const { return last_applied_; }
  const MemoryCluster& cluster() const { return cluster_; }
  const cloudprovider::SimulatedCloud& cloud() const { return fleet_.cloud(); }

 private:
  Simulation(kube::Objects objects, absl::Time start, kube::Scenario scenario,
             SimulationOptions options, Hooks hooks);

  absl::Status Begin(const std::vector<kube::NodeGroupManifest>& manifests);
  absl::Time NextEvent() const;
  absl::Time NextLoop() const;
  void AdvanceWorld();
  void Settle();
  void RunLoop();
  void AfterEffect(const Effect& effect) const;

  void Play(const kube::Scenario::Scale& scale, const std::string& location);
  void Play(const kube::Scenario::StockOut& stock_out, const std::string& location);
  void Play(const kube::Scenario::LoseNodes& loss, const std::string& location);
  void Play(const kube::Scenario::Apply& apply, const std::string& location);

  const kube::Scenario scenario_;
  const SimulationOptions options_;
  const Hooks hooks_;
  const absl::Time start_;
  VirtualClock clock_;
  Luck luck_;
  Recorder recorder_;
  MemoryCluster cluster_;
  Fleet fleet_;

  // Between the loop and the world.
  Crash crash_;
  CrashingCluster crashing_cluster_;
  FaultyCloud faulty_cloud_;
  std::unique_ptr<Cluster> wrapped_cluster_;
  std::unique_ptr<cloudprovider::CloudProvider> wrapped_cloud_;

  std::optional<Loop> loop_;
  absl::Time earliest_loop_;
  absl::Time last_applied_ = absl::InfinitePast();
  size_t events_played_ = 0;
  bool loop_has_failed_ = false;
};

}  // namespace plimsoll::autoscaler::simulation
