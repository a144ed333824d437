"""The loop on Cluster API, with its own manager if PLIMSOLL_CAPI_MANAGER names it, and else with a stand-in."""

import base64
import json
import os
import shutil

import capi_objects as capi
from capi_controllers import CAPACITY, CONTROL_PLANE, Infrastructure, RealManager, StandInManager, name_of, node_of
from capi_objects import CLUSTER_NAME, DEPLOYMENTS, FAKE_MACHINES, GROUP, MACHINES, SETS
from cluster import LEASE, NODES, PODS, QUOTAS, load, path_of, wait_for
from harness import BIN, ROOT, growth
from manual import Reader
from programs import Autoscaler
from story import APPS, AUTOSCALER, QUICK, LiveTest, chart_rbac, workload

WORKERS = f"{DEPLOYMENTS}/workers"
WORKERS_ID = "MachineDeployment/default/workers"
PROVIDER = ["--cloud-provider=clusterapi", f"--node-group-auto-discovery=clusterapi:clusterName={CLUSTER_NAME}"]


class ClusterApiTest(LiveTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        manager = RealManager if os.environ.get("PLIMSOLL_CAPI_MANAGER") else StandInManager
        infrastructure = [capi.definition(capi.INFRASTRUCTURE, "v1beta2", kind) for kind in capi.INFRASTRUCTURE_KINDS]
        capi.install(cls.cluster, manager.definitions() + infrastructure)
        cls.make_cluster()
        cls.infrastructure = cls.enterClassContext(Infrastructure(cls.cluster))
        cls.manager = cls.enterClassContext(manager(cls.cluster))
        wait_for("the control plane's Node", lambda: node_of(cls.cluster.get(f"{MACHINES}/control-plane")))
        cls.account = cls.cluster.account(chart_rbac("capi", "--set=cloudProvider=clusterapi"))

    @classmethod
    def make_cluster(cls):
        labels = {f"{GROUP}/cluster-name": CLUSTER_NAME}
        endpoint = {"controlPlaneEndpoint": {"host": "127.0.0.1", "port": 6443}}
        reference = {"apiGroup": capi.INFRASTRUCTURE, "kind": "FakeCluster", "name": CLUSTER_NAME}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "prod-kubeconfig", "labels": labels}}
        secret["data"] = {"value": base64.b64encode(cls.cluster.kubeconfig.read_bytes()).decode()}
        spec = capi.machine_spec("FakeMachine", "control-plane")
        cls.cluster.create(
            secret,
            fake := capi.make("FakeCluster", CLUSTER_NAME, endpoint),
            capi.make("Cluster", CLUSTER_NAME, endpoint | {"infrastructureRef": reference}),
            capi.make("FakeMachine", "control-plane", {"controlPlane": True}),
            capi.make("Machine", "control-plane", spec, labels=labels | {f"{GROUP}/control-plane": ""}),
        )
        cls.cluster.patch(f"{path_of(fake)}/status", status={"initialization": {"provisioned": True}})
        for name in "old", "new":
            cls.cluster.create(template := capi.make("FakeMachineTemplate", name, {"template": {"spec": {"id": name}}}))
            cls.cluster.patch(f"{path_of(template)}/status", status={"capacity": CAPACITY})

    def setUp(self):
        super().setUp()
        self.infrastructure.peak = self.infrastructure.boot_seconds = 0

    def empty_the_cluster(self):
        self.infrastructure.boot_seconds = 0
        for path in f"{APPS}/deployments", f"{APPS}/replicasets", PODS, QUOTAS, LEASE, WORKERS:
            self.cluster.delete(path)
        wait_for("the workers to go", lambda: not (self.cluster.items(DEPLOYMENTS) or self.cluster.items(SETS)))
        wait_for("their Machines to go", lambda: not (self.machines() or self.workers()))
        self.eventually(lambda: len(self.cluster.items(FAKE_MACHINES)), 1)

    def machines(self):
        return self.cluster.items(f"{MACHINES}?labelSelector=!{GROUP}/control-plane")

    def workers(self):
        return set(self.nodes(f"!{CONTROL_PLANE}"))

    def replicas(self):
        return self.cluster.get(WORKERS)["spec"]["replicas"]

    def make_workers(self, replicas=0):
        self.cluster.create(capi.machine_deployment("workers", "old", replicas, capi.sizes(0, 20)))
        self.eventually(lambda: sum(bool(node_of(machine)) for machine in self.machines()), replicas)

    def want_eight_under_a_limit_of_four(self):
        self.cluster.create(*load(ROOT / "examples/cluster-api/quota.yaml"), workload("web", 8))
        self.wait_for_the_scheduler(pods=8)

    def start(self, *flags):
        return self.keep(Autoscaler(*AUTOSCALER, f"--kubeconfig={self.account}", *PROVIDER, *QUICK, *flags))

    def assert_holds_at_four(self, autoscaler):
        self.eventually(lambda: (len(self.workers()), len(self.machines()), self.running()), (4, 4, 4))
        autoscaler.wait_for_loops()
        self.assertEqual((self.replicas(), self.infrastructure.peak), (4, 4))

    def test_the_readmes_steps_grow_a_machine_deployment_from_zero_until_its_quota_binds(self):
        self.cluster.create(capi.machine_deployment("workers", "old", 0, {}), workload("web", 8))
        reader = Reader(self, {"KUBECONFIG": str(self.cluster.kubeconfig)})
        reader.environment["HOME"] = str(reader.folder)
        shutil.copy(self.cluster.kubeconfig, reader.folder / "admin.conf")

        def check():
            self.eventually(self.running, 4)
            self.wait_for_event("Pod", "NotTriggerScaleUp", "workers")
            self.assertEqual((self.replicas(), self.infrastructure.peak), (4, 4))

        reader.follow("needs-cluster-api", meanwhile=check)

    def test_exactly_the_drained_machines_go(self):
        self.make_workers(4)
        names = sorted(name_of(machine) for machine in self.machines())
        # Left to itself, or to a mark that a crash left behind, Cluster API would take these first.
        self.cluster.patch(f"{MACHINES}/{names[0]}", metadata={"annotations": {f"{GROUP}/delete-machine": "plimsoll"}})
        busy = {node_of(self.cluster.get(f"{MACHINES}/{name}")) for name in names[:2]}
        for node in busy:
            pinned = workload(node, 1)
            pinned["spec"]["template"]["spec"]["nodeSelector"] = {"kubernetes.io/hostname": node}
            self.cluster.create(pinned)
        self.eventually(self.running, 2)
        pods = {pod["metadata"]["uid"] for pod in self.cluster.items(PODS)}

        self.start()
        self.eventually(lambda: sorted(name_of(machine) for machine in self.machines()), names[:2])
        self.assertEqual((self.replicas(), self.workers()), (2, busy))
        self.assertEqual({pod["metadata"]["uid"] for pod in self.cluster.items(PODS)}, pods)
        self.assertNotIn(f"{GROUP}/delete-machine", self.machines()[0]["metadata"].get("annotations", {}))

    def test_kill_while_machines_boot(self):
        self.make_workers(1)
        self.infrastructure.boot_seconds = 10
        self.want_eight_under_a_limit_of_four()
        first = self.start()
        self.eventually(self.replicas, 4)
        first.kill()
        second = self.start("--logging-format=json")
        self.assert_holds_at_four(second)
        entries = [json.loads(line) for line in second.log().splitlines()]
        self.assertIn(("info", "leading"), [(entry["level"], entry["msg"]) for entry in entries])

    def test_a_rollout_keeps_room_for_its_surge_and_loses_no_machine_to_scale_down(self):
        self.make_workers(2)
        old = self.workers()
        with self.manager.stopped():  # So that there is no surge Machine to be seen yet.
            self.cluster.patch(WORKERS, spec={"template": {"spec": {"infrastructureRef": {"name": "new"}}}})
            autoscaler = self.start()
            autoscaler.wait_for_log("no node is removed from .* rolling out")
            autoscaler.wait_for_loops(5)
            self.assertFalse([node for node in self.cluster.items(NODES) if node["spec"].get("unschedulable")])
            self.want_eight_under_a_limit_of_four()
            self.eventually(self.replicas, 3)
            autoscaler.wait_for_loops()
            self.assertEqual(self.replicas(), 3)
        wait_for("the rollout to end", lambda: not old & self.workers())
        self.assert_holds_at_four(autoscaler)

    def test_a_second_writer_to_replicas(self):
        self.make_workers(1)
        self.infrastructure.boot_seconds = 5
        autoscaler = self.start("--scale-down-enabled=false")
        autoscaler.wait_for_loops()
        with self.manager.stopped():  # Only the replicas show what the other has asked for.
            self.cluster.patch(WORKERS, spec={"replicas": 3})
            self.want_eight_under_a_limit_of_four()
            self.eventually(self.replicas, 4)
        self.assert_holds_at_four(autoscaler)

    def test_check_provider_passes_and_plan_is_the_same_over_grpc(self):
        self.make_workers(1)
        self.cluster.create(workload("web", 3))
        self.wait_for_the_scheduler(pods=3)
        self.eventually(self.running, 1)
        admin = f"--kubeconfig={self.cluster.kubeconfig}"
        plugin = self.start_server(str(BIN / "plimsoll-provider"), *PROVIDER, admin, "--listen=127.0.0.1:0")
        plans = [self.document("plan", admin, *flags) | {"timings": None} for flags in (PROVIDER, [plugin.flag])]
        self.assertEqual(growth(plans[0]), {WORKERS_ID: 2})
        self.assertEqual(plans[0], plans[1])

        nodes = self.write("nodes.json", self.cluster.send("GET", NODES).decode())
        for flags in [*PROVIDER, admin], [plugin.flag, f"--exercise-group={WORKERS_ID}"]:
            report = self.document("check-provider", "-f", str(nodes), *flags)
            self.assertEqual([each for each in report["findings"] if each["severity"] != "Note"], [])
        self.assertEqual((self.infrastructure.peak, self.replicas(), len(self.machines())), (3, 1, 1))
