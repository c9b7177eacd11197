"""Lines that a #line or an #include puts inside a function of another file, in a binary that g++ builds."""

import json
import subprocess

import pytest

from harness import get, run
from lsp_client import Editor
from profiles import Frame, Image, counters, guid_of, records_of

REDUCE = guid_of("Reduce")
SOURCE = """#include <stdlib.h>
void* volatile node;
__attribute__((noinline)) void Reduce(void) {
  node = malloc(1);
#line 40 "grammar.y"
  node = malloc(2);
#line 8 "parser.c"
#include "actions.inc"
  node = malloc(3);
}
int main(void) { Reduce(); }
"""
# The second is on line 4, as the function's own first call is.
ACTIONS = "node = malloc(4);\n\n\n        node = malloc(5);\n"
CALLS = [("actions.inc", 1), ("actions.inc", 4), ("grammar.y", 40), ("parser.c", 4), ("parser.c", 9)]


def write_profile(path, positions):
    return Image(records_of(((Frame(REDUCE, *position),), counters(100)) for position in positions)).write(path)


@pytest.fixture(scope="module", params=["binary", "symbols file"])
def served(request, tmp_path_factory):
    """The arguments for a profile in which each call of malloc has 100 bytes."""
    folder = tmp_path_factory.mktemp("parser")
    (folder / "parser.c").write_text(SOURCE)
    (folder / "actions.inc").write_text(ACTIONS)
    subprocess.run(["g++", "-xc", "-O2", "-g", "parser.c", "-o", "app"], check=True, cwd=folder)
    profile, symbols = write_profile(folder / "p.memprofdata", [(1, 10)]), folder / "names.json"
    assert run("symbols", profile, "--binary", folder / "app", "-o", symbols).returncode == 0
    reduce, = json.loads(symbols.read_text())["functions"]
    write_profile(profile, {tuple(call[:2]) for call in reduce["calls"] if call[2] != "indirect"})
    return (profile, "--binary", folder / "app") if request.param == "binary" else (profile, "--symbols", symbols)


def place(file, line):
    return (file or "").rpartition("/")[2], line


def test_each_frame_has_its_own_file(served):
    frames = [context["call_stack"][0] for context in get("/contexts", *served)["contexts"]]
    assert sorted(place(frame["file"], frame["line"]) for frame in frames) == CALLS
    rows = map(json.loads, run("get", "/export/contexts", *served).stdout.splitlines())
    assert sorted(place(row["files"][0], row["lines"][0]) for row in rows) == CALLS


def test_a_row_for_lines_of_two_files_names_neither(served):
    rows = get("/top?by=line", *served)["rows"]
    assert sorted(place(row["file"], row["line"]) for row in rows) == [
        ("", 4), ("actions.inc", 1), ("grammar.y", 40), ("parser.c", 9)]
    report = get("/function/Reduce", *served)
    assert place(report["file"], report["line"]) == ("parser.c", 3)
    assert sorted(place(row.get("file", report["file"]), row["line"]) for row in report["lines"]) == sorted(
        place(row["file"], row["line"]) for row in rows)


def test_each_file_has_its_own_bytes_and_lines(served):
    sizes = {place(row["file"], 0)[0]: row["self"]["total_size"] for row in get("/top?by=file", *served)["rows"]}
    assert sizes == {"parser.c": 200, "actions.inc": 200, "grammar.y": 100}
    for file, size in sizes.items():
        lines = [line for name, line in CALLS if name == file]
        assert [row["line"] for row in get(f"/source?file={file}", *served)["lines"]] == lines
        assert get(f"/contexts?file={file}", *served)["totals"]["total_size"] == size
        assert get(f"/contexts?file={file}&line={lines[0]}", *served)["totals"]["total_size"] == 100
        assert get(f"/summary?focus={file}:{lines[0]}", *served)["totals"]["total_size"] == 100


@pytest.mark.parametrize("scope", ["self", "total"])
def test_a_budget_for_a_file_counts_and_names_its_own_lines(served, tmp_path, scope):
    (tmp_path / "b.toml").write_text(f'[[budget]]\nfile = "grammar.y"\nscope = "{scope}"\nmax = 1\n')
    result, = json.loads(run("budget", tmp_path / "b.toml", *served, "--format", "json").stdout)["budgets"]
    assert result["value"] == 100
    assert [place(line["file"], line["line"]) for line in result["lines"]] == [("grammar.y", 40)]


def test_tables_name_each_lines_own_file(served):
    assert "grammar.y:40" in run("top", *served, "--by", "line").stdout


def test_a_source_map_moves_them_too(served):
    rows = get("/top?by=file", *served, "--source-map", f"{served[0].parent}=/moved")["rows"]
    assert sorted(row["file"] for row in rows) == ["/moved/actions.inc", "/moved/grammar.y", "/moved/parser.c"]


def test_an_included_file_has_hints(served):
    with Editor(*served) as editor:
        editor.open(served[0].with_name("actions.inc"))
        assert sorted(editor.first_labels()) == [0, 3]
