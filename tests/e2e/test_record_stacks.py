"""The stacks and names that `memprofd record` finds, and the allocators that it sees."""

import subprocess

import pytest

import harness
import toolchain
from recorder import clang, program

both_builds = pytest.mark.parametrize("instrumented", [False, True])
KINDS_OF_FRAME = """#include <ucontext.h>
    NAMED void Leaf() { sink = malloc(100); }
    int Compare(const void* a, const void* b) { Leaf(); return 0; }
    NAMED void Sorted() { int pair[2] = {0}; qsort(pair, 2, sizeof *pair, Compare); sink = 0; }
    NAMED void Variable(int size) { volatile char room[size]; room[0] = 1; Leaf(); sink = (void*)room; }
    NAMED void Realigned(int size) {
      volatile char room[size], block[64] __attribute__((aligned(64)));
      room[0] = block[0] = 1; Leaf(); sink = (void*)block;
    }
    void Handler(int number) { Leaf(); sink = 0; }
    NAMED void Signalled() {
      static char stack[1 << 18];
      sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
      sigaction(SIGUSR1, &(struct sigaction){.sa_handler = Handler, .sa_flags = SA_ONSTACK}, 0);
      raise(SIGUSR1); sink = 0;
    }
    void Fiber() { Leaf(); sink = 0; }
    NAMED void Switched() {
      static ucontext_t back, fiber; static char stack[1 << 18];
      getcontext(&fiber);
      fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}, fiber.uc_link = &back;
      makecontext(&fiber, Fiber, 0), swapcontext(&back, &fiber);
    }
    int main(int count, char** words) {
      for (int i = 0; i < 3 * count; ++i) Sorted(), Variable(10 + 100 * i), Realigned(10 + i), Signalled(), Switched();
    }"""


def require_weak_operators(instrumented):
    if instrumented and clang() < 20:
        pytest.skip("clang++ 19 always links the runtime's operator new")


def own_frames(context):
    return [frame["short_name"] for frame in context["call_stack"] if (frame["file"] or "").endswith((".c", ".cpp"))]


@both_builds
@pytest.mark.parametrize("flags", [(), ("--slow-unwind",)], ids=str)
def test_stacks_go_through_every_kind_of_frame(recorder, instrumented, flags):
    recorder.record(recorder.build(KINDS_OF_FRAME, instrumented=instrumented), flags=("-o", "out", *flags))
    contexts = recorder.get("/contexts?function=Leaf")["contexts"]
    assert {" ".join(own_frames(one)) for one in contexts} == {
        "Leaf Compare Sorted main", "Leaf Fiber", "Leaf Handler Signalled main", "Leaf Realigned main",
        "Leaf Variable main"}


def test_frames_of_equal_size_are_told_apart_however_deep_they_differ(recorder):
    """Each path of 10 choices has the same stack pointers and innermost frames, and allocates its own number."""
    recorder.record(recorder.build("""
        void Zero(int path, int depth), One(int path, int depth);
        NAMED void Leaf(int path) { free(sink = malloc(path + 1)); }
        NAMED void Step(int path, int depth) {
          depth == 0 ? Leaf(path) : (path >> (depth - 1) & 1 ? One : Zero)(path, depth - 1);
        }
        NAMED void Zero(int path, int depth) { Step(path, depth); }
        NAMED void One(int path, int depth) { Step(path, depth); }
        int main() { for (int i = 0; i < 1024; ++i) Step(i * 613 % 1024, 10); }""", "-fno-ipa-icf", "-O1"))
    with harness.Daemon(recorder.profile) as daemon:
        contexts = daemon.rows("/contexts?limit=1000", "contexts")
    assert len(contexts) == 1024
    for context in contexts:
        choices = [name == "One" for name in own_frames(context) if name in ("Zero", "One")]
        assert sum(choice << i for i, choice in enumerate(choices)) + 1 == context["totals"]["total_size"]


def test_the_cached_unwinder_equals_the_general_one_on_a_compiler(recorder):
    cached, general = recorder.compiler_stacks("#include <utility>")
    assert len(cached) > 1000 and cached == general


def test_deep_stacks_are_whole_up_to_the_limit_and_then_named(recorder):
    app = recorder.build("""NAMED void Deep(int n) { if (n) Deep(n - 1); else sink = malloc(10); sink = 0; }
                            int main(int count, char** words) { Deep(atoi(words[1])); }""")
    recorder.record(app, 1000)
    assert recorder.stacks("Deep") == [["Deep"] * 1001 + ["main"]]
    assert "more than 1024 frames" in recorder.run(app, 5000).stderr and recorder.sizes() == {"Deep": 10}


def test_ids_are_those_of_llvms_runtime(recorder):
    def sizes(*profile):
        return {one["id"]: one["totals"]["total_size"] for one in harness.get("/contexts", *profile)["contexts"]}
    dump = toolchain.run_instrumented(program(), recorder.directory / "raw", ["deep"], "malloc_context_size=255")
    theirs = sizes(dump, "--binary", program())
    recorder.record(program(), "deep")
    assert len(theirs) == 2 and theirs.items() <= sizes(recorder.profile).items()


@both_builds
def test_what_libraries_allocate_lands_on_the_line_that_asked(recorder, instrumented):
    recorder.record(recorder.build("""#include <mutex>
        #include <string>
        char text[1000];
        NAMED void Reserve() { std::string line; line.reserve(1000); sink = line.data(); }
        NAMED void Copy() { sink = strndup(text, 499); }
        NAMED void Once() { sink = new char[70000]; }
        NAMED void Start() { static std::once_flag flag; std::call_once(flag, Once); }
        int main() { memset(text, 'x', sizeof text); Reserve(); Copy(); Start(); }""", "-std=c++17", cxx=True,
                                   instrumented=instrumented))
    lines = {row["line"]: row["self"]["total_size"] for row in recorder.get("/top?by=line&focus=main")["rows"]}
    assert lines == {4: 1001, 5: 500, 6: 70000}
    assert recorder.get("/summary?focus=Start")["totals"]["total_size"] == 70000
    assert recorder.get("/summary")["symbols"]["fit"] == "ok"


def test_frames_without_dwarf_are_named_by_symbol_or_by_offset(recorder):
    app = recorder.build("static NAMED void Work() { sink = malloc(10); } int main() { Work(); }", "-g0")
    assert recorder.record(app) == {"Work": 10} and recorder.stacks("Work") == [["Work", "main"]]
    start, = (int(line.split()[0], 16) for line in toolchain.call("nm", app).splitlines() if line.endswith(" Work"))
    toolchain.call("strip", app)
    assert recorder.record(app) == {f"app+{start:#x}": 10}


def test_a_stripped_program_gets_its_lines_from_a_debug_file(recorder):
    app = recorder.build("NAMED void Work() { sink = malloc(10); } int main() { Work(); }", "-Wl,--build-id")
    toolchain.call("objcopy", "--only-keep-debug", app, "app.debug", cwd=recorder.directory)
    toolchain.call("strip", app)
    assert recorder.record(app, flags=("-o", "out", "--binary", "app.debug")) == {"Work": 10}
    toolchain.call("objcopy", "--add-gnu-debuglink=app.debug", app, cwd=recorder.directory)
    recorder.record(app)
    assert [(row["name"], row["line"]) for row in recorder.get("/top?by=line")["rows"]] == [("Work", 1)]


def test_a_program_of_the_system_shows_its_frames(recorder):
    recorder.record("sort", "/etc/passwd")
    files = {row["file"].rsplit("/", 1)[-1] for row in recorder.get("/top?by=file&scope=total")["rows"]}
    assert {"sort", "libc.so.6"} <= files


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_two_static_functions_of_one_name_stay_apart(recorder, debug):
    (recorder.directory / "other.c").write_text(
        "#include <stdlib.h>\nstatic __attribute__((noinline)) void* Make() { return malloc(200); }\n"
        "void* Other() { return Make(); }")
    recorder.record(recorder.build("""void* Other(); static NAMED void Make() { sink = malloc(10); }
                                      int main() { Make(); sink = Other(); }""", "other.c", debug))
    rows = recorder.get("/top")["rows"]
    assert [(row["name"], row["self"]["total_size"]) for row in rows] == [("Make", 200), ("Make", 10)]
    assert debug == "-g0" or [row["file"].rsplit("/", 1)[-1] for row in rows] == ["other.c", "app.c"]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("define", ["namespace n { static NAMED void Make() { BODY; } }",
                                    "namespace n { namespace { NAMED void Make() { BODY; } } }",
                                    "namespace n { static void Make() { []() NAMED { BODY; }(); } }"])
def test_local_cxx_functions_of_one_name_stay_apart(recorder, define, debug):
    (recorder.directory / "other.cpp").write_text(
        "#include <stdlib.h>\n#define NAMED __attribute__((noinline))\nvoid* volatile kept;\n" +
        define.replace("BODY", "kept = malloc(200)") + "\nvoid Other() { n::Make(); }")
    source = define.replace("BODY", "sink = malloc(10)") + "\nvoid Other(); int main() { n::Make(); Other(); }"
    recorder.record(recorder.build(source, "other.cpp", debug, cxx=True))
    rows = recorder.get("/top?focus=^main")["rows"]
    assert [row["self"]["total_size"] for row in rows] == [200, 10]


def test_the_lambdas_of_gcc_stay_apart(recorder):
    recorder.record(recorder.build("""int main() {
        []() NAMED { sink = malloc(10); }();
        []() NAMED { sink = malloc(200); }();
    }""", cxx=True))
    rows = recorder.get("/top?by=line&focus=main")["rows"]
    assert [(row["line"], row["self"]["total_size"], row["name"].startswith("main::")) for row in rows] == [
        (3, 200, True), (2, 10, True)]


@both_builds
def test_plugins_are_really_closed_and_keep_their_own_bytes(recorder, instrumented):
    for name, size in (("First", 1000), ("Second", 30)):
        recorder.build(f"""__attribute__((constructor)) static void {name}() {{ sink = malloc({size}); }}
                           __attribute__((destructor)) static void Unload() {{ free(sink); }}""", name=f"{name}.so",
                       instrumented=instrumented)
    app = recorder.build("""int main(int count, char** words) {
        for (int i = 1; i < count; ++i) dlclose(dlopen(words[i], RTLD_NOW));
    }""", "-Wl,-rpath,$ORIGIN" if not instrumented else "-O1", instrumented=instrumented)
    sizes = recorder.record(app, "./First.so", "./Second.so", "./First.so" if instrumented else "First.so")
    assert (sizes["First"], sizes["Second"]) == (2000, 30)


@both_builds
def test_a_deeply_bound_plugin_uses_the_programs_allocator(recorder, instrumented):
    recorder.build("void* Swap(void* old) { free(old); return sink = malloc(200); }", name="plugin.so")
    recorder.record(recorder.build("""NAMED void* Own() { return sink = malloc(10); }
        int main() { free(((void* (*)(void*))dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND), "Swap"))(Own())); }
        """, instrumented=instrumented))
    totals = recorder.totals()
    assert [(totals[name]["total_size"], totals[name]["live_size"]) for name in ("Own", "Swap")] == [(10, 0), (200, 0)]


@both_builds
def test_a_librarys_constructor_and_destructor_count(recorder, instrumented):
    recorder.build("""NAMED void Open() { sink = malloc(500000); } NAMED void Flush() { free(sink = malloc(50)); }
                      struct Journal { Journal() { Open(); } ~Journal() { Flush(); } } journal;""",
                   name="libearly.so", cxx=True, instrumented=instrumented)
    app = recorder.build("int main() {}", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-learly",
                         instrumented=instrumented)
    assert recorder.record(app) == {"Open": 500_000, "Flush": 50}


@pytest.mark.parametrize("build", ["plain", "instrumented", "jemalloc", "jemalloc now"])
def test_every_way_to_allocate_and_free_counts(recorder, build):
    require_weak_operators(build == "instrumented")
    if "jemalloc" in build:
        harness.install("libjemalloc-dev")
    flags = {"jemalloc": ["-ljemalloc"], "jemalloc now": ["-ljemalloc", "-Wl,-z,now"]}.get(build, [])
    recorder.record(recorder.build("""#include <malloc.h>
        #include <new>
        struct alignas(128) Wide { char bytes[256]; };
        volatile size_t huge = size_t(1) << 60;
        NAMED void All() {
          free(sink = calloc(1, 1)), free(sink = realloc(0, 2)), free(sink = reallocarray(0, 2, 2));
          free(sink = memalign(64, 8)), free(sink = valloc(16)), free(sink = aligned_alloc(32, 32));
          posix_memalign((void**)&sink, 64, 64), free(sink);
          delete[] (char*)(sink = new char[128]), delete (Wide*)(sink = new Wide);
          delete[] (char*)(sink = new (std::nothrow) char[512]), delete[] (Wide*)(sink = new (std::nothrow) Wide[4]);
          void* kept = sink = malloc(2048);
          if ((sink = malloc(huge)) || (sink = realloc(kept, huge)) || (sink = new (std::nothrow) char[huge])) abort();
          free(kept);
        }
        int main() {
          All();
          try { sink = new char[huge]; } catch (const std::bad_alloc&) { return 0; }
          return 1;
        }""", "-std=c++17", "-fno-builtin", *flags, cxx=True, instrumented=build == "instrumented"))
    totals = recorder.get("/summary?focus=All&ignore=__cxa_")["totals"]
    assert (totals["alloc_count"], totals["total_size"], totals["live_size"]) == (12, 4095, 0)


@both_builds
def test_a_program_may_have_its_own_operator_new(recorder, instrumented):
    require_weak_operators(instrumented)
    app = recorder.build("""#include <new>
        volatile int calls;
        void* operator new(size_t size) { calls = calls + 1; return malloc(size); }
        void operator delete(void* block) noexcept { free(block); }
        NAMED void Fill() { sink = new int, sink = new char[100], sink = new (std::nothrow) char[1000]; }
        int main() { const int before = calls; Fill(); return calls - before; }""", cxx=True, instrumented=instrumented)
    assert recorder.record(app, status=3)["Fill"] == 1104


def test_the_flags_still_give_right_raw_dumps(recorder):
    app = recorder.build("""#include <new>
        NAMED void Fill() { sink = new int, sink = new char[100], sink = new (std::nothrow) char[1000]; }
        int main() { Fill(); }""", cxx=True, instrumented=True)
    dump = toolchain.run_instrumented(app, recorder.directory / "app.memprofraw")
    row, = harness.get("/top", dump, "--binary", app)["rows"]
    assert (row["short_name"], row["self"]["total_size"]) == ("Fill", 1104)


def test_the_compiler_takes_a_recording(recorder):
    recorder.record(recorder.build("NAMED void Fill() { sink = new char[1234]; } int main() { Fill(); }", cxx=True,
                                   instrumented=True))
    context, = recorder.get("/contexts?function=Fill")["contexts"]
    done = subprocess.run([f"clang++-{clang()}", "-O1", "-g", "-fdebug-info-for-profiling", "-c", "app.cpp", "-mllvm",
                           "-memprof-print-match-info", f"-fmemory-profile-use={recorder.profile}"],
                          cwd=recorder.directory, capture_output=True, text=True)
    assert f"id {int(context['id'], 16)} has total profiled size 1234 is matched" in done.stderr
