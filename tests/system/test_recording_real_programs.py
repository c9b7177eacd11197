"""Recordings of real programs, against DHAT and heaptrack. `pytest -s` prints the figures."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

import harness
import real_programs
import toolchain


@contextmanager
def recorded_redis(recorder):
    """Gives its socket, and then stops it with SIGTERM."""
    command = [harness.MEMPROFD, "record", "-o", "out", real_programs.redis(), "--port", "0", "--unixsocket", "socket",
               "--save", ""]
    with subprocess.Popen(command, cwd=recorder.directory, env=recorder.environment,
                          stdout=subprocess.DEVNULL) as process:
        try:
            yield recorder.directory / "socket"
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize("keys, value_bytes", [(200, 1_000_000), (20_000, 10_000)])
def test_redis_shows_its_values_after_sigterm(recorder, keys, value_bytes):
    with recorded_redis(recorder) as socket:
        real_programs.fill_redis(socket, keys, value_bytes)
    held = harness.get(f"/summary?min_size={value_bytes * 0.9:.0f}", recorder.profile)["totals"]
    print(f"redis, {keys} values: {held['live_size']} bytes are live")
    assert 200e6 <= held["live_size"] < 215e6
    assert "malloc" in harness.get("/findings", recorder.profile)["suggested_hide"]


def yaml_run(directory, instrumented):
    return real_programs.yaml_cpp(instrumented), real_programs.write_yaml(directory / "in.yaml", 1000)


def ninja_run(directory, instrumented):
    real_programs.write_ninja_file(directory, 100)
    return real_programs.ninja(instrumented), *real_programs.NINJA_ARGUMENTS


@pytest.mark.parametrize("run", [yaml_run, ninja_run])
def test_totals_agree_with_dhat(recorder, run):
    harness.install("valgrind")
    # It would otherwise have the C and C++ libraries free what they keep.
    toolchain.call("valgrind", "--tool=dhat", "--dhat-out-file=dhat.json", "--run-libc-freeres=no",
                   "--run-cxx-freeres=no", *run(recorder.directory, False), cwd=recorder.directory)
    points = json.loads((recorder.directory / "dhat.json").read_text())["pps"]
    theirs = [sum(point[key] for point in points) for key in ("tbk", "tb", "gb", "eb")]
    for instrumented in (False, True):
        recorder.record(*run(recorder.directory, instrumented))
        totals = recorder.get("/summary")["totals"]
        ours = [totals[name] for name in ("alloc_count", "total_size", "peak_size", "live_size")]
        print(f"{run.__name__}, instrumented {instrumented}: {ours}, and by DHAT {theirs}")
        assert ours == pytest.approx(theirs, rel=0.001)


def test_heaptracks_first_temporary_is_among_our_first_five(recorder):
    harness.install("heaptrack")
    document = real_programs.write_yaml(recorder.directory / "in.yaml", 300)
    toolchain.call("heaptrack", "-o", "heap", real_programs.yaml_cpp(instrumented=False), document,
                   cwd=recorder.directory)
    report = toolchain.call("heaptrack_print", "--print-peaks=0", "--print-allocators=0", "--merge-backtraces=0",
                            next(recorder.directory.glob("heap.*")))
    first = report.split("MOST TEMPORARY ALLOCATIONS\n")[1]
    # Its innermost frame in the library's own sources.
    file, line = re.search(r"at (?:\S*/)?((?:src|include/yaml-cpp)/\S+):(\d+)", first).groups()
    recorder.run(real_programs.yaml_cpp(), document)
    rows = harness.get("/top?by=line&sort=temporary_count&limit=5", recorder.profile)["rows"]
    ours = [f"{row['file'].rsplit('/', 1)[-1]}:{row['line']}" for row in rows]
    print(f"heaptrack's first is {file}:{line}, and ours are {ours}")
    assert f"{file.rsplit('/', 1)[-1]}:{line}" in ours


def test_the_cached_unwinder_equals_the_general_one_on_a_million_stacks(recorder):
    cached, general = recorder.compiler_stacks('#include <regex>\nbool Has(const char* text) {\n'
                                               '  return std::regex_search(text, std::regex("a+"));\n}')
    print(f"{sum(cached.values())} allocations through {len(cached)} stacks")
    assert sum(cached.values()) > 1_000_000 and cached == general


def test_rust_needs_no_flag(recorder):
    harness.install("rustc")
    (recorder.directory / "app.rs").write_text("""#[inline(never)]
        fn table(size: usize) -> Vec<u8> { vec![1; size] }
        fn main() { std::process::exit(table(50000 * std::env::args().count())[49999] as i32 - 1); }""")
    toolchain.call("rustc", "-g", "-O", "app.rs", cwd=recorder.directory)
    recorder.record("./app")
    first = recorder.get("/top?by=line")["rows"][0]
    assert (first["short_name"], first["line"], first["self"]["total_size"]) == ("app::table", 2, 50000)


def test_a_python_extension_may_be_the_only_instrumented_part(recorder):
    recorder.build("void Fill() { volatile long* table = malloc(8000); for (int i = 0; i < 1000; ++i) table[i] = i; }",
                   name="extension.so", instrumented=True)
    recorder.record(sys.executable, "-c", "import ctypes; ctypes.CDLL('./extension.so').Fill(); import json",
                    PYTHONMALLOC="malloc")
    fill = recorder.totals()["Fill"]
    assert (fill["total_size"], fill["access_count"]) == (8000, 1000)
