"""Builds the objects of small clusters. A node has 4 cores unless it is told otherwise."""

from harness import deployment, group, node

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))


def thing(api, kind, name, **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}} | fields


def sized(name, cpu, price, labels=None, **spec):
    made = group(name, labels, pricePerHour=price, **spec)
    made["spec"]["template"]["status"]["capacity"]["cpu"] = cpu
    return made


def zonal(*zones, **spec):
    return [group(zone, {ZONE: zone}, pricePerHour=0.2, **spec) for zone in zones]


def member(name, of="main", labels=None, **capacity):
    made = node(name, {"plimsoll/node-group": of, HOST: name} | (labels or {}))
    made["status"]["capacity"] |= capacity
    return made


def container(cpu, requests=None, **fields):
    return [{"name": "main", "resources": {"requests": {"cpu": cpu} | (requests or {})}} | fields]


def pod(name, on, cpu, owner="ReplicaSet", **spec):
    """Its app and its owner are named by what comes before a dash. It is pending if it is `on` no node."""
    app = name.split("-")[0]
    made = thing("v1", "Pod", name, spec={"containers": container(cpu)} | ({"nodeName": on} if on else {}) | spec)
    made["metadata"]["labels"] = {"app": app}
    if owner:
        made["metadata"]["ownerReferences"] = [{"kind": owner, "name": app, "controller": True}]
    return made


def busy(name, cpu, of="main", labels=None, **capacity):
    """A node that must stay, with this much of it taken."""
    return [member(name, of, labels, **capacity), pod(f"busy-{name}", name, cpu, owner=None)]


def workload(name, replicas, cpu, labels=None, kind="Deployment", **spec):
    made = deployment(name, replicas, containers=container(cpu), **spec) | {"kind": kind}
    made["spec"]["template"]["metadata"]["labels"] |= labels or {}
    return made


def term(key, **labels):
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": key}


def beside(key, **labels):
    return {"podAffinity": {REQUIRED: [term(key, **labels)]}}


def label_is(key, *values):
    return {"matchExpressions": [{"key": key, "operator": "In", "values": values}]}


def preferring(key, value):
    return {"nodeAffinity": {PREFERRED: [{"weight": 50, "preference": label_is(key, value)}]}}


def mounting(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def claim(name, **spec):
    return thing("v1", "PersistentVolumeClaim", name, spec={"resources": {"requests": {"storage": "10Gi"}}} | spec)


def bound_volume(name, key, value):
    """The claim NAME and its volume pv-NAME, which only nodes with this label can use."""
    spec = {"csi": {"driver": "disk", "volumeHandle": name}, "claimRef": {"namespace": "default", "name": name}}
    spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [label_is(key, value)]}}
    bound = claim(name, volumeName=f"pv-{name}")
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [thing("v1", "PersistentVolume", f"pv-{name}", spec=spec), bound]


def disruption_budget(app, **spec):
    return thing("policy/v1", "PodDisruptionBudget", app, spec={"selector": {"matchLabels": {"app": app}}} | spec)


def policy(name="policy", **spec):
    return thing("autoscaling.plimsoll.dev/v1", "DisruptionPolicy", name, spec=spec)


def price_list(*prices, name="cloud"):
    """Each is a price, and the labels that it is for."""
    entries = [{"matchLabels": labels, "pricePerHour": price} for price, labels in prices]
    return thing("plimsoll/v1", "PriceList", name, spec={"prices": entries})


def exempting(made, *reasons):
    expression = {"scopeName": "LaunchReason", "operator": "NotIn", "values": list(reasons)}
    return made | {"spec": made["spec"] | {"scopeSelector": {"matchExpressions": [expression]}}}
