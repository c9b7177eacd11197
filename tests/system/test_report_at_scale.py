"""The report of a profile that takes LLVM's writer to make."""

import pytest

import browser
import harness
import toolchain

pytestmark = pytest.mark.browser


def test_a_million_contexts_against_a_base(tmp_path):
    done = harness.run("report", toolchain.large_profile(1_000_000), "--base", toolchain.large_profile(100_000),
                       "-o", tmp_path / "large.html", timeout=900)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "large.html").stat().st_size < 5_000_000
    browser.run("report_large", directory=tmp_path)
