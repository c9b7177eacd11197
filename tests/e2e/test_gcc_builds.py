"""Programs that g++ has built, from a recording to names, source text, diffs and the editor."""

import pytest

import gcc_program
import harness
from gcc_program import TEXT, own_rows, recorded_sizes, sizes_by_line
from lsp_client import Editor


def record(directory, *arguments):
    program = gcc_program.build(directory, *arguments)
    done = harness.run("record", "--", program, cwd=directory)
    assert done.returncode == 0, done.stderr
    return directory / "app.memprofdata"


@pytest.mark.parametrize("flags", ["-O0 -g", "-O2 -g", "-O2 -gdwarf-4", "-O2 -g -gz", "-O2 -g -gsplit-dwarf",
                                   "-O2 -gdwarf-4 -gsplit-dwarf", "-O2 -g -flto"])
def test_names_and_lines(tmp_path, flags):
    top = harness.get("/top?by=line&limit=100", record(tmp_path, TEXT, flags.split()))
    assert recorded_sizes(top) == sizes_by_line()
    names = [own_rows(top)[line]["short_name"] for line in sizes_by_line()]
    assert names == ["shop::Obtain", "shop::Cart::Fill", "Grow"]


def test_source_text(tmp_path):
    profile = record(tmp_path)

    def source():
        return harness.get("/source?file=app.cpp&text=true", profile, "--source-root", tmp_path)

    assert source()["text"] == TEXT and source()["text_fit"] != "changed"
    (tmp_path / "app.cpp").write_text("\n\n" + TEXT)
    assert source()["text_fit"] == "changed"


def test_a_diff_across_an_edit_has_only_the_line_that_changed(tmp_path):
    edited = "// A note.\n" + TEXT.replace("  keep = new char[500];  // 500", "\n  keep = new char[900];  // 900")
    base = record(tmp_path / "base")
    new = record(tmp_path / "new", edited)
    diff = harness.get("/diff?by=line&scope=self&base=base&profile=new", f"base={base}", f"new={new}")
    changes = {line: row["delta"]["total_size"] for line, row in own_rows(diff).items() if row["delta"]["total_size"]}
    assert changes == {line: 400 for line, size in sizes_by_line(edited).items() if size == 900}


def test_the_editor_labels_the_lines(tmp_path):
    with Editor(record(tmp_path), root=tmp_path) as editor:
        editor.open(tmp_path / "app.cpp")
        labels = editor.first_labels()
    assert [labels[line - 1].split(" · ")[0] for line in sizes_by_line()] == ["20.5 KiB", "500 B", "39.1 KiB"]
