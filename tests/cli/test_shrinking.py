"""An operator asks what can go, what can be swapped or upgraded, and why a node stays."""

from harness import ProgramTest, as_list, group, node


def member(name, of, **labels):
    return node(name, {"plimsoll/node-group": of} | labels)


def pod(name, on, cpu):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "controller": True}
    metadata = {"name": name, "labels": {"app": name}, "ownerReferences": [owner]}
    spec = {"nodeName": on, "containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def budget(app):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


CLUSTER = [
    *(group("dear", pricePerHour=0.5), group("cheap", pricePerHour=0.2), budget("db")),
    *(member("idle", "dear"), pod("web", "idle", 1)),
    *(member("held", "dear"), pod("db", "held", 1)),
    *(member("busy", "dear", image="old"), pod("batch", "busy", 4)),
]


class ShrinkingTest(ProgramTest):
    def table(self, *args):
        return self.plimsoll(*args, "-f", "-", stdin=as_list(CLUSTER)).stdout

    def explain(self, name, *flags):
        return self.document("explain", "--node", name, "-f", "-", *flags, stdin=as_list(CLUSTER))

    def test_a_plan_lists_what_goes_what_stays_and_the_saving(self):
        plan = self.plan(CLUSTER, "--replace-nodes")
        self.assertEqual(plan["scaleDowns"], [{"node": "idle", "nodeGroup": "dear", "reason": "Underutilized"}])
        (swap,) = plan["replacements"]
        self.assertEqual((swap["remove"], swap["order"]), (["busy"], "LaunchFirst"))
        self.assertEqual(swap["add"], [{"nodeGroup": "cheap", "delta": 1}])
        self.assertIn({"pod": "default/batch", "nodeGroup": "cheap", "newNode": 0, "from": "busy"}, plan["placements"])
        self.assertEqual([(kept["node"], kept["code"]) for kept in plan["kept"]], [("held", "DisruptionBudget")])
        self.assertEqual((plan["savingPerHour"], plan["savingPerMonth"], plan["truncated"]), (0.8, 584, False))

    def test_the_table_shows_the_same(self):
        table = self.table("plan", "--replace-nodes")
        self.assertRegex(table, r"dear +-1 +idle +1 +0\.500 +365\.00")
        self.assertRegex(table, r"busy +1 x cheap +price +launch first +1 +0\.300 +219\.00")
        self.assertRegex(table, r"held +DisruptionBudget +PodDisruptionBudget default/db allows 0")
        self.assertIn("0.800 an hour, 584.00 a month", table)
        self.assertRegex(self.table("plan", "--roll-nodes=image=old"), r"busy +1 x dear +upgrade")

    def test_a_node_is_explained(self):
        self.assertEqual(self.explain("idle")["placements"], [{"pod": "default/web", "node": "held", "from": "idle"}])
        held = self.explain("held")
        self.assertEqual((held["removable"], held["pod"], held["budget"]), (False, "default/db", "default/db"))
        self.assertEqual(self.explain("busy")["code"], "AboveThreshold")
        self.assertEqual(self.explain("busy", "--replace-nodes")["replacement"]["remove"], ["busy"])
        self.assertRegex(self.table("explain", "--node=idle"), r"(?s)idle can be removed.*default/web +held")

    def test_explain_needs_one_pod_or_one_known_node(self):
        for args, word in ((["--node=absent"], "absent"), (["--node=idle", "default/web"], "--node"), ([], "--node")):
            with self.subTest(args):
                result = self.plimsoll("explain", *args, "-f", "-", stdin=as_list(CLUSTER), status=2)
                self.assertIn(word, result.stderr)

    def test_a_search_with_no_time_is_marked(self):
        flags = ["--replace-nodes", "--single-node-consolidation-timeout=0s", "--multi-node-consolidation-timeout=0s"]
        plan = self.plan(CLUSTER, *flags)
        self.assertEqual((plan["truncated"], len(plan["scaleDowns"]), plan["replacements"]), (True, 1, []))
        self.assertIn("ran out of time", self.table("plan", *flags))

    def test_a_bad_value_is_refused_by_name(self):
        timeouts, shares = ("-1s", "soon", "5", ""), ("-0.1", "half", "nan", "")
        for flag, values in {
            "--single-node-consolidation-timeout": timeouts,
            "--multi-node-consolidation-timeout": timeouts,
            "--scale-down-simulation-timeout": timeouts,
            "--scale-down-utilization-threshold": shares,
            "--scale-down-gpu-utilization-threshold": shares,
            "--replace-min-saving": (*shares, "1.5"),
            "--roll-nodes": ("image in (old", "=old", "a b"),
        }.items():
            for value in values:
                with self.subTest(flag=flag, value=value):
                    result = self.plimsoll("plan", f"{flag}={value}", "-f", "-", stdin=as_list(CLUSTER), status=2)
                    self.assertIn(flag, result.stderr)
                    self.assertEqual(result.stdout, "")

    def test_a_thin_template_does_not_inherit_the_label_that_is_rolled(self):
        cloud = [group("dear"), member("busy", "dear")]
        provider = self.start_provider("-f", str(self.write("cloud.json", as_list(cloud))))
        cluster = [member("busy", "dear", image="old"), pod("batch", "busy", 4)]
        plan = self.plan(cluster, provider.flag, "--roll-nodes=image=old")
        self.assertEqual([swap["remove"] for swap in plan["replacements"]], [["busy"]])
