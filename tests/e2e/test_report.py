"""`memprofd report`: what the file holds, its size, and the page in Chromium."""

import json
import re
from random import Random

import pytest

import browser
import harness
import model
from builds import Function, Line, write_build
from profiles import Frame, Image, Symbol, counters, hexed, records_of, write_symbols

HOSTILE = "</script><!--<script><img src=x onerror=alert(1)>\"'&{}"
MAIN, PARSE, GROW = 1, 2, 3


def program(path, parse=3072, grow=1024, suffix="", line_end="\n"):
    """parse holds one block for a second, and grow makes a thousand temporaries."""
    source = path.parent / "src" / "app.cpp"
    source.parent.mkdir(exist_ok=True)
    source.write_bytes("".join(f"code {n}{suffix}{line_end}" for n in range(1, 61)).encode())
    write_symbols(path.with_suffix(".symbols.json"), {
        guid: Symbol(name + suffix, str(source), 10 * guid) for guid, name in enumerate(["main", "parse", "grow"], 1)})
    return Image(records_of([((Frame(PARSE, 1), Frame(MAIN, 1)), counters(parse, 1, 1000)),
                             ((Frame(GROW, 1), Frame(MAIN, 2)), counters(grow, 1000))])).write(
                                 path.with_suffix(".memprofdata"))


def wide(path, functions):
    return Image(records_of([((Frame(guid),), counters()) for guid in range(1, functions + 1)])).write(path)


def report(output, *arguments):
    """The data of the page."""
    done = harness.run("report", *arguments, "-o", output, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(re.search(r'id="data">([^<]*)</script>\n</html>\n$', output.read_text())[1])


def test_its_figures_agree_with_the_model(tmp_path):
    side = model.Model(model.random_records(Random(1), range(1, 8), 100))
    data = report(tmp_path / "r.html", Image(side.records).write(tmp_path / "a.memprofdata"))
    contexts = side.contexts({})

    def paths(node, path=()):
        yield path, node[2][0]
        for child in node[1]:
            yield from paths(child, (*path, data["functions"][child[0]]["guid"]))

    assert set(data["measures"]) == {"total_size", "alloc_count", "cold_size", "byte_seconds"}
    for metric, measure in data["measures"].items():
        assert data["totals"][metric] == model.totals(contexts)[metric]
        lines = model.self_and_total(contexts, side.place_of("line"))
        assert {(row["guid"], row["line_offset"]): row["self"][metric] for row in measure["rows"]} == {
            place: line["self"][metric] for place, line in lines.items() if line["self"][metric]}
        tree = {tuple(map(hexed, path)): model.totals(below)[metric]
                for path, below in model.call_tree(contexts, False).items()}
        assert dict(paths(measure["flame"])) == {path: value for path, value in tree.items() if value}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_it_holds_only_the_source_that_it_shows(tmp_path, line_end):
    profile = program(tmp_path / "app", line_end=line_end)
    source, = report(tmp_path / "r.html", profile, "--source-root", tmp_path / "src")["sources"]
    assert source["code"] == {str(n): f"code {n}" for n in [*range(18, 25), *range(28, 35)]}
    assert "code 40" not in (tmp_path / "r.html").read_text()


def test_it_holds_no_source_from_outside_the_root(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for flags in ([], ["--source-root", tmp_path / "elsewhere"]):
        done = harness.run("report", program(tmp_path / "app"), "-o", "-", *flags)
        assert done.stdout.startswith("<!doctype html>") and "code 21" not in done.stdout
        assert ("no source file was found" in done.stderr) == bool(flags)


def test_long_names_make_it_hold_less(tmp_path):
    profile = wide(tmp_path / "a.memprofdata", 900)
    write_symbols(tmp_path / "a.symbols.json", {guid: Symbol(f"{guid}{'<' * 990}{'é' * 9}") for guid in range(1, 901)})
    data = report(tmp_path / "r.html", profile)
    assert (tmp_path / "r.html").stat().st_size < 5_000_000
    assert all(re.fullmatch(r"\d+<+é+…", function["name"]) for function in data["functions"][1:])
    _, children, (value, _, pruned, *_) = data["measures"]["total_size"]["flame"]
    assert 0 < pruned == value - 8 * len(children) and value == 8 * 900


def test_a_shorter_report_has_the_largest_rows_and_only_their_source(tmp_path):
    source = tmp_path / "app.cpp"
    source.write_text(f"{'<' * 900}\n" * 1500)
    # For each of three metrics, 50 functions are the largest. Function N starts on line 10 N.
    figures = [counters(10**6 + n) for n in range(50)] + [counters(8, 10**6 + n) for n in range(50)] + [
        counters(1000 + n, 1, 10**9) for n in range(50)]
    Image(records_of(((Frame(guid),), info) for guid, info in enumerate(figures, 1))).write(tmp_path / "a.memprofdata")
    write_symbols(tmp_path / "a.symbols.json", {guid: Symbol("f", str(source), 10 * guid) for guid in range(1, 151)})
    data = report(tmp_path / "r.html", tmp_path / "a.memprofdata", "--source-root", tmp_path)
    largest = data["measures"]["total_size"]
    assert [row["line"] for row in largest["rows"]] == list(range(500, 250, -10)) and largest["has_more"]
    listed = {row["line"] for rows in (data["findings"], *(one["rows"] for one in data["measures"].values()))
              for row in rows}
    excerpt, = data["sources"]
    assert set(map(int, excerpt["code"])) == {line + by for line in listed for by in range(-3, 4) if line + by <= 1500}
    assert {row["line"] for row in excerpt["lines"]} == listed


def test_a_failure_replaces_nothing(tmp_path):
    new, old = program(tmp_path / "new"), program(tmp_path / "old")
    (tmp_path / "report.html").write_text("the last one")
    files = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    for flags, status, words in [(["--base", old, "-o", old], 2, "would replace the input"),
                                 (["-o", "new.symbols.json"], 2, "would replace the input"),
                                 (["--base", "absent"], 1, "absent"), (["-o", "absent/r.html"], 1, "absent/r.html"),
                                 (["--base", tmp_path], 2, "is a directory")]:
        done = harness.run("report", new, *flags, cwd=tmp_path)
        assert done.returncode == status and words in done.stderr, done.stderr
    assert files == {path: path.read_bytes() for path in tmp_path.glob("*.*")}


@pytest.mark.browser
def test_chromium_opens_it_from_disk(tmp_path):
    report(tmp_path / "plain.html", program(tmp_path / "new"))
    report(tmp_path / "compared.html", tmp_path / "new.memprofdata", "--base", program(tmp_path / "old", 512, 1024),
           "--base-scale", 2, "--source-root", tmp_path)
    new, old = (program(tmp_path / "new", suffix=HOSTILE + "x" * 2000),
                program(tmp_path / "old", 1, suffix=HOSTILE + "x" * 2000))
    report(tmp_path / "hostile.html", new, "--base", old, "--source-root", tmp_path)
    report(tmp_path / "many.html", wide(tmp_path / "many.memprofdata", 7000))
    (tmp_path / "before").mkdir()
    report(tmp_path / "one-name.html", new, "--base", program(tmp_path / "before/new"))
    users = [((Frame(1), Frame(guid)), counters(200 * 10**guid, 200, 9000)) for guid in (3, 4, 5)]
    instances = [((Frame(guid),), counters(guid)) for guid in (6, 7)]
    wrapped = Image(records_of(users + instances)).write(tmp_path / "wrapped.memprofdata")
    names = {1: "try_malloc", 3: "Keys", 4: "Values", 5: "Table", 6: "Take<char>", 7: "Take<int>"}
    write_symbols(tmp_path / "wrapped.symbols.json", {guid: Symbol(name) for guid, name in names.items()})
    report(tmp_path / "wrapped.html", wrapped)
    for name in ["yaml-empty-v4", "yaml-schema-none-v4", "yaml-extremes-v4", "yaml-empty-stack-v4",
                 "yaml-schema-no-density-v3"]:
        report(tmp_path / f"{name}.html", harness.fixture(name), "--base", harness.fixture("yaml-schema-none-v4"))
    browser.run("report", directory=tmp_path, hostile=HOSTILE)


def test_the_reader_gets_the_warnings_of_both_sides(tmp_path):
    made_up = tmp_path / "hints.memprofdata"
    assert harness.run("merge", harness.EXAMPLE, "--for-compiler", "-o", made_up).returncode == 0
    for arguments in ([made_up], [harness.EXAMPLE, "--base", made_up]):
        warning, *more = report(tmp_path / "r.html", *arguments)["warnings"]
        assert "'hints' is for the compiler" in warning
        assert ["'hints' has no symbols" in each for each in more] == [True] * ("--base" in arguments)


def test_a_function_that_only_the_base_has_gets_none_of_todays_source(tmp_path):
    source = tmp_path / "app.cpp"
    source.write_text("today\n" * 60)
    kept, gone = (Function(name, [Line("malloc", 9)], line, str(source)) for name, line in (("kept", 10), ("gone", 40)))
    data = report(tmp_path / "r.html", write_build(tmp_path / "new.memprofdata", [kept]), "--source-root", tmp_path,
                  "--base", write_build(tmp_path / "old.memprofdata", [kept, gone]))
    row, = data["measures"]["total_size"]["change"]["rows"]
    assert row["line"] == 41 and "source" not in row
    assert set(data["sources"][0]["code"]) == {str(line) for line in range(8, 15)}


def test_two_files_of_one_name_are_shown_by_their_paths(tmp_path):
    for folder in ("monday", "friday"):
        (tmp_path / folder).mkdir()
    old, new = program(tmp_path / "monday/app"), program(tmp_path / "friday/app")
    data = report(tmp_path / "r.html", new, "--base", old)
    assert (data["base"]["name"], data["profile"]) == (str(old), str(new))
