"""In Cluster Autoscaler's place: its arguments, its rights, its CRD, or beside it as a shadow."""

import json

from cluster import LEASE, NODES, QUOTA_GROUP, STATUS_MAP, load, wait_for
from harness import group, quota
from programs import Autoscaler
from story import APPS, DATA, LiveTest, workload

HELM_ARGUMENTS = [
    "--cloud-provider=externalgrpc",
    "--namespace=kube-system",
    "--nodes=0:10:general",
    "--logtostderr=true",
    "--stderrthreshold=info",
    "--v=4",
]
EXAMPLE_ARGUMENTS = ["--v=5", "--cloud-provider=externalgrpc"]


class DropInTest(LiveTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.stock_account = cls.cluster.account(load(DATA / "stock-rbac.yaml"))

    def scales_when_started_with(self, arguments):
        self.use_crd(None)
        self.start_plugin()
        self.cluster.create(workload("web", 2))
        command = [self.link("cluster-autoscaler"), *arguments, self.plugin.flag, f"--kubeconfig={self.stock_account}"]
        autoscaler = self.keep(Autoscaler(*command))
        self.wait_for_size(nodes=2, pods=2)
        self.assertEqual(autoscaler.fetch("/health-check"), (200, "OK"))
        self.assertNotIn("still listing", autoscaler.log())

    def test_the_helm_charts_arguments(self):
        self.scales_when_started_with(HELM_ARGUMENTS)

    def test_the_externalgrpc_examples_arguments(self):
        self.scales_when_started_with(EXAMPLE_ARGUMENTS)

    def test_stock_rights_and_no_crd_are_enough_to_grow_and_shrink(self):
        self.use_crd(None)
        self.start_plugin()
        self.cluster.create(workload("web", 2))
        self.start_autoscaler(account=self.stock_account)
        self.wait_for_size(nodes=2, pods=2)
        self.wait_for_event("Pod", "TriggeredScaleUp")
        wait_for("the status ConfigMap", lambda: self.cluster.get(STATUS_MAP))
        self.scale("web", 0)
        self.wait_for_size(nodes=0, pods=0)
        self.assertEqual(self.events("ConfigMap", "MissingRBACRule"), [])

    def test_a_pod_whose_controller_is_gone_keeps_its_node(self):
        """The garbage collector cannot look up an owner of an unknown version, so the pods stay."""
        self.use_crd(None)
        self.start_plugin(groups=[group("general", minSize=1, targetSize=3)])
        self.wait_for_size(nodes=3, pods=0)
        orphaned, foreign, _ = self.nodes()
        unknown = {"apiVersion": "unknown.example/v1", "kind": "Keeper", "name": "keeper", "uid": "1"}
        for node, version in ((orphaned, "apps/v1"), (foreign, "apps.kruise.io/v1beta1")):
            owner = {"apiVersion": version, "kind": "StatefulSet", "name": "db", "uid": "2", "controller": True}
            metadata = {"name": node, "ownerReferences": [owner, unknown]}
            spec = {"nodeName": node, "containers": [{"name": "main", "image": "none"}]}
            self.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        plan = self.document("plan", f"--kubeconfig={self.stock_account}", self.plugin.flag)
        self.assertEqual([(kept["node"], kept["code"]) for kept in plan["kept"]], [(orphaned, "NoController")])

        autoscaler = self.start_autoscaler(account=self.stock_account)
        self.eventually(self.nodes, [orphaned])
        kept = "cluster_autoscaler_unremovable_nodes_count"
        self.eventually(lambda: autoscaler.metric(kept, code="NoController"), 1)

        self.addCleanup(self.cluster.delete, f"{APPS}/statefulsets")
        owner = workload("db", 0) | {"kind": "StatefulSet"}
        self.cluster.create(owner)
        self.eventually(lambda: autoscaler.metric(kept, code="NoController"), 0)

    def test_quotas_that_it_may_not_read_block_growth_and_it_says_what_to_do(self):
        self.start_plugin()
        self.cluster.create(workload("web", 1))
        blocked = self.start_autoscaler(account=self.stock_account)
        message = blocked.wait_for_log(r".*--capacity-quotas-enabled=false.*")[0]
        for word in ("capacityquotas", "autoscaling.x-k8s.io", "list"):
            self.assertIn(word, message)
        blocked.wait_for_loops()
        self.assertEqual(self.plugin.target(), 0)

        blocked.process.terminate()
        self.start_autoscaler("--capacity-quotas-enabled=false", account=self.stock_account)
        self.wait_for_size(nodes=1, pods=1)

    def holds_under_a_loose_crd(self, version, validity):
        (crd,) = load(DATA / "loose-crd.yaml")
        served = crd["spec"]["versions"][0] | {"name": version}
        self.use_crd(self.write("crd.json", json.dumps(crd | {"spec": crd["spec"] | {"versions": [served]}})))
        self.start_plugin("--boot-delay=2s")
        self.cluster.create(quota("two", resources={"nodes": 2}) | {"apiVersion": f"autoscaling.x-k8s.io/{version}"})
        self.cluster.create(workload("web", 3))
        autoscaler = self.start_autoscaler()
        self.wait_for_size(nodes=2, pods=2)

        def status():
            return self.cluster.get(f"{QUOTA_GROUP}/{version}/capacityquotas/two").get("status", {})

        self.eventually(lambda: status().get("used"), {"resources": {"nodes": "2"}})
        self.assertIn((validity, "True"), [(entry["type"], entry["status"]) for entry in status()["conditions"]])
        autoscaler.wait_for_log(r"\bhard\b")
        self.assertEqual(self.plugin.target(), 2)

    def test_upstreams_crd_in_beta(self):
        self.holds_under_a_loose_crd("v1beta1", "cluster-autoscaler.kubernetes.io/valid")

    def test_upstreams_crd_in_alpha(self):
        self.holds_under_a_loose_crd("v1alpha1", "Valid")

    def test_a_dry_run_decides_and_writes_nothing(self):
        self.start_plugin(groups=[group("idle", targetSize=1), group("gpu", gpus=1)])
        self.cluster.create(quota("four", resources={"nodes": 4}), workload("train", 2, **{"nvidia.com/gpu": 1}))
        wait_for("the idle node", lambda: [n for n in self.cluster.items(NODES) if not n["spec"].get("taints")])
        autoscaler = self.start_autoscaler("--dry-run")
        self.eventually(lambda: autoscaler.metric("plimsoll_quota_used", quota="four"), 1)
        autoscaler.wait_for_log(r"group gpu")
        self.scale("train", 0)
        autoscaler.wait_for_loops(6)

        self.assertEqual(self.plugin.target(), 1)
        self.assertEqual([node["spec"].get("taints") for node in self.cluster.items(NODES)], [None])
        self.assertEqual((self.cluster.get(LEASE), self.cluster.get(STATUS_MAP), self.status("four")), ({}, {}, {}))
        self.assertEqual(self.cluster.items("/api/v1/events?fieldSelector=source=cluster-autoscaler"), [])
