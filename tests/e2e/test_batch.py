"""Devices, provisioning requests, buffers and gangs on a real control plane, with only the chart's rights.

PLIMSOLL_SLICE_DELAY is how many seconds after a node is ready its devices appear.
"""

import json
import os

from cluster import DEADLINE_SECONDS, NODES, PODS, QUOTA_GROUP, QUOTAS, load, path_of, wait_for
from harness import group, quota
from random_clusters import manifest
from story import BUFFER_CRD, DATA, REQUEST_CRD, LiveTest, chart_rbac, workload

SLICE_DELAY = int(os.environ.get("PLIMSOLL_SLICE_DELAY", "8"))
GPU = "gpu.example.com"
RESOURCE = "resource.k8s.io/v1"
SLICES = f"/apis/{RESOURCE}/resourceslices"
TEMPLATES = "/api/v1/namespaces/default/podtemplates"
REQUESTS = f"{QUOTA_GROUP}/v1/namespaces/default/provisioningrequests"
BUFFERS = f"{QUOTA_GROUP}/v1beta1/namespaces/default/capacitybuffers"
GANGS = "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/default/podgroups"

VALUES = "--set=cloudConfig.address=127.0.0.1:8086,provisioningRequests=true,capacityBuffers=true"
FLAGS = [
    "--enable-provisioning-requests",
    "--capacity-buffer-controller-enabled",
    "--capacity-buffer-pod-injection-enabled",
]
NO_SCALE_DOWN_SOON = ["--scale-down-unneeded-time=1h", "--scale-down-delay-after-add=1h"]
POOLS = [group(name, {"pool": name}) for name in ("drivers", "workers")]


def pod_template(name, **spec):
    """Of pods that each need a node to themselves."""
    template = workload(name, 1)["spec"]["template"]
    return manifest("v1", "PodTemplate", name, template=template | {"spec": template["spec"] | spec})


def request(name, kind, **counts):
    sets = [{"podTemplateRef": {"name": template}, "count": count} for template, count in counts.items()]
    spec = {"provisioningClassName": f"{kind}.autoscaling.x-k8s.io", "podSets": sets}
    return manifest("autoscaling.x-k8s.io/v1", "ProvisioningRequest", name, spec=spec)


class BatchTest(LiveTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.chart_account = cls.cluster.account(chart_rbac("batch", VALUES))
        cls.cluster.create(*load(REQUEST_CRD), *load(BUFFER_CRD), *load(DATA / "pod-group-crd.yaml"))
        wait_for("the CRDs to be served", lambda: all(map(cls.cluster.get, (REQUESTS, BUFFERS, GANGS))))

    def setUp(self):
        super().setUp()
        for path in TEMPLATES, REQUESTS, BUFFERS, GANGS, SLICES:
            self.addCleanup(self.cluster.delete, path)

    def start_autoscaler(self, *flags):
        autoscaler = super().start_autoscaler(*FLAGS, *flags)
        self.addCleanup(lambda: self.assertEqual(self.events("ConfigMap", "MissingRBACRule"), []))
        return autoscaler

    def state(self, item):
        """The status and reason of each condition."""
        conditions = self.cluster.get(path_of(item)).get("status", {}).get("conditions", [])
        return {entry["type"]: (entry["status"], entry["reason"]) for entry in conditions}

    def wait_for_state(self, item, condition, status):
        self.eventually(lambda: self.state(item).get(condition, [None])[0], status)

    def ready_nodes(self):
        conditions = (entry for node in self.cluster.items(NODES) for entry in node["status"]["conditions"])
        return sum((entry["type"], entry["status"]) == ("Ready", "True") for entry in conditions)

    def want_gpus(self, pods):
        """Each claims two."""
        selectors = [{"cel": {"expression": f"device.driver == '{GPU}' && device.attributes['{GPU}'].type == 'gpu'"}}]
        devices = {"requests": [{"name": "gpus", "exactly": {"deviceClassName": GPU, "count": 2}}]}
        train = workload("train", pods, cpu="100m")
        train["spec"]["template"]["spec"]["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": "pair"}]
        self.cluster.create(
            manifest(RESOURCE, "DeviceClass", GPU, spec={"selectors": selectors}),
            manifest(RESOURCE, "ResourceClaimTemplate", "pair", spec={"spec": {"devices": devices}}),
            train,
        )
        self.wait_for_the_scheduler(pods)

    def test_claims_grow_a_group_from_zero_up_to_a_limit_through_a_kill(self):
        devices = [{"name": f"gpu-{index}", "attributes": {"type": {"string": "gpu"}}} for index in range(4)]
        gpus = group("gpu", {"pool": "gpu"}, resourceSlices=[{"driver": GPU, "devices": devices}])
        declared = f"--filename={self.write('groups.json', json.dumps(gpus))}"
        self.start_plugin(f"--slice-delay={SLICE_DELAY}s", groups=[group("general"), gpus])
        # Two pods need one node. The limit has room for three, so it is not what keeps another from being bought.
        self.cluster.create(quota("gpus", hard={"draDevices": {GPU: 14}}))
        self.want_gpus(pods=2)
        peak = self.watch_peak()

        def used():
            return self.status("gpus").get("used", {}).get("draDevices")

        def wait_for_slices(count):
            what, seconds = f"{count} slices", SLICE_DELAY + DEADLINE_SECONDS
            wait_for(what, lambda: len(self.cluster.items(SLICES)) >= count, seconds=seconds)

        first = self.start_autoscaler(declared)
        self.eventually(self.ready_nodes, 1)
        first.kill()
        self.assertEqual(self.cluster.items(SLICES), [])
        second = self.start_autoscaler(declared)
        wait_for_slices(1)
        self.wait_for_size(nodes=1, pods=2)
        self.eventually(used, {GPU: "4"})
        self.assertEqual(peak(), 1)

        peak = self.watch_peak()
        self.scale("train", 10)
        wait_for_slices(3)
        self.wait_for_size(nodes=3, pods=6)
        self.eventually(used, {GPU: "12"})
        self.wait_for_event("Pod", "NotTriggerScaleUp", "gpus")
        second.wait_for_loops(2)
        self.assertEqual((peak(), len(self.nodes("pool=gpu"))), (3, 3))

    def ask_for_both_pools(self):
        atomic = request("train", "best-effort-atomic-scale-up", drivers=1, workers=2)
        self.cluster.create(*(pod_template(name, nodeSelector={"pool": name}) for name in ("drivers", "workers")))
        self.cluster.create(atomic)
        return atomic

    def test_an_atomic_request_that_meets_a_stock_out_leaves_no_node_behind(self):
        self.start_plugin("--stock-out=workers", groups=POOLS)
        atomic = self.ask_for_both_pools()
        autoscaler = self.start_autoscaler(*NO_SCALE_DOWN_SOON)
        self.wait_for_state(atomic, "Failed", "True")
        self.eventually(lambda: (self.plugin.target(), self.plugin.instances(), self.nodes()), (0, 0, []))
        autoscaler.wait_for_loops(2)
        self.assertEqual((self.plugin.target(), self.nodes()), (0, []))
        state = self.state(atomic)
        self.assertEqual((state["Failed"][1], state["Provisioned"][0]), ("FailedToBookCapacity", "False"))

    def test_an_atomic_request_is_provisioned_once_its_nodes_are_ready(self):
        self.start_plugin("--ready-delay=3s", groups=POOLS)
        atomic, check = self.ask_for_both_pools(), request("check", "check-capacity", workers=5)
        self.cluster.create(check)
        autoscaler = self.start_autoscaler()
        self.eventually(lambda: self.state(atomic).get("Provisioned"), ("False", "CapacityIsComing"))
        self.wait_for_state(atomic, "Provisioned", "True")
        self.assertEqual((self.ready_nodes(), self.state(atomic)["Accepted"][0]), (3, "True"))

        autoscaler.wait_for_loops(4)  # They are empty, and only the booking keeps them.
        self.assertEqual([len(self.nodes(f"pool={name}")) for name in ("drivers", "workers")], [1, 2])
        self.assertEqual(self.plugin.target(), 3)
        self.assertEqual(self.state(check)["Provisioned"], ("False", "CapacityIsNotFound"))

    def test_a_buffer_refills_after_a_burst(self):
        spec = {"podTemplateRef": {"name": "web"}, "replicas": 2}
        buffer = manifest("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "spare", spec=spec)
        self.start_plugin()
        self.cluster.create(pod_template("web"), buffer)
        autoscaler = self.start_autoscaler()
        self.eventually(self.ready_nodes, 2)
        for condition in "ReadyForProvisioning", "Provisioning":
            self.wait_for_state(buffer, condition, "True")
        status = self.cluster.get(path_of(buffer))["status"]
        self.assertEqual((status["replicas"], status["podTemplateRef"]), (2, {"name": "web"}))
        self.assertEqual(status["provisioningStrategy"], "buffer.x-k8s.io/active-capacity")
        spare = self.nodes()
        autoscaler.wait_for_loops(4)  # They are empty, and only the buffer keeps them.

        self.cluster.create(workload("web", 2))
        self.wait_for_size(nodes=4, pods=2)
        self.assertCountEqual([pod["spec"]["nodeName"] for pod in self.cluster.items(PODS)], spare)
        self.assertEqual(self.plugin.target(), 4)

    def test_a_gang_gets_no_node_until_the_quota_allows_them_all(self):
        members = workload("train", 4)
        members["spec"]["template"]["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] = "train"
        gang = manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", "train", spec={"minMember": 4})
        self.start_plugin()
        self.cluster.create(quota("team", hard={"resources": {"nodes": 3}}), gang, members)
        self.wait_for_the_scheduler(pods=4)
        autoscaler = self.start_autoscaler()
        self.wait_for_event("Pod", "NotTriggerScaleUp")
        autoscaler.wait_for_loops(2)
        self.assertEqual(self.plugin.target(), 0)

        self.cluster.patch(f"{QUOTAS}/team", spec={"limits": {"hard": {"resources": {"nodes": 4}}}})
        self.eventually(self.plugin.target, 4)
