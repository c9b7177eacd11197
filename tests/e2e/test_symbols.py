"""Names through the real program: the bundled example, symbols files, and a binary that g++ builds."""

import gzip
import json
import shutil
import signal
import subprocess
from urllib.parse import quote

import pytest

import harness
from harness import EXAMPLE, Daemon, get, run

TINY = harness.fixture("tiny-llvm22-v4")
TINY_SOURCE = harness.FIXTURES / "sources" / "tiny.cpp"


def function(name):
    return "/record/" + quote(name, safe="")


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


def symbols_file(path, *functions):
    path.write_text(json.dumps({"format": "memprofd-symbols", "version": 1, "functions": functions}))
    return path


@pytest.fixture(scope="module")
def example():
    with Daemon(EXAMPLE) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    """Has the functions and lines of the tiny profiles. Its columns are GCC's, so they are not the same."""
    path = tmp_path_factory.mktemp("binary") / "tiny"
    subprocess.run(["g++", "-g", "-O1", "-pthread", TINY_SOURCE, "-o", path], check=True)
    return path


@pytest.mark.parametrize("name", ["example", "example-after"])
def test_the_bundled_profiles_match_the_sources_beside_them(name):
    profile = EXAMPLE.with_name(f"{name}.memprofdata")
    assert get("/summary", profile)["symbols"]["fit"] == "ok"
    own = [record for record in get("/records?limit=10000", profile)["records"] if record["file"].startswith("docs/")]
    assert len(own) > 15
    for record in own:
        line = (harness.ROOT / record["file"]).read_text().splitlines()[record["line"] - 1]
        assert record["short_name"].split("::")[-1] in line


def test_frames_have_the_line_of_their_call(example):
    source = EXAMPLE.with_name("index.cpp")
    record = example.get(function("search::Index::Add"))
    assert record["symbol"] == "_ZN6search5Index3AddERKNS_8DocumentE"
    assert (record["file"], record["line"]) == ("docs/example/index.cpp", line_of(source, "Index::Add("))
    frames = [frame for site in record["call_sites"] for frame in site["frames"]]
    lines = {frame["line"] for frame in frames if frame["guid"] == record["guid"]}
    assert {line_of(source, "original.Reserve"), line_of(source, "AddField(id, document.body")} <= lines


def test_every_name_that_is_given_out_leads_back_to_its_function(example):
    for record in example.rows("/records", "records"):
        assert example.get(function(record["symbol"]) + "?limit=1")["guid"] == record["guid"]
        for name in record["name"], record["short_name"]:
            status, body = example.ask(function(name) + "?limit=1")
            assert status in (200, 409), body
            assert record["guid"] in [found["guid"] for found in body.get("candidates", [body])]


def test_overloads_are_ambiguous_and_a_near_miss_gets_suggestions(example):
    status, problem = example.ask(function("std::vector::push_back"))
    assert (status, problem["code"]) == (409, "ambiguous_name")
    assert len(problem["candidates"]) > 1 and all("push_back" in one["name"] for one in problem["candidates"])
    status, problem = example.ask(function("search::Index::Serach"))
    assert status == 404 and problem["suggestions"][0]["name"].startswith("search::Index::Search(")


def test_a_word_does_not_match_the_digits_of_a_named_function(example):
    assert example.get("/record/main")["guid"].startswith("0xdb95")
    assert example.get("/top?focus=^.xdb")["count"] == 0 < example.get("/top?focus=db95")["count"]


def test_records_are_searched_by_name(example):
    found = {record["short_name"] for record in example.rows("/records?q=INDEX::add&limit=1", "records")}
    assert found == {"search::Index::Add", "search::Index::AddField"}


def test_the_likeliest_match_can_come_first(example):
    names = [record["short_name"] for record in example.rows("/records?q=add&sort=match&limit=3", "records")]
    assert names[0] == "search::Index::Add"
    assert sorted(names) == sorted(record["short_name"] for record in example.rows("/records?q=add", "records"))


def test_a_stamp_changes_with_the_symbols_but_not_with_opening(tmp_path):
    def stamp():
        return daemon.get("/profiles")["profiles"][0]["stamp"]

    (tmp_path / "a.memprofdata").write_bytes(harness.EXAMPLE.read_bytes())
    with harness.Daemon(tmp_path) as daemon:
        first = stamp()
        daemon.get("/summary")
        assert stamp() == first
        (tmp_path / "a.symbols.json").write_bytes(harness.EXAMPLE.with_suffix(".symbols.json").read_bytes())
        harness.eventually(lambda: stamp() != first)
        second = stamp()
        daemon.process.send_signal(signal.SIGHUP)  # It may find debug files that were not there.
        harness.eventually(lambda: stamp() != second)


def test_the_source_map_moves_paths():
    assert get("/record/main", EXAMPLE, "--source-map", "docs/example=/work")["file"] == "/work/main.cpp"
    assert run("get", "/summary", EXAMPLE, "--source-map", "nonsense").returncode == 2


def test_unknown_and_ambiguous_functions_are_not_guessed(tmp_path):
    twice = [{"file": "a.cpp", "line": 1}, {"file": "b.cpp", "line": 2}]
    symbols = symbols_file(tmp_path / "s.json", {"symbol": "main", "name": 'ma"in\n', "definitions": twice})
    record = get("/record/main", TINY, "--symbols", symbols)
    assert (record["name"], record["file"], record["line"], record["definitions"]) == ('ma"in\n', None, None, twice)
    assert get("/record/_Z11make_bufferm", TINY, "--symbols", symbols)["name"] is None
    report = get("/symbols", TINY, "--symbols", symbols)
    assert (report["fit"], report["unresolved_count"]) == ("mismatch", 10)


def test_a_symbols_file_is_written_beside_the_profile_and_gives_the_same_answers(binary, tmp_path):
    profile = shutil.copy(TINY, tmp_path / "app.memprofdata")
    done = run("symbols", profile, "--binary", binary)
    assert done.returncode == 0 and "app.symbols.json" in done.stderr and "fit is" in done.stderr
    assert get(function("outer_inlined"), profile)["line"] == line_of(TINY_SOURCE, "char* outer_inlined")
    for target in "/summary", "/symbols", "/records", "/contexts", "/top?by=line":
        assert get(target, profile) == get(target, profile, "--binary", binary)


def test_the_symbols_command_loses_no_file(binary, tmp_path):
    profile = shutil.copy(EXAMPLE, tmp_path / "app.memprofdata")
    earlier = symbols_file(tmp_path / "app.symbols.json")
    before = [path.read_bytes() for path in (profile, binary, earlier)]
    assert run("symbols", profile).returncode == 2
    assert run("symbols", profile, "--binary", binary, "-o", profile).returncode == 2
    assert run("symbols", profile, "--binary", binary, "-o", binary).returncode == 2
    done = run("symbols", profile, "--binary", binary)
    assert done.returncode == 1 and "does not fit" in done.stderr
    assert [path.read_bytes() for path in (profile, binary, earlier)] == before


@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["get", "/summary"]])
def test_a_bad_binary_or_symbols_file_is_one_clear_line(command, binary, tmp_path):
    cases = [
        ("--binary", b"text", "not an ELF file"),
        ("--binary", binary.read_bytes()[:5000], "cut short"),
        ("--symbols", b'{"format":"memprofd-symbols","version":1,"functions":[{"sym', "cut short"),
        ("--symbols", b'{"format":"memprofd-symbols","version":9}', "version 9"),
    ]
    for flag, contents, words in cases:
        (tmp_path / "bad").write_bytes(contents)
        done = run(*command, TINY, flag, tmp_path / "bad")
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
        assert words in done.stderr and str(tmp_path / "bad") in done.stderr


def test_long_lists_in_a_symbols_file_cost_neither_memory_nor_quadratic_time(tmp_path):
    start = b'{"format":"memprofd-symbols","version":1,"functions":[{"symbol":"main","more":['
    (tmp_path / "rows").write_bytes(start + b'{"a":1},' * 200_000 + b'0]}],"more":[' + b"{}," * 200_000 + b"0]}")
    assert get("/summary", TINY, "--symbols", tmp_path / "rows")["symbols"]["resolved"] == 1
    (tmp_path / "packed").write_bytes(gzip.compress(start) + gzip.compress(b"0," * (5 << 20)) * 200)
    done = run("get", "/summary", TINY, "--symbols", tmp_path / "packed", env={"TMPDIR": tmp_path})
    assert done.returncode == 1 and "unpacks to more than" in done.stderr


def test_a_rewritten_dwo_file_is_survived(tmp_path):
    subprocess.run(["g++", "-g", "-gsplit-dwarf", "-pthread", TINY_SOURCE, "-o", "app"], check=True, cwd=tmp_path)
    dwo = next(tmp_path.glob("*.dwo"))
    saved = dwo.read_bytes()
    with Daemon(TINY, "--binary", tmp_path / "app") as daemon:
        expected = daemon.get("/summary")["symbols"]
        for step in range(40):
            daemon.process.send_signal(signal.SIGHUP)
            for _ in range(step % 20):  # Each rewrite meets another stage of the reload.
                daemon.fetch("/healthz")
            dwo.write_bytes(saved)
        daemon.process.send_signal(signal.SIGHUP)
        harness.eventually(lambda: daemon.ask("/summary")[1].get("symbols") == expected)


def test_a_binary_is_read_once_for_all_profiles(binary, tmp_path):
    """Its debug file goes away, so a second reading would show."""
    subprocess.run(["objcopy", "--only-keep-debug", binary, tmp_path / "debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=debug", binary, "app"], check=True, cwd=tmp_path)
    for name in "abc":
        shutil.copy(TINY, tmp_path / f"{name}.memprofdata")
    with Daemon(tmp_path, "--binary", tmp_path / "app") as daemon:
        first = daemon.get("/summary?profile=a")["symbols"]
        assert first == get("/summary", TINY, "--binary", binary)["symbols"]
        (tmp_path / "debug").unlink()
        assert [daemon.get(f"/summary?profile={name}")["symbols"] for name in "bc"] == [first, first]
        daemon.process.send_signal(signal.SIGHUP)
        harness.eventually(lambda: daemon.get("/summary?profile=b")["symbols"]["resolved"] < first["resolved"])
