"""Diffs across an edit. The tests make the edit, so they know which line became which."""

import re
from random import Random

import pytest

import harness
from builds import Function, Line, write_build
from profiles import Frame, Image, Symbol, counters, guid_of, hexed, records_of, write_symbols


@pytest.fixture
def compare(tmp_path):
    def answer(old, new, target="/diff?by=line&limit=10000", old_names=True, new_names=True, calls=True):
        for stale in tmp_path.iterdir():
            stale.unlink()
        return harness.get(f"{target}&base=old", write_build(tmp_path / "new.memprofdata", new, new_names, calls),
                           write_build(tmp_path / "old.memprofdata", old, old_names, calls))
    return answer


def changes(answer, *members):
    return [(row["delta"]["total_size"], *(row[name] for name in members))
            for row in answer["rows"] if row["delta"]["total_size"]]


def main(*lines, start=10):
    return [Function("main", lines, start)]


ALIKE = [Line("malloc", 100_000), Line("malloc", 2000), Line("malloc", 30)]


@pytest.mark.parametrize("calls", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_comments_and_indentation_change_nothing_and_one_removal_gives_one_row(compare, seed, calls):
    random = Random(seed)
    old = [Line(random.choice(["malloc", "malloc", "grow", "log"]), size, random.choice([3, 3, 10]))
           for size in random.sample(range(1, 1000), 30)]
    new, indent = [], random.choice([0, 2])
    for line in old:
        new += [None] * random.choice([0, 0, 1, 3]) + [line._replace(column=line.column + indent)]
    start = random.randint(1, 50)
    rows = compare(main(*old), main(*new, start=start), calls=calls)["rows"]
    assert {(row["base_line"], row["line"], row["delta"]["total_size"], row["unsure"]) for row in rows} == {
        (11 + i, start + 1 + [one and one.size for one in new].index(line.size), 0, False)
        for i, line in enumerate(old)}
    if not indent:
        gone = random.choice(old)
        new.remove(gone)
        assert changes(compare(main(*old), main(*new), calls=calls), "line", "removed") == [
            (-gone.size, 11 + old.index(gone), True)]


def test_a_new_line_has_no_base_and_is_unsure_only_among_its_like(compare):
    members = ("line", "base_line", "unsure")
    assert changes(compare(main(*ALIKE), main(Line("calloc", 7), *ALIKE)), *members) == [(7, 11, None, False)]
    assert changes(compare(main(*ALIKE), main(Line("malloc", 7), *ALIKE)), *members) == [(7, 11, None, True)]


def test_a_line_that_calls_something_else_is_an_unsure_match(compare):
    old, new = main(Line("open"), Line("malloc", 9), Line("close")), main(None, Line("open"), Line("calloc", 5))
    assert changes(compare(old, new), "line", "base_line", "unsure") == [(-4, 13, 12, True)]


def test_swapped_statements_are_followed(compare):
    first, second = Line("load", 100), Line("parse", 7)
    rows = compare(main(first, second), main(second, first))["rows"]
    assert {(row["base_line"], row["line"], row["delta"]["total_size"]) for row in rows} == {(11, 12, 0), (12, 11, 0)}


def test_two_workloads_of_one_build_keep_their_lines(compare):
    old, new = main(Line("malloc", 8), Line("malloc")), main(Line("malloc"), Line("malloc", 8))
    for names in ({}, {"old_names": False}, {"old_names": False, "new_names": False}):
        assert changes(compare(old, new, **names), "line_offset", "removed", "unsure") == [
            (-8, 1, False, False), (8, 2, False, False)]


def test_a_base_without_names_is_laid_over_the_new_code(compare):
    rows = compare(main(*ALIKE), main(None, *ALIKE), old_names=False)["rows"]
    assert [(row["base_line_offset"], row["line"], row["delta"]["total_size"], row["unsure"]) for row in rows] == [
        (1, 12, 0, True), (2, 13, 0, True), (3, 14, 0, True)]


def test_a_row_has_the_new_place_also_when_only_the_base_has_names(compare):
    rows = compare(main(*ALIKE), main(None, *ALIKE), new_names=False)["rows"]
    assert [(row["short_name"], row["base_line_offset"], row["line_offset"], row["line"]) for row in rows] == [
        ("main", 1, 2, 12), ("main", 2, 3, 13), ("main", 3, 4, 14)]


def test_a_very_long_function(compare):
    old = [Line(f"step{i // 2}" if i % 5 else f"only{i}", i + 1) for i in range(3000)]
    answer = compare(main(*old), main(*[None] * 50, *old[:100], *old[105:]))
    assert sorted(changes(answer, "removed")) == [(-size, True) for size in range(105, 100, -1)]


@pytest.mark.parametrize("pattern, size", [("focus=main", 102_030), ("ignore=other", 102_030), ("hide=other", 102_035)])
@pytest.mark.parametrize("unnamed", ["old_names", "new_names"])
def test_patterns_see_the_names_of_either_side(compare, pattern, size, unnamed):
    build = [*main(*ALIKE), Function("other", [Line("malloc", 5)])]
    answer = compare(build, build, f"/diff?{pattern}", **{unnamed: False})
    assert changes(answer) == [] and answer["totals"]["base"]["total_size"] == size


@pytest.mark.parametrize("old, new", [
    ("Load[abi:ne180100]", "Load[abi:ne190107]"), ("Load", "Load[abi:cxx11]"),
    ("fill.__uniq.123", "fill.__uniq.98765"), ("Fill(int) [clone .__uniq.123]", "Fill(int) [clone .__uniq.45]")])
def test_a_tag_or_suffix_does_not_make_another_function(compare, old, new):
    builds = [Function(old, ALIKE)], [Function(new, ALIKE)]
    row, = compare(*builds, "/diff?by=function")["rows"]
    assert (row["base_guid"], row["guid"], row["unsure"]) == (hexed(guid_of(old)), hexed(guid_of(new)), False)
    assert row["delta"]["total_size"] == 0
    assert len(compare(builds[0], [Function(new, ALIKE, file="/src/other.cpp")], "/diff?by=function")["rows"]) == 2


@pytest.mark.parametrize("lambda_name", ["main::$_%d", "main::{lambda()#%d}"])
def test_lambdas_and_their_templates_are_followed_when_one_takes_anothers_number(compare, lambda_name):
    def build(*sizes):
        functions = main(*(Line(f"run{size}", 1) for size in sizes))
        for number, size in enumerate(sizes, 9):
            name = lambda_name % number
            functions += [Function(f"{name}::operator()", [Line("malloc", size, column=size)], 2 * number),
                          Function(f"run<{name}>", [Line("malloc", 1000 * size)], 1, "/src/run.h")]
        return functions

    old, new = build(20, 30), build(7, 20, 30)
    assert changes(compare(old, new, "/diff?by=function"), "base_guid") == [
        (7000, None), (7, None), (1, hexed(guid_of("main")))]
    assert changes(compare(new, old, "/diff?by=function"), "removed") == [(-7000, True), (-7, True), (-1, False)]
    assert compare(old, new, "/diff?ignore=run<.*9")["totals"]["delta"]["total_size"] == 8
    nodes = compare(new, old, "/flame?format=tree")["root"]["children"]
    assert sorted((node["base"]["value"], node["value"]) for node in nodes) == [
        (3, 2), (7, 0), (20, 20), (30, 30), (7000, 0), (20_000, 20_000), (30_000, 30_000)]


def test_two_lambdas_of_one_build_stay_apart(compare):
    def workload(number):
        return [*main(*ALIKE), Function(f"main::$_{number}::operator()", [Line("malloc", 8)], 20 + number)]

    assert sorted(changes(compare(workload(0), workload(1), "/diff?by=function"))) == [(-8,), (8,)]


def test_a_call_without_a_line_moves_with_its_function(tmp_path):
    paths = []
    for name, start in (("new", 30), ("old", 10)):
        write_symbols(tmp_path / f"{name}.symbols.json", {1: Symbol("main", "/src/app.cpp", start)})
        records = records_of([((Frame(1, 2**32 - start),), counters())])
        paths.append(Image(records).write(tmp_path / f"{name}.memprofdata"))
    assert [row["delta"]["total_size"] for row in harness.get("/diff?by=line&base=old", *paths)["rows"]] == [0]


def test_files_are_followed_into_another_checkout(compare):
    def build(root, size):
        return [Function("f", [Line("malloc", size)], file=f"{root}/a/util.c"),
                Function("g", [Line("malloc", 70)], file=f"{root}/b/util.c")]

    rows = compare(build("/one", 100), build("/two", 130), "/diff?by=file")["rows"]
    assert [(row["file"], row["delta"]["total_size"]) for row in rows] == [("/two/a/util.c", 30), ("/two/b/util.c", 0)]


@pytest.mark.parametrize("old_calls, new_types, deltas", [
    ("int", ["long"], [(5, True)]), ("int", ["long", "char"], [(-700, False), (705, False), (705, False)]),
    ("long", ["long"], [(-700, False), (705, False)])])
def test_an_edited_signature_is_matched_unless_it_may_be_an_overload(tmp_path, old_calls, new_types, deltas):
    def build(name, types, called, size, start):
        overloads = [Function(f"parse<{each}>", [Line("malloc", size)], start + 10) for each in types]
        path = write_build(tmp_path / f"{name}.memprofdata",
                           main(Line("malloc", 1), Line(f"parse<{called}>"), start=start) + overloads)
        symbols = path.with_suffix(".symbols.json")
        symbols.write_text(re.sub(r"parse<(\w+)>\(\)", r"parse(\1)", symbols.read_text()))
        return path

    files = build("new", new_types, "long", 705, 11), build("old", ["int"], old_calls, 700, 10)
    for by in ("function", "line"):
        assert sorted(changes(harness.get(f"/diff?base=old&by={by}", *files), "unsure")) == deltas


def test_a_zoom_does_not_add_up_two_lambdas_that_had_one_number(tmp_path):
    def side(name, lambdas):
        symbols = {20 + number: Symbol(f"main::$_{number}::operator()", "m.cpp", line, [(1, at) for at in columns])
                   for number, (line, columns, _) in enumerate(lambdas)}
        symbols[1] = Symbol("main", "m.cpp", len(lambdas), [(1, 1)])
        write_symbols(tmp_path / f"{name}.symbols.json", symbols)
        contexts = [((Frame(20 + number, 1, columns[0]), Frame(1, 1, 1)), counters(size))
                    for number, (_, columns, size) in enumerate(lambdas)]
        return Image(records_of(contexts)).write(tmp_path / f"{name}.memprofdata")

    files = side("new", [(6, [7, 9], 50)]), side("old", [(5, [3], 1000), (9, [7, 9], 50)])
    root = harness.get("/flame?base=old&zoom=1,20", *files)["root"]
    assert (root["value"], root["base"]["value"]) == (50, 50)
    assert harness.get("/flame?base=old&zoom=1,main::$_1::operator()", *files)["zoom"][1]["guid"] == hexed(21)
