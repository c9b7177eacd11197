"""A real Neovim, set up as docs/editors.md says, on the example's source."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import conda
import harness
from lsp_client import example_labels


@pytest.fixture(scope="module", params=["0.11", "0.12"])
def neovim(request):
    return conda.prefix("nvim", request.param) / "bin/nvim"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_neovim_shows_the_hints(neovim, tmp_path, line_end):
    project = shutil.copytree(harness.EXAMPLE.parent, tmp_path / "my prøject")
    (project / ".git").mkdir()
    source, profile = project / "index.cpp", project / "example.memprofdata"
    text = source.read_text().replace("reserve(capacity); }", "reserve(capacity); }  // é😀")
    source.write_bytes(text.replace("\n", line_end).encode())
    setup = re.search(r"```lua\n(.*?)```", (harness.ROOT / "docs/editors.md").read_text(), re.S)[1]
    environment = {**os.environ, "PATH": f"{harness.MEMPROFD.parent}:{os.environ['PATH']}",
                   **{f"XDG_{kind}_HOME": str(tmp_path) for kind in ("STATE", "CACHE", "DATA")}}

    with harness.Daemon(profile) as daemon:
        (tmp_path / "setup.lua").write_text(setup.replace("http://127.0.0.1:8080", daemon.url))
        command = [neovim, "--headless", "--clean", "-n", "-l", Path(__file__).with_name("neovim_session.lua"),
                   tmp_path / "setup.lua", source, profile]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)

    def labels(step):
        assert all(hint["at_end"] for hint in seen[step].values())
        return {int(line): hint["label"] for line, hint in seen[step].items()}

    def without_line_34(rows):
        return {line - (line > 33): label for line, label in rows.items() if line != 33}

    expected = example_labels()
    assert labels("opened") == labels("undone") == expected
    assert labels("inserted") == {line + 2: label for line, label in expected.items()}
    assert labels("deleted") == without_line_34(expected)
    assert labels("reloaded") == without_line_34(example_labels(profile=profile))
    assert seen["lens"] == expected[8] + " · allocated here"
    assert seen["edited_lens"] == 2
    assert seen["reloaded_lens"] == example_labels(profile=profile)[8] + " · allocated here"
    held = next(one for one in harness.get("/findings", harness.EXAMPLE)["findings"] if one["kind"] == "held")
    assert held["advice"] in " ".join(seen["diagnostics"])
    assert seen["hover"]["kind"] == "markdown" and f"{source.as_uri()}#L34" in seen["hover"]["value"]
