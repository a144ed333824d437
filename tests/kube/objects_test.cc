// What is read from each kind of object, and the defaults that apply.

#include "tests/kube/manifests.h"

namespace plimsoll::kube {
namespace {

Pod PodWith(const std::string& rest) {
  return Read("kind: Pod\nmetadata: {name: p, labels: {app: web, rev: b}}\n" + rest).pods.at(0);
}

TEST_CASE("a node is ready and offers its capacity unless it says otherwise") {
  const Objects objects = Read(R"(
kind: NodeList
items:
- {metadata: {name: typed}, status: {capacity: {cpu: 4}}}
- {metadata: {name: lost}, status: {conditions: [{type: Ready, status: Unknown}]}}
- metadata: {name: full}
  status: {conditions: [{type: Ready, status: True}, {type: DiskPressure, status: True}]})");
  CHECK(Show(objects.nodes.at(0).allocatable) == "cpu=4");
  CHECK(objects.nodes.at(0).ready);
  CHECK_FALSE(objects.nodes.at(1).ready);
  CHECK_FALSE(objects.nodes.at(2).ready);
}

TEST_CASE("a node group's template keeps its allocatable as written") {
  const NodeGroupManifest group = Must(ParseManifests(R"(
apiVersion: plimsoll/v1
kind: NodeGroup
metadata: {name: e2}
spec: {maxSize: "10", pricePerHour: 0.134, template: {status: {capacity: {cpu: 4}}}})",
                                                      "in.yaml"))
                                      .node_groups.at(0);
  CHECK(group.max_size == 10);
  CHECK(group.price_per_hour == 0.134);
  CHECK_FALSE(group.target_size);
  CHECK_FALSE(group.node_selector);
  CHECK(group.node_template.value().allocatable.empty());
}

TEST_CASE("a quota's two forms of soft limit are joined") {
  const CapacityQuota quota = Read(R"(
apiVersion: autoscaling.x-k8s.io/v1alpha1
kind: CapacityQuota
metadata: {name: q}
spec:
  limits:
    resources: {cpu: 1.5k, "any name": 0}
    soft: {resources: {cpu: 1500, nodes: 8}}
    hard: {resources: {nodes: 8}})")
                                  .quotas.at(0);
  CHECK(quota.api_version == "autoscaling.x-k8s.io/v1alpha1");
  CHECK(Show(quota.soft) == "any name=0 cpu=1500 nodes=8");
  CHECK(Show(quota.hard) == "nodes=8");
  CHECK(quota.problem.empty());
}

TEST_CASE("a pod's phase and readiness follow from whether it is bound") {
  const Pod waiting = PodWith("");
  CHECK(QualifiedName(waiting.meta) == "default/p");
  CHECK(IsPending(waiting));
  CHECK_FALSE(waiting.ready);
  const std::string bound = "spec: {nodeName: a}\n";
  CHECK(PodWith(bound).phase == Pod::Phase::kRunning);
  CHECK(PodWith(bound).ready);
  CHECK_FALSE(PodWith(bound + "status: {phase: Pending}").ready);
  CHECK_FALSE(PodWith(bound + "status: {conditions: [{type: Ready, status: 'False'}]}").ready);
  CHECK_FALSE(IsPending(PodWith("status: {phase: Failed}")));
  CHECK_FALSE(IsPending(PodWith("spec: {schedulingGates: [{name: a}]}")));
}

TEST_CASE("a pod keeps its controller, its times and the annotations that bear on scaling") {
  const Objects objects = Read(R"(
kind: PodList
items:
- metadata:
    name: a
    ownerReferences: [{kind: Job, name: sole}]
    annotations: {karpenter.sh/do-not-disrupt: true, checksum: abc}
    creationTimestamp: 1970-01-02T00:00:05Z
    deletionTimestamp: 1970-01-02T01:00:00.5+01:00
- metadata: {name: b, ownerReferences: [{kind: Job, name: x, controller: false}]}
- metadata: {name: c, ownerReferences: [{kind: A, name: x}, {kind: B, name: y, controller: true}]})");
  const ObjectMeta& meta = objects.pods.at(0).meta;
  CHECK(meta.controller == OwnerReference{"Job", "sole"});
  CHECK(meta.annotations == Labels{{"karpenter.sh/do-not-disrupt", "true"}});
  CHECK(meta.created == absl::FromUnixSeconds(86'405));
  CHECK(meta.deleted == absl::FromUnixMillis(86'400'500));
  CHECK_FALSE(objects.pods.at(1).meta.controller);
  CHECK(objects.pods.at(2).meta.controller == OwnerReference{"B", "y"});
}

TEST_CASE("requests and ports get the API server's defaults") {
  const PodSpec spec = PodWith(R"(
spec:
  hostNetwork: true
  resources: {limits: {cpu: 8, memory: 4Gi}}
  containers:
  - resources: {requests: {cpu: 0.0001}, limits: {cpu: 2, nvidia.com/gpu: 1}}
    ports: [{containerPort: 53, protocol: UDP}]
  initContainers:
  - {ports: [{containerPort: 1}]}
  - {ports: [{containerPort: 2}], restartPolicy: Always})")
                           .spec;
  CHECK(Show(spec.containers.at(0).requests) == "cpu=1m nvidia.com/gpu=1");
  CHECK(Show(spec.pod_resources.value().requests) == "memory=4Gi");
  CHECK(spec.host_ports == std::vector<HostPort>{{53, "UDP"}, {2}});
  CHECK(spec.init_containers.at(1).sidecar);
}

TEST_CASE("a container that is being resized holds the larger amount") {
  const std::string pod = R"(
spec: {nodeName: a, containers: [{name: c, resources: {requests: {cpu: 1, memory: 8Gi}}}]}
status:
  containerStatuses: [{name: c, resources: {requests: {cpu: 2, memory: 1Gi}}}]
)";
  CHECK(Show(PodWith(pod).spec.containers.at(0).held.value()) == "cpu=2 memory=8Gi");
  const Pod refused = PodWith(pod + "  conditions: [{type: PodResizePending, reason: Infeasible}]");
  CHECK(Show(refused.spec.containers.at(0).held.value()) == "cpu=2 memory=1Gi");
}

TEST_CASE("label keys are merged into selectors once") {
  const PodSpec spec = PodWith(R"(
spec:
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: z, labelSelector: {}, matchLabelKeys: [app, absent], mismatchLabelKeys: [rev]}
      - {topologyKey: z, matchLabelKeys: [app]}
  topologySpreadConstraints:
  - topologyKey: z
    matchLabelKeys: [rev]
    labelSelector: {matchExpressions: [{key: rev, operator: In, values: [b]}]})")
                           .spec;
  CHECK(ToString(spec.anti_affinity.at(0).selector.value()) == "app=web,rev!=b");
  CHECK_FALSE(spec.anti_affinity.at(1).selector);
  CHECK(ToString(spec.spread.at(0).selector.value()) == "rev=b");
}

TEST_CASE("a node affinity term that the scheduler cannot parse matches nothing") {
  const Pod pod = PodWith(R"(
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: gen, operator: Gt, values: [five]}]
        - matchExpressions: [{key: gen, operator: Gt, values: [5]}])");
  CHECK(pod.spec.node_affinity.value().at(0) == NodeSelectorTerm{});
  CHECK(ToString(pod.spec.node_affinity.value().at(1).labels) == "gen>5");
}

TEST_CASE("only volumes that tie a pod to something are kept") {
  const Objects objects = Read(R"(
kind: Pod
metadata: {name: p}
spec:
  volumes:
  - {name: a, secret: {secretName: s}}
  - {name: b, emptyDir: {medium: Memory}}
  - {name: c, emptyDir: {}}
  - {name: d, persistentVolumeClaim: {claimName: data}}
  - {name: e, awsElasticBlockStore: {volumeID: vol-1}}
  - {name: f, ephemeral: {volumeClaimTemplate: {spec: {}}}})");
  CHECK(objects.pods.at(0).spec.volumes ==
        std::vector<Volume>{{"c", Volume::Kind::kLocal},
                            {"d", Volume::Kind::kClaim, "data"},
                            {"e", Volume::Kind::kInlineDisk, "awsElasticBlockStore/vol-1"},
                            {"f", Volume::Kind::kEphemeral}});
  CHECK(QualifiedName(objects.claims.at(0).meta) == "default/p-f");
}

TEST_CASE("priority comes from the pod, its class, a pod of that class, or the default") {
  const Manifests manifests = Must(ParseManifests(R"(
kind: PodList
items:
- {metadata: {name: a}, spec: {priorityClassName: seen, priority: 7}}
- {metadata: {name: b}, spec: {priorityClassName: seen}}
- {metadata: {name: c}, spec: {priorityClassName: high}}
- {metadata: {name: d}, spec: {priorityClassName: system-node-critical}}
- {metadata: {name: e}}
- {metadata: {name: f}, spec: {priorityClassName: absent}}
- {kind: PriorityClass, metadata: {name: high}, value: 1e+06}
- {kind: PriorityClass, metadata: {name: low}, value: -5, globalDefault: true})",
                                                  "in.yaml"));
  std::vector<int32_t> priorities;
  for (const Pod& pod : manifests.objects.pods) priorities.push_back(pod.spec.priority);
  CHECK(priorities == std::vector<int32_t>{7, 7, 1'000'000, 2'000'001'000, -5, 0});
  CHECK(manifests.warnings.at(0).starts_with(R"(PriorityClass "absent" is not in the input)"));
}

TEST_CASE("a RuntimeClass and a LimitRange apply to typed pods, not to stored ones") {
  const Objects objects = Read(R"(
kind: List
items:
- {kind: Pod, metadata: {name: typed}, spec: &spec {runtimeClassName: kata, containers: [{}]}}
- {kind: Pod, metadata: {name: stored, uid: "1"}, spec: *spec}
- kind: RuntimeClass
  metadata: {name: kata}
  overhead: {podFixed: {cpu: 250m}}
  scheduling: {nodeSelector: {kata: "yes"}, tolerations: [{key: kata, operator: Exists}]}
- kind: LimitRange
  metadata: {name: defaults}
  spec: {limits: [{type: Container, defaultRequest: {cpu: 1}, default: {cpu: 2, memory: 1Gi}}]})");
  const PodSpec& typed = objects.pods.at(0).spec;
  CHECK(Show(typed.overhead) == "cpu=250m");
  CHECK(typed.node_selector == Labels{{"kata", "yes"}});
  CHECK(typed.tolerations.at(0).key == "kata");
  CHECK(Show(typed.containers.at(0).requests) == "cpu=1 memory=1Gi");
  CHECK(objects.pods.at(1).spec == PodSpec{.containers = {Container{}}});
}

TEST_CASE("in-tree storage is read as its CSI driver's") {
  const Objects objects = Read(R"(
kind: List
items:
- kind: PersistentVolume
  metadata: {name: pv}
  spec: {gcePersistentDisk: {pdName: disk}, claimRef: {namespace: shop, name: data}}
- kind: PersistentVolumeClaim
  metadata: {name: data, annotations: {volume.beta.kubernetes.io/storage-class: gp2}}
  spec: {accessModes: [ReadWriteOncePod]}
- kind: StorageClass
  metadata: {name: gp2}
  provisioner: kubernetes.io/aws-ebs
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
- kind: CSINode
  metadata: {name: a}
  spec: {drivers: [{name: limited, allocatable: {count: 25}}, {name: unlimited}]})");
  CHECK(objects.volumes.at(0).csi_driver == "pd.csi.storage.gke.io");
  CHECK(objects.volumes.at(0).claim == "shop/data");
  CHECK(objects.claims.at(0).storage_class == "gp2");
  CHECK(objects.claims.at(0).single_pod);
  const StorageClass& storage = objects.storage_classes.at(0);
  CHECK(storage.provisioner == "ebs.csi.aws.com");
  CHECK(storage.wait_for_first_consumer);
  CHECK(ToString(storage.allowed_topologies.value().at(0).labels) == "zone in (a,b)");
  CHECK(objects.csi_nodes.at(0).volume_limits == std::map<std::string, int32_t>{{"limited", 25}});
}

TEST_CASE("a budget's status counts only if a controller wrote it") {
  const Objects objects = Read(R"(
kind: PodDisruptionBudgetList
items:
- {metadata: {name: a}, spec: {minAvailable: 50%}, status: {disruptionsAllowed: 0, expectedPods: 0}}
- {metadata: {name: b}, spec: {maxUnavailable: 1}, status: {disruptionsAllowed: 0}})");
  CHECK(objects.budgets.at(0).min_available.value().percent);
  CHECK_FALSE(objects.budgets.at(0).disruptions_allowed);
  CHECK(objects.budgets.at(1).max_unavailable.value().amount == 1);
  CHECK(objects.budgets.at(1).disruptions_allowed == 0);
}

TEST_CASE("a namespace is labelled with its name") {
  CHECK(Read("{kind: Namespace, metadata: {name: shop}}").namespaces.at(0).meta.labels ==
        Labels{{"kubernetes.io/metadata.name", "shop"}});
}

TEST_CASE("a stored pod's sole owner is its controller only if it says so") {
  const Objects objects = Read(R"(
- {kind: Pod, metadata: {name: typed, ownerReferences: &owners [{kind: Job, name: j}]}}
- {kind: Pod, metadata: {name: stored, uid: "1", ownerReferences: *owners}})");
  CHECK(objects.pods.at(0).meta.controller == OwnerReference{"Job", "j"});
  CHECK_FALSE(objects.pods.at(1).meta.controller);
}

TEST_CASE("each object with only a generateName is a new one") {
  const Objects objects = Read(R"(
- &pod
  kind: Pod
  metadata: {generateName: worker-}
  spec: {volumes: [{name: disk, ephemeral: {volumeClaimTemplate: {}}}]}
- *pod
- {kind: Job, metadata: {generateName: migrate-}})");
  REQUIRE(objects.pods.size() == 3);
  CHECK(objects.pods[1].meta.name == "worker-00002");
  CHECK(objects.claims.at(1).meta.name == "worker-00002-disk");
  CHECK(objects.pods[2].meta.name == "migrate-00001-0");
  CHECK(objects.pods[2].meta.labels.at("job-name") == "migrate-00001");
  CHECK(ErrorIn("{kind: Node, metadata: {generateName: n-}}").ends_with("name: is required"));
}

TEST_CASE("a scenario's LimitRange or default PriorityClass replaces the one of that name") {
  const Manifests manifests = Must(ParseManifests(R"(
- {kind: PriorityClass, metadata: {name: usual}, value: 1, globalDefault: true}
- kind: LimitRange
  metadata: {name: defaults}
  spec: {limits: [{type: Container, defaultRequest: {cpu: 1, memory: 1Gi}}]}
- apiVersion: plimsoll/v1
  kind: Scenario
  metadata: {name: day}
  spec:
    duration: 1h
    events:
    - at: 1m
      apply:
      - {kind: PriorityClass, metadata: {name: usual}, value: 9, globalDefault: true}
      - kind: LimitRange
        metadata: {name: defaults}
        spec: {limits: [{type: Container, defaultRequest: {cpu: 2}}]}
      - {kind: Pod, metadata: {name: p}, spec: {containers: [{}]}})",
                                                  "in.yaml"));
  const auto& apply = std::get<Scenario::Apply>(manifests.scenarios.at(0).events.at(0).action);
  const PodSpec& spec = apply.objects.pods.at(0).spec;
  CHECK(spec.priority == 9);
  CHECK(Show(spec.containers.at(0).requests) == "cpu=2");
}

}  // namespace
}  // namespace plimsoll::kube
