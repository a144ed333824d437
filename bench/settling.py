"""Runs the `mix` workload under an autoscaler on a real control plane, until the cluster settles."""

from __future__ import annotations

import contextlib
import http.client
import json
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from cluster import NODES, PODS, Cluster, wait_for
from harness import ROOT, Json, deployment
from programs import Autoscaler, Plugin
from story import chart_rbac

# As on a cloud, a group's machines do not all come at once, and a Node registers before it is ready.
CLOUD = ["--boot-delay=1s", "--register-within=15s", "--ready-delay=3s"]
QUIET_SECONDS = 40  # Longer than a boot and the waits below together.
PATIENCE_SECONDS = 600

# Cluster Autoscaler, `plimsoll run` and `plimsoll simulate` all take these.
PACE = [
    "--scan-interval=2s",
    "--scale-down-unneeded-time=10s",
    "--scale-down-delay-after-add=15s",
    "--scale-down-delay-after-failure=15s",
    "--unremovable-node-recheck-timeout=10s",
    "--node-delete-delay-after-taint=1s",
    "--max-drain-parallelism=10",
]
LIVE = ["--cloud-provider=externalgrpc", "--leader-elect=false", "--kube-client-qps=50", "--kube-client-burst=100"]


def make_mix(seed: int) -> tuple[list[Json], list[Json]]:
    """The node groups, and a Deployment for each app's pods."""
    items = json.loads(subprocess.check_output([ROOT / "tests/tools/make-cluster", "mix", f"--seed={seed}"]))["items"]
    pods = [item for item in items if item["kind"] == "Pod"]
    specs = {pod["metadata"]["labels"]["app"]: pod["spec"] for pod in pods}
    replicas = Counter(pod["metadata"]["labels"]["app"] for pod in pods)
    groups = [item for item in items if item["kind"] == "NodeGroup"]
    return groups, [deployment(app, count, **specs[app]) for app, count in replicas.items()]


def follow(cluster: Cluster, path: str, see: Callable[[str, Json], None]) -> None:
    """Until the API server goes. It ends a watch that falls behind, and the next one starts from a new list."""
    known: dict[str, Json] = {}

    def note(change: str, item: Json) -> None:
        name = item["metadata"]["name"]
        if change == "DELETED":
            see(change, known.pop(name))
        elif name not in known or known[name]["metadata"]["resourceVersion"] != item["metadata"]["resourceVersion"]:
            see("MODIFIED" if name in known else "ADDED", item)
            known[name] = item

    headers = {"Authorization": f"Bearer {cluster.token}"}
    with contextlib.closing(cluster.connect()) as connection, contextlib.suppress(OSError, http.client.HTTPException):
        connection.timeout = None
        while True:
            connection.request("GET", path, headers=headers)
            listed = json.load(connection.getresponse())
            for name in known.keys() - {item["metadata"]["name"] for item in listed["items"]}:
                note("DELETED", known[name])
            for item in listed["items"]:
                note("ADDED", item)
            version = listed["metadata"]["resourceVersion"]
            connection.request("GET", f"{path}?watch=true&resourceVersion={version}", headers=headers)
            for event in map(json.loads, connection.getresponse()):
                if event["type"] != "ERROR":
                    note(event["type"], event["object"])


class Observer:
    """Follows a cluster's nodes and pods."""

    def __init__(self, cluster: Cluster, groups: list[Json]) -> None:
        self._prices = {group["metadata"]["name"]: group["spec"]["pricePerHour"] for group in groups}
        self._nodes: dict[str, str] = {}  # To their groups.
        self.waiting: set[str] = set()  # Found unschedulable, and neither started nor evicted since.
        self.running: set[str] = set()
        self.evictions = 0
        self.last_change = time.monotonic()
        for path, see in ((NODES, self._see_node), (PODS, self._see_pod)):
            threading.Thread(target=follow, args=(cluster, path, see), daemon=True).start()

    def _see_node(self, change: str, node: Json) -> None:
        name = node["metadata"]["name"]
        if change == "ADDED":
            self._nodes[name] = node["metadata"]["labels"]["plimsoll/node-group"]
        elif change == "DELETED":
            del self._nodes[name]
        else:
            return
        self.last_change = time.monotonic()

    def _see_pod(self, change: str, pod: Json) -> None:
        name = pod["metadata"]["name"]
        if change == "DELETED":
            self.waiting.discard(name)
            self.running.discard(name)
            self.evictions += 1  # Nothing else deletes a pod here.
        elif pod["status"]["phase"] == "Running":
            self.waiting.discard(name)
            self.running.add(name)
        elif any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", [])):
            self.waiting.add(name)
        self.last_change = time.monotonic()

    def bill(self) -> str:
        groups = list(self._nodes.values())
        return f"{len(groups)} nodes at {sum(self._prices[group] for group in groups):.2f} an hour"

    def is_quiet(self) -> bool:
        return time.monotonic() - self.last_change > QUIET_SECONDS


def settle(cluster: Cluster, seed: int, program: list[str | Path], flags: list[str], cloud: list[str]) -> None:
    groups, deployments = make_mix(seed)
    total: int = sum(item["spec"]["replicas"] for item in deployments)
    seen = Observer(cluster, groups)
    cluster.create(*deployments)
    wait_for("every pod to be unschedulable", lambda: len(seen.waiting) == total, seconds=PATIENCE_SECONDS)
    first_pods = set(seen.waiting)
    with Plugin(cluster.kubeconfig, groups, *cloud) as plugin:
        # Another autoscaler may need other rights.
        account = cluster.account(chart_rbac()) if program[1:] == ["run"] else cluster.kubeconfig
        start = time.monotonic()
        with Autoscaler(*program, f"--kubeconfig={account}", plugin.flag, *LIVE, *PACE, *flags) as scaler:

            def wait_until(what: str, probe: Callable[[], object]) -> None:
                wait_for(what, lambda: scaler.process.poll() is not None or probe(), seconds=PATIENCE_SECONDS)
                assert scaler.process.poll() is None, f"the autoscaler exited: {scaler.log()}"

            wait_until("every pod to run", lambda: first_pods.isdisjoint(seen.waiting))
            print(f"The last pod first ran after {time.monotonic() - start:.0f} s,", end=" ")
            print(f"with {seen.bill()} and {seen.evictions} evictions.", flush=True)
            wait_until("the cluster to settle", lambda: len(seen.running) == total and seen.is_quiet())
            print(f"It settled after {seen.last_change - start:.0f} s,", end=" ")
            print(f"with {seen.bill()} and {seen.evictions} evictions.", flush=True)
