"""`base=previous`, `base_scale` and `normalize`."""

import os
from random import Random

import pytest

import harness
import model
from documented import checked
from profiles import Frame, Image, counters, hexed, records_of


def write(path, sizes, time=None, runs=1):
    Image(records_of([((Frame(guid), Frame(99)), counters(size)) for guid, size in sizes.items()] * runs)).write(path)
    if time is not None:
        os.utime(path, (time, time))
    return path


@pytest.mark.parametrize("option, factor, deltas", [
    ("", 1, {1: 800, 2: 400}), ("base_scale=3", 3, {1: -1200, 2: 0}), ("normalize=true", 2, {1: -200, 2: 200}),
    ("normalize=true&focus=0x0000000000000001", 1.8, {1: 0}), ("base_scale=0.0015", 0.0015, {1: 1798, 2: 600})])
def test_three_runs_against_one(tmp_path, option, factor, deltas):
    files = write(tmp_path / "new.memprofdata", {1: 600, 2: 200}, runs=3), write(tmp_path / "old.memprofdata",
                                                                                 {1: 1000, 2: 200})
    answer = harness.get(f"/diff?base=old&{option}", *files)
    assert answer["base_scale"] == factor
    assert {row["guid"]: row["delta"]["total_size"] for row in answer["rows"]} == {
        hexed(guid): delta for guid, delta in deltas.items()}
    assert answer["totals"]["delta"]["total_size"] == sum(deltas.values())
    assert answer["totals"]["delta"]["contexts"] == 0
    root = harness.get(f"/flame?base=old&{option}", *files)["root"]
    assert root["value"] - root["base"]["value"] == sum(deltas.values())


@pytest.mark.parametrize("seed", range(4))
def test_a_scaled_flame_graph_still_adds_up(tmp_path, seed):
    random = Random(seed)
    for name in ("new", "old"):
        Image(model.random_records(random, range(1, 8), 60)).write(tmp_path / f"{name}.memprofdata")
    factor = random.choice([0.37, 1 / 3, 2.5])

    def nodes(node, path=()):
        assert node["base"]["value"] == node["base"]["self"] + sum(child["base"]["value"] for child in node["children"])
        assert node["base"]["pruned"] <= node["base"]["self"]
        yield path, node["base"]["value"]
        for child in node["children"]:
            yield from nodes(child, (*path, child["guid"]))

    with harness.Daemon(tmp_path) as daemon:
        plain = dict(nodes(daemon.get("/flame?profile=new&base=old")["root"]))
        scaled = dict(nodes(daemon.get(f"/flame?profile=new&base=old&base_scale={factor}&max_nodes=30")["root"]))
    assert len(scaled) == 30
    assert all(abs(value - factor * plain[path]) <= 1 for path, value in scaled.items())


@pytest.mark.parametrize("target, words", [
    ("/diff?base=old&base_scale=0", "above 0"), ("/diff?base=old&base_scale=-1", "base_scale"),
    ("/diff?base=old&base_scale=2&normalize=true", "not both"), ("/flame?base_scale=2", "base is needed"),
    ("/diff?base=old&normalize=true&focus=0x0000000000000002", "no total_size to scale")])
def test_a_scale_that_makes_no_sense_is_refused(tmp_path, target, words):
    done = harness.run("get", target, write(tmp_path / "new.memprofdata", {1: 5, 2: 5}),
                       write(tmp_path / "old.memprofdata", {1: 5}))
    assert done.returncode != 0 and words in done.stderr


def test_previous_follows_the_directory(tmp_path):
    for name, time in (("c", 100), ("a", 200), ("b", 400)):
        write(tmp_path / f"{name}.memprofdata", {1: time, 2: 1}, time)
    (tmp_path / "pgo.profdata").write_text("no heap profile")
    os.utime(tmp_path / "pgo.profdata", (300, 300))
    with harness.Daemon(tmp_path) as daemon:
        def pair(target):
            answer = daemon.get(target)
            return answer["base"], answer["profile"]

        assert checked(daemon, "/diff?base=previous").status == 200
        assert pair("/diff?base=previous") == pair("/flame?base=previous") == ("a", "b")
        assert pair("/diff?base=previous&profile=a") == ("c", "a")
        status, problem = daemon.ask("/diff?base=previous&profile=c")
        assert status == 404 and "older than 'c'" in problem["detail"]
        second_page = daemon.get("/diff?base=previous&limit=1")["next"]

        write(tmp_path / "d.memprofdata", {1: 1}, 350)
        harness.eventually(lambda: pair("/diff?base=previous") == ("d", "b"))
        assert pair(second_page) == ("a", "b")
        write(tmp_path / "previous.memprofdata", {1: 1}, 1)
        harness.eventually(lambda: pair("/diff?base=previous") == ("previous", "b"))


def test_previous_passes_over_a_link_to_the_profile_itself(tmp_path):
    write(tmp_path / "a.memprofdata", {1: 1}, 100)
    (tmp_path / "latest.memprofdata").symlink_to(write(tmp_path / "b.memprofdata", {1: 2}, 200))
    assert harness.get("/diff?base=previous&profile=latest", tmp_path)["base"] == "a"
