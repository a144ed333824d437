"""The Helm chart, rendered or installed."""

from __future__ import annotations

import json
import os
import subprocess

import yaml

from cluster import DEADLINE_SECONDS, Cluster
from harness import ROOT, Json

CHART = str(ROOT / "deploy/chart")


class HelmError(Exception):
    pass


def helm(*words: str, values: Json | None = None, cluster: Cluster | None = None) -> str:
    environment = dict(os.environ)
    if cluster:
        environment |= {"KUBECONFIG": str(cluster.kubeconfig), "HOME": str(cluster.folder)}
    command = ["helm", *words] if values is None else ["helm", *words, "--values=-"]
    result = subprocess.run(
        command, input=json.dumps(values), env=environment, capture_output=True, text=True, timeout=DEADLINE_SECONDS
    )
    if result.returncode != 0:
        raise HelmError(result.stdout + result.stderr)
    return result.stdout


def render(values: Json) -> dict[str, Json]:
    """The objects, by kind."""
    objects = yaml.safe_load_all(helm("template", "plimsoll", CHART, "--namespace=scaling", values=values))
    return {item["kind"]: item for item in objects if item}


def pod_spec(objects: dict[str, Json]) -> Json:
    return dict(objects["Deployment"]["spec"]["template"]["spec"])
