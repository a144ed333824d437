"""Random clusters whose nodes publish devices, and whose pods claim them.

They keep clear of whatever makes the scheduler's answer depend on its version or on the order of its search:
- Pools are complete and valid, and no selector can end in an error.
- No constraint covers a request for All, which would be an error if it broke.
- Only a first alternative asks for All. In a later one, 1.34 can be content with the first device.
- A partition is never tainted or under a constraint: one that is refused so keeps its counters for the whole search.
- distinctAttribute covers requests for one device, since the scheduler remembers one value for each request.
  No two devices of a node have the same value, since 1.34 finds a value repeated only if the device is.
- Where device plugins serve a resource that a class backs too, a pod asks for it or has claims. With both, 1.34 wants
  devices for the resource as well.
- A request takes one share of a device that allows many.
- With consumable capacity on, 1.34 checks a request's Nth device against the Nth of its slice, and crashes if there is
  none. So a shared device has a slice to itself, and slices that one request may span are padded.
"""

from __future__ import annotations

import uuid
from typing import NamedTuple

from harness import Json
from random_clusters import GPU, ZONE, RandomCluster, manifest, requirement

RESOURCE = "resource.k8s.io/v1"
GPUS, NICS, FABRIC = "gpu.example.com", "nic.example.com", "fabric.example.com"
ROOT = "resource.kubernetes.io/pcieRoot"
DEVICE_TAINTS = [
    {"key": "overheating", "effect": "NoSchedule"},
    {"key": "maintenance", "value": "firmware", "effect": "NoExecute"},
]
DEVICE_TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "overheating", "operator": "Exists"},
    {"key": "maintenance", "value": "firmware"},
    {"key": "maintenance", "value": "firmware", "effect": "NoSchedule"},
    {"key": "maintenance", "value": "fans"},
]
PARTITIONS = {"1g.10gb": 1, "2g.20gb": 2, "4g.40gb": 4}  # With the quarters of a GPU that each takes.

_GPU, _NIC = f"device.attributes['{GPUS}']", f'device.attributes["{NICS}"]'
_MEMORY = f"device.capacity['{GPUS}'].memory"
CLASSES = {
    "gpu": [f"device.driver == '{GPUS}' && {_GPU}.type == 'gpu'"],
    "partition": [f"device.driver == '{GPUS}'", f"{_GPU}.type == 'mig'"],
    "nic": [f"device.driver == '{NICS}' && !has({_NIC}.shared)"],
    "link": [f"{_NIC}.shared && device.driver == '{NICS}' && has({_NIC}.shared)"],  # False outweighs an error.
    "fabric": [f"device.driver == '{FABRIC}' && 'model' in device.attributes['{FABRIC}']"],
    "any": [],
}
SELECTORS = {
    "gpu": [
        f"{_GPU}.productName == 'Example A100'",
        f"{_GPU}.productName.lowerAscii().matches('^.*[ah]100$')",
        f"{_GPU}.productName in ['Example L4', 'Example H100']",
        f"{_GPU}.index == 0 || {_GPU}.index == 2",
        f"{_GPU}.index >= 1",
        f"{_GPU}.driverVersion.isGreaterThan(semver('550.54.0'))",
        f"{_GPU}.driverVersion.compareTo(semver('560.0.0')) >= 0",
        f"{_GPU}.driverVersion.major() == 550",
        f"{_MEMORY}.compareTo(quantity('40Gi')) >= 0",
        f"{_MEMORY}.isLessThan(quantity('50G'))",
        f"has({_GPU}.nvlink) && {_GPU}.nvlink",
        f"!{_GPU}.?nvlink.orValue(false)",
        f"cel.bind(gpu, {_GPU}, gpu.index < 2 && gpu.productName.endsWith('100'))",
    ],
    "partition": [
        *(f"{_GPU}.profile == '{profile}'" for profile in PARTITIONS),
        f"{_GPU}.profile.startsWith('1g') || {_GPU}.profile.contains('20gb')",
        f"{_MEMORY}.isGreaterThan(quantity('10Gi'))",
    ],
    "nic": [
        f"{_NIC}.rdma",
        f'{_NIC}["ifName"].startsWith("eth")',
        f'"numaNode" in {_NIC} && {_NIC}.numaNode <= 0',
        f"int({_NIC}.ifName.substring(3)) > 0",
        "device.attributes['resource.kubernetes.io'].pcieRoot != 'pci0000:00'",
    ],
    "link": [f"device.capacity['{NICS}'].bandwidth == quantity('10G')"],
    "fabric": [f"device.attributes['{FABRIC}'].model == 'fast'"],
    "any": [f"device.driver != '{GPUS}'", f"'{NICS}' in device.attributes", f"has({_GPU}.productName)"],
}


class Device(NamedTuple):
    driver: str
    pool: str
    spec: Json
    nodes: Json | None  # The selector of those that reach it.

    def kind(self) -> str:
        if self.driver == GPUS:
            return "partition" if "consumesCounters" in self.spec else "gpu"
        return "fabric" if self.driver == FABRIC else "link" if "allowMultipleAllocations" in self.spec else "nic"


def only(node: str) -> Json:
    return {"nodeSelectorTerms": [{"matchFields": [requirement("metadata.name", "In", node)]}]}


def cel(expressions: list[str]) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def attributes(**values: str | int | bool) -> Json:
    kinds = {str: "string", int: "int", bool: "bool"}
    return {name: {kinds[type(value)]: value} for name, value in values.items()}


def padded(devices: list[Json]) -> list[Json]:
    """With devices that only the class "any" selects, up to the most that a request can take."""
    spare = {key: devices[0][key] for key in devices[0].keys() & {"capacity", "nodeSelector", "allNodes"}}
    spare["attributes"] = attributes(type="spare")
    return devices + [{"name": f"{devices[0]['name']}-spare-{index}"} | spare for index in range(len(devices), 4)]


def exactly(kind: str, **fields: object) -> Json:
    return {"requests": [{"name": "main", "exactly": {"deviceClassName": kind, **fields}}]}


def consumer(pod: Json) -> Json:
    return {"resource": "pods", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}


def generated_claims(pod: Json, objects: list[Json]) -> tuple[list[Json], Json]:
    """What the ResourceClaim controller makes for a pod that has a UID: claims, and the status that names them."""
    meta = pod["metadata"]
    templates = {item["metadata"]["name"]: item for item in objects if item["kind"] == "ResourceClaimTemplate"}
    owner = {"apiVersion": "v1", "kind": "Pod", "name": meta["name"], "uid": meta["uid"], "controller": True}
    owned = {"namespace": meta["namespace"], "ownerReferences": [owner]}
    claims, names = [], []
    for entry in pod["spec"].get("resourceClaims", []):
        if template := entry.get("resourceClaimTemplateName"):
            name = f"{meta['name']}-{entry['name']}-{meta['uid'][:8]}"
            claims.append(manifest(RESOURCE, "ResourceClaim", name, owned, spec=templates[template]["spec"]["spec"]))
            names.append({"name": entry["name"], "resourceClaimName": name})
    return claims, {"resourceClaimStatuses": names}


class ClusterWithDevices(RandomCluster):
    """The seed's cluster, with devices added. Its classes, slices and claims must go before the next one."""

    def __init__(self, seed: int) -> None:
        self._hardware: dict[str, list[Json]] = {}  # The specs of a group's slices.
        self._local: dict[str, list[Device]] = {}  # By node.
        super().__init__(seed)
        self._kinds = list(dict.fromkeys(["gpu", *self._random.choices(list(CLASSES), k=self._pick(0, 1, 2, 3))]))
        self._tainted_share = self._pick(0, 0, 0.3)
        self._backs_gpus = self._chance(0.35)
        self._held: list[Device] = []
        self._in_use: list[tuple[Json, Json | None]] = []  # Allocated claims, each with its running pod.
        self._waiting: list[Json] = []  # Claims that pods may share, and that nothing has allocated.

        self.devices = [self._class(kind) for kind in self._kinds]
        self._hardware = {name: self._slice_specs() for name in self.groups}
        self._nodes = {item["metadata"]["name"]: item for item in self.existing if item["kind"] == "Node"}
        self._has_plugins = not self._backs_gpus or self._chance(0.5)
        if not self._has_plugins:
            self._remove_plugins()
        attached = self._fabric() if "fabric" in self._kinds else []
        for name, node in self._nodes.items():
            group = node["metadata"]["labels"].get("plimsoll/node-group")
            self.devices += self._publish(name, self._hardware[group] if group else self._slice_specs())
            self._use_some(self._local[name], name)
        self._use_some(attached, None)

        # Where another rule refuses a node, the devices decide nothing.
        self.pending[2:] = [self._easy_pod("pending") for _ in self.pending[2:]]
        for pod in self.pending:
            self._want_devices(pod)
        self._equip_replica()

    def node_groups(self) -> list[Json]:
        groups = super().node_groups()
        for group in groups:
            group["spec"]["resourceSlices"] = self._hardware[group["metadata"]["name"]]
        return groups

    def new_node(self, group: str, name: str) -> list[Json]:
        items = super().new_node(group, name)
        if not self._hardware:
            return items
        self._nodes[name] = items[0]
        return self._publish(name, self._hardware[group]) + items

    def claims_in_use(self, stored: list[Json]) -> list[Json]:
        pods = {item["metadata"]["name"]: item for item in stored if item["kind"] == "Pod"}
        for claim, pod in self._in_use:
            claim["status"]["reservedFor"] = [consumer(pods[pod["metadata"]["name"]])] if pod else []
        return [claim for claim, _ in self._in_use]

    def claims_of_replica(self, pod: Json) -> list[Json]:
        """Replicas take any whole GPUs that have no taint, so it does not matter which."""
        node, shared = pod["spec"]["nodeName"], self._replicas_share
        from_plugin = self._replicas_extend and GPU in self._nodes[node]["status"]["allocatable"]
        if not self._replica_gpus or from_plugin or (shared and "status" in shared):
            return []
        free = [each for each in self._local[node] if each.kind() == "gpu" and each not in self._held]
        taken = [each for each in free if "taints" not in each.spec][: self._replica_gpus]
        assert len(taken) == self._replica_gpus, f"{node} has too few GPUs left for a replica"
        claim = shared or self._resource_claim(pod["metadata"]["namespace"], exactly("gpu", count=len(taken)))
        self._allocate(claim, taken)
        claim["status"]["reservedFor"] = [consumer(pod)]
        return [claim]

    # What nodes publish

    def _class(self, kind: str) -> Json:
        backs = {"extendedResourceName": GPU} if kind == "gpu" and self._backs_gpus else {}
        return manifest(RESOURCE, "DeviceClass", kind, spec={"selectors": cel(CLASSES[kind])} | backs)

    def _remove_plugins(self) -> None:
        amounts = [node["status"][part] for node in self._nodes.values() for part in ("capacity", "allocatable")]
        for each in amounts + [machine.allocatable for machine in self.groups.values()]:
            each.pop(GPU, None)

    def _tainted(self) -> Json:
        return self._maybe(self._tainted_share, taints=self._random.sample(DEVICE_TAINTS, self._pick(1, 1, 2)))

    def _root(self) -> Json:
        return {ROOT: {"string": self._pick("pci0000:00", "pci0000:40")}}

    def _gpus(self) -> list[Json]:
        product, memory = self._pick(("Example L4", "24Gi"), ("Example A100", "40Gi"), ("Example H100", "80Gi"))
        version = {"version": self._pick("550.54.0", "550.90.7", "560.0.0-rc.1", "570.1.0+patched")}
        return [
            {
                "name": f"gpu-{index}",
                "attributes": attributes(type="gpu", productName=product, index=index)
                | attributes(**self._maybe(0.6, nvlink=self._chance(0.7)))
                | {self._pick("driverVersion", f"{GPUS}/driverVersion"): version}
                | self._root(),
                "capacity": {"memory": {"value": memory}},
            }
            | self._tainted()
            for index in range(self._pick(1, 2, 3, 4, 4))
        ]

    def _partitioned_gpu(self) -> Json:
        """Kubernetes 1.34 wants the counters in the slice of the devices that consume them."""

        def counters(quarters: int) -> Json:
            return {"memory": {"value": f"{10 * quarters}Gi"}, "engines": {"value": str(quarters)}}

        devices = [
            {
                "name": f"part-{index}",
                "attributes": attributes(type="mig", profile=profile),
                "capacity": {"memory": counters(PARTITIONS[profile])["memory"]},
                "consumesCounters": [{"counterSet": "card", "counters": counters(PARTITIONS[profile])}],
            }
            for index, profile in enumerate(self._random.choices(list(PARTITIONS), [3, 3, 2], k=self._pick(3, 4, 5)))
        ]
        return {"driver": GPUS, "sharedCounters": [{"name": "card", "counters": counters(4)}], "devices": devices}

    def _nic(self, index: int) -> Json:
        found = attributes(ifName=f"{self._pick('eth', 'ens')}{index}", rdma=self._chance(0.6))
        found |= attributes(**self._maybe(0.7, numaNode=self._pick(0, 1))) | self._root()
        return {"name": f"nic-{index}", "attributes": found} | self._tainted()

    def _link(self, index: int) -> Json:
        policy = self._pick(
            {},
            {"requestPolicy": {"default": "2G", "validValues": ["2G", "5G", "8G"]}},
            {"requestPolicy": {"default": "1G", "validRange": {"min": "1G", "step": "3G"}}},
            {"requestPolicy": {"default": "4G", "validRange": {"min": "2G", "max": "6G"}}},
        )
        capacity = {"bandwidth": {"value": self._pick("10G", "10G", "16G")} | policy}
        link = {"name": f"link-{index}", "attributes": attributes(shared=True, ifName=f"bond{index}")}
        return link | {"capacity": capacity, "allowMultipleAllocations": True} | self._tainted()

    def _slice_specs(self) -> list[Json]:
        def has(kind: str) -> bool:
            return kind in self._kinds and self._chance(0.85)

        gpus = self._gpus() if has("gpu") else []
        parts = [padded(gpus[:1]), padded(gpus[1:])] if len(gpus) > 1 and self._chance(0.3) else [gpus]
        nics = [self._nic(index) for index in range(self._pick(1, 2, 3))] if has("nic") else []
        links = [[self._link(index)] for index in range(self._pick(1, 1, 2))] if has("link") else []
        specs = [{"driver": GPUS, "devices": devices} for devices in parts if devices]
        specs += [{"driver": NICS, "devices": devices} for devices in (nics, *links) if devices]
        return specs + ([self._partitioned_gpu()] if has("partition") else [])

    def _slice(self, spec: Json, pool: str, count: int = 1, generation: int = 2) -> Json:
        spec = spec | {"pool": {"name": pool, "generation": generation, "resourceSliceCount": count}}
        return manifest(RESOURCE, "ResourceSlice", self._name("slice"), spec=spec)

    def _publish(self, node: str, specs: list[Json]) -> list[Json]:
        devices = [Device(spec["driver"], node, it, only(node)) for spec in specs for it in spec["devices"]]
        self._local[node] = [each for each in devices if "spare" not in each.spec["name"]]
        drivers = [spec["driver"] for spec in specs]
        return [self._slice(spec | {"nodeName": node}, node, drivers.count(spec["driver"])) for spec in specs]

    def _reach(self) -> Json:
        zones = {"nodeSelectorTerms": [{"matchExpressions": [requirement(ZONE, "In", *self._zones())]}]}
        return {"nodeSelector": zones} if self._chance(0.75) else {"allNodes": True}

    def _fabric(self) -> list[Device]:
        """Pools on the network, which new nodes reach too."""

        def devices(prefix: str) -> list[Json]:
            models = self._random.choices(["fast", "slow"], k=self._pick(1, 2))
            return [{"name": f"{prefix}-{i}", "attributes": attributes(model=model)} for i, model in enumerate(models)]

        found = []
        for _ in range(self._pick(1, 2)):
            pool, reach, current = self._name("rack"), self._reach(), [it | self._tainted() for it in devices("card")]
            if self._chance(0.25):
                reach, current = {"perDeviceNodeSelection": True}, [it | self._reach() for it in current]
            self.devices.append(self._slice({"driver": FABRIC, "devices": padded(current)} | reach, pool))
            if "perDeviceNodeSelection" not in reach and self._chance(0.3):
                outdated = {"driver": FABRIC, "devices": devices("removed")} | reach
                self.devices.append(self._slice(outdated, pool, generation=1))
            found += [Device(FABRIC, pool, it, (it | reach).get("nodeSelector")) for it in current]
        return found

    # Claims that are allocated

    def _resource_claim(self, namespace: str, wanted: Json) -> Json:
        meta = {"namespace": namespace}
        return manifest(RESOURCE, "ResourceClaim", self._name("devices"), meta, spec={"devices": wanted})

    def _allocate(self, claim: Json, devices: list[Device], **details: object) -> None:
        names = [{"driver": each.driver, "pool": each.pool, "device": each.spec["name"]} for each in devices]
        results = [{"request": "main", **name, **details} for name in names]
        claim["status"] = {"allocation": {"devices": {"results": results}, "nodeSelector": devices[0].nodes}}
        self._held += [] if "adminAccess" in details else devices

    def _use_some(self, devices: list[Device], node: str | None) -> None:
        running = [item for item in self.existing if item["kind"] == "Pod" and "running" in item["metadata"]["name"]]
        pods = [pod for pod in running if node in (None, pod["spec"]["nodeName"])]
        # At most one partition, so that the counters are never overdrawn.
        partitions = [each for each in devices if each.kind() == "partition"]
        spare = self._random.sample(partitions, max(len(partitions) - 1, 0))
        devices = [each for each in devices if each not in spare]
        for device in self._random.sample(devices, min(len(devices), self._pick(0, 1, 1, 2))):
            pod = self._pick(*pods) if pods and self._chance(0.8) else None
            admin = {} if device.kind() == "link" else self._maybe(0.12, adminAccess=True)
            namespace = pod["metadata"]["namespace"] if pod else self._namespace()
            claim = self._resource_claim(namespace, exactly(device.kind(), **admin))
            self._allocate(claim, [device], **admin, **(self._share() if device.kind() == "link" else {}))
            self._in_use.append((claim, pod))
            if pod:
                self._refer(pod, resourceClaimName=claim["metadata"]["name"])

    def _share(self) -> Json:
        share = uuid.UUID(int=self._random.getrandbits(128), version=4)
        return {"shareID": str(share), "consumedCapacity": {"bandwidth": self._pick("2G", "5G", "8G")}}

    # Claims that wait

    def _easy_pod(self, kind: str) -> Json:
        pod = self._pod(kind, "100m")
        pod["spec"] |= {"tolerations": [{"operator": "Exists"}], "priorityClassName": "patient"}
        return pod

    @staticmethod
    def _refer(pod: Json, **source: str) -> None:
        entries = pod["spec"].setdefault("resourceClaims", [])
        if not any(source.items() <= entry.items() for entry in entries):
            entries.append({"name": f"c{len(entries)}", **source})

    def _from_template(self, pod: Json, wanted: Json) -> None:
        name, meta = self._name("template"), {"namespace": pod["metadata"]["namespace"]}
        self.devices.append(manifest(RESOURCE, "ResourceClaimTemplate", name, meta, spec={"spec": {"devices": wanted}}))
        self._refer(pod, resourceClaimTemplateName=name)

    def _ask(self, kinds: list[str], counts: tuple[int, ...], every: float) -> Json:
        kind = self._pick(*kinds)
        ask = {"deviceClassName": kind} | self._maybe(0.45, selectors=cel([self._pick(*SELECTORS[kind])]))
        ask |= self._maybe(2 * self._tainted_share, tolerations=self._random.sample(DEVICE_TOLERATIONS, 2))
        if kind == "link":
            return ask | self._maybe(0.75, capacity={"requests": {"bandwidth": self._pick("1G", "3G", "5G", "7G")}})
        if kind == "any":
            return ask
        if kind == "gpu":
            ask |= self._maybe(0.1, capacity={"requests": {"memory": self._pick("24Gi", "40Gi")}})
        return ask | ({"allocationMode": "All"} if self._chance(every) else {"count": self._pick(*counts)})

    def _request(self, name: str, kinds: list[str], counts: tuple[int, ...], every: float = 0) -> Json:
        if self._chance(0.25):
            asks = [self._ask(kinds, counts, 0 if index else every) for index in range(self._pick(2, 2, 3))]
            return {"name": name, "firstAvailable": [{"name": f"a{index}"} | ask for index, ask in enumerate(asks)]}
        ask = self._ask(kinds, counts, every)
        admin = self._maybe(0.15, adminAccess=True) if ask["deviceClassName"] in ("gpu", "nic", "fabric") else {}
        return {"name": name, "exactly": ask | admin}

    def _wanted(self) -> Json:
        if self._chance(0.7):
            names = ["r0", "r1"][: self._pick(1, 1, 2)]
            return {"requests": [self._request(name, self._kinds, (1, 1, 1, 2, 2, 3), 0.15) for name in names]}
        if self._chance(0.6):
            kinds, counts = [kind for kind in self._kinds if kind in ("gpu", "nic")], (1, 1, 2)
            constraint = {"matchAttribute": self._pick(ROOT, ROOT, ROOT, f"{GPUS}/nvlink", f"{GPUS}/driverVersion")}
        else:
            network = [kind for kind in self._kinds if kind in ("nic", "link")]
            kinds, counts = network or ["gpu"], (1,)
            constraint = {"distinctAttribute": f"{NICS}/ifName" if network else f"{GPUS}/index"}
        requests = [self._request(f"r{index}", kinds, counts) for index in range(self._pick(2, 2, 2, 3))]
        names = [it["name"] + ("/a0" if "firstAvailable" in it and self._chance(0.5) else "") for it in requests]
        return {"requests": requests, "constraints": [constraint | self._maybe(0.4, requests=names[:2])]}

    def _want_devices(self, pod: Json) -> None:
        namespace = pod["metadata"]["namespace"]
        # The scheduler would free an allocated claim that no other pod reserves, and a question must change nothing.
        shared = [claim for claim, user in self._in_use if user] + self._waiting
        shared = [claim for claim in shared if claim["metadata"]["namespace"] == namespace]
        extended = self._backs_gpus and self._chance(0.5)
        if extended:
            pod["spec"]["containers"].append(self._container("trainer", **{GPU: self._pick("1", "1", "2", "3")}))
        asks_for_gpus = any(GPU in each["resources"]["limits"] for each in pod["spec"]["containers"])
        if asks_for_gpus and self._backs_gpus and self._has_plugins:
            return
        for _ in range(self._pick(0, 1) if extended else self._pick(1, 1, 1, 2)):
            if shared and self._chance(0.25):
                self._refer(pod, resourceClaimName=self._pick(*shared)["metadata"]["name"])
            elif self._chance(0.3):
                self._from_template(pod, self._wanted())
            else:
                claim = self._resource_claim(namespace, exactly("absent") if self._chance(0.02) else self._wanted())
                self._waiting.append(claim)
                self.devices.append(claim)
                self._refer(pod, resourceClaimName=claim["metadata"]["name"])

    def _equip_replica(self) -> None:
        self._replica_gpus = self._pick(0, 1, 1, 2)
        self._replicas_extend = self._backs_gpus and self._chance(0.6)
        self._replicas_share: Json | None = None
        if not self._replica_gpus:
            return
        if self._chance(0.5):
            self.replica = self._easy_pod("replica")
        wanted = exactly("gpu", count=self._replica_gpus)
        if self._replicas_extend:
            self.replica["spec"]["containers"].append(self._container("trainer", **{GPU: str(self._replica_gpus)}))
        elif self._chance(0.25):
            self._replicas_share = self._resource_claim(self.replica["metadata"]["namespace"], wanted)
            self.devices.append(dict(self._replicas_share))
            self._refer(self.replica, resourceClaimName=self._replicas_share["metadata"]["name"])
        else:
            self._from_template(self.replica, wanted)
