// What the scheduling vectors do not cover. Each story is told to the reference scheduler too.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "plimsoll/autoscaler/planner.h"
#include "tests/kube/manifests.h"
#include "tests/support/catch.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::autoscaler {
namespace {

std::string Object(const std::string& version, const std::string& kind, const std::string& meta,
                   const std::string& rest = "") {
  return absl::StrCat("---\n{apiVersion: ", version, ", kind: ", kind, ", metadata: {name: ", meta,
                      "}, ", rest, "}\n");
}

std::string Storage(const std::string& kind, const std::string& name, const std::string& rest) {
  return Object("storage.k8s.io/v1", kind, name, rest);
}

std::string Pod(const std::string& meta, const std::string& spec, int cpu = 0,
                const std::string& status = "") {
  return Object("v1", "Pod", meta,
                absl::StrCat("spec: {containers: [{name: main, resources: {requests: {cpu: ", cpu,
                             "}}}], ", spec, "}, status: {", status, "}"));
}

std::string Mounts(const std::string& claim) {
  return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]";
}

std::string WaitingClaim(const std::string& meta, const std::string& storage_class = "disks") {
  return Object("v1", "PersistentVolumeClaim", meta,
                "spec: {storageClassName: " + storage_class + "}");
}

std::string BoundClaim(const std::string& name, const std::string& mode = "ReadWriteOnce") {
  return Object("v1", "PersistentVolumeClaim",
                name + ", annotations: {pv.kubernetes.io/bind-completed: 'yes'}",
                "spec: {volumeName: " + name + ", accessModes: [" + mode + "]}") +
         Object("v1", "PersistentVolume", name,
                "spec: {csi: {driver: disk.example.com, volumeHandle: " + name + "}}");
}

// What the pod default/web is told by two nodes of 4 cpus, n1 and n2: "fits" or a code for each.
std::string Verdicts(std::string yaml) {
  for (const std::string name : {"n1", "n2"}) {
    yaml +=
        Object("v1", "Node", absl::StrCat(name, ", labels: {kubernetes.io/hostname: ", name, "}"),
               "status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}}");
  }
  yaml += Storage("StorageClass", "disks",
                  "provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer");
  const ClusterState state = {.objects = kube::Read(yaml)};
  const absl::StatusOr<PodExplanation> explanation = ExplainPod(state, "default/web");
  REQUIRE(explanation.ok());
  const kube::Pod& web = *std::find_if(state.objects.pods.begin(), state.objects.pods.end(),
                                       [](const kube::Pod& pod) { return pod.meta.name == "web"; });
  const testing::ReferenceScheduler reference(state.objects);
  std::string text;
  for (const Verdict& verdict : explanation->nodes) {
    const std::vector<std::string> refusers = reference.Refusers(web, verdict.name);
    CAPTURE(verdict.name, verdict.code, refusers);
    CHECK(verdict.fits == refusers.empty());
    CHECK((verdict.fits || std::count(refusers.begin(), refusers.end(), verdict.code) == 1));
    CHECK(verdict.fits == verdict.message.empty());
    absl::StrAppend(&text, text.empty() ? "" : " ", verdict.fits ? "fits" : verdict.code);
  }
  return text;
}

TEST_CASE("a pod in the middle of a resize holds the larger size, unless that is infeasible") {
  const auto resizing = [](int from, int to, const std::string& reason) {
    return Pod("db", "nodeName: n1", to,
               absl::StrCat(
                   "conditions: [{type: PodResizePending, status: 'True', reason: ", reason,
                   "}], containerStatuses: [{name: main, resources: {requests: {cpu: ", from,
                   "}}}]")) +
           Pod("web", "", 2);
  };
  CHECK(Verdicts(resizing(3, 1, "Deferred")) == "NodeResourcesFit fits");
  CHECK(Verdicts(resizing(1, 3, "Deferred")) == "NodeResourcesFit fits");
  CHECK(Verdicts(resizing(1, 8, "Infeasible")) == "fits fits");
}

TEST_CASE("a missing ResourceClaim stops its own pod, and not its neighbours") {
  const std::string claims = "resourceClaims: [{name: gpu, resourceClaimName: gpu}]";
  CHECK(Verdicts(Pod("web", claims)) == "DynamicResources DynamicResources");
  CHECK(Verdicts(Pod("db", "nodeName: n1, " + claims) + Pod("web", "")) == "fits fits");
}

TEST_CASE("a negative namespace selector covers every namespace, for the incoming pod alone") {
  const auto shuns = [](const std::string& team) {
    return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{"
           "topologyKey: kubernetes.io/hostname, labelSelector: {}, namespaceSelector: {"
           "matchExpressions: [{key: team, operator: NotIn, values: [" +
           team + "]}]}}]}}";
  };
  const std::string red = Object("v1", "Namespace", "default, labels: {team: red}");
  CHECK(Verdicts(red + Pod("db", "nodeName: n1") + Pod("web", shuns("red"))) ==
        "InterPodAffinity fits");
  CHECK(Verdicts(red + Pod("db", "nodeName: n1, " + shuns("red")) + Pod("web", "")) == "fits fits");
  CHECK(Verdicts(red + Pod("db", "nodeName: n1, " + shuns("blue")) + Pod("web", "")) ==
        "InterPodAffinity fits");
}

TEST_CASE("a claim that is missing or going away stops a pod everywhere") {
  const std::string web = Pod("web", Mounts("data"));
  CHECK(Verdicts(web + WaitingClaim("data")) == "fits fits");
  CHECK(Verdicts(web) == "VolumeRestrictions VolumeRestrictions");
  CHECK(Verdicts(web + WaitingClaim("data, namespace: lab")) ==
        "VolumeRestrictions VolumeRestrictions");
  CHECK(Verdicts(web + WaitingClaim("data, deletionTimestamp: '2026-01-01T00:00:00Z'")) ==
        "VolumeBinding VolumeBinding");
  CHECK(Verdicts(web + WaitingClaim("data", "absent")) == "VolumeBinding VolumeBinding");
}

TEST_CASE("a ReadWriteOncePod claim serves one running pod") {
  const std::string web = Pod("web", Mounts("data")) + BoundClaim("data", "ReadWriteOncePod");
  const std::string on_n1 = "nodeName: n1, " + Mounts("data");
  CHECK(Verdicts(web + Pod("db", on_n1)) == "VolumeRestrictions VolumeRestrictions");
  CHECK(Verdicts(web + Pod("db", on_n1, 0, "phase: Succeeded")) == "fits fits");
  CHECK(Verdicts(web + Pod("db", Mounts("data"))) == "fits fits");
}

TEST_CASE("an inline disk is fine until another pod names it") {
  const auto disk = [](const std::string& id) {
    return "volumes: [{name: data, awsElasticBlockStore: {volumeID: " + id + "}}]";
  };
  const std::string db = Pod("db", "nodeName: n1, " + disk("vol-1"));
  CHECK(Verdicts(db + Pod("web", disk("vol-2"))) == "fits fits");
  CHECK(Verdicts(db + Pod("web", disk("vol-1"))) == "Unsupported Unsupported");
}

TEST_CASE("an ephemeral volume needs the pod's own claim") {
  const std::string web = Pod("web",
                              "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: "
                              "{storageClassName: disks}}}}]");
  const auto claim_of = [](const std::string& pod) {
    return WaitingClaim("web-tmp, ownerReferences: [{apiVersion: v1, kind: Pod, name: " + pod +
                        ", controller: true}]");
  };
  CHECK(Verdicts(web + claim_of("web")) == "fits fits");
  CHECK(Verdicts(web + claim_of("db")) == "VolumeBinding VolumeBinding");
}

TEST_CASE("a volume that is still attached takes one place on its node") {
  const auto limit = [](int count) {
    return Storage("CSINode", "n1",
                   absl::StrCat("spec: {drivers: [{name: disk.example.com, allocatable: {count: ",
                                count, "}}]}"));
  };
  const std::string volumes =
      BoundClaim("old") + BoundClaim("new") +
      Storage(
          "VolumeAttachment", "old",
          "spec: {attacher: disk.example.com, nodeName: n1, source: {persistentVolumeName: old}}");
  const std::string db = Pod("db", "nodeName: n1, " + Mounts("old"));
  CHECK(Verdicts(volumes + limit(1) + Pod("web", Mounts("new"))) == "NodeVolumeLimits fits");
  CHECK(Verdicts(volumes + limit(1) + Pod("web", Mounts("old"))) == "fits fits");
  CHECK(Verdicts(volumes + limit(2) + db + Pod("web", Mounts("new"))) == "fits fits");
}

TEST_CASE("storage capacity decides where an unbound claim can be served") {
  const std::string web = Pod("web", Mounts("data")) +
                          Storage("CSIDriver", "disk.example.com", "spec: {storageCapacity: true}");
  const std::string claim =
      Object("v1", "PersistentVolumeClaim", "data",
             "spec: {storageClassName: disks, resources: {requests: {storage: 2Gi}}}");
  const auto capacity = [](const std::string& topology, const std::string& size) {
    return Storage("CSIStorageCapacity", "room", "storageClassName: disks, " + topology + size);
  };
  const std::string everywhere = "nodeTopology: {}, ";
  CHECK(Verdicts(web + claim) == "VolumeBinding VolumeBinding");
  CHECK(Verdicts(web + claim + capacity(everywhere, "capacity: 2Gi")) == "fits fits");
  CHECK(Verdicts(web + claim + capacity(everywhere, "capacity: 1Gi")) ==
        "VolumeBinding VolumeBinding");
  CHECK(Verdicts(web + claim + capacity("", "capacity: 2Gi")) == "VolumeBinding VolumeBinding");
  CHECK(Verdicts(web + BoundClaim("data")) == "fits fits");
}

TEST_CASE("a claim that needs a free volume is unsupported") {
  const std::string web = Pod("web", Mounts("data"));
  const std::string local =
      WaitingClaim("data", "local") +
      Storage("StorageClass", "local",
              "provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer");
  CHECK(Verdicts(web + local) == "VolumeBinding VolumeBinding");
  CHECK(Verdicts(web + local +
                 Object("v1", "PersistentVolume", "free", "spec: {storageClassName: local}")) ==
        "Unsupported Unsupported");
}

TEST_CASE("an unbound claim keeps its pods on one node") {
  const std::string web = Pod("web", Mounts("data"));
  CHECK(Verdicts(web + WaitingClaim("data") + Pod("db", Mounts("data"))) == "fits fits");
  CHECK(Verdicts(web + WaitingClaim("data") + Pod("db", "nodeName: n2, " + Mounts("data"))) ==
        "VolumeBinding fits");
  CHECK(
      Verdicts(web + WaitingClaim("data, annotations: {volume.kubernetes.io/selected-node: n1}")) ==
      "fits VolumeBinding");
}

TEST_CASE("a plan names a pod that could preempt others that are not expendable") {
  const auto left_out = [](const std::string& spec, int cpu) {
    const std::string node = Object("v1", "Node", "n1", "status: {capacity: {cpu: 4, pods: 9}}");
    return MakePlan({.objects = kube::Read(node + Pod("batch", "nodeName: n1", 3) +
                                           Pod("web", spec, cpu))})
        .left_out;
  };
  const std::vector<LeftOut> named = left_out("priority: 9", 2);
  REQUIRE(named.size() == 1);
  CHECK(named[0].object == "Pod/default/web");
  CHECK(named[0].message.find("default/batch") != std::string::npos);
  CHECK(left_out("priority: 9", 1).empty());
  CHECK(left_out("priority: 9", 5).empty());
  CHECK(left_out("priority: 0", 2).empty());
  CHECK(left_out("priority: 9, preemptionPolicy: Never", 2).empty());
}

}  // namespace
}  // namespace plimsoll::autoscaler
