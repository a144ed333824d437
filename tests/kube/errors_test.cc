// Each error names the file, the object and the field.

#include "tests/kube/manifests.h"

namespace plimsoll::kube {
namespace {

struct Row {
  std::string input;
  std::string error;  // How it starts, after the file and the object.
};

void CheckSpecs(const std::string& kind, std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    const std::string expected = "in.yaml: " + kind + "/x: spec" + row.error;
    const std::string text = "kind: " + kind + "\nmetadata: {name: x}\nspec: " + row.input;
    CAPTURE(text);
    CHECK(ErrorIn(text).substr(0, expected.size()) == expected);
  }
}

TEST_CASE("a broken document") {
  const Row row = GENERATE(values<Row>({
      {"a: [b\nc: d", "line 2, column 2: "},
      {"kind: 'Pod\nspec: {}\n", "line 1, column 7: this quote is never closed"},
      {",", "line 1, column 1: did not find expected node content"},
      {"a:\n\tb: c", "line 2, column 1: YAML does not allow a tab"},
      {" apiVersion: v1\nkind: Pod", "line 2, column 1: did not find expected <document start>"},
      {"a:\u00a0b\nc: d",
       "line 2, column 2: mapping values are not allowed in this context; the file has no-break "
       "spaces"},
      {"a: *b", R"(line 1, column 4: no anchor "b" comes before this)"},
      {"kind: Pod\nmetadata: {name: a}\nkind: Pod\nmetadata: {name: b}\n",
       R"(line 5, column 1: the object that ends here has "metadata" twice; is a "---")"},
      {R"({"kind": "Node", "metadata": {"name": "a", "labels": {"kernel": 5.10}}})",
       "Node/a: metadata.labels.kernel: must be in quotes"},
      {"a: &a [*a]", "line 1, column 8: an alias refers to itself"},
      {"a: {<<: b}", "line 1, column 9: << takes a mapping"},
      {"a: {{ .Values.a }}", "line 1, column 5: a key must be text"},
      {"a: \xff\xfe", "line 1: invalid leading UTF-8 octet; the file must be text in UTF-8"},
      {"just words", "line 1: must be a mapping"},
      {"kind: Secret\n---\napiVersion: v1", "line 3: object: kind: is required"},
      {"Kind: Pod", R"(line 1: object: Kind: unknown field; did you mean "kind"?)"},
      {R"({"kind": "PodList", "items": [{"metadata": {"name": "a"}}, {"spec": {}}]})",
       "items[1]: Pod: metadata: is required"},
      {"kind: List\nitems: [null, {kind: Pod, metadata: {}}]",
       "line 1: items[1]: Pod: metadata.name: is required"},
      {"kind: List\nitems: 3", "line 1: items: must be a list"},
      {"{kind: Pod, metadata: {name: \"a\\e[2J\", namespace: shop, labels: [a]}}",
       R"(Pod/shop/a\x1b[2J: metadata.labels: must be a mapping)"},
      {"{kind: Pod, metadata: {name: a, creationTimestamp: 2026-02-30T00:00:00Z}}",
       R"(Pod/a: metadata.creationTimestamp: "2026-02-30T00:00:00Z" must be a time)"},
      {"{kind: Node, metadata: {name: a}, status: {capacity: {cpu: -4}}}",
       R"(Node/a: status.capacity.cpu: "-4" must not be negative)"},
      {"{apiVersion: plimsoll/v1, kind: Nodegroup, metadata: {name: a}}",
       R"(Nodegroup/a: kind: unknown kind "Nodegroup"; did you mean "NodeGroup"?)"},
      {"{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityQouta, metadata: {name: a}}",
       R"(CapacityQouta/a: kind: unknown kind "CapacityQouta"; did you mean "CapacityQuota"?)"},
      {"{apiVersion: plimsol/v1, kind: NodeGroup, metadata: {name: a}}",
       R"(NodeGroup/a: apiVersion: "plimsol/v1" has no such kind; did you mean "plimsoll/v1"?)"},
      {"{apiVersion: autoscaling.k8s.io/v1beta1, kind: CapacityQuota, metadata: {name: a}}",
       "CapacityQuota/a: apiVersion: "},
      {"{apiVersion: autoscaling.x-k8s.io/v1beta2, kind: CapacityQuota, metadata: {name: a}}",
       "CapacityQuota/a: apiVersion: "},
  }));
  const std::string expected = "in.yaml: " + row.error;
  CHECK(ErrorIn(row.input).substr(0, expected.size()) == expected);
}

TEST_CASE("a broken quota") {
  CheckSpecs(
      "CapacityQuota",
      {{"{}", ".limits: is required"},
       {"{limits: {resources: {cpu: -1}}}", R"(.limits.resources.cpu: "-1" must not be negative)"},
       {"{limits: {hard: {resources: {cpu: 1500m}}}}",
        R"(.limits.hard.resources.cpu: "1500m" must be a whole number)"},
       {"{limits: {resources: {cpu: lots}}}",
        R"(.limits.resources.cpu: "lots" must be a quantity)"},
       {"{limits: {herd: {}}}", R"(.limits.herd: unknown field; did you mean "hard"?)"},
       {"{limits: {soft: {cpu: 4}}}",
        ".limits.soft.cpu: unknown field; the fields here are resources"},
       {"{limits: {resources: {memory: 1Ti}, hard: {resources: {memory: 900Gi}}}}",
        ".limits.resources.memory: the soft limit, 1Ti, is above the hard limit, 900Gi"},
       {"{limits: {resources: {cpu: 4}, soft: {resources: {cpu: 5}}}}",
        ".limits.soft.resources.cpu: 5 disagrees with spec.limits.resources"},
       {"{selecter: {}, limits: {}}", R"(.selecter: unknown field; did you mean "selector"?)"},
       {"{selector: {pool: e2}, limits: {}}", ".selector.pool: unknown field"},
       {"{selector: {matchLabels: {pool: a b}}, limits: {}}",
        R"(.selector.matchLabels.pool: "a b" is not a label value)"},
       {"{selector: {matchExpressions: [{key: a, operator: In}]}, limits: {}}",
        ".selector.matchExpressions[0]: In and NotIn need at least one value"}});
}

TEST_CASE("a broken node group") {
  CheckSpecs(
      "NodeGroup",
      {{"{variants: {a: b}}", ".variants: must be a list"},
       {"{variants: [{labels: {a: b}}]}", ".variants[0].labels: unknown field"},
       {"{variants: [{}, {pricePerHour: -1}]}", ".variants[1].pricePerHour: must not be negative"},
       {"{variants: [{spec: {pricePerHour: 1}}]}",
        R"(.variants[0].spec.pricePerHour: unknown field; it belongs under "variants[]")"},
       {"{template: {pricePerHour: 1}}", ".template.pricePerHour: unknown field"},
       {"{volumeLimits: {ebs: -1}}", ".volumeLimits.ebs: -1 must not be negative"},
       {"{volumeLimits: {ebs: null}}", ".volumeLimits.ebs: is required"},
       {"{resourceSlices: [{devices: []}]}", ".resourceSlices[0].driver: is required"},
       {"{maxsize: 1}", R"(.maxsize: unknown field; did you mean "maxSize"?)"},
       {"{minSize: 3, maxSize: 2}", ".minSize: 3 is above maxSize, 2"},
       {"{maxSize: 2.5}", R"(.maxSize: "2.5" must be a whole number)"},
       {"{maxSize: 3000000000}", ".maxSize: 3000000000 must be at most 2147483647"},
       {"{maxSize: 2, targetSize: -1}", ".targetSize: -1 must not be negative"},
       {"{maxSize: 2, pricePerHour: -0.1}", ".pricePerHour: must not be negative"},
       {"{maxSize: 2, pricePerHour: nan}", R"(.pricePerHour: "nan" must be a number)"},
       {"{maxSize: 2, template: {labels: {}}}", ".template.labels: unknown field"},
       {"{maxSize: 2, template: {spec: {taints: [{key: a}]}}}",
        ".template.spec.taints[0].effect: is required"}});
}

TEST_CASE("a broken pod") {
  CheckSpecs(
      "Pod",
      {{"{containers: [{resources: {requests: {memory: 16GB}}}]}",
        R"(.containers[0].resources.requests.memory: "16GB" must be a quantity; did you mean "16Gi"?)"},
       {"{containers: [{}, {resource: {}}]}",
        R"(.containers[1].resource: unknown field; did you mean "resources"?)"},
       {"{containers: [{resources: {request: {}}}]}",
        R"(.containers[0].resources.request: unknown field; did you mean "requests"?)"},
       {"{containers: [{requests: {cpu: 1}}]}", ".containers[0].requests: unknown field"},
       {"{containers: {name: a}}", ".containers: must be a list"},
       {"{nodeSelecter: {}}", R"(.nodeSelecter: unknown field; did you mean "nodeSelector"?)"},
       {"{nodeName: [a]}", ".nodeName: must be a single value, not a list"},
       {"{hostNetwork: maybe}", R"(.hostNetwork: "maybe" must be true or false)"},
       {"{tolerations: [{effect: NoSchedul}]}",
        R"(.tolerations[0].effect: "NoSchedul" must be one of)"},
       {"{topologySpreadConstraints: [{topologyKey: a, maxSkew: 0}]}",
        ".topologySpreadConstraints[0].maxSkew: 0 must be at least 1"}});
}

TEST_CASE("a broken workload or budget") {
  CheckSpecs("Deployment",
             {{"{replicas: -1}", ".replicas: -1 must not be negative"},
              {"{replica: 3}", R"(.replica: unknown field; did you mean "replicas"?)"},
              {"{template: {spec: {overhead: {cpu: x}}}}", ".template.spec.overhead.cpu: "}});
  CheckSpecs("PodDisruptionBudget",
             {{"{minAvailable: 120%}", R"(.minAvailable: "120%" must be a whole percentage)"},
              {"{minAvailable: 1, maxUnavailable: 1}", ".maxUnavailable: cannot be set together"}});
}

}  // namespace
}  // namespace plimsoll::kube
