"""Runs a pod's containers from an unpacked image, in the place of a kubelet."""

from __future__ import annotations

import base64
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from cluster import Cluster, load
from harness import Json
from programs import Program


def _write(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def mount_volumes(cluster: Cluster, pod: Json, root: Path) -> None:
    """All the containers share `root`, so each sees the volumes of all."""
    spec, scope = pod["spec"], f"/api/v1/namespaces/{pod['metadata']['namespace']}"
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    for container in [*spec.get("initContainers", []), *spec["containers"]]:
        for mount in container["volumeMounts"]:
            volume, folder = volumes[mount["name"]], root / mount["mountPath"].lstrip("/")
            if "configMap" in volume:
                data = cluster.get(f"{scope}/configmaps/{volume['configMap']['name']}")["data"]
                _write(folder, {name: text.encode() for name, text in data.items()})
            elif "secret" in volume:
                data = cluster.get(f"{scope}/secrets/{volume['secret']['secretName']}")["data"]
                _write(folder, {name: base64.b64decode(text) for name, text in data.items()})
            elif "projected" in volume:
                request = f"{scope}/serviceaccounts/{spec['serviceAccountName']}/token"
                token = cluster.request("POST", request, {"spec": {}})["status"]["token"]
                _write(folder, {"token": token.encode(), "ca.crt": (cluster.folder / "tls.crt").read_bytes()})
            else:
                _write(folder, {})
                folder.chmod(0o777)


def confined(root: Path, image: Json, variables: list[str], command: list[str]) -> list[str]:
    """A command that sees only the image's files and these variables, as the image's user."""
    user, group = image["User"].split(":")
    if os.geteuid() == 0:
        enter = ["chroot", f"--userspec={user}:{group}", f"--groups={group}", str(root)]
    else:
        enter = ["unshare", f"--map-user={user}", f"--map-group={group}", f"--root={root}"]
    program = shutil.which(enter[0], path=f"{os.defpath}:/usr/sbin") or enter[0]
    return ["env", "--ignore-environment", *image["Env"], *variables, program, *enter[1:], *command]


class Container(Program):
    def __init__(self, cluster: Cluster, root: Path, image: Json, container: Json) -> None:
        super().__init__()
        server = urlsplit(load(cluster.kubeconfig)[0]["clusters"][0]["cluster"]["server"])
        variables = [f"KUBERNETES_SERVICE_HOST={server.hostname}", f"KUBERNETES_SERVICE_PORT={server.port}"]
        variables += [f"{variable['name']}={variable['value']}" for variable in container.get("env", [])]
        self._start(*confined(root, image, variables, container["command"] + container["args"]))
