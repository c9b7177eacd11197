"""The explorer on a profile that takes LLVM's writer to make."""

import pytest

import browser
import harness
import toolchain

pytestmark = pytest.mark.browser


def test_a_million_contexts():
    with harness.Daemon(toolchain.large_profile(1_000_000)) as daemon:
        browser.run("large", url=daemon.url)
