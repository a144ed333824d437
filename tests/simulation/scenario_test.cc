// Scenarios as people write them, and how the simulated cluster answers.
#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "tests/simulation/world.h"
#include "tests/support/catch.h"
#include "tests/support/parse_manifests.h"

namespace plimsoll::testing {
namespace {

using absl::Minutes;
using absl::Seconds;
using autoscaler::SimulationResult;

constexpr char kCluster[] = R"(
- kind: NodeGroup
  metadata: {name: a}
  spec:
    maxSize: 10
    pricePerHour: 2
    template:
      metadata: {labels: {topology.kubernetes.io/zone: east}}
      status: {capacity: {cpu: 4}}
- kind: Node
  metadata: {name: n1, labels: {plimsoll/node-group: a, topology.kubernetes.io/zone: east}}
  status: {capacity: {cpu: 4, pods: 110}}
)";

std::string App(const std::string& name, int replicas, int cpu, int priority = 0) {
  return absl::StrCat(
      "{kind: Deployment, metadata: {name: ", name, "}, spec: {replicas: ", replicas,
      ", template: {metadata: {labels: {app: ", name, "}}, spec: {priority: ", priority,
      ", containers: [{resources: {requests: {cpu: ", cpu, "}}}]}}}}");
}

std::string PodOnN1(const std::string& name, const std::string& more_metadata) {
  return absl::StrCat("{kind: Pod, metadata: {name: ", name, ", ", more_metadata,
                      "}, spec: {nodeName: n1}}");
}

absl::StatusOr<std::unique_ptr<Simulation>> Load(const std::vector<std::string>& objects,
                                                 const std::string& spec) {
  std::string text = kCluster;
  for (const std::string& object : objects) absl::StrAppend(&text, "- ", object, "\n");
  absl::StrAppend(&text, "- {kind: Scenario, metadata: {name: day}, spec: {", spec, "}}\n");
  absl::StatusOr<kube::Manifests> manifests = kube::ParseManifests(text, "in.yaml");
  if (!manifests.ok()) return manifests.status();
  return Simulation::Create(*std::move(manifests), {.detailed = true});
}

SimulationResult Finish(Simulation& simulation) {
  RunUntil(simulation, absl::InfiniteDuration());
  return std::move(simulation).Finish();
}

int Running(const Simulation& simulation, const std::string& prefix) {
  const std::vector<kube::Pod>& pods = simulation.cluster().objects().pods;
  return static_cast<int>(std::count_if(pods.begin(), pods.end(), [&](const kube::Pod& pod) {
    return pod.meta.name.starts_with(prefix) && !pod.node_name.empty() && !pod.meta.deleted;
  }));
}

TEST_CASE("workloads that wait together share the nodes that come") {
  const auto simulation = Load({App("api", 30, 4), App("web", 30, 4)}, "duration: 10m");
  REQUIRE(simulation.ok());
  RunUntil(**simulation, absl::Minutes(5));
  CHECK(Running(**simulation, "api") == 6);  // One on n1, and five of the nine new nodes.
  CHECK(Running(**simulation, "web") == 4);
}

TEST_CASE("a bad scenario is refused with its file, object and field") {
  const auto [spec, field] = GENERATE(table<std::string, std::string>({
      {"durration: 1h", "spec.durration: unknown field"},
      {"duration: 2d", "spec.duration: \"2d\" must be a duration"},
      {"duration: 9000h", "spec.duration: \"9000h\" is past the limit"},
      {"bootDelay: -1s", "spec.bootDelay: \"-1s\" must not be negative"},
      {"faults: {restart: 1.5}", "spec.faults.restart: \"1.5\" must be from 0 to 1"},
      {"faults: {failedBoot: -0.1}", "spec.faults.failedBoot"},
      {"faults: {oddVariant: 2}", "spec.faults.oddVariant"},
      {"cloud: {staleFor: -1s}", "spec.cloud.staleFor"},
      {"cloud: {stale: 1s}", "spec.cloud.stale: unknown field"},
      {"events: [{at: 1m, stockOut: {nodeGroup: a, for: 1m, silent: 3}}]",
       "spec.events[0].stockOut.silent"},
      {"faults: {meteor: 1}", "spec.faults.meteor: unknown field"},
      {"events: [{at: 1m}]", "spec.events[0]: must have exactly one"},
      {"events: [{at: 1m, apply: [], loseNodes: {nodeGroup: a, count: 1}}]",
       "spec.events[0]: must have exactly one"},
      {"events: [{apply: []}]", "spec.events[0].at: is required"},
      {"events: [{at: 1m, apply: [{kind: Scenario, metadata: {name: b}}]}]",
       "spec.events[0].apply: must not hold"},
      {"events: [{at: 1m, loseNodes: {nodeGroup: a, count: -1}}]",
       "spec.events[0].loseNodes.count"},
      {"events: [{at: 1m, loseNodes: {nodeGroup: b, count: 1}}]",
       "spec.events[0].loseNodes.nodeGroup: there is no"},
      {"events: [{at: 1m, stockOut: {nodeGroup: b, for: 1m}}]",
       "spec.events[0].stockOut.nodeGroup: there is no"},
      {"events: [{at: 1m, scale: {workload: web, replicas: 2000000}}]",
       "spec.events[0].scale.replicas: brings"},
      {"events: [{at: 2m, apply: [" + App("api", 1, 1) +
           "]}, {at: 1m, scale: {workload: api, replicas: 1}}]",
       "spec.events[1].scale.workload: there is no"},
      {"events: [{at: 1m, apply: [{kind: NodeGroup, metadata: {name: b}, spec: {maxSize: 1}}]}]",
       "spec.events[0].apply: NodeGroup/b: spec.template"},
  }));
  const absl::Status status = Load({App("web", 1, 1)}, spec).status();
  CAPTURE(spec, status.message());
  CHECK(absl::IsInvalidArgument(status));
  CHECK(std::string(status.message()).starts_with("in.yaml: Scenario/day: " + field));
}

TEST_CASE("a simulation takes one scenario") {
  CHECK(absl::IsInvalidArgument(Load({"{kind: Scenario, metadata: {name: night}}"}, "").status()));
}

TEST_CASE("events may be in any order, and may name what an earlier one applied") {
  const auto run = Load({},
                        "events: [{at: 2m, scale: {workload: api, replicas: 3}}, "
                        "{at: 1m, apply: [" +
                            App("api", 1, 1) + "]}]")
                       .value();
  RunUntil(*run, Minutes(1));
  CHECK(Running(*run, "api") == 1);
  RunUntil(*run, Minutes(2));
  CHECK(Running(*run, "api") == 3);
}

TEST_CASE("pods are placed by priority, then by arrival, and wait for a node to boot") {
  const auto run =
      Load({App("first", 1, 2), App("second", 1, 2), App("urgent", 1, 2, 10)}, "").value();
  CHECK(Running(*run, "urgent") == 1);
  CHECK(Running(*run, "first") == 1);
  const SimulationResult result = Finish(*run);
  CHECK(result.timeline.front().pending == 1);
  CHECK(result.nodes_added == 1);
  CHECK(result.wait_p50_seconds == 0);
  CHECK(result.wait_max_seconds == 91);
  CHECK(std::abs(result.cost - (2 + 2 * 3599 / 3600.0)) < 1e-9);
}

TEST_CASE("a lost node's pods are made again, but for one that nothing owns") {
  const auto run =
      Load(
          {PodOnN1("owned", "ownerReferences: [{kind: ReplicaSet, name: owned, controller: true}]"),
           PodOnN1("bare", "labels: {}")},
          "events: [{at: 1m, loseNodes: {nodeGroup: a, count: 5}}]")
          .value();
  RunUntil(*run, Minutes(5));
  CHECK(run->cluster().FindNode("n1") == nullptr);
  CHECK(Running(*run, "owned") == 1);
  CHECK(Running(*run, "bare") == 0);
}

TEST_CASE("a Deployment is scaled through its ReplicaSet, whichever of the two is in the dump") {
  std::vector<std::string> objects = {
      PodOnN1("web-5f-x",
              "labels: {app: web, pod-template-hash: 5f}, "
              "ownerReferences: [{kind: ReplicaSet, name: web-5f, controller: true}]")};
  if (GENERATE(false, true)) objects.push_back(App("web", 1, 0));
  if (GENERATE(false, true)) {
    objects.emplace_back(
        "{kind: ReplicaSet, metadata: {name: web-5f, ownerReferences: [{kind: Deployment, name: "
        "web, controller: true}]}, spec: {template: {metadata: {labels: {app: web}}}}}");
  }
  const auto run = Load(objects,
                        "events: [{at: 1m, scale: {workload: web, replicas: 0}}, "
                        "{at: 2m, scale: {workload: default/web, replicas: 3}}]")
                       .value();
  RunUntil(*run, Seconds(90));
  CHECK(run->cluster().objects().pods.empty());
  RunUntil(*run, Minutes(3));
  CHECK(Running(*run, "web") == 3);
}

TEST_CASE("a StatefulSet's pod keeps its name, and its volume keeps it in its zone") {
  const auto run =
      Load({"{kind: NodeGroup, metadata: {name: b}, spec: {maxSize: 9, pricePerHour: 1, template: "
            "{metadata: {labels: {topology.kubernetes.io/zone: west}}, status: {capacity: {cpu: "
            "4}}}}}",
            "{kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, "
            "volumeBindingMode: WaitForFirstConsumer}",
            "{kind: StatefulSet, metadata: {name: db}, spec: {template: {metadata: {labels: {app: "
            "db}}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: "
            "disk}}]}}"},
           "events: [{at: 1m, loseNodes: {nodeGroup: a, count: 1}}]")
          .value();
  RunUntil(*run, Minutes(5));
  CHECK(Running(*run, "db-0") == 1);
  CHECK(Machines(*run, "a") == 1);
  CHECK(Machines(*run, "b") == 0);
  CHECK(run->cluster().objects().claims.size() == 1);
}

TEST_CASE("a new node runs the cluster's DaemonSets, those that only their pods tell of included") {
  const auto run =
      Load(
          {App("web", 2, 3), "{kind: DaemonSet, metadata: {name: logs}, spec: {template: {}}}",
           "{kind: DaemonSet, metadata: {name: gpu}, spec: {template: {spec: {nodeSelector: {gpu: "
           "a}}}}}",
           PodOnN1("agent", "ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]")},
          "")
          .value();
  RunUntil(*run, Minutes(5));
  CHECK(Running(*run, "logs") == 1);
  CHECK(Running(*run, "agent") == 2);
  CHECK(Running(*run, "gpu") == 0);
}

TEST_CASE("a changed pod template is rolled out") {
  const auto run =
      Load({App("web", 4, 1)}, "events: [{at: 1m, apply: [" + App("web", 4, 2) + "]}]").value();
  RunUntil(*run, Minutes(1));
  CHECK(Running(*run, "web") == 3);
  RunUntil(*run, Minutes(10));
  CHECK(Running(*run, "web") == 4);
  for (const kube::Pod& pod : run->cluster().objects().pods) {
    CHECK(pod.spec.containers[0].requests.at("cpu").Value() == 2);
  }
}

TEST_CASE("a group that is out of stock gives no machine and costs nothing until it is restocked") {
  const auto run =
      Load({App("web", 2, 3)}, "events: [{at: 0s, stockOut: {nodeGroup: a, for: 10m}}]").value();
  const SimulationResult result = Finish(*run);
  REQUIRE(result.timeline.size() == 3);
  CHECK(result.timeline[1].seconds >= 600);
  CHECK(result.nodes_added == 1);
  CHECK(result.nodes_removed == 0);
  CHECK(result.pending_at_end == 0);
}

TEST_CASE("a silent stock-out raises the target, and gives no instance") {
  const auto run = Load({App("web", 2, 3)},
                        "events: [{at: 0s, stockOut: {nodeGroup: a, for: 10m, silent: true}}]")
                       .value();
  RunUntil(*run, Minutes(5));
  CHECK(run->mutable_cloud().TargetSize("a").value() == 2);
  CHECK(run->mutable_cloud().Instances("a")->size() == 1);
  CHECK(Finish(*run).pending_at_end == 0);
}

TEST_CASE("a machine is paid for until it has terminated") {
  const auto cost = [](const std::string& spec) { return Finish(*Load({}, spec).value()).cost; };
  CHECK(cost("cloud: {terminationDelay: 30m}") == Approx(cost("") + 1));
}

TEST_CASE("zones are dealt evenly at each variant's price, unless variants are odd") {
  const bool odd = GENERATE(false, true);
  const auto run =
      Load({App("web", 21, 3),
            "{kind: NodeGroup, metadata: {name: b}, spec: {maxSize: 40, targetSize: 40, "
            "pricePerHour: 1, "
            "template: {status: {capacity: {cpu: 4}}}, variants: ["
            "{metadata: {labels: {topology.kubernetes.io/zone: x}}}, "
            "{metadata: {labels: {topology.kubernetes.io/zone: z}}, pricePerHour: 3}]}}"},
           odd ? "duration: 5m, faults: {oddVariant: 1}" : "duration: 5m")
          .value();
  const SimulationResult result = Finish(*run);
  CHECK(result.faults.odd_variant == (odd ? 40 : 0));
  CHECK((result.timeline[0].price_per_hour == 2 + 20 + 20 * 3) != odd);
}

TEST_CASE("a seed replays exactly, on any number of threads") {
  const int seed = GENERATE(range(0, 10));
  World world = RandomWorld(seed, RandomHabits(seed));
  world.scenario.duration = kCalmFrom;
  world.options.detailed = true;
  const auto story = [&](int threads) {
    world.plan().threads = threads;
    const SimulationResult result = Finish(*world.Start());
    std::string text = absl::StrCat(result.cost, " ", result.faults.failed_call);
    for (const auto& decision : result.decisions) {
      absl::StrAppend(&text, "\n", decision.seconds, " ", decision.message);
    }
    return text;
  };
  CHECK(story(1) == story(3));
}

}  // namespace
}  // namespace plimsoll::testing
