"""/record and /records give what LLVM reads, however they are paged, spelled or cached."""

import gzip
import json
from random import Random
from urllib.parse import quote

import pytest

import harness
import model
from profiles import FULL, MAX, VERSIONS, Frame, Image, Record, counters, guid_of, hexed, records_of

FIXTURES = sorted((harness.FIXTURES / "indexed").glob("*.memprofdata"))
MAIN = guid_of("main")
BUSY = "/record/_Z11make_bufferm?profile=tiny-llvm22-v4-full"


@pytest.fixture(scope="module")
def daemon():
    with harness.Daemon(harness.fixture("tiny-llvm22-v4"), f"all={harness.FIXTURES / 'indexed'}", *(
            harness.fixture(name) for name in ("tiny-llvm22-v4-full", "yaml-schema-none-v4"))) as running:
        yield running


def sites(record):
    return record["alloc_sites"], record["call_sites"]


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_records_are_those_that_llvm_read(daemon, path):
    expected, name = sorted(harness.llvm_records(path), key=lambda record: record["guid"]), f"profile=all/{path.stem}"
    assert daemon.rows(f"/records?{name}&limit=4", "records") == [
        {"guid": record["guid"], "alloc_site_count": len(record["alloc_sites"]),
         "call_site_count": len(record["call_sites"])} for record in expected]
    summary = daemon.get(f"/summary?{name}")
    assert f"-v{summary['format']['version']}" in path.stem
    for record in expected:
        answer = daemon.get(f"/record/{record['guid']}?{name}&sort=stored")
        for site in answer["alloc_sites"] if summary["format"]["version"] < 2 else []:
            del site["id"], site["type"]  # Only LLVM 19 reads these versions, and its library gives neither.
        for site in record["alloc_sites"] if "-schema-" in path.stem else []:
            site.setdefault("type", None)
        assert sites(answer) == sites(record)
    assert harness.run("check", path).returncode == 0


@pytest.mark.parametrize("sort", ["total_size", "alloc_count"])
def test_pages_fit_together_largest_first_and_ties_as_stored(daemon, sort):
    allocs, calls = sites(daemon.get(f"{BUSY}&sort=stored"))
    assert len(allocs) > 4 and calls
    for limit in (1, 2, len(allocs) - 1, len(allocs)):
        target = f"{BUSY}&sort={sort}&limit={limit}"
        assert daemon.rows(target, "alloc_sites") == sorted(allocs, key=lambda site: -site["info"][sort])
        assert daemon.rows(target, "call_sites") == calls
    beyond = daemon.get(f"{BUSY}&offset={2**63 - 1}")
    assert (sites(beyond), beyond["next"], beyond["alloc_site_count"]) == (([], []), None, len(allocs))


def test_a_large_record_is_sorted_like_a_small_one(tmp_path):
    random = Random(1)
    sizes = [random.choice([random.getrandbits(random.randint(1, 64)), 5, MAX]) for _ in range(3000)]
    path = Image(records_of(((Frame(1, i),), counters(size)) for i, size in enumerate(sizes))).write(tmp_path / "p")
    order = [site["call_stack"][0]["line_offset"] for site in harness.get("/record/1?limit=10000", path)["alloc_sites"]]
    assert order == sorted(range(len(sizes)), key=lambda i: -sizes[i])


@pytest.mark.parametrize("target", [BUSY + "&limit=3", "/contexts?limit=5"])
def test_a_frame_table_holds_the_same_stacks(daemon, target):
    plain, packed = daemon.get(target), daemon.get(f"{target}&frames=table")
    frames = packed.pop("frames")
    assert len({json.dumps(frame) for frame in frames}) == len(frames)
    lists = {"alloc_sites": "call_stack", "call_sites": "frames"} if "record" in target else {"contexts": "call_stack"}
    for key, member in lists.items():
        for row in packed[key]:
            row[member] = [frames[i] for i in row[member]]
    assert {**packed, "next": None} == {**plain, "next": None}


@pytest.mark.parametrize("spelling", [
    MAIN, MAIN - 2**64, hex(MAIN), f"0X{MAIN:X}", f"0x00{MAIN:x}", f"{MAIN:x}", f"{MAIN:X}", f" {MAIN}\n", "main",
    "\tmain ", "main.llvm.123"])
def test_spellings_of_a_function(daemon, spelling):
    assert daemon.get(f"/record/{quote(str(spelling))}")["guid"] == hexed(MAIN)


@pytest.mark.parametrize("target, status, words", [
    *((f"/record/{text}", 400, "not a GUID") for text in (2**64, -2**63 - 1, "0x", "0x1" + "0" * 16, "12ab", "-", "")),
    ("/record/1234567890123456", 404, hexed(1234567890123456)),
    (f"/record/{MAX}", 404, hexed(MAX)),
    (f"/record/{-2**63}", 404, hexed(2**63)),
    ("/record/nothing", 404, "--binary"),
    ("/context/main", 400, "not a context id"),
    ("/context/1", 404, hexed(1)),
    ("/function/1", 404, hexed(1)),
    ("/records?profile=other", 404, "'other'"),
    ("/recordz", 404, "/records"),
    ("/records?limt=1", 400, "'limt'"),
    ("/records?limit=10001", 400, "1 to 10000"),
    ("/records?offset=-1", 400, "offset"),
    ("/record/main?sort=size", 400, "total_size, alloc_count, stored"),
    ("/record/main?cold_density=nan", 400, "cold_density"),
    ("/top?focus=(", 400, "focus"),
    ("/flame?max_nodes=100001", 400, "1 to 100000"),
    ("/diff", 400, "base"),
    ("/contexts?line=3", 400, "file"),
    ("/top?by=file", 400, "--binary"),
    ("/top?profile=yaml-schema-none-v4", 400, "total_size"),
    ("/summary?profile=yaml-schema-none-v4&type=cold", 400, "alloc_count")])
def test_mistakes_are_named(daemon, target, status, words):
    answer = daemon.ask(target)
    assert answer[0] == status and words in answer[1]["detail"], answer


def test_any_cache_size_gives_the_same_answers():
    targets = ["/summary", "/top", "/record/main", "/record/main?sort=stored", "/record/main?cold_lifetime=0",
               *(f"/record/{row['guid']}?limit=2{more}" for row in harness.get("/top", harness.EXAMPLE)["rows"]
                 for more in ("", "&offset=1", "&sort=alloc_count"))]
    bodies = []
    for size in ("0", "64KiB", "256MiB"):
        with harness.Daemon(harness.EXAMPLE, "--cache-size", size) as running:
            responses = [running.fetch(target) for target in targets * 2]
        assert {response.status for response in responses} == {200}
        bodies.append([response.body for response in responses])
    assert bodies[0] == bodies[1] == bodies[2]


@pytest.mark.parametrize("version", VERSIONS)
def test_any_container_and_schema_holds_any_version(tmp_path, version):
    random = Random(version)
    for container in (8, 9, 10, 11, 12, 13, 14, 99):
        schema = random.sample(FULL, random.randint(0, len(FULL)))
        records = model.random_records(random, [1, 2, MAX], 8, FULL)
        path = Image(records, version, schema, container, foreign=container % 2).write(tmp_path / f"{container}")
        shown, frame_json = [name for name in schema if name != "access_histogram"], model.Model(records).frame_json
        assert harness.get("/summary", path)["format"] == {
            "version": version, "container_version": container, "schema": shown, "file_size": path.stat().st_size}
        answer = harness.get("/record/2?sort=stored", path)
        assert [(site["call_stack"], site["info"]) for site in answer["alloc_sites"]] == [
            (list(map(frame_json, stack)), {name: info[name] for name in shown}) for stack, info in records[2].allocs]
        assert answer["call_sites"] == [
            {"frames": list(map(frame_json, stack)), "callee_guids": list(map(hexed, callees)) if version == 4 else []}
            for stack, callees in records[2].calls]


def test_a_gzipped_profile_is_served_and_leaves_no_file(tmp_path):
    plain, packed = harness.fixture("tiny-llvm22-v4"), tmp_path / "tiny-llvm22-v4.memprofdata.gz"
    data = plain.read_bytes()
    packed.write_bytes(gzip.compress(data[:100]) + gzip.compress(data[100:]))
    with harness.Daemon(packed, env={"TMPDIR": tmp_path}) as running:
        assert running.get("/record/main") == harness.get("/record/main", plain)
        assert list(tmp_path.iterdir()) == [packed]


@pytest.mark.parametrize("version", VERSIONS)
def test_stacks_are_served_up_to_the_limit_of_depth(tmp_path, version):
    stacks = {depth: (Frame(depth), *[Frame(2)] * (depth - 2), Frame(3)) for depth in (4096, 16_384, 16_385)}
    within = Image(records_of((stacks[depth], counters(depth)) for depth in (4096, 16_384)), version)
    with harness.Daemon(within.write(tmp_path / "within"), Image(
            {**records_of([(stacks[16_385], counters())]), 5: Record()}, version).write(tmp_path / "past")) as running:
        for depth in (4096, 16_384):
            assert len(running.get(f"/record/{depth}")["alloc_sites"][0]["call_stack"]) == depth
        assert running.get("/function/2")["total"]["total_size"] == 4096 + 16_384
        assert running.fetch("/export/folded").body.count(b";") == 4095 + 16_383
        rows = running.get("/flame?format=rows")["rows"]
        assert rows[0]["value"] == rows[-1]["self"] == 4096 + 16_384
        for target in ("/record/16385", "/summary"):
            status, problem = running.ask(f"{target}?profile=past")
            assert (status, problem["code"]) == (422, "too_large") and "16384" in problem["detail"]
        assert running.get("/record/5?profile=past")["alloc_site_count"] == 0


def test_a_page_ends_early_when_it_is_large(tmp_path):
    tail = (Frame(2),) * 4095
    path = Image(records_of(((Frame(1, i), *tail), counters()) for i in range(40))).write(tmp_path / "p")
    with harness.Daemon(path) as running:
        for target, key in (("/record/1", "alloc_sites"), ("/contexts", "contexts")):
            first = running.get(target)
            assert 0 < len(first[key]) < 40
            rows = first[key] + running.rows(first["next"], key)
            assert sorted(row["call_stack"][0]["line_offset"] for row in rows) == list(range(40))


def test_the_largest_accepted_values(daemon):
    assert daemon.get("/records?limit=10000")["next"] is None
    assert daemon.get("/flame?max_nodes=100000")["root"]["pruned"] == 0
    assert daemon.get("/top?focus=" + "a" * 4096)["count"] == 0
    assert "4096" in daemon.ask("/top?focus=" + "a" * 4097)[1]["detail"]
