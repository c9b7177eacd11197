"""A million contexts, and small files that stand for billions of frames."""

import re
import resource
import select
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import toolchain
from profiles import expanding

MEMORY_CAP = 1 << 30


def test_a_million_contexts_are_indexed_compactly_while_records_are_answered():
    profile = toolchain.large_profile(1_000_000)
    with harness.Daemon(profile, "--threads=1") as daemon:
        def index_bytes():
            return daemon.get("/profiles")["profiles"][0]["memory_bytes"]

        record = daemon.get("/record/fn_100?limit=1")
        assert index_bytes() == 0
        question = daemon.connect()
        question.request("GET", "/function/fn_0?limit=1")
        sizes_at_answers = []
        while not select.select([question.sock], [], [], 0)[0]:
            is_begun = index_bytes() > 0
            assert daemon.get("/record/fn_100?limit=1") == record
            sizes_at_answers += [index_bytes()] if is_begun else []
        assert question.getresponse().status == 200
        assert any(size < index_bytes() for size in sizes_at_answers)

        first = daemon.get("/contexts?limit=1")
        assert first["count"] == 1_000_000
        daemon.get(f"/context/{first['contexts'][0]['id']}")
        daemon.get("/records")
        print(f"index: {index_bytes()} bytes; file: {profile.stat().st_size} bytes")
        assert index_bytes() < profile.stat().st_size


def test_hints_for_a_million_contexts_stay_within_the_work_memory():
    def status_bytes(name):
        return int(re.search(rf"{name}:\s*(\d+)", (process / "status").read_text())[1]) << 10

    with harness.Daemon(toolchain.large_profile(1_000_000), "--work-memory=256MiB") as daemon:
        process = Path(f"/proc/{daemon.process.pid}")
        cold_size = daemon.get("/top?scope=total")["totals"]["cold_size"]
        (process / "clear_refs").write_text("5")  # The peak starts anew.
        before = status_bytes("VmRSS")
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(daemon.get, (f"/hints?limit={limit}" for limit in range(100, 104))))
        assert {answer["totals"]["cold_size"] for answer in answers} == {cold_size}
        assert answers[0]["verdicts"]["clone"]["contexts"] > 1000
        print(f"scratch: {status_bytes('VmHWM') - before} bytes")
        assert status_bytes("VmHWM") - before < 256 << 20


def test_billions_of_frames_are_paged_or_refused_under_a_memory_cap(tmp_path):
    count, depth = 130_000, 16_384
    shared_tail = expanding(count, depth - 1).write(tmp_path / "tail")
    one_stack = expanding(count, depth - 1)
    for entry in range(count):
        one_stack.put(one_stack.at["record", "data", 1] + 8 + 32 * entry, 0, "I")

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    with harness.Daemon(shared_tail, one_stack.write(tmp_path / "one"), preexec_fn=cap_memory) as daemon:
        for name in ("tail", "one"):
            page = daemon.get(f"/record/1?profile={name}&limit=10000")
            assert page["alloc_site_count"] == count and page["next"]
            assert {len(site["call_stack"]) for site in page["alloc_sites"]} == {depth}
            for route in ("/export/jsonl", "/export/yaml"):
                connection = daemon.connect()
                connection.request("GET", f"{route}?profile={name}")
                assert len(connection.getresponse().read(64 << 20)) == 64 << 20
                connection.close()
        for route in ("/summary", "/top", "/flame", "/contexts", "/function/2", "/hints", "/export/pprof",
                      "/export/folded"):
            assert daemon.ask(route)[1]["code"] == "too_large"
            assert daemon.fetch(f"{route}?profile=one").status == 200
        assert daemon.get("/summary?profile=one")["totals"]["total_size"] == 8 * count
        peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1])
        assert peak_kib << 10 < MEMORY_CAP / 4
