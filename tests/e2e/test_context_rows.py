"""`/export/contexts` agrees with the naive model."""

import json
from collections import Counter
from urllib.parse import urlencode

import pytest

import harness
import model
from profiles import Frame, Image, Record, counters, hexed, records_of
from series import Nights, at_time


def rows_of(daemon, **parameters):
    response = daemon.fetch(f"/export/contexts?{urlencode(parameters)}")
    assert response.status == 200, response.body
    return [json.loads(line) for line in response.body.splitlines()]


def expected_rows(nights, lens):
    for night, (name, one) in enumerate(nights.models.items()):
        for context in one.contexts(lens):
            frames = [one.frame_json(frame) for frame in context.visible]
            arrays = {"guids": "guid", "names": "short_name", "files": "file", "lines": "line",
                      "line_offsets": "line_offset"}
            yield {"profile": name, "modified": f"1970-01-{night + 1:02}T00:00:00Z", "type": context.type,
                   **nights.with_nulls(name, dict(zip(model.METRICS, context.figures[2:]))), "problem": None,
                   "data_type": None,
                   **{column: [frame.get(member) for frame in frames] for column, member in arrays.items()}}


@pytest.mark.parametrize("seed", range(6))
def test_rows_agree_with_the_model(tmp_path, seed):
    nights = Nights(seed, tmp_path)
    with harness.Daemon(tmp_path) as daemon:
        for lens in nights.lenses():
            rows = rows_of(daemon, profiles="night-*", **lens)
            newest = list(nights.models)[-1]
            assert [row for row in rows if row["profile"] == newest] == rows_of(daemon, **lens)
            contexts = daemon.rows(f"/contexts?{urlencode(lens)}", "contexts")
            assert Counter(row["id"] for row in rows_of(daemon, last=1, **lens)) == Counter(c["id"] for c in contexts)
            assert Counter(json.dumps({**row, "id": 0}, sort_keys=True) for row in rows) == Counter(
                json.dumps({**row, "id": 0}, sort_keys=True) for row in expected_rows(nights, lens))


def test_a_bad_profile_has_one_row_and_the_rest_follow(tmp_path):
    (tmp_path / "a.memprofdata").write_text("no profile")
    damaged = Image({1: Record()})
    damaged.put(damaged.at["record", "data", 1], 99)
    damaged.write(tmp_path / "b.memprofdata")
    at_time(Image(records_of([((Frame(1),), counters(5))])).write(tmp_path / "c.memprofdata"), 1)
    done = harness.run("get", "/export/contexts?profiles=*&order=name", tmp_path)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["profile"], row["total_size"], row["guids"], bool(row["problem"])) for row in rows] == [
        ("a", None, [], True), ("b", None, [], True), ("c", 5, [hexed(1)], False)]
    assert list(rows[0]) == list(rows[2])
    assert "a.memprofdata" in done.stderr


@pytest.mark.parametrize("export", ["contexts", "folded", "pprof"])
def test_an_export_has_its_warnings_in_a_header(tmp_path, export):
    Image(records_of([((Frame(1),), counters(5))])).write(tmp_path / "a\r\nb.memprofdata")
    with harness.Daemon(tmp_path) as daemon:
        assert daemon.fetch(f"/export/{export}").getheader("Memprofd-Warning") is None
        warning = daemon.fetch(f"/export/{export}?focus=Grow").getheader("Memprofd-Warning")
    assert "focus cannot match a name or a file, because profile 'a??b'" in warning


def test_a_name_that_cannot_be_hidden_in_one_of_many_gets_a_warning(tmp_path):
    Image(records_of([((Frame(1),), counters(5))])).write(tmp_path / "bare.memprofdata")
    done = harness.run("get", "/export/contexts?profiles=*&hide=Grow", tmp_path)
    assert done.returncode == 0 and "hide cannot match a name or a file, because profile 'bare'" in done.stderr


@pytest.mark.parametrize("query, words", [
    ("profiles=../*", "no profile's name matches"), ("profiles=*&profile=example", "one profile"),
    ("profiles=", "nightly-*"), ("last=0", "last"), ("order=size", "name")])
def test_refusals(query, words):
    done = harness.run("get", f"/export/contexts?{query}", harness.EXAMPLE)
    assert done.returncode != 0 and words in done.stderr
