#include "tests/simulation/world.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kube/well_known.h"
#include "kube/workload_pods.h"

namespace plimsoll::testing {

using kube::Quantity;

kube::Selector LabelIs(const std::string& key, const std::string& value) {
  return {{{key, kube::Requirement::Operator::kIn, {value}}}};
}

kube::ResourceList Amounts(const std::string& resource, int64_t amount) {
  return {{resource, Quantity::FromValue(amount)}};
}

kube::NodeGroupManifest MakeGroup(const GroupSpec& spec) {
  kube::Node node = {.meta = {.labels = spec.labels}, .capacity = Amounts(kube::kCpu, spec.cpu)};
  node.meta.labels[kube::kNodeGroupLabel] = spec.name;
  node.capacity[kube::kMemory] = Quantity::FromValue(int64_t{spec.cpu} << 32);
  node.capacity[kube::kPods] = Quantity::FromValue(110);
  if (spec.gpus > 0) node.capacity[kGpu] = Quantity::FromValue(spec.gpus);
  node.allocatable = node.capacity;
  return {.meta = {.name = spec.name},
          .min_size = spec.min,
          .max_size = spec.max,
          .price_per_hour = spec.price,
          .node_template = std::move(node)};
}

kube::NodeGroupManifest::Variant MakeVariant(const std::string& zone, int cpu) {
  return {{.meta = {.labels = {{kube::kZoneLabel, zone}}},
           .capacity = Amounts(kube::kCpu, cpu),
           .allocatable = Amounts(kube::kCpu, cpu)}};
}

void World::AddGroup(const GroupSpec& spec) {
  const kube::NodeGroupManifest& group = manifests.node_groups.emplace_back(MakeGroup(spec));
  for (int i = 0; i < spec.nodes; ++i) {
    kube::Node& node = manifests.objects.nodes.emplace_back(*group.node_template);
    node.meta.name = absl::StrCat(spec.name, "-", i);
    node.meta.labels[kube::kHostnameLabel] = node.meta.name;
    node.provider_id = "test://" + node.meta.name;
  }
}

kube::Workload& World::AddApp(const AppSpec& spec) {
  kube::Workload app = {.meta = {.name = spec.name, .namespace_name = "shop"},
                        .kind = "Deployment",
                        .selector = LabelIs("app", spec.name),
                        .replicas = spec.replicas};
  app.pod_template.meta = {.namespace_name = "shop", .labels = {{"app", spec.name}}};
  app.pod_template.spec.containers.emplace_back().requests[kube::kCpu] =
      Quantity::FromMilli(spec.millicores);
  return manifests.objects.workloads.emplace_back(std::move(app));
}

kube::CapacityQuota& World::AddQuota(const std::string& name, kube::Selector selector) {
  manifests.objects.quotas.push_back({.meta = {.name = name}, .selector = std::move(selector)});
  return manifests.objects.quotas.back();
}

kube::PodDisruptionBudget& World::AddBudget(const std::string& app) {
  manifests.objects.budgets.push_back(
      {.meta = {.name = app, .namespace_name = "shop"}, .selector = LabelIs("app", app)});
  return manifests.objects.budgets.back();
}

void World::AddDevices(const std::string& group, int count) {
  manifests.objects.device_classes = {{.meta = {.name = "any"}}};
  kube::ResourceSlice slice = {.driver = "gpu.example.com"};
  for (int i = 0; i < count; ++i) slice.devices.push_back({absl::StrCat("gpu-", i)});
  const auto declare = [&](std::vector<kube::NodeGroupManifest>& groups) {
    for (kube::NodeGroupManifest& each : groups) {
      if (each.meta.name == group) each.resource_slices = {slice};
    }
  };
  declare(manifests.node_groups);
  for (kube::Scenario::Event& event : scenario.events) {
    if (auto* apply = std::get_if<kube::Scenario::Apply>(&event.action))
      declare(apply->node_groups);
  }
  for (const kube::Node& node : manifests.objects.nodes) {
    if (node.meta.labels.at(kube::kNodeGroupLabel) != group) continue;
    slice.meta.name = slice.pool = slice.nodes.name = node.meta.name;
    manifests.objects.resource_slices.push_back(slice);
  }
}

void World::ClaimDevices(kube::Workload& app, int count) {
  manifests.objects.device_classes = {{.meta = {.name = "any"}}};
  manifests.objects.resource_claim_templates.push_back(
      {app.meta, {.requests = {{"gpu", {{.device_class = "any", .count = count}}}}}});
  app.pod_template.spec.resource_claims = {{.name = "gpu", .template_name = app.meta.name}};
}

void World::MakeGang(kube::Workload& app, int min_count) {
  manifests.objects.pod_groups.push_back({app.meta, min_count});
  app.pod_template.spec.pod_group = app.meta.name;
}

void World::AddBuffer(const kube::Workload& app, int replicas) {
  manifests.objects.buffers.push_back(
      {.meta = app.meta, .scalable = {{app.kind, app.meta.name}}, .replicas = replicas});
}

void World::RequestAt(absl::Duration time, const std::string& name, const kube::Workload& app,
                      int count) {
  const kube::ObjectMeta meta = {.name = name, .namespace_name = "shop", .uid = name};
  At(time,
     kube::Scenario::Apply{.objects = {.pod_templates = {{meta, app.pod_template}},
                                       .provisioning_requests = {
                                           {meta, kube::kAtomicScaleUpClass, {{name, count}}}}}});
}

void World::At(absl::Duration time, Action action) {
  const auto later = std::find_if(scenario.events.begin(), scenario.events.end(),
                                  [&](const kube::Scenario::Event& e) { return e.at > time; });
  scenario.events.insert(later, {time, std::move(action)});
}

void World::ScaleIn(absl::Duration time, const std::string& group, int count) {
  habits.incidents.emplace(time, [group, count](Simulation& simulation) {
    std::vector<cloudprovider::NodeRef> doomed;
    simulation.cloud().ForEachMachine([&](const auto& owner, const auto& machine) {
      if (owner.group.id != group || std::ssize(doomed) == count) return;
      if (machine.HasKubelet(simulation.Now())) doomed.push_back({machine.id, machine.name});
    });
    simulation.mutable_cloud().DeleteNodes(group, doomed).IgnoreError();
  });
}

void World::FailInstances(absl::Duration time, const std::string& group, int count) {
  habits.incidents.emplace(time, [group, count](Simulation& simulation) {
    cloudprovider::SimulatedCloud& cloud = simulation.mutable_cloud();
    cloud.RunOutOfStock(group, simulation.Now() + absl::Minutes(1), false).IgnoreError();
    // One at a time, or a cloud that makes them one by one would outlast the stock-out.
    for (int i = 0; i < count; ++i) cloud.IncreaseSize(group, 1).IgnoreError();
  });
}

void World::SetClockError(absl::Duration time, absl::Duration error) {
  habits.incidents.emplace(time,
                           [error](Simulation& simulation) { simulation.SetClockError(error); });
}

std::unique_ptr<Simulation> World::Start(Simulation::Hooks hooks) const {
  kube::Manifests all = manifests;
  kube::AddMissingPods(kube::CountMissingPods(all.objects), all.objects);
  all.scenarios.push_back(scenario);
  return Simulation::Create(std::move(all), options, std::move(hooks), habits).value();
}

void RunUntil(Simulation& simulation, absl::Duration elapsed) {
  while (simulation.Elapsed() < elapsed && simulation.Step()) {
  }
}

int Machines(const Simulation& simulation, const std::string& group) {
  int count = 0;
  simulation.cloud().ForEachMachine([&](const auto& owner, const auto& machine) {
    const bool exists = machine.Exists(simulation.Now());
    if (exists && (group.empty() || owner.group.id == group)) ++count;
  });
  return count;
}

int Pending(const Simulation& simulation) {
  return static_cast<int>(simulation.cluster().pods().pending().size());
}

}  // namespace plimsoll::testing
