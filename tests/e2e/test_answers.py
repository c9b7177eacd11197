"""Source paths as editors spell them, and `memprofd get` on a terminal."""

import os
import pty
import shutil
import subprocess
from urllib.parse import quote

import pytest

import harness
from profiles import FULL, Frame, Image, Symbol, counters, records_of, write_symbols

FILES = ["/ci/src/main.cpp", "/ci/src/net/util.cpp", "/ci/src/disk/util.cpp", "gen/table.cpp", "/ci/out/gen/table.cpp",
         "C:\\ci\\win.cpp", "/ci/a b/ü+.cpp", "/usr/bin/../lib/gcc/../../include/vector", "/usr/included/own.h"]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    directory = tmp_path_factory.mktemp("paths")
    write_symbols(directory / "app.symbols.json", {i: Symbol(f"f{i}", file, 10) for i, file in enumerate(FILES)})
    records = records_of(((Frame(i, 1), Frame(0, 2)), counters(2**i)) for i in range(len(FILES)))
    with harness.Daemon(Image(records).write(directory / "app.memprofdata")) as running:
        yield running


@pytest.mark.parametrize("asked, index", [
    ("/ci/src/main.cpp", 0), ("/home/me/work/src/main.cpp", 0), ("main.cpp", 0), ("./src//main.cpp", 0),
    ("D:\\work\\src\\net\\util.cpp", 1), ("net/../disk/util.cpp", 2), ("/home/me/gen/table.cpp", 3),
    ("out/gen/table.cpp", 4), ("/mnt/c/ci/win.cpp", 5), ("a b/ü+.cpp", 6), ("vector", 7)])
def test_a_path_is_matched_by_its_longest_suffix(daemon, asked, index):
    line = daemon.get(f"/source?file={quote(asked)}")["lines"][0]
    assert (line["line"], line["self"]["total_size"]) == (11, 2**index)
    assert daemon.get(f"/contexts?file={quote(asked)}&line=11")["totals"]["total_size"] == 2**index


def test_ambiguous_and_unknown_paths(daemon):
    for route in ("/source?", "/contexts?line=11&"):
        status, problem = daemon.ask(f"{route}file=/elsewhere/util.cpp")
        assert (status, {candidate["file"] for candidate in problem["candidates"]}) == (409, set(FILES[1:3]))
        assert daemon.ask(f"{route}file=til.cpp")[0] == daemon.ask(f"{route}file=/ci/src/")[0] == 404


def test_system_headers_are_known_by_whole_resolved_directories(daemon):
    files = {row["file"] for row in daemon.get("/top?by=file")["rows"]}
    assert files == set(FILES) - {FILES[7]}


def on_terminal(*arguments):
    reader, writer = pty.openpty()
    with open(reader, "rb", buffering=0) as terminal:
        subprocess.run([harness.MEMPROFD, "get", *arguments], stdout=writer, timeout=harness.TIMEOUT_SECONDS)
        os.write(writer, b"\0")
        text = b""
        while not text.endswith(b"\0"):
            text += terminal.read(4096)
    os.close(writer)
    return text[:-1].decode().splitlines()


def test_rankings_are_tables_on_a_terminal(tmp_path):
    main, grow = Frame(1, 2), Frame(2, 5)
    steering = "grow\x1b[2J\x9b"
    write_symbols(tmp_path / "new.symbols.json", {1: Symbol("main", "a.cpp", 10), 2: Symbol(steering, "b.cpp", 1)})
    new = Image(records_of([((grow, main), counters(3 << 20, 1500, 10**9)), ((main,), counters(1 << 20)),
                            ((), counters(5))])).write(tmp_path / "new")
    old = Image(records_of([((main,), counters(1536 << 10, 3))])).write(tmp_path / "old")
    top = on_terminal("/top?by=line", new)
    assert top[0].split() == ["self", "bytes", "total", "share", "allocs", "cold", "held~", "line"]
    assert top[1].endswith("3.0 MiB  2.0 GiB·s  grow\\x1b[2J\\xc2\\x9b  b.cpp:6")
    assert top[2:5] == ["   1.0 MiB  4.0 MiB    25%       1      0 B      0 B·s  main  a.cpp:12",
                        "       5 B      5 B    <1%       1      0 B      0 B·s  (no stack)",
                        "   4.0 MiB  4.0 MiB   100%   1,502  3.0 MiB  2.0 GiB·s  (all; 2 of 2 rows shown)"]
    diff = on_terminal("/diff?base=old", new, old)
    assert diff[2] == "   1.5 MiB  1.0 MiB  -512.0 KiB      -2         0           0  main  a.cpp:10"
    assert on_terminal("/summary", new)[0].startswith('{"profile":"new"')
    for target in ("/record/2", "/export/folded", "/export/jsonl"):
        text = "".join(on_terminal(target, new))
        assert "grow" in text and text.isprintable(), target
    assert on_terminal("/export/pprof", new) == []


def test_a_call_without_a_line_has_no_offset(tmp_path):
    records = records_of([((Frame(1, 2**32 - 10),), counters(9)), ((Frame(1, 2**32 - 2),), counters(8))])
    profile = Image(records).write(tmp_path / "app")
    assert all(line.endswith("0001  line unknown") for line in on_terminal("/top?by=line", profile)[1:3])
    write_symbols(tmp_path / "app.symbols.json", {1: Symbol("main", "a.cpp", 10)})
    assert [line.split("  main  ")[1] for line in on_terminal("/top?by=line", profile)[1:3]] == [
        "line unknown", "a.cpp:8"]


@pytest.mark.parametrize("text", ["search::Service::Load", "search::(anonymous namespace)::Service::Load",
                                  "search::Service::Load(search::TextSource&, int)"])
def test_a_name_is_found_as_it_is_printed(text):
    function = harness.get("/function/search::Service::Load", harness.EXAMPLE)
    assert "(anonymous namespace)" in function["name"] and function["total"]["contexts"] > 0
    assert harness.get(f"/summary?focus={quote(text)}", harness.EXAMPLE)["totals"] == function["total"]
    assert [row["guid"] for row in harness.get(f"/records?q={quote(text)}", harness.EXAMPLE)["records"]] == [
        function["guid"]]


def test_contexts_disagree_only_about_one_allocation(tmp_path):
    cold, warm = counters(lifetime=10**9), counters()
    one, other, library = Frame(2, 1), Frame(2, 2), 3
    write_symbols(tmp_path / "app.symbols.json", {
        1: Symbol("f", "a.cpp", 10), 2: Symbol("main", "b.cpp", 1), library: Symbol("make", "/usr/include/memory", 1)})
    profile = Image(records_of([
        ((Frame(1, 1, 5), one), cold), ((Frame(1, 1, 20), one), warm),
        ((Frame(library, 1), Frame(1, 2), one), cold), ((Frame(library, 2), Frame(1, 2), one), warm),
        ((Frame(1, 3, 0, True), one), cold), ((Frame(1, 3), other), warm),
        ((Frame(library, 1), Frame(1, 4), one), cold), ((Frame(library, 1), Frame(1, 4), other), warm),
    ])).write(tmp_path / "app")
    for target, key in (("/top?by=line", "rows"), ("/function/1", "lines"), ("/source?file=a.cpp", "lines")):
        assert {row["line"]: row["contexts_disagree"] for row in harness.get(target, profile)[key]} == {
            11: False, 12: False, 13: True, 14: True}, target


def test_by_size_says_when_a_mean_hides_other_sizes(tmp_path):
    blocks = [[16] * 20_000 + [8 << 20], [256, 1023], [255, 256, 400]]
    records = records_of(((Frame(1, i),), {**dict.fromkeys(FULL, 0), **counters(sum(sizes), len(sizes)),
                                           "min_size": min(sizes), "max_size": max(sizes)})
                         for i, sizes in enumerate(blocks))
    rows = harness.get("/summary", Image(records, schema=FULL).write(tmp_path / "full"))["by_size"]
    assert [(row["from"], row["observations"], row["spanning_observations"], row["spanning_size"])
            for row in rows if row["observations"]] == [(256, 3, 2, sum(blocks[0]) + sum(blocks[2]))]
    rows = harness.get("/summary", Image(records).write(tmp_path / "plain"))["by_size"]
    assert {row["spanning_size"] for row in rows} == {None}


@pytest.mark.parametrize("pattern, is_about_names", [
    ("main", True), ("add", True), ("^std::", True), ("v8", True), (r"\Qa.cc\E", True),
    ("0x00ab|^0x1", False), (".*", False), (r"(?i)0X\d[[:xdigit:]]", False)])
def test_a_name_pattern_without_names_is_warned_of(tmp_path, pattern, is_about_names):
    bare = shutil.copy(harness.EXAMPLE, tmp_path / "bare")
    for parameter in ("focus", "ignore", "hide"):
        warnings = harness.get(f"/top?{parameter}={quote(pattern)}", bare).get("warnings", [])
        assert [text.split(",")[0] for text in warnings] == [
            f"{parameter} cannot match a name or a file"] * is_about_names
    exported = harness.run("get", f"/export/folded?hide={quote(pattern)}", bare)
    assert ("cannot match" in exported.stderr) == is_about_names
    assert "warnings" not in harness.get(f"/top?focus={quote(pattern)}", harness.EXAMPLE)


@pytest.mark.parametrize("target, status", [("/top", 0), ("top", 0), ("/record/1", 1), ("/top?limit=x", 2)])
def test_get_prints_the_daemons_body_into_a_pipe(target, status):
    done = harness.run("get", target, harness.EXAMPLE)
    with harness.Daemon(harness.EXAMPLE) as running:
        assert (done.returncode, done.stdout) == (status, running.fetch("/" + target.lstrip("/")).body.decode())


def test_the_top_lines_of_the_example_are_its_own():
    def files(query):
        return {row["file"] for row in harness.get(f"/top?by=line&limit=10{query}", harness.EXAMPLE)["rows"]}

    assert all((harness.ROOT / file).is_file() and file.startswith("docs/example/") for file in files(""))
    assert any(file.startswith("/usr/") for file in files("&system=show"))
