"""`memprofd record` as a command: its files, signals, snapshots and refusals."""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest

import harness
import toolchain
from recorder import ALWAYS, complaints, finish, needs_root, program


def test_a_run_leaves_a_named_profile_and_nothing_else(recorder):
    done = recorder.run(program(), "return", 4, flags=())
    assert (done.returncode, done.stdout) == (4, ""), done.stderr
    assert "run: memprofd program.memprofdata\n" in done.stderr and "warning" not in done.stderr
    left = sorted(path.name for path in recorder.directory.rglob("*"))
    assert left == ["program.memprofdata", "program.symbols.json", "tmp"]
    summary = harness.get("/summary?focus=main", recorder.directory / "program.memprofdata")
    assert summary["totals"]["total_size"] == sum(ALWAYS.values()) and summary["symbols"]["fit"] == "ok"
    run = summary["recording"]
    assert (run["command"], run["ended"], run["processes"]) == ([str(program()), "return", "4"], "exit", 1)
    assert run["counts_accesses"] and run["missed"] == [] and run["peak_rss"] > 1_000_000


def test_a_plain_program_has_no_accesses_and_is_told_what_a_rebuild_adds(recorder):
    done = recorder.run(recorder.build("int main() { sink = malloc(100); }"))
    assert sum("memprofd flags record" in line for line in done.stderr.splitlines()) == 1
    summary = recorder.get("/summary?cold_lifetime=0")
    assert [summary["totals"][name] for name in ("cold_size", "untouched_size", "access_count")] == [None] * 3
    assert summary["recording"]["counts_accesses"] is False


@pytest.mark.parametrize("setting", ["BINARY", "OPTIMIZED", "COMPILER_REPORT"])
def test_settings_for_a_named_profile_do_not_fail_a_recording(recorder, setting):
    done = recorder.run(program(), "return", **{f"MEMPROFD_{setting}": f"out={program()}"})
    assert done.returncode == 0 and "Wrote out.memprofdata" in done.stderr, done.stderr


@pytest.mark.parametrize("dashes", [["--"], []])
def test_the_arguments_are_the_programs_own(recorder, dashes):
    words = ["--version", "-o", "", "[a,b]", "--", "--help", "a b", "++"]
    done = harness.run("record", "--slow-unwind", "-o", "out", *dashes, program(), "echo", *words,
                       cwd=recorder.directory)
    assert (done.returncode, done.stdout) == (0, "|".join(words) + "|")


def test_an_earlier_profile_is_kept_once_with_its_names(recorder):
    recorder.record(recorder.build("NAMED void Earlier() { sink = malloc(7); } int main() { Earlier(); }"))
    with recorder.start(program(), "sleep") as process:
        process.send_signal(signal.SIGRTMIN)
        assert "wrote a snapshot" in process.stderr.readline()
        process.terminate()
        finish(process)
    row, = harness.get("/top", f"{recorder.profile}.old")["rows"]
    assert (row["name"], row["self"]["total_size"], recorder.sizes()) == ("Earlier", 7, ALWAYS)


def test_snapshots_do_not_add_up_and_may_be_kept(recorder):
    with recorder.start(program(), "serve", flags=("-o", "out", "--keep")) as process:
        for count in (2, 3):
            print(end="x", file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"
            process.send_signal(signal.SIGRTMIN)
            assert f"snapshot to out-000{count - 1}.memprofdata" in process.stderr.readline()
            assert recorder.sizes()["Large"] == count * 1_000_000
        assert recorder.get("/summary")["recording"]["ended"] == "snapshot"
        print(end="xq", file=process.stdin, flush=True)
        assert finish(process)[0] == 0
    points = harness.get("/trend?focus=Large", recorder.directory)["points"]
    assert [point["totals"]["live_size"] for point in points] == [2_000_000, 3_000_000, 4_000_000]


def test_periodic_snapshots_take_in_the_workers(recorder):
    with recorder.start(program(), "serve", "worker", flags=("-o", "out", "--every", "50ms")):
        harness.eventually(lambda: recorder.profile.exists() and recorder.sizes() == {**ALWAYS, "InChild": 300})


def test_a_snapshot_signal_that_comes_at_once_ends_nothing(recorder):
    def ask_before_exec():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
        os.kill(os.getpid(), signal.SIGRTMIN)

    with recorder.start(program(), "sleep", preexec_fn=ask_before_exec) as process:
        assert "wrote a snapshot" in process.stderr.readline()
        process.terminate()
        assert finish(process)[0] == -signal.SIGTERM


def test_a_child_that_is_not_reaped_holds_no_snapshot_up(recorder):
    with recorder.start(program(), "zombie") as process:
        process.send_signal(signal.SIGRTMIN)
        assert "wrote a snapshot" in process.stderr.readline() and recorder.sizes() == {**ALWAYS, "InChild": 300}


@pytest.mark.parametrize("text", ["{} sleep; echo after", "exec {} sleep", "{} sleep &"])
def test_sigterm_reaches_the_program_behind_a_script(recorder, text):
    with recorder.start(recorder.script(text.format(program()))) as process:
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
def test_a_signal_does_what_it_would_and_leaves_a_profile(recorder, case, number, status, more):
    with recorder.start(program(), case, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.send_signal(number)
        ended, messages = finish(process)
    assert (ended, complaints(messages), recorder.sizes()) == (status, [], ALWAYS | more)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGWINCH])
def test_a_handler_gets_each_signal_once(recorder, send, number):
    with recorder.start(program(), "count", int(number)) as process:
        send(process.pid, number)
        assert finish(process)[0] == 11


def test_an_ignored_signal_stays_ignored(recorder):
    with recorder.start(program(), "sleep", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        process.send_signal(signal.SIGHUP)
        process.terminate()
        assert finish(process)[0] == -signal.SIGTERM


@pytest.mark.parametrize("case, keys, status", [("serve", b"q\n", 20), ("sleep", b"\x03", -signal.SIGINT)])
def test_the_program_has_the_terminal(recorder, case, keys, status):
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    keyboard, terminal = os.openpty()
    with subprocess.Popen([harness.MEMPROFD, "record", "-o", recorder.profile, program(), case], stdin=terminal,
                          stdout=subprocess.PIPE, start_new_session=True, preexec_fn=take_terminal) as process:
        assert process.stdout.readline() == b"ready\n"
        os.write(keyboard, keys)
        assert process.wait(harness.TIMEOUT_SECONDS) == status
    os.close(keyboard), os.close(terminal)
    assert recorder.sizes() == ALWAYS


def test_a_child_outlives_a_killed_recorder(recorder):
    app = recorder.build("""int main() {
      if (fork() != 0) pause();
      puts("ready"), fflush(stdout);
      while (getchar() != EOF) {}
      for (int i = 0; i < 100000; ++i) free(sink = malloc(10));
      puts("done");
    }""")
    with recorder.start(app) as process:
        process.kill()
        process.wait()
        process.stdin.close()
        assert process.stdout.readline() == "done\n"


def test_a_profile_that_cannot_be_written_is_kept_for_later(recorder):
    (recorder.directory / "out.symbols.json").write_text("earlier")
    recorder.profile.symlink_to("/dev/full")
    done = recorder.run(program(), "return")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "No space left" in done.stderr
    assert (recorder.directory / "out.symbols.json").read_text() == "earlier"
    folder, = recorder.kept_folders()
    assert folder.stat().st_mode & 0o777 == 0o700

    recorder.profile.unlink()
    again = harness.run(*shlex.split(done.stderr.split("kept for: memprofd ")[1]), cwd=recorder.directory)
    assert again.returncode == 0 and recorder.sizes() == ALWAYS and not recorder.kept_folders()


def test_it_takes_a_second_signal_to_give_up_writing(recorder):
    os.mkfifo(recorder.directory / "out.symbols.json")  # Without a reader, this holds the writer up.
    with recorder.start(program(), "sleep") as process:
        process.terminate()
        harness.eventually(lambda: Path(f"/proc/{process.pid}/wchan").read_text() in ("wait_for_partner", "fifo_open"))
        process.terminate()
        assert "still writing" in process.stderr.readline()
        assert '"Large"' in (recorder.directory / "out.symbols.json").read_text()
        harness.eventually(recorder.profile.exists)


@pytest.mark.parametrize("flags, command, status, words", [
    ((), [], 2, "name one program"),
    (("--every", "often"), ["true"], 2, "--every: 'often'"),
    (("--optimized=app",), ["true"], 2, "--optimized"),
    (("-o", "nowhere/out"), ["echo", "ran"], 1, "cannot write to nowhere"),
    (("-o", "out", "--from", "tmp"), [], 1, "tmp is not a folder that a recording"),
    ((), ["./missing"], 1, "cannot run ./missing: No such file"),
    ((), ["run.sh"], 1, "write ./run.sh"),
    ((), ["./tmp"], 1, "Permission denied"),
    ((), ["app.cpp"], 1, "it is a source file"),
])
def test_what_cannot_be_run_gets_one_line(recorder, flags, command, status, words):
    recorder.script("echo ran")
    (recorder.directory / "app.cpp").write_text("int main() {}")
    done = recorder.run(*command, flags=flags, PATH="/usr/bin:/bin")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done.stderr
    assert words in done.stderr and not recorder.kept_folders()


@pytest.mark.parametrize("kind, words", [("static", "statically linked"), ("32", "32-bit"), ("script", "interpreter"),
                                         pytest.param("setuid", "setuid", marks=needs_root)])
def test_a_program_that_loads_no_recorder_is_refused_before_it_runs(recorder, kind, words):
    app = recorder.build('int main() { puts("ran"); }', *([] if kind == "setuid" else ["-static"]))
    if kind == "32":
        (recorder.directory / "a.s").write_text(".globl _start\n_start: mov $1, %eax\nint $0x80\n")
        toolchain.call("gcc", "-m32", "-nostdlib", "-pie", "a.s", "-o", app, cwd=recorder.directory)
    if kind == "setuid":
        os.chown(app, 65534, 65534)
        app.chmod(0o4755)
    if kind == "script":
        (recorder.directory / recorder.script("")).write_text(f"#!{app}\n")
    recorder.profile.write_text("earlier")
    done = recorder.run("./run.sh" if kind == "script" else app)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1) and words in done.stderr
    assert recorder.profile.read_text() == "earlier"


@pytest.mark.parametrize("name", ["a b:c", "it's \"%p\" $LIB", "new\nline é", "-x=y,z"])
def test_any_path_will_do(tmp_path, name):
    place = tmp_path / name
    place.mkdir()
    for file in ("memprofd", "libmemprofd-record.so", "memprofd-new.o"):
        shutil.copy(harness.MEMPROFD.with_name(file), place)
    shutil.copy(program(), place / name)
    done = subprocess.run([place / "memprofd", "record", "--", "env", "-i", "sh", "-c", '"$0" return', place / name],
                          cwd=place, capture_output=True, text=True)
    assert (done.returncode, complaints(done.stderr)) == (0, []), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]
    command = done.stderr.splitlines()[-1].split("run: memprofd ")[1]
    rows = toolchain.call("bash", "-c", f"{shlex.quote(str(harness.MEMPROFD))} get /top {command}", cwd=place)
    assert '"Large"' in rows
    assert name not in toolchain.call(place / "memprofd", "flags", "record")
