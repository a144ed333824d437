"""A quota is enforced as it was written, or says why not."""

import json

from harness import ProgramTest, as_list, deployment, group, growth, node, quota

CLUSTER = [group("a", {"team": "ml"}), node("n", {"team": "web"}), deployment("web", 5)]
COMMANDS = (["quota"], ["plan"], ["explain", "--node=n"], ["explain", "web-0"], ["simulate"])


def on_team(team, nodes):
    limit = quota("q", resources={"nodes": nodes})
    limit["spec"]["selector"] = {"matchLabels": {"team": team}}
    return limit


class QuotaTest(ProgramTest):
    def said(self, command, *objects, status=0):
        return self.plimsoll(*command, "-f", "-", stdin=as_list([*CLUSTER, *objects]), status=status).stderr

    def test_every_command_names_a_quota_that_cannot_bind(self):
        for command in COMMANDS:
            with self.subTest(command):
                self.assertEqual(self.said(command, on_team("ml", 2)), "")
                self.assertRegex(self.said(command, on_team("mll", 2)), r'^warning: CapacityQuota/q .*"team=ml"\?\n$')
                self.assertRegex(self.said(command, on_team("banned", 0)), r"^note: CapacityQuota/q [^?]*\n$")

    def test_the_status_says_so_too(self):
        (item,) = self.document("quota", "-f", "-", stdin=as_list([*CLUSTER, on_team("mll", 2)]))["items"]
        last = item["status"]["conditions"][-1]
        self.assertEqual((last["type"], last["status"], last["reason"]), ("Ineffective", "True", "SelectsNothing"))

    def test_a_simulation_counts_what_its_events_bring(self):
        events = [{"at": "1m", "apply": [on_team("late", 2)]}, {"at": "2m", "apply": [group("b", {"team": "late"})]}]
        for count, warned in ((1, True), (2, False)):
            spec = {"duration": "5m", "events": events[:count]}
            scenario = {"apiVersion": "plimsoll/v1", "kind": "Scenario", "metadata": {"name": "s"}, "spec": spec}
            self.assertEqual("selects no node" in self.said(["simulate"], scenario), warned)

    def test_an_unknown_field_anywhere_in_the_spec_is_an_error(self):
        for spec, field in (
            ({"limits": {}, "scopeSelectors": {}}, "spec.scopeSelectors"),
            ({"limits": {}, "comment": None}, "spec.comment"),
            ({"limits": {"hard": {"pricePerDay": "9"}}}, "spec.limits.hard.pricePerDay"),
            ({"limits": {"soft": {"devices": {}}}}, "spec.limits.soft.devices"),
        ):
            with self.subTest(field):
                error = self.said(["quota"], quota("q") | {"spec": spec}, status=2)
                self.assertIn(f"CapacityQuota/q: {field}: unknown field", error)

    def test_a_dump_from_under_a_crd_that_prunes(self):
        stored = quota("q", resources={"nodes": 9})
        applied = quota("q", resources={"nodes": 1}, hard={"resources": {"nodes": 3}, "pricePerDay": "9"})
        stored["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(applied)}
        self.assertEqual(growth(self.plan([*CLUSTER, stored])), {"a": 2})
        self.assertIn("pricePerDay", self.said(["plan"], stored))

    def test_a_quantity_that_is_too_large_is_an_error_wherever_it_is(self):
        resources = {"resources": {"requests": {"memory": "HUGE"}}}
        for item in (
            quota("q", hard={"resources": {"cpu": "HUGE"}}),
            node("m") | {"status": {"allocatable": {"cpu": "HUGE"}}},
            group("b", template={"status": {"capacity": {"cpu": "HUGE"}}}),
            deployment("big", 1, containers=[resources]),
            deployment("big", 1, overhead={"cpu": "HUGE"}),
        ):
            is_summed = '"cpu": "HUGE"' in json.dumps(item) and item["kind"] != "CapacityQuota"
            past_millicores = ["1e17", "9223372036854776"] if is_summed else []
            for huge in ("1e400", "1e300", '"8Ei"', "9223372036854775808", *past_millicores):
                with self.subTest(item["kind"], huge=huge):
                    text = json.dumps(item).replace('"HUGE"', huge)
                    self.assertIn("is too large", self.plimsoll("quota", "-f", "-", stdin=text, status=2).stderr)
        self.assertEqual(self.said(["quota"], quota("q", resources={"memory": str(2**63 - 1)})), "")
