// A cluster, its scenario and its flags, told in a few lines.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "autoscaler/simulation/simulation.h"

namespace plimsoll::testing {

using autoscaler::simulation::Effect;
using autoscaler::simulation::Simulation;
using Problems = std::vector<std::string>;

inline constexpr char kGpu[] = "nvidia.com/gpu";
inline constexpr char kDevices[] = "draDevices/any";  // The limit on all devices.

kube::Selector LabelIs(const std::string& key, const std::string& value);
kube::ResourceList Amounts(const std::string& resource, int64_t amount);

struct GroupSpec {
  std::string name;
  int nodes = 0;
  int cpu = 4;
  double price = 1;
  int min = 0;
  int max = 100;
  int gpus = 0;
  kube::Labels labels;
};

struct AppSpec {
  std::string name;
  int replicas = 0;
  int millicores = 3000;  // One to a node of the default size.
};

kube::NodeGroupManifest MakeGroup(const GroupSpec& spec);
kube::NodeGroupManifest::Variant MakeVariant(const std::string& zone, int cpu);

struct World {
  using Action = decltype(kube::Scenario::Event::action);

  void AddGroup(const GroupSpec& spec);
  // An app is a Deployment in the namespace "shop". The references last until the next of their
  // kind is added.
  kube::Workload& AddApp(const AppSpec& spec);
  kube::CapacityQuota& AddQuota(const std::string& name, kube::Selector selector = {});
  kube::PodDisruptionBudget& AddBudget(const std::string& app);
  // For each node of the group, now and to come.
  void AddDevices(const std::string& group, int count);
  void ClaimDevices(kube::Workload& app, int count);
  void MakeGang(kube::Workload& app, int min_count);
  void AddBuffer(const kube::Workload& app, int replicas);
  // An atomic request for pods like the app's.
  void RequestAt(absl::Duration time, const std::string& name, const kube::Workload& app,
                 int count);
  void At(absl::Duration time, Action action);
  // Someone else deletes running machines, or asks for instances that all fail.
  void ScaleIn(absl::Duration time, const std::string& group, int count);
  void FailInstances(absl::Duration time, const std::string& group, int count);
  void SetClockError(absl::Duration time, absl::Duration error);

  // Apps' pods start out pending, and the first to come are placed first.
  std::unique_ptr<Simulation> Start(Simulation::Hooks hooks = {}) const;

  kube::Manifests manifests;
  kube::Scenario scenario;
  autoscaler::SimulationOptions options;
  autoscaler::simulation::Habits habits;
  std::vector<std::string> habit_names;  // Of a random world.
  autoscaler::PlanOptions& plan() { return options.loop.plan; }
};

void RunUntil(Simulation& simulation, absl::Duration elapsed);
// The cloud's own count, in one group or in all.
int Machines(const Simulation& simulation, const std::string& group = "");
int Pending(const Simulation& simulation);

// A small cluster with tight limits, whose faults and events all end by kCalmFrom.
inline constexpr absl::Duration kCalmFrom = absl::Hours(1);
// If `replacing`, it is sure to have an upgrade to roll out, and to look for savings.
World RandomWorld(uint64_t seed, const std::vector<std::string>& habits, bool replacing = false);

// The names of the habits that a random world can have, and from 1 to 13 of them.
std::vector<std::string> AllHabits();
std::vector<std::string> RandomHabits(uint64_t seed);
void AddHabits(const std::vector<std::string>& names, World& world);

// Adds spend caps, scopes and DisruptionPolicies, drawn by the world's seed.
void AddPricesAndPolicies(World& world);
// Adds devices and limits on them, gangs, buffers and ProvisioningRequests, likewise.
void AddBatchWork(World& world);

}  // namespace plimsoll::testing
