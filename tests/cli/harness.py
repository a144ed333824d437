"""Runs the programs in the folder that PLIMSOLL_BIN names, and builds small inputs for them."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PLIMSOLL_BIN", ROOT / "build/release/bin"))
TIMEOUT_SECONDS = 300

# With no -f the program looks for a cluster as kubectl does, and a test must never find a real one.
os.environ["KUBECONFIG"] = os.devnull
os.environ.pop("KUBERNETES_SERVICE_HOST", None)
# Nor may --apply keep its ledgers among the user's own.
STATE = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = STATE.name

EXAMPLE = ["-f", str(ROOT / "examples/cluster")]
DUMP_FOLDER = ROOT / "tests/data/real-dump"
DUMP = ["-f", str(DUMP_FOLDER / "cluster.json")]
DUMP_GROUPS = ["-f", str(DUMP_FOLDER / "groups.yaml")]
DUMP_SCALE_UP = {"ci-arm": 3, "data": 1, "general-a": 2, "gpu": 1}


def as_list(objects: list[Json]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def growth(plan: Json) -> dict[str, int]:
    return {up["nodeGroup"]: up["delta"] for up in plan["scaleUps"]}


def reason_codes(plan: Json) -> set[str]:
    return {reason["code"] for pod in plan["unschedulable"] for reason in pod["reasons"]}


def group(name: str, labels: dict[str, str] | None = None, gpus: int = 0, **spec: Any) -> Json:
    """A group of nodes with 4 cores and 16Gi."""
    capacity = {"cpu": 4, "memory": "16Gi", "pods": 110} | ({"nvidia.com/gpu": gpus} if gpus else {})
    template = {"metadata": {"labels": labels or {}}, "status": {"capacity": capacity}}
    spec = {"maxSize": 100, "template": template} | spec
    return {"apiVersion": "plimsoll/v1", "kind": "NodeGroup", "metadata": {"name": name}, "spec": spec}


def node(name: str, labels: dict[str, str] | None = None) -> Json:
    status = {"capacity": {"cpu": 4, "memory": "16Gi", "pods": 110}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels or {}}, "status": status}


def deployment(name: str, replicas: int, **spec: Any) -> Json:
    """Pods that each need a node to themselves."""
    containers = [{"name": "main", "resources": {"requests": {"cpu": 3}}}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers} | spec}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def quota(name: str, **limits: Any) -> Json:
    kind = {"apiVersion": "autoscaling.x-k8s.io/v1beta1", "kind": "CapacityQuota"}
    return kind | {"metadata": {"name": name}, "spec": {"limits": limits}}


class Provider(NamedTuple):
    address: str
    flag: str  # The --cloud-config that names it.
    process: subprocess.Popen[str]


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def plimsoll(self, *args: str, stdin: str = "", status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [BIN / "plimsoll", *args], input=stdin, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def document(self, *args: str, stdin: str = "", status: int = 0) -> Json:
        parsed: Json = json.loads(self.plimsoll(*args, "-o", "json", stdin=stdin, status=status).stdout)
        return parsed

    def plan(self, objects: list[Json], *flags: str) -> Json:
        return self.document("plan", "-f", "-", *flags, stdin=as_list(objects))

    def write(self, name: str, text: str) -> Path:
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / name
        path.write_text(text, encoding="utf-8")
        return path

    def start_provider(self, *args: str, timeout: str = "60s") -> Provider:
        """Serve on a free loopback port until the test ends."""
        return self.start_server(str(BIN / "plimsoll-provider"), *args, "--listen", "127.0.0.1:0", timeout=timeout)

    def start_server(self, *command: str, timeout: str = "60s") -> Provider:
        process = self.enterContext(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        )
        self.addCleanup(process.terminate)
        log = ""
        for line in process.stdout or []:
            log += line
            if address := re.search(r"127\.0\.0\.1:[1-9]\d*", line):
                config = self.write("plugin.yaml", f"address: {address[0]}\ngrpc_timeout: {timeout}\n")
                return Provider(address[0], f"--cloud-config={config}", process)
        self.fail(f"the provider did not start: {log}")
