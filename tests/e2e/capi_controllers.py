"""What makes Machines and Nodes in the Cluster API tests: its manager or a stand-in, and an infrastructure."""

from __future__ import annotations

import contextlib
import os
import secrets
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import capi_objects as capi
from capi_objects import DEPLOYMENTS, FAKE_MACHINES, GROUP, MACHINES, REVISION, SETS
from cluster import NODES, PODS, ApiError, Cluster, load, path_of
from harness import Json
from manual import free_port
from programs import Program

CAPACITY = {"cpu": "4", "memory": "16Gi", "pods": "110"}
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


def name_of(item: Json) -> str:
    return str(item["metadata"]["name"])


def is_deleting(item: Json) -> bool:
    return "deletionTimestamp" in item["metadata"]


def node_of(machine: Json) -> str:
    return str(machine.get("status", {}).get("nodeRef", {}).get("name", ""))


def children(owner: Json, items: list[Json]) -> list[Json]:
    uid = owner["metadata"]["uid"]
    return [item for item in items if any(ref["uid"] == uid for ref in item["metadata"].get("ownerReferences", []))]


class Controller:
    """Reconciles on a thread of its own while it is entered."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._working = threading.Lock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def reconcile(self) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        with self._working:
            yield

    def _run(self) -> None:
        while not self._done.wait(0.3):
            try:
                with self._working:
                    self.reconcile()
            except ApiError as error:
                if error.code not in (404, 409):  # Another has just changed the object.
                    raise


class Infrastructure(Controller):
    """Gives each FakeMachine a Node, and is its kubelet. `peak` is the most workers that there have been."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.boot_seconds = 0.0
        self.peak = 0
        self._first_seen: dict[str, float] = {}

    def reconcile(self) -> None:
        machines = self.cluster.items(FAKE_MACHINES)
        self.peak = max(self.peak, sum(not machine["spec"].get("controlPlane") for machine in machines))
        for machine in machines:
            began = self._first_seen.setdefault(machine["metadata"]["uid"], time.monotonic())
            if "status" not in machine and time.monotonic() - began >= self.boot_seconds:
                self._boot(machine)
        self._run_pods()

    def _boot(self, machine: Json) -> None:
        name, control_plane = name_of(machine), machine["spec"].get("controlPlane")
        provider_id = f"fake:///{name}"
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        labels |= {CONTROL_PLANE: ""} if control_plane else {}
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        ready = [{"type": "Ready", "status": "True", "reason": "Ready", "lastTransitionTime": now}]
        calm = [ready[0] | {"type": f"{kind}Pressure", "status": "False"} for kind in ("Memory", "Disk", "PID")]
        status = {"capacity": CAPACITY, "allocatable": CAPACITY, "conditions": ready + calm}
        if not self.cluster.get(f"{NODES}/{name}"):
            node = {"metadata": {"name": name, "labels": labels}, "spec": {"providerID": provider_id}, "status": status}
            self.cluster.request("POST", NODES, node)
        taints = [{"key": CONTROL_PLANE, "effect": "NoSchedule"}] if control_plane else None
        self.cluster.patch(f"{NODES}/{name}", spec={"taints": taints})
        path = f"{FAKE_MACHINES}/{name}"
        self.cluster.patch(path, spec={"providerID": provider_id})
        self.cluster.patch(f"{path}/status", status={"initialization": {"provisioned": True}, "conditions": ready})

    def _run_pods(self) -> None:
        pods = [pod for pod in self.cluster.items(PODS) if "nodeName" in pod["spec"]]
        nodes = {name_of(node) for node in self.cluster.items(NODES)}
        for pod in pods:
            path = f"{PODS}/{name_of(pod)}"
            if is_deleting(pod) or pod["spec"]["nodeName"] not in nodes:
                self.cluster.delete(path)
            elif pod["status"]["phase"] == "Pending":
                conditions = [{"type": kind, "status": "True"} for kind in ("PodScheduled", "Ready")]
                self.cluster.patch(f"{path}/status", status={"phase": "Running", "conditions": conditions})


class StandInManager(Controller):
    """Keeps Machines at their replicas, sheds them in Cluster API's order, and rolls out with a surge of one."""

    @staticmethod
    def definitions() -> list[Json]:
        return [capi.definition(GROUP, "v1beta2", kind) for kind in capi.CORE_KINDS]

    def reconcile(self) -> None:
        machines = self.cluster.items(MACHINES)
        for deployment in self.cluster.items(DEPLOYMENTS):
            self._scale_sets(deployment, children(deployment, self.cluster.items(SETS)), machines)
        for machine_set in self.cluster.items(SETS):
            self._scale_machines(machine_set, children(machine_set, machines))
        for machine in machines:
            self._follow_infrastructure(machine)

    def _scale_sets(self, deployment: Json, sets: list[Json], machines: list[Json]) -> None:
        spec = deployment["spec"]
        old = [each for each in sets if each["spec"]["template"] != spec["template"]]
        if len(old) == len(sets):
            own = {key: spec[key] for key in ("clusterName", "selector", "template")} | {"replicas": 0}
            metadata = {"annotations": {REVISION: str(len(sets) + 1)}, "ownerReferences": capi.owned_by(deployment)}
            self.cluster.create(capi.make("MachineSet", f"{name_of(deployment)}-{len(sets) + 1}", own, **metadata))
            return
        (new,) = (each for each in sets if each not in old)
        outdated = sum(len(children(each, machines)) for each in old)
        self._set_replicas(new, max(0, min(spec["replicas"], spec["replicas"] + 1 - outdated)))
        ready = sum(bool(node_of(machine)) for machine in children(new, machines))
        for each in old:
            self._set_replicas(each, min(each["spec"]["replicas"], max(0, spec["replicas"] - ready)))

    def _set_replicas(self, machine_set: Json, replicas: int) -> None:
        if machine_set["spec"]["replicas"] != replicas:
            self.cluster.patch(path_of(machine_set), spec={"replicas": replicas})

    def _scale_machines(self, machine_set: Json, machines: list[Json]) -> None:
        replicas = machine_set["spec"]["replicas"]
        if machine_set.get("status") != {"replicas": len(machines)}:
            self.cluster.patch(f"{path_of(machine_set)}/status", status={"replicas": len(machines)})
        for _ in range(replicas - len(machines)):
            name = f"{name_of(machine_set)}-{secrets.token_hex(3)}"
            labels = machine_set["spec"]["template"]["metadata"]["labels"]
            metadata = {"labels": labels, "ownerReferences": capi.owned_by(machine_set), "finalizers": [f"{GROUP}/m"]}
            machine = capi.make("Machine", name, capi.machine_spec("FakeMachine", name), **metadata)
            self.cluster.create(capi.make("FakeMachine", name, {}), machine)

        def rank(machine: Json) -> tuple[bool, bool, bool, str]:
            marked = f"{GROUP}/delete-machine" in machine["metadata"].get("annotations", {})
            return not is_deleting(machine), not marked, bool(node_of(machine)), name_of(machine)

        for machine in sorted(machines, key=rank)[: max(0, len(machines) - replicas)]:
            self.cluster.delete(path_of(machine))

    def _follow_infrastructure(self, machine: Json) -> None:
        name, path = name_of(machine), path_of(machine)
        if is_deleting(machine):
            self.cluster.delete(f"{FAKE_MACHINES}/{name}")
            self.cluster.delete(f"{NODES}/{name}")
            self.cluster.patch(path, metadata={"finalizers": None})
        elif not node_of(machine) and "status" in (fake := self.cluster.get(f"{FAKE_MACHINES}/{name}")):
            self.cluster.patch(path, spec={"providerID": fake["spec"]["providerID"]})
            self.cluster.patch(f"{path}/status", status={"nodeRef": {"name": name}, "phase": "Running"})


class RealManager(Program):
    """The program that PLIMSOLL_CAPI_MANAGER names, with the CRDs in the folder PLIMSOLL_CAPI_CRDS."""

    @staticmethod
    def definitions() -> list[Json]:
        found = [load(path)[0] for path in sorted(Path(os.environ["PLIMSOLL_CAPI_CRDS"]).glob("*.yaml"))]
        for each in found:  # Any other version would need its conversion webhook.
            each["spec"]["versions"] = [version for version in each["spec"]["versions"] if version["storage"]]
        return found

    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self._start(
            os.environ["PLIMSOLL_CAPI_MANAGER"],
            f"--kubeconfig={cluster.kubeconfig}",
            f"--webhook-cert-dir={cluster.folder}",
            f"--webhook-port={free_port()}",
            "--health-addr=0",
            "--diagnostics-address=0",
        )

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
