"""Files of another kind are refused, and each kind of damage has its own words and offset."""

import gzip
import json
import os

import pytest

import harness
from profiles import FULL, MAX, VERSIONS, Frame, Image, Record, counters, expanding, hexed, records_of

REFUSED = harness.FIXTURES / "refused"
# In different buckets. The victim's stack is the first of the radix array: its length, two frames and a jump.
VICTIM, BYSTANDER = 0x10, 0x21
LEAF, ROOT = Frame(VICTIM, 1, 2), Frame(0x30)
STACK = (LEAF, Frame(0x40), ROOT)
RECORDS = {BYSTANDER: Record([((Frame(BYSTANDER), ROOT), counters())]),
           VICTIM: Record([(STACK, counters())], [(STACK, (7,))])}
INLINE, HASHED, RADIX = (0, 1), (0, 1, 2), (3, 4)
ITEM, DATA, BUCKETS = ("record", "item", VICTIM), ("record", "data", VICTIM), ("record", "buckets")


def assert_refused(path, words, *options, commands=(["serve", "--port=0"], ["get", "/summary"], ["check"]), **run):
    for command in commands:
        done = harness.run(*command, path, *options, **run)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done
        assert str(path) in done.stderr and all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize("path, words", [
    (REFUSED / "empty.memprofdata", ["empty", "create it again"]),
    (REFUSED / "lfs-pointer.memprofdata", ["Git LFS", "git lfs pull"]),
    (REFUSED / "pgo-llvm16.profdata", ["PGO", "-fmemory-profile"]),
    (REFUSED / "pgo-llvm22.profdata", ["PGO", "-fmemory-profile"]),
    (REFUSED / "pgo.profraw", ["raw PGO", "-fmemory-profile"]),
    (REFUSED / "tiny-llvm16.memprofraw", ["raw", "--binary"]),
    (REFUSED / "tiny-llvm22.memprofraw", ["raw", "--binary"]),
    (REFUSED / "tiny-text-mode.txt", ["text output", "print_text"]),
    (REFUSED / "tiny.yaml", ["YAML", "llvm-profdata merge"]),
    (harness.EXAMPLE.with_suffix(".symbols.json"), ["JSON", "--symbols"]),
    (harness.MEMPROFD, ["executable", "--binary"]),
    (harness.ROOT / "CMakeLists.txt", ["not a MemProf profile"]),
    (REFUSED / "missing", ["No such file", "check the path"])], ids=lambda value: getattr(value, "name", ""))
def test_another_kind_of_file(path, words):
    assert_refused(path, words)


def test_an_unreadable_file(tmp_path):
    path = Image(RECORDS).write(tmp_path / "p")
    path.chmod(0)
    # Root reads anything, so it runs the program as nobody, through a descriptor that needs no path.
    with open(harness.MEMPROFD) as program:
        run = {"user": 65534, "executable": f"/proc/self/fd/{program.fileno()}", "pass_fds": [program.fileno()]}
        assert_refused(path, ["Permission denied", "permissions"], **(run if os.geteuid() == 0 else {}))


def test_a_pipe_and_bad_archives(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert_refused(tmp_path / "pipe", ["pipe"])
    data, path = Image(RECORDS).bytes, tmp_path / "p.gz"
    for packed, words in ((gzip.compress(data)[:-9], "cut short"), (gzip.compress(gzip.compress(data)), "gunzip")):
        path.write_bytes(packed)
        assert_refused(path, [words])
    path.write_bytes(gzip.compress(data))
    assert harness.run("check", path, f"--max-unpacked-size={len(data)}").returncode == 0
    assert_refused(path, [f"limit of {len(data) - 1} bytes"], f"--max-unpacked-size={len(data) - 1}")


def test_a_gzip_of_something_else_is_refused_from_its_first_bytes(tmp_path):
    path = tmp_path / "zeros.memprofdata.gz"
    path.write_bytes(gzip.compress(bytes(8 << 20))[:-9])  # Whoever unpacks it all finds it cut short.
    assert_refused(path, ["not a MemProf profile"],
                   commands=(["get", "/summary"], ["check"], ["merge", "-o", tmp_path / "out"]))


def cases(*rows):
    """A row has the versions, the words, and a function that damages an image and returns the offset to report."""
    return pytest.mark.parametrize("version, words, damage", [
        pytest.param(version, words, damage, id=f"v{version} {words}")
        for versions, words, damage in rows for version in versions])


def put(part, distance, value, width="Q", reported=None):
    """Changes the word at a distance from a part. `reported` is a part or a distance, if it is not that word."""
    def damage(image):
        start = image.at[part(image) if callable(part) else part] if part else 0
        image.put(start + distance, value(image) if callable(value) else value, width)
        if reported is None or isinstance(reported, int):
            return start + (distance if reported is None else reported)
        return image.at[reported]
    return damage


def cut(part, distance, reported):
    def damage(image):
        del image.bytes[(image.at[part] if part else 0) + distance:]
        return image.at.get(reported, reported)
    return damage


def moved(part, by, reported):
    return put(("offset of", part), 0, lambda image: image.at[part] + by, reported=reported)


@cases((VERSIONS, "8 bytes are needed", cut(None, 44, 40)),
       (VERSIONS, "past the", cut("section", -1, 40)),
       (VERSIONS, "8 bytes are needed", cut("section", 7, "section")),
       (RADIX, "bucket count", cut(BUCKETS, 24, BUCKETS)),
       (VERSIONS, "inside the header", put(None, 40, 0)),
       (VERSIONS, "at 71 is inside the header", put(None, 40, 71)),
       (VERSIONS, "past the", put(None, 40, MAX)),
       (VERSIONS, "not within", put(("offset of", BUCKETS), 0, MAX - 3, reported=("record", "payload"))),
       (HASHED, "not within", put(("offset of", ("frame", "payload")), 0, 200, reported=BUCKETS)),
       (RADIX, "not within", moved(("record", "payload"), -40, "radix")),
       (VERSIONS, "version 5 at", put("section", 0, 5)),
       ([0], "version 23 at", put("section", 0, 23)),
       ([0], "version 0 at", put("section", 0, 0)),
       (VERSIONS, "28 fields", put("schema", 0, 28)),
       ([4], f"{MAX} fields", put("schema", 0, MAX)),
       (VERSIONS, "id 0 is unknown", put("schema", 8, 0)),
       (VERSIONS, "id 28 is unknown", put("schema", 16, 28)),
       (VERSIONS, "id 1 repeats", put("schema", 16, 1)),
       ([4], "5 fields", put("summary", 0, 5, "I")),
       ([4], "4294967295 fields", put("summary", 0, 2**32 - 1, "I")),
       (RADIX, "multiple of 17", moved("radix", 4, "frames")),
       (RADIX, "multiple of 4", moved(("record", "payload"), 1, "radix")),
       (VERSIONS, "bucket count 0 ", put(BUCKETS, 0, 0)),
       (VERSIONS, "bucket count 3 ", put(BUCKETS, 0, 3)),
       (VERSIONS, f"bucket count {2**63} ", put(BUCKETS, 0, 2**63)),
       (HASHED, "bucket count 6 ", put(("frame", "buckets"), 0, 6)),
       ([2], "bucket count 0 ", put(("stack", "buckets"), 0, 0)),
       (VERSIONS, f"{MAX} items", put(BUCKETS, 8, MAX)))
def test_damaged_headers_are_refused(tmp_path, version, words, damage):
    image = Image(RECORDS, version)
    offset = damage(image)
    assert_refused(image.write(tmp_path / "p"), [words, f"at offset {offset}"])


def assert_corrupt(daemon, target, words, offset):
    status, problem = daemon.ask(target)
    assert (status, problem["code"], problem["offset"]) == (500, "corrupt_profile", offset), problem
    assert words in problem["detail"] and f"at offset {offset}:" in problem["detail"]


def frame_item(part):
    return lambda image: ("frame", part, image.frame_ids[LEAF])


def stack_item(part):
    return lambda image: ("stack", part, image.refs[STACK])


def bucket_at(offset):
    def damage(image):
        image.put(image.at[BUCKETS] + 16, offset)
        return offset
    return damage


def inline_flag(image):
    offset = image.at["frames"] + 17 * image.frame_ids[LEAF]
    image.put(offset + 16, 2, "B")
    return offset


@cases((VERSIONS, "not within", bucket_at(8)),
       (VERSIONS, "not within", bucket_at(MAX)),
       (VERSIONS, "no items", put(ITEM, -2, 0, "H")),
       (VERSIONS, "key length is 9", put(ITEM, 8, 9, reported=0)),
       (VERSIONS, f"{MAX - 31} bytes are needed", put(ITEM, 16, MAX - 31, reported=DATA)),
       (VERSIONS, "differs from key", put(ITEM, 0, VICTIM + 4)),
       (VERSIONS, "allocation sites do not fit", put(DATA, 0, 2**61)),
       (RADIX, "call sites do not fit", put(DATA, 40, MAX)),
       (RADIX, "follow its last call site", put(DATA, 40, 0, reported=48)),
       ([4], "callees do not fit", put(DATA, 52, 2**61)),
       (INLINE, "frames do not fit", put(DATA, 8, 2**61)),
       (INLINE, "0x63 is not in the frame table", put(DATA, 16, 99)),
       ([2], "0x63 is not in the frame table", put(stack_item("data"), 0, 99)),
       ([2], "0x63 is not in it", put(DATA, 8, 99, reported=("stack", "payload"))),
       ([2], "multiple of 8", put(stack_item("item"), 8, 23, reported=24)),
       (HASHED, "16 bytes, not 17", put(frame_item("item"), 16, 16, reported=32)),
       (HASHED, "inline flag is 2", put(frame_item("data"), 16, 2, "B", reported=0)),
       (RADIX, "inline flag is 2", inline_flag),
       (RADIX, "index 7 is outside", put(DATA, 8, 7, "I", reported="radix")),
       (RADIX, "7 frames does not fit", put("radix", 0, 7, "i")),
       (RADIX, "-1 frames does not fit", put("radix", 0, -1, "i")),
       (RADIX, "frame 4 is outside", put("radix", 4, 4, "i")),
       (RADIX, "index 7 is outside", put("radix", 12, -4, "i", reported=0)),
       (RADIX, f"index {2**31 + 3} is outside", put("radix", 12, -2**31, "i", reported=0)),
       (RADIX, "lands on a jump", put("radix", 8, -1, "i", reported=12)))
def test_a_damaged_record_spares_the_others(tmp_path, version, words, damage):
    image = Image(RECORDS, version)
    offset = damage(image)
    with harness.Daemon(image.write(tmp_path / "p")) as daemon:
        assert_corrupt(daemon, f"/record/{VICTIM}", words, offset)
        assert daemon.ask("/summary")[1]["code"] == "corrupt_profile"
        assert daemon.get(f"/record/{BYSTANDER}")["alloc_sites"][0]["info"] == counters()
    done = harness.run("check", tmp_path / "p")
    # Going through the table, the check meets a stray bucket at the word that points to it.
    expected = f"at offset {image.at[BUCKETS] + 16 if words == 'not within' else offset}:"
    assert done.returncode == 1 and expected in done.stderr, done.stderr


def rekeyed(image):
    put(ITEM, 0, VICTIM + 1)(image)
    return put(ITEM, 24, VICTIM + 1, reported=0)(image)


@cases((VERSIONS, "claims 3 items but holds 2", put(BUCKETS, 8, 3)),
       (VERSIONS, "claims 1 items but holds 2", put(BUCKETS, 8, 1)),
       (VERSIONS, "bucket 2 starts at", put(BUCKETS, 32, lambda image: image.at[ITEM] - 2)),
       (VERSIONS, "bucket 3 starts at", put(BUCKETS, 40, lambda image: image.at[DATA])),
       (VERSIONS, "wrong bucket", rekeyed))
def test_a_table_that_disagrees_with_itself_is_not_listed(tmp_path, version, words, damage):
    image = Image(RECORDS, version)
    offset = damage(image)
    with harness.Daemon(image.write(tmp_path / "p")) as daemon:
        assert_corrupt(daemon, "/records", words, offset)
        assert daemon.get(f"/record/{BYSTANDER}")["alloc_site_count"] == 1
    assert_refused(tmp_path / "p", [words, f"at offset {offset}:"], commands=[["check"]])


def test_a_repeated_key(tmp_path):
    image = Image(RECORDS, buckets=1)
    put(ITEM, 0, BYSTANDER)(image)
    put(ITEM, 24, BYSTANDER)(image)
    words = ["0x21 repeats", f"at offset {image.at['record', 'payload']}:"]
    assert_refused(image.write(tmp_path / "p"), words, commands=[["check"]])


def test_the_check_reports_each_damaged_record(tmp_path):
    image = Image({guid: Record() for guid in range(3)})
    offsets = [put(("record", "data", guid), 0, 99)(image) for guid in (0, 2)]
    done = harness.run("check", image.write(tmp_path / "p"))
    assert done.returncode == 1 and "2 problems" in done.stderr
    for guid, offset in zip((0, 2), offsets):
        assert f"record {hexed(guid)}: damaged record at offset {offset}:" in done.stderr


@pytest.mark.parametrize("words, ids, distance", [("an id is empty", (8, 0), 8), ("id bytes do not fit", (8, 9), 8),
                                                  ("bytes do not fit", (MAX, 0), 0)])
@pytest.mark.parametrize("container", [13, 14])
def test_damaged_binary_ids_fail_the_check_alone(tmp_path, words, ids, distance, container):
    image = Image(RECORDS, container=container)
    for i, word in enumerate(ids):
        put("binary ids", 8 * i, word)(image)
    path = image.write(tmp_path / "p")
    assert_refused(path, [words, f"at offset {image.at['binary ids'] + distance}:"], commands=[["check"]])
    assert harness.get("/summary", path)["records"] == 2


def test_a_full_bucket_of_colliding_keys(tmp_path):
    path = Image({i << 32: Record() for i in range(65_535)}, buckets=1).write(tmp_path / "p")
    assert harness.get("/records?limit=1", path)["count"] == 65_535
    assert harness.get(f"/record/{65_534 << 32}", path)["alloc_site_count"] == 0


@pytest.mark.parametrize("missing", [(), ("alloc_count",), ("total_size",), ("total_lifetime",),
                                     ("total_lifetime_access_density",), FULL])
def test_absent_fields_are_null(tmp_path, missing):
    info = {**counters(8, 1, 200_000), "access_histogram": 0xdeadbeef}
    schema = [name for name in info if name not in missing]
    path = Image(records_of([(STACK, info)]), schema=schema).write(tmp_path / "p")
    can_classify = missing in ((), ("total_size",))
    assert harness.get("/summary", path)["totals"] == {
        "contexts": 1, "alloc_count": 1 if "alloc_count" in schema else None,
        "total_size": 8 if "total_size" in schema else None, "cold_contexts": 1 if can_classify else None,
        "cold_size": None if missing else 8, "access_count": None, "untouched_size": None,
        "peak_size": None, "live_size": None, "live_count": None,
        "byte_seconds": 1600 if missing in ((), ("total_lifetime_access_density",)) else None,
        "temporary_count": 0 if {"alloc_count", "total_lifetime"} <= set(schema) else None}
    site = harness.get(f"/record/{VICTIM}", path)["alloc_sites"][0]
    assert site["type"] == ("cold" if can_classify else None)
    assert site["info"] == {name: info[name] for name in schema if name != "access_histogram"}


def test_a_false_and_longer_stored_summary_is_only_shown(tmp_path):
    summary = harness.get("/summary", Image(RECORDS, summary=(MAX,) * 9).write(tmp_path / "p"))
    assert (set(summary["stored"].values()), summary["totals"]["contexts"]) == ({MAX}, 2)


@pytest.mark.parametrize("version", VERSIONS)
def test_odd_stacks_and_counters_are_tolerated(tmp_path, version):
    allocs = [((), counters(MAX, 0)), ((Frame(2, inline=True),), counters(MAX, 0, MAX, MAX)), ((ROOT,), counters(1))]
    path = Image({1: Record(allocs)}, version).write(tmp_path / "p")
    top = harness.get("/top", path)
    assert (top["totals"]["contexts"], top["totals"]["total_size"], top["unattributed"]["contexts"]) == (3, MAX, 1)
    contexts = json.loads(harness.run("get", "/contexts", path).stdout, parse_constant=pytest.fail)["contexts"]
    assert [context["why"]["mean_lifetime"] for context in contexts] == [None, None, 0]
    assert harness.run("check", path).returncode == 0


def test_expansion_is_served_up_to_its_limit_and_then_paged(tmp_path):
    """A small file may stand for 2^26 frames."""
    within, past = (expanding(contexts, 16_383).write(tmp_path / f"{contexts}") for contexts in (4096, 4097))
    assert harness.get("/summary", within)["totals"]["contexts"] == 4096
    with harness.Daemon(past) as daemon:
        status, problem = daemon.ask("/summary")
        assert (status, problem["code"]) == (422, "too_large") and f"{2**26} frames" in problem["detail"]
        page = daemon.get("/record/1?offset=4096")
        assert [len(site["call_stack"]) for site in page["alloc_sites"]] == [16_384]
