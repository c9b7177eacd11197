"""Raw dumps, served and merged. They are put together here from the real addresses of a small program."""

import gzip
import hashlib
import os
import struct
import subprocess
from random import Random

import pytest

import harness

BUILD_ID = "00112233445566778899aabbccddeeff"
OTHER_ID = "feedfacefeedface"
LIBRARY_ADDRESS = 0x7f0000001234
COUNTER_BYTES = {1: 100, 2: 132, 3: 132, 4: 144, 5: 144}


def guid(name):
    return f"0x{int.from_bytes(hashlib.md5(name.encode()).digest()[:8], 'little'):016x}"


NAMES = {guid(name): name for name in ("helper", "through_helper", "direct", "main")}


def compile_program(path, *flags, build_id=BUILD_ID):
    source = harness.FIXTURES / "sources" / "stack_printer.cpp"
    link = f"-Wl,--build-id={'0x' + build_id if build_id else 'none'}"
    subprocess.run(["g++", "-g", link, *flags, source, "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("raw") / "app", "-fPIE", "-pie")


def dump_of(program, version=5, shift=0, extra=(), build_id=BUILD_ID, extra_size=1 << 20):
    """A dump of 100, 200 and 400 bytes, and more for each `extra` stack, as if loaded `shift` bytes further up."""
    lines = subprocess.run([program], check=True, capture_output=True, text=True).stdout.splitlines()
    (bias, start, end), *stacks = [[int(word) + shift for word in line.split()[1:]] for line in lines]
    stacks = [[LIBRARY_ADDRESS, *stack] for stack in stacks] + list(extra)
    if version < 3:
        segments = struct.pack("<4Q32x", 1, start // 4096 * 4096, -(-end // 4096) * 4096, 4096)
    else:
        segments = struct.pack("<5Q32s", 1, start, end, bias, len(build_id) // 2, bytes.fromhex(build_id))
    counters = addresses = struct.pack("<Q", len(stacks))
    for number, stack in enumerate(stacks):
        size = 100 << number if number < 3 else extra_size
        counters += struct.pack("<QI24xQ", number, 1, size).ljust(8 + COUNTER_BYTES[version], b"\0")
        addresses += struct.pack(f"<{2 + len(stack)}Q", number, len(stack), *stack)
    counters += bytes(-len(counters) % 8)
    stacks_at = 48 + len(segments) + len(counters)
    header = (0xff6d70726f667281, version, stacks_at + len(addresses), 48, 48 + len(segments), stacks_at)
    return struct.pack("<6Q", *header) + segments + counters + addresses


def write(path, contents):
    path.write_bytes(contents)
    return path


def text_of(stack):
    return " ".join(f"{NAMES[frame['guid']]}+{frame['line_offset']}{'i' * frame['inline']}" for frame in stack)


def allocations(function, *arguments):
    record = harness.get(f"/record/{function}?sort=stored", *arguments)
    return [(text_of(site["call_stack"]), site["info"]["total_size"]) for site in record["alloc_sites"]]


def call_sites(function, *arguments):
    return [text_of(site["frames"]) for site in harness.get(f"/record/{function}", *arguments)["call_sites"]]


THROUGH_HELPER = [("helper+1i through_helper+2 main+2", 100), ("helper+1i through_helper+2 main+3", 200)]


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_a_dump_of_any_version_is_served(program, tmp_path, version):
    raw = write(tmp_path / "memprof.profraw.4711", dump_of(program, version, extra=[[LIBRARY_ADDRESS]]))
    with harness.Daemon(raw, "--binary", program) as daemon:
        summary = daemon.get("/summary")
        assert "memprofd record" in summary["raw"].pop("note")
        assert summary["raw"] == {"version": version, "segments": 1, "dumps": 1, "dropped_size": 1 << 20}
        assert (summary["alloc_sites"], summary["alloc_functions"], summary["observations"]) == (5, 3, 3)
        assert summary["totals"]["total_size"] == 700
        assert ("total_lifetime_access_density" in summary["format"]["schema"]) == (version > 1)
        assert daemon.get("/record/direct")["alloc_sites"][0]["call_stack"][0]["name"] == "direct"
        missed, = summary["recording"]["missed"]
        assert "1048576 bytes (100% of all) were dropped" in missed and missed in daemon.get("/top")["warnings"][0]
        assert ("no build id" in daemon.log()) == (version < 3)


def test_no_budget_passes_on_a_dump_that_lost_bytes_even_after_a_merge(program, tmp_path):
    raw = write(tmp_path / "app.memprofraw", dump_of(program, 5, extra=[[LIBRARY_ADDRESS]]))
    assert harness.run("merge", raw, "--binary", program, "-o", "merged.memprofdata", cwd=tmp_path).returncode == 0
    for limit, status in ((1000, 1), (100, 3)):
        (tmp_path / "budgets.toml").write_text(f"[[budget]]\nmax = {limit}\n")
        for profile in ([raw, "--binary", program], ["merged.memprofdata"]):
            done = harness.run("budget", "budgets.toml", *profile, cwd=tmp_path)
            assert done.returncode == status and "1048576 bytes" in done.stdout + done.stderr


def test_a_context_is_filed_under_its_whole_inline_chain(program, tmp_path):
    out = tmp_path / "out"
    done = harness.run("merge", write(tmp_path / "raw", dump_of(program)), "--binary", program, "-o", out)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "", 1) and "128 KiB" in done.stderr
    assert allocations("helper", out) == allocations("through_helper", out) == THROUGH_HELPER
    assert allocations("direct", out) == [("direct+1 main+4", 400)]
    assert call_sites("helper", out) == call_sites("direct", out) == []
    assert call_sites("through_helper", out) == ["helper+1i through_helper+2"]
    assert call_sites("main", out) == ["main+2", "main+3", "main+4"]


def test_runs_at_different_addresses_merge_as_files_or_joined(program, tmp_path):
    dumps = [dump_of(program), dump_of(program, shift=1 << 30)]
    files = [write(tmp_path / f"{i}.memprofraw", dump) for i, dump in enumerate(dumps)]
    for inputs in (files, [write(tmp_path / "joined", b"".join(dumps))]):
        assert harness.run("merge", *inputs, "--binary", program, "-o", tmp_path / "out").returncode == 0
        assert allocations("helper", tmp_path / "out") == THROUGH_HELPER * 2
        assert call_sites("main", tmp_path / "out") == ["main+2", "main+3", "main+4"]


def test_a_profile_grows_by_one_dump_at_a_time(program, tmp_path):
    raw, total = write(tmp_path / "raw", dump_of(program)), tmp_path / "total"
    assert harness.run("merge", raw, "--binary", program, "-o", total).returncode == 0
    assert harness.run("merge", total, raw, "--binary", program, "-o", total).returncode == 0
    assert allocations("helper", total) == THROUGH_HELPER * 2


def test_the_dumps_of_one_process_are_folded(program, tmp_path):
    raw = write(tmp_path / "raw", dump_of(program) * 3)
    assert allocations("direct", raw, "--binary", program) == [("direct+1 main+4", 1200)]
    assert harness.get("/summary", raw, "--binary", program)["raw"]["dumps"] == 3


def test_each_dump_finds_its_own_binary(program, tmp_path):
    other = compile_program(tmp_path / "other", "-no-pie", build_id=OTHER_ID)
    raws = [write(tmp_path / "a", dump_of(program)), write(tmp_path / "b", dump_of(other, build_id=OTHER_ID))]
    out = tmp_path / "out"
    done = harness.run("merge", *raws, "--binary", other, "--binary", program, "-o", out)
    assert (done.returncode, done.stderr.count("\n")) == (0, 1) and "128 KiB" in done.stderr
    assert allocations("helper", out) == THROUGH_HELPER * 2
    assert f"{other} was not used" in harness.run(
        "merge", raws[0], "--binary", other, "--binary", program, "-o", out).stderr

    for command in (["merge", "-o", tmp_path / "none"], ["get", "/summary"]):
        done = harness.run(*command, raws[0], "--binary", other)
        assert done.returncode == 1 and BUILD_ID in done.stderr and OTHER_ID in done.stderr
        done = harness.run(*command, raws[0])
        assert done.returncode == 1 and BUILD_ID in done.stderr and "--binary" in done.stderr
    old = write(tmp_path / "old", dump_of(program, 2))
    done = harness.run("merge", old, "--binary", other, "-o", tmp_path / "none")
    assert done.returncode == 1 and "no build id" in done.stderr
    assert not (tmp_path / "none").exists()


def test_a_program_linked_without_a_build_id_is_matched_by_its_layout(tmp_path):
    program = compile_program(tmp_path / "app", build_id="")
    raw = write(tmp_path / "raw", dump_of(program, build_id=""))
    assert "-Wl,--build-id" in harness.run("merge", raw, "--binary", program, "-o", tmp_path / "out").stderr
    assert allocations("helper", tmp_path / "out") == THROUGH_HELPER


def test_a_library_without_a_build_id_is_not_taken_for_another_build(program, tmp_path):
    library = compile_program(tmp_path / "libplain.so", "-shared", "-fPIC", build_id="")
    done = harness.run("get", "/summary", write(tmp_path / "raw", dump_of(program)), "--binary", program,
                       "--binary", library)
    assert f"{library} was not used, because it has no build id" in done.stderr


def test_a_stripped_program_needs_its_debug_file(program, tmp_path):
    raw, stripped, debug = write(tmp_path / "raw", dump_of(program)), tmp_path / "stripped", tmp_path / "symbols"
    subprocess.run(["strip", program, "-o", stripped], check=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    done = harness.run("merge", raw, "--binary", stripped, "-o", tmp_path / "out")
    assert done.returncode == 1 and "no debug information" in done.stderr
    assert harness.run("merge", raw, "--binary", stripped, "--binary", debug, "-o", tmp_path / "out").returncode == 0
    assert allocations("helper", tmp_path / "out") == THROUGH_HELPER


@pytest.mark.parametrize("depth", [29, 30, 31])
def test_stacks_that_look_cut_are_pointed_out(program, tmp_path, depth):
    raw = write(tmp_path / "raw", dump_of(program, extra=[[LIBRARY_ADDRESS] * depth]))
    done = harness.run("merge", raw, "--binary", program, "-o", tmp_path / "out")
    assert ("malloc_context_size" in done.stderr) == (depth == 30)


@pytest.mark.parametrize("size, is_warned_of", [(72704, False), (73728, False), (72000, True)])
def test_the_start_up_block_of_libstdcxx_is_no_loss(program, tmp_path, size, is_warned_of):
    raw = write(tmp_path / "raw", dump_of(program, extra=[[LIBRARY_ADDRESS]], extra_size=size) * 5)
    done = harness.run("get", "/summary", raw, "--binary", program)
    assert f'"dropped_size":{5 * size}' in done.stdout and ("were dropped" in done.stderr) == is_warned_of


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_log_text_around_a_dump_is_skipped(program, tmp_path, pack):
    before, after = b"==7==MemProfiler Init done\n", b"MemProfiler exit stats:\n"
    raw = write(tmp_path / "raw", pack(before + dump_of(program) + after))
    assert harness.get("/summary", raw, "--binary", program)["totals"]["total_size"] == 700
    done = harness.run("merge", raw, "--binary", program, "-o", tmp_path / "out")
    assert done.returncode == 0 and f"{len(before + after)} bytes of log text" in done.stderr
    assert "verbosity" in harness.run("get", "/summary", write(raw, pack(before)), "--binary", program).stderr


def test_a_dump_cut_short_is_reported_as_that(program, tmp_path):
    raw = write(tmp_path / "raw", dump_of(program)[:-20])
    for command in (["merge", "-o", tmp_path / "out"], ["get", "/summary"], ["serve", "--port", "0"]):
        done = harness.run(*command, raw, "--binary", program)
        assert done.returncode == 1 and "cut short" in done.stderr and str(raw) in done.stderr


def test_the_binary_is_never_the_output(program, tmp_path):
    os.link(program, tmp_path / "same")
    done = harness.run("merge", write(tmp_path / "raw", dump_of(program)), "--binary", program, "-o", tmp_path / "same")
    assert done.returncode == 2 and (tmp_path / "same").read_bytes().startswith(b"\x7fELF")


def test_a_directory_serves_dumps_under_any_log_path(program, tmp_path):
    dump = dump_of(program)
    padding = Random(1).randbytes(200_000)
    for name, contents in {"heap.4711": dump, "heap.4712.gz": gzip.compress(dump), "run.app.4713.log": b"log\n" + dump,
                           "renamed": dump, "heap.4714.tmp": dump, "notes.1": b"text", "late.4715": b"",
                           "long.4716.gz": gzip.compress(dump + padding), "other.1.gz": gzip.compress(padding)}.items():
        write(tmp_path / name, contents)
    os.mkfifo(tmp_path / "pipe.1")
    with harness.Daemon(tmp_path, "--binary", program, "--poll-interval=10ms") as daemon:
        def sizes():
            return {point["profile"]: point["totals"] and point["totals"]["total_size"]
                    for point in daemon.get("/trend")["points"]}

        found = sizes()
        del found["long.4716"]
        assert found == dict.fromkeys(["heap.4711", "heap.4712", "run.app.4713.log", "renamed"], 700)
        write(tmp_path / "late.4715", dump)
        harness.eventually(lambda: sizes().get("late.4715") == 700)
