"""A real control plane on loopback, and a small client for its API server."""

from __future__ import annotations

import http.client
import json
import re
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import yaml

from harness import ROOT, Json

T = TypeVar("T")

DEADLINE_SECONDS = 90
REUSE_SECONDS = 30  # The API server drops a connection that has been idle for 90.
SERVERS = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"]

NODES = "/api/v1/nodes"
PODS = "/api/v1/namespaces/default/pods"
QUOTA_GROUP = "/apis/autoscaling.x-k8s.io"
QUOTAS = f"{QUOTA_GROUP}/v1beta1/capacityquotas"
CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/capacityquotas.autoscaling.x-k8s.io"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler"
STATUS_MAP = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
CLUSTER_SCOPED = {
    *("CapacityQuota", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "Namespace", "Node"),
    *("CSIDriver", "CSINode", "DisruptionPolicy", "PersistentVolume", "PriorityClass", "RuntimeClass", "StorageClass"),
    *("DeviceClass", "ResourceSlice"),
}


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code} for {message}")
        self.code = code


def wait_for(what: str, probe: Callable[[], T | None], every: float = 0.2, seconds: float = DEADLINE_SECONDS) -> T:
    """The probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(every)
    return result


def load(path: Path) -> list[Json]:
    return [document for document in yaml.safe_load_all(path.read_text(encoding="utf-8")) if document]


def collection_of(item: Json) -> str:
    version, kind = item["apiVersion"], item["kind"]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    scope = "" if kind in CLUSTER_SCOPED else f"/namespaces/{item['metadata'].get('namespace', 'default')}"
    plural = re.sub("ys$", "ies", re.sub("sss$", "sses", f"{kind.lower()}s"))
    return f"{root}{scope}/{plural}"


def path_of(item: Json) -> str:
    return f"{collection_of(item)}/{item['metadata']['name']}"


class Cluster:
    """Runs while it is entered. Requests are the administrator's."""

    def __init__(self, folder: Path, *parts: str) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self._parts = parts
        self._connections: dict[int, tuple[http.client.HTTPSConnection, float]] = {}  # By thread, with its last use.

    def __enter__(self) -> Cluster:
        self.control(*self._parts)
        config = load(self.kubeconfig)[0]
        self._address = urlsplit(config["clusters"][0]["cluster"]["server"]).netloc
        self._tls = ssl.create_default_context(cafile=self.folder / "tls.crt")
        self.token: str = config["users"][0]["user"]["token"]
        return self

    def __exit__(self, *_: object) -> None:
        self.control("--stop")

    def control(self, *args: str) -> None:
        subprocess.run([ROOT / "tests/tools/control-plane", self.folder, *args], check=True, stdout=subprocess.DEVNULL)
        for connection, _ in self._connections.values():
            connection.close()  # The server may have gone. It opens again when it is used.

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._address, context=self._tls, timeout=DEADLINE_SECONDS)

    def _kept_connection(self) -> http.client.HTTPSConnection:
        thread, now = threading.get_ident(), time.monotonic()
        connection, last_use = self._connections.get(thread) or (self.connect(), now)
        if now - last_use > REUSE_SECONDS:
            connection.close()
        self._connections[thread] = connection, now
        return connection

    def send(self, method: str, path: str, body: Json | None = None) -> bytes:
        connection = self._kept_connection()
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": form}
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = connection.getresponse()
        reply = response.read()
        if response.status >= 300:
            raise ApiError(response.status, f"{method} {path}: {reply.decode()}")
        return reply

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        reply: Json = json.loads(self.send(method, path, body))
        return reply

    def _if_present(self, method: str, path: str) -> Json:
        try:
            return self.request(method, path)
        except ApiError as error:
            if error.code != 404:
                raise
            return {}

    def get(self, path: str) -> Json:
        """Empty if there is no such object."""
        return self._if_present("GET", path)

    def delete(self, path: str) -> None:
        self._if_present("DELETE", f"{path}?gracePeriodSeconds=0")

    def items(self, path: str) -> list[Json]:
        return list(self.get(path).get("items", []))

    def create(self, *items: Json) -> None:
        for item in items:
            self.send("POST", collection_of(item), item)

    def patch(self, path: str, **fields: Any) -> None:
        self.send("PATCH", path, fields)

    def use_crd(self, file: Path | None) -> None:
        """Serve CapacityQuota by this definition, or not at all."""
        self.delete(CRD)
        wait_for("the CRD to go", lambda: not self.get(CRD) and not self._quota_paths())
        if file:
            self.create(*load(file))
            wait_for("the CRD to be served", lambda: any(map(self.get, self._quota_paths())))

    def _quota_paths(self) -> list[str]:
        """Those that discovery lists. Other kinds share the API group, in versions of their own."""
        roots = [f"{QUOTA_GROUP}/{entry['version']}" for entry in self.get(QUOTA_GROUP).get("versions", [])]
        paths = [f"{root}/{entry['name']}" for root in roots for entry in self.get(root).get("resources", [])]
        return [path for path in paths if path.endswith("/capacityquotas")]

    def account(self, rbac: list[Json]) -> Path:
        """Create one ServiceAccount with its roles, and return a kubeconfig that has its token."""
        self.create(*rbac)
        (account,) = (item for item in rbac if item["kind"] == "ServiceAccount")
        config = load(self.kubeconfig)[0]
        token = self.request("POST", f"{path_of(account)}/token", {"spec": {}})["status"]["token"]
        config["users"][0]["user"] = {"token": token}
        path = self.folder / f"{account['metadata']['name']}.kubeconfig"
        path.write_text(yaml.safe_dump(config), encoding="utf-8")
        return path
