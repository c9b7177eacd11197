"""`memprofd record` with each compiler, against the arithmetic of the programs that it runs."""

import fcntl
import os
import resource
import shlex
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest

import harness
import real_programs
import toolchain
from recorder import ALWAYS, Recorder, finish, program

TWICE = {name: 2 * size for name, size in ALWAYS.items()}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to give that up")


@pytest.fixture(params=[19, 22])
def clang(request):
    toolchain.install(request.param)
    return request.param


@pytest.fixture
def app(clang):
    return program(clang)


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path)


def complaints(messages):
    return [line for line in messages.splitlines() if line.startswith("memprofd:")]


def compile_c(clang, directory, name, text, *flags):
    (directory / "source.c").write_text("#include <stdlib.h>\nvoid* volatile kept;\n" + text)
    toolchain.call(f"clang-{clang}", "-O1", *real_programs.record_flags(), "source.c", *flags, "-o", name,
                   cwd=directory)
    return directory / name


def script(directory, text):
    (directory / "run.sh").write_text(f"#!/bin/sh\n{text}\n")
    (directory / "run.sh").chmod(0o755)
    return "./run.sh"


@pytest.mark.parametrize("case, status, more", [
    (["return", 3], 3, {}),
    (["_exit"], 3, {}),
    (["quick_exit"], 3, {}),
    (["pthread_exit"], 0, {"Late": 70}),
    (["unshare"], 0, {}),
    (["exec"], 5, {**TWICE, "Late": 70}),
    (["sizes", 60_000, 131_039, 131_040, 131_041, 131_072, 140_000, 100_000_000], 0,
     {"Sized": 100_724_192, "Large": 2_000_000, "Aligned": 409_600}),
    (["fork"], 0, {"Small": 5000, "Large": 5_000_000, "InChild": 1200, "Late": 70}),
    (["fork-in-loop"], 0, {"InChild": 900}),
], ids=lambda value: value[0] if isinstance(value, list) else "")
def test_every_byte_counts_once(recorder, app, case, status, more):
    done = recorder.run(app, *case)
    assert (done.returncode, complaints(done.stderr)) == (status, [])
    sizes = recorder.sizes()
    assert {name: sizes.get(name) for name in ALWAYS | more} == ALWAYS | more
    assert not recorder.kept_folders() and not list(recorder.directory.glob("*profraw*"))


def test_what_is_allocated_after_main_counts(recorder, app):
    recorder.run(app, "return", ALLOCATE_AT_EXIT="1")
    assert recorder.sizes() == {**ALWAYS, "Late": 70}


def test_stacks_are_deep_unless_the_user_says_otherwise(recorder, app):
    def depth(**variables):
        recorder.run(app, "deep", **variables)
        return max(len(context["call_stack"]) for context in harness.get("/contexts", recorder.profile)["contexts"])
    assert depth() == 103 and depth(MEMPROF_OPTIONS="malloc_context_size=10") == 9


def test_the_runtime_still_dumps_where_the_user_asks(recorder, app):
    recorder.run(app, "return", MEMPROF_OPTIONS="log_path=mine")
    dump, = recorder.directory.glob("mine.*")
    assert harness.get("/summary", dump, "--binary", app)["totals"]["total_size"] == ALWAYS["Small"]
    assert recorder.sizes() == ALWAYS


def test_a_dump_by_the_program_loses_nothing_and_is_named(recorder, app):
    assert "count twice" in recorder.run(app, "dump").stderr
    assert recorder.sizes() == {**ALWAYS, "Small": 2000, "Churn": 48}


def test_accesses_by_children_go_to_the_parents_block(recorder, app):
    recorder.run(app, "readers")
    context, = harness.get("/contexts?function=Large", recorder.profile)["contexts"]
    assert (context["info"]["alloc_count"], context["info"]["total_access_count"]) == (1, 1000)


def test_a_daemon_is_waited_for_and_keeps_its_blocks_alive(recorder, app):
    done = recorder.run(app, "daemon")
    assert (done.returncode, complaints(done.stderr), recorder.sizes()) == (0, [], {**ALWAYS, "InChild": 300})
    context, = harness.get("/contexts?function=Large", recorder.profile)["contexts"]
    assert context["info"]["total_lifetime"] >= 1500


def test_a_threaded_program_may_fork(recorder, app):
    done = recorder.run(app, "busy-fork")
    assert (done.returncode, complaints(done.stderr), recorder.sizes()["InChild"]) == (0, [], 3000)


@pytest.mark.parametrize("case", ["plugins", "sibling-plugins"])
def test_plugins_are_found_and_keep_their_own_bytes(recorder, clang, app, case):
    for name, size in (("First", 1_000_000), ("Second", 3000)):
        compile_c(clang, recorder.directory, f"lib{name.lower()}.so",
                  f"void {name}(void) {{ kept = malloc({size}); free(kept); }}", "-shared", "-fPIC")
    assert complaints(recorder.run(app, case).stderr) == []
    assert (recorder.sizes()["First"], recorder.sizes()["Second"]) == (1_000_000, 3000)


@pytest.mark.parametrize("link", [[], ["-no-pie"], ["-fuse-ld=lld-22", "-Wl,--gc-sections"], ["-shared-libsan"]],
                         ids=str)
def test_a_large_block_of_a_librarys_constructor_counts(recorder, clang, link):
    runtime = toolchain.call(f"clang-{clang}", "-print-file-name=libclang_rt.memprof-x86_64.so").strip()
    compile_c(clang, recorder.directory, "libearly.so",
              "__attribute__((constructor)) void Early(void) { kept = malloc(500000); }", "-shared", "-fPIC")
    app = compile_c(clang, recorder.directory, "app", "int main(void) { kept = malloc(200000); }", "-L.", "-learly",
                    f"-Wl,-rpath,$ORIGIN:{Path(runtime).parent}", *link)
    assert complaints(recorder.run(app).stderr) == [] and recorder.sizes() == {"Early": 500_000, "main": 200_000}


def test_a_script_may_run_programs_of_both_compilers(recorder):
    done = recorder.run(script(recorder.directory, f"cd / && {program(19)} return; env {program(22)} return 6"))
    assert (done.returncode, complaints(done.stderr), recorder.sizes()) == (6, [], TWICE)


@pytest.mark.parametrize("text", ["{} sleep; echo after", "exec {} sleep", "{} sleep &"])
def test_sigterm_reaches_the_program_behind_a_script(recorder, app, text):
    with recorder.start(script(recorder.directory, text.format(app))) as process:
        if text.endswith("&"):
            assert "recorded processes go on" in process.stderr.readline()
        process.terminate()
        assert finish(process)[0] == (0 if text.endswith("&") else -signal.SIGTERM)
    assert recorder.sizes() == ALWAYS


@pytest.mark.parametrize("case, number, status, more", [
    *[("sleep", number, -number, {}) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)],
    ("quit", signal.SIGTERM, 7, {}),
    ("restore", signal.SIGTERM, -signal.SIGTERM, {"Late": 70}),
    ("once", signal.SIGTERM, -signal.SIGTERM, {"Late": 70}),
])
def test_a_signal_does_what_it_would_and_leaves_a_profile(recorder, app, case, number, status, more):
    with recorder.start(app, case, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.send_signal(number)
        ended, messages = finish(process)
    assert (ended, complaints(messages), recorder.sizes()) == (status, [], ALWAYS | more)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR2, signal.SIGWINCH])
def test_a_handler_gets_each_signal_once(recorder, send, number):
    with recorder.start(program(22), "count", int(number)) as process:
        send(process.pid, number)
        assert finish(process)[0] == 11


def test_an_ignored_signal_stays_ignored(recorder, app):
    with recorder.start(app, "sleep", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        process.send_signal(signal.SIGHUP)
        process.terminate()
        assert finish(process)[0] == -signal.SIGTERM


@pytest.mark.parametrize("case, keys, status", [("serve", b"q\n", 20), ("sleep", b"\x03", -signal.SIGINT)])
def test_the_program_has_the_terminal(recorder, app, case, keys, status):
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    keyboard, terminal = os.openpty()
    with subprocess.Popen([harness.MEMPROFD, "record", "-o", recorder.profile, app, case], stdin=terminal,
                          stdout=subprocess.PIPE, start_new_session=True, preexec_fn=take_terminal) as process:
        assert process.stdout.readline() == b"ready\n"
        os.write(keyboard, keys)
        assert process.wait(harness.TIMEOUT_SECONDS) == status
    os.close(keyboard), os.close(terminal)
    assert recorder.sizes() == ALWAYS


@pytest.mark.parametrize("case", [["busy", 8], ["busy", 0], ["busy-exit"]], ids=str)
def test_twenty_recordings_of_a_busy_program_all_complete(recorder, app, case):
    for _ in range(20):
        if case == ["busy-exit"]:
            done = recorder.run(app, *case)
            assert (done.returncode, complaints(done.stderr)) == (0, [])
        else:
            with recorder.start(app, *case) as process:
                process.terminate()
                status, messages = finish(process)
            assert (status, complaints(messages)) == (-signal.SIGTERM, [])
        assert recorder.sizes()["Large"] == 1_000_000
        recorder.profile.unlink()


def test_snapshots_do_not_add_up_and_outlast_sigkill(recorder, app):
    with recorder.start(app, "serve") as process:
        for count in (2, 3):
            print(end="x", file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"
            process.send_signal(signal.SIGRTMIN)
            assert "wrote a snapshot" in process.stderr.readline()
            assert recorder.sizes()["Large"] == count * 1_000_000
        os.kill(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]), signal.SIGKILL)
        status, messages = finish(process)
    line, = complaints(messages)
    assert status == -signal.SIGKILL and "killed by SIGKILL" in line and "--every" in line
    assert recorder.sizes()["Large"] == 3_000_000


def test_periodic_snapshots_take_in_the_workers(recorder, app):
    with recorder.start(app, "serve", "worker", flags=("-o", "out", "--every", "50ms")):
        harness.eventually(lambda: recorder.profile.exists() and recorder.sizes() == {**ALWAYS, "InChild": 300})


@pytest.mark.parametrize("case, number", [("crash", signal.SIGSEGV), ("overflow", signal.SIGSEGV),
                                          ("abort", signal.SIGABRT)])
def test_a_crash_is_named_and_recorded(recorder, app, case, number):
    done = recorder.run(app, case)
    line, = complaints(done.stderr)
    assert (done.returncode, recorder.sizes()) == (-number, ALWAYS) and f"crashed with {number.name}" in line


def test_a_killed_program_leaves_the_earlier_profile(recorder, app):
    recorder.profile.write_text("earlier")
    done = recorder.run(app, "kill")
    assert (done.returncode, done.stderr.count("\n")) == (-signal.SIGKILL, 1) and "no profile" in done.stderr
    assert recorder.profile.read_text() == "earlier" and not recorder.kept_folders()


def test_the_runtimes_complaint_is_shown(recorder, app):
    done = subprocess.run([harness.MEMPROFD, "record", app, "too-big"], cwd=recorder.directory, capture_output=True)
    assert done.returncode == 1 and b"exceeds maximum supported size" in done.stderr


def test_a_block_of_four_gibibytes_is_named(recorder, app):
    assert "4 GiB" in recorder.run(app, "sizes", 4 << 30, 5 << 30).stderr and recorder.sizes()["Small"] == 1000


def test_a_dump_that_does_not_fit_leaves_the_earlier_profile(recorder, app):
    recorder.profile.write_text("earlier")
    done = recorder.run("prlimit", "--fsize=600", app, "return")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "File too large" in done.stderr
    assert recorder.profile.read_text() == "earlier"


def test_an_interrupt_while_writing_keeps_the_snapshots(recorder, app):
    recorder.profile.write_text("earlier")
    os.mkfifo(recorder.directory / "out.symbols.json")  # Without a reader, this holds the writer up.
    with recorder.start(app, "sleep") as process:
        harness.eventually(lambda: process.terminate() or process.poll() is not None or signal.sigtimedwait([], 0.3))
        assert "record --from" in finish(process)[1]
    assert recorder.profile.read_text() == "earlier" and len(recorder.kept_folders()) == 1


def test_a_static_program_is_named(recorder):
    (recorder.directory / "a.c").write_text("int main(void) {}")
    toolchain.call("g++", "-static", "a.c", cwd=recorder.directory)
    done = recorder.run("./a.out")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "statically linked" in done.stderr


def test_a_program_may_close_every_descriptor(recorder, app):
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))  # noqa: E731
    for options in ({}, {"preexec_fn": limit}):
        with recorder.start(app, "locked-in", "closed", **options) as process:
            process.terminate()
            assert complaints(finish(process)[1]) == [] and recorder.sizes() == {**ALWAYS, "Late": 70}


@needs_root
def test_a_server_may_give_up_root_and_no_thread_keeps_it(recorder, app):
    with recorder.start(app, "locked-in") as process:
        server = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0]
        threads = [status.read_text() for status in Path(f"/proc/{server}/task").glob("*/status")]
        assert len(threads) == 2 and all("Uid:\t65534\t65534\t65534" in status for status in threads)
        process.terminate()
        assert complaints(finish(process)[1]) == [] and recorder.sizes() == {**ALWAYS, "Late": 70}


@pytest.mark.parametrize("name", ["a b:c", "it's \"%p\" $LIB", "new\nline é", "-x=y,z"])
def test_any_path_will_do(tmp_path, app, name):
    place = tmp_path / name
    place.mkdir()
    for file in (harness.MEMPROFD, harness.MEMPROFD.with_name("libmemprofd-record.so")):
        shutil.copy(file, place)
    shutil.copy(app, place / name)
    done = subprocess.run([place / "memprofd", "record", "--", place / name, "dump"], cwd=place, capture_output=True,
                          text=True, env={**os.environ, "TMPDIR": str(place)})
    assert done.returncode == 0 and len(complaints(done.stderr)) == 1, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]
    command = done.stderr.splitlines()[-1].split("run: memprofd ")[1]
    rows = toolchain.call("bash", "-c", f"{shlex.quote(str(harness.MEMPROFD))} get /top {command}", cwd=place)
    assert '"Churn"' in rows and '"Large"' in rows


def test_a_raw_dump_shows_its_histograms_and_what_it_lacks(recorder, clang):
    app = compile_c(clang, recorder.directory, "app", """
        int main(void) {
          for (int i = 0; i < 30; ++i) {
            volatile long* words = kept = malloc(64);
            for (int j = 0; j < 200; ++j) words[1] = j;
            words[6] = 1;
          }
          kept = malloc(40000);
        }""", "-fno-unroll-loops", "-mllvm", "-memprof-histogram", "-mllvm", "-memprof-use-callbacks")
    dump = toolchain.run_instrumented(app, recorder.directory / "app.memprofraw")
    large, small = harness.get("/contexts", dump, "--binary", app)["contexts"]
    shown = toolchain.call(f"llvm-profdata-{clang}", "show", "--memory", dump, "--profiled-binary", app)
    assert f"AccessHistogramValues: {' '.join(map(str, small['histogram']))}\n" in shown
    # The runtime of clang 19 writes only zeros for this program.
    assert clang == 19 or small["histogram"] == [0, 6000, 0, 0, 0, 0, 30, 0]
    assert small["histogram_truncated"] is False
    assert (large["histogram"], large["histogram_truncated"]) == ([0] * 4096, True)
    assert "128 KiB" in harness.get("/summary", dump, "--binary", app)["raw"]["note"]
    assert "128 KiB" in harness.run("top", dump, "--binary", app).stderr


@pytest.mark.parametrize("system", ["make", "cmake"])
def test_the_flags_go_into_a_build(recorder, clang, system):
    harness.install("make")
    directory, flags = recorder.directory, " ".join(real_programs.record_flags()) + " -Werror"
    (directory / "app.cpp").write_text("char* volatile kept;\nint main() { kept = new char[300000]; }")
    (directory / "Makefile").write_text("app: app.o\n\t$(CXX) $(LDFLAGS) $^ -o $@\n")
    (directory / "CMakeLists.txt").write_text("project(app CXX)\nadd_executable(app app.cpp)\n")
    if system == "make":
        toolchain.call("make", f"CXX=clang++-{clang}", f"CXXFLAGS=-O1 {flags}", f"LDFLAGS={flags}", cwd=directory)
    else:
        toolchain.call("cmake", ".", env={**os.environ, "CXX": f"clang++-{clang}", "CXXFLAGS": flags}, cwd=directory)
        toolchain.call("cmake", "--build", ".", cwd=directory)
    assert complaints(recorder.run("./app").stderr) == [] and recorder.sizes() == {"main": 300_000}
