"""The language server's checks for a wrong or changed file must not hide hints in real, unchanged code."""

from pathlib import Path
from urllib.parse import quote

import toolchain
from harness import Daemon
from lsp_client import Editor


def test_every_line_of_googletest_and_its_headers_has_its_hint():
    binary, _, profile = toolchain.record_googletest()
    with Daemon(profile, "--binary", binary) as daemon, Editor("--server", daemon.url, capabilities={}) as editor:
        rows = daemon.rows("/top?by=file&scope=total&system=show", "rows")
        files = [Path(row["file"]) for row in rows if row["file"]]
        assert len(files) > 20
        missing, marked = {}, {}
        for file in files:
            lines = {row["line"] - 1 for row in daemon.get(f"/source?file={quote(str(file))}")["lines"]}
            editor.open(file)
            labels = editor.labels()
            notes = [lens["title"] for lens in editor.lenses().values()]
            if doubts := {line + 1: text for line, text in [*labels.items(), *enumerate(notes)]
                          if text.startswith(("edited", "memprofd"))}:
                marked[str(file)] = doubts
            if difference := lines ^ set(labels):
                missing[str(file)] = sorted(difference)
        assert (missing, marked) == ({}, {})
