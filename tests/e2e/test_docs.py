"""The manual's commands that need a cluster."""

import shutil

from cluster import load, path_of
from harness import group, quota
from manual import Reader
from story import OTHER_CRDS, LiveTest, chart_rbac, workload


class DocsTest(LiveTest):
    def test_commands_run(self):
        for crd in OTHER_CRDS:
            self.cluster.create(*load(crd))
        self.start_plugin(groups=[group("general", {"pool": "general"}, targetSize=1)])
        self.cluster.create(quota("three", resources={"nodes": 3}), workload("web", 2))
        self.start_autoscaler(account=self.cluster.kubeconfig)
        for item in chart_rbac():  # Helm is to create these.
            self.cluster.delete(path_of(item))
        self.wait_for_size(nodes=2, pods=2)

        reader = Reader(self, {"KUBECONFIG": str(self.cluster.kubeconfig), "NODE": self.nodes()[0]})
        reader.environment |= {"HOME": str(reader.folder), "REPOSITORY": "example.invalid/plimsoll"}
        shutil.copy(self.cluster.kubeconfig, reader.folder / "admin.conf")
        shutil.copy(self.plugin.folder / "plugin.yaml", reader.folder)
        reader.follow("needs-cluster")
