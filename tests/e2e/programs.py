"""The plugin and the autoscaler as running processes."""

from __future__ import annotations

import http.client
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from cluster import DEADLINE_SECONDS, wait_for
from harness import BIN, Json, as_list

SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"
ANY_PORT = "127.0.0.1:0"


class Program:
    """Runs in a scratch folder of its own until it is left."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)

    def _start(self, *command: str | Path) -> None:
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._scratch.cleanup()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def log(self) -> str:
        return (self.folder / "log").read_text(encoding="utf-8")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        def probe() -> re.Match[str] | None:
            status = self.process.poll()
            match = re.search(pattern, self.log())
            assert match or status is None, f"it exited with {status} before it logged {pattern!r}: {self.log()}"
            return match

        return wait_for(f"{pattern!r} in the log", probe, every=0.05)


class Plugin(Program):
    def __init__(
        self, kubeconfig: Path | None, objects: list[Json], *flags: str, timeout: str = "60s", address: str = ANY_PORT
    ) -> None:
        super().__init__()
        self.groups = [item["metadata"]["name"] for item in objects if item["kind"] == "NodeGroup"]
        groups, config = self.folder / "groups.json", self.folder / "plugin.yaml"
        groups.write_text(as_list(objects), encoding="utf-8")
        kubelets = [f"--kubeconfig={kubeconfig}"] if kubeconfig else []
        self._start(BIN / "plimsoll-provider", "-f", groups, f"--listen={address}", *kubelets, *flags)
        self.address = self.wait_for_log(r"listening on (\S+)\n")[1]
        config.write_text(f"address: {self.address}\ngrpc_timeout: {timeout}\n", encoding="utf-8")
        self.flag = f"--cloud-config={config}"

    def _ask_each_group(self, method: str) -> list[Json]:
        """Through a client that is not ours."""
        command = ["grpcurl", "-plaintext", "-emit-defaults", "-d", "@", self.address, f"{SERVICE}/{method}"]
        requests = [json.dumps({"id": name}).encode() for name in self.groups]
        return [json.loads(subprocess.check_output(command, input=r, timeout=DEADLINE_SECONDS)) for r in requests]

    def target(self) -> int:
        return sum(reply["targetSize"] for reply in self._ask_each_group("NodeGroupTargetSize"))

    def instances(self) -> int:
        return sum(len(reply["instances"]) for reply in self._ask_each_group("NodeGroupNodes"))


class Autoscaler(Program):
    def __init__(self, *command: str | Path) -> None:
        super().__init__()
        self._start(*command, "--address=127.0.0.1:0")

    def fetch(self, path: str) -> tuple[int, str]:
        address = self.wait_for_log(r"serving metrics on (127\.0\.0\.1:\d+)\D")[1]
        connection = http.client.HTTPConnection(address, timeout=DEADLINE_SECONDS)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.fetch("/metrics")[1], re.MULTILINE)
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        return sum(float(value) for found, value in series if all(label in found for label in wanted))

    def loops(self) -> float:
        return self.metric("cluster_autoscaler_function_duration_seconds_count", function="main")

    def wait_for_loops(self, count: int = 3) -> None:
        """Give it the chance to do what it should not."""
        goal = self.loops() + count
        wait_for(f"{count} more loops", lambda: self.loops() >= goal)
