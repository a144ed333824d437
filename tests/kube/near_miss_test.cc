// A slip of the keyboard gets a suggestion, in every kind that is read.

#include "tests/kube/manifests.h"

namespace plimsoll::kube {
namespace {

struct Slip {
  std::string kind;
  std::string body;
  std::string meant;
};

std::string TextOf(const Slip& slip) {
  const std::string name = slip.kind == "ConfigMap" ? "cluster-autoscaler-priority-expander" : "a";
  return "kind: " + slip.kind + "\nmetadata: {name: " + name + "}\n" + slip.body;
}

void CheckEnds(const std::string& message, const std::string& ending) {
  CAPTURE(message, ending);
  CHECK(message.ends_with(ending));
}

TEST_CASE("a misspelt field or value is an error that suggests the right one") {
  const std::vector<Slip> slips = {
      {"Pod", "sepc: {}", "spec"},
      {"Pod", "apiversion: v1", "apiVersion"},
      {"Pod", "spec: {containers: [{resources: {}, Ports: []}]}", "ports"},
      {"Pod", "spec: {containers: [{ports: [{hostport: 80}]}]}", "hostPort"},
      {"Pod", "spec: {containers: [{resources: {limits: {CPU: 1}}}]}", "cpu"},
      {"Pod", "spec: {containers: [{resources: {requests: {memroy: 1}}}]}", "memory"},
      {"Pod", "spec: {overhead: {cpu: 2 cores}}", "2"},
      {"Pod", "spec: {overhead: {cpu: 500 m}}", "500m"},
      {"Pod", "spec: {overhead: {memory: 16 GiB}}", "16Gi"},
      {"Pod", "spec: {initContainers: [{restartPolicy: always}]}", "Always"},
      {"Pod", "spec: {volumes: [{persistentVolumeclaim: {}}]}", "persistentVolumeClaim"},
      {"Pod", "spec: {volumes: [{emptyDir: {medium: memory}}]}", "Memory"},
      {"Pod", "status: {Phase: Failed}", "phase"},
      {"Node", "status: {capacity: {mem: 1Gi}}", "memory"},
      {"Node", "status: {conditions: [{type: ready, status: False}]}", "Ready"},
      {"Deployment", "spec: {template: {metadata: {lables: {}}}}", "labels"},
      {"Job", "spec: {paralellism: 2}", "parallelism"},
      {"PodDisruptionBudget", "status: {disruptionAllowed: 0}", "disruptionsAllowed"},
      {"CapacityQuota", "spec: {limits: {}, labelSelector: {}}", "selector"},
      {"PersistentVolume", "spec: {nodeAffinity: {require: {}}}", "required"},
      {"PersistentVolumeClaim", "spec: {storageClass: a}", "storageClassName"},
      {"PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnePod]}", "ReadWriteOncePod"},
      {"StorageClass", "allowedTopologies: [{matchLabelExpression: []}]", "matchLabelExpressions"},
      {"CSINode", "spec: {drivers: [{allocatable: {Count: 1}}]}", "count"},
      {"CSIDriver", "spec: {storagecapacity: true}", "storageCapacity"},
      {"VolumeAttachment", "spec: {nodename: a}", "nodeName"},
      {"ConfigMap", "Data: {}", "data"},
      {"PriorityClass", "vaule: 1", "value"},
      {"RuntimeClass", "overhead: {podfixed: {}}", "podFixed"},
      {"LimitRange", "spec: {limits: [{type: container}]}", "Container"},
      {"LimitRange", "spec: {limits: [{defaultRequests: {}}]}", "defaultRequest"},
      {"Scenario", "spec: {duration: 7d}", "168h"},
      {"Scenario", "spec: {bootDelay: 90}", "90s"},
      {"Scenario", "spec: {faults: {until: 5 min}}", "5m"},
      {"List", "item: []", "items"},
      {"NodeGroup", "apiVersion: Plimsoll.io/v1", "plimsoll/v1"},
      {"Scenario", "apiVersion: plimsoll/v2", "plimsoll/v1"},
      {"scenario", "apiVersion: plimsoll/v1", "Scenario"},
  };
  for (const Slip& slip : slips) {
    CAPTURE(slip.kind, slip.body);
    CheckEnds(ErrorIn(TextOf(slip)), "; did you mean \"" + slip.meant + "\"?");
  }
}

TEST_CASE("a field at the wrong depth is an error that says where it belongs") {
  const std::vector<Slip> slips = {
      {"Namespace", "labels: {a: b}", "under \"metadata\""},
      {"Pod", "nodeSelector: {a: b}", "under \"spec\""},
      {"Pod", "spec: {containers: [{tolerations: []}]}", "under \"spec\""},
      {"Pod", "spec: {containers: [{resources: {cpu: 1}}]}", "under \"requests\""},
      {"Pod", "spec: {podAntiAffinity: {}}", "under \"affinity\""},
      {"Node", "spec: {capacity: {}}", "under \"status\""},
      {"NodeGroup", "spec: {maxSize: 1, template: {metadata: {taints: []}}}", "under \"spec\""},
      {"Deployment", "replicas: 3", "under \"spec\""},
      {"Deployment", "spec: {containers: []}", "under \"template.spec\""},
      {"StatefulSet", "spec: {template: {spec: {replicas: 3}}}", "beside \"template\""},
      {"CapacityQuota", "spec: {limits: {}, hard: {}}", "under \"limits\""},
      {"PodDisruptionBudget", "minAvailable: 1", "under \"spec\""},
  };
  for (const Slip& slip : slips) {
    CAPTURE(slip.kind, slip.body);
    CheckEnds(ErrorIn(TextOf(slip)), "it belongs " + slip.meant);
  }
}

TEST_CASE("a kind or a version that may be another project's draws a warning") {
  const std::vector<Slip> slips = {
      {"pod", "apiVersion: v1", "Pod"},
      {"list", "items: []", "List"},
      {"Deployment", "apiVersion: app/v1", "apps/v1"},
      {"Deployment", "apiVersion: apps.k8s.io/v1", "apps/v1"},
      {"Node", "apiVersion: V1", "v1"},
      {"Quota", "apiVersion: autoscaling.x-k8s.io/v1beta1", "CapacityQuota"},
      {"CapacityQuota", "apiVersion: autoscaling.io/v1", "autoscaling.x-k8s.io/v1beta1"},
  };
  for (const Slip& slip : slips) {
    CAPTURE(slip.kind, slip.body);
    const Manifests manifests = Must(ParseManifests(TextOf(slip), "in.yaml"));
    REQUIRE(manifests.warnings.size() == 1);
    CheckEnds(manifests.warnings[0], "; did you mean \"" + slip.meant + "\"?");
  }
}

TEST_CASE("a namespace that Kubernetes would refuse draws a warning") {
  CHECK(Must(ParseManifests("{kind: Pod, metadata: {name: a, namespace: Shop}}", "in")).warnings ==
        std::vector<std::string>{R"(in: Pod/Shop/a: metadata.namespace: "Shop" is not a name that )"
                                 R"(Kubernetes allows; did you mean "shop"?)"});
}

TEST_CASE("what only looks like a slip is read") {
  const std::vector<Slip> sound = {
      {"Node", "status: {capacity: {gpu: 1, memory: 500M, ephemeral-storage: 1G, storage: 1}}"},
      {"Pod", "spec: {hostIPC: true, hostname: a, containers: [{resizePolicy: [], args: []}]}"},
      {"PersistentVolume", "spec: {iscsi: {}, nfs: {}, fc: {}, volumeMode: Block}"},
      {"PersistentVolumeClaim", "spec: {volumeMode: Block, accessModes: [ReadOnlyMany]}"},
      {"CapacityQuota", "spec: {limits: {}}\nstatus: {used: {resources: {CPU: 0}}}"},
      {"Role", "apiVersion: rbac.authorization.k8s.io/v1"},
  };
  for (const Slip& object : sound) {
    CAPTURE(object.kind, object.body);
    CHECK(Must(ParseManifests(TextOf(object), "in.yaml")).warnings.empty());
  }
}

TEST_CASE("what an API server has accepted is not taken for a slip") {
  const std::string pod =
      "{volumes: [{emptyDir: {medium: memory}}], containers: [{resources: {burst: {}}}]}";
  for (const std::string& body :
       {"kind: Pod\nspec: " + pod, "kind: ReplicaSet\nspec: {template: {spec: " + pod + "}}"}) {
    CHECK(Read(body + "\nmetadata: {name: a, uid: u}").pods.size() == 1);
    CheckEnds(ErrorIn(body + "\nmetadata: {name: a}"), "are requests, limits, claims");
  }
}

TEST_CASE("nothing that is written twice is lost in silence") {
  const std::string list = "kind: List\nitems: [{kind: Node, metadata: {name: a}}]\n";
  CheckEnds(ErrorIn(list + list), R"(has "items" twice; is a "---" or a "-" missing?)");
  const std::string quota = R"({"kind": "CapacityQuota", "metadata": {"name": "q"}, "spec": )";
  CheckEnds(ErrorIn(quota + R"({"limits": {}, "limits": {}}})"), "spec.limits: appears twice");
  const Objects objects = Read(quota + R"({"limits": {"resources": {"cpu": 9, "cpu": 2}}}})");
  CHECK(Show(objects.quotas.at(0).soft) == "cpu=2");
}

TEST_CASE("a kind that ends in List is one only if it looks it") {
  const std::string rest = "\nmetadata: {name: a}\nspec: {maxSize: 1}";
  CheckEnds(ErrorIn("apiVersion: autoscaling.x-k8s.io/v1beta1\nkind: CapacityQuotaList" + rest),
            R"(did you mean "CapacityQuota"?)");
  CheckEnds(ErrorIn("apiVersion: plimsoll/v1\nkind: ScenariosList" + rest),
            R"(did you mean "Scenario"?)");
  for (const std::string items : {"[10.0.0.0/8]", "{a: b}"}) {
    CHECK(Must(ParseManifests("apiVersion: example.com/v1\nkind: AllowList\nitems: " + items, "in"))
              .warnings.empty());
  }
  CheckEnds(ErrorIn("kind: PodList\nitems: [a]"), "must be a mapping of names to values");
}

TEST_CASE("a slip in both the group and the kind, or a limit with no value, draws a warning") {
  const auto warning = [](const std::string& text) {
    return Must(ParseManifests(text, "in")).warnings.at(0);
  };
  for (const std::string version : {"plimsoll.io/v1", "Plimsoll/v1", "plimsoll"}) {
    CheckEnds(warning("kind: NodePool\napiVersion: " + version), R"(did you mean "NodeGroup"?)");
  }
  CheckEnds(warning("kind: CapacityQouta\napiVersion: x-k8s.io/v1beta1"),
            R"(did you mean "CapacityQuota"?)");
  CheckEnds(
      warning(TextOf({"CapacityQuota", "spec: {limits: {hard: {resources: {nodes: null}}}}"})),
      "hard.resources.nodes: has no value, so it limits nothing");
}

TEST_CASE("a node group's template has only a Node's fields") {
  for (const std::string part :
       {"metadata: {pool: a}", "spec: {tolerations: []}", "status: {cpu: 4}"}) {
    const std::string error =
        ErrorIn(TextOf({"NodeGroup", "spec: {maxSize: 1, template: {" + part + "}}"}));
    CHECK(error.find("unknown field; the fields here are") != std::string::npos);
  }
}

}  // namespace
}  // namespace plimsoll::kube
