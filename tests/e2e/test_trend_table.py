"""`memprofd trend`."""

import re

import pytest

import harness
from profiles import Frame, Image, counters, hexed, records_of


def table(directory, sizes, *flags):
    """The cells of each line. Function 1 has these sizes, function 2 never changes, and None is a damaged file."""
    for night, size in enumerate(sizes):
        image = Image(records_of([((Frame(1),), counters(size or 0)), ((Frame(2),), counters(100))]))
        (directory / f"n{night}.memprofdata").write_bytes(image.bytes[:200 if size is None else None])
    done = harness.run("trend", directory, "--order", "name", *flags)
    assert done.returncode == 0, done.stderr
    return [re.split(r"  +", line.strip()) for line in done.stdout.splitlines()]


def test_totals_gaps_and_the_places_that_changed(tmp_path):
    lines = table(tmp_path, [100, None, 700, 400])
    assert [(line[1], line[3]) for line in lines[:5]] == [("bytes", "profile"), ("200 B", "n0"), ("-", "n1"),
                                                          ("800 B", "n2"), ("500 B", "n3")]
    assert "n1.memprofdata" in lines[2][4]
    assert lines[7:] == [["100 B", "400 B", "+300 B", "▂·█▅", hexed(1)]]
    assert table(tmp_path, [], "--last", 2, "--by", "line")[-1] == ["700 B", "400 B", "-300 B", "█▅", f"{hexed(1)} +0"]
    assert table(tmp_path, [], "--metric", "alloc_count")[-1] == ["No function has changed in alloc_count."]
    assert "that passes the filters" in table(tmp_path, [], "--focus", hexed(2))[-1][0]
    for offset in (1, 9):
        assert table(tmp_path, [], "--offset", offset)[-1] == ["No row from this offset on has changed."]


def test_a_list_that_is_cut_says_so(tmp_path):
    for night in (1, 2):
        growing = [((Frame(guid),), counters(guid * night)) for guid in range(1, 4)]
        Image(records_of([*growing, ((Frame(8),), counters()), ((Frame(9),), counters())])).write(
            tmp_path / f"n{night}.memprofdata")
    assert table(tmp_path, [], "--limit", 2)[-1] == ["(2 of 5 rows shown)"]
    assert table(tmp_path, [], "--limit", 4)[-1][-1] == hexed(1)


def test_a_long_series_keeps_its_peak(tmp_path):
    assert table(tmp_path, [1] * 31 + [900] + [1] * 28)[-1][3] == "▁" * 15 + "█" + "▁" * 14


@pytest.mark.parametrize("sizes", [[100], [None], [100, None]])
def test_one_profile_is_not_said_to_be_unchanged(tmp_path, sizes):
    assert table(tmp_path, sizes)[-1][0].startswith("Nothing was compared")


@pytest.mark.parametrize("ending", ["", "/", "/app.memprofdata"])
def test_dated_folders_as_arguments_keep_their_order(tmp_path, ending):
    folders = ["day=01", "day=02", "day=03"]
    for folder in folders:
        (tmp_path / folder).mkdir()
        Image(records_of([((Frame(1),), counters())])).write(tmp_path / folder / "app.memprofdata")
    done = harness.run("trend", *(folder + ending for folder in folders), "--order", "name", cwd=tmp_path)
    assert [line.split()[-1] for line in done.stdout.splitlines()[1:4]] == ["day-01/app", "day-02/app", "day-03/app"]


def test_an_empty_directory_is_not_blamed_on_the_pattern(tmp_path):
    done = harness.run("trend", tmp_path)
    assert done.returncode == 1 and "no profile in the directory" in done.stderr
