"""The manual's commands work as they stand, with memprofd and the user's files in folders with spaces.

The pages on hints, budgets and SQL have tests of their own, and tests/e2e/test_docs.py checks the printed output.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess

import pytest

import harness
import toolchain

PAGES = ["README.md", *(f"docs/{name}.md" for name in ("comparing", "explorer", "merge", "profiles", "recording",
                                                       "symbols", "types"))]
PROGRAM = """struct Session { char state; long id; };
Session* volatile session;
int main() { for (int i = 0; i < 100; ++i) (session = new Session)->id = i; }
"""


def commands_of(page):
    """Those of each block, but for the blocks that build memprofd or ask about the bundled example."""
    blocks = re.findall(r"```sh\n(.*?)```", (harness.ROOT / page).read_text(), re.S)
    return [block.splitlines() for block in blocks if "memprofd " in block]


def serves(line):
    words = shlex.split(line, comments=True)
    return words[0] == "memprofd" and not re.search(rf"^  {re.escape(words[1])}  ", harness.run("--help").stdout, re.M)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page(tmp_path, page):
    toolchain.install(22)
    tools, folder = tmp_path / "my tools", tmp_path / "my project"
    toolchain.call("cmake", "--install", harness.MEMPROFD.parent, "--prefix", tools)
    (folder / "nightly").mkdir(parents=True)
    (folder / "app.cpp").write_text(PROGRAM)
    (folder / "input.txt").touch()

    def shell(line):
        done = subprocess.run(["bash", "-ec", line], cwd=folder, capture_output=True, text=True,
                              env={**os.environ, "PATH": f"{tools}/bin:{os.environ['PATH']}"})
        assert done.returncode == 0, f"{line}\n{done.stderr}"

    shell("clang++-22 -O1 $(memprofd flags record) app.cpp -o app && MEMPROF_OPTIONS=log_path=dump ./app")
    shutil.move(next(folder.glob("dump.*")), folder / "dump.1")
    for name in ("app", "old", "new", "nightly/monday", "nightly/tuesday"):
        shell(f"memprofd record -o {name} -- ./app")

    blocks = commands_of(page)
    assert blocks
    for lines in blocks:
        with contextlib.ExitStack() as daemons:
            port = None
            for line in lines:
                if serves(line):
                    daemon = daemons.enter_context(harness.Daemon(*shlex.split(line, comments=True)[1:], cwd=folder,
                                                                  binary=tools / "bin/memprofd"))
                    port = daemon.port
                    assert daemon.get("/summary")["totals"]["alloc_count"] >= 100, line
                else:
                    shell(line.replace("curl localhost:8080", f"curl --fail localhost:{port}"))
