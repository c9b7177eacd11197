"""Starts the daemons that the browser tests of tests/ui need, and runs those in Chromium."""

import json
import shutil

import pytest

import browser
import harness

pytestmark = pytest.mark.browser

EXAMPLE_SYMBOLS = harness.EXAMPLE.with_suffix(".symbols.json")
HOSTILE = "<img src=x onerror=alert(1)>\"'&"


def copy_example(directory, name, change):
    """The example under another name, with the functions of its symbols file passed through `change`."""
    symbols = json.loads(EXAMPLE_SYMBOLS.read_text())
    symbols["functions"] = change(symbols["functions"])
    (directory / f"{name}.symbols.json").write_text(json.dumps(symbols))
    shutil.copy(harness.EXAMPLE, directory / f"{name}.memprofdata")


def with_hostile_names(value, key=None):
    if isinstance(value, list):
        return [with_hostile_names(item) for item in value]
    if isinstance(value, dict):
        return {name: with_hostile_names(item, name) for name, item in value.items()}
    return f"{value}{HOSTILE}{'x' * 300}" if key in ("name", "short_name", "file") else value


@pytest.mark.parametrize("name", ["overview", "details"])
def test_the_example(name):
    with harness.Daemon(harness.EXAMPLE, harness.EXAMPLE.with_stem("example-after")) as daemon:
        browser.run(name, url=daemon.url)


def test_odd_profiles_and_errors(tmp_path):
    for name in ["tiny-llvm22-v4", "yaml-empty-v4", "yaml-empty-stack-v4", "yaml-extremes-v4", "yaml-stacks-v4",
                 "yaml-schema-none-v4", "yaml-schema-one-field-v2", "yaml-schema-no-density-v3",
                 "yaml-no-alloc-sites-v4", "yaml-thresholds-v4"]:
        shutil.copy(harness.fixture(name), tmp_path)
    shutil.copy(harness.fixture("tiny-llvm22-v4"), tmp_path / "changing.memprofdata")
    copy_example(tmp_path, "example", list)
    copy_example(tmp_path, "partial", lambda functions: [each for each in functions if each["symbol"] != "main"])
    copy_example(tmp_path, HOSTILE, with_hostile_names)
    with harness.Daemon(tmp_path) as daemon:
        browser.run("states", url=daemon.url, directory=tmp_path, hostile=HOSTILE)


def test_a_token(tmp_path):
    token = "a-token-that-only-this-test-uses"
    (tmp_path / "token").write_text(token)
    with harness.Daemon(harness.EXAMPLE, "--token-file", tmp_path / "token") as daemon:
        browser.run("token", url=daemon.url, token=token)
