"""A plan buys only nodes that its pods can use, and all of those that they need."""

import copy

from harness import ProgramTest, group, growth, reason_codes
from objects import HOST, REQUIRED, ZONE, beside, bound_volume, busy, claim, container, member, mounting, pod
from objects import preferring, sized, term, thing, workload, zonal

EXPANDERS = ("least-cost", "least-waste", "least-nodes", "most-pods", "random")
BALANCE = "--balance-similar-node-groups"
NODE_KEY = "topology.lvm.example.com/node"


class GrowthTest(ProgramTest):
    def settled(self, objects, *flags):
        """The growth of a plan that places every pod, and to which the next adds nothing while its nodes boot."""
        plan = self.plan(objects, *flags)
        self.assertEqual(plan["unschedulable"], [])
        booting = copy.deepcopy(objects)
        for each in booting:
            if each["kind"] == "NodeGroup":
                name = each["metadata"]["name"]
                members = sum(o["metadata"].get("labels", {}).get("plimsoll/node-group") == name for o in objects)
                each["spec"]["targetSize"] = members + growth(plan).get(name, 0)
        again = self.plan(booting, *flags)
        self.assertEqual((growth(again), again["unschedulable"]), ({}, []))
        return growth(plan)

    def message(self, objects):
        plan = self.plan(objects)
        self.assertEqual(growth(plan), {})
        return plan["unschedulable"][0]["reasons"][0]["message"]


class SetTest(GrowthTest):
    def check(self, objects, expected):
        for expander in EXPANDERS:
            with self.subTest(expander):
                self.assertEqual(self.settled(objects, f"--expander={expander}"), expected)

    def test_a_set_gets_a_node_that_holds_all_of_it(self):
        sets = [workload(name, 5, 1, affinity=beside(HOST, app=name)) for name in "abc"]
        self.check([sized("small", 4, 0.1), sized("large", 8, 0.4), *sets], {"large": 3})

    def test_a_set_may_have_several_workloads(self):
        parts = (("web", 2, "500m"), ("db", 1, "1500m"))
        sets = [
            workload(f"{part}{n}", pods, cpu, {"set": n}, affinity=beside(HOST, set=n))
            for n in "123"
            for part, pods, cpu in parts
        ]
        self.check([sized("small", 2, 0.05), sized("large", 4, 0.2), *sets], {"large": 3})

    def test_a_leader_leaves_room_for_its_followers(self):
        for leader, follower in (("1", "1"), ("500m", "1250m"), ("2", "500m")):
            leaders = [workload(f"lead{n}", 1, leader) for n in "123"]
            followers = [workload(f"work{n}", 2, follower, affinity=beside(HOST, app=f"lead{n}")) for n in "123"]
            with self.subTest(leader=leader):
                self.check([sized("small", 2, 0.05), sized("large", 4, 0.2), *leaders, *followers], {"large": 3})

    def test_other_pods_do_not_take_the_room_of_a_set(self):
        pods = [workload("lead", 1, 2), workload("other", 1, "1500m")]
        self.check([group("main"), *pods, workload("work", 2, 1, affinity=beside(HOST, app="lead"))], {"main": 2})

    def test_a_leader_goes_to_a_group_that_suits_its_followers(self):
        groups = [sized("plain", 4, 0.1), sized("fast", 4, 0.2, {"disk": "ssd"})]
        work = workload("work", 2, 1, affinity=beside(HOST, app="lead"), nodeSelector={"disk": "ssd"})
        self.check([*groups, workload("lead", 1, 1), work], {"fast": 1})

    def test_pods_that_pair_up_with_several_leaders_need_no_large_node(self):
        def apart(app):
            return {"podAntiAffinity": {REQUIRED: [term(HOST, app=app)]}}

        cache = workload("cache", 3, 1, affinity=apart("cache"))
        for own in (apart("web"), {}):
            web = workload("web", 3, 2, affinity=beside(HOST, app="cache") | own)
            self.assertEqual(self.settled([sized("small", 4, 0.1), sized("large", 8, 0.4), cache, web]), {"small": 3})

    def test_sets_share_a_node_that_holds_them_both(self):
        self.check([group("main"), *(workload(n, 2, 1, affinity=beside(HOST, app=n)) for n in "abcd")], {"main": 2})

    def test_a_set_takes_the_existing_node_that_holds_it(self):
        nodes = [*busy("n1", 3), *busy("n2", 1)]
        self.check([group("main"), *nodes, workload("a", 3, 1, affinity=beside(HOST, app="a"))], {})

    def test_a_set_that_shares_a_zone_goes_where_there_is_room_for_it(self):
        groups = [sized("a", 4, 0.1, {ZONE: "a"}, maxSize=2), sized("b", 4, 0.2, {ZONE: "b"})]
        self.check([*groups, workload("ring", 4, 3, affinity=beside(ZONE, app="ring"))], {"b": 4})

    def test_balancing_does_not_part_a_set_that_shares_a_zone(self):
        ring = workload("ring", 4, 3, affinity=beside(ZONE, app="ring"))
        self.assertEqual(self.settled([*zonal("a", "b"), ring], BALANCE), {"a": 4})


class ExpendablePodTest(GrowthTest):
    def test_a_pod_that_may_not_preempt_needs_a_node(self):
        gpu = {"containers": container(1, {"nvidia.com/gpu": 1})}
        apart = {"affinity": {"podAntiAffinity": {REQUIRED: [term(HOST, app="filler")]}}}
        cluster = [group("main", gpus=1), member("n1", **{"nvidia.com/gpu": 1})]
        for held, wanted in (({"containers": container(4)}, {}), (gpu, gpu), ({}, apart)):
            filler = pod("filler", "n1", 1, priority=-100, **held)
            for policy, expected in (("Never", {"main": 1}), ("PreemptLowerPriority", {})):
                with self.subTest(policy, held=held):
                    waiting = pod("report", None, 1, preemptionPolicy=policy, **wanted)
                    self.assertEqual(self.settled([*cluster, filler, waiting]), expected)

    def test_the_policy_may_come_from_a_priority_class(self):
        patient = thing("scheduling.k8s.io/v1", "PriorityClass", "patient", value=5, preemptionPolicy="Never")
        cluster = [group("main"), member("n1"), pod("filler", "n1", 4, priority=-100), patient]
        self.assertEqual(self.settled([*cluster, workload("a", 1, 1, priorityClassName="patient")]), {"main": 1})

    def test_an_expendable_pod_meets_affinity(self):
        cluster = [group("main"), member("n1"), pod("cache", "n1", 1, priority=-100)]
        self.assertEqual(self.settled([*cluster, workload("a", 1, 1, affinity=beside(HOST, app="cache"))]), {})


def storage(*capacities):
    """A pod whose claim of 10Gi waits for a driver that has this much for nodes with these labels."""
    api = "storage.k8s.io/v1"
    return [
        thing(api, "StorageClass", "san", provisioner="san", volumeBindingMode="WaitForFirstConsumer"),
        thing(api, "CSIDriver", "san", spec={"storageCapacity": True}),
        *(
            thing(api, "CSIStorageCapacity", f"c{i}", storageClassName="san", nodeTopology={"matchLabels": at}) | size
            for i, (at, size) in enumerate(capacities)
        ),
        claim("data", storageClassName="san"),
        pod("db", None, 2, volumes=mounting("data")),
    ]


class VolumeTest(GrowthTest):
    def test_a_node_is_bought_where_storage_has_room(self):
        for small in ({"capacity": "5Gi"}, {"capacity": "1Ti", "maximumVolumeSize": "5Gi"}, {}):
            with self.subTest(small):
                cluster = storage(({ZONE: "a"}, small), ({ZONE: "b"}, {"capacity": "10Gi"}))
                self.assertEqual(self.settled([*zonal("a", "b"), *cluster]), {"b": 1})
        self.assertIn("no CSIStorageCapacity has room", self.message([group("main"), *storage()]))

    def test_the_capacity_of_one_node_is_not_that_of_a_new_one(self):
        cluster = storage(({NODE_KEY: "n1"}, {"capacity": "1Ti"}))
        self.assertEqual(self.settled([group("main"), *busy("n1", 1, labels={NODE_KEY: "n1"}), *cluster]), {})
        self.assertIn(NODE_KEY, self.message([group("main"), *busy("n1", 3, labels={NODE_KEY: "n1"}), *cluster]))

    def test_no_node_is_bought_for_a_volume_on_another(self):
        for key, value in ((NODE_KEY, "n1"), ("openebs.io/nodeid", "4f2a")):
            cluster = [*busy("n1", 3, labels={key: value}), *bound_volume("data", key, value)]
            waiting = pod("db", None, 2, volumes=mounting("data"))
            for main in (group("main"), thing("plimsoll/v1", "NodeGroup", "main", spec={"maxSize": 9})):
                with self.subTest(value, main=main):
                    self.assertIn("volume pv-data", self.message([main, *cluster, waiting]))

    def test_each_pod_is_told_of_its_own_volume(self):
        volumes = [*bound_volume("one", ZONE, "b"), *bound_volume("two", ZONE, "b")]
        pods = [pod(f"db-{name}", None, 1, volumes=mounting(name)) for name in ("one", "two")]
        plan = self.plan([*zonal("a"), *volumes, *pods])
        messages = [each["reasons"][0]["message"] for each in plan["unschedulable"]]
        self.assertEqual(messages, [f"volume pv-{n} of claim default/{n} is in zone b" for n in ("one", "two")])

    def test_a_volume_of_an_earlier_claim_is_passed_over(self):
        *cluster, data, db = storage(({}, {"capacity": "1Ti"}))
        data["metadata"]["uid"] = "new"
        for uid, codes in (("old", set()), ("new", {"Unsupported"})):
            reference = {"namespace": "default", "name": "data", "uid": uid}
            volume = thing("v1", "PersistentVolume", "kept", spec={"storageClassName": "san", "claimRef": reference})
            self.assertEqual(reason_codes(self.plan([group("main"), *cluster, data, db, volume])), codes)


class ChoiceTest(GrowthTest):
    def test_a_preference_breaks_a_tie_and_never_raises_the_price(self):
        web = workload("web", 2, 3, affinity=preferring("pool", "y"))
        for expander in set(EXPANDERS) - {"random"}:
            with self.subTest(expander):
                groups = [sized("x", 4, 0.2), sized("y", 4, 0.2, {"pool": "y"})]
                self.assertEqual(self.settled([*groups, web], f"--expander={expander}"), {"y": 2})
        self.assertEqual(self.settled([sized("x", 4, 0.2), sized("y", 4, 0.3, {"pool": "y"}), web]), {"x": 2})

    def test_workloads_each_get_the_group_that_they_prefer(self):
        groups = [sized(name, 4, 0.2, {"pool": name}) for name in "xyz"]
        for cpu, replicas in ((3, 2), (1, 8)):
            with self.subTest(cpu=cpu):
                pods = [workload(name, replicas, cpu, affinity=preferring("pool", name)) for name in "yz"]
                self.assertEqual(self.settled([*groups, *pods]), {"y": 2, "z": 2})

    def test_a_preference_sees_a_group_with_variants(self):
        variants = [{"metadata": {"labels": {ZONE: zone}}} for zone in "ab"]
        groups = [sized(name, 4, 0.2, {"pool": name}, variants=variants) for name in "xy"]
        self.assertEqual(self.settled([*groups, workload("web", 3, 3, affinity=preferring("pool", "y"))]), {"y": 3})

    def test_equal_zones_share_the_growth(self):
        cluster = [*zonal("a", "b", "c"), *busy("n1", 3, "a", {ZONE: "a"}), workload("web", 8, 3)]
        for flags in ([], [BALANCE], [BALANCE, "--expander=least-waste"]):
            with self.subTest(flags):
                self.assertEqual(self.settled(cluster, *flags), {"a": 2, "b": 3, "c": 3})

    def test_balancing_reaches_an_empty_group_of_the_same_machines(self):
        labels = {ZONE: "a", "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "m5"}
        cluster = [*zonal("a"), *busy("n1", 3, "a", labels, memory="15600Mi"), workload("web", 5, 3)]
        self.assertEqual(self.settled([*cluster, sized("b", 4, 0.3, {ZONE: "b"})], BALANCE), {"a": 2, "b": 3})
        for other in (sized("b", 5, 0.3, {ZONE: "b"}), sized("b", 4, 0.3, {"kubernetes.io/arch": "arm64"})):
            self.assertEqual(self.settled([*cluster, other], BALANCE), {"a": 5})

    def test_one_scale_up_is_capped_across_groups(self):
        cluster = [*zonal("a", "b"), workload("web", 9, 3)]
        for expander in EXPANDERS:
            plan = self.plan(cluster, "--max-nodes-per-scaleup=3", f"--expander={expander}")
            self.assertEqual((sum(growth(plan).values()), reason_codes(plan)), (3, {"ScaleUpLimitReached"}))
        self.assertEqual(sum(self.settled(cluster, "--max-nodes-per-scaleup=0").values()), 9)
