"""Typed objects over a cluster: what is counted, what is named as left out, and the difference."""

import copy
import json

from harness import DUMP, DUMP_FOLDER, DUMP_GROUPS, ProgramTest, as_list, deployment, group, growth, node, quota

STORED = json.loads((DUMP_FOLDER / "cluster.json").read_text(encoding="utf-8"))["items"]
MEMBER = {"plimsoll/node-group": "a"}


def container(name, cpu):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}}


def workload(kind, replicas, cpu, name="web", **spec):
    made = deployment(name, replicas, **{"containers": [container("main", cpu)]} | spec) | {"kind": kind}
    if replicas is None:
        del made["spec"]["replicas"]
    return made


def pod(name, on, cpu, owner=("ReplicaSet", "web-abc"), **spec):
    """As an API server holds it."""
    metadata = {"name": name, "uid": name, "labels": {"app": owner[1].split("-")[0], "pod-template-hash": "abc"}}
    metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
    spec = {"nodeName": on, "containers": [container("main", cpu)]} | spec
    return {"kind": "Pod", "metadata": metadata, "spec": spec}


def stored(made):
    return made | {"metadata": made["metadata"] | {"uid": "u"}}


def rendered(item):
    """What a chart would have said of a stored object."""
    metadata = {key: item["metadata"][key] for key in ("name", "namespace")}
    return copy.deepcopy({key: item[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": metadata})


def custom(api_version, kind, name="x", **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def autoscaler(least, kind="Deployment"):
    target = {"kind": kind, "name": "web"}
    return custom("autoscaling/v2", "HorizontalPodAutoscaler", scaleTargetRef=target, minReplicas=least, maxReplicas=9)


def left_out(plan):
    return {entry["object"]: entry["message"] for entry in plan["leftOut"]}


def pending(plan):
    return sorted(each["pod"] for each in plan["placements"] + plan["unschedulable"] if "from" not in each)


ONE_NODE = [group("a"), node("n1", MEMBER)]
THREE_PODS = [*ONE_NODE, *(pod(f"web-abc-{i}", "n1", 1) for i in range(3))]


class RolloutTest(ProgramTest):
    def test_unchanged_charts_change_nothing_whatever_the_dump_has_of_their_workloads(self):
        charts = [rendered(item) for item in STORED if item["kind"] in ("Deployment", "DaemonSet")]
        for lacking in [], ["ReplicaSet"], ["Deployment"], ["Deployment", "ReplicaSet", "DaemonSet"]:
            with self.subTest(lacking):
                dump = [item for item in STORED if item["kind"] not in lacking]
                before, after = (self.plan(objects, *DUMP_GROUPS) for objects in (dump, dump + charts))
                self.assertEqual((pending(after), growth(after)), (pending(before), growth(before)))
                self.assertEqual(after["leftOut"], before["leftOut"])

    def test_a_changed_chart_replaces_its_own_pods_alone(self):
        (web,) = [rendered(it) for it in STORED if (it["kind"], it["metadata"]["name"]) == ("Deployment", "web")]
        before = pending(self.document("plan", *DUMP, *DUMP_GROUPS))
        web["spec"]["template"]["metadata"]["labels"]["chart"] = "2"
        self.assertEqual(pending(self.plan(STORED + [web], *DUMP_GROUPS)), before)
        web["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": 2}}
        after = pending(self.plan(STORED + [web], *DUMP_GROUPS))
        self.assertEqual(after, sorted(before + [f"shop/web-{i}" for i in range(12)]))

    def test_an_injected_sidecar_is_no_change_and_comes_with_new_pods(self):
        meshed = [*ONE_NODE, pod("web-abc-0", "n1", 1, containers=[container("proxy", 1), container("main", 1)])]
        self.assertEqual(pending(self.plan([*meshed, workload("Deployment", 1, 1)])), [])
        self.assertEqual(growth(self.plan([*meshed, workload("Deployment", 2, 2)])), {"a": 1})

    def test_the_stored_template_tells_a_removed_container_from_an_injected_one(self):
        both = [container("main", 1), container("logs", 2)]
        cluster = [*ONE_NODE, pod("web-abc-0", "n1", 1, containers=both)]
        old = stored(workload("Deployment", 1, 1, containers=both))
        self.assertEqual(growth(self.plan([*cluster, old, workload("Deployment", 3, 1)])), {})
        self.assertEqual(growth(self.plan([*cluster, workload("Deployment", 3, 1)])), {"a": 2})

    def test_pods_that_a_vertical_autoscaler_resized_stay_under_an_unchanged_template(self):
        chart = workload("Deployment", 3, 3)
        self.assertEqual(pending(self.plan([*THREE_PODS, stored(chart), chart])), [])

    def test_a_chart_that_comes_before_the_dump_is_named(self):
        plan = self.plan([workload("Deployment", 3, 3), stored(workload("Deployment", 3, 1)), *THREE_PODS])
        self.assertIn("give the dump first", left_out(plan)["Deployment/default/web"])

    def test_another_workloads_pods_are_not_rolled_though_the_selector_matches(self):
        canary = pod("web-canary-abc-0", "n1", 1, owner=("ReplicaSet", "web-canary-abc"))
        self.assertEqual(pending(self.plan([*ONE_NODE, canary, workload("Deployment", 1, 3)])), [])

    def test_a_partition_holds_the_lower_ordinals(self):
        pods = [pod(f"web-{i}", "n1", 1, owner=("StatefulSet", "web")) for i in range(3)]
        changed = workload("StatefulSet", 3, 3)
        changed["spec"]["updateStrategy"] = {"rollingUpdate": {"partition": 2}}
        plan = self.plan([*ONE_NODE, *pods, changed])
        self.assertEqual(pending(plan), ["default/web-2"])
        self.assertIn("2 pods", left_out(plan)["StatefulSet/default/web"])

    def test_fewer_replicas_free_nodes_but_no_word_of_replicas_does_not(self):
        cluster = [group("a"), *(node(f"n{i}", MEMBER) for i in range(3))]
        cluster += [pod(f"web-abc-{i}", f"n{i}", 3) for i in range(3)]
        self.assertEqual(self.plan([*cluster, workload("Deployment", 1, 3)])["nodes"], {"before": 3, "after": 1})
        self.assertEqual(self.plan([*cluster, workload("Deployment", None, 3)])["nodes"]["after"], 3)
        self.assertEqual(self.plan([*cluster, workload("Deployment", 1, 3), autoscaler(1)])["nodes"]["after"], 3)

    def test_a_simulation_starts_from_the_rollout(self):
        result = self.document("simulate", "-f", "-", stdin=as_list([*THREE_PODS, workload("Deployment", 3, 3)]))
        self.assertEqual((result["nodesAdded"], result["pendingAtEnd"]), (2, 0))

    def test_an_autoscalers_minimum_raises_a_stored_workload_too(self):
        self.assertEqual(growth(self.plan([group("a"), stored(workload("Deployment", 1, 3)), autoscaler(4)])), {"a": 4})
        self.assertEqual(left_out(self.plan([*THREE_PODS, autoscaler(3)])), {})
        self.assertEqual(list(left_out(self.plan([*THREE_PODS, autoscaler(4)]))), ["HorizontalPodAutoscaler/default/x"])


class DaemonSetTest(ProgramTest):
    def test_it_takes_room_on_the_nodes_that_it_selects(self):
        cluster = [*THREE_PODS, workload("Deployment", 1, 1, name="api")]
        plan = self.plan([*cluster, workload("DaemonSet", None, 1, name="agent")])
        self.assertEqual((growth(plan), plan["leftOut"]), ({"a": 1}, []))
        elsewhere = workload("DaemonSet", None, 1, name="agent", nodeSelector={"gpu": "yes"})
        self.assertEqual(growth(self.plan([*cluster, elsewhere])), {})

    def test_a_changed_one_takes_its_old_pods_room_and_says_where_that_is_too_little(self):
        cluster = [*THREE_PODS, pod("agent-x", "n1", "500m", owner=("DaemonSet", "agent"))]
        self.assertEqual(left_out(self.plan([*cluster, workload("DaemonSet", None, 1, name="agent")])), {})
        plan = self.plan([*cluster, workload("DaemonSet", None, 2, name="agent")])
        self.assertIn("1 node, such as n1 (cpu)", left_out(plan)["DaemonSet/default/agent"])

    def test_lower_requests_count_only_where_the_stored_template_shows_them_to_be_a_change(self):
        cluster = [*ONE_NODE, pod("agent-x", "n1", 2, owner=("DaemonSet", "agent")), deployment("web", 1)]
        old, new = (workload("DaemonSet", None, cpu, name="agent") for cpu in (2, 1))
        self.assertEqual(self.plan([*cluster, stored(old), new])["placements"][0]["node"], "n1")
        self.assertIn("admission may have raised", left_out(self.plan([*cluster, new]))["DaemonSet/default/agent"])


class LeftOutTest(ProgramTest):
    def test_what_brings_pods_is_named_and_nothing_else(self):
        makers = [
            custom("argoproj.io/v1alpha1", "Rollout", template={"spec": {"containers": []}}),
            custom("postgresql.cnpg.io/v1", "Cluster", instances=3),
            custom("batch/v1", "CronJob", schedule="@daily"),
            custom("kafka.strimzi.io/v1beta2", "Kafka", kafka={"replicas": 3}),
            custom("keda.sh/v1alpha1", "ScaledObject", scaleTargetRef={"name": "web"}),
            custom("apps.kruise.io/v1beta1", "StatefulSet", replicas=2),
            custom("batch/v1", "Job", suspend=True),
            workload("Deployment", 2, 1, name="x", schedulingGates=[{"name": "queue"}]),
        ]
        others = [
            custom("v1", "Service", ports=[{"port": 80}]),
            custom("batch/v1", "CronJob", name="off", suspend=True),
            custom("monitoring.coreos.com/v1", "ServiceMonitor", endpoints=[{"port": "http"}]),
            custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", schema={"replicas": {}}),
            custom("example.com/v1", "Odd") | {"metadata": [], "spec": "text"},
            stored(custom("argoproj.io/v1alpha1", "Rollout", name="web", replicas=3)),
        ]
        objects = [*THREE_PODS, *makers, *others]
        self.assertEqual(list(left_out(self.plan(objects))), sorted(f"{each['kind']}/default/x" for each in makers))
        self.assertRegex(self.plimsoll("plan", "-f-", stdin=as_list(objects)).stdout, r"Left out\n +Cluster/default/x ")
        self.assertIn("CronJob/default/x is left out", self.plimsoll("simulate", "-f-", stdin=as_list(objects)).stderr)

    def test_a_resource_quota_stops_new_pods_and_is_named_only_if_it_may(self):
        def plan(**hard):
            limits = custom("v1", "ResourceQuota", hard=hard)
            return self.plan([*THREE_PODS, workload("Deployment", 5, 3, "api"), limits])

        for hard, nodes, words in [
            ({"requests.cpu": 10}, 2, "omits 3 pods"),
            ({"pods": 4}, 1, "omits 4 pods"),
            ({"limits.cpu": 10}, 5, "not checked: limits.cpu"),
        ]:
            with self.subTest(hard):
                self.assertEqual(growth(plan(**hard)), {"a": nodes})
                self.assertIn(words, left_out(plan(**hard))["ResourceQuota/default/x"])
        self.assertEqual(plan(cpu=18, secrets=1)["leftOut"], [])

    def test_a_resize_that_its_node_cannot_hold_is_named(self):
        for reason in "Deferred", "Infeasible":
            growing = pod("db-0", "n1", 2, owner=("StatefulSet", "db"))
            growing["status"] = {
                "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
                "containerStatuses": [container("main", 1)],
            }
            self.assertIn("node n1", left_out(self.plan([*THREE_PODS, growing]))["Pod/default/db-0"])


class DifferenceTest(ProgramTest):
    def test_nodes_price_and_quota_before_and_after(self):
        objects = [
            group("a", {"pool": "a"}, pricePerHour=0.1, targetSize=1),
            group("b", pricePerHour=0.5),
            node("idle", {"plimsoll/node-group": "b"}),
            deployment("web", 3, nodeSelector={"pool": "a"}),
            quota("all", soft={"resources": {"cpu": 16}}),
        ]
        plan = self.plan(objects)
        self.assertEqual(plan["nodes"], {"before": 2, "after": 3})
        self.assertEqual(plan["pricePerHour"], {"before": 0.6, "after": 0.3})
        usage = {"quota": "all", "resource": "cpu", "before": "8", "after": "12", "soft": "16"}
        price = {"quota": "all", "resource": "pricePerHour", "before": "0.6", "after": "0.3"}
        self.assertEqual(plan["quotas"], [usage, price])
        table = self.plimsoll("plan", "-f-", stdin=as_list(objects)).stdout
        self.assertRegex(table, r"nodes +2 +3 +\+1\n +price/hour +0.600 +0.300 +-0.300")
        self.assertRegex(table, r"quota all: cpu +8 +12 +of 16")

    def test_there_is_no_price_while_a_managed_node_has_none(self):
        priced = [group("b", pricePerHour=0.5), node("unmanaged"), deployment("web", 2)]
        self.assertEqual(self.plan([*priced, group("a", maxSize=0)])["pricePerHour"], {"before": 0, "after": 0.5})
        self.assertNotIn("pricePerHour", self.plan([*priced, *ONE_NODE]))
