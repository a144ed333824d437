"""Asks a real kube-scheduler where a pod fits, without letting it bind the pod or preempt for it.

The scheduler shows an extender the nodes that passed all of its filters, and those that preemption would clear. This
extender notes both and refuses them all, so a question leaves the cluster as it was.
"""

from __future__ import annotations

import json
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cluster import Cluster, collection_of, path_of
from harness import Json
from programs import Program
from random_devices import generated_claims

# As tests/tools/control-plane has them.
GATES = ["DRADeviceTaints", "DRAPartitionableDevices", "DRAConsumableCapacity", "DRAExtendedResource"]


@dataclass
class Verdict:
    fits: set[str] = field(default_factory=set)
    fits_by_preempting: set[str] = field(default_factory=set)
    message: str = ""

    def takers(self) -> set[str]:
        return self.fits | self.fits_by_preempting


class Extender(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), ExtenderCall)
        self.verdicts: dict[str, Verdict] = defaultdict(Verdict)  # By the pod's UID.


class ExtenderCall(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Extender

    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        verdict = self.server.verdicts[call["Pod"]["metadata"]["uid"]]
        if self.path == "/filter":
            verdict.fits = set(call["NodeNames"])
            reply = {"NodeNames": [], "FailedAndUnresolvableNodes": {name: "fit" for name in verdict.fits}}
        else:
            verdict.fits_by_preempting = set(call["NodeNameToMetaVictims"])
            reply = {"NodeNameToMetaVictims": {}}
        body = json.dumps(reply).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class SchedulerProbe(Program):
    """The cluster must have no other scheduler."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self._cluster = cluster
        self._extender = Extender()
        threading.Thread(target=self._extender.serve_forever, daemon=True).start()
        extender = {"urlPrefix": f"http://127.0.0.1:{self._extender.server_port}", "httpTimeout": "60s"}
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(cluster.kubeconfig), "qps": 2000, "burst": 2000},
            "leaderElection": {"leaderElect": False},
            "extenders": [extender | {"filterVerb": "filter", "preemptVerb": "preempt", "nodeCacheCapable": True}],
        }
        (self.folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
        gates = [f"--feature-gates={gate}=true" for gate in GATES]
        self._start("kube-scheduler", f"--config={self.folder / 'config.json'}", "--secure-port=0", *gates)
        self._watch = cluster.connect()
        path = "/api/v1/pods?watch=true&fieldSelector=spec.nodeName=&resourceVersion=0&timeoutSeconds=86400"
        self._watch.request("GET", path, headers={"Authorization": f"Bearer {cluster.token}"})
        self._changes = self._watch.getresponse()

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        self._watch.close()
        self._extender.shutdown()
        self._extender.server_close()

    def _next_change(self) -> Json:
        try:
            return dict(json.loads(self._changes.readline())["object"])
        except TimeoutError as error:
            error.add_note(f"The scheduler's exit status is {self.process.poll()}. Its log ends:\n{self.log()[-4000:]}")
            raise

    def ask(self, pods: list[Json], templates: list[Json]) -> list[Verdict]:
        """Each pod is judged as if it were the only one pending, with claims made from the templates that it names."""
        pods = [self._cluster.request("POST", collection_of(pod), pod) for pod in pods]
        for pod in pods:
            claims, status = generated_claims(pod, templates)
            if claims:
                self._cluster.create(*claims)
                self._cluster.patch(f"{path_of(pod)}/status", status=status)
        uids = [pod["metadata"]["uid"] for pod in pods]
        messages: dict[str, str] = {}
        while not messages.keys() >= set(uids):
            seen = self._next_change()
            for condition in seen["status"].get("conditions", []):
                if condition["type"] == "PodScheduled":
                    messages[seen["metadata"]["uid"]] = condition["message"]
        for pod in pods:
            self._cluster.delete(path_of(pod))
        verdicts = [self._extender.verdicts.pop(uid, Verdict()) for uid in uids]
        for uid, verdict in zip(uids, verdicts):
            verdict.message = messages[uid]
        return verdicts
