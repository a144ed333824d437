"""A headless Chromium, driven through ChromeDriver on loopback."""

from __future__ import annotations

import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from harness import TIMEOUT_SECONDS, Json

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


class Browser:
    """Runs until the test ends."""

    def __init__(self, test: unittest.TestCase) -> None:
        program = shutil.which("chromium")
        if not program or not shutil.which("chromedriver"):
            message = "this test needs chromium and chromedriver on the PATH"
            raise RuntimeError(message) if os.environ.get("CI") == "true" else unittest.SkipTest(message)
        profile = test.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        driver = test.enterContext(subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True))
        test.addCleanup(driver.terminate)
        ports = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout or [])
        self._port = int(next(filter(None, ports))[1])
        # Chromium's sandbox refuses to start as root.
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        wanted = {"alwaysMatch": {"goog:chromeOptions": {"binary": program, "args": flags}}}
        self._session = "/session"
        self._session += "/" + self._call("POST", "", {"capabilities": wanted})["sessionId"]
        test.addCleanup(self._call, "DELETE", "", {})

    def _call(self, method: str, path: str, body: Json) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method, self._session + path, json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        assert response.status == 200, value
        return value

    def open(self, page: Path, width: int) -> None:
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self._call("POST", "/goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": metrics})
        self._call("POST", "/url", {"url": page.as_uri()})

    def evaluate(self, expression: str, *args: Any) -> Any:
        return self._call("POST", "/execute/sync", {"script": f"return {expression}", "args": args})

    def click(self, xpath: str) -> None:
        (element,) = self._call("POST", "/element", {"using": "xpath", "value": xpath}).values()
        self._call("POST", f"/element/{element}/click", {})
