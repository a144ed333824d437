"""Builds CMake projects outside the tree, as the libraries' users do."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from harness import BIN, ROOT, ProgramTest

BUILD = BIN.parent
EXAMPLES = ROOT / "examples/cpp"
BUILD_TIMEOUT_SECONDS = 1200

TRACKER_OUTPUT = """\
asked the cloud for a node
asked the cloud for a node
refused: quota workers limits cpu to 12
workers: 4 cpu used, 8 upcoming
workers: 8 cpu used, 4 upcoming
"""


def hidden(*packages: str) -> list[str]:
    return [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in packages]


FOR_PROGRAMS = ("CURL", "CLI11", "spdlog", "nlohmann_json", "Catch2", "benchmark")
FOR_CLOUDPROVIDER = ("gRPC", "Protobuf", "simdjson")
ONLY_ABSEIL = hidden(*FOR_PROGRAMS, *FOR_CLOUDPROVIDER, "hwy", "PkgConfig")


def run(*command: str | Path, fails: bool = False, cwd: Path | None = None) -> str:
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=cwd, timeout=BUILD_TIMEOUT_SECONDS
    )
    assert (result.returncode != 0) == fails, f"{command} gave {result.returncode}:\n{result.stdout}"
    return result.stdout


class ProjectTest(ProgramTest):
    folder: Path  # Shared by the class's tests.

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="plimsoll test ")))

    def project(self, text: str) -> Path:
        start = "cmake_minimum_required(VERSION 3.25)\nproject(user LANGUAGES CXX)\n"
        return self.write("CMakeLists.txt", start + text).parent

    def configure(self, source: Path, *options: str, fails: bool = False) -> tuple[Path, str]:
        """Return the build folder, and CMake's words on one line."""
        build = Path(tempfile.mkdtemp(dir=self.folder))
        said = run("cmake", "-G", "Ninja", "-S", source, "-B", build, *options, fails=fails)
        return build, " ".join(said.split())

    def build(self, source: Path, *options: str) -> Path:
        build, _ = self.configure(source, *options)
        run("cmake", "--build", build, "--parallel", "2")
        return build
