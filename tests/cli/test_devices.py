"""DRA devices: buying for them, limits on them, and moving pods that hold them."""

from harness import ProgramTest, as_list, group, growth, quota, reason_codes
from objects import container, member, pod, thing, workload

API, DRIVER = "resource.k8s.io/v1", "gpu.example.com"


def cel(*expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def device_class(name="gpu", **spec):
    return thing(API, "DeviceClass", name, spec={"selectors": cel(f"device.driver == '{DRIVER}'")} | spec)


def devices(count, model="a"):
    return [{"name": f"gpu-{i}", "attributes": {"model": {"string": model}}} for i in range(count)]


def gpu_group(name="main", count=4, model="a", price=1):
    return group(name, pricePerHour=price, resourceSlices=[{"driver": DRIVER, "devices": devices(count, model)}])


def gpu_member(name, count=4):
    pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": DRIVER, "nodeName": name, "pool": pool, "devices": devices(count)}
    return [member(name), thing(API, "ResourceSlice", name, spec=spec)]


def wanting(count, *selectors):
    exactly = {"deviceClassName": "gpu", "count": count, "selectors": cel(*selectors)}
    return {"devices": {"requests": [{"name": "gpu", "exactly": exactly}]}}


def claiming(name, replicas, count, *selectors):
    claims = [{"name": "gpu", "resourceClaimTemplateName": name}]
    template = thing(API, "ResourceClaimTemplate", name, spec={"spec": wanting(count, *selectors)})
    return [template, workload(name, replicas, "100m", resourceClaims=claims)]


def allocated(name, on, *numbers):
    results = [{"request": "gpu", "driver": DRIVER, "pool": on, "device": f"gpu-{i}"} for i in numbers]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}
    status = {"allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}}
    return thing(API, "ResourceClaim", name, spec=wanting(len(numbers)), status=status)


def using(name, on, claim, **spec):
    return pod(name, on, "100m", resourceClaims=[{"name": "gpu", "resourceClaimName": claim}], **spec)


def removed(plan):
    return sorted(each["node"] for each in plan["scaleDowns"])


class ScaleUpTest(ProgramTest):
    def test_a_selector_picks_the_group_whatever_its_price(self):
        groups = [gpu_group("a", model="a"), gpu_group("b", model="b", price=5)]
        pods = claiming("train", 3, 2, f"device.attributes['{DRIVER}'].model == 'b'")
        self.assertEqual(growth(self.plan([device_class(), *groups, *pods])), {"b": 2})

    def test_a_new_node_is_like_a_member_and_held_devices_are_not_free(self):
        objects = [device_class(), group("main"), *gpu_member("n"), allocated("held", "n", 0, 1, 2)]
        plan = self.plan([*objects, *claiming("train", 6, 1)])
        self.assertEqual(growth(plan), {"main": 2})
        self.assertEqual([each.get("node") for each in plan["placements"]].count("n"), 1)

    def test_a_declared_taint_outlasts_what_members_show(self):
        declared = gpu_group(count=1)
        declared["spec"]["resourceSlices"][0]["devices"][0]["taints"] = [{"key": "own", "effect": "NoSchedule"}]
        objects = [device_class(), declared, *gpu_member("n", 1), allocated("held", "n", 0), *claiming("train", 1, 1)]
        self.assertEqual(growth(self.plan(objects)), {})

    def test_no_second_node_is_bought_while_the_first_has_no_slices(self):
        young = member("n")
        young["metadata"]["creationTimestamp"] = "2027-01-01T00:00:00Z"
        plan = self.plan([device_class(), gpu_group(), young, *claiming("train", 2, 2)], "--now=2027-01-01T00:01:00Z")
        self.assertEqual((growth(plan), plan["unschedulable"], removed(plan)), ({}, [], []))

    def test_pods_that_share_a_claim_share_a_node(self):
        claim = thing(API, "ResourceClaim", "shared", spec=wanting(4))
        plan = self.plan([device_class(), gpu_group(), claim, *(using(f"job-{i}", None, "shared") for i in range(5))])
        self.assertEqual((growth(plan), plan["unschedulable"]), ({"main": 1}, []))

    def test_an_expression_outside_the_subset_stops_only_its_own_pods(self):
        plan = self.plan([device_class(), gpu_group(), *claiming("odd", 9, 1, "isURL('x')"), *claiming("fine", 1, 1)])
        self.assertEqual((growth(plan), reason_codes(plan)), ({"main": 1}, {"Unsupported"}))
        self.assertIn("isURL", plan["unschedulable"][0]["reasons"][0]["message"])

    def test_explain_names_the_plugin(self):
        objects = as_list([device_class(), gpu_group(), *gpu_member("n", 1), *claiming("train", 1, 2)])
        (node,) = self.document("explain", "deploy/train", "-f", "-", stdin=objects)["nodes"]
        self.assertEqual((node["fits"], node["code"]), (False, "DynamicResources"))

    def test_partitions_that_only_just_fit_are_found(self):
        def part(card, name, size):
            uses = [{"counterSet": f"card-{card}", "counters": {"slots": {"value": size}}}]
            return {"name": f"{card}-{size}-{name}", "attributes": {"size": {"int": size}}, "consumesCounters": uses}

        cards = [{"name": f"card-{card}", "counters": {"slots": {"value": 7}}} for card in range(6)]
        parts = [part(card, i, size) for card in range(6) for size in (3, 1) for i in range(7 // size)]
        slices = [{"driver": DRIVER, "sharedCounters": cards}, {"driver": DRIVER, "devices": parts}]
        template, pods = claiming("train", 1, 6, f"device.attributes['{DRIVER}'].size == 1")
        (large,) = wanting(12, f"device.attributes['{DRIVER}'].size == 3")["devices"]["requests"]
        template["spec"]["spec"]["devices"]["requests"].append(large | {"name": "large"})
        plan = self.plan([device_class(), group("main", resourceSlices=slices), template, pods])
        self.assertEqual(growth(plan), {"main": 1})


class LimitTest(ProgramTest):
    def test_status_counts_devices_allocated_or_not(self):
        limit = quota("cap", soft={"draDevices": {"gpu": 5}})
        objects = as_list([device_class(), *gpu_member("a"), *gpu_member("b", 2), allocated("held", "a", 0), limit])
        (item,) = self.document("quota", "-f", "-", stdin=objects)["items"]
        self.assertEqual(item["status"]["used"]["draDevices"], {"gpu": "6"})

    def test_a_refusal_names_the_class(self):
        limit = quota("cap", hard={"draDevices": {"gpu": 11}})
        plan = self.plan([device_class(), gpu_group(), limit, *claiming("train", 12, 1)])
        self.assertEqual(growth(plan), {"main": 2})
        self.assertEqual(plan["unschedulable"][0]["reasons"][0]["resource"], "draDevices/gpu")

    def test_a_move_to_dra_lifts_no_cap_on_the_extended_resource(self):
        cluster = [device_class(extendedResourceName="nvidia.com/gpu"), gpu_group()]
        cluster.append(quota("cap", hard={"resources": {"nvidia.com/gpu": 8}}))
        plain = workload("train", 20, 0)
        plain["spec"]["template"]["spec"]["containers"] = container("100m", {"nvidia.com/gpu": 1})
        for pods in claiming("train", 20, 1), [plain]:
            plan = self.plan([*cluster, *pods])
            self.assertEqual((growth(plan), len(plan["placements"])), ({"main": 2}, 8))

    def test_a_buffer_s_limit_on_the_extended_resource_counts_claims(self):
        spec = {"scalableRef": {"kind": "Deployment", "name": "train"}, "limits": {"nvidia.com/gpu": 5, "cpu": 99}}
        buffer = thing("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "spare", spec=spec)
        backing = device_class(extendedResourceName="nvidia.com/gpu")
        self.assertEqual(self.plan([backing, gpu_group(), buffer, *claiming("train", 0, 2)])["buffers"][0]["wanted"], 2)

    def test_a_misspelt_class_is_warned_of(self):
        objects = as_list([device_class(), gpu_group(), quota("cap", hard={"draDevices": {"gpus": 4}})])
        self.assertRegex(self.plimsoll("quota", "-f", "-", stdin=objects).stderr, r"did you mean .*gpu\b")


class ScaleDownTest(ProgramTest):
    def cluster(self, *held_on_b):
        objects = [device_class(), gpu_group(), *gpu_member("a"), *gpu_member("b")]
        objects += [allocated("one", "a", 0), using("small-0", "a", "one")]
        return [*objects, allocated("many", "b", *held_on_b), using("large-0", "b", "many")]

    def test_a_pod_moves_only_to_free_devices(self):
        self.assertEqual(removed(self.plan(self.cluster(0, 1, 2))), ["a"])
        full = self.plan(self.cluster(0, 1, 2, 3))
        self.assertEqual((removed(full), [each["code"] for each in full["kept"]]), ([], ["NoPlaceForPod"]))

    def test_a_node_with_busy_gpus_and_idle_cores_is_no_candidate(self):
        objects = as_list(self.cluster(0, 1, 2))
        explained = self.document("explain", "--node", "b", "-f", "-", stdin=objects)
        self.assertEqual((explained["utilization"], explained["code"]), (0.75, "AboveThreshold"))

    def test_a_daemon_s_devices_count_unless_daemons_are_ignored(self):
        template, _ = claiming("agent", 0, 3)
        claims = [{"name": "gpu", "resourceClaimTemplateName": "agent"}]
        objects = [device_class(), gpu_group(), *gpu_member("a"), template]
        objects.append(workload("agent", 0, "100m", kind="DaemonSet", resourceClaims=claims))
        self.assertEqual(removed(self.plan(objects)), [])
        self.assertEqual(removed(self.plan(objects, "--ignore-daemonsets-utilization")), ["a"])
