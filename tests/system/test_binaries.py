"""Binaries as people have them: oddly built, stripped, packaged, rebuilt, or several at once."""

import json
import lzma
import re
import shutil

import pytest

import harness
import toolchain
from harness import Daemon, get, run
from toolchain import call

PROGRAM = """#include <stdlib.h>
void* volatile keep;
volatile int flag;
static inline void* obtain(int n) { return malloc(n); }
__attribute__((noinline)) void small(void) { keep = obtain(100); free(keep); }
__attribute__((noinline)) void large(void) { keep = obtain(20000); free(keep); }
__attribute__((noinline)) void other(void) { flag = 1; }
int main(void) {
  small();
  large();
  other();
  return 0;
}
"""
TOTAL = 100 + 20000
LIBRARY = """#include <stdlib.h>
static void* volatile keep;
__attribute__((noinline)) static void third(void) { keep = malloc(300000); free(keep); }
__attribute__((noinline)) static void second(void) { third(); }
void work(void) { second(); }
"""
CALLER = "void work(void);\nint main(void) { work(); return 0; }\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    toolchain.install(22)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def build(tmp_path):
    def compile_to(name, text, *flags, suffix=".c"):
        source = tmp_path / ("app" + suffix if ".so" not in name else "library.c")
        source.write_text(text)
        call("clang-22" if suffix == ".c" else "clang++-22", *toolchain.MEMPROF_FLAGS, "-g", "-Wl,--build-id",
             source.name, *flags, "-o", name)
        return tmp_path / name
    return compile_to


def record(binary):
    """The raw dump, and LLVM's indexed profile of it."""
    raw = toolchain.run_instrumented(binary, binary.with_suffix(".memprofraw"))
    return raw, toolchain.merge([raw], binary, binary.with_suffix(".memprofdata"))


def build_id(path):
    return re.search(r"Build ID: (\w+)", call("readelf", "-n", path)).group(1)


def place(file, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.move(file, path)


def stacks(profile, *flags):
    return sorted([(frame["short_name"], frame["line"], frame["column"]) for frame in context["call_stack"]]
                  for context in get("/contexts", profile, *flags)["contexts"])


def lines(profile, *flags):
    return [[frame[:2] for frame in stack] for stack in stacks(profile, *flags)]


LINES = [[("obtain", 4), ("large", 6), ("main", 10)], [("obtain", 4), ("small", 5), ("main", 9)]]
FORM = ["-mllvm", "-minimize-addr-in-v5=Form"]


@pytest.mark.parametrize("flags", [["-fpseudo-probe-for-profiling"], FORM, [*FORM, "-gsplit-dwarf"],
                                   [*FORM, "-gdwarf64"], ["-fpseudo-probe-for-profiling", "-gdwarf-4", "-gz"]])
def test_dwarf_that_libdw_refuses(build, flags):
    binary = build("app", PROGRAM, *flags)
    raw, profile = record(binary)
    assert lines(raw, "--binary", binary) == LINES
    assert stacks(raw, "--binary", binary) == stacks(profile, "--binary", binary)
    assert get("/summary", profile, "--binary", binary)["symbols"]["fit"] == "ok"


@pytest.mark.parametrize("way", ["build-id", "relative", "debug-sup"])
def test_dwz_common_files(build, tmp_path, way):
    harness.install("dwz")
    binary = build("app", PROGRAM, "-gdwarf-4")
    raw, _ = record(binary)
    shutil.copy(binary, "twin")
    call("dwz", "-m", "common", *{"build-id": ["-M", "/gone/common"], "relative": ["-r"], "debug-sup": ["-5"]}[way],
         "app", "twin")
    if way == "build-id":
        assert "dwz has moved" in run("get", "/summary", raw, "--binary", place("app", tmp_path / "bin/app")).stderr
        binary = tmp_path / "bin/app"
        place("common", tmp_path / "debug" / build_id("common") / "debuginfo")
    assert lines(raw, "--binary", binary, "--debug-dir", "debug") == LINES


def test_a_stripped_program_is_not_called_wrong_and_takes_names_from_where_they_are(build, tmp_path):
    binary = build("app", PROGRAM)
    _, profile = record(binary)
    call("strip", binary, "-o", "bare")
    assert get("/summary", profile, "--binary", "bare")["symbols"]["fit"] == "partial"
    assert get("/summary", profile, "--binary", shutil.which("true"))["symbols"]["fit"] == "mismatch"

    call("strip", "-g", binary, "-o", "symbols")
    (tmp_path / "mini").write_bytes(lzma.compress((tmp_path / "symbols").read_bytes(), preset=0))
    call("objcopy", "--add-section", ".gnu_debugdata=mini", "bare", "with-mini")
    assert get("/record/small", profile, "--binary", "with-mini")["name"] == "small"

    assert run("symbols", profile, "--binary", binary).returncode == 0
    assert lines(profile, "--binary", "bare") == lines(profile, "--binary", "with-mini") == LINES
    moved = build("moved", "\n" + PROGRAM)
    assert get("/record/small", profile, "--binary", moved)["line"] == 6
    (tmp_path / "app.symbols.json").write_text("damaged")
    assert get("/record/small", profile, "--binary", "with-mini")["line"] is None


@pytest.mark.parametrize("old, new", [("  small();", "  other();\n  small();"),
                                      ("  small();\n  large();", "  large();\n  small();")])
def test_an_inserted_or_swapped_call_is_stale(build, old, new):
    _, profile = record(build("app", PROGRAM))
    edited = build("edited", PROGRAM.replace(old, new))
    assert run("symbols", profile, "--binary", edited, "-o", "names").returncode == 0
    for flags in ("--binary", edited), ("--symbols", "names"):
        report = get("/symbols", profile, *flags)
        assert (report["fit"], [row["name"] for row in report["drifted"]]) == ("stale", ["main"])
        assert report["at_stake"]["total_size"] == TOTAL


def test_discarded_code_lends_no_lines(build, tmp_path):
    """Each byte of the dead function has a line, so its rows lie among all those of the live code."""
    dead = '__attribute__((visibility("hidden"))) void dead(void) {\n' + '  __asm__("nop");\n' * 20000 + "}\n"
    library = build("libwork.so", LIBRARY + dead, "-O0", "-fPIC", "-shared", "-ffunction-sections", "-fuse-ld=lld-22",
                    "-Wl,--gc-sections")
    program = build("app", CALLER, library)
    raw = toolchain.run_instrumented(program, tmp_path / "raw")
    stack, = stacks(raw, "--binary", program, "--binary", library)
    assert [frame[:2] for frame in stack] == [("third", 3), ("second", 4), ("work", 5), ("main", 2)]


def test_static_functions_of_one_namespace_are_not_taken_for_one(build, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "util.cpp").write_text(
            f"namespace ns {{ static char* make() {{ return new char[9]; }} }}\n"
            f"char* {name}() {{ return ns::make(); }}")
    program = build("app", "char *a(), *b();\nint main() { return a() == b(); }\n", "-O0", "a/util.cpp", "b/util.cpp",
                    suffix=".cpp")
    found = get("/record/_ZN2nsL4makeEv", record(program)[1], "--binary", program)
    assert found["file"] is None and len(found["definitions"]) == 2


def test_a_tail_call_is_not_stale(build):
    text = PROGRAM.replace("flag = 1;", "large();").replace("  large();\n", "  if (flag) large();\n")
    binary = build("app", text, "-O2", "-foptimize-sibling-calls")
    _, profile = record(binary)
    assert [("obtain", 4), ("large", 6), ("main", 11)] in lines(profile, "--binary", binary)
    assert get("/summary", profile, "--binary", binary)["symbols"]["fit"] == "ok"


def test_each_context_names_its_allocator(build):
    binary = build("app", """#include <cstdlib>
#include <cstring>
void* volatile keep;
struct Big { __attribute__((noinline)) Big() { keep = this; } char bytes[11]; };
int main() {
  keep = new Big;
  keep = calloc(22, 1);
  keep = realloc(keep, 33);
  static const char* volatile text = "abc";
  keep = strdup(text);
}""", suffix=".cpp")
    contexts = get("/contexts", record(binary)[1], "--binary", binary)["contexts"]
    assert {context["call_stack"][0]["line"]: context["allocator"] for context in contexts} == {
        6: "new", 7: "malloc", 8: "realloc", 10: "library"}


def test_each_profile_takes_the_build_that_fits_it(build):
    old = build("old", PROGRAM)
    new = build("new", "\n" + PROGRAM.replace("  small();", "  other();\n  small();"))
    for kind in 0, 1:
        with Daemon(record(old)[kind], record(new)[kind], "--binary", old, "--binary", new) as daemon:
            for name, line, unused in ("old", 4, new), ("new", 5, old):
                assert daemon.get(f"/top?by=line&profile={name}")["rows"][0]["line"] == line
                symbols = daemon.get(f"/summary?profile={name}")["symbols"]
                assert (symbols["fit"], symbols["unused_binaries"]) == ("ok", [str(unused)])


def test_a_rebuilt_or_missing_library_is_named_with_the_bytes_at_stake(build):
    library = build("libwork.so", LIBRARY, "-shared", "-fPIC")
    binary = build("app", CALLER, library)
    raw, _ = record(binary)
    assert run("merge", raw, "--binary", binary, "--binary", library, "-o", "whole.memprofdata").returncode == 0
    assert get("/summary", "whole.memprofdata", "--binary", binary)["symbols"]["fit"] == "partial"

    profiled = build_id(library)
    build("libwork.so", LIBRARY + "int added;", "-shared", "-fPIC")
    done = run("get", "/summary", raw, "--binary", binary, "--binary", library)
    summary = json.loads(done.stdout)
    assert summary["symbols"]["unused_binaries"] == [str(library)]
    assert summary["raw"]["unexplained_modules"][0] == {"build_id": profiled, "self_size": 300000, "total_size": 300000}
    assert f"{library} was not used" in done.stderr and profiled in done.stderr


def test_a_dump_finds_its_binaries_by_build_id(build, tmp_path):
    library = build("libwork.so", LIBRARY, "-shared", "-fPIC")
    binary = build("app", CALLER, library)
    raw, _ = record(binary)
    identity = build_id(library)
    place(library, tmp_path / "debug/.build-id" / identity[:2] / f"{identity[2:]}.debug")
    cached = tmp_path / "debug" / build_id(binary)
    cached.mkdir()
    call("objcopy", "--only-keep-debug", binary, cached / "debuginfo")
    call("strip", binary, "-o", cached / "executable")
    assert lines(raw, "--debug-dir", "debug") == [[("third", 3), ("second", 4), ("work", 5), ("main", 2)]]


def test_addresses_of_an_unloaded_library_are_noticed(build):
    build("libfirst.so", LIBRARY, "-shared", "-fPIC")
    second = build("libsecond.so", 'void work(void) { __asm__(".fill 300, 1, 0x90"); }', "-shared", "-fPIC")
    binary = build("app", """#include <dlfcn.h>
int main(void) {
  void* first = dlopen("./libfirst.so", RTLD_NOW);
  ((void (*)(void))dlsym(first, "work"))();
  dlclose(first);
  return dlopen("./libsecond.so", RTLD_NOW) == 0;
}""", "-rdynamic")
    raw = toolchain.run_instrumented(binary, binary.with_suffix(".memprofraw"))
    assert "are not calls there" in run("get", "/summary", raw, "--binary", binary, "--binary", second).stderr


def test_names_that_the_demangler_cannot_read_have_their_scopes(build):
    binary = build("app", """#include <cstdlib>
void* volatile keep;
template <class T> concept Any = true;
namespace net {
struct Socket { __attribute__((noinline)) void Reserve(this Socket&) { keep = malloc(10); } };
template <Any T> void Make(T) {
  struct Local { __attribute__((noinline)) static void Fill() { keep = malloc(20); } };
  Local::Fill();
}
}
int main() { net::Socket socket; socket.Reserve(); net::Make(1); }""", "-std=c++23", suffix=".cpp")
    rows = get("/top", record(binary)[1], "--binary", binary)["rows"]
    assert [row["short_name"] for row in rows[:2]] == ["net::Make::Local::Fill", "net::Socket::Reserve"]
    assert rows[1]["name"] == call("llvm-cxxfilt-22", "_ZNH3net6Socket7ReserveERS0_").strip()
