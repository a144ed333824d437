"""Quotas bind as they were written, whatever becomes of their CRD, or say why they cannot."""

import json
import subprocess

from cluster import QUOTAS, load, wait_for
from harness import group, quota
from story import DATA, OUR_CRD, LiveTest, workload

LOOSE_CRD = DATA / "loose-crd.yaml"


def hard(name, nodes):
    return quota(name, resources={}, hard={"resources": {"nodes": nodes}})


class QuotaTest(LiveTest):
    def kubectl(self, *words, item=None):
        command = ["kubectl", f"--kubeconfig={self.cluster.kubeconfig}", f"--cache-dir={self.cluster.folder}/cache"]
        subprocess.run([*command, *words], input=json.dumps(item).encode(), check=True, stdout=subprocess.DEVNULL)

    def start(self, *flags, **options):
        self.start_plugin()
        self.cluster.create(workload("web", 8))
        self.autoscaler = self.start_autoscaler(*flags, **options)

    def assert_holds_at(self, nodes):
        self.eventually(self.plugin.target, nodes)
        self.autoscaler.wait_for_loops(8)
        self.assertEqual(self.plugin.target(), nodes)

    def test_a_crd_that_is_replaced_and_quotas_that_come_back_one_at_a_time(self):
        rbac = load(DATA / "stock-rbac.yaml")
        rule = {"apiGroups": ["autoscaling.x-k8s.io"], "resources": ["capacityquotas"], "verbs": ["list", "watch"]}
        next(item for item in rbac if item["kind"] == "ClusterRole")["rules"].append(rule)
        self.cluster.create(hard("four", 4), hard("six", 6))
        self.start(account=self.cluster.account(rbac))
        self.eventually(self.plugin.target, 4)

        self.kubectl("replace", "--force", "-f", OUR_CRD)
        self.autoscaler.wait_for_log("CapacityQuota/four.* vanished")
        self.assert_holds_at(4)
        self.cluster.create(hard("six", 6))
        self.assert_holds_at(4)
        self.cluster.create(hard("four", 5))
        self.eventually(self.plugin.target, 5)

        self.cluster.delete(f"{QUOTAS}/four")
        self.eventually(self.plugin.target, 6)
        self.cluster.delete(f"{QUOTAS}/six")
        self.eventually(self.plugin.target, 8)

    def test_a_limit_that_the_crd_prunes(self):
        self.use_crd(LOOSE_CRD)
        self.kubectl("apply", "--validate=false", "-f", "-", item=hard("q", 4))
        self.assertNotIn("hard", self.cluster.get(f"{QUOTAS}/q")["spec"]["limits"])
        self.cluster.patch(f"{QUOTAS}/q", spec={"limits": {"resources": {"cpu": 100}}})
        self.start()
        self.assert_holds_at(4)
        self.kubectl("apply", "--validate=false", "-f", "-", item=hard("q", 5))
        self.assert_holds_at(5)

    def test_a_limit_that_is_patched_away(self):
        self.kubectl("apply", "-f", "-", item=hard("q", 4))
        self.start()
        self.eventually(self.plugin.target, 4)
        self.cluster.patch(f"{QUOTAS}/q", spec={"limits": {"hard": None}})
        self.eventually(self.plugin.target, 8)

    def test_a_limit_that_is_too_large_fails_closed(self):
        self.cluster.create(quota("q", hard={"resources": {"cpu": "1e99"}}))
        self.start()
        self.assert_holds_at(0)
        self.assertEqual(self.conditions("q")["cluster-autoscaler.kubernetes.io/valid"], "False")

    def test_a_quota_that_cannot_bind(self):
        limit = hard("q", 4)
        limit["spec"]["selector"] = {"matchLabels": {"pool": "genral"}}
        self.cluster.create(limit)
        self.start_plugin()
        self.start_autoscaler().wait_for_log('CapacityQuota/q selects no node .*"pool=general"')
        wait_for("the condition", lambda: self.conditions("q").get("Ineffective") == "True")
        self.cluster.patch(f"{QUOTAS}/q", spec={"selector": {"matchLabels": {"pool": "general"}}})
        wait_for("the condition to go", lambda: "Ineffective" not in self.conditions("q"))

    def test_variants_from_a_file_that_changes(self):
        def declare(*cores):
            variants = [{"status": {"capacity": {"cpu": count}}} for count in cores]
            return json.dumps(group("general") | {"spec": {"variants": variants}})

        path = self.write("groups.json", declare(4, 64))
        self.cluster.create(quota("q", hard={"resources": {"cpu": 16}}))
        self.start(f"--filename={path}")
        self.assert_holds_at(0)
        path.write_text("", encoding="utf-8")
        self.autoscaler.wait_for_log("groups.json: has no NodeGroup")
        self.assert_holds_at(0)
        path.write_text(declare(4), encoding="utf-8")
        self.eventually(self.plugin.target, 4)
