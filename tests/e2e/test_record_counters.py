"""What `memprofd record` counts of each block: accesses, the peak, live bytes and temporaries."""

import signal
from pathlib import Path

import pytest

import harness
import toolchain
from recorder import ALWAYS, clang, finish, program

TOUCHES = """
    enum { kBlocks = 100 };
    volatile long* hot[kBlocks];
    NAMED volatile long* Hot() { volatile long* block = malloc(96); block[0] = 0; return block; }
    NAMED void Idle() { volatile long* block = sink = malloc(24); block[0] = 0; }
    NAMED void Fresh() { sink = malloc(96); }
    NAMED void Huge(int is_kept) {
      volatile char* block = sink = malloc(4ul << 30);
      block[0] = 1, block[1 << 30] = 1;
      if (!is_kept) free((void*)block);
    }
    void Touch() {
      for (int i = 0; i < kBlocks; ++i) hot[i] = Hot(), Idle();
      for (int round = 0; round < 1000; ++round) for (int i = 0; i < kBlocks; ++i) hot[i][11] = round;
      for (int i = 0; i < kBlocks; ++i) free((void*)hot[i]);
      for (int i = 0; i < kBlocks; ++i) Fresh();
      Huge(0), Huge(1);
    }
"""
TOUCHED = {"Hot": 100 * 1001, "Idle": 100, "Fresh": 0, "Huge": 4}


def accesses(recorder):
    return {name: totals["access_count"] for name, totals in recorder.totals().items() if name in TOUCHED}


@pytest.mark.parametrize("build", ["flags", "killed", "llvm", "shared", "hidden", "stripped", "callbacks"])
def test_each_block_has_its_own_accesses(recorder, build):
    runtime = Path(toolchain.call(f"clang-{clang()}", "-print-file-name=libclang_rt.memprof-x86_64.so").strip())
    flags = {"shared": ["-shared-libsan", f"-Wl,-rpath,{runtime.parent}"], "hidden": ["-Wl,--exclude-libs,ALL"],
             "callbacks": ["-mllvm", "-memprof-use-callbacks"]}.get(build, [])
    app = recorder.build(TOUCHES + f"int main() {{ Touch(); {'raise(SIGKILL);' * (build == 'killed')} }}", *flags,
                         instrumented=True)
    if build in ("llvm", "stripped"):
        toolchain.call(f"clang-{clang()}", "-O1", "-w", "-fmemory-profile", "-rdynamic", "-D_GNU_SOURCE", f"{app}.c",
                       *["-s"] * (build == "stripped"), "-o", app)
    recorder.record(app, status=-signal.SIGKILL if build == "killed" else 0)
    assert accesses(recorder) == TOUCHED


def test_a_plugin_alone_may_be_instrumented(recorder):
    recorder.build(TOUCHES, name="plugin.so", instrumented=True)
    recorder.record(recorder.build("""NAMED void Host() { memset(sink = malloc(1000000), 1, 1000000); }
        int main() { Host(); ((void (*)())dlsym(dlopen("./plugin.so", RTLD_NOW), "Touch"))(); Host(); }"""))
    assert accesses(recorder) == TOUCHED
    # Nothing counts the host's accesses, so its blocks are not taken for idle.
    host = recorder.get("/summary?focus=Host&cold_lifetime=0")["totals"]
    assert (host["total_size"], host["untouched_size"], host["cold_size"]) == (2_000_000, 0, 0)
    assert {site["type"] for site in recorder.get("/record/Host?cold_lifetime=0")["alloc_sites"]} == {"notcold"}


def test_a_block_that_a_plain_library_allocated_is_no_idle_finding(recorder):
    recorder.build("void Busy() { char* own = sink = malloc(9000000); for (int i = 0; i < 9000000; ++i) own[i] = i; }",
                   name="libplain.so")
    recorder.record(recorder.build("""void Busy(); NAMED void Idle() { sink = malloc(1000000); }
                                      int main() { Busy(); Idle(); }""",
                                   "-L.", "-lplain", "-Wl,-rpath,$ORIGIN", instrumented=True))
    findings = recorder.get("/findings?cold_lifetime=0")["findings"]
    assert {one["short_name"] for one in findings if one["kind"] in ("untouched", "cold")} == {"Idle"}


def test_a_block_with_no_instrumented_code_on_its_stack_is_not_cold_and_says_why(recorder):
    recorder.build("__attribute__((constructor)) void Pool() { sink = malloc(70000); } void Use() {}",
                   name="libplain.so")
    recorder.record(recorder.build("void Use(); int main() { Use(); sink = malloc(1); }",
                                   "-L.", "-lplain", "-Wl,-rpath,$ORIGIN", instrumented=True))
    why = recorder.get("/contexts?function=Pool&cold_lifetime=0")["contexts"][0]["why"]
    assert (why["blocked_by"], why["access_density"], why["highest_density"]) == (["uncounted"], None, None)


def test_fortified_copies_and_gathered_loads_count(recorder):
    vectors = ["-mavx2", "-mtune=skylake"] * ("avx2" in Path("/proc/cpuinfo").read_text())
    recorder.record(recorder.build("""
        char input[8000]; int keys[4096]; volatile size_t length = sizeof input; volatile long total;
        NAMED void Relay() { char* frame = malloc(8000); memcpy(frame, input, length); sink = frame; }
        NAMED long Sum(const int* restrict table) {
          long sum = 0;
          for (int i = 0; i < 4096; ++i) sum += table[keys[i]];
          return sum;
        }
        NAMED void Gather() { total = Sum(sink = calloc(1000, 4)); }
        int main(int count, char** words) { keys[count] = 1; Relay(), Gather(); }""",
                                   "-O2", "-D_FORTIFY_SOURCE=2", *vectors, instrumented=True))
    totals = recorder.totals()
    assert totals["Relay"]["access_count"] == 1000 and totals["Gather"]["access_count"] >= 4096


@pytest.mark.parametrize("parent, child", [("", ""), ("free((void*)table);", ""), ("", "free((void*)table);"),
                                           ("return 0;", "")])
def test_accesses_by_children_go_to_the_parents_block(recorder, parent, child):
    recorder.record(recorder.build(f"""NAMED void* Table() {{ return sink = malloc(8000); }}
        int main() {{
          volatile long* table = Table();
          int ends[2];
          pipe(ends);
          table[0] = 1;
          for (int i = 0; i < 2; ++i) {{
            if (fork() != 0) continue;
            close(ends[1]), read(ends[0], &i, 1);
            for (int at = 0; at < 500; ++at) (void)table[at];
            {child}
            exit(0);
          }}
          {parent}
          close(ends[1]);
          while (wait(0) > 0) {{}}
        }}""", instrumented=True))
    table = recorder.totals()["Table"]
    assert (table["alloc_count"], table["access_count"]) == (1, 1001)


def test_accesses_between_a_snapshot_and_exec_count(recorder):
    with recorder.start(program(), "late-exec") as process:
        process.send_signal(signal.SIGRTMIN)
        assert "wrote a snapshot" in process.stderr.readline()
        print(file=process.stdin, flush=True)
        assert finish(process)[0] == 0
    assert recorder.totals()["Large"]["access_count"] == 500


def test_histograms_are_kept_for_freed_and_live_blocks_and_by_merge(recorder):
    recorder.record(recorder.build("""int main() {
          for (int i = 0; i < 30; ++i) {
            volatile long* words = sink = malloc(64);
            for (int j = 0; j < 200; ++j) words[1] = j;
            words[6] = 1;
            if (i % 2) free((void*)words);
          }
          sink = malloc(40000);
        }""", "-fno-unroll-loops", instrumented=True, fields=True))
    large, small = recorder.get("/contexts?function=main")["contexts"]
    assert (small["histogram"], small["histogram_truncated"]) == ([0, 6000, 0, 0, 0, 0, 30, 0], False)
    assert (large["histogram"], large["histogram_truncated"]) == ([0] * 4096, True)
    assert harness.run("merge", recorder.profile, recorder.profile, "-o", recorder.profile).returncode == 0
    assert recorder.get("/contexts?function=main")["contexts"][1]["histogram"] == [0, 12000, 0, 0, 0, 0, 60, 0]


def test_the_runtime_still_dumps_where_the_user_asks(recorder):
    assert recorder.record(program(), "return", MEMPROF_OPTIONS="log_path=mine") == ALWAYS
    dump, = recorder.directory.glob("mine.*")
    assert harness.get("/summary", dump, "--binary", program())["totals"]["total_size"] == ALWAYS["Small"]


@pytest.mark.parametrize("instrumented", [False, True])
def test_the_peak_and_what_is_left_are_exact(recorder, instrumented):
    recorder.record(recorder.build("""
        NAMED void Cache() { sink = malloc(2000); }
        NAMED void Churn() { free(sink = malloc(25000)); }
        NAMED void* Grow(void* old, size_t size) { return sink = realloc(old, size); }
        NAMED void Late() { sink = malloc(70); }
        int main() {
          Cache();
          for (int i = 0; i < 1000; ++i) Churn();
          free(Grow(Grow(0, 20000), 30000));
          Late(), Churn();
        }""", instrumented=instrumented))
    figures = {name: (one["peak_size"], one["live_size"], one["live_count"]) for name, one in recorder.totals().items()}
    assert figures == {"Cache": (2000, 2000, 1), "Churn": (0, 0, 0), "Grow": (30000, 0, 0), "Late": (0, 70, 1)}


def test_the_peak_of_several_processes_or_runs_is_that_of_the_largest(recorder):
    app = recorder.build("""NAMED void Small() { sink = malloc(1000000); }
                            NAMED void Large() { sink = malloc(3000000); }
                            int main(int count, char** words) { count > 1 ? Large() : Small(); }""")

    def figures():
        return {name: (one["peak_size"], one["live_size"]) for name, one in recorder.totals().items()}
    expected = {"Small": (0, 2_000_000), "Large": (3_000_000, 3_000_000)}
    recorder.record("sh", "-c", "./app; ./app large; ./app")
    assert figures() == expected
    recorder.run(app, flags=("-o", "small"))
    recorder.run(app, "large", flags=("-o", "large"))
    runs = [f"{name}.memprofdata" for name in ("small", "large", "small")]
    done = harness.run("merge", *runs, "-o", recorder.profile, cwd=recorder.directory)
    assert done.returncode == 0 and figures() == expected
    assert recorder.get("/summary")["recording"]["command"] == [str(app), "large"]


def test_temporaries_and_held_memory_are_counted_block_by_block(recorder):
    """The program times each block itself, from before it is allocated to after it is freed, and the other way."""
    done = recorder.run(recorder.build("""#include <time.h>
        double Now() { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
        NAMED void* Sample(size_t size) { return sink = malloc(size); }
        int main() {
          int quick = 0;
          double least = 0, most = 0;
          for (int i = 0; i < 2000; ++i) {
            const size_t size = i % 400 ? 64 : 50000000;
            const double before = Now();
            void* block = Sample(size);
            const double start = Now();
            if (size > 64) usleep(20000);
            least += size * (Now() - start);
            free(block);
            most += size * (Now() - before), quick += Now() - before < 0.0009;
          }
          printf("%d %f %f", quick, least, most);
        }"""))
    quick, least, most = map(float, done.stdout.split())
    sample = recorder.totals()["Sample"]
    assert quick <= sample["temporary_count"] <= 1995 and least * 0.999 <= sample["byte_seconds"] <= most * 1.001
    exact = {one["name"]: one["exact"] for one in recorder.get("/summary?temporary_lifetime=1")["metrics"]}
    assert exact["byte_seconds"] and not exact["temporary_count"]
