"""Answers on profiles that are each built for one edge case: a deep stack, wide records and a narrow schema."""

import json

import pytest

import harness
import model
from profiles import FULL, Frame, Image, Record, counters, hexed, records_of


@pytest.mark.parametrize("invert", [False, True])
def test_a_flame_ends_at_400_levels_and_a_zoom_goes_on(tmp_path, invert):
    stack = tuple(Frame(1 + level % 7, level, 1, False) for level in range(450))
    path = Image(records_of([(stack, counters(size=64))])).write(tmp_path / "deep.memprofdata")
    steps = [hexed(frame.guid) for frame in (stack if invert else stack[::-1])]
    target = f"/flame?format=rows&invert={int(invert)}"
    rows = harness.get(target, path)["rows"]
    assert [(row["guid"], row["self"]) for row in rows[1:]] == list(zip(steps, [0] * 398 + [64]))
    rows = harness.get(f"{target}&zoom={','.join(steps[:100])}", path)["rows"]
    assert [row["guid"] for row in rows] == steps[99:]


def test_json_lines_that_two_threads_render(tmp_path):
    """Shares end inside either list and between them, and deep stacks overrun what a thread may render ahead."""
    def stack(guid, depth, line=0):
        return tuple(Frame(guid, line + level, 1, False) for level in range(depth))

    def record(guid, allocs, depth, calls):
        return Record([(stack(guid, depth, i % 3), {**dict.fromkeys(FULL, 0), **counters(size=i)})
                       for i in range(allocs)], [(stack(guid, 1, i % 5), ()) for i in range(calls)])

    shapes = [(384, 1, 2), (0, 0, 0), (0, 0, 7000), (800, 120, 0), (33_000, 1, 9), (1, 0, 0)]
    records = {guid: record(guid, *shape) for guid, shape in enumerate(shapes, 1)}
    path = Image(records, 4, FULL).write(tmp_path / "wide.memprofdata")
    assert path.stat().st_size > 40_000 * 128
    lines = [json.loads(line) for line in harness.run("get", "/export/jsonl", path).stdout.splitlines()]

    def frames(listed):
        return tuple(Frame(int(one["guid"], 16), one["line_offset"], one["column"], one["inline"]) for one in listed)

    assert [int(line["guid"], 16) for line in lines] == list(records)
    for line, (allocs, calls) in zip(lines, records.values()):
        assert [(frames(site["call_stack"]), site["info"]["total_size"]) for site in line["alloc_sites"]] == [
            (its_stack, info["total_size"]) for its_stack, info in allocs]
        assert [(frames(site["frames"]), ()) for site in line["call_sites"]] == calls


def test_summary_lists_the_metrics_that_the_schema_can_give(tmp_path):
    records = records_of([((Frame(1, 1, 1, False),), counters())])
    path = Image(records, 4, ("total_size", "alloc_count")).write(tmp_path / "narrow.memprofdata")
    metrics = harness.get("/summary", path)["metrics"]
    assert {metric["name"]: (metric["unit"], metric["available"]) for metric in metrics} == {
        name: ({"count": "count", "size": "bytes"}.get(name.split("_")[1], name), name in ("total_size", "alloc_count"))
        for name in model.METRICS}
