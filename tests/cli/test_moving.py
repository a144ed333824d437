"""The page on moving from Cluster Autoscaler says of each flag what `plimsoll run` does with it."""

import collections
import json
import re

from harness import ROOT, ProgramTest

PAGE = ROOT / "docs/moving-from-cluster-autoscaler.md"
DIFFERENT, OWN = "Honoured with a difference", "Plimsoll's own"
NO_EFFECT, REFUSED = "Accepted with no effect", "Refused"

OF_CLUSTER_API = ("--node-group-auto-discovery", "--clusterapi-cloud-config-authoritative")

# A value of each type that a flag may have. "1" turns a switch on.
VALUES = ("1", "5s", "1m", "0:1", "t4:0:1", "random", "externalgrpc", "text", "clusterapi:a=b")


def flags_by_heading():
    """The flags of each section under "Flag by flag". In a table, those of the first column."""
    found = {}
    for section in PAGE.read_text(encoding="utf-8").split("\n## Flag by flag\n")[1].split("\n### ")[1:]:
        heading, *lines = section.splitlines()
        cells = [line.split("|")[1] if line.startswith("|") else line for line in lines]
        found[heading] = re.findall(r"`(--[^`]+)`", " ".join(cells))
    return found


class MovingTest(ProgramTest):
    def setUp(self):
        self.page = flags_by_heading()
        self.absent = self.write("empty", "").with_name("absent.yaml")

    def honoured(self):
        # A line that goes on with a description is indented further, and may begin with a flag's name.
        return re.findall(r"^ {1,10}(?:-\w, *)?(--[a-z-]+)", self.plimsoll("run", "--help").stdout, re.MULTILINE)

    def start(self, *flags):
        """What `run` says. At the latest it stops at a file that is absent, with nothing to connect to."""
        files = [f"--cloud-config={self.absent}", f"--kubeconfig={self.absent}"]
        return self.plimsoll("run", *flags, *files, "--address=127.0.0.1:0", status=2).stderr

    def notes_on(self, flag):
        """The lines before that stop, with the first value that the flag takes."""
        for value in {"--kubernetes": [""], "--filename": [self.absent], "--prices": [self.absent]}.get(flag, VALUES):
            provider = ["--cloud-provider=clusterapi"] if flag in OF_CLUSTER_API else []
            *notes, error = self.start(f"{flag}={value}", *provider).splitlines()
            if str(self.absent) in error:
                return notes
        self.fail(f"{flag} takes no value: {error}")

    def test_each_flag_is_in_one_place(self):
        self.assertEqual(set(self.page), {DIFFERENT, OWN, NO_EFFECT, REFUSED})
        self.assertTrue(all(self.page.values()))
        counts = collections.Counter(flag for flags in self.page.values() for flag in flags)
        self.assertEqual([flag for flag, count in counts.items() if count > 1], [])

    def test_the_honoured_flags_are_in_the_help_and_the_reference(self):
        honoured = set(self.honoured())
        self.assertEqual({*self.page[DIFFERENT], *self.page[OWN]} - honoured, set())
        reference = set(re.findall(r"`(--[a-z-]+)", (ROOT / "docs/commands.md").read_text(encoding="utf-8")))
        self.assertEqual(honoured - reference, set())
        of_other_commands = {"--apply", "--ledger", "--now", "--output", "--report", "--name", "--version"}
        of_other_commands |= {"--read-timeout", "--exercise-group", "--exercise-timeout", "--compare"}
        self.assertEqual(reference - honoured, of_other_commands)

    def test_an_honoured_flag_draws_no_note(self):
        for flag in self.honoured():
            with self.subTest(flag):
                self.assertEqual(self.notes_on(flag), [])

    def test_a_flag_with_no_effect_draws_a_note(self):
        for flag in self.page[NO_EFFECT]:
            with self.subTest(flag):
                self.assertEqual(self.notes_on(flag), [f"note: no bearing on this command: {flag}"])

    def test_a_refused_flag_is_named(self):
        for flag in self.page[REFUSED]:
            with self.subTest(flag):
                given = flag if "=" in flag else f"{flag}=true"
                self.assertRegex(self.start(given), f"^error: {given}: .*not supported")

    def test_no_other_cloud_provider_is_taken(self):
        self.assertRegex(self.start("--cloud-provider=gce"), "^error: --cloud-provider=gce: only externalgrpc")

    def test_another_clouds_discovery_draws_a_note(self):
        self.assertIn("no bearing on this command: --node-group-auto", self.start("--node-group-auto-discovery=asg:a"))

    def test_with_json_logs_every_line_is_json(self):
        self.absent = self.absent.with_name('a"b\nc.yaml')
        note, error = map(json.loads, self.start("--logging-format=json", "--profiling").splitlines())
        self.assertEqual((note["level"], note["msg"]), ("info", "no bearing on this command: --profiling"))
        self.assertEqual(error["level"], "error")
        self.assertRegex(error["msg"], "a.*b.*c.yaml")
