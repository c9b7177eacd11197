"""`memprofd record` with the other compiler, in real builds, and at scale."""

import os
import subprocess
import sys

import pytest

import harness
import toolchain
from real_programs import record_flags
from recorder import clang


def malloc_loop(recorder):
    return recorder.build((harness.FIXTURES / "sources/malloc_loop.c").read_text().replace("void* volatile sink;", ""))


def test_the_tests_of_record_pass_with_clang_19():
    files = sorted((harness.ROOT / "tests/e2e").glob("test_record_*.py"))
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *files], env={**os.environ, "TEST_CLANG": "19"},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("release", [19, 22])
@pytest.mark.parametrize("system", ["make", "cmake"])
def test_the_flags_go_into_a_build(recorder, release, system):
    harness.install("make")
    toolchain.install(release)
    directory, flags = recorder.directory, " ".join(record_flags()) + " -Werror"
    (directory / "app.cpp").write_text("char* volatile kept;\nint main() { kept = new char[300000]; }")
    (directory / "Makefile").write_text("app: app.o\n\t$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ -o $@\n")
    (directory / "CMakeLists.txt").write_text("project(app CXX)\nadd_executable(app app.cpp)\n")
    if system == "make":
        toolchain.call("make", f"CXX=clang++-{release}", f"CXXFLAGS=-O1 {flags}", f"LDFLAGS={flags}", cwd=directory)
    else:
        environment = {**os.environ, "CXX": f"clang++-{release}", "CXXFLAGS": flags}
        toolchain.call("cmake", ".", env=environment, cwd=directory)
        toolchain.call("cmake", "--build", ".", cwd=directory)
    assert recorder.record("./app") == {"main": 300_000}


def test_a_raw_dump_shows_its_histograms_and_what_it_lacks(recorder):
    app = recorder.build("""int main() {
          for (int i = 0; i < 30; ++i) {
            volatile long* words = sink = malloc(64);
            for (int j = 0; j < 200; ++j) words[1] = j;
            words[6] = 1;
          }
          sink = malloc(40000);
        }""", "-fno-unroll-loops", "-mllvm", "-memprof-histogram", "-mllvm", "-memprof-use-callbacks",
                         instrumented=True)
    dump = toolchain.run_instrumented(app, recorder.directory / "app.memprofraw")
    large, small = harness.get("/contexts", dump, "--binary", app)["contexts"]
    shown = toolchain.call(f"llvm-profdata-{clang()}", "show", "--memory", dump, "--profiled-binary", app)
    assert f"AccessHistogramValues: {' '.join(map(str, small['histogram']))}\n" in shown
    assert (small["histogram"], small["histogram_truncated"]) == ([0, 6000, 0, 0, 0, 0, 30, 0], False)
    assert (large["histogram"], large["histogram_truncated"]) == ([0] * 4096, True)
    assert "128 KiB" in harness.get("/summary", dump, "--binary", app)["raw"]["note"]


def test_llvm_reads_the_records_that_are_served(recorder):
    recorder.record("sh", "-c", "sort /etc/passwd")
    records = toolchain.llvm_records(recorder.profile)
    assert len(records) == recorder.get("/summary")["records"]
    sizes = [site["info"]["total_size"] for record in records for site in record["alloc_sites"]]
    assert sum(sizes) == recorder.get("/summary")["totals"]["total_size"]


def test_ten_million_live_blocks(recorder):
    recorder.record(malloc_loop(recorder), "keep", 10_000_000)
    made = recorder.totals()["Make"]
    assert (made["live_count"], made["peak_size"]) == (10_000_000, 240_000_000)


def test_a_million_contexts(recorder):
    recorder.record(malloc_loop(recorder), "stacks", 20)
    made = recorder.totals()["Make"]
    assert (made["contexts"], made["live_count"], made["peak_size"]) == (1 << 20, 1 << 20, 16 << 20)
