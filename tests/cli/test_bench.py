"""The benchmark tools. No test here depends on how long anything takes."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BIN, DUMP_FOLDER, ROOT

MEBIBYTE = 1 << 20
STEADY = [100, 101, 102, 103, 104]


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False)


class BenchTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def results(self, name, times, unit="ms", mebibytes=100):
        runs = [{"run_name": "Load/large/real_time", "run_type": "iteration", "real_time": time, "time_unit": unit,
                 "peak": mebibytes * MEBIBYTE} for time in times]
        path = self.folder / name
        path.write_text(json.dumps({"benchmarks": [*runs, {**runs[0], "run_type": "aggregate", "real_time": 1}]}))
        return path

    def test_compare_marks_only_what_is_beyond_the_noise(self):
        old = self.results("old", STEADY)
        for story, new, verdict, status in [
            ("every repetition is slower", {"times": [120, 121, 122, 123, 124]}, "SLOWER", 1),
            ("every repetition is faster", {"times": [900, 910, 920, 930, 940], "unit": "us"}, "faster", 0),
            ("the repetitions overlap", {"times": [99, 121, 122, 123, 124]}, "noise", 0),
            ("the change is slight", {"times": [105, 105, 105, 105, 105]}, "noise", 0),
            ("it takes more memory", {"times": STEADY, "mebibytes": 150}, "LARGER", 1),
            ("one repetition shows no noise", {"times": [200]}, "too few repetitions", 0),
        ]:
            with self.subTest(story):
                done = run(ROOT / "bench/compare", old, self.results("new", **new))
                self.assertRegex(done.stdout, f"\nLoad/large +102 ms .*  {verdict}\n$")
                self.assertEqual(done.returncode, status)

    def test_compare_refuses_other_files(self):
        done = run(ROOT / "bench/compare", self.results("old", STEADY), DUMP_FOLDER / "cluster.json")
        self.assertIn("cluster.json: is not a result of bench/run", done.stderr)
        self.assertEqual(done.returncode, 2)

    def test_a_dump_is_measured_and_its_results_can_be_compared(self):
        out = self.folder / "out.json"
        done = run(BIN / "plimsoll-bench", "--benchmark_filter=/cluster", "--benchmark_min_time=0.0001",
                   f"--benchmark_out={out}", DUMP_FOLDER / "cluster.json", DUMP_FOLDER / "cluster.yaml")
        self.assertEqual(done.returncode, 0, done.stderr)
        table = run(ROOT / "bench/compare", out, out).stdout
        for case in ["Parse/cluster ", "Load/cluster/threads:1", "Load/cluster.yaml", "Decide/cluster.yaml"]:
            self.assertIn(case, table)
        self.assertNotIn("Parse/cluster.yaml", table)

    def test_a_bad_dump_stops_the_run_before_it_starts(self):
        dump = self.folder / "dump.yaml"
        dump.write_text("{kind: Node, metadata: {name: a}, status: {capacity: {cpu: lots}}}")
        done = run(BIN / "plimsoll-bench", dump)
        self.assertIn(f"error: {dump}: Node/a: status.capacity.cpu: ", done.stderr)
        self.assertEqual((done.returncode, done.stdout), (2, ""))
