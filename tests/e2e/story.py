"""What every end-to-end test starts from: one control plane for its class, emptied after each test."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml

from cluster import LEASE, NODES, PODS, QUOTAS, SERVERS, STATUS_MAP, Cluster, load, wait_for
from harness import BIN, ROOT, Json, ProgramTest, deployment, group
from programs import Autoscaler, Plugin, Program

P = TypeVar("P", bound=Program)

DATA = Path(__file__).resolve().parent / "data"
OUR_CRD = ROOT / "deploy/crd.yaml"
POLICY_CRD = ROOT / "deploy/policy-crd.yaml"
REQUEST_CRD = ROOT / "deploy/request-crd.yaml"
BUFFER_CRD = ROOT / "deploy/buffer-crd.yaml"
# With the quotas', all that the README's dump asks for.
OTHER_CRDS = [POLICY_CRD, REQUEST_CRD, BUFFER_CRD, DATA / "pod-group-crd.yaml"]
TOOLS = [*SERVERS, "kubectl", "helm", "grpcurl", "openssl"]
APPS = "/apis/apps/v1/namespaces/default"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
RBAC_KINDS = {"ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}

# PLIMSOLL_AUTOSCALER names a program on plimsoll::loop, to be tested in the place of `plimsoll run`.
AUTOSCALER = [program] if (program := os.environ.get("PLIMSOLL_AUTOSCALER")) else [str(BIN / "plimsoll"), "run"]

QUICK = [
    "--scan-interval=1s",
    "--batch-idle-duration=300ms",
    "--scale-down-unneeded-time=2s",
    "--scale-down-delay-after-add=0s",
    "--node-delete-delay-after-taint=500ms",
    "--unremovable-node-recheck-timeout=1s",
    "--kube-client-qps=50",
    "--leader-elect-lease-duration=5s",
    "--leader-elect-renew-deadline=4s",
    "--leader-elect-retry-period=500ms",
]
LONG_LEASE = ["--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=30m"]


def workload(name: str, replicas: int, **requests: Any) -> Json:
    """Pods that each need a node to themselves, unless they request something else."""
    container = {"name": "main", "image": "none", "resources": {"limits": requests or {"cpu": 3}}}
    return deployment(name, replicas, containers=[container])


def require_tools() -> None:
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        message = f"the end-to-end tests need {', '.join(missing)} on the PATH"
        raise RuntimeError(message) if os.environ.get("CI") == "true" else unittest.SkipTest(message)


def chart_rbac(release: str = "plimsoll", values: str = "--set=cloudConfig.address=127.0.0.1:8086") -> list[Json]:
    command = ["helm", "template", release, str(ROOT / "deploy/chart"), "--namespace=kube-system"]
    rendered = yaml.safe_load_all(subprocess.check_output([*command, values]))
    return [item for item in rendered if item and item["kind"] in RBAC_KINDS]


class LiveTest(ProgramTest):
    cluster: ClassVar[Cluster]
    chart_account: ClassVar[Path]
    crd: ClassVar[Path | None]

    @classmethod
    def setUpClass(cls) -> None:
        require_tools()
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.cluster = cls.enterClassContext(Cluster(folder, "--scheduler", "--controllers"))
        cls.chart_account = cls.cluster.account(chart_rbac())
        cls.crd = None

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        self.logs: list[str] = []
        result = result or self.defaultTestResult()
        faults = len(result.failures) + len(result.errors)
        super().run(result)
        if len(result.failures) + len(result.errors) > faults:
            print(f"\n==== Logs of {self.id()}", *reversed(self.logs), sep="\n", file=sys.stderr)
        return result

    def setUp(self) -> None:
        self.addCleanup(self.empty_the_cluster)
        self.use_crd(OUR_CRD)

    def use_crd(self, file: Path | None) -> None:
        if file != self.crd:
            self.cluster.use_crd(file)
            type(self).crd = file

    def empty_the_cluster(self) -> None:
        owned = [f"{APPS}/deployments", f"{APPS}/replicasets", BUDGETS, PODS, NODES, QUOTAS]
        events = [f"/api/v1/namespaces/{name}/events" for name in ("default", "kube-system")]

        def emptied() -> bool:
            for path in owned:
                self.cluster.delete(path)
            return not any(self.cluster.items(path) for path in owned)

        wait_for("an empty cluster", emptied)
        for path in [*events, LEASE, STATUS_MAP]:
            self.cluster.delete(path)

    def keep(self, program: P) -> P:
        self.enterContext(program)
        self.addCleanup(self._check_log, program)
        return program

    def _check_log(self, program: Program) -> None:
        log = program.log()
        self.logs.append(f"---- {type(program).__name__}, exit status {program.process.poll()}\n{log}")
        self.assertNotIn("ThreadSanitizer", log)
        for kubeconfig in self.cluster.folder.glob("*kubeconfig"):
            self.assertFalse(load(kubeconfig)[0]["users"][0]["user"]["token"] in log, "a token was logged")

    def start_plugin(self, *flags: str, groups: list[Json] | None = None, timeout: str = "60s") -> None:
        objects = groups or [group("general", {"pool": "general"})]
        boot = [] if any(flag.startswith("--boot-delay") for flag in flags) else ["--boot-delay=1s"]
        self.plugin = self.keep(Plugin(self.cluster.kubeconfig, objects, *boot, *flags, timeout=timeout))

    def start_autoscaler(self, *flags: str, account: Path | None = None) -> Autoscaler:
        kubeconfig = f"--kubeconfig={account or self.chart_account}"
        return self.keep(Autoscaler(*AUTOSCALER, kubeconfig, self.plugin.flag, *QUICK, *flags))

    def link(self, name: str) -> Path:
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / name
        path.symlink_to((BIN / "plimsoll").resolve())
        return path

    def watch_peak(self) -> Callable[[], int]:
        """Count the plugin's instances from now on. The result stops that, and gives the most seen."""
        done = threading.Event()

        def watch() -> int:
            peak = 0
            while not done.wait(0.3):
                peak = max(peak, self.plugin.instances())
            return max(peak, self.plugin.instances(), self.plugin.target())

        watching = self.enterContext(ThreadPoolExecutor(1)).submit(watch)
        self.addCleanup(done.set)

        def stop() -> int:
            done.set()
            return watching.result()

        return stop

    def eventually(self, probe: Callable[[], Any], expected: Any) -> None:
        try:
            wait_for(repr(expected), lambda: bool(probe() == expected))
        except AssertionError:
            self.assertEqual(probe(), expected)

    def scale(self, name: str, replicas: int) -> None:
        self.cluster.patch(f"{APPS}/deployments/{name}", spec={"replicas": replicas})

    def nodes(self, selector: str = "") -> list[str]:
        return [node["metadata"]["name"] for node in self.cluster.items(f"{NODES}?labelSelector={selector}")]

    def running(self) -> int:
        pods = self.cluster.items(f"{PODS}?fieldSelector=status.phase=Running")
        return sum("deletionTimestamp" not in pod["metadata"] for pod in pods)

    def wait_for_the_scheduler(self, pods: int) -> None:
        """A workload's pods appear a few at a time, and the autoscaler sees one only after the scheduler has."""

        def tried() -> int:
            conditions = (entry for pod in self.cluster.items(PODS) for entry in pod["status"].get("conditions", []))
            return sum(entry["type"] == "PodScheduled" for entry in conditions)

        self.eventually(tried, pods)

    def wait_for_size(self, nodes: int, pods: int) -> None:
        self.eventually(lambda: {"nodes": len(self.nodes()), "pods": self.running()}, {"nodes": nodes, "pods": pods})

    def status(self, quota: str) -> Json:
        return dict(self.cluster.get(f"{QUOTAS}/{quota}").get("status", {}))

    def usage(self, quota: str) -> Json:
        status = self.status(quota)
        return {part: status[part]["resources"] for part in ("used", "upcoming") if part in status}

    def conditions(self, quota: str) -> dict[str, str]:
        return {entry["type"]: entry["status"] for entry in self.status(quota).get("conditions", [])}

    def events(self, kind: str, reason: str) -> list[str]:
        found = self.cluster.items(f"/api/v1/events?fieldSelector=involvedObject.kind={kind},reason={reason}")
        return [event["message"] for event in found]

    def wait_for_event(self, kind: str, reason: str, containing: str = "") -> list[str]:
        what = f"a {reason} event on a {kind} that says {containing!r}"
        return wait_for(what, lambda: [text for text in self.events(kind, reason) if containing in text])

    def leader(self) -> str:
        return str(self.cluster.get(LEASE).get("spec", {}).get("holderIdentity", ""))
