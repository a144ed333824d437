"""Finds the code blocks of the README and docs/, and runs their commands as a reader would."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness import BIN, ROOT, TIMEOUT_SECONDS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PLUGIN_ADDRESS = "127.0.0.1:8086"
# By the word that a block is marked with. One that lacks its mark must not reach a daemon or cluster.
PROGRAMS = {
    "": r"plimsoll|plimsoll-provider|jq",
    "needs-package": r"plimsoll|cmake|build/\S+",
    "needs-cluster": r"plimsoll|plimsoll-provider|jq|kubectl|helm|grpcurl",
    "needs-cluster-api": r"plimsoll|kubectl",
}


class Block(NamedTuple):
    place: str
    language: str
    needs: str  # The word after the language.
    text: str


def blocks(*languages: str) -> list[Block]:
    found = []
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for match in re.finditer(r"^( *)```(\w*) ?(.*)\n((?s:.*?))^\1```$", text, re.MULTILINE):
            line = text.count("\n", 0, match.start()) + 1
            found.append(Block(f"{page.name}:{line}", match[2], match[3], match[4]))
    return [block for block in found if not languages or block.language in languages]


def commands(block: Block) -> list[tuple[str, str | None]]:
    """Each command, less its comment, with the output that is shown for it."""
    text = block.text.replace("\\\n", " ")
    if block.language == "console":
        steps = [step.partition("\n") for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
        return [(command, shown) for command, _, shown in steps]
    lines = [re.sub(r"(^|\s)# .*", "", line).strip() for line in text.splitlines()]
    return [(line, None) for line in lines if line]


def quotes(excerpt: str, whole: str) -> bool:
    """Whether the parts between lines of "..." are in `whole`, in order. Indentation is ignored."""
    parts = [re.escape(" ".join(part.split())) for part in re.split(r"^ *\.\.\.$", excerpt, flags=re.MULTILINE)]
    return re.search(".*".join(parts), " ".join(whole.split())) is not None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Reader:
    """Follows blocks in a scratch copy of the tree's top, with the plugin's port moved to a free one."""

    def __init__(self, test: unittest.TestCase, environment: dict[str, str] | None = None) -> None:
        self.test = test
        self.folder = Path(test.enterContext(tempfile.TemporaryDirectory()))
        self.environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"} | (environment or {})
        self.port = free_port()
        for name in "examples", "deploy":
            shutil.copytree(ROOT / name, self.folder / name)
        config = self.folder / "examples/plugin.yaml"
        config.write_text(self._moved(config.read_text(encoding="utf-8")), encoding="utf-8")

    def follow(self, needs: str, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Calls `meanwhile` at the end of each block, while what the block has started still runs."""
        chosen = [block for block in blocks("sh", "console") if block.needs == needs]
        self.test.assertTrue(chosen)
        for block in chosen:
            with self.test.subTest(block.place), contextlib.ExitStack() as background:
                for command, shown in commands(block):
                    for part in re.split(r" \| | && ", command):
                        self.test.assertRegex(part.split()[0], f"^({PROGRAMS[needs]})$", "mark the block")
                    command = self._moved(command)
                    if command.endswith("&"):
                        background.enter_context(self._serving(command[:-1], self.port))
                    elif command.startswith("plimsoll run "):
                        port = free_port()
                        background.enter_context(self._serving(f"{command} --address=127.0.0.1:{port}", port))
                    else:
                        self._run(command, shown)
                meanwhile()

    def _moved(self, text: str) -> str:
        return text.replace(PLUGIN_ADDRESS, f"127.0.0.1:{self.port}")

    def _start(self, command: str) -> subprocess.Popen[str]:
        shell = ["bash", "-o", "pipefail", "-c", command]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            shell, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        )

    def _run(self, command: str, shown: str | None) -> None:
        process = self._start(command)
        self.test.addCleanup(process.kill)
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        self.test.assertEqual(process.returncode, 0, f"{command}\n{output}{errors}")
        if shown is not None and "...\n" in shown:
            self.test.assertTrue(quotes(shown, output), output)
        elif shown is not None:
            self.test.assertEqual(output, shown)

    @contextlib.contextmanager
    def _serving(self, command: str, port: int) -> Iterator[None]:
        """It must come to listen on the port, and stop cleanly when told to."""
        process = self._start(f"exec {command}")
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while process.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield
        finally:
            process.terminate()
            _, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        self.test.assertEqual(process.returncode, 0, f"{command}\n{errors}")
