"""A node goes only if its pods, as they will come back, find a place, and no data goes with it."""

from harness import ProgramTest, group
from objects import HOST, PREFERRED, ZONE, beside, bound_volume, busy, container, disruption_budget, member, mounting
from objects import pod, preferring, sized, term, thing, workload

MAIN = group("main", pricePerHour=0.2)
GOES = "goes"


def unready(made, phase="Running"):
    return made | {"status": {"phase": phase, "conditions": [{"type": "Ready", "status": "False"}]}}


class DrainTest(ProgramTest):
    def fate(self, objects, *flags, labels=None, **status):
        """What becomes of the node `idle`."""
        idle = member("idle", labels=labels)
        idle["status"] |= status
        plan = self.plan([MAIN, idle, *objects], *flags)
        if any(down["node"] == "idle" for down in plan["scaleDowns"]):
            return GOES
        return next((kept["code"] for kept in plan["kept"] if kept["node"] == "idle"), plan["replacements"])


class ScoringTest(DrainTest):
    """The small pod moves first, and only n3 has room for the large one."""

    def fate_with(self, neighbour, **small):
        n2 = [member("n2"), *(pod(f"{neighbour}-{i}", "n2", "400m") for i in range(7))]
        db = pod("db", "n3", 0, containers=container("2400m", {"memory": "8Gi"}))
        n3 = [member("n3", labels={"pool": "fast"}), db]
        return self.fate([*n2, *n3, pod("web-new", "idle", "400m", **small), pod("api", "idle", "1500m")])

    def test_replicas_are_spread_by_default(self):
        self.assertEqual(self.fate_with("other"), GOES)
        self.assertEqual(self.fate_with("web"), "NoPlaceForPod")
        self.assertEqual(self.fate_with("web", owner="Job"), GOES)

    def test_preferred_affinity_steers_a_pod(self):
        def preferred(kind, app):
            return {kind: {PREFERRED: [{"weight": 1, "podAffinityTerm": term(HOST, app=app)}]}}

        by_pods = (preferred("podAffinity", "db"), preferred("podAntiAffinity", "other"))
        for affinity in (preferring("pool", "fast"), *by_pods):
            with self.subTest(affinity):
                self.assertEqual(self.fate_with("other", affinity=affinity), "NoPlaceForPod")


class ReturningPodTest(DrainTest):
    def test_a_pod_that_may_not_preempt_needs_room_that_is_free(self):
        cluster = [*busy("n1", 1), pod("filler", "n1", 3, priority=-100)]
        self.assertEqual(self.fate([*cluster, pod("web", "idle", 1)]), GOES)
        self.assertEqual(self.fate([*cluster, pod("web", "idle", 1, preemptionPolicy="Never")]), "NoPlaceForPod")

    def test_a_pod_cannot_preempt_the_pod_that_it_must_be_beside(self):
        web = pod("web", "idle", 1, affinity=beside(HOST, app="cache"))
        for cpu, expected in ((2, GOES), (3, "NoPlaceForPod")):
            self.assertEqual(self.fate([*busy("n1", 1), pod("cache", "n1", cpu, priority=-100), web]), expected)

    def test_a_resized_pod_returns_as_its_template_says(self):
        for kind in ("ReplicaSet", "StatefulSet"):
            for generation, taken, expected in ((2, 3, "NoPlaceForPod"), (2, 1, GOES), (1, 3, GOES)):
                with self.subTest(kind, generation=generation, taken=taken):
                    owner = workload("jvm", 1, 3, kind=kind)
                    owner["metadata"]["uid"] = "stored"
                    jvm = pod("jvm-0", "idle", "400m", kind, volumes=mounting("data"))
                    jvm["metadata"]["generation"] = generation
                    volume, data = bound_volume("data", ZONE, "a")
                    data["spec"]["accessModes"] = ["ReadWriteOncePod"]
                    cluster = [*busy("n1", taken, labels={ZONE: "a"}), owner, jvm, volume, data]
                    self.assertEqual(self.fate(cluster, labels={ZONE: "a"}), expected)

    def test_a_stateful_set_makes_its_next_pod_from_its_latest_revision(self):
        for latest, expected in (("v1", GOES), ("v2", "NoPlaceForPod")):
            owner = workload("db", 1, 3, kind="StatefulSet") | {"status": {"updateRevision": latest}}
            owner["metadata"]["uid"] = "stored"
            db = pod("db-0", "idle", 1, "StatefulSet")
            db["metadata"]["labels"]["controller-revision-hash"] = "v1"
            self.assertEqual(self.fate([*busy("n1", 3), owner, db]), expected)

    def test_a_pod_needs_a_node_that_declares_its_features(self):
        feature = ["RestartAllContainersOnContainerExits"]
        rules = [{"action": "RestartAllContainers"}]
        train = pod("train", "idle", 0, containers=container(1, restartPolicyRules=rules))
        n1, load = busy("n1", 1)
        self.assertEqual(self.fate([n1, load, train], declaredFeatures=feature), "NoPlaceForPod")
        self.assertEqual(self.fate([n1, load, train]), GOES)
        n1["status"]["declaredFeatures"] = feature
        self.assertEqual(self.fate([n1, load, train], declaredFeatures=feature), GOES)

    def test_the_pod_of_another_scheduler_keeps_its_node_and_its_room(self):
        flag = "--allowed-scheduler-names=default-scheduler"
        self.assertEqual(self.fate([*busy("n1", 1), pod("job", "idle", 1, schedulerName="x")], flag), "OtherScheduler")
        cluster = [member("n1"), pod("job", "n1", 4, schedulerName="x"), pod("web", "idle", 1)]
        self.assertEqual(self.fate(cluster, flag), "NoPlaceForPod")

    def test_a_pod_that_tolerates_the_drain_would_come_back(self):
        cluster = [*busy("n1", 2), pod("agent", "idle", 1, tolerations=[{"operator": "Exists"}])]
        self.assertEqual(self.fate(cluster), "ToleratesDrain")

    def test_spread_under_a_disruption_budget_would_stall_the_drain(self):
        spread = [term(HOST, app="web") | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
        homes = ("n1", "n1", "idle", "idle")
        pods = [pod(f"web-{i}", home, "100m", topologySpreadConstraints=spread) for i, home in enumerate(homes)]
        self.assertEqual(self.fate([*busy("n1", 2), *pods]), GOES)
        one_by_one = disruption_budget("web", maxUnavailable=1)
        self.assertEqual(self.fate([*busy("n1", 2), *pods, one_by_one]), "NoPlaceForPod")

    def test_pending_pods_of_higher_priority_would_take_a_replacement(self):
        limit = ["--max-nodes-total=1", "--roll-nodes=image=old"]
        old = {"image": "old"}
        for priority, waits in ((0, False), (9, True)):
            fate = self.fate([pod("web", "idle", 3), pod("queue", None, 3, priority=priority)], *limit, labels=old)
            self.assertEqual(fate == "NoPlaceForPod", waits, fate)

    def test_the_cap_on_a_scale_up_leaves_replacements_alone(self):
        cluster = [sized("cheap", 4, 0.1), pod("web", "idle", 3), pod("new", None, 3)]
        (swap,) = self.fate(cluster, "--replace-nodes", "--max-nodes-per-scaleup=1")
        self.assertEqual(swap["add"], [{"nodeGroup": "cheap", "delta": 1}])


class UnreadyPodTest(DrainTest):
    def fate_with(self, healthy, phase="Running", **budget):
        pods = [unready(pod("api-sick", "idle", 1), phase), *(pod(f"api-{i}", "n1", 0) for i in range(healthy))]
        return self.fate([*busy("n1", 3), *pods, disruption_budget("api", minAvailable=2, **budget)])

    def test_it_is_evicted_while_enough_others_are_healthy(self):
        self.assertEqual([self.fate_with(2), self.fate_with(1)], [GOES, "DisruptionBudget"])

    def test_it_is_evicted_under_always_allow(self):
        self.assertEqual(self.fate_with(0, unhealthyPodEvictionPolicy="AlwaysAllow"), GOES)

    def test_it_is_evicted_if_it_has_not_started(self):
        self.assertEqual([self.fate_with(0, "Pending"), self.fate_with(0, "Unknown")], [GOES, "DisruptionBudget"])


class LocalVolumeTest(DrainTest):
    def test_a_volume_on_the_node_keeps_it(self):
        for key, value in ((HOST, "idle"), ("topology.topolvm.io/node", "idle"), ("openebs.io/nodeid", "4f2a")):
            for flags in ([], ["--replace-nodes"], ["--roll-nodes=image=old"]):
                with self.subTest(key, flags=flags):
                    labels = {key: value, "image": "old"}
                    self.assertEqual(self.fate(bound_volume("data", key, value), *flags, labels=labels), "LocalVolume")

    def test_a_volume_without_a_driver_may_find_its_node_by_any_label(self):
        volume, data = bound_volume("data", "disk", "seven")
        volume["spec"]["local"] = {"path": "/mnt"}
        del volume["spec"]["csi"]
        seven = {"disk": "seven"}
        self.assertEqual(self.fate([volume, data], labels=seven), "LocalVolume")
        self.assertEqual(self.fate([volume, data, *busy("n1", 3, labels=seven)], labels=seven), GOES)

    def test_a_volume_that_outlives_the_node_does_not(self):
        for key in (ZONE, "topology.kubernetes.io/region", "example.com/rack", "example.com/nodepool"):
            self.assertEqual(self.fate(bound_volume("data", key, "a"), labels={key: "a"}), GOES)

    def test_a_volume_that_no_claim_has_does_not(self):
        volume, _ = bound_volume("data", HOST, "idle")
        self.assertEqual(self.fate([volume | {"status": {"phase": "Released"}}]), GOES)
        del volume["spec"]["claimRef"]
        self.assertEqual(self.fate([volume]), GOES)

    def test_a_host_path_volume_is_local_storage(self):
        _, data = bound_volume("data", HOST, "idle")
        spec = {"hostPath": {"path": "/mnt"}, "claimRef": {"namespace": "default", "name": "data"}}
        cluster = [*busy("n1", 1), data, pod("db", "idle", 1, volumes=mounting("data"))]
        self.assertEqual(self.fate([*cluster, thing("v1", "PersistentVolume", "pv-data", spec=spec)]), "LocalStorage")
