"""The manual's commands that build against the installed package."""

import os

from manual import Reader
from projects import BUILD, ProjectTest, run


class DocsTest(ProjectTest):
    def test_commands_run_and_print_what_is_shown(self):
        run("cmake", "--install", BUILD, "--prefix", self.folder)
        prefixes = f"{self.folder}:{os.environ.get('CMAKE_PREFIX_PATH', '')}"
        Reader(self, {"CMAKE_PREFIX_PATH": prefixes, "CMAKE_GENERATOR": "Ninja"}).follow("needs-package")
