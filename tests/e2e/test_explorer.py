"""Starts the daemons that the browser tests of tests/ui need, and runs those in Chromium."""

import json
import os
import shutil
import signal

import pytest

import browser
import harness
from profiles import Frame, Image, Record, Symbol, counters, records_of, write_symbols
from recorder import finish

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


def write_wide(directory):
    """3,000 functions, 40 frames deep, pass three quarters of their bytes to `needle`. `step` has the last GUID."""
    chain, needle, steps = tuple(map(Frame, range(1, 41))), Frame(50), range(100, 3100)
    contexts = []
    for guid in steps:
        size = 1000 if guid == steps[0] else 1
        contexts += [((needle, Frame(guid), *chain), counters(3 * size)), ((Frame(guid), *chain), counters(size))]
    Image(records_of(contexts)).write(directory / "wide.memprofdata")
    names = {**{frame.guid: "outer" for frame in chain}, **{guid: f"step_{guid}" for guid in steps},
             needle.guid: "needle", steps[-1]: "step"}
    write_symbols(directory / "wide.symbols.json", {guid: Symbol(name) for guid, name in names.items()})


@pytest.mark.parametrize("name", ["overview", "details", "controls", "navigation"])
def test_the_example(name, tmp_path):
    with harness.Daemon(harness.EXAMPLE, harness.EXAMPLE.with_stem("example-after"),
                        "--source-root", harness.EXAMPLE.parent) as daemon:
        browser.run(name, url=daemon.url, directory=tmp_path)


def test_the_timeline(recorder):
    # Each step keeps 1 MiB and churns through 8 MiB. Another 128 MiB are resident outside the heap.
    program = recorder.build("""#include <sys/mman.h>
        NAMED void Keep() { sink = malloc(1 << 20); }
        NAMED void Churn() { for (int i = 0; i < 128; ++i) free(sink = malloc(1 << 16)); }
        int main() {
          memset(mmap(0, 128 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 128 << 20);
          do { Keep(); Churn(); puts("ready"); fflush(stdout); } while (getchar() == 'x');
        }""")
    with recorder.start(program, flags=("-o", "plain", "--keep")) as process:
        for _ in range(2):
            process.send_signal(signal.SIGRTMIN)
            assert "wrote a snapshot" in process.stderr.readline()
            print(end="x", file=process.stdin, flush=True)
            assert process.stdout.readline() == "ready\n"
        process.stdin.close()
        assert finish(process)[0] == 0
    directory = recorder.directory
    for profile in (harness.EXAMPLE, directory / "plain.memprofdata"):
        harness.run("report", profile, "--source-root", harness.EXAMPLE.parent, "--source-root", directory,
                    "-o", directory / f"{profile.stem}.html", check=True)
    with harness.Daemon(harness.EXAMPLE, directory, "--source-root", harness.EXAMPLE.parent) as daemon:
        browser.run("timeline", url=daemon.url, directory=directory)


def test_made_profiles(tmp_path):
    write_wide(tmp_path)
    # 300 functions without a name, each allocating as many bytes as its GUID.
    unnamed = records_of(((Frame(guid), Frame(999)), counters(guid)) for guid in range(1, 301))
    Image(unnamed).write(tmp_path / "unnamed.memprofdata")
    write_symbols(tmp_path / "unnamed.symbols.json", {999: Symbol("main")})
    # One context with observations of 10 s and 220 s, and one of 19.999 s.
    near = [((Frame(1, line),), counters(lifetime=ms)) for line, ms in [(1, 10_000), (1, 220_000), (2, 19_999)]]
    Image({1: Record(near)}).write(tmp_path / "near.memprofdata")
    for second, name in enumerate(["unnamed", "near"], 1):
        os.utime(tmp_path / f"{name}.memprofdata", (second, second))
    # Three users of a wrapper, which calls `Take<char*>`.
    users = records_of(((Frame(1), Frame(2), Frame(guid)), counters(200 * 10**guid, 200, 9000)) for guid in (3, 4, 5))
    os.utime(Image(users).write(tmp_path / "wrapped.memprofdata"), (3, 3))
    write_symbols(tmp_path / "wrapped.symbols.json",
                  dict(enumerate(map(Symbol, ["Take<char*>", "try_malloc", "Keys", "Values", "Table"]), 1)))
    for day in range(1, 31):
        name = f"nightly-search-service-2026-01-{day:02}-linux-x86_64-release.memprofdata"
        Image(records_of([((Frame(1),), counters(1000 + 10 * day))])).write(tmp_path / name)
    shutil.copy(harness.EXAMPLE, tmp_path / "broken.memprofdata")
    (tmp_path / "broken.symbols.json").write_text("{cut short")
    # The example, whose source has gained two lines at its top. Its twin has no checksums.
    copy_example(tmp_path, "example", list)
    copy_example(tmp_path, "twin", lambda functions: [
        {key: value for key, value in each.items() if key != "file_md5"} for each in functions])
    (tmp_path / "docs/example").mkdir(parents=True)
    (tmp_path / "docs/example/index.cpp").write_text("\n\n" + (harness.EXAMPLE.parent / "index.cpp").read_text())
    with harness.Daemon(tmp_path, "--source-root", tmp_path) as daemon:
        browser.run("made", url=daemon.url)


def test_files_and_daemons_that_change(tmp_path):
    with harness.reserved_port() as port:
        browser.run("freshness", url=f"http://127.0.0.1:{port}", directory=tmp_path)


def test_odd_profiles_and_errors(tmp_path):
    for name in ["tiny-llvm22-v4", "yaml-empty-v4", "yaml-empty-stack-v4", "yaml-extremes-v4", "yaml-stacks-v4",
                 "yaml-schema-none-v4", "yaml-schema-one-field-v2", "yaml-schema-no-density-v3",
                 "yaml-no-alloc-sites-v4", "yaml-thresholds-v4"]:
        shutil.copy(harness.fixture(name), tmp_path)
    copy_example(tmp_path, "example", list)
    copy_example(tmp_path, "partial", lambda functions: [each for each in functions if each["symbol"] != "main"])
    copy_example(tmp_path, HOSTILE, with_hostile_names)
    with harness.Daemon(tmp_path) as daemon:
        browser.run("states", url=daemon.url, hostile=HOSTILE)


def test_a_token(tmp_path):
    token = "a-token-that-only-this-test-uses"
    (tmp_path / "token").write_text(token)
    with harness.Daemon(harness.EXAMPLE, "--token-file", tmp_path / "token") as daemon:
        browser.run("token", url=daemon.url, token=token)
