"""Cluster API's objects, those of an infrastructure provider that has no machines, and CRDs for both."""

from __future__ import annotations

from typing import Any

from cluster import Cluster, wait_for
from harness import Json

GROUP = "cluster.x-k8s.io"
INFRASTRUCTURE = f"infrastructure.{GROUP}"
CORE_KINDS = ["Cluster", "Machine", "MachineSet", "MachineDeployment", "MachinePool"]
INFRASTRUCTURE_KINDS = ["FakeCluster", "FakeMachine", "FakeMachineTemplate"]
REVISION = "machinedeployment.clusters.x-k8s.io/revision"
CLUSTER_NAME = "prod"

DEPLOYMENTS, SETS, MACHINES = (
    f"/apis/{GROUP}/v1beta2/namespaces/default/{name}" for name in ("machinedeployments", "machinesets", "machines")
)
FAKE_MACHINES = f"/apis/{INFRASTRUCTURE}/v1beta2/namespaces/default/fakemachines"
FAKE_TEMPLATES = f"/apis/{INFRASTRUCTURE}/v1beta2/namespaces/default/fakemachinetemplates"


def definition(group: str, version: str, kind: str) -> Json:
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}} | ({"scale": scale} if kind in CORE_KINDS[2:] else {}),
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}", "labels": {f"{GROUP}/{version}": version}},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [served]},
    }


def install(cluster: Cluster, definitions: list[Json]) -> None:
    cluster.create(*definitions)
    for each in definitions:
        spec = each["spec"]
        path = f"/apis/{spec['group']}/{spec['versions'][0]['name']}"
        wait_for(f"{path} to list {spec['names']['kind']}", lambda: spec["names"]["kind"] in kinds_at(cluster, path))


def kinds_at(cluster: Cluster, path: str) -> list[str]:
    return [resource["kind"] for resource in cluster.get(path).get("resources", [])]


def make(kind: str, name: str, spec: Json, **metadata: Any) -> Json:
    group = INFRASTRUCTURE if kind in INFRASTRUCTURE_KINDS else GROUP
    return {"apiVersion": f"{group}/v1beta2", "kind": kind, "metadata": {"name": name} | metadata, "spec": spec}


def owned_by(owner: Json) -> list[Json]:
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True} | identity]


def sizes(least: Any, most: Any, group: str = GROUP) -> dict[str, str]:
    prefix = f"{group}/cluster-api-autoscaler-node-group"
    return {f"{prefix}-min-size": str(least), f"{prefix}-max-size": str(most)}


def machine_spec(kind: str, name: str) -> Json:
    return {
        "clusterName": CLUSTER_NAME,
        "bootstrap": {"dataSecretName": "none"},
        "infrastructureRef": {"apiGroup": INFRASTRUCTURE, "kind": kind, "name": name},
    }


def machine_deployment(name: str, template: str, replicas: int, annotations: dict[str, str]) -> Json:
    """With all that Cluster API's webhook would fill in."""
    labels = {f"{GROUP}/cluster-name": CLUSTER_NAME, f"{GROUP}/deployment-name": name}
    spec = {
        "clusterName": CLUSTER_NAME,
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "rollout": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}},
        "template": {"metadata": {"labels": labels}, "spec": machine_spec("FakeMachineTemplate", template)},
    }
    return make("MachineDeployment", name, spec, labels=labels, annotations=annotations)
