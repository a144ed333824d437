// Workloads stand for the pods that they are short of.

#include "tests/kube/manifests.h"

namespace plimsoll::kube {
namespace {

using Names = std::vector<std::string>;

Names PendingPods(const Objects& objects) {
  Names names;
  for (const Pod& pod : objects.pods) {
    if (IsPending(pod)) names.push_back(pod.meta.name);
  }
  return names;
}

TEST_CASE("only the top owner counts, less its live pods, under the first free names") {
  const Objects objects = Read(R"(
kind: List
items:
- kind: Deployment
  metadata: {name: web}
  spec: &spec
    replicas: 4
    selector: {matchExpressions: [{key: app, operator: In, values: [web, web, www]}]}
    template: {metadata: {labels: &web {app: web}}, spec: {containers: [{resources: {limits: {cpu: 1}}}]}}
- {kind: ReplicaSet, metadata: {name: rs, ownerReferences: [{kind: Deployment, name: web}]}, spec: *spec}
- {kind: Pod, metadata: {name: web-1, labels: *web}, spec: &bound {nodeName: a}}
- {kind: Pod, metadata: {name: web-2, labels: *web}, status: {phase: Failed}}
- {kind: Pod, metadata: {name: going, labels: *web, deletionTimestamp: 2026-01-01T00:00:00Z}}
- {kind: Pod, metadata: {name: web-0, namespace: other, labels: *web}, spec: *bound})");
  CHECK(PendingPods(objects) == Names{"web-0", "web-3", "web-4"});
  CHECK(objects.pods.back().meta.controller == OwnerReference{"Deployment", "web"});
  CHECK(Show(objects.pods.back().spec.containers.at(0).requests) == "cpu=1");
}

TEST_CASE("a later workload replaces an earlier one of the same kind") {
  CHECK(PendingPods(Read(R"(
kind: List
items:
- {kind: Deployment, metadata: {name: a}, spec: {replicas: 5}}
- {kind: StatefulSet, metadata: {name: a}}
- {kind: Deployment, metadata: {name: a}, spec: {replicas: 2}})")) == Names{"a-0", "a-1", "a-2"});
}

TEST_CASE("a Job wants the lesser of its parallelism and remaining completions") {
  const auto [job, pods] = GENERATE(table<std::string, size_t>({
      {"", 1},
      {"spec: {parallelism: 5}", 5},
      {"spec: {parallelism: 5, completions: 10}\nstatus: {succeeded: 7}", 3},
      {"spec: {parallelism: 5}\nstatus: {succeeded: 1}", 0},
      {"spec: {suspend: true}", 0},
      {"status: {conditions: [{type: Failed, status: 'True'}]}", 0},
      {"spec: {parallelism: 5}\n---\nkind: Pod\nspec: {nodeName: a}\n"
       "metadata: {name: p, ownerReferences: [{kind: Job, name: j}]}\n---\nkind: Pod\n"
       "spec: {nodeName: a}\nmetadata: {name: stranger}",
       4},
  }));
  const std::string text =
      "kind: Job\nmetadata: {name: j, ownerReferences: [{kind: CronJob, name: c}]}\n" + job;
  CAPTURE(text);
  CHECK(PendingPods(Read(text)).size() == pods);
}

TEST_CASE("a terminating workload wants no pods") {
  CHECK(Read("{kind: Deployment, metadata: {name: a, deletionTimestamp: 2026-01-01T00:00:00Z}}")
            .pods.empty());
}

TEST_CASE("a DaemonSet makes no pending pod, and its template tolerates a cordon") {
  const Objects objects = Read("{kind: DaemonSet, metadata: {name: agent}}");
  CHECK(objects.pods.empty());
  CHECK(objects.workloads.at(0).pod_template.spec.tolerations.back().key ==
        "node.kubernetes.io/unschedulable");
}

TEST_CASE("claim templates stand for unbound claims, unless those exist") {
  const Objects objects = Read(R"(
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 2
  template: {spec: {volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {}}}, {name: data}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]
---
kind: PersistentVolumeClaim
metadata: {name: data-db-0, namespace: shop}
spec: {volumeName: pv})");
  Names claims;
  for (const PersistentVolumeClaim& claim : objects.claims) {
    claims.push_back(QualifiedName(claim.meta) + ':' + claim.volume_name);
  }
  CHECK(claims ==
        Names{"shop/data-db-0:pv", "shop/db-0-tmp:", "shop/db-1-tmp:", "shop/data-db-1:"});
  CHECK(objects.claims.at(1).meta.controller == OwnerReference{"Pod", "db-0"});
  CHECK(objects.claims.at(3).storage_class == "fast");
  CHECK(objects.pods.at(1).spec.volumes ==
        std::vector<Volume>{{"tmp", Volume::Kind::kEphemeral},
                            {"data", Volume::Kind::kClaim, "data-db-1"}});
}

}  // namespace
}  // namespace plimsoll::kube
