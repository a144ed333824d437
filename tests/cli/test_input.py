"""Files as people have them give the clean file's plan, and files past a limit are refused."""

import json
import re

from harness import ROOT, ProgramTest, as_list, deployment, group, growth, node, quota

RENDERED = ROOT / "tests/data/rendered"

CLEAN = """\
apiVersion: plimsoll/v1
kind: NodeGroup
metadata:
  name: general
spec:
  maxSize: 1000000
  template:
    metadata:
      labels: {spot: "true", build: "007"}
    status:
      capacity: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityQuota
metadata:
  name: all
spec:
  selector: {matchLabels: {spot: 'true'}}
  limits: {resources: {cpu: 8}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-web
  namespace: shop
spec:
  replicas: 5
  template:
    spec:
      nodeSelector: {build: '007'}
      containers:
      - resources:
          requests: {cpu: 1500m, memory: 2G}
"""


def edited(*pairs):
    text = CLEAN
    for old, new in pairs:
        assert old in text, old
        text = text.replace(old, new)
    return text


FORMS = {
    "comments": "# kind: Pod\n" + CLEAN.replace("\n", "  # café: [\n"),
    "anchors": edited(("name: shop-web", "name: shop-web\n  labels: &on {build: '007'}"),
                      ("nodeSelector: {build: '007'}", "nodeSelector: *on")),
    "merge keys": edited(("requests: {cpu: 1500m, memory: 2G}",
                          "limits: &most {cpu: 4, memory: 2G}\n          requests: {cpu: 1500m, <<: *most}")),
    "empty documents": "---\n---\n" + CLEAN.replace("---\n", "---\n# none\n---\nnull\n---\n{}\n---\n") + "---\n...\n",
    "null fields": edited(("metadata:\n  name", "status: null\nmetadata:\n  labels:\n  creationTimestamp: ~\n  name"),
                          ("  maxSize", "  minSize: null\n  maxSize"),
                          ("      containers:", "      affinity:\n      containers:")),
    "quoted numbers": re.sub(r"(cpu|pods|replicas|maxSize): (\d+)\b", r'\1: "\2"', CLEAN),
    "unquoted numbers": edited(("1500m", "1.5"), ("2G", "2e9"), ("1000000", "1e+06")),
    "unquoted labels": edited(('"true"', "true"), ('"007"', "007")),
    "no last line end": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "joined files with byte-order marks": "\ufeff" + CLEAN.replace("---\n", "---\n\ufeff"),
}


class FormsTest(ProgramTest):
    def plan_of(self, data):
        path = self.write("in.yaml", "")
        path.write_bytes(data)
        result = self.plimsoll("plan", "-f", str(path), "-o", "json")
        self.assertEqual(result.stderr, "")
        plan = json.loads(result.stdout)
        del plan["timings"]
        return plan

    def setUp(self):
        self.clean = self.plan_of(CLEAN.encode())

    def test_the_clean_file_fills_its_quota(self):
        self.assertEqual(growth(self.clean), {"general": 2})
        self.assertEqual([pod["pod"] for pod in self.clean["unschedulable"]], ["shop/shop-web-4"])

    def test_each_form(self):
        for name, text in FORMS.items():
            with self.subTest(name):
                self.assertNotEqual(text, CLEAN)
                self.assertEqual(self.plan_of(text.encode()), self.clean)

    def test_helm_and_kustomize(self):
        for name in "helm.yaml", "kustomize.yaml":
            with self.subTest(name):
                self.assertEqual(self.plan_of((RENDERED / name).read_bytes()), self.clean)

    def test_utf16_as_powershell_writes_it(self):
        listed = as_list([group("a"), deployment("web", 2)])
        for encoding in "utf-16-le", "utf-16-be":
            with self.subTest(encoding):
                self.assertEqual(self.plan_of(("\ufeff" + FORMS["CRLF"]).encode(encoding)), self.clean)
                self.assertEqual(growth(self.plan_of(("\ufeff" + listed).encode(encoding))), {"a": 2})

    def test_another_encoding_is_named_as_the_cause(self):
        path = self.write("in.yaml", "")
        for encoding in "utf-16-le", "utf-32", "cp1252":
            with self.subTest(encoding):
                path.write_bytes(FORMS["comments"].encode(encoding))
                self.assertRegex(self.plimsoll("plan", "-f", str(path), status=2).stderr, r"line \d: .*UTF-8")


def scenario(*events):
    spec = {"duration": "1m", "events": [{"at": "1s"} | event for event in events]}
    return {"apiVersion": "plimsoll/v1", "kind": "Scenario", "metadata": {"name": "day"}, "spec": spec}


def scale(replicas):
    return {"scale": {"workload": "web", "replicas": replicas}}


def daemon_sets(count):
    return [deployment(f"agent-{i}", 1) | {"kind": "DaemonSet"} for i in range(count)]


class NearMissTest(ProgramTest):
    def test_a_misspelt_limit_gets_a_suggestion(self):
        for name, meant in {"memroy": "memory", "CPU": "cpu", "node": "nodes", "requests.cpu": "cpu"}.items():
            objects = [group("a"), quota("q", resources={name: 1})]
            self.assertIn(f'did you mean "{meant}"?', self.plimsoll("plan", "-f", "-", stdin=as_list(objects)).stderr)


class LimitsTest(ProgramTest):
    def assert_refused(self, objects, message):
        self.assertRegex(self.plimsoll("simulate", "-f", "-", stdin=as_list(objects), status=2).stderr, message)

    def test_an_endless_file(self):
        refusal = self.plimsoll("quota", "-f", "/dev/zero", status=2).stderr
        self.assertIn("/dev/zero: is larger than the limit of 1024 MiB", refusal)

    def test_scaling_a_large_template(self):
        web = deployment("web", 0, nodeSelector={f"key-{i}": "a" for i in range(1000)})
        self.assert_refused([web, scenario(scale(100_000))], r"events\[0\].scale.replicas: .* limit of 2048 MiB")

    def test_scaling_up_and_down_without_end(self):
        events = [scale(1_000_000), scale(0)] * 101
        self.assert_refused([deployment("web", 0), scenario(*events)], r"events\[200\].* limit of 100000000")

    def test_too_many_events(self):
        self.assert_refused([scenario(*[{"apply": []}] * 100_001)], "spec.events: has more than the limit of 100000")

    def test_daemon_sets_on_nodes_that_are_asked_for(self):
        message = "brings the DaemonSets' pods to 1001000, past the limit of 1000000"
        wanted = group("a", maxSize=1000, targetSize=1000)
        nodes = [node(f"n{i}") for i in range(1000)]
        self.assert_refused([wanted, *daemon_sets(1001)], "NodeGroup/a: " + message)
        self.assert_refused([*daemon_sets(1001), scenario({"apply": [wanted]})], "apply: " + message)
        self.assert_refused([*nodes, scenario({"apply": daemon_sets(1001)})], "apply: " + message)

    def test_many_nodes_of_a_large_template(self):
        large = group("a", {f"key-{i}": "a" for i in range(1000)}, maxSize=10_000, targetSize=10_000)
        self.assert_refused([large], "NodeGroup/a: brings the copies of node templates past the limit of 512 MiB")

    def test_target_sizes(self):
        self.assert_refused([group("a", targetSize=2_000_000_000)], "spec.targetSize: .* limit of 1000000")

    def test_instances(self):
        self.assert_refused([group("a", maxSize=10**6, targetSize=200_001)], "NodeGroup/a: .* limit of 200000")

    def test_a_flood_of_warnings(self):
        lines = self.plimsoll("quota", "-f", "-", stdin=as_list([{"kind": "Pood"}] * 1200)).stderr.splitlines()
        self.assertEqual(lines[1000], "warning: and 200 more")

    def test_the_largest_max_size_costs_nothing(self):
        objects = [group("a", maxSize=2**31 - 1), deployment("web", 3), quota("all", resources={"cpu": "1E"})]
        self.assertEqual(growth(self.plan(objects)), {"a": 3})
