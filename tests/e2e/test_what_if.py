"""What-ifs over a live cluster, and over kubectl's dumps of it."""

import os
import subprocess

from cluster import load
from harness import ROOT, as_list, group, growth
from story import OTHER_CRDS, LiveTest, workload


class WhatIfTest(LiveTest):
    def test_a_changed_deployment_is_rolled_out_and_an_unchanged_one_is_not(self):
        self.start_plugin(groups=[group("general", targetSize=1)])
        for crd in OTHER_CRDS:
            self.cluster.create(*load(crd))
        self.cluster.create(workload("web", 3, cpu=1))
        self.wait_for_size(nodes=1, pods=3)
        folder = self.write("empty", "").parent
        lines = (ROOT / "README.md").read_text(encoding="utf-8").splitlines()
        script = [line for line in lines if line.startswith("kubectl get ")]
        script += ["kubectl cluster-info dump -A > info.txt", "kubectl cluster-info dump -A --output-directory=info"]
        environment = os.environ | {"KUBECONFIG": str(self.cluster.kubeconfig), "HOME": str(folder)}
        subprocess.run(["bash", "-ec", "\n".join(script)], cwd=folder, env=environment, check=True)

        dumps = [f"-f={folder / name}" for name in ("cluster.json", "info.txt", "info")]
        for source in f"--kubeconfig={self.cluster.kubeconfig}", *dumps:
            with self.subTest(source):
                command = ["plan", source, "-f-", self.plugin.flag]
                same = self.document(*command, stdin=as_list([workload("web", 3, cpu=1)]))
                self.assertEqual((same["placements"], same["leftOut"]), ([], []))
                larger = self.document(*command, stdin=as_list([workload("web", 3, cpu=3)]))
                self.assertEqual(growth(larger), {"general": 2})

        command = ["timeout", "8", os.environ["PLIMSOLL_BIN"] + "/plimsoll", "run", "--dry-run", self.plugin.flag]
        command += [f"--kubeconfig={self.cluster.kubeconfig}", "--address=127.0.0.1:0"]
        for selector, warnings in ("image=old", 1), ("!image", 0):
            log = subprocess.run([*command, f"--roll-nodes={selector}"], capture_output=True, text=True).stderr
            self.assertEqual(log.count("matches no node"), warnings, log)
