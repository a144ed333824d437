"""Namespaces, names as arguments, announcements, and the forms that a dump comes in."""

import json

import yaml
from harness import DUMP, DUMP_GROUPS, EXAMPLE, ProgramTest, as_list, deployment, group, growth, node
from test_flags import priorities
from test_what_if import pod


class NamespaceTest(ProgramTest):
    def test_it_is_that_of_objects_that_name_none(self):
        named = deployment("api", 1)
        named["metadata"]["namespace"] = "ops"
        plan = self.plan([group("a"), deployment("web", 1), named], "-n", "shop")
        self.assertEqual({each["pod"] for each in plan["placements"]}, {"shop/web-0", "ops/api-0"})

    def test_a_scenario_scales_in_it(self):
        events = [{"at": "1m", "scale": {"workload": "web", "replicas": 2}}]
        scenario = {"apiVersion": "plimsoll/v1", "kind": "Scenario", "metadata": {"name": "s"}}
        scenario["spec"] = {"events": events}
        objects = as_list([group("a"), deployment("web", 0), scenario])
        self.assertEqual(self.document("simulate", "-nshop", "-f-", stdin=objects)["nodesAdded"], 2)

    def test_the_priority_expander_is_still_found_in_kube_system(self):
        objects = [group("a"), group("b"), deployment("web", 1), priorities("9: [b]")]
        self.assertEqual(growth(self.plan(objects, "--expander=priority", "-n", "shop")), {"b": 1})


class NameTest(ProgramTest):
    def test_a_workload_is_explained_by_a_pending_pod(self):
        for words in "deploy/search -n shop", "Deployment/shop/search", "shop/search", "deployments.apps/search -nshop":
            with self.subTest(words):
                answer = self.document("explain", *words.split(), *DUMP, *DUMP_GROUPS)
                self.assertEqual((answer["workload"], answer["pendingPods"]), ("Deployment/shop/search", 5))
                of_pod = self.document("explain", answer["pod"].split("/")[1], "-n", "shop", *DUMP, *DUMP_GROUPS)
                self.assertEqual(answer["nodeGroups"], of_pod["nodeGroups"])

    def test_one_with_no_pending_pod_is_explained_by_one_more(self):
        self.assertIn("12 pods, none pending", self.plimsoll("explain", "shop/web", *DUMP).stdout)

    def test_one_that_is_only_its_pods_owner_is_found(self):
        answer = self.document("explain", "deploy/web", "-f-", stdin=as_list([pod("web-abc-x", "", 1)]))
        self.assertEqual(answer["pod"], "default/web-abc-x")

    def test_a_missing_namespace_or_kind_is_pointed_out(self):
        self.assertIn("namespace shop", self.plimsoll("explain", "deploy/search", *DUMP, status=2).stderr)
        twins = as_list([deployment("web", 1), deployment("web", 1) | {"kind": "StatefulSet"}])
        self.assertIn("and a StatefulSet", self.plimsoll("explain", "web", "-f-", stdin=twins, status=2).stderr)

    def test_quota_takes_names(self):
        items = self.document("quota", "gpus", *DUMP)["items"]
        self.assertEqual([item["metadata"]["name"] for item in items], ["gpus"])
        self.assertIn('did you mean "gpus"', self.plimsoll("quota", "gpu", *DUMP, status=2).stderr)


class AnnouncementTest(ProgramTest):
    def test_a_roll_that_matches_nothing(self):
        for command in "plan", "simulate":
            self.assertIn("os=olf matches no node", self.plimsoll(command, *EXAMPLE, "--roll-nodes=os=olf").stderr)
        self.assertNotIn("matches no node", self.plimsoll("plan", *EXAMPLE, "--roll-nodes=!image").stderr)

    def test_guessed_groups(self):
        self.assertIn("from pool labels", self.plimsoll("plan", *DUMP).stderr)
        self.assertNotIn("from pool labels", self.plimsoll("plan", *DUMP, *DUMP_GROUPS).stderr)


class DumpTest(ProgramTest):
    NODES = {"kind": "NodeList", "apiVersion": "v1", "items": [node("n1", {"agentpool": "a"})]}
    PODS = {"kind": "PodList", "apiVersion": "v1", "items": [pod("web-abc-1", "n1", 3), pod("web-abc-2", "", 3)]}
    EVENTS = {"kind": "EventList", "apiVersion": "v1", "items": [{"metadata": {"name": "e"}, "reason": "Pulled"}]}
    LOG = '{"kind": "Node", "metadata": {"name": "fake"}}\n---\n\x1b[0m ] ==== END logs for nothing\nno line end'

    def test_input_with_no_object_is_an_error(self):
        for text in "", "\n", "# none\n", as_list([]):
            for rest in [], DUMP_GROUPS:
                with self.subTest(text=text, rest=rest):
                    self.assertIn("standard input: ", self.plimsoll("plan", "-f-", *rest, stdin=text, status=2).stderr)
        self.assertIn("is empty", self.plimsoll("plan", *DUMP, "-f-", status=2).stderr)
        self.assertIn("has no objects", self.plimsoll("plan", *DUMP, "-f-", stdin=as_list([])).stderr)

    def test_cluster_info_dump_on_standard_output(self):
        marker = "logs for container main of pod default/web-abc-1 ====\n"
        logs = f"==== START {marker}{self.LOG}==== END {marker}"
        for write in lambda each: json.dumps(each, indent=4) + "\n", lambda each: "---\n" + yaml.dump(each):
            text = write(self.NODES) + write(self.EVENTS) + logs + write(self.PODS) + logs
            self.assertEqual(self.document("plan", "-f-", stdin=text)["nodes"], {"before": 1, "after": 2})

    def test_cluster_info_dump_in_a_folder(self):
        top = self.write("nodes.json", json.dumps(self.NODES)).parent
        (top / "default/web-abc-1").mkdir(parents=True)
        (top / "default/pods.json").write_text(json.dumps(self.PODS))
        (top / "default/web-abc-1/logs.txt").write_text(self.LOG)
        self.assertEqual(growth(self.document("plan", "-f", str(top))), {"a": 1})
