"""Plans for small copies of the benchmark clusters pass an independent check."""

import json
import subprocess
import sys

from harness import ROOT, ProgramTest


class WorkloadTest(ProgramTest):
    def tool(self, name, *args):
        result = subprocess.run([sys.executable, ROOT / "tests/tools" / name, *args], capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def cluster(self, workload, scale):
        return str(self.write("cluster.json", self.tool("make-cluster", workload, f"--scale={scale}")))

    def checked_plan(self, cluster, *flags):
        plan = self.document("plan", "-f", cluster, "--threads=1", *flags) | {"timings": None}
        self.tool("check-plan", cluster, self.write("plan.json", json.dumps(plan)))
        self.assertEqual(self.document("plan", "-f", cluster, "--threads=2", *flags) | {"timings": None}, plan)
        return plan

    def test_nothing_more_is_bought_while_a_purchase_starts(self):
        timeline = self.document("simulate", "-f", self.cluster("mix", 0.2))["timeline"]
        unbound = [each for each in timeline[1:] if each["pending"] == timeline[0]["pending"]]
        self.assertEqual(len({sum(each["instances"].values()) for each in unbound}), 1, unbound)

    def test_plans_are_valid_and_the_same_on_two_threads(self):
        for workload, scale in (("scale-up", 0.1), ("scale-down", 0.05), ("spread", 0.05), ("large", 0.02)):
            with self.subTest(workload):
                self.checked_plan(self.cluster(workload, scale))

    def test_a_cluster_large_enough_to_share_out_is_planned_the_same(self):
        self.checked_plan(self.cluster("large", 0.06))

    def test_a_plan_says_how_close_its_price_is_to_the_least(self):
        cluster = self.cluster("mix", 0.2)
        plan = self.checked_plan(cluster)
        checked = json.loads(self.tool("check-plan", cluster, self.write("plan.json", json.dumps(plan))))
        self.assertLessEqual(plan["priceLowerBound"], checked["addedPricePerHour"])
        self.assertLess(checked["addedPricePerHour"], 1.1 * plan["priceLowerBound"])
        table = self.plimsoll("plan", "-f", cluster).stdout
        self.assertIn(f"of a lower bound of {plan['priceLowerBound']:.3f} an hour", table)

    def test_replacing_nodes_is_valid_and_saves_more(self):
        for workload, scale in (("spread", 0.1), ("large", 0.02)):
            with self.subTest(workload):
                cluster = self.cluster(workload, scale)
                plan = self.checked_plan(cluster, "--replace-nodes")
                self.assertFalse(plan["truncated"])
                self.assertGreater(plan["savingPerHour"], self.document("plan", "-f", cluster)["savingPerHour"])

    def test_a_plan_is_valid_however_little_time_it_has(self):
        cluster = self.cluster("spread", 0.1)
        for timeout in ("1ms", "0s"):
            flags = [f"--{search}-node-consolidation-timeout={timeout}" for search in ("single", "multi")]
            plan = self.document("plan", "-f", cluster, "--replace-nodes", *flags)
            self.tool("check-plan", cluster, self.write("plan.json", json.dumps(plan)))
        self.assertTrue(plan["truncated"])

    def test_every_expander_places_a_whole_mix(self):
        cluster = self.cluster("mix", 0.2)
        for expander in ("least-cost", "least-waste", "least-nodes", "most-pods", "random"):
            with self.subTest(expander):
                self.assertEqual(self.checked_plan(cluster, f"--expander={expander}")["unschedulable"], [])

    def test_a_burst_places_as_many_pods_as_cluster_autoscaler(self):
        self.assertGreaterEqual(len(self.checked_plan(self.cluster("burst", 0.1))["placements"]), 431)

    def test_many_quotas_are_counted_the_same_on_two_threads(self):
        cluster = self.cluster("quotas", 0.02)
        one, two = (self.document("quota", "-f", cluster, f"--threads={threads}") for threads in (1, 2))
        self.assertEqual(len(one["items"]), 200)
        self.assertEqual(one, two)
