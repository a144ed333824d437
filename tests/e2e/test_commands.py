"""quota, plan and explain against a live cluster."""

import json
import os
import subprocess

from cluster import PODS
from harness import as_list, group, growth, quota, reason_codes
from story import LiveTest, workload


class CommandsTest(LiveTest):
    def setUp(self):
        """One full node and one pending pod, under a quota of three nodes."""
        super().setUp()
        self.start_plugin(groups=[group("general", targetSize=1)])
        self.cluster.create(quota("three", resources={"nodes": 3}), workload("web", 2))
        self.wait_for_size(nodes=1, pods=1)
        self.wait_for_the_scheduler(pods=2)
        self.kubeconfig = f"--kubeconfig={self.cluster.kubeconfig}"
        self.live = [self.kubeconfig, self.plugin.flag]

    def pending_pod(self):
        (pod,) = self.cluster.items(f"{PODS}?fieldSelector=spec.nodeName=")
        return f"default/{pod['metadata']['name']}"

    def test_quota_counts_the_nodes_and_writes_nothing(self):
        (found,) = self.document("quota", self.kubeconfig)["items"]
        self.assertEqual(found["status"]["used"], {"resources": {"nodes": "1"}})
        self.assertEqual(self.status("three"), {})

    def test_plan_lays_files_over_the_cluster(self):
        self.assertEqual(growth(self.document("plan", *self.live)), {"general": 1})

        more_pods = self.plan([workload("web", 6)], *self.live)
        self.assertEqual((growth(more_pods), reason_codes(more_pods)), ({"general": 2}, {"QuotaExceeded"}))

        more_room = self.plan([workload("web", 6), quota("three", resources={"nodes": 9})], *self.live)
        self.assertEqual(growth(more_room), {"general": 5})
        self.assertEqual(self.plugin.target(), 1)

    def test_explain_says_where_a_pod_fits(self):
        pod = self.pending_pod()
        answer = self.document("explain", pod, *self.live)
        self.assertEqual([entry["code"] for entry in answer["nodes"]], ["NodeResourcesFit"])
        self.assertEqual([entry["fits"] for entry in answer["nodeGroups"]], [True])

        lower = as_list([quota("three", resources={"nodes": 1})])
        answer = self.document("explain", pod, *self.live, "-f", "-", stdin=lower)
        self.assertEqual([entry["code"] for entry in answer["nodeGroups"]], ["QuotaExceeded"])

    def test_kubectl_finds_it_as_a_plugin(self):
        path = f"{self.link('kubectl-plimsoll').parent}:{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "KUBECONFIG": str(self.cluster.kubeconfig)}
        printed = subprocess.check_output(["kubectl", "plimsoll", "quota", "-o", "json"], env=environment)
        self.assertEqual([item["metadata"]["name"] for item in json.loads(printed)["items"]], ["three"])

    def test_apply_is_refused(self):
        self.assertIn("--kubeconfig", self.plimsoll("plan", "--apply", *self.live, status=2).stderr)
        self.assertEqual(self.plugin.target(), 1)
