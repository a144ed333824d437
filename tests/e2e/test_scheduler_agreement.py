"""What explain and plan say of random small clusters, held to what the real kube-scheduler says.

explain must agree on every node, old or new. A plan must count only on places that the scheduler gives, and miss none
but those that it passes over by design: on a cordoned node, or after a preemption that it cannot be sure of.

PLIMSOLL_SEEDS picks the clusters, as in 0-499 or 17. PLIMSOLL_KEEP names a folder for the input of each that disagrees.
Those with an odd seed have devices, and with PLIMSOLL_DEVICES=1 all do.
"""

import os
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from cluster import NODES, Cluster, collection_of, path_of
from harness import ProgramTest, as_list
from random_clusters import NAMESPACES, RandomCluster, common_objects
from random_devices import RESOURCE, ClusterWithDevices, generated_claims
from scheduler_probe import SchedulerProbe
from story import require_tools

QUICK_SEEDS = [13, 17, *range(32, 54)]  # They show every plugin and every kind of place.
PLACES = ["on an existing node", "by preempting", "on a new node", "nowhere"]
PLUGINS = [
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
    "DynamicResources",
]
PODS_AND_NODES = [*(f"/api/v1/namespaces/{name}/pods" for name in NAMESPACES), NODES]
DEVICES = [f"/apis/{RESOURCE}/namespaces/{name}/resourceclaims" for name in NAMESPACES]
DEVICES += [f"/apis/{RESOURCE}/deviceclasses", f"/apis/{RESOURCE}/resourceslices"]


def seeds():
    first, _, last = os.environ.get("PLIMSOLL_SEEDS", "").partition("-")
    return range(int(first), int(last or first) + 1) if first else QUICK_SEEDS


def cluster_of(seed):
    return ClusterWithDevices(seed) if seed % 2 or os.environ.get("PLIMSOLL_DEVICES") == "1" else RandomCluster(seed)


def name_of(pod):
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def renamed(pod, index, **spec):
    metadata = pod["metadata"] | {"name": f"{pod['metadata']['name']}-{index}"}
    return pod | {"metadata": metadata, "spec": pod["spec"] | spec}


class SchedulerAgreementTest(ProgramTest):
    def setUp(self):
        require_tools()
        self.cluster = self.enterContext(Cluster(Path(self.enterContext(tempfile.TemporaryDirectory()))))
        self.scheduler = self.enterContext(SchedulerProbe(self.cluster))
        self.common = self.store(common_objects())
        self.tally = defaultdict(Counter)

    def store(self, items, query=""):
        """Create the objects, and return them as the API server has them."""
        stored = []
        for item in items:
            reply = self.cluster.request("POST", collection_of(item) + query, item)
            if item["kind"] == "Node":  # Without the not-ready taint that it was given.
                reply = self.cluster.request("PATCH", path_of(item), {"spec": item["spec"]})
            elif "status" in item:
                reply = self.cluster.request("PATCH", f"{path_of(item)}/status", {"status": item["status"]})
            stored.append(reply)
        return stored

    def admitted(self, items):
        return self.store(items, "?dryRun=All")

    def remove(self, items):
        for item in reversed(items):
            self.cluster.delete(path_of(item))

    def confirm(self, pods, objection):
        """The scheduler's verdicts, once `objection` has none to them.

        It watches each kind of object apart, so it may see a pod before a node or a claim that was written earlier.
        That passes in a moment, and a true disagreement does not.
        """
        for pause in (0, 0.1, 0.5, 2):
            time.sleep(pause)
            verdicts = self.scheduler.ask(pods, self.dump)
            found = [(name_of(pod), objection(name_of(pod), verdict), verdict) for pod, verdict in zip(pods, verdicts)]
            if not (found := [entry for entry in found if entry[1]]):
                return verdicts
        self.fail("\n".join(f"{pod}: {said}, but the scheduler says {verdict}" for pod, said, verdict in found))

    def check_existing_nodes(self, world, explained, planned):
        def objection(pod, verdict):
            if {entry["node"] for entry in explained[pod]["nodes"] if entry["fits"]} != verdict.fits:
                return f"explain says {explained[pod]['nodes']}"
            node = planned[pod].get("node")
            wrong = node not in verdict.takers() if node else verdict.fits - world.cordoned
            return wrong and f"plan says {planned[pod] or 'that it has no place'}"

        for pod, verdict in zip(world.pending, self.confirm(world.pending, objection)):
            place = planned[name_of(pod)]
            old = "on an existing node" if place.get("node") in verdict.fits else "by preempting"
            self.tally["plans"][old if "node" in place else "on a new node" if place else "nowhere"] += 1
            if verdict.fits_by_preempting - world.cordoned and not verdict.fits:
                self.tally["preemptions"]["foreseen" if "node" in place else "not counted on"] += 1
            for entry in explained[name_of(pod)]["nodes"]:
                self.tally["existing nodes"]["fits" if entry["fits"] else "does not fit"] += 1
                self.tally["refusals"].update([] if entry["fits"] else [entry["code"]])

    def check_new_node(self, world, group, explained, planned):
        node = f"{group}-new"

        def objection(pod, verdict):
            (said,) = (entry for entry in explained[pod]["nodeGroups"] if entry["nodeGroup"] == group)
            if not verdict.message.startswith(f"0/{len(world.node_names) + 1} nodes"):
                return "the new node is there"
            if said["fits"] != (node in verdict.fits):
                return f"explain says {said}"
            if planned[pod].get("nodeGroup") == group and "node" not in planned[pod]:
                return node not in verdict.takers() and f"plan buys {node}"
            return not planned[pod] and node in verdict.fits and "plan says that it has no place"

        added = self.store(world.new_node(group, node))
        for verdict in self.confirm(world.pending, objection):
            self.tally["new nodes"]["fits" if node in verdict.fits else "does not fit"] += 1
        self.remove(added)

    def bind_replicas(self, world, nodes):
        """Put a replica on each of the nodes, in any order that the scheduler accepts."""
        while nodes:
            (verdict,) = self.confirm(
                [world.replica], lambda _, verdict: not verdict.fits & set(nodes) and f"plan has replicas on {nodes}"
            )
            node = next(name for name in nodes if name in verdict.fits)
            nodes.remove(node)
            (pod,) = self.store([renamed(world.replica, f"{node}-{len(nodes)}", nodeName=node)])
            for claim in world.claims_of_replica(pod):
                if not self.cluster.get(path_of(claim)):  # One that the replicas share is there already.
                    self.cluster.create(claim)
                self.cluster.patch(f"{path_of(claim)}/status", status=claim["status"])

    def check_replicas(self, world):
        plan = self.plan_for(self.admitted([renamed(world.replica, index) for index in range(world.replicas)]))
        for up in plan["scaleUps"]:
            for index in range(up["delta"]):
                self.store(world.new_node(up["nodeGroup"], f"{up['nodeGroup']}-{index}"))
        places = plan["placements"]
        self.bind_replicas(world, [place.get("node") or f"{place['nodeGroup']}-{place['newNode']}" for place in places])
        if plan["unschedulable"]:
            said = f"plan places only {places}"
            self.confirm([world.replica], lambda _, verdict: verdict.fits - world.cordoned and said)
        self.tally["replicas"].update({"placed": len(places), "left": len(plan["unschedulable"])})

    def with_claims(self, pod):
        """The pod and what its templates give, as in a cluster whose controller has seen it."""
        claims, status = generated_claims(pod, self.dump)
        return [pod | {"status": pod["status"] | status}, *self.admitted(claims)] if claims else [pod]

    def plan_for(self, objects):
        self.asked += objects
        return self.plan(self.dump + objects, "--scale-down-enabled=false")

    def check(self, world):
        self.dump = self.common + world.node_groups() + self.admitted(world.daemon_sets)
        self.dump += self.store(world.storage + world.devices + world.existing)
        self.dump += self.store(world.claims_in_use(self.dump))
        explained, planned = {}, {}
        for index, pod in enumerate(self.admitted(world.pending)):
            name, objects = name_of(pod), self.with_claims(pod) if index % 2 else [pod]
            explained[name] = self.document("explain", name, "-f", "-", stdin=as_list(self.dump + objects))
            planned[name] = next(iter(self.plan_for(objects)["placements"]), {})
        self.check_existing_nodes(world, explained, planned)
        for group in world.groups:
            self.check_new_node(world, group, explained, planned)
        self.check_replicas(world)

    def check_seed(self, seed):
        self.asked, world = [], cluster_of(seed)
        try:
            self.check(world)
        except AssertionError:
            if folder := os.environ.get("PLIMSOLL_KEEP"):
                Path(folder, f"{seed}.json").write_text(as_list(self.dump + self.asked), encoding="utf-8")
            raise
        finally:
            for path in PODS_AND_NODES + (DEVICES if world.devices else []):
                self.cluster.delete(path)

    def test_it_agrees_with_the_scheduler(self):
        for seed in seeds():
            with self.subTest(seed=seed):
                self.check_seed(seed)
        for topic, counts in self.tally.items():
            shares = ", ".join(f"{answer} {count / counts.total():.1%}" for answer, count in counts.most_common())
            print(f"{topic} ({counts.total()}): {shares}")

        if set(seeds()) >= set(QUICK_SEEDS):  # Not every range has every answer.
            for topic in ("existing nodes", "new nodes"):
                for answer in ("fits", "does not fit"):
                    self.assertGreater(self.tally[topic][answer], self.tally[topic].total() / 8, (topic, answer))
            self.assertCountEqual(self.tally["refusals"], PLUGINS)
            self.assertCountEqual(self.tally["plans"], PLACES)
