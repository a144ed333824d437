"""Gangs, ProvisioningRequests and CapacityBuffers in a plan."""

from harness import ProgramTest, as_list, deployment, group, growth, quota, reason_codes
from objects import busy, container, exempting, member, pod, thing, workload

ATOMIC, CHECK = (f"{name}.autoscaling.x-k8s.io" for name in ("best-effort-atomic-scale-up", "check-capacity"))
LARGE = thing("v1", "PodTemplate", "large", template={"spec": {"containers": container(3)}})


def at_most(nodes):
    return quota("cap", hard={"resources": {"nodes": nodes}})


def gang(name, replicas, least):
    made = thing("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, spec={"minMember": least})
    return [made, workload(name, replicas, 3, {"scheduling.x-k8s.io/pod-group": name})]


def request(name, count, kind=ATOMIC, template="large"):
    spec = {"provisioningClassName": kind, "podSets": [{"podTemplateRef": {"name": template}, "count": count}]}
    return thing("autoscaling.x-k8s.io/v1", "ProvisioningRequest", name, spec=spec)


def buffer(**spec):
    model = {} if "scalableRef" in spec else {"podTemplateRef": {"name": "large"}}
    return thing("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "spare", spec=model | spec)


def provisioned(plan):
    return {each["request"]: each["provisioned"] for each in plan["provisioningRequests"]}


def room(plan):
    return [(each["wanted"], each["placed"]) for each in plan["buffers"]]


class GangTest(ProgramTest):
    def test_each_kind_of_pod_group_is_read(self):
        policy = {"schedulingPolicy": {"gang": {"minCount": 4}}}
        native = thing("scheduling.k8s.io/v1alpha2", "PodGroup", "g", spec=policy)
        volcano = thing("scheduling.volcano.sh/v1beta1", "PodGroup", "g", spec={"minMember": 4})
        annotated = deployment("g", 4)
        annotated["spec"]["template"]["metadata"]["annotations"] = {"scheduling.k8s.io/group-name": "g"}
        in_spec = deployment("g", 4, schedulingGroup={"podGroupName": "g"})
        for objects in gang("g", 4, 4), [native, in_spec], [volcano, annotated]:
            short = self.plan([group("main"), at_most(3), *objects])
            self.assertEqual((growth(short), reason_codes(short)), ({}, {"GangIncomplete"}))
            self.assertEqual(growth(self.plan([group("main"), at_most(4), *objects])), {"main": 4})

    def test_two_gangs_do_not_each_get_half(self):
        plan = self.plan([group("main"), at_most(6), *gang("a", 4, 4), *gang("b", 4, 4)])
        self.assertEqual(growth(plan), {"main": 4})
        self.assertEqual({each["pod"].split("-")[0] for each in plan["placements"]}, {"default/a"})

    def test_a_gang_of_unlike_pods_takes_only_its_minimum_before_the_next(self):
        odd = workload("odd", 1, "3100m", {"scheduling.x-k8s.io/pod-group": "a"})
        plan = self.plan([group("main"), at_most(5), *gang("a", 4, 3), odd, *gang("b", 2, 2)])
        self.assertEqual(sum(each["pod"].startswith("default/b") for each in plan["placements"]), 2)

    def test_a_gang_that_cannot_run_leaves_its_quota_to_others(self):
        plan = self.plan([group("main"), at_most(3), *gang("a", 4, 4), deployment("web", 2)])
        self.assertEqual((growth(plan), len(plan["placements"])), ({"main": 2}, 2))

    def test_nothing_is_bought_before_enough_of_its_pods_exist(self):
        self.assertEqual(growth(self.plan([group("main"), *gang("a", 3, 4)])), {})


class RequestTest(ProgramTest):
    def test_an_atomic_request_spans_groups_and_a_later_one_gets_all_or_nothing(self):
        groups = [group("a", maxSize=3), group("b", maxSize=3)]
        plan = self.plan([*groups, LARGE, request("first", 4), request("second", 3)])
        self.assertEqual(sum(growth(plan).values()), 4)
        self.assertEqual(provisioned(plan), {"default/first": True, "default/second": False})
        self.assertEqual((plan["placements"], plan["unschedulable"]), ([], []))

    def test_a_check_buys_nothing_and_books_what_it_finds(self):
        checks = [request(name, 1, CHECK) for name in "ab"]
        plan = self.plan([group("main"), member("n"), LARGE, *checks])
        self.assertEqual((growth(plan), plan["scaleDowns"]), ({}, []))
        self.assertEqual(provisioned(plan), {"default/a": True, "default/b": False})

    def test_a_missing_template_is_named(self):
        (outcome,) = self.plan([group("main"), request("job", 1, template="gone")])["provisioningRequests"]
        self.assertEqual((outcome["provisioned"], outcome["message"]), (False, "PodTemplate gone does not exist"))

    def test_a_pod_that_consumes_a_request_causes_no_growth(self):
        waiting = pod("job-0", None, 3)
        waiting["metadata"]["annotations"] = {"autoscaling.x-k8s.io/consume-provisioning-request": "job"}
        plan = self.plan([group("main"), waiting])
        self.assertEqual((growth(plan), reason_codes(plan)), ({}, {"ProvisioningRequest"}))


class BufferTest(ProgramTest):
    def test_its_count(self):
        web = {"scalableRef": {"apiGroup": "apps", "kind": "Deployment", "name": "web"}}
        for spec, wanted in [
            (web | {"replicas": 2, "percentage": 50}, 3),
            (web | {"replicas": 4, "percentage": 50}, 4),
            (web | {"percentage": 100, "limits": {"cpu": 7}}, 2),
            ({"limits": {"cpu": 10}}, 3),
        ]:
            plan = self.plan([group("main"), LARGE, deployment("web", 5), buffer(**spec)])
            self.assertEqual((room(plan), growth(plan)), ([(wanted, wanted)], {"main": 5 + wanted}))

    def test_a_resource_quota_cuts_it(self):
        limit = thing("v1", "ResourceQuota", "q", spec={"hard": {"requests.cpu": 10}})
        self.assertEqual(room(self.plan([group("main"), LARGE, *busy("n", 3), limit, buffer(replicas=9)])), [(2, 2)])

    def test_scale_down_leaves_just_its_room(self):
        plan = self.plan([group("main"), *map(member, "abc"), LARGE, buffer(replicas=2)])
        self.assertEqual(len(plan["scaleDowns"]), 1)
        self.assertEqual([each["code"] for each in plan["kept"]], ["NeededByBuffer"] * 2)

    def test_it_keeps_no_node_whose_quota_a_pod_needs(self):
        cluster = [group("main"), group("other", {"pool": "other"}), member("a"), member("b"), at_most(2)]
        cluster += [LARGE, buffer(replicas=2), deployment("web", 1, nodeSelector={"pool": "other"})]
        hopeless = [each for i in range(40) for each in gang(f"g{i}", 3 + i, 3 + i)]
        for more in [], [pod("small-a", "a", 1), pod("small-b", "b", 1)], hopeless:
            self.assertEqual(len(self.plan([*cluster, *more])["scaleDowns"]), 1)

    def test_a_scope_can_exempt_it(self):
        objects = [group("main"), LARGE, buffer(replicas=3), deployment("web", 3)]
        self.assertEqual(room(self.plan([*objects, at_most(2)])), [(3, 0)])
        self.assertEqual(room(self.plan([*objects, exempting(at_most(2), "Buffer")])), [(3, 3)])

    def test_an_absurd_count_is_refused_and_spares_real_pods(self):
        plan = self.plan([group("main"), LARGE, buffer(replicas=2_000_000_000), deployment("web", 1)])
        self.assertEqual(growth(plan), {"main": 1})
        self.assertIn("limit of 200000", plan["buffers"][0]["message"])

    def test_a_misspelt_field_is_an_error(self):
        result = self.plimsoll("plan", "-f", "-", stdin=as_list([group("main"), LARGE, buffer(replica=2)]), status=2)
        self.assertIn('"replicas"', result.stderr)
