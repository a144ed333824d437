"""The manual's commands that need a cluster."""

import shutil

from harness import group, quota
from manual import Reader
from story import LiveTest, workload


class DocsTest(LiveTest):
    def test_commands_run(self):
        self.start_plugin(groups=[group("general", {"pool": "general"}, targetSize=1)])
        self.cluster.create(quota("three", resources={"nodes": 3}), workload("web", 2))
        self.start_autoscaler()
        self.wait_for_size(nodes=2, pods=2)

        reader = Reader(self, {"KUBECONFIG": str(self.cluster.kubeconfig), "NODE": self.nodes()[0]})
        reader.environment["KUBECACHEDIR"] = str(reader.folder / "cache")
        shutil.copy(self.cluster.kubeconfig, reader.folder / "admin.conf")
        shutil.copy(self.plugin.folder / "plugin.yaml", reader.folder)
        reader.follow("needs-cluster")
