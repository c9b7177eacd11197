"""Recordings of real programs, against a logged truth, DHAT and heaptrack. `pytest -s` prints the figures."""

import collections
import json
import re
import subprocess
import time
from contextlib import contextmanager

import pytest

import harness
import real_programs
import toolchain
from recorder import Recorder


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path)


@contextmanager
def recorded_redis(recorder, **variables):
    """Gives its socket, and then stops it with SIGTERM."""
    command = [harness.MEMPROFD, "record", "-o", "out", real_programs.redis(), "--port", "0", "--unixsocket", "socket",
               "--save", ""]
    with subprocess.Popen(command, cwd=recorder.directory, env={**recorder.environment, **variables},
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
        time.sleep(1)
    held = harness.get(f"/summary?min_lifetime=1&min_size={value_bytes * 0.9:.0f}", recorder.profile)["totals"]
    print(f"redis, {keys} values: {held['total_size']} bytes are held")
    assert 200e6 <= held["total_size"] < 215e6
    assert "malloc" in harness.get("/findings", recorder.profile)["suggested_hide"]


class Truth:
    """True and estimated byte-seconds, by the line offsets of the four innermost addresses."""

    def __init__(self, recorder):
        self.recorder, library = recorder, recorder.directory / "truth.so"
        toolchain.install(22)
        toolchain.call("clang-22", "-O2", "-shared", "-fPIC", harness.FIXTURES / "sources/held_truth.c", "-o", library)
        self.variables = {"LD_PRELOAD": str(library), "TRUTH_FILE": str(recorder.directory / "truth")}

    def logged(self, binary):
        rows = [line.split() for line in (self.recorder.directory / "truth").read_text().splitlines()]
        answers = toolchain.call("llvm-symbolizer-22", "--output-style=JSON", "--obj", binary,
                                 input="\n".join({address for row in rows for address in row[1:]}))
        # The runtime has no debug information.
        lines = {answer["Address"]: tuple(max(frame["Line"] - frame["StartLine"], 0) for frame in answer["Symbol"])
                 for answer in map(json.loads, answers.splitlines()) if answer["Symbol"][0]["StartLine"]}
        held = collections.Counter()
        for figure, *addresses in rows:
            held[tuple(lines[address] for address in addresses if address in lines)[:4]] += float(figure)
        return held

    def estimated(self):
        held = collections.Counter()
        with harness.Daemon(self.recorder.profile) as daemon:
            for context in daemon.rows("/contexts?limit=1000", "contexts"):
                calls, inlined = [], []
                for frame in context["call_stack"]:
                    inlined.append(frame["line_offset"] if frame["line_offset"] < 1 << 31 else 0)
                    if not frame["inline"]:
                        calls.append(tuple(inlined))
                        inlined = []
                held[tuple(calls[:4])] += context["held"]["estimate"]
        return held

    def overlap(self, name, binary):
        true, estimated = self.logged(binary), self.estimated()
        true_sum, estimated_sum = true.total(), estimated.total()
        overlap = sum(min(true[key] / true_sum, estimated[key] / estimated_sum) for key in true)
        print(f"{name}: overlap {overlap:.3f}, estimate / truth {estimated_sum / true_sum:.3f}")
        return overlap


def test_held_memory_of_the_example(recorder):
    sources = sorted(file for file in harness.EXAMPLE.parent.iterdir() if file.suffix in (".cpp", ".h"))
    binary, truth = toolchain.build(sources, flags=["-std=c++20"]), Truth(recorder)
    assert recorder.run(binary, 1000, 2000, 0, 5, **truth.variables).returncode == 0
    assert truth.overlap("example", binary) >= 0.9


def test_held_memory_of_yaml_cpp(recorder):
    binary, truth = real_programs.yaml_cpp(), Truth(recorder)
    assert recorder.run(binary, real_programs.write_yaml(recorder.directory / "in.yaml", 3000),
                        **truth.variables).returncode == 0
    assert truth.overlap("yaml-cpp", binary) >= 0.9


def test_held_memory_of_redis(recorder):
    truth = Truth(recorder)
    with recorded_redis(recorder, **truth.variables) as socket:
        real_programs.fill_redis(socket, 20_000, 100)
        time.sleep(2)
    assert truth.overlap("redis", real_programs.redis()) >= 0.9


@pytest.mark.parametrize("count, length", [(1, "1000000"), (200, "20000"), (200, "100 * i + 100")])
def test_held_memory_of_containers_that_grow_and_are_kept(recorder, count, length):
    (recorder.directory / "grow.cpp").write_text(f"""
        #include <unistd.h>
        #include <vector>
        std::vector<int> kept[{count}];
        int main() {{
          for (int i = 0; i < {count}; ++i) for (int j = 0; j < ({length}); ++j) kept[i].push_back(j);
          sleep(1);
        }}""")
    binary, truth = toolchain.build([recorder.directory / "grow.cpp"]), Truth(recorder)
    recorder.run(binary, **truth.variables)
    ratio = truth.estimated().total() / truth.logged(binary).total()
    print(f"{count} of length {length}: estimate / truth {ratio:.2f}")
    assert 0.5 <= ratio <= 2


def test_totals_agree_with_dhat(recorder):
    harness.install("valgrind")
    document = real_programs.write_yaml(recorder.directory / "in.yaml", 1000)
    toolchain.call("valgrind", "--tool=dhat", "--dhat-out-file=dhat.json", real_programs.yaml_cpp(instrumented=False),
                   document, cwd=recorder.directory)
    points = json.loads((recorder.directory / "dhat.json").read_text())["pps"]
    theirs = [sum(point[key] for point in points) for key in ("tb", "tbk")]
    recorder.run(real_programs.yaml_cpp(), document, flags=("-o", "out", "--slow-unwind"))
    totals = harness.get("/summary", recorder.profile)["totals"]
    ours = [totals["total_size"], totals["alloc_count"]]
    print(f"bytes and allocations: {ours}, and by DHAT {theirs}")
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("flags", [(), ("--slow-unwind",)], ids=str)
def test_heaptracks_first_temporary_is_among_our_first_five(recorder, flags):
    harness.install("heaptrack")
    document = real_programs.write_yaml(recorder.directory / "in.yaml", 300)
    toolchain.call("heaptrack", "-o", "heap", real_programs.yaml_cpp(instrumented=False), document,
                   cwd=recorder.directory)
    report = toolchain.call("heaptrack_print", "--print-peaks=0", "--print-allocators=0", "--merge-backtraces=0",
                            next(recorder.directory.glob("heap.*")))
    first = report.split("MOST TEMPORARY ALLOCATIONS\n")[1]
    # Its innermost frame in the library's own sources.
    file, line = re.search(r"at (?:\S*/)?((?:src|include/yaml-cpp)/\S+):(\d+)", first).groups()
    recorder.run(real_programs.yaml_cpp(), document, flags=("-o", "out", *flags))
    rows = harness.get("/top?by=line&sort=temporary_count&limit=5", recorder.profile)["rows"]
    ours = [f"{row['file'].rsplit('/', 1)[-1]}:{row['line']}" for row in rows]
    print(f"heaptrack's first is {file}:{line}, and ours are {ours}")
    assert f"{file.rsplit('/', 1)[-1]}:{line}" in ours
