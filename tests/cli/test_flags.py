"""Cluster Autoscaler's command lines work, and mistakes are named."""

import subprocess

from harness import BIN, EXAMPLE, ProgramTest, as_list, deployment, group, growth, node, quota, reason_codes

FIVE_PODS = [group("a"), deployment("web", 5)]


def priorities(text, namespace="kube-system"):
    metadata = {"name": "cluster-autoscaler-priority-expander", "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"priorities": text}}


class SyntaxTest(ProgramTest):
    def test_every_spelling_of_a_limit_holds(self):
        for flags in (
            ["--max-nodes-total=2"],
            ["--max-nodes-total", "2"],
            ["--max_nodes_total=2"],
            ["--max-nodes-total=4", "--max-nodes-total=2"],
            ["--quota-exclude-nodes=", "--max-nodes-total=2"],
            ["--cores-total=0:11"],
            ["--memory-total=0:32"],
            ["-v=4", "-v", "4", "-v4", "--v=4", "--max-nodes-total=2"],
        ):
            with self.subTest(flags):
                plan = self.plan(FIVE_PODS, *flags)
                self.assertEqual(growth(plan), {"a": 2})
                self.assertEqual(reason_codes(plan), {"ClusterLimitReached"})

    def test_a_switch_is_bare_or_set_and_never_takes_the_next_word(self):
        objects = [*FIVE_PODS, quota("q", resources={"nodes": 1})]
        off, on = "--capacity-quotas-enabled=false", "--capacity-quotas-enabled"
        self.assertEqual(growth(self.plan(objects, off)), {"a": 5})
        self.assertEqual(growth(self.plan(objects, off, on)), {"a": 1})
        self.assertEqual(self.document("explain", on, "ml/inference-0", *EXAMPLE)["pod"], "ml/inference-0")

    def test_an_empty_value_never_takes_the_next_word(self):
        for flag in ("--gpu-label=", "--gpu_label=", "-n="):
            with self.subTest(flag):
                self.assertEqual(self.document("explain", flag, "ml/inference-0", *EXAMPLE)["pod"], "ml/inference-0")
        error = self.plimsoll("plan", *EXAMPLE, "--replace-nodes=", status=2).stderr
        self.assertIn("--replace-nodes=: must be true or false", error)

    def test_words_after_two_dashes_are_not_flags(self):
        self.assertIn('no CapacityQuota "--a_b"', self.plimsoll("quota", *EXAMPLE, "--", "--a_b", status=2).stderr)

    def test_the_provider_has_the_same_syntax_and_messages(self):
        for flag, complaint in (
            ("--boot_delay=soon", "--boot-delay=soon: must be a duration"),
            ("--decrease=never", "must be works, refuses or does-nothing"),
            ("--boot-dealy=1s", 'did you mean "--boot-delay"?'),
            ("--ready-delay=1s", "--ready-delay requires --kubeconfig"),
            ("--listen", "--listen needs a value"),
        ):
            with self.subTest(flag):
                command = [BIN / "plimsoll-provider", "-f", "absent.yaml", flag]
                result = subprocess.run(command, capture_output=True, text=True)
                self.assertEqual(result.returncode, 2)
                self.assertIn(complaint, result.stderr)

    def test_flags_may_come_before_the_command(self):
        self.assertEqual(self.document(*EXAMPLE, "quota")["kind"], "List")

    def test_a_repeatable_flag_is_not_split_on_commas(self):
        path = self.write("a,b.json", as_list(FIVE_PODS))
        self.assertEqual(growth(self.document("plan", "-f", str(path))), {"a": 5})

    def test_other_autoscaler_flags_draw_one_note(self):
        flags = ["--logtostderr=true", "--stderrthreshold=info", "--scan-interval=1h30m", "--nodes=1:3:a"]
        result = self.plimsoll("plan", *EXAMPLE, *flags, "--enable-proactive-scaleup=false")
        (note,) = result.stderr.splitlines()
        for flag in flags:
            self.assertIn(flag.split("=")[0], note)

    def test_help_has_examples_and_only_the_flags_that_matter(self):
        for command in ([], ["quota"], ["plan"], ["explain"], ["check-provider"]):
            text = self.plimsoll(*command, "--help").stdout
            self.assertIn("Examples:", text)
            self.assertNotIn("--scan-interval", text)
            self.assertEqual("--expander" in text, command in (["plan"], ["explain"]))
            self.assertLessEqual(max(map(len, text.splitlines())), 100)
        self.assertRegex(self.plimsoll("--version").stdout, r"^plimsoll \d+\.\d+\.\d+\n$")


class TimeTest(ProgramTest):
    def test_now_stands_in_for_the_present(self):
        spec = {"containers": [{"name": "main", "resources": {"requests": {"cpu": 1}}}]}
        metadata = {"name": "p", "creationTimestamp": "2020-01-01T00:00:00Z"}
        objects = [group("a"), {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}]
        delay = "--new-pod-scale-up-delay=48h"
        for now, nodes in (("2020-01-01T02:00:00+01:00", 0), ("2020-01-04T00:00:00Z", 1)):
            with self.subTest(now):
                self.assertEqual(sum(growth(self.plan(objects, delay, f"--now={now}")).values()), nodes)
                run = self.document("simulate", "-f", "-", delay, f"--now={now}", stdin=as_list(objects))
                self.assertEqual(run["nodesAdded"], nodes)

    def test_mistakes_are_named(self):
        now = "--now=2026-01-01T00:00:00Z"
        for words, complaint in (
            (["plan", "--now=yesterday"], "must be a time"),
            (["plan", "--now=infinite-future"], "must be a time"),
            (["plan", "--now=2026-01-01"], "must be a time"),
            (["plan", "--apply", "--cloud-config=x", now], "cannot be given with --now"),
            (["run", "--cloud-config=x", now], "run does not take --now"),
            (["plan", "--ledger=x"], "--ledger needs --apply"),
            (["simulate", "--ledger=x"], "simulate does not take --ledger"),
            (["simulate", "--cloud-settle-time=0s"], "--cloud-settle-time=0s: must be at least"),
            (["run", "--cloud-config=x"], "run -f takes only NodeGroup and PriceList objects"),
            (["run", "--cloud-config=x", "-f", "-"], "needs a file or a folder"),
        ):
            with self.subTest(words):
                self.assertIn(complaint, self.plimsoll(*words, *EXAMPLE, status=2).stderr)


class EffectTest(ProgramTest):
    def test_flags_reach_the_planner(self):
        gpu = group("a", {"gpu": "t4"}, gpus=2)
        for objects, flags, wanted in (
            ([gpu, deployment("web", 5)], ["--gpu-label=gpu", "--gpu-total=t4:0:4", "--gpu-total=a100:0:1"], {"a": 2}),
            ([group("a", minSize=2)], ["--enforce-node-group-min-size"], {"a": 2}),
            (FIVE_PODS, ["--scale-up-from-zero=false"], {}),
            (FIVE_PODS, ["--expendable-pods-priority-cutoff", "1"], {}),
            (FIVE_PODS, ["--expendable-pods-priority-cutoff", "-1"], {"a": 5}),
            (FIVE_PODS, ["--allowed-scheduler-names=x,y"], {}),
            (FIVE_PODS, ["--allowed-scheduler-names=x,default-scheduler"], {"a": 5}),
            ([group("a"), group("b"), deployment("web", 4)], ["--balance-similar-node-groups"], {"a": 2, "b": 2}),
        ):
            with self.subTest(flags):
                self.assertEqual(growth(self.plan(objects, *flags)), wanted)

    def test_a_gpu_total_that_limits_nothing_is_a_warning(self):
        def warnings(*flags):
            return self.plimsoll("plan", "-f-", *flags, stdin=as_list([group("a", {"gpu": "t4"}, gpus=2)])).stderr

        self.assertIn("give --gpu-label", warnings("--gpu-total=t4:0:4"))
        self.assertIn('"T4" limits nothing', warnings("--gpu-total=T4:0:4", "--gpu-label=gpu"))
        self.assertEqual(warnings("--gpu-total=t4:0:4", "--gpu-label=gpu"), "")

    def test_pool_labels_stand_in_for_missing_groups(self):
        plan = self.plan([node("n", {"eks.amazonaws.com/nodegroup": "pool"}), deployment("web", 3)])
        self.assertEqual(growth(plan), {"pool": 2})


class PriorityTest(ProgramTest):
    CLUSTER = [group("cheap", pricePerHour=1), group("dear-spot", pricePerHour=2), deployment("web", 1)]
    FLAG = "--expander=priority,price"

    def run_plan(self, *objects, status=0):
        return self.plimsoll("plan", "-f", "-", self.FLAG, stdin=as_list([*self.CLUSTER, *objects]), status=status)

    def test_a_pattern_matches_any_part_of_a_name(self):
        plan = self.plan([*self.CLUSTER, priorities("1: ['.*']\n9: [spot]", "ops")], self.FLAG, "--namespace=ops")
        self.assertEqual(growth(plan), {"dear-spot": 1})

    def test_a_priority_may_be_given_twice(self):
        for text in "9: [spot]\n9: [other]", "9: [other]\n9: [spot]":
            self.assertEqual(growth(self.plan([*self.CLUSTER, priorities(text)], self.FLAG)), {"dear-spot": 1})

    def test_a_priority_below_minus_one_never_wins(self):
        self.assertEqual(growth(self.plan([*self.CLUSTER, priorities("-1: [spot]")], self.FLAG)), {"dear-spot": 1})
        self.assertEqual(growth(self.plan([*self.CLUSTER, priorities("-2: [spot]")], self.FLAG)), {"cheap": 1})

    def test_a_missing_or_useless_map_is_a_warning(self):
        self.assertIn("is missing", self.run_plan(priorities("9: [spot]", "elsewhere")).stderr)
        self.assertIn("matches no node group", self.run_plan(priorities("9: [other]")).stderr)

    def test_a_broken_map_is_named(self):
        for text in ("", "[", "- a", "high: [a]", "1: a", "1: [[a]]", "1: [~]", "1: ['(']"):
            with self.subTest(text):
                error = self.run_plan(priorities(text), status=2).stderr
                self.assertRegex(error, r"standard input: ConfigMap/kube-system/[a-z-]+-expander: data\.priorities")

    def test_a_map_past_its_limits_is_refused(self):
        for text, limit in (
            ("#" * 2**20 + "\n1: [a]", "must be at most 1 MiB"),
            (f"1: [&long {'a' * 10_000}{', *long' * 200}]", "at most 1 MiB of patterns"),
            (f"1: &many [{'a,' * 60_000}]\n2: *many", "at most 100000 patterns"),
        ):
            with self.subTest(limit):
                self.assertIn(limit, self.run_plan(priorities(text), status=2).stderr)


class MistakeTest(ProgramTest):
    def refused(self, *args, stdin=""):
        result = self.plimsoll(*args, stdin=stdin, status=2)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def test_a_bad_flag_is_named(self):
        for flag in """
            --no-such-flag --threads=0 --threads=two --threads --output=xml --expander=cheapest --expander=
            --expander=grpc --expander=random,random --cores-total=8 --cores-total=9:8 --cores-total=-1:8
            --memory-total=0:9223372036854775807 --gpu-total=t4:4 --gpu-total=:0:4 --max-nodes-total=-1
            --new-pod-scale-up-delay=5 --new-pod-scale-up-delay=-5s --memory-difference-ratio=nan
            --quota-exclude-nodes=a=(b --balance-similar-node-groups=maybe --scan-interval=soon --v=loud
            --expendable-pods-priority-cutoff=4294967296 --scheduler-config-file=x
            --enable-proactive-scaleup --enable-csi-node-aware-scheduling --apply
        """.split():
            with self.subTest(flag):
                self.assertIn(flag.split("=")[0], self.refused("plan", *EXAMPLE, flag))

    def test_an_incomplete_command_says_what_is_wrong(self):
        self.assertIn("no command", self.refused())
        self.assertIn("plann", self.refused("plann"))
        self.assertIn("-f", self.refused("plan"))
        self.assertIn("stray", self.refused("plan", "stray", *EXAMPLE))
        self.assertIn("NAMESPACE/POD", self.refused("explain", *EXAMPLE))
        self.assertIn("--apply", self.refused("quota", "--apply", *EXAMPLE))
        self.assertIn("shop/nobody", self.refused("explain", "shop/nobody", *EXAMPLE))

    def test_a_misspelt_command_or_flag_gets_a_suggestion(self):
        for args, meant in (
            (["plann"], "plan"),
            (["check_provider"], "check-provider"),
            (["plan", "--max-node-total=3"], "--max-nodes-total"),
            (["plan", "--max_node_total=3"], "--max-nodes-total"),
            (["plan", "-cloud-config", "x"], "--cloud-config"),
            (["--verison"], "--version"),
        ):
            with self.subTest(args):
                self.assertIn(f'did you mean "{meant}"?', self.refused(*args))
        for args in (["frobnicate"], ["plan", "--no-such-flag"], ["plan", "-x"]):
            with self.subTest(args):
                self.assertNotIn("did you mean", self.refused(*args))

    def test_a_dry_run_never_changes_the_cloud(self):
        for args in (["plan", *EXAMPLE, "--apply"], ["check-provider", "--exercise-group=a"]):
            with self.subTest(args):
                self.assertIn("--dry-run", self.refused(*args, "--cloud-config=absent.yaml", "--dry-run"))

    def test_an_unusable_group_is_named_with_its_file(self):
        for field, groups in (
            ("template", [group("b", template=None)]),
            ("targetSize", [group("a", targetSize=600_000), group("b", targetSize=600_000)]),
            ("minSize", [group("b", minSize=2_000_000_000, maxSize=2_000_000_000)]),
        ):
            with self.subTest(field):
                path = self.write("groups.json", as_list(groups))
                self.assertIn(f"groups.json: NodeGroup/b: spec.{field}", self.refused("plan", "-f", str(path)))

    def test_bad_input_names_the_file_object_and_field(self):
        path = self.write("limits.json", as_list([quota("team", resources={"cpu": "lots"})]))
        self.assertRegex(self.refused("quota", "-f", str(path)), r"limits\.json.*team.*spec\.limits\.resources\.cpu")
        self.assertIn("absent.yaml", self.refused("plan", "-f", "absent.yaml"))
        self.assertIn("cut.json", self.refused("plan", "-f", str(self.write("cut.json", '{"kind": "Li'))))
        self.assertIn("address", self.refused("plan", *EXAMPLE, f"--cloud-config={self.write('c.yaml', 'a: b')}"))
