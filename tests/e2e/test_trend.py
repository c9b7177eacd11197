"""`/trend` agrees with the naive model, follows edits, and reads a profile once."""

import os
import shutil
from random import Random
from urllib.parse import urlencode

import pytest

import harness
import model
from builds import Function, Line, write_build
from documented import checked
from profiles import Frame, Image, counters, hexed, records_of
from series import DAY, Nights, at_time


def write(path, sizes, night):
    return at_time(Image(records_of([((Frame(guid),), counters(size)) for guid, size in sizes.items()])).write(path),
                   night * DAY)


def sizes_of(answer):
    return [(point["profile"], point["totals"] and point["totals"]["total_size"]) for point in answer["points"]]


@pytest.mark.parametrize("seed", range(9))
def test_points_and_rows_agree_with_the_model(tmp_path, seed):
    nights = Nights(seed, tmp_path)
    with harness.Daemon(tmp_path) as daemon:
        for lens in nights.lenses():
            kept = {name: one.contexts(lens) for name, one in nights.models.items()}
            points = daemon.get(f"/trend?{urlencode(lens)}")["points"]
            assert [(point["profile"], point["totals"]) for point in points] == [
                (name, nights.with_nulls(name, model.totals(contexts))) for name, contexts in kept.items()]

            by = nights.random.choice(["function", "line", "file"][:3 if nights.has_names else 2])
            scope = nights.random.choice(["self", "total"])
            places = [{place: figures[scope] for place, figures in
                       model.self_and_total(contexts, nights.models[name].place_of(by)).items()
                       if figures[scope]["contexts"]} for name, contexts in kept.items()]
            for metric in nights.random.sample(sorted(set(model.METRICS) - set(model.lacking_metrics(()))), 2):
                query = urlencode(dict(lens, by=by, scope=scope, metric=metric, limit=7))
                rows = daemon.rows(f"/trend?{query}", "rows")
                found = {row["file"] if by == "file" else (row["guid"], row.get("line_offset")): row["values"]
                         for row in rows}
                assert len(found) == len(rows)
                assert found == {place: [night.get(place, {metric: 0})[metric] for night in places]
                                 for some in places for place in some}
                weights = [(abs(values[-1] - values[0]), max(values) - min(values)) for values in found.values()]
                assert weights == sorted(weights, reverse=True)
                assert all(row["change"] == max(-2**63, min(2**63 - 1, row["values"][-1] - row["values"][0]))
                           for row in rows)


@pytest.mark.parametrize("seed", range(4))
def test_a_line_is_followed_through_many_edits(tmp_path, seed):
    """Each line has a callee of its own, and its sizes tell which it is."""
    random = Random(seed)
    code, expected = [f"callee_{i}" for i in range(8)], {}
    for night in range(6):
        for _ in range(3):
            code.insert(random.randrange(len(code) + 1), None)
        if night == 3:
            gone = code.pop(code.index("callee_4"))
            code.append("callee_9")
        lines = [callee and Line(callee, 1000 * int(callee[-1]) + night + 1) for callee in code]
        start = random.randint(1, 50)
        at_time(write_build(tmp_path / f"{night}.memprofdata", [Function("main", lines, start)]), night * DAY)
        for offset, line in enumerate(lines, 1):
            if line:
                row = expected.setdefault(line.callee, {"values": [0] * 6})
                row["values"][night] = line.size
                row.update(line=start + offset, last_profile=str(night), removed=False)
    expected[gone]["removed"] = True
    rows = harness.get("/trend?by=line", tmp_path)["rows"]
    assert sorted(({key: row[key] for key in expected[gone]} for row in rows), key=lambda row: row["values"]) == sorted(
        expected.values(), key=lambda row: row["values"])


def test_a_line_that_was_away_during_an_edit_is_unsure(tmp_path):
    other = Function("other", [Line("malloc", 1)], 90)
    for night, functions in enumerate([[Function("main", [Line("a", 50), Line("b", 60)]), other], [other],
                                       [Function("main", [None, Line("a", 50), Line("b", 60)]), other]]):
        at_time(write_build(tmp_path / f"{night}.memprofdata", functions), night * DAY)
    rows = harness.get("/trend?by=line", tmp_path)["rows"]
    assert [row["unsure"] for row in rows if row["values"] in ([60, 0, 50], [1, 1, 1])] == [True, False]


def test_renumbered_lambdas_and_a_second_checkout_keep_their_rows(tmp_path):
    for night in range(3):
        functions = [Function(f"main::$_{night}::operator()", [Line("malloc", 10 + night)], 20 + night,
                              f"/build-{night}/app.cpp"),
                     Function("main", [None] * night + [Line("run", 5)], 10, f"/build-{night}/app.cpp")]
        at_time(write_build(tmp_path / f"{night}.memprofdata", functions), night * DAY)
    assert [row["values"] for row in harness.get("/trend?by=function", tmp_path)["rows"]] == [[10, 11, 12], [5, 5, 5]]
    assert [(row["file"], row["values"]) for row in harness.get("/trend?by=file", tmp_path)["rows"]] == [
        ("/build-2/app.cpp", [15, 16, 17])]


def test_a_bad_profile_is_a_gap_with_its_reason(tmp_path):
    write(tmp_path / "a.memprofdata", {1: 10}, 1)
    (tmp_path / "b.memprofdata").write_text("no profile")
    at_time(tmp_path / "b.memprofdata", 2 * DAY)
    write(tmp_path / "c.memprofdata", {1: 25, 2: 1}, 3)
    harness.run("merge", harness.EXAMPLE, "--for-compiler", "-o", tmp_path / "d.memprofdata", check=True)
    with harness.Daemon(tmp_path) as daemon:
        assert checked(daemon, "/trend?by=function").status == 200
        answer = daemon.get("/trend?by=function")
        assert sizes_of(answer) == [("a", 10), ("b", None), ("c", 26), ("d", None)]
        assert "b.memprofdata" in answer["points"][1]["problem"] and "compiler" in answer["points"][3]["problem"]
        assert "'b' and 1 more" in answer["warnings"][0] and answer["points"][1]["problem"] in answer["warnings"][0]
        assert [(row["guid"], row["change"], row["values"]) for row in answer["rows"]] == [
            (hexed(1), 15, [10, None, 25, None]), (hexed(2), 1, [0, None, 1, None])]
        assert daemon.get("/trend?profiles=b&by=line")["rows"] == []


def test_profiles_without_names_do_not_pass_for_those_with(tmp_path):
    for night in range(3):
        at_time(write_build(tmp_path / f"{night}.memprofdata", [Function("main", [Line("malloc", 7 + night)])],
                            names=night != 1), night * DAY)
    hidden, shown = (harness.get(f"/trend?by=function{more}", tmp_path) for more in ("", "&system=show"))
    assert (hidden["rows"][0]["values"], shown["rows"][0]["values"]) == ([7, None, 9], [7, 8, 9])
    assert "'1': no names" in hidden["warnings"][0] and "'1': no names" in shown["warnings"][0]
    assert sizes_of(harness.get("/trend?focus=main", tmp_path)) == [("0", 7), ("1", None), ("2", 9)]


def test_order_pattern_and_last(tmp_path):
    for name, night in (("run-10", 1), ("run-9", 2), ("other", 3), ("run-100", 4)):
        write(tmp_path / f"{name}.memprofdata", {1: night}, night)
    with harness.Daemon(tmp_path) as daemon:
        def names(query):
            return [point["profile"] for point in daemon.get(f"/trend?{query}")["points"]]

        assert names("") == ["run-10", "run-9", "other", "run-100"]
        assert names("profiles=run-*&order=name") == ["run-9", "run-10", "run-100"]
        assert names("profiles=run-*&last=2") == ["run-9", "run-100"]
        for query, status, words in (("profiles=../*", 404, "no profile's name"), ("by=file", 400, "needs symbols"),
                                     ("by=line&metric=access_count", 400, "lacks"), ("focus=main", 400, "symbols"),
                                     ("last=10001", 400, "10000"), ("profile=other", 400, "profiles")):
            code, problem = daemon.ask(f"/trend?{query}")
            assert code == status and words in problem["detail"], query


def test_only_new_and_changed_files_are_read_again(tmp_path):
    def build(night, size):
        functions = [Function("main", [Line("malloc", size)])]
        at_time(write_build(tmp_path / f"n{night}.memprofdata", functions), night * DAY)

    for night in range(6):
        build(night, 100 + night)
    with harness.Daemon(tmp_path) as daemon:
        def values():
            return daemon.get("/trend?by=line")["rows"][0]["values"]

        def readings():
            """The log has a line on the symbols for each."""
            return [daemon.log().count(f" n{night}: ") for night in range(3)]

        harness.await_age(tmp_path, 0.05)  # A file that has just been written is read again.
        assert values() == values() == [100, 101, 102, 103, 104, 105]
        harness.eventually(lambda: all(readings()))
        before = readings()
        assert {row["state"] for row in daemon.get("/profiles")["profiles"][:5]} == {"closed"}
        os.link(tmp_path / "n0.memprofdata", tmp_path / "backup")
        build(6, 1)
        harness.eventually(lambda: values() == [100, 101, 102, 103, 104, 105, 1])
        build(4, 444)
        assert values() == [100, 101, 102, 103, 444, 105, 1]
        assert daemon.get("/trend?by=line&metric=alloc_count")["rows"][0]["values"] == [1] * 7
        assert readings() == before


def test_a_page_of_another_series_is_refused(tmp_path):
    first = write(tmp_path / "a.memprofdata", {1: 1, 2: 2}, 1)
    with harness.Daemon(tmp_path) as daemon:
        second_page = daemon.get("/trend?by=function&limit=1")["next"]
        assert len(daemon.get(second_page)["rows"]) == 1
        os.utime(first)
        assert daemon.ask(second_page)[1]["code"] == "profile_changed"


def test_a_trend_past_its_memory_is_refused_with_the_remedy(tmp_path):
    first = write(tmp_path / "0.memprofdata", dict.fromkeys(range(1, 2000), 1), 1)
    for night in range(1, 30):
        shutil.copy(first, tmp_path / f"{night}.memprofdata")
    with harness.Daemon(tmp_path, "--profile-memory=4MiB") as daemon:
        status, problem = daemon.ask("/trend?by=function")
        assert status == 422 and "last=N" in problem["detail"]
        assert daemon.get("/trend?by=function&last=2")["count"] == 1999
