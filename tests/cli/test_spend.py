"""Prices, limits on them, and scopes."""

from harness import ProgramTest, as_list, deployment, group, growth, quota
from objects import ZONE, busy, exempting, member, pod, price_list

TYPE = "node.kubernetes.io/instance-type"


def spend(limit, kind="hard"):
    return quota("spend", **{kind: {"pricePerHour": limit}})


def variant(price=None, **labels):
    return {"metadata": {"labels": labels}} | ({} if price is None else {"pricePerHour": price})


def refusal(plan):
    return plan["unschedulable"][0]["reasons"][0]


class PricesTest(ProgramTest):
    def test_own_prices_come_first_then_the_sheet_then_lists_by_name(self):
        sheet = self.write("prices.csv", "pool;pricePerHour\na;9\nb;0,2 €\n")
        groups = [group("a", {"pool": "a"}, pricePerHour=0.1), group("b", {"pool": "b"}), group("c", {"pool": "c"})]
        lists = [price_list((0.9, {}), name="z"), price_list((0.3, {}), name="y")]
        nodes = [each for name in "abc" for each in busy(name, 3, name, {"pool": name})]
        plan = self.plan([*groups, *lists, *nodes], f"--prices={sheet}")
        self.assertEqual([each["pricePerHour"]["before"] for each in plan["nodeGroups"]], [0.1, 0.2, 0.3])
        self.assertEqual(plan["pricePerHour"], {"before": 0.6, "after": 0.6})

    def test_the_first_entry_wins_whatever_keys_it_names(self):
        many = [(9, {f"key{i}": "x"}) for i in range(20)]
        labels = {"pool": "a", "tier": "gold"}
        for entries in [(1, labels), (2, {"pool": "a"})], [(1, {"tier": "gold"}), (2, labels), (3, {"tier": "gold"})]:
            for listed in [*entries, *many], [*many, *entries], [entries[0], *many, *entries[1:]]:
                plan = self.plan([group("a", labels), price_list(*listed), *busy("n", 3, "a", labels)])
                self.assertEqual(plan["pricePerHour"]["before"], 1)

    def test_sheets_add_up_and_one_can_be_compared(self):
        first = self.write("first.csv", "pool,pricePerHour\na,1\n")
        second = self.write("second.csv", "pool,pricePerHour\na,5\nb,2\n")
        objects = [group(name, {"pool": name}) for name in "ab"]
        objects += [each for name in "ab" for each in busy(name, 3, name, {"pool": name})]
        self.assertEqual(self.plan(objects, f"--prices={first}", f"--prices={second}")["pricePerHour"]["before"], 3)
        files = ["-f", self.write("cluster.json", as_list(objects)), f"--prices={second}", f"--compare={first}"]
        result = self.document("simulate", *files)
        self.assertEqual((result["cost"], result["compared"]["cost"]), (7, 3))

    def test_a_plan_gives_the_price_by_group_and_by_any_quota(self):
        objects = [group("main", pricePerHour=0.1), *busy("n", 3), deployment("web", 2)]
        plan = self.plan([*objects, quota("nodes", resources={"nodes": 9})])
        change = {"nodeGroup": "main", "nodes": {"before": 1, "after": 3}}
        self.assertEqual(plan["nodeGroups"], [change | {"pricePerHour": {"before": 0.1, "after": 0.3}}])
        self.assertIn({"quota": "nodes", "resource": "pricePerHour", "before": "0.1", "after": "0.3"}, plan["quotas"])

    def test_a_label_that_no_node_has_is_named(self):
        objects = [group("main", {TYPE: "m"}), price_list((1, {"node.kubernetes.io/instancetype": "m"}))]
        self.assertRegex(self.plimsoll("plan", "-f", "-", stdin=as_list(objects)).stderr, f'did you mean "{TYPE}"')

    def test_bad_prices_and_limits_are_refused(self):
        both = quota("spend", soft={"pricePerHour": 2}, hard={"pricePerHour": 1})
        for bad, words in [
            (price_list((-1, {})), "must not be negative"),
            (price_list(("$1", {})), "must be a number"),
            *((spend(limit), "decimal point") for limit in ("$40", "40m", "52,50", "lots", "")),
            (spend("-1"), "must not be negative"),
            (spend("0.0000001"), "six decimal places"),
            (spend("1e9"), "must be below"),
            (both, "above the hard limit"),
            (quota("spend", pricePerHour=1), "belongs under"),
            (exempting(spend(1), "Empty"), "must be one of"),
            (exempting(spend(1)), "at least one reason"),
        ]:
            with self.subTest(bad["spec"]):
                self.assertIn(words, self.plimsoll("plan", "-f", "-", stdin=as_list([bad]), status=2).stderr)


class LimitsTest(ProgramTest):
    def test_a_hard_limit_charges_the_dearest_variant_and_a_soft_one_the_likely(self):
        zones = group("main", variants=[variant(0.1, **{ZONE: "a"}), variant(0.3, **{ZONE: "b"})])
        for kind, nodes in ("hard", 4), ("soft", 6):
            self.assertEqual(growth(self.plan([zones, deployment("web", 9), spend("1.2", kind)])), {"main": nodes})

    def test_a_label_that_may_not_come_is_charged_both_ways(self):
        prices = price_list((0.1, {"spot": "yes"}), (0.5, {}))
        nodes = [*busy("a", 3, labels={"spot": "yes"}), *busy("b", 3)]
        plan = self.plan([group("main"), prices, *nodes, deployment("web", 9), spend("1.7")])
        self.assertEqual(growth(plan), {"main": 2})

    def test_what_has_no_price_blocks_growth_and_is_named(self):
        priced, web = group("main", pricePerHour=1), deployment("web", 1)
        varied = group("main", variants=[variant(1, **{TYPE: "a"}), variant(**{TYPE: "b"})])
        for kind in "soft", "hard":
            for objects, name in [
                ([group("main")], "a new node of group main"),
                ([varied], "a variant of group main (b, 4 cpu)"),
                ([priced, *busy("stray", 3, of="none")], "node stray"),
            ]:
                with self.subTest(kind=kind, name=name):
                    plan = self.plan([*objects, web, spend(100, kind)])
                    self.assertEqual((growth(plan), refusal(plan)["unpriced"]), ({}, name))
                    self.assertIn(f"no price is known for {name}", refusal(plan)["message"])

    def test_an_unpriced_node_that_is_not_selected_blocks_nothing(self):
        team = spend(2)
        team["spec"]["selector"] = {"matchLabels": {"team": "ml"}}
        objects = [group("main", {"team": "ml"}, pricePerHour=1), *busy("stray", 3, of="none"), deployment("web", 3)]
        self.assertEqual(growth(self.plan([*objects, team])), {"main": 2})

    def test_a_quota_reads_back_as_it_is_printed(self):
        given = exempting(quota("q", soft={"pricePerHour": 40}, hard={"pricePerHour": "52.50"}), "Drifted")
        objects = [group("main", pricePerHour=0.25), member("n"), given]
        (printed,) = self.document("quota", "-f", "-", stdin=as_list(objects))["items"]
        limits = {"soft": {"pricePerHour": "40"}, "hard": {"pricePerHour": "52.5"}}
        self.assertEqual(printed["spec"], given["spec"] | {"limits": limits})
        self.assertEqual(printed["status"]["used"], {"pricePerHour": "0.25"})
        self.assertEqual(self.document("quota", "-f", "-", stdin=as_list([*objects, printed]))["items"], [printed])


class ScopeTest(ProgramTest):
    def test_minimum_size_and_pending_pods_are_told_apart(self):
        main, one = group("main", minSize=3), quota("one", hard={"resources": {"nodes": 1}})
        for exempt, pods, expected in ("MinSize", 0, (3, "MinSize")), ("PendingPods", 5, (5, "PendingPods")):
            plan = self.plan([main, deployment("web", pods), exempting(one, exempt)], "--enforce-node-group-min-size")
            self.assertEqual([(up["delta"], up["reason"]) for up in plan["scaleUps"]], [expected])
        plan = self.plan([main, deployment("web", 5), exempting(one, "MinSize")], "--enforce-node-group-min-size")
        self.assertEqual(growth(plan), {"main": 3})

    def test_a_scope_that_no_launch_matches_is_named(self):
        terms = [{"scopeName": "LaunchReason", "operator": "In", "values": [each]} for each in ("Drifted", "Expired")]
        one = quota("one", hard={"resources": {"nodes": 1}})
        one["spec"]["scopeSelector"] = {"matchExpressions": terms}
        said = self.plimsoll("plan", "-f", "-", stdin=as_list([group("main"), one])).stderr
        self.assertIn("CapacityQuota/one has a scopeSelector that no launch matches", said)

    def test_a_saving_is_checked_unless_it_is_exempt(self):
        objects = [group("main", pricePerHour=2), group("cheap", pricePerHour=1), member("n"), pod("web-1", "n", 3)]
        for exempt, reasons in ("Drifted", []), ("Underutilized", ["Underutilized"]):
            plan = self.plan([*objects, exempting(spend(2), exempt)], "--replace-nodes")
            self.assertEqual([each["reason"] for each in plan["replacements"]], reasons)
