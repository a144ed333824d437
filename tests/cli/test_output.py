"""What the commands print, for programs and for people."""

import os
import pty
import subprocess

import yaml
from harness import BIN, EXAMPLE, ProgramTest, as_list, deployment, group, node, quota

AWKWARD = ["1", "1e3", "0x10", "1:30", "true", "No", "y", "null", "~", "", " a", "a: b", "#", "- a", "2025-01-01"]
AWKWARD += ['"', "\\", "a\nb", "\x1b[2J", "\x7f\x85\x9b", "\u2028\u202e", "\uffff", "é🚢", "k" * 2000]
AWKWARD += ["<discarded>", "<discarded>,", 'long "\u202e\n' * 50]


class DocumentTest(ProgramTest):
    def test_yaml_and_json_say_the_same(self):
        for command in (["quota"], ["plan"], ["explain", "ml/inference-2"]):
            with self.subTest(command):
                from_yaml = yaml.safe_load(self.plimsoll(*command, *EXAMPLE, "-o=yaml").stdout)
                self.assertEqual(from_yaml | {"timings": None}, self.document(*command, *EXAMPLE) | {"timings": None})

    def test_an_empty_plan_has_every_list(self):
        plan = self.plan([group("a")])
        self.assertEqual(set(plan.pop("timings")), {"loadSeconds", "decideSeconds"})
        self.assertEqual((plan.pop("savingPerHour"), plan.pop("savingPerMonth")), (0, 0))
        self.assertEqual([plan.pop("nodes"), plan.pop("pricePerHour")], [{"before": 0, "after": 0}] * 2)
        self.assertEqual([plan.pop(key) for key in ("leftOut", "quotas", "nodeGroups")], [[]] * 3)
        self.assertEqual((plan.pop("buffers"), plan.pop("provisioningRequests")), ([], []))
        lists = {key: [] for key in ("scaleUps", "scaleDowns", "replacements", "placements", "unschedulable", "kept")}
        self.assertEqual(plan, {"apiVersion": "plimsoll/v1", "kind": "Plan", "truncated": False} | lists)

    def test_quotas_keep_their_metadata_and_spec_and_read_back_in(self):
        both = quota("both", soft={"resources": {"cpu": "8"}}, hard={"resources": {"cpu": "16", "memory": "1Ti"}})
        both["metadata"] |= {"uid": "u", "generation": 3, "creationTimestamp": "2025-01-02T03:04:05Z"}
        both["metadata"] |= {"labels": {"on": "1"}, "annotations": {text: text for text in AWKWARD}}
        both["spec"]["selector"] = {
            "matchLabels": {"spot": "true"},
            "matchExpressions": [
                {"key": "zone", "operator": "In", "values": ["1", "2"]},
                {"key": "gpu", "operator": "DoesNotExist"},
            ],
        }
        upstream = quota("upstream", resources={"nodes": "1k"}) | {"apiVersion": "autoscaling.x-k8s.io/v1alpha1"}
        given = [both, quota("empty", resources={}), upstream]

        for form in ("json", "yaml"):
            with self.subTest(form):
                text = self.plimsoll("quota", "-f", "-", "-o", form, stdin=as_list(given[::-1])).stdout
                self.assertEqual(self.plimsoll("quota", "-f", "-", "-o", form, stdin=text).stdout, text)
                items = (yaml.safe_load(text) if form == "yaml" else self.document("quota", "-f-", stdin=text))["items"]
                statuses = [item.pop("status") for item in items]
                self.assertEqual(items, given)
                self.assertTrue(statuses[0]["conditions"])
                for condition in statuses[0]["conditions"]:
                    self.assertLessEqual({"type", "status", "reason", "message", "lastTransitionTime"}, set(condition))

    def test_documents_escape_what_could_steer_a_terminal_and_round_prices(self):
        objects = as_list([group("a\x1b\x7f\x9b\u202eé", pricePerHour=0.1), deployment("web", 3)])
        for form in ("json", "yaml"):
            with self.subTest(form):
                text = self.plimsoll("plan", "-f-", "-o", form, stdin=objects).stdout
                self.assertIn(r'"a\u001b\u007f\u009b\u202eé"', text)
                self.assertRegex(text, r'after"?: 0\.300000\n')

    def test_a_failed_write_is_an_error(self):
        for form in ("table", "json"):
            with open("/dev/full", "w") as full:
                command = [BIN / "plimsoll", "plan", *EXAMPLE, "-o", form]
                result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
            self.assertEqual((result.returncode, result.stderr), (1, "error: cannot write to standard output\n"))


class TableTest(ProgramTest):
    def table(self, command, *objects):
        return self.plimsoll(*command.split(), "-f", "-", stdin=as_list(list(objects))).stdout

    def test_a_quota_has_a_bar_for_each_limit(self):
        limits = quota("q", soft={"resources": {"cpu": 16, "nodes": 1}}, hard={"resources": {"cpu": 20}})
        memory = quota("m", resources={"memory": "65536Mi"})
        text = self.table("quota", node("n", {"plimsoll/node-group": "a"}), group("a", targetSize=2), limits, memory)
        self.assertRegex(text, r"q +cpu +█{4}▒{4}░{8}·{4} +50% +4 +\+4 +16 +20\n")
        self.assertRegex(text, r"nodes +█{20} +200% +1 +\+1 +1 +- +soft limit exceeded\n")
        self.assertRegex(text, r"m +memory .* 16Gi +\+16Gi +64Gi")

    def test_a_workloads_pods_are_one_entry_though_each_has_its_own_claim(self):
        database = deployment("db", 3) | {"kind": "StatefulSet"}
        database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": {"storageClassName": "x"}}]
        text = self.table("plan", group("a"), database)
        self.assertRegex(text, r"default/db +3 pods, such as default/db-0\n +DoesNotFit +a .*data-db-0")

    def test_a_plan_shows_sizes_and_known_prices(self):
        text = self.table("plan", group("a", pricePerHour=0.5, targetSize=1), deployment("web", 3))
        self.assertRegex(text, r"a +\+2 +1 -> 3 +2 +1\.000 +730\.00\n")
        self.assertRegex(text, r"1 +can run on nodes already asked for")
        self.assertNotIn("PRICE", self.table("plan", group("a"), deployment("web", 3)))

    def test_pending_pods_are_grouped_and_lead_with_the_limit(self):
        unsuitable = [group(f"a{i}") for i in range(30)]
        pods = deployment("web", 7, nodeSelector={"pool": "z"})
        text = self.table("plan", *unsuitable, group("z", {"pool": "z"}), pods, quota("q", resources={"nodes": 2}))
        self.assertRegex(text, r"default/web +5 pods.*\n +QuotaExceeded +z .*\n +DoesNotFit +30 other groups\n\n")

    def test_an_explanation_folds_nodes_by_reason(self):
        nodes = [node(f"n{i}") for i in range(40)]
        text = self.table("explain web-0", *nodes, deployment("web", 1, nodeSelector={"pool": "z"}))
        self.assertIn("default/web-0 requests cpu 3", text)
        self.assertRegex(text, r"NodeAffinity +40 nodes\n +n0 and 39 more +.*pool=z\n")

    def test_control_characters_and_invalid_bytes_stay_text(self):
        text = self.table("plan", group("a\x1b[2J\x9b"), deployment("web", 1))
        self.assertIn(r"a\u001b[2J\u009b", text)
        error = self.plimsoll("plan", os.fsdecode(b"--\xff\x1b"), status=2).stderr
        self.assertIn("--\ufffd\\u001b", error)

    def on_terminal(self, **environment):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        subprocess.run([BIN / "plimsoll", "quota", *EXAMPLE], stdout=theirs, env=os.environ | environment, check=True)
        return os.read(ours, 4096)

    def test_colour_is_for_terminals_that_want_it(self):
        self.assertIn(b"\x1b[", self.on_terminal(TERM="xterm", NO_COLOR=""))
        self.assertNotIn(b"\x1b[", self.on_terminal(TERM="xterm", NO_COLOR="1"))
        self.assertNotIn("\x1b[", self.plimsoll("quota", *EXAMPLE).stdout)
