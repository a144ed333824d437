"""The container image, made from the Debian package and run from its unpacked layers."""

import json
import os
import shutil
import ssl
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

from helm import CHART, helm
from cluster import wait_for
from container import Container, confined, mount_volumes
from harness import BIN, ROOT, as_list, group, quota
from story import LiveTest, workload


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "this is not Debian")
class ImageTest(LiveTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.addClassCleanup(os.umask, os.umask(0o022))  # The image's user must be able to read its volumes.
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="plimsoll image ")))
        output("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", cls.folder)
        (cls.package,) = cls.folder.glob("plimsoll_*.deb")
        cls.version = output("dpkg-deb", "--field", cls.package, "Version").strip()
        output(ROOT / "scripts/image", cls.package, cls.folder)
        layout, cls.root = f"{cls.folder}/oci:{cls.version}", cls.folder / "root"
        cls.config = json.loads(output("skopeo", "inspect", "--config", f"oci:{layout}"))
        cls.image = cls.config["config"]
        output("umoci", "raw", "unpack", *(["--rootless"] if os.geteuid() else []), "--image", layout, cls.root)

    def test_the_charts_pod_scales_up_to_its_quota_and_down_again(self):
        files = {"kubeconfig": self.cluster.kubeconfig.read_text(), "groups.json": as_list([group("general")])}
        metadata = {"name": "cloud", "namespace": "kube-system"}
        self.cluster.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": files})
        plugin = {
            "image": f"plimsoll:{self.version}",
            "command": ["plimsoll-provider"],
            "args": ["-f", "/cloud/groups.json", "--kubeconfig=/cloud/kubeconfig", "--boot-delay=1s"],
            "listenFlag": "--listen",
            "volumes": [{"name": "cloud", "secret": {"secretName": "cloud"}}],
            "volumeMounts": [{"name": "cloud", "mountPath": "/cloud"}],
        }
        quick = {"scan-interval": "1s", "scale-down-unneeded-time": "2s", "scale-down-delay-after-add": "0s"}
        values = {
            "replicas": 1,
            "nodeSelector": {"pool": "none"},  # The test runs this pod, so it must cause no growth.
            "plugin": plugin,
            "cloudConfig": {"address": "unix:///run/plugin/plugin.sock"},
            "extraArgs": quick | {"address": "127.0.0.1:0", "node-delete-delay-after-taint": "500ms"},
        }
        helm("install", "image", CHART, "--namespace=kube-system", values=values, cluster=self.cluster)
        (pod,) = wait_for("the chart's pod", lambda: self.cluster.items("/api/v1/namespaces/kube-system/pods"))
        mount_volumes(self.cluster, pod, self.root)
        (sidecar,), (main,) = pod["spec"]["initContainers"], pod["spec"]["containers"]
        for container, ready in (sidecar, "listening on"), (main, "serving metrics"):
            self.assertEqual(container["image"], f"plimsoll:{self.version}")
            running = self.keep(Container(self.cluster, self.root, self.image, container))
            running.wait_for_log(ready)

        self.cluster.create(quota("two", hard={"resources": {"nodes": 2}}), workload("web", 3))
        self.wait_for_size(nodes=2, pods=2)
        self.wait_for_event("Pod", "NotTriggerScaleUp", "quota two")
        self.assertNotRegex(Path(f"/proc/{running.process.pid}/status").read_text(), r"(?m)^[UG]id:.*\t0\b")
        self.scale("web", 0)
        self.wait_for_size(nodes=0, pods=0)
        running.process.terminate()
        self.assertEqual(running.process.wait(), 0)

    def test_it_starts_by_its_entrypoint_and_as_cluster_autoscaler(self):
        self.assertEqual((self.image["User"], self.image["Cmd"]), ("65532:65532", ["run"]))
        for program in self.image["Entrypoint"], ["./cluster-autoscaler"]:
            said = output(*confined(self.root, self.image, [], [*program, "--version"]))
            self.assertEqual(said.split()[-1], self.version)

    def test_it_has_certificates_and_licences(self):
        trust = ssl.create_default_context(cafile=self.root / "etc/ssl/certs/ca-certificates.crt")
        self.assertGreater(len(trust.get_ca_certs()), 100)
        packages = {record.name for record in self.root.glob("var/lib/dpkg/status.d/*")}
        self.assertLessEqual({"libc6", "ca-certificates"}, packages)
        licensed = {file.parent.name for file in self.root.glob("usr/share/doc/*/copyright")}
        self.assertEqual(licensed, packages | {"plimsoll"})

    def test_the_archive_for_docker_is_the_same_image_under_its_name(self):
        archive = self.folder / "docker.tar"
        named = f"docker-archive:{archive}:plimsoll:{self.version}"
        config = json.loads(output("skopeo", "inspect", "--config", named))
        self.assertEqual((config["rootfs"], config["config"]), (self.config["rootfs"], self.image))
        with tarfile.open(archive) as outer:
            (layer,) = json.load(outer.extractfile("manifest.json"))[0]["Layers"]
            entries = [entry for entry in tarfile.open(fileobj=outer.extractfile(layer)) if not entry.issym()]
        self.assertEqual({(entry.uid, entry.mode) for entry in entries}, {(0, 0o755), (0, 0o644)})

    def test_making_it_again_gives_the_same_bytes(self):
        again = self.folder / "again"
        output(ROOT / "scripts/image", self.package, again, umask=0o077, env=os.environ | {"TZ": "Asia/Tokyo"})
        for name in "oci", "docker.tar":
            output("diff", "--recursive", self.folder / name, again / name)
