"""DisruptionPolicies in a plan."""

from harness import ProgramTest, as_list, group
from objects import disruption_budget, member, pod, policy

NOW = "--now=2027-06-01T12:00:00Z"
MAIN = group("main", {"image": "new"}, pricePerHour=2)


def full(name, created="2027-01-01T00:00:00Z", unready_since=None, **labels):
    made = member(name, labels={"image": "old"} | labels)
    made["metadata"]["creationTimestamp"] = created
    if unready_since:
        made["status"]["conditions"] = [{"type": "Ready", "status": "Unknown", "lastTransitionTime": unready_since}]
    return [made, pod(f"{name}-0", name, 3)]


def pool(count):
    return [each for index in range(count) for each in full(f"n{index}")]


def replaced(plan):
    return [(*each["remove"], each["reason"]) for each in plan["replacements"]]


def kept(plan):
    return {each["node"]: each["code"] for each in plan["kept"]}


class PlanTest(ProgramTest):
    def test_each_kind_of_replacement_is_for_the_selected_nodes_alone(self):
        broken = "2027-06-01T11:45:00Z"
        for replace, node, reason in [
            ({"matching": {"matchLabels": {"image": "old"}}}, {}, "Drifted"),
            ({"createdBefore": "2027-02-01T00:00:00Z"}, {}, "Drifted"),
            ({"olderThan": "720h"}, {}, "Expired"),
            ({"unhealthyFor": "10m"}, {"unready_since": broken}, "Unhealthy"),
            ({"underutilized": True}, {}, "Underutilized"),
        ]:
            with self.subTest(replace):
                rule = policy(selector={"matchLabels": {"pool": "db"}}, replace=replace)
                nodes = [*full("db", pool="db", **node), *full("web", **node)]
                plan = self.plan([MAIN, group("cheap", pricePerHour=1), *nodes, rule], NOW)
                self.assertEqual(replaced(plan), [("db", reason)])

    def test_a_node_that_is_not_yet_due_stays(self):
        nodes = full("n", "2027-05-31T00:00:00Z", "2027-06-01T11:55:00Z")
        for created_before in "2027-05-31T00:00:00Z", "2027-07-01T00:00:00Z":
            rule = policy(replace={"olderThan": "48h", "unhealthyFor": "10m", "createdBefore": created_before})
            self.assertEqual(replaced(self.plan([MAIN, *nodes, rule], NOW)), [])

    def test_expiry_keeps_to_the_safeguards_and_takes_the_oldest_first(self):
        nodes = [*full("a", "2027-03-01T00:00:00Z"), *full("b", "2027-02-01T00:00:00Z"), *full("c"), *full("d")]
        nodes[-1]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
        rule = policy(replace={"olderThan": "1h"}, budgets=[{"nodes": 1}])
        plan = self.plan([MAIN, *nodes, rule, disruption_budget("c", maxUnavailable=0)], NOW)
        self.assertEqual(replaced(plan), [("b", "Expired")])
        self.assertEqual(kept(plan), {"a": "DisruptionPolicy", "c": "DisruptionBudget", "d": "DoNotDisrupt"})

    def test_repair_stops_above_a_fifth(self):
        for unhealthy, repairs in (2, 2), (3, 0):
            broken = [each for i in range(unhealthy) for each in full(f"b{i}", unready_since="2027-05-01T00:00:00Z")]
            plan = self.plan([MAIN, *broken, *pool(6 - unhealthy), policy(replace={"unhealthyFor": "10m"})], NOW)
            self.assertEqual(len(plan["replacements"]), repairs)

    def test_every_policy_binds_and_a_node_that_is_leaving_uses_a_budget(self):
        nodes = pool(10)
        policies = [policy("a", budgets=[{"nodes": "41%"}]), policy("b", budgets=[{"nodes": 3, "per": "1h"}])]
        self.assertEqual(len(self.plan([MAIN, *nodes, *policies], "--roll-nodes=image=old")["replacements"]), 3)
        for node in nodes[:6:2]:
            node["spec"] = {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}
        self.assertEqual(len(self.plan([MAIN, *nodes, *policies], "--roll-nodes=image=old")["replacements"]), 2)

    def test_a_saving_takes_no_more_nodes_than_a_budget_allows(self):
        big = group("big", pricePerHour=3)
        big["spec"]["template"]["status"]["capacity"]["cpu"] = 32
        plan = self.plan([MAIN, big, *pool(6), policy(budgets=[{"nodes": 2}])], "--replace-nodes")
        self.assertEqual([len(each["remove"]) for each in plan["replacements"]], [2])

    def test_explain_says_which_policy_holds_a_node_and_until_when(self):
        young = full("n", "2027-06-01T11:50:00Z")[0]
        freeze = policy("freeze", windows=[{"action": "Deny", "until": "2027-06-01T12:05:00Z"}])
        objects = as_list([MAIN, young, policy("young", minNodeAge="30m"), freeze])
        answer = self.document("explain", "--node=n", "-f", "-", NOW, stdin=objects)
        self.assertEqual([answer[key] for key in ("code", "policy")], ["DisruptionPolicy", "young"])
        holds = {each["policy"]: each["until"] for each in answer["holds"]}
        self.assertEqual(holds, {"freeze": "2027-06-01T12:05:00Z", "young": "2027-06-01T12:20:00Z"})

    def test_until_is_a_time_at_which_the_node_may_go(self):
        def deny(**times):
            return [{"action": "Deny", **times}]

        later = deny(**{"from": "2027-06-01T12:15:00Z", "until": "2027-06-02T00:00:00Z"})
        for policies, until in [
            ([policy(minNodeAge="30m", windows=later)], "2027-06-02T00:00:00Z"),
            ([policy(minNodeAge="30m"), policy("freeze", windows=later)], "2027-06-02T00:00:00Z"),
            ([policy(windows=deny(schedule="@daily", duration="24h"))], None),
        ]:
            objects = as_list([MAIN, full("n", "2027-06-01T11:50:00Z")[0], *policies])
            answer = self.document("explain", "--node=n", "-f", "-", NOW, stdin=objects)
            self.assertEqual({each.get("until") for each in answer["holds"]}, {until})

    def test_a_policy_that_could_only_churn_draws_a_warning(self):
        brief = [{"action": "Allow", "schedule": "@hourly", "duration": "1m"}]
        rule = policy(replace={"olderThan": "30m"}, windows=brief)
        for command in "plan", "simulate":
            said = self.plimsoll(command, "-f", "-", NOW, stdin=as_list([MAIN, *pool(1), rule])).stderr
            self.assertIn("replaces each node every 30m", said)
            self.assertIn("may close before a new node is ready", said)

    def test_a_roll_that_has_stopped_holds_up_no_repair_in_another_group(self):
        # Draining first for a launch that never comes leaves a pod without a place.
        rules = [policy(replace={"matching": {"matchLabels": {"image": "old"}}, "unhealthyFor": "30m"})]
        main = group("main", {"image": "new"}, maxSize=1)
        broken = full("b", unready_since="2027-06-01T11:59:00Z", image="other", **{"plimsoll/node-group": "other"})[0]
        other = group("other", {"image": "other"}, minSize=1)
        other["spec"]["template"]["spec"] = {"taints": [{"key": "other", "effect": "NoSchedule"}]}
        spec = {"duration": "1h", "events": [{"at": "0s", "stockOut": {"nodeGroup": "main", "for": "2h"}}]}
        scenario = {"apiVersion": "plimsoll/v1", "kind": "Scenario", "metadata": {"name": "s"}, "spec": spec}
        flags = [NOW, "--terminate-before-launch", "--max-replacement-parallelism=5"]
        objects = as_list([main, other, *pool(1), broken, *rules, scenario])
        result = self.document("simulate", "-f", "-", *flags, stdin=objects)
        self.assertEqual((result["pendingAtEnd"], result["nodesRemoved"]), (1, 2))

    def test_a_bad_policy_is_refused_and_its_field_named(self):
        window = {"action": "Allow", "schedule": "0 2 * * sat", "duration": "4h"}
        zones = "Europe/Berln", "localtime", "/etc/passwd", "../zoneinfo/UTC", "UTC+1"
        for spec, words in [
            ({"windows": [window | {"schedule": "0 25 * * *"}]}, "windows[0].schedule"),
            *(({"windows": [window | {"timeZone": zone}]}, "windows[0].timeZone") for zone in zones),
            ({"windows": [window | {"duration": None}]}, "duration: is required"),
            ({"windows": [window | {"duration": "2d"}]}, 'did you mean "48h"'),
            ({"windows": [window | {"action": "allow"}]}, "action"),
            ({"windows": [{"action": "Deny"}]}, "or from and until"),
            ({"windows": [{"action": "Deny", "from": NOW[6:], "until": NOW[6:]}]}, "must be after from"),
            *(({"budgets": [{"nodes": nodes}]}, "budgets[0].nodes") for nodes in (-1, "101%", 1.5, None)),
            ({"budgets": [{"nodes": 1, "reasons": ["Drift"]}]}, 'did you mean "Drifted"'),
            ({"budgets": [{"nodes": 1, "schedule": "@daily"}]}, 'belongs under "windows"'),
            ({"pause": True}, 'did you mean "paused"'),
            ({"selector": {"pool": "db"}}, "selector.pool"),
            ({"replace": {"olderThan": "0s"}}, "must be above zero"),
        ]:
            with self.subTest(spec):
                result = self.plimsoll("plan", "-f", "-", stdin=as_list([policy(**spec)]), status=2)
                self.assertIn("DisruptionPolicy/policy", result.stderr)
                self.assertIn(words, result.stderr)

    def test_a_policy_is_never_lost_in_silence(self):
        for slip in {"apiVersion": "plimsoll/v1"}, {"kind": "DisruptionPolicies"}, {"apiVersion": "policy/v1"}:
            with self.subTest(slip):
                self.plimsoll("plan", "-f", "-", stdin=as_list([MAIN, policy(paused=True) | slip]), status=2)
        idle = as_list([MAIN, *pool(1), policy(selector={"matchLabels": {"pool": "dv"}}, paused=True)])
        self.assertIn("selects no node", self.plimsoll("plan", "-f", "-", stdin=idle).stderr)
