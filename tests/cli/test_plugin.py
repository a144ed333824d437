"""Planning with a gRPC plugin, and sending it the plan."""

import fcntl
import os
import subprocess
from pathlib import Path

from harness import BIN, DUMP, DUMP_GROUPS, DUMP_SCALE_UP, EXAMPLE, ROOT, ProgramTest, growth


class PluginTest(ProgramTest):
    def test_apply_grows_the_groups_once(self):
        provider = self.start_provider(*DUMP, *DUMP_GROUPS)
        plan = ["plan", *DUMP, provider.flag, "--expander=least-waste"]
        self.assertEqual(growth(self.document(*plan)), DUMP_SCALE_UP)

        applied = self.document(*plan, "--apply")["applied"]
        self.assertEqual({up["outcome"] for up in applied}, {"Grew"})
        self.assertEqual({up["nodeGroup"]: up["targetAfter"] - up["targetBefore"] for up in applied}, DUMP_SCALE_UP)

        again = self.document(*plan, "--apply")
        self.assertEqual((again["scaleUps"], again["applied"]), ([], []))
        cluster, gpus, *_ = self.document("quota", *DUMP, provider.flag)["items"]
        self.assertEqual(cluster["status"]["upcoming"]["resources"]["nodes"], "7")
        self.assertEqual(gpus["status"]["upcoming"]["resources"], {"nvidia.com/gpu": "1"})

    def test_a_lost_answer_stops_apply_and_is_reported(self):
        provider = self.start_provider(*EXAMPLE, "--increase-lag=10m", timeout="2s")
        first, *rest = self.document("plan", *EXAMPLE, provider.flag, "--apply", status=1)["applied"]
        self.assertEqual(first["outcome"], "Unknown")
        self.assertRegex(first["message"], f"{provider.address}.*IncreaseSize")
        self.assertEqual({up["outcome"] for up in rest}, {"NotTried"})

    def test_a_second_apply_charges_what_a_lagging_cloud_does_not_show(self):
        provider = self.start_provider(*EXAMPLE, "--stale-for=10m")
        apply = ["plan", *EXAMPLE, provider.flag, "--apply"]
        first, *_ = self.document(*apply, status=1)["applied"]
        self.assertEqual(first["outcome"], "Unknown")
        self.assertNotIn(first["nodeGroup"], growth(self.document(*apply, status=1)))

    def test_a_ledger_that_is_locked_or_is_no_ledger_stops_apply(self):
        provider = self.start_provider(*EXAMPLE)
        ledger = Path(os.environ["XDG_STATE_HOME"]) / "notes.txt"
        apply = ["plan", *EXAMPLE, provider.flag, "--apply", f"--ledger={ledger}"]
        with open(f"{ledger}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertIn("another --apply", self.plimsoll(*apply, status=1).stderr)
        ledger.write_text("my notes")
        self.assertIn(str(ledger), self.plimsoll(*apply, status=2).stderr)
        self.assertEqual(ledger.read_text(), "my notes")
        self.assertEqual(growth(self.document("plan", *EXAMPLE, provider.flag))["gpu"], 1)

    def test_a_plan_that_cannot_be_shown_is_not_applied(self):
        provider = self.start_provider(*EXAMPLE)
        with open("/dev/full", "w") as full:
            command = [BIN / "plimsoll", "plan", *EXAMPLE, provider.flag, "--apply"]
            self.assertEqual(subprocess.run(command, stdout=full, stderr=subprocess.DEVNULL).returncode, 1)
        self.assertEqual(growth(self.document("plan", *EXAMPLE, provider.flag))["gpu"], 1)

    def test_a_dead_plugin_is_named_with_the_call(self):
        provider = self.start_provider(*EXAMPLE, timeout="1s")
        provider.process.terminate()
        provider.process.wait()
        result = self.plimsoll("plan", *EXAMPLE, provider.flag, "--apply", status=1)
        self.assertEqual(result.stdout, "")
        self.assertIn(provider.address, result.stderr)
        self.assertIn("Refresh", result.stderr)

    def test_the_demo_grows_the_example_until_its_quota_binds(self):
        environment = os.environ | {"PLIMSOLL_BIN": str(BIN)}
        result = subprocess.run([ROOT / "scripts/demo"], env=environment, capture_output=True, encoding="utf-8")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertRegex(result.stdout, r"gpu +\+1 +1 -> 2 +grew")
        self.assertRegex(result.stdout, r"ml/inference +2 pods.*\n +QuotaExceeded")
