"""The example scenarios show what they say they show, and the report is safe to open."""

import contextlib
import json
import os
import pty
import re
import subprocess
from html.parser import HTMLParser

import yaml
from harness import BIN, ROOT, TIMEOUT_SECONDS, ProgramTest, as_list, deployment, group, quota

HOUR = 3600
SMALL = [group("a", pricePerHour=1), deployment("web", 2)]


def example(name):
    return ["simulate", "-f", str(ROOT / "examples/scenarios" / f"{name}.yaml")]


def scenario(name="test", **spec):
    return {"apiVersion": "plimsoll/v1", "kind": "Scenario", "metadata": {"name": name}, "spec": spec}


def scale(at, replicas):
    return {"at": at, "scale": {"workload": "default/web", "replicas": replicas}}


def moment_at(run, seconds):
    return [moment for moment in run["timeline"] if moment["seconds"] <= seconds][-1]


def peak(run, **weights):
    """The greatest sum, at one moment, of the named groups' instances times their weights."""
    return max(sum(each["instances"][name] * weights[name] for name in weights) for each in run["timeline"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.append(dict(attrs))

    def handle_data(self, data):
        self.text.append(data)

    def outlines(self, style):
        return [each["d"] for each in self.attributes if "d" in each and each["class"] == style]


class SimulateTest(ProgramTest):
    def run_on(self, objects, *flags, status=0):
        return self.plimsoll("simulate", "-f", "-", *flags, stdin=as_list(objects), status=status)

    def simulate(self, objects, *flags):
        return json.loads(self.run_on(objects, "-o", "json", *flags).stdout)


class ExampleTest(SimulateTest):
    def test_nodes_follow_a_working_day_and_the_soft_limit_trades_waiting_for_money(self):
        limited = self.document(*example("working-day"))
        self.assertEqual(peak(limited, general=4, highmem=8), 64)
        self.assertGreater(moment_at(limited, 13 * HOUR)["pending"], 0)
        self.assertEqual(moment_at(limited, 6 * HOUR)["instances"]["highmem"], 0)
        self.assertLessEqual(sum(limited["timeline"][-1]["instances"].values()), 3)
        self.assertEqual(limited["pendingAtEnd"], 0)

        free = self.document(*example("working-day"), "--capacity-quotas-enabled=false")
        self.assertGreater(free["cost"], limited["cost"])
        self.assertLess(free["podWaitSeconds"]["max"], 180)

    def test_a_stock_out_falls_back_to_the_dearer_group_and_replacement_returns(self):
        stays = self.document(*example("stock-out"))
        self.assertLess(stays["podWaitSeconds"]["max"], 180)
        self.assertEqual(stays["timeline"][-1]["instances"], {"current": 2, "previous": 6})

        returns = self.document(*example("stock-out"), "--replace-nodes")
        self.assertEqual(returns["timeline"][-1]["instances"], {"current": 8, "previous": 0})
        self.assertLess(returns["cost"], stays["cost"])
        self.assertLessEqual(peak(returns, current=1, previous=1), 10)

    def test_lost_spot_nodes_are_made_good_within_the_hard_limit_whatever_fails(self):
        for seed in range(1, 4):
            with self.subTest(seed):
                run = self.document(*example("lost-spot-nodes"), f"--seed={seed}")
                self.assertEqual(peak(run, **{"on-demand": 1}), 3)
                self.assertGreater(moment_at(run, 3 * HOUR)["pending"], 0)
                self.assertGreater(run["faults"]["restart"], 0)
                self.assertEqual(run["pendingAtEnd"], 0)

    def test_an_upgrade_passes_the_soft_limit_but_not_the_hard_one(self):
        run = self.document(*example("upgrade-at-the-limit"), "--roll-nodes=image=old")
        self.assertEqual((run["nodesAdded"], run["nodesRemoved"], run["pendingAtEnd"]), (6, 6, 0))
        self.assertEqual(peak(run, general=1), 7)

    def test_an_upgrade_at_a_hard_limit_must_terminate_first(self):
        tight = self.write("tight.json", as_list([quota("licences", hard={"resources": {"nodes": 6}})]))
        command = [*example("upgrade-at-the-limit"), "-f", str(tight), "--roll-nodes=image=old"]
        self.assertEqual(self.document(*command)["nodesAdded"], 0)
        run = self.document(*command, "--terminate-before-launch")
        self.assertEqual((run["nodesAdded"], run["nodesRemoved"], run["pendingAtEnd"]), (6, 6, 0))
        self.assertEqual(peak(run, general=1), 6)


class OutputTest(SimulateTest):
    def test_with_no_scenario_the_cluster_runs_for_an_hour(self):
        run = self.simulate(SMALL)
        fields = "apiVersion kind cost nodesAdded nodesRemoved evictions pendingAtEnd podWaitSeconds faults timeline"
        self.assertEqual(list(run), fields.split())
        self.assertEqual(run["timeline"][0], {"seconds": 0, "pending": 2, "instances": {"a": 0}})
        self.assertAlmostEqual(run["cost"], 2, delta=0.02)
        self.assertEqual(yaml.safe_load(self.run_on(SMALL, "-o", "yaml").stdout), run)

    def test_the_same_seed_gives_the_same_bytes(self):
        def output(*flags):
            page = self.write("report.html", "")
            result = self.plimsoll(*example("lost-spot-nodes"), "-o", "json", f"--report={page}", *flags)
            return result.stdout, page.read_bytes()

        first = output("--seed=7", "--threads=1")
        self.assertEqual(output("--seed=7", "--threads=3"), first)
        self.assertNotEqual(output("--seed=8")[0], first[0])

    def test_the_table_sets_each_peak_against_its_limits(self):
        limits = quota("team", soft={"resources": {"cpu": 4}}, hard={"resources": {"cpu": 12}})
        result = self.run_on([*SMALL, limits])
        self.assertRegex(result.stdout, r"Pending at the end +1 +2 at the peak")
        self.assertRegex(result.stdout, r"\n  a +0 +1 +1 +1\.0 +1\.00\n")
        self.assertRegex(result.stdout, r"team +cpu +4 +4 +12 +full for (59m|1h)")
        self.assertEqual(result.stderr, "")

    def test_a_terminal_gets_a_progress_bar_that_is_then_erased(self):
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        command = [BIN / "plimsoll", *example("stock-out")]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env={"TERM": "xterm"}) as process:
            os.close(terminal)
            shown = b""
            with contextlib.suppress(OSError):  # How a terminal says that its writer has gone.
                while chunk := os.read(reader, 4096):
                    shown += chunk
            self.assertEqual(process.wait(TIMEOUT_SECONDS), 0)
        self.assertRegex(shown.decode(), r"\rSimulating .* \d+%\r\x1b\[K$")


class FlagTest(SimulateTest):
    def test_flags_reach_the_loop(self):
        def emptied_at(*flags):
            run = self.simulate([*SMALL, scenario(duration="3h", events=[scale("20m", 0)])], *flags)
            self.assertEqual(run["timeline"][-1]["instances"], {"a": 0})
            return run["timeline"][-1]["seconds"] / 60

        self.assertAlmostEqual(emptied_at(), 30, delta=2)
        self.assertAlmostEqual(emptied_at("--scale-down-unneeded-time=1h"), 80, delta=2)
        self.assertAlmostEqual(emptied_at("--scale-down-delay-after-add=2h"), 120, delta=3)

    def test_the_loops_flags_draw_a_note_from_plan_alone(self):
        flags = ["--batch-idle-duration=2s", "--max-replacement-parallelism=25%", "--drain-priority-config=9:60,-1:0"]
        self.assertEqual(self.run_on(SMALL, *flags).stderr, "")
        note = self.plimsoll("plan", "-f", "-", *flags, stdin=as_list(SMALL)).stderr
        text = self.plimsoll("simulate", "--help").stdout
        for flag in flags:
            self.assertIn(flag.split("=")[0], note)
            self.assertIn(flag.split("=")[0], text)
        self.assertLessEqual(max(map(len, text.splitlines())), 100)

    def test_a_bad_flag_is_named(self):
        for flags in (
            "--scan-interval=0",
            "--seed=-1",
            "--batch-max-duration=soon",
            "--max-replacement-parallelism=0",
            "--max-replacement-parallelism=101%",
            "--max-replacement-parallelism=%",
            "--max-drain-parallelism=-1",
            "--drain-priority-config=10",
            "--drain-priority-config=1:-5",
            "--drain-priority-config=1:5,1:6",
            "--drain-priority-config=1:5 --max-graceful-termination-sec=600",
            "--bypassed-scheduler-names=a --allowed-scheduler-names=b",
            "--cloud-config=plugin.yaml",
            "--apply",
        ):
            with self.subTest(flags):
                result = self.run_on(SMALL, *flags.split(), status=2)
                self.assertIn(flags.split("=")[0], result.stderr)
                self.assertEqual(result.stdout, "")

    def test_a_bad_scenario_is_named(self):
        for named, spec in (
            ("durration", {"durration": "1h"}),
            ("faults.restart", {"faults": {"restart": 1.5}}),
            ("nowhere", {"events": [{"at": "1m", "loseNodes": {"nodeGroup": "nowhere", "count": 1}}]}),
            ("shop/nobody", {"events": [{"at": "1m", "scale": {"workload": "shop/nobody", "replicas": 1}}]}),
        ):
            with self.subTest(named):
                result = self.run_on([*SMALL, scenario(**{"duration": "1h"} | spec)], status=2)
                self.assertRegex(result.stderr, f"standard input: Scenario/test: .*{named}")
                self.assertEqual(result.stdout, "")

    def test_a_broken_priority_map_is_refused_before_the_run(self):
        metadata = {"name": "cluster-autoscaler-priority-expander", "namespace": "kube-system"}
        broken = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"priorities": "1: ['(']"}}
        self.assertIn("data.priorities", self.run_on([*SMALL, broken], "--expander=priority", status=2).stderr)


class ReportTest(SimulateTest):
    def report(self, objects, *flags):
        path = self.write("report.html", "")
        self.run_on(objects, f"--report={path}", *flags)
        return path

    def test_the_page_has_every_part_and_needs_nothing_else(self):
        limits = quota("team", soft={"resources": {"cpu": 8}}, hard={"resources": {"memory": "64Gi"}})
        page = Page(self.report([*SMALL, limits], "--scan-interval=20s"))
        for part in ("team: cpu", "soft limit", "team: memory", "hard limit", "GiB", "Nodes by group", "Pending pods"):
            self.assertIn(part, page.text)
        for part in ("Cost", "WHAT AND WHY", "--scan-interval=20s"):
            self.assertIn(part, page.text)
        self.assertFalse(page.tags & {"script", "link", "img", "iframe"})
        self.assertFalse([each for each in page.attributes if each.keys() & {"src", "href"}])
        self.assertNotRegex("".join(page.text), r"url\(|@import")

    def test_names_stay_text(self):
        name = "</title></svg><script>x()</script><img src=x onerror='x()'>\"&amp;"
        pool = group(name, {"pool": "a"}, nodeSelector={"matchLabels": {"pool": "a"}})
        script = scenario(name, events=[{"at": "30m", "loseNodes": {"nodeGroup": name, "count": 1}}])
        objects = [pool, deployment("web", 2), quota(name, resources={"cpu": 4}), script]
        page = Page(self.report(objects, f"--status-taint={name}"))
        self.assertFalse(page.tags & {"script", "img"})
        for text in (name, f"{name}: cpu", f"{name} lost 1 node", f"--status-taint={name}"):
            self.assertIn(text, page.text)

    def test_a_brief_peak_shows_in_a_long_run(self):
        spike = scenario(duration="240h", events=[scale("100h7m", 5), scale("100h7m30s", 0)])
        page = Page(self.report([group("a"), deployment("web", 0), spike], "--scan-interval=10m"))
        (outline,) = page.outlines("area pending")
        self.assertEqual(re.findall(r"V(\d+)", outline), ["0", "140", "140"])

    def test_the_tightest_of_many_quotas_come_first_and_the_page_stays_small(self):
        quotas = [quota(f"q{number}", resources={"cpu": 1007 - number}) for number in range(1000)]
        path = self.report([*SMALL, *quotas, scenario(duration="10m")])
        page = Page(path)
        self.assertEqual(next(text for text in page.text if text.endswith(": cpu")), "q999: cpu")
        self.assertIn("q0", page.text)
        self.assertLess(path.stat().st_size, 500_000)

    def test_a_path_that_cannot_be_written_is_refused_before_the_run(self):
        cluster = self.write("cluster.json", as_list(SMALL))
        for path in (cluster.parent / "absent/report.html", cluster.parent, cluster / "report.html", cluster):
            with self.subTest(path):
                result = self.plimsoll("simulate", "-f", str(cluster), f"--report={path}", status=2)
                self.assertIn(f"--report={path}", result.stderr)
                self.assertEqual(result.stdout, "")

    def test_only_a_run_that_succeeds_replaces_the_file(self):
        path = self.write("report.html", "yesterday's")
        path.chmod(0o600)
        link = path.with_name("latest.html")
        link.symlink_to(path)
        self.run_on([*SMALL, scenario(duration="soon")], f"--report={link}", status=2)
        self.assertEqual(path.read_text(), "yesterday's")
        self.run_on(SMALL, f"--report={link}")
        self.assertIn("Decisions", Page(path).text)
        self.assertEqual(path.stat().st_mode & 0o777, 0o600)
        self.assertEqual(set(path.parent.iterdir()), {path, link})
