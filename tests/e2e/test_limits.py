"""Eight pods each want a node, a quota allows four, and something goes wrong. The plugin does the counting."""

import json
import time

from cluster import DEADLINE_SECONDS, LEASE, QUOTAS, wait_for
from harness import group, quota
from story import DATA, OUR_CRD, LiveTest, workload


class LimitsTest(LiveTest):
    def want_eight(self, limit=None):
        self.cluster.create(limit or quota("four", hard={"resources": {"nodes": 4}}), workload("web", 8))
        self.wait_for_the_scheduler(pods=8)  # Several tests allow one call only, so it has to ask for all four.
        self.peak = self.watch_peak()

    def assert_holds_at_four(self, autoscaler, pods=4):
        self.wait_for_size(nodes=4, pods=pods)
        wait_for("every request to end", lambda: not self.open_requests())
        autoscaler.wait_for_loops()
        self.assertEqual((self.peak(), self.plugin.target(), len(self.nodes())), (4, 4, 4))

    def open_requests(self):
        annotations = self.cluster.get(LEASE).get("metadata", {}).get("annotations", {})
        return [entry for key, text in annotations.items() if "ledger" in key for entry in json.loads(text)["requests"]]

    def wait_for_a_call(self):
        wait_for("a request in the ledger", self.open_requests)
        time.sleep(1)  # The call follows the record, and shows nowhere until it takes effect.
        self.assertEqual(self.plugin.target(), 0)

    def test_kill_while_nodes_boot(self):
        self.start_plugin("--boot-delay=12s")
        self.want_eight()
        first = self.start_autoscaler()
        self.eventually(self.plugin.target, 4)
        first.kill()
        second = self.start_autoscaler()
        self.assert_holds_at_four(second)
        self.eventually(lambda: self.usage("four"), {"used": {"nodes": "4"}})

    def test_kill_inside_increase_size(self):
        self.start_plugin("--increase-lag=12s")
        self.want_eight()
        first = self.start_autoscaler()
        self.wait_for_a_call()
        first.kill()
        self.assert_holds_at_four(self.start_autoscaler())

    def test_sigterm_inside_a_call_that_hangs(self):
        self.start_plugin("--increase-hang=1h", timeout="1h")
        self.want_eight()
        first = self.start_autoscaler()
        self.eventually(self.plugin.target, 4)
        first.process.terminate()
        first.process.wait(DEADLINE_SECONDS)
        self.assertIn("without waiting any longer", first.log())
        self.assert_holds_at_four(self.start_autoscaler())

    def test_a_change_of_leader_with_a_call_unanswered(self):
        self.start_plugin("--increase-lag=8s", timeout="2s")
        self.want_eight()
        first = self.start_autoscaler()
        holder = wait_for("a leader", self.leader)
        second = self.start_autoscaler()
        self.wait_for_a_call()
        first.process.terminate()
        self.assert_holds_at_four(second)
        self.assertNotEqual(self.leader(), holder)

    def test_an_increase_that_works_and_never_answers(self):
        self.start_plugin("--increase-hang=1m", "--boot-delay=5s", timeout="2s")
        self.want_eight()
        self.assert_holds_at_four(self.start_autoscaler())

    def test_an_increase_that_works_after_it_has_timed_out(self):
        groups = [group("first"), group("second")]  # The second tempts it to try elsewhere.
        self.start_plugin("--increase-lag=7s", groups=groups, timeout="2s")
        self.want_eight()
        self.assert_holds_at_four(self.start_autoscaler("--initial-node-group-backoff-duration=1s"))

    def test_a_quota_outranks_the_minimum_size(self):
        self.start_plugin(groups=[group("general", minSize=6, targetSize=0)])
        self.cluster.create(quota("four", hard={"resources": {"nodes": 4}}))
        self.peak = self.watch_peak()
        self.assert_holds_at_four(self.start_autoscaler("--enforce-node-group-min-size"), pods=0)

    def test_a_restart_of_the_api_server(self):
        self.start_plugin("--boot-delay=3s")
        self.want_eight()
        autoscaler = self.start_autoscaler()
        self.eventually(self.plugin.target, 4)
        self.cluster.control("--stop-api")
        self.cluster.control("--start-api")
        self.assert_holds_at_four(autoscaler)

        self.cluster.patch(f"{QUOTAS}/four", spec={"limits": {"hard": {"resources": {"nodes": 5}}}})
        self.wait_for_size(nodes=5, pods=5)

    def test_a_crd_that_comes_and_goes_while_it_runs(self):
        self.use_crd(None)
        self.start_plugin()
        autoscaler = self.start_autoscaler()
        autoscaler.wait_for_loops(1)
        self.use_crd(OUR_CRD)
        self.want_eight()
        self.assert_holds_at_four(autoscaler)

        self.use_crd(None)
        autoscaler.wait_for_log("CapacityQuota/four vanished")
        autoscaler.wait_for_loops(25)  # Until the CRD counts as deleted, and beyond.
        self.assertEqual(self.plugin.target(), 4)

    def test_a_typo_in_the_selector_fails_closed(self):
        self.use_crd(DATA / "loose-crd.yaml")
        self.start_plugin()
        limit = quota("four", resources={"nodes": 4})
        limit["spec"]["selector"] = {"matchExpressions": [{"key": "pool", "operator": "in", "values": ["general"]}]}
        self.want_eight(limit)
        self.assert_holds_at_four(self.start_autoscaler())
        self.assertEqual(self.conditions("four")["cluster-autoscaler.kubernetes.io/valid"], "False")

    def test_a_limit_on_gpus(self):
        self.start_plugin(groups=[group("gpu", gpus=2)])
        self.cluster.create(quota("gpus", resources={"nvidia.com/gpu": 8}))
        self.cluster.create(workload("train", 8, **{"nvidia.com/gpu": 2}))
        self.peak = self.watch_peak()
        self.assert_holds_at_four(self.start_autoscaler())
        self.eventually(lambda: self.usage("gpus"), {"used": {"nvidia.com/gpu": "8"}})
        self.wait_for_event("Pod", "NotTriggerScaleUp", "gpus")
