"""The Debian package, unpacked rather than installed."""

import json
import os
import re
import shutil
import unittest

from harness import growth
from projects import BUILD, ProjectTest, run


def with_dependencies(field):
    """The packages that a field such as Suggests names, and all that those depend on."""
    depends = dict(line.split(":", 1) for line in run("dpkg-query", "-W", "-f=${Package}:${Depends}\n").splitlines())
    found, fields = set(), [field]
    while fields:
        new = set(re.findall(r"(?:^|[,|] )([a-z0-9+.-]+)", fields.pop())) - found
        found |= new
        fields += [depends.get(name, "") for name in new]
    return found


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "this is not Debian")
class DebTest(ProjectTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.folder)
        (cls.deb,) = cls.folder.glob("plimsoll_*.deb")
        run("dpkg-deb", "--extract", cls.deb, cls.folder / "root")
        cls.usr = cls.folder / "root/usr"

    def field(self, name):
        return run("dpkg-deb", "--field", self.deb, name).strip()

    def test_it_depends_on_the_libraries_that_it_loads(self):
        self.assertIn("libgrpc++", self.field("Depends"))
        self.assertNotIn("-dev", self.field("Depends"))

    def test_it_suggests_all_that_its_example_autoscaler_needs(self):
        examples = self.usr / "share/plimsoll/examples/cpp"
        self.assertTrue(os.access(examples / "rack/pretend-power", os.X_OK))
        build, _ = self.configure(examples / "autoscaler", f"-DCMAKE_PREFIX_PATH={self.usr}")
        cache = (build / "CMakeCache.txt").read_text()
        files = re.findall(r"^\w\S*:(?:FILE)?PATH=(/usr/\S+(?:\.so|/cmake/\S+))$", cache, re.MULTILINE)
        owners = {line.split(":")[0] for line in run("dpkg-query", "--search", *files).splitlines()}
        self.assertIn("libspdlog-dev", owners)
        self.assertEqual(owners - with_dependencies(self.field("Suggests") + ", g++"), set())

    def test_each_program_has_the_package_s_version(self):
        for name in "plimsoll", "plimsoll-provider", "cluster-autoscaler", "kubectl-plimsoll":
            self.assertEqual(run(self.usr / "bin" / name, "--version").split()[-1], self.field("Version"))

    def test_it_plans_its_own_example(self):
        plan = run(self.usr / "bin/plimsoll", "plan", "-f", self.usr / "share/plimsoll/examples/cluster", "-o", "json")
        self.assertEqual(growth(json.loads(plan)), {"general": 2, "gpu": 1, "highmem": 1})

    def test_bash_completes_commands_flags_and_formats(self):
        script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _plimsoll "$1"; echo "${COMPREPLY[*]}"'
        path = f"PATH={self.usr / 'bin'}:{os.environ['PATH']}"
        for words, offered in [
            (["plimsoll", "p"], "plan"),
            (["plimsoll", "plan", "--app"], "--apply"),
            (["plimsoll", "quota", "--app"], ""),
            (["plimsoll", "simulate", "-f", "plan", "--repo"], "--report"),
            (["plimsoll", "plan", "--outp"], "--output"),
            (["plimsoll", "plan", "-o", "j"], "json"),
            (["plimsoll", "plan", "--output", "="], "table json yaml"),
            (["plimsoll", "plan", "--output", "=", "y"], "yaml"),
            (["plimsoll", "plan", "-f", "p"], ""),
            (["plimsoll-provider", "--boot"], "--boot-delay"),
        ]:
            with self.subTest(words):
                completion = self.usr / "share/bash-completion/completions" / words[0]
                self.assertEqual(run("env", path, "bash", "-c", script, "-", completion, *words).strip(), offered)
