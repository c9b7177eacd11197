"""The CI recipe of docs/budgets.md, with a real compiler, and its Markdown in GitHub's own renderer."""

import json
import os
import re
import subprocess

import pytest

import harness
import toolchain

RECIPE = re.search(r"```sh\n(.*?)```", (harness.ROOT / "docs/budgets.md").read_text(), re.S)[1]
PROGRAM = """%s
char* volatile kept;
__attribute__((noinline)) void Load() {
  for (int i = 0; i < 50; ++i) { kept = new char[64]; delete[] kept; }
  for (int i = 0; i < %d; ++i) { kept = new char[32]; delete[] kept; }
}
int main() { Load(); }
"""
NAME = "<b>*a*</b> | `b` \\| [c](d) @all &amp;"


@pytest.mark.parametrize("allocations, status", [(55, 0), (56, 3)])
def test_the_recipe_fails_a_change_that_allocates_more(tmp_path, allocations, status):
    toolchain.install(22)
    harness.install("cmark-gfm")
    for name in ("bin", "base", "change"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/memprofd").symlink_to(harness.MEMPROFD)
    (tmp_path / "base/app.cpp").write_text(PROGRAM % ("", 50))
    (tmp_path / "change/app.cpp").write_text(PROGRAM % ("// A comment that moves\n// every line.", allocations))
    (tmp_path / "change/budgets.toml").write_text(
        f"[[budget]]\nname = {json.dumps(NAME)}\nfunction = 'Load'\nmetric = 'alloc_count'\nmax_growth = '5%'\n")
    done = subprocess.run(["sh", "-ec", RECIPE], cwd=tmp_path, capture_output=True, text=True, timeout=300,
                          env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    assert done.returncode == status, done.stderr

    page = toolchain.call("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", tmp_path / "budgets.md")
    cells = re.findall(r"<td[^>]*>(.*)</td>", page)
    assert cells[:8] == ["<code>&lt;b&gt;*a*&lt;/b&gt; | `b` \\\\x7c [c](d) @all &amp;amp;</code>",
                         "EXCEEDED" if status else "ok", "alloc_count", str(50 + allocations), "-", "100",
                         f"+{allocations - 50}.0%", "105"]
    assert cells[8:] == ([f"<code>Load  {tmp_path}/change/app.cpp:6</code>", "56", "+6"] if status else [])
