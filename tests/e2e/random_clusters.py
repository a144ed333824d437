"""Small random clusters, with pending pods that use every rule of the scheduler. A seed always gives the same one."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import Any, TypeVar

from harness import Json

T = TypeVar("T")

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
ZONES = ["a", "b", "c"]
APPS = ["web", "db", "cache"]
NAMESPACES = {"shop": "sales", "cart": "sales", "ops": "infra"}  # With the label "team" of each.
GPU = "example.com/gpu"
PLAIN_DRIVER, MEASURED_DRIVER = "disk.example.com", "san.example.com"
STORAGE = "storage.k8s.io/v1"
OVERHEAD = {"cpu": "500m", "memory": "1Gi"}
TAINTS = [
    {"key": "dedicated", "value": "batch", "effect": "NoSchedule"},
    {"key": "dedicated", "value": "ml", "effect": "NoExecute"},
    {"key": "spot", "effect": "NoSchedule"},
    {"key": "slow", "effect": "PreferNoSchedule"},
]


def manifest(version: str, kind: str, name: str, meta: Json | None = None, **fields: Any) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name} | (meta or {})} | fields


def requirement(key: str, operator: str, *values: str) -> Json:
    return {"key": key, "operator": operator, "values": list(values)}


def common_objects() -> list[Json]:
    """What all the clusters share."""
    priority = "scheduling.k8s.io/v1"
    labels = {name: {"team": team, "resource.kubernetes.io/admin-access": "true"} for name, team in NAMESPACES.items()}
    return [
        *(manifest("v1", "Namespace", name, {"labels": labels[name]}) for name in NAMESPACES),
        *(manifest("v1", "ServiceAccount", "default", {"namespace": name}) for name in NAMESPACES),
        manifest(priority, "PriorityClass", "expendable", value=-100),
        manifest(priority, "PriorityClass", "patient", value=0, preemptionPolicy="Never"),
        manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="sandbox", overhead={"podFixed": OVERHEAD}),
        manifest(STORAGE, "CSIDriver", PLAIN_DRIVER, spec={}),
        manifest(STORAGE, "CSIDriver", MEASURED_DRIVER, spec={"storageCapacity": True}),
    ]


@dataclass
class Machine:
    """A kind of node."""

    labels: dict[str, str]
    taints: list[Json]
    allocatable: Json
    volume_limits: dict[str, int]

    def template(self) -> Json:
        status = {"capacity": self.allocatable | {"cpu": "8"}, "allocatable": self.allocatable}
        return {"metadata": {"labels": self.labels}, "spec": {"taints": self.taints}, "status": status}

    def runs(self, daemon_set: Json) -> bool:
        """A DaemonSet here tolerates everything or nothing."""
        spec = daemon_set["spec"]["template"]["spec"]
        tolerated = "tolerations" in spec or all(taint["effect"] == "PreferNoSchedule" for taint in self.taints)
        return tolerated and spec.get("nodeSelector", {}).items() <= self.labels.items()


class RandomCluster:
    """Its objects' names are its own, except those of pods, so only nodes and pods need go before the next one."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._seed, self._serial = seed, 0
        # Rules meet more often in a cluster that has much of a few of them.
        rules = [self._sizes, self._node_affinity, self._ports, self._spread, self._pod_affinity, self._volumes]
        self._rules = list(dict.fromkeys(self._random.choices(rules, [2, 1, 2, 4, 3, 3], k=self._pick(1, 1, 2, 2, 3))))
        self._spreads = self._spread in self._rules  # Skew needs many pods that one selector counts.
        self._cpus = self._pick(["0", "100m"], ["100m", "500m"], ["500m", "1", "1500m"])
        self._expendable_share = self._pick(0, 0, 0.5)
        self._claims: list[Json] = []
        self.storage: list[Json] = []
        self.devices: list[Json] = []  # Classes, slices, templates, and claims that are not allocated.
        self.daemon_sets = [self._daemon_set(index) for index in range(self._pick(0, 1, 1, 2))]
        self.groups = {self._name("group"): self._machine() for _ in range(2)}
        self.node_names = [self._name("node") for _ in range(self._pick(1, 2, 3, 4))]
        self.cordoned = {name for name in self.node_names if self._chance(0.06)}
        self.existing = [item for name in self.node_names for item in self._existing_node(name)]
        self.pending = [self._pending_pod() for _ in range(4)]
        self.replica, self.replicas = self._replica(), self._pick(2, 3, 4)

    def node_groups(self) -> list[Json]:
        specs = {
            name: {"maxSize": 20, "template": machine.template(), "volumeLimits": machine.volume_limits}
            for name, machine in self.groups.items()
        }
        return [manifest("plimsoll/v1", "NodeGroup", name, spec=spec) for name, spec in specs.items()]

    def new_node(self, group: str, name: str) -> list[Json]:
        """The Node as the group would give it, then its CSINode and its DaemonSet pods."""
        return self._node(name, self.groups[group], {"plimsoll/node-group": group})

    def claims_in_use(self, stored: list[Json]) -> list[Json]:
        """The allocated ResourceClaims. They name running pods by the UIDs that those have in `stored`."""
        return []

    def claims_of_replica(self, pod: Json) -> list[Json]:
        """The ResourceClaims that binding this replica allocates."""
        return []

    def _pick(self, *choices: T) -> T:
        return self._random.choice(choices)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _maybe(self, share: float, **fields: Any) -> Json:
        return fields if self._chance(share) else {}

    def _zones(self) -> list[str]:
        return self._random.sample(ZONES, self._pick(1, 2, 2))

    def _name(self, kind: str) -> str:
        self._serial += 1
        return f"{kind}-{self._seed}-{self._serial}"

    # Nodes

    def _machine(self) -> Machine:
        labels = {"kubernetes.io/os": "linux", "generation": self._pick("3", "4", "5")}
        labels |= self._maybe(0.9, **{ZONE: self._pick(*ZONES)}) | self._maybe(0.6, disk=self._pick("ssd", "hdd"))
        allocatable = {"cpu": self._pick("2", "3900m", "4"), "memory": self._pick("4Gi", "8Gi")}
        allocatable |= {"pods": "3" if self._chance(0.15) else "110", "ephemeral-storage": "10Gi"}
        allocatable |= self._maybe(0.5, **{GPU: self._pick("1", "2")})
        taints = self._random.sample(TAINTS, self._pick(1, 1, 2)) if self._chance(0.25) else []
        limits = {driver: self._pick(1, 1, 2) for driver in (PLAIN_DRIVER, MEASURED_DRIVER) if self._chance(0.6)}
        return Machine(labels, taints, allocatable, limits)

    def _node(self, name: str, machine: Machine, labels: dict[str, str]) -> list[Json]:
        template = machine.template()
        status = template["status"] | {"conditions": [{"type": "Ready", "status": "True"}]}
        meta = {"labels": machine.labels | labels | {HOST: name}}
        drivers = [
            {"name": driver, "nodeID": name, "allocatable": {"count": count}}
            for driver, count in machine.volume_limits.items()
        ]
        return [
            manifest("v1", "Node", name, meta, spec=template["spec"], status=status),
            *([manifest(STORAGE, "CSINode", name, spec={"drivers": drivers})] if drivers else []),
            *(self._daemon_pod(daemon_set, name) for daemon_set in self.daemon_sets if machine.runs(daemon_set)),
        ]

    def _existing_node(self, name: str) -> list[Json]:
        member = self._chance(0.4)
        items = self.new_node(self._pick(*self.groups), name) if member else self._node(name, self._machine(), {})
        items[0]["spec"]["unschedulable"] = name in self.cordoned
        return items + [self._running_pod(name) for _ in range(self._pick(0, 1, 2, 3) + self._spreads)]

    def _daemon_set(self, index: int) -> Json:
        container = self._container("main", cpu=self._pick("100m", "500m"), memory=self._pick("0", "1Gi"))
        container |= self._maybe(0.5, ports=[{"containerPort": 80, "hostPort": 8080 + index}])
        spec = {"containers": [container]} | self._maybe(0.6, tolerations=[{"operator": "Exists"}])
        spec |= self._maybe(0.3, nodeSelector={"disk": "ssd"}) | self._maybe(0.4, priorityClassName="expendable")
        name = self._name("agent")
        labels = {"app": self._pick("agent", "agent", *APPS), "set": name}
        template = {"metadata": {"labels": labels}, "spec": spec}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        return manifest("apps/v1", "DaemonSet", name, {"namespace": self._namespace()}, spec=spec)

    @staticmethod
    def _daemon_pod(daemon_set: Json, node: str) -> Json:
        name, template = daemon_set["metadata"]["name"], daemon_set["spec"]["template"]
        owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": name, "controller": True}
        meta = template["metadata"] | {"namespace": daemon_set["metadata"]["namespace"], "ownerReferences": [owner]}
        return manifest("v1", "Pod", f"{name}-{node}", meta, spec=template["spec"] | {"nodeName": node})

    # Pods

    def _namespace(self) -> str:
        return "shop" if self._chance(0.75 if self._spreads else 0.5) else self._pick(*NAMESPACES)

    @staticmethod
    def _container(name: str, **requests: str) -> Json:
        limits = {GPU: requests[GPU]} if GPU in requests else {}
        return {"name": name, "image": "none", "resources": {"requests": requests, "limits": limits}}

    def _pod(self, kind: str, cpu: str) -> Json:
        labels = {"app": APPS[0] if self._spreads and self._chance(0.7) else self._pick(*APPS)}
        labels |= self._maybe(0.8, version=self._pick("1", "2"))
        spec = {"containers": [self._container("main", cpu=cpu)], "affinity": {}}
        return manifest("v1", "Pod", self._name(kind), {"namespace": self._namespace(), "labels": labels}, spec=spec)

    def _running_pod(self, node: str) -> Json:
        pod = self._pod("running", self._pick(*self._cpus))
        pod["spec"] |= {"nodeName": node} | self._maybe(self._expendable_share, priorityClassName="expendable")
        for rule in self._rules:
            if rule in (self._sizes, self._ports, self._pod_affinity) and self._chance(0.4):
                rule(pod)
        if self._volumes in self._rules and self._chance(0.5):
            self._mount(pod, [self._bound_claim(pod["metadata"]["namespace"])])
        return pod

    def _pending_pod(self) -> Json:
        pod = self._pod("pending", self._pick(*self._cpus))
        pod["spec"] |= {"tolerations": self._tolerations()} | self._maybe(0.4, priorityClassName="patient")
        for rule in self._rules:
            if self._chance(0.85):
                rule(pod)
        return pod

    def _replica(self) -> Json:
        """One of a set that must share a node or a zone, keep apart, or spread."""
        pod = self._pod("replica", self._pick("500m", "1", "1500m"))
        pod["metadata"]["labels"]["set"] = "replicas"
        pod["spec"] |= {"tolerations": self._tolerations(), "priorityClassName": "patient"}
        term = {"labelSelector": {"matchLabels": {"set": "replicas"}}, "topologyKey": self._pick(HOST, HOST, ZONE)}
        kind = self._pick("podAffinity", "podAffinity", "podAntiAffinity", "")
        if kind:
            pod["spec"]["affinity"][kind] = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
        else:
            pod["spec"]["topologySpreadConstraints"] = [term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
        return pod

    def _tolerations(self) -> list[Json]:
        some: list[Json] = [
            *TAINTS,
            {"key": "dedicated", "operator": "Exists"},
            {"key": "dedicated", "value": "ml"},
            {"operator": "Exists", "effect": "NoSchedule"},
        ]
        return [{"operator": "Exists"}] if self._chance(0.3) else self._random.sample(some, self._pick(0, 1, 2, 3))

    def _sizes(self, pod: Json) -> None:
        spec = pod["spec"]
        more = self._maybe(0.6, memory=self._pick("1Gi", "3Gi", "4Gi"))
        more |= self._maybe(0.25, **{GPU: self._pick("1", "2")})
        more |= self._maybe(0.2, **{"ephemeral-storage": self._pick("6Gi", "10Gi", "11G")})
        spec["containers"].append(self._container("second", **more))
        spec["initContainers"] = [
            self._container(f"init-{index}", cpu=self._pick("400m", "500m", "1", "2"))
            | self._maybe(0.5, restartPolicy="Always")
            for index in range(self._pick(0, 1, 2, 3))
        ] + spec.get("initContainers", [])
        spec |= self._maybe(0.3, runtimeClassName="sandbox")

    def _ports(self, pod: Json) -> None:
        port = {"containerPort": 80, "hostPort": self._pick(8080, 8080, 8081)} | self._maybe(0.2, protocol="UDP")
        port |= self._maybe(0.4, hostIP=self._pick("0.0.0.0", "127.0.0.1", "127.0.0.2"))
        container = self._container("proxy") | {"ports": [port]}
        if self._chance(0.7):
            pod["spec"]["containers"].append(container)
        else:
            pod["spec"].setdefault("initContainers", []).append(container | self._maybe(0.6, restartPolicy="Always"))

    def _node_requirement(self) -> Json:
        return self._pick(
            requirement(ZONE, self._pick("In", "NotIn"), *self._zones()),
            requirement("disk", self._pick("In", "NotIn"), "ssd"),
            requirement("disk", self._pick("Exists", "DoesNotExist")),
            requirement("generation", self._pick("Gt", "Lt"), self._pick("3", "4", "5")),
            requirement(HOST, self._pick("In", "NotIn", "NotIn"), self._pick(*self.node_names)),
        )

    def _node_affinity(self, pod: Json) -> None:
        if self._chance(0.25):
            pod["spec"]["nodeSelector"] = self._pick({"disk": "ssd"}, {ZONE: self._pick(*ZONES)})
            return
        name = requirement("metadata.name", self._pick("In", "NotIn"), self._pick(*self.node_names))
        terms = [
            {"matchExpressions": [self._node_requirement() for _ in range(self._pick(1, 1, 2))]}
            | self._maybe(0.15, matchFields=[name])
            for _ in range(self._pick(1, 2))
        ]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        pod["spec"]["affinity"]["nodeAffinity"] = required

    def _pod_selector(self, pod: Json) -> Json:
        return self._pick(
            *[{"matchLabels": {"app": pod["metadata"]["labels"]["app"]}}] * 2,
            {"matchLabels": {"app": self._pick("agent", *APPS)}},
            {"matchExpressions": [requirement("app", self._pick("In", "NotIn"), "agent", self._pick(*APPS))]},
            {"matchExpressions": [requirement("app", "Exists")]} if self._chance(0.8) else {},
        )

    def _spread(self, pod: Json) -> None:
        constraints, preferred = [], {"whenUnsatisfiable": "ScheduleAnyway"}
        for key in self._random.sample([HOST, ZONE, "generation"], self._pick(1, 1, 2)):
            constraint = {"topologyKey": key, "maxSkew": self._pick(1, 1, 1, 2)}
            constraint |= {"labelSelector": self._pod_selector(pod)} | self._maybe(0.3, matchLabelKeys=["version"])
            constraint |= self._maybe(0.4, nodeAffinityPolicy=self._pick("Honor", "Ignore", "Ignore"))
            constraint |= self._maybe(0.6, nodeTaintsPolicy=self._pick("Honor", "Honor", "Ignore"))
            required = {"whenUnsatisfiable": "DoNotSchedule"} | self._maybe(0.4, minDomains=self._pick(2, 3, 4))
            constraints.append(constraint | required if self._chance(0.9) else constraint | preferred)
        pod["spec"]["topologySpreadConstraints"] = constraints
        if self._chance(0.3):  # For nodeAffinityPolicy to bear on.
            self._node_affinity(pod)

    def _pod_term(self, pod: Json) -> Json:
        term = {"labelSelector": self._pod_selector(pod), "topologyKey": self._pick(HOST, HOST, ZONE, ZONE, "disk")}
        teams = self._pick({}, {"matchLabels": {"team": "sales"}}, {"matchLabels": {"team": "infra"}})
        term |= self._maybe(0.25, namespaces=self._random.sample(list(NAMESPACES), 2))
        term |= self._maybe(0.4, namespaceSelector=teams)
        return term | self._maybe(0.2, **{self._pick("matchLabelKeys", "mismatchLabelKeys"): ["version"]})

    def _pod_affinity(self, pod: Json) -> None:
        for kind in self._random.sample(["podAffinity", "podAntiAffinity"], self._pick(1, 1, 1, 2)):
            terms = [self._pod_term(pod) for _ in range(self._pick(1, 1, 1, 2))]
            pod["spec"]["affinity"][kind] = {"requiredDuringSchedulingIgnoredDuringExecution": terms}

    # Volumes

    @staticmethod
    def _mount(pod: Json, claims: list[Json]) -> None:
        names = [claim["metadata"]["name"] for claim in claims]
        volumes = [{"name": f"v{i}", "persistentVolumeClaim": {"claimName": name}} for i, name in enumerate(names)]
        pod["spec"]["volumes"] = volumes

    def _volumes(self, pod: Json) -> None:
        namespace = pod["metadata"]["namespace"]
        makers = [self._bound_claim, self._unbound_claim]
        claims = [self._pick(*makers)(namespace) for _ in range(self._pick(1, 1, 2))]
        used = [claim for claim in self._claims if claim["metadata"]["namespace"] == namespace]
        self._mount(pod, claims + ([self._pick(*used)] if used and self._chance(0.4) else []))

    def _claim(self, namespace: str, **spec: Any) -> Json:
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}} | spec
        claim = manifest("v1", "PersistentVolumeClaim", self._name("claim"), {"namespace": namespace}, spec=spec)
        self.storage.append(claim)
        return claim

    def _volume(self, claim: Json, **spec: Any) -> Json:
        name = self._name("volume")
        spec |= {"capacity": {"storage": "10Gi"}, "accessModes": claim["spec"]["accessModes"]}
        spec |= {"csi": {"driver": self._pick(PLAIN_DRIVER, PLAIN_DRIVER, MEASURED_DRIVER), "volumeHandle": name}}
        spec |= {"claimRef": {key: claim["metadata"][key] for key in ("name", "namespace")}}
        volume = manifest("v1", "PersistentVolume", name, spec=spec)
        if self._chance(0.4):
            terms = [{"matchExpressions": [requirement(ZONE, "In", *self._zones())]}]
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        elif self._chance(0.5):
            volume["metadata"]["labels"] = {ZONE: "__".join(self._zones())}
        self.storage.append(volume)
        return volume

    def _bound_claim(self, namespace: str) -> Json:
        claim = self._claim(namespace, accessModes=[self._pick("ReadWriteOnce", "ReadWriteOncePod")])
        claim["spec"]["volumeName"] = self._volume(claim)["metadata"]["name"]
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        self._claims.append(claim)
        return claim

    def _unbound_claim(self, namespace: str) -> Json:
        name, driver = self._name("class"), self._pick(PLAIN_DRIVER, MEASURED_DRIVER)
        mode = "WaitForFirstConsumer" if self._chance(0.93) else "Immediate"
        zones = [{"matchLabelExpressions": [{"key": ZONE, "values": self._zones()}]}]
        storage_class = manifest(STORAGE, "StorageClass", name, provisioner=driver, volumeBindingMode=mode)
        self.storage.append(storage_class | self._maybe(0.4, allowedTopologies=zones))
        if driver == MEASURED_DRIVER:
            self.storage += [self._capacity(name, zone) for zone in self._zones()]
        claim = self._claim(namespace, storageClassName=name)
        if self._chance(0.25):  # An earlier claim of this name left its volume behind.
            released = self._volume(claim, storageClassName=name)
            released["spec"]["claimRef"]["uid"] = "earlier"
            released["status"] = {"phase": "Released"}
        return claim

    def _capacity(self, storage_class: str, zone: str) -> Json:
        nodes = {"matchLabels": {ZONE: zone}} if self._chance(0.8) else {}
        fields = {"storageClassName": storage_class, "capacity": self._pick("9Gi", "10Gi", "1Ti", "1Ti")}
        fields |= self._maybe(0.95, nodeTopology=nodes) | self._maybe(0.3, maximumVolumeSize=self._pick("5Gi", "10Gi"))
        return manifest(STORAGE, "CSIStorageCapacity", self._name("capacity"), {"namespace": "ops"}, **fields)
