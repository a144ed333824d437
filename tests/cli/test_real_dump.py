"""The figures in tests/data/real-dump/README.md, from both forms of the dump."""

from collections import Counter

from harness import DUMP_FOLDER, DUMP_GROUPS, DUMP_SCALE_UP, ProgramTest, growth

DUMPS = [str(DUMP_FOLDER / name) for name in ("cluster.yaml", "cluster.json")]


class RealDumpTest(ProgramTest):
    def test_usage_is_what_cluster_autoscaler_wrote(self):
        wanted = {
            "cluster": {"cpu": "58", "memory": "277870852Ki", "nodes": "13"},
            "gpus": {"nvidia.com/gpu": "1"},
            "team-data": {"cpu": "24", "memory": "145551760Ki"},
            "zone-us-east-1a": {"nodes": "5"},
        }
        for dump in DUMPS:
            with self.subTest(dump):
                items = self.document("quota", "-f", dump)["items"]
                self.assertEqual({q["metadata"]["name"]: q["status"]["used"]["resources"] for q in items}, wanted)

    def test_the_scale_up_stays_within_every_quota(self):
        for dump in DUMPS:
            with self.subTest(dump):
                plan = self.document("plan", "-f", dump, *DUMP_GROUPS, "--expander=least-waste")
                self.assertEqual(growth(plan), DUMP_SCALE_UP)
                left = Counter(
                    (pod["pod"].split("/")[0], *sorted({why["quota"] for why in pod["reasons"] if "quota" in why}))
                    for pod in plan["unschedulable"]
                )
                wanted = {("data", "team-data"): 2, ("shop", "zone-us-east-1a"): 3, ("ml", "gpus"): 2, ("data",): 1}
                self.assertEqual(left, wanted)
