"""Runs the browser tests of tests/ui in Chromium. A test that uses this has the marker `browser`."""

import functools
import os
import subprocess

import harness

TESTS = harness.ROOT / "tests" / "ui"


@functools.cache
def install_tools():
    harness.install("chromium", "curl")
    subprocess.run(["bash", harness.ROOT / "scripts/lib/node.sh"], check=True)


def run(name, **settings):
    """Runs tests/ui/NAME.test.js, which finds a setting such as `url` in the variable EXPLORER_URL."""
    install_tools()
    environment = {f"EXPLORER_{key.upper()}": str(value) for key, value in settings.items()}
    subprocess.run(["node", f"{name}.test.js"], cwd=TESTS, check=True, timeout=900,
                   env={**os.environ, "MEMPROFD": str(harness.MEMPROFD), **environment})
