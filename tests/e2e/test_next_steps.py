"""Answers that lead on: the link from a record, indented JSON, and a source file that allocates nothing."""

import json
import re
import shutil
import subprocess

import pytest

import harness
from harness import EXAMPLE, Daemon
from profiles import Frame, Image, Record, counters, records_of


def test_a_record_links_to_the_contexts_through_its_function(tmp_path):
    stacks = {(Frame(2), Frame(1, 1)): 100, (Frame(3), Frame(1, 2)): 20, (Frame(3), Frame(4)): 3}
    records = records_of((stack, counters(size)) for stack, size in stacks.items())
    Image({**records, 1: Record([], [])}).write(tmp_path / "a b.memprofdata")
    with Daemon(EXAMPLE, tmp_path / "a b.memprofdata") as daemon:
        record = daemon.get("/record/1?profile=a+b&sort=stored&limit=1")
        assert record["alloc_sites"] == []
        assert [row["info"]["total_size"] for row in daemon.get(record["contexts"])["contexts"]] == [100, 20]


@pytest.mark.parametrize("target", ["/record/main?limit=2", "/summary?", "/flame?", "/trend?by=line", "/healthz?"])
def test_pretty_indents_the_same_answer(target):
    plain, pretty = (harness.run("get", target + extra, EXAMPLE, check=True).stdout for extra in ("", "&pretty=true"))
    assert plain.count("\n") == 1 and pretty.startswith('{\n  "') and pretty.endswith("\n}\n")
    assert (json.loads(re.sub("&pretty=true|pretty=true&", "", pretty), object_pairs_hook=list) ==
            json.loads(plain, object_pairs_hook=list))


@pytest.mark.parametrize("roots, depth", [(25_000, 1), (8, 390)], ids=["long", "deep"])
def test_an_answer_too_large_to_indent_says_what_to_do(tmp_path, roots, depth):
    stacks = [tuple(Frame(root * depth + level + 1) for level in range(depth)) for root in range(roots)]
    profile = Image(records_of((stack, counters()) for stack in stacks)).write(tmp_path / "a.memprofdata")
    done = harness.run("get", "/flame?max_nodes=100000&pretty=true", profile)
    assert done.returncode == 1 and "leave out pretty" in done.stderr


@pytest.mark.parametrize("through_a_file", [False, True])
def test_a_compiled_file_that_allocates_nothing_is_no_wrong_path(tmp_path, through_a_file):
    sources = [tmp_path / name for name in ("src/tiny.cpp", "test/tiny.cpp", "src/idle.cpp")]
    for number, path in enumerate(sources):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"int idle{number}() {{ return 1; }}\n")
    shutil.copy(harness.FIXTURES / "sources/tiny.cpp", sources[0])
    subprocess.run(["g++", "-g", "-O1", "-pthread", *(path.relative_to(tmp_path) for path in sources), "-o", "tiny"],
                   cwd=tmp_path, check=True)
    arguments = [shutil.copy(harness.fixture("tiny-llvm22-v4"), tmp_path), "--binary", tmp_path / "tiny"]
    if through_a_file:
        harness.run("symbols", *arguments, check=True)
        del arguments[1:]
    with Daemon(*arguments, "--source-root", tmp_path) as daemon:
        for asked, path in (("idle.cpp", sources[2]), ("test/tiny.cpp", sources[1])):
            answer = daemon.get(f"/source?file={asked}&text=true")
            assert (answer["file"], answer["lines"], answer["functions"], answer["text"]) == (str(path), [], [], None)
        assert daemon.get("/source?file=tiny.cpp")["file"] == str(sources[0])
        assert daemon.ask("/source?file=absent.cpp")[0] == 404
