"""The live demo starts a control plane of its own."""

import os
import subprocess
import unittest

from harness import BIN, ROOT
from story import require_tools


class DemoTest(unittest.TestCase):
    def test_it_grows_to_the_quota_and_shrinks_again(self):
        require_tools()
        environment = os.environ | {"PLIMSOLL_BIN": str(BIN)}
        result = subprocess.run([ROOT / "scripts/demo", "--live"], env=environment, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"(?s)sim-general[^\n]* a\n.*sim-general[^\n]* b\n")
        self.assertRegex(result.stdout, r"(?s)didn't trigger scale-up[^\n]*budget.*ScaleDown")
