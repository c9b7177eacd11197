"""/source?text=true: which files are served, and whether they are the ones that were compiled."""

import hashlib
import json
import os
import shutil

import pytest

import harness
from harness import EXAMPLE, Daemon
from profiles import Frame, Image, counters, records_of

TEXT = b"void f() {\n  new int;\n}\n"


def profile_naming(folder, *paths, md5=None):
    """A profile with one function in each of these files."""
    functions = [{"guid": hex(guid), "symbol": f"f{guid}", "definitions": [{"file": str(path), "line": 1}],
                  **({"file_md5": md5} if md5 else {})} for guid, path in enumerate(paths, 1)]
    (folder / "p.symbols.json").write_text(
        json.dumps({"format": "memprofd-symbols", "version": 1, "functions": functions}))
    stacks = [((Frame(guid, 1),), counters()) for guid in range(1, len(paths) + 1)]
    return Image(records_of(stacks)).write(folder / "p.memprofdata")


def test_the_example_is_the_text_that_was_compiled():
    source = EXAMPLE.with_name("index.cpp")
    for root in (harness.ROOT, EXAMPLE.parent):
        answer = harness.get("/source?file=index.cpp&text=true", EXAMPLE, "--source-root", root)
        assert (answer["text"], answer["text_fit"], answer["text_unavailable"]) == (source.read_text(), "same", None)
    assert answer["file_md5"] == hashlib.md5(source.read_bytes()).hexdigest()
    starts = {function["guid"]: function for function in answer["functions"]}
    for row in answer["lines"]:
        function = starts[row["guid"]]
        assert (row["short_name"], row["line"]) == (function["short_name"], function["line"] + row["line_offset"])


def test_without_a_checksum_only_a_change_can_show(tmp_path):
    project = shutil.copytree(EXAMPLE.parent, tmp_path / "docs/example")
    symbols, source = project / "example.symbols.json", project / "index.cpp"
    symbols.write_text(symbols.read_text().replace('"file_md5"', '"other"'))
    text = source.read_text()
    with Daemon(project / "example.memprofdata", "--source-root", project) as daemon:
        for changed, fit in ((text, "unknown"), (text + "// More.\n", "unknown"), ("\n" + text, "changed"),
                             (text.replace("  Buffer snapshot;", "  // Note.\n  Buffer snapshot;"), "changed")):
            source.write_text(changed)
            assert daemon.get("/source?file=index.cpp&text=true")["text_fit"] == fit


def test_a_checksum_that_gnu_as_has_reversed_fits(tmp_path):
    source = tmp_path / "a.cpp"
    profile = profile_naming(tmp_path, source, md5=hashlib.md5(TEXT).digest()[::-1].hex())
    for text, fit in ((TEXT, "same"), (TEXT + b"\n", "changed")):
        source.write_bytes(text)
        assert harness.get("/source?file=a.cpp&text=true", profile, "--source-root", tmp_path)["text_fit"] == fit


def test_text_is_off_unless_set_and_asked_for():
    answer = harness.get("/source?file=index.cpp&text=true", EXAMPLE)
    assert (answer["text"], answer["text_fit"]) == (None, "unknown") and "--source-root" in answer["text_unavailable"]
    assert "text" not in harness.get("/source?file=index.cpp", EXAMPLE, "--source-root", harness.ROOT)


def test_only_named_regular_files_under_a_root_are_served(tmp_path):
    root, outside = tmp_path / "src", tmp_path / "src-private"
    for folder in (root, outside, root / "folder.cpp"):
        folder.mkdir()
    for file in (root / "plain.cpp", root / "unnamed.cpp", outside / "beside.cpp", outside / "via.cpp",
                 outside / "up.cpp"):
        file.write_bytes(TEXT)
    (root / "inner.cpp").symlink_to("plain.cpp")
    (root / "outer.cpp").symlink_to(outside / "beside.cpp")
    (root / "door").symlink_to(outside)
    (tmp_path / "link").symlink_to(root)
    os.mkfifo(root / "pipe.cpp")
    (root / "empty.cpp").touch()
    (root / "wide.cpp").write_text(TEXT.decode(), "utf-16")
    (root / "latin.cpp").write_bytes(b"// caf\xe9\n")
    (root / "full.cpp").write_bytes(b"x" * (16 << 20))
    (root / "over.cpp").write_bytes(b"x" * ((16 << 20) + 1))
    served = {root / "plain.cpp": TEXT.decode(), "inner.cpp": TEXT.decode(), "src/empty.cpp": "",
              root / "latin.cpp": "// caf\ufffd\n", root / "full.cpp": "x" * (16 << 20)}
    refused = dict.fromkeys((outside / "beside.cpp", outside / "absent.cpp", root / "outer.cpp", root / "door/via.cpp",
                             "../src-private/up.cpp", root / "lost/gone.cpp"), "no source_root holds")
    refused[root / "gone.cpp"] = "deleted or renamed"
    refused |= {root / "pipe.cpp": "not a regular file", root / "folder.cpp": "not a regular file",
                root / "wide.cpp": "UTF-16", root / "over.cpp": "16 MiB"}
    with Daemon(profile_naming(tmp_path, *served, *refused), "--source-root", tmp_path / "link") as daemon:
        for path, text in served.items():
            assert daemon.get(f"/source?text=true&file={path}")["text"] == text
        for path, reason in refused.items():
            answer = daemon.get(f"/source?text=true&file={path}")
            assert answer["text"] is None and reason in answer["text_unavailable"], path
        assert daemon.ask(f"/source?text=true&file={root}/unnamed.cpp")[0] == 404


@pytest.mark.parametrize("compiled", [TEXT, b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n")])
def test_each_request_reads_the_file_anew(tmp_path, compiled):
    source = tmp_path / "a.cpp"
    with Daemon(profile_naming(tmp_path, source, md5=hashlib.md5(compiled).hexdigest()),
                "--source-root", tmp_path) as daemon:
        assert daemon.get("/source?file=a.cpp&text=true")["text"] is None
        for text, fit in ((TEXT, "same"), (TEXT.replace(b"int", b"Foo"), "changed"), (b"\xef\xbb\xbf" + TEXT, "same"),
                          (TEXT.replace(b"\n", b"\r\n"), "same"), (b"\n" + TEXT, "changed")):
            source.write_bytes(text)
            answer = daemon.get("/source?file=a.cpp&text=true")
            assert (answer["text"], answer["text_fit"]) == (text.decode(), fit)
