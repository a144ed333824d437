"""plimsoll check-provider against plimsoll-provider. The plugins with habits are in tests/cloudprovider."""

import json
import re
import signal
import subprocess

import yaml
from harness import BIN, DUMP, DUMP_GROUPS, EXAMPLE, ROOT, TIMEOUT_SECONDS, ProgramTest, as_list, group


def codes(report, key="findings"):
    return {each["code"] for each in report[key]}


def sent(report):
    return {each["call"]: each["sent"] for each in report["calls"]}


class CheckTest(ProgramTest):
    def check(self, provider, *flags, status=0):
        return self.document("check-provider", provider.flag, *flags, status=status)

    def serve(self, *flags, name="a", timeout="60s", **spec):
        path = self.write("groups.json", as_list([group(name, **spec)]))
        return self.start_provider("-f", str(path), *flags, timeout=timeout)


class ReadOnlyTest(CheckTest):
    def test_our_own_plugin_passes_with_only_notes(self):
        report = self.check(self.start_provider(*DUMP, *DUMP_GROUPS), *DUMP)
        self.assertEqual((report["apiVersion"], report["kind"]), ("plimsoll/v1", "ProviderCheck"))
        self.assertEqual((report["passed"], report["wireForm"]), (True, "Both"))
        self.assertEqual({each["severity"] for each in report["findings"]}, {"Note"})
        self.assertEqual(codes(report, "skipped"), {"ReadOnly", "NeverCalled"})
        unsent = {call for call, count in sent(report).items() if count == 0}
        self.assertEqual(unsent, {each["call"] for each in report["skipped"]})
        self.assertNotIn("exercise", report)

    def test_the_three_formats_agree(self):
        provider = self.start_provider(*EXAMPLE)
        report = self.check(provider)
        self.assertIn("NoNodesGiven", codes(report, "skipped"))
        self.assertEqual(yaml.safe_load(self.plimsoll("check-provider", provider.flag, "-o", "yaml").stdout), report)
        table = self.plimsoll("check-provider", provider.flag).stdout
        for word in (*codes(report), *sent(report), provider.address, "Not checked", "Passed: 0 errors"):
            self.assertIn(word, table)
        self.assertLessEqual(max(map(len, table.splitlines())), 100)

    def test_flags_behave_as_with_other_commands(self):
        provider = self.serve()
        self.assertIn("no bearing", self.plimsoll("check-provider", provider.flag, "--expander=random").stderr)
        self.assertIn("--cloud-config", self.plimsoll("check-provider", status=2).stderr)
        for flag in ("--kubeconfig=x", "--apply", "--read-timeout=0s", "--exercise-timeout=soon"):
            with self.subTest(flag):
                error = self.plimsoll("check-provider", provider.flag, flag, status=2).stderr
                self.assertIn(flag.split("=")[0], error)
        self.assertIn("--exercise-group", self.plimsoll("plan", *EXAMPLE, "--exercise-group=a", status=2).stderr)
        self.assertIn("absent.yaml", self.plimsoll("check-provider", provider.flag, "-fabsent.yaml", status=2).stderr)
        config = self.write("plugin.yaml", "address: nowhere")
        self.assertIn("address", self.plimsoll("check-provider", f"--cloud-config={config}", status=2).stderr)

    def test_the_manual_has_every_code_with_its_severity(self):
        source = (ROOT / "cloudprovider/check/report.cc").read_text()
        manual = (ROOT / "docs/checking-a-plugin.md").read_text()
        rules = re.findall(r'"(\w+)",\s+Severity::k(\w+)', source)
        self.assertGreater(len(rules), 0)
        self.assertEqual(sorted(re.findall(r"^\| `(\w+)` \| (Error|Warning|Note) \|", manual, re.M)), sorted(rules))


class ConnectionTest(CheckTest):
    def tls(self):
        """Settings for either end, with one certificate that is its own authority."""
        cert, key = self.write("tls.crt", ""), self.write("tls.key", "")
        command = "openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*command.split(), *names, "-keyout", key, "-out", cert], check=True, capture_output=True)
        return {"cert": str(cert), "key": str(key), "cacert": str(cert)}

    def with_tls(self, provider, tls):
        config = self.write("plugin.json", json.dumps({"address": provider.address, "grpc_timeout": "60s"} | tls))
        return provider._replace(flag=f"--cloud-config={config}")

    def test_a_dead_plugin_is_named(self):
        provider = self.serve()
        provider.process.terminate()
        provider.process.wait()
        result = self.plimsoll("check-provider", provider.flag, "--exercise-group=a", "-ojson", status=1)
        self.assertRegex(result.stderr, f"error: plugin {provider.address}: Refresh: Unreachable")
        report = json.loads(result.stdout)
        self.assertEqual((report["passed"], codes(report)), (False, {"Unreachable"}))
        self.assertEqual({each["call"] for each in report["skipped"]}, set(sent(report)) - {"Refresh"})

    def test_habit_tls_only(self):
        tls = self.tls()
        provider = self.serve(*(f"--{name}={path}" for name, path in tls.items()))
        (finding,) = self.check(provider, status=1)["findings"]
        self.assertEqual(finding["code"], "PlaintextRejected")
        self.assertIn("cert, key and cacert", finding["message"])
        self.assertTrue(self.check(self.with_tls(provider, tls))["passed"])
        self.assertEqual(codes(self.check(self.with_tls(provider, self.tls()), status=1)), {"TlsFailed"})

    def test_tls_to_a_plaintext_plugin(self):
        self.assertEqual(codes(self.check(self.with_tls(self.serve(), self.tls()), status=1)), {"TlsFailed"})


class ExerciseTest(CheckTest):
    def test_our_own_plugin_passes_and_ends_as_it_began(self):
        provider = self.start_provider(*EXAMPLE, "--boot-delay=500ms")
        before = self.check(provider)
        for name in ("general", "highmem"):
            with self.subTest(name):
                exercise = self.check(provider, f"--exercise-group={name}")["exercise"]
                self.assertTrue(exercise["restored"])
                self.assertEqual((exercise["lag"]["settleSeconds"], exercise["lag"]["covered"]), (120, True))
                self.assertEqual(exercise["mutations"][0]["delta"], 2)
                self.assertEqual(sum(call["delta"] for call in exercise["mutations"] if call["answer"] == "OK"), 0)
        self.assertEqual(self.check(provider), before)

    def test_a_group_that_is_unknown_or_full_is_refused(self):
        provider = self.serve(name="spare", maxSize=0)
        for name, complaint in (("spar", 'did you mean "spare"?'), ("spare", "no room")):
            with self.subTest(name):
                result = self.plimsoll("check-provider", provider.flag, f"--exercise-group={name}", status=2)
                self.assertIn(complaint, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_what_is_left_over_is_said_on_both_outputs(self):
        provider = self.serve("--increase-lag=10m", timeout="3s")
        result = self.plimsoll("check-provider", provider.flag, "--exercise-group=a", "--exercise-timeout=1s", status=1)
        for text in (result.stdout, result.stderr):
            self.assertRegex(text, r"(?s)LEFT OVER in group a.*NodeGroupIncreaseSize \+2 may yet take effect")

    def test_an_interrupt_puts_the_group_back(self):
        provider = self.serve("--boot-delay=1h")
        flags = ["--exercise-group=a", "--exercise-timeout=1h", "-ojson"]
        command = [BIN / "plimsoll", "check-provider", provider.flag, *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as check:
            self.assertIn("sending NodeGroupIncreaseSize +2", check.stderr.readline())
            check.send_signal(signal.SIGINT)
            output, _ = check.communicate(timeout=TIMEOUT_SECONDS)
        self.assertTrue(json.loads(output)["exercise"]["restored"])
        self.assertEqual(self.check(provider)["instances"], 0)
