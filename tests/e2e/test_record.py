"""`memprofd record` in short, with one compiler. tests/system/test_recording.py has the rest."""

import shlex
import signal

import pytest

import harness
from recorder import ALWAYS, Recorder, finish, program


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path)


def test_a_run_leaves_a_named_profile_and_nothing_else(recorder):
    done = recorder.run(program(19), "return", 4, flags=())
    assert (done.returncode, done.stdout) == (4, ""), done.stderr
    assert "run: memprofd program.memprofdata\n" in done.stderr and "warning" not in done.stderr
    assert "977.5 KiB" in done.stderr and "untouched  " in done.stderr
    left = sorted(path.name for path in recorder.directory.rglob("*"))
    assert left == ["program.memprofdata", "program.symbols.json", "tmp"]
    summary = harness.get("/summary", recorder.directory / "program.memprofdata")
    assert summary["totals"]["total_size"] == sum(ALWAYS.values())
    assert summary["symbols"]["fit"] == "ok" and summary["totals"]["access_count"] is not None


@pytest.mark.parametrize("setting", ["BINARY", "OPTIMIZED", "COMPILER_REPORT"])
def test_settings_for_a_named_profile_do_not_fail_a_recording(recorder, setting):
    done = recorder.run(program(19), "return", **{f"MEMPROFD_{setting}": f"out={program(19)}"})
    assert done.returncode == 0 and "Wrote out.memprofdata" in done.stderr, done.stderr


def test_forked_children_count_once(recorder):
    assert recorder.run(program(19), "fork").returncode == 0
    assert recorder.sizes() == {"Small": 5 * 1000, "Large": 5 * 1_000_000, "InChild": 4 * 300, "Late": 70}


def test_a_snapshot_and_then_sigterm(recorder):
    with recorder.start(program(19), "sleep") as process:
        process.send_signal(signal.SIGRTMIN)
        assert "wrote a snapshot" in process.stderr.readline() and recorder.sizes() == ALWAYS
        recorder.profile.unlink()
        process.terminate()
        assert finish(process)[0] == -signal.SIGTERM and process.stdout.read() == ""
    assert recorder.sizes() == ALWAYS


def test_a_child_that_is_not_reaped_holds_no_snapshot_up(recorder):
    with recorder.start(program(19), "zombie") as process:
        process.send_signal(signal.SIGRTMIN)
        harness.eventually(recorder.profile.exists)
        process.terminate()
        assert finish(process)[0] == -signal.SIGTERM


def test_accesses_between_a_snapshot_and_exec_count(recorder):
    with recorder.start(program(19), "late-exec") as process:
        process.send_signal(signal.SIGRTMIN)
        assert "wrote a snapshot" in process.stderr.readline()
        print(file=process.stdin, flush=True)
        assert finish(process)[0] == 0
    assert recorder.totals()["Large"]["access_count"] == 500


def test_a_late_start_in_the_background_is_recorded_or_told_of(recorder):
    done = recorder.run("sh", "-c", '"$0" return; (sleep 0.2; "$0" return) &', program(19))
    assert recorder.sizes()["Small"] == 2 * ALWAYS["Small"] or "left a process behind" in done.stderr


@pytest.mark.parametrize("dashes", [["--"], []])
def test_the_arguments_are_the_programs_own(recorder, dashes):
    words = ["--version", "-o", "", "[a,b]", "--", "--help", "a b", "++"]
    done = harness.run("record", "--slow-unwind", "-o", "out", *dashes, program(19), "echo", *words,
                       cwd=recorder.directory)
    assert (done.returncode, done.stdout) == (0, "|".join(words) + "|") and "lifetimes" in done.stderr


def test_a_profile_that_cannot_be_written_is_made_later(recorder):
    (recorder.directory / "out.symbols.json").write_text("earlier")
    recorder.profile.symlink_to("/dev/full")
    done = recorder.run(program(19), "return")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "No space left" in done.stderr
    assert (recorder.directory / "out.symbols.json").read_text() == "earlier"
    folder, = recorder.kept_folders()
    assert folder.stat().st_mode & 0o777 == 0o700

    recorder.profile.unlink()
    again = harness.run(*shlex.split(done.stderr.split("kept for: memprofd ")[1]), cwd=recorder.directory)
    assert again.returncode == 0 and recorder.sizes() == ALWAYS and not recorder.kept_folders()


@pytest.mark.parametrize("flags, command, status, words", [
    ((), [], 2, "name one program"),
    (("--every", "often"), ["true"], 2, "--every: 'often'"),
    (("--optimized=app",), ["true"], 2, "--optimized"),
    (("-o", "nowhere/out"), ["echo", "ran"], 1, "cannot write to nowhere"),
    (("-o", "out", "--from", "tmp"), [], 1, "tmp is not a folder that a recording"),
    ((), ["./missing"], 1, "cannot run ./missing: No such file"),
    ((), ["run-me"], 1, "write ./run-me"),
    ((), ["./tmp"], 1, "Permission denied"),
    ((), ["true"], 1, "true is not instrumented"),
    ((), ["./run-me"], 9, "./run-me started no instrumented program"),
])
def test_what_cannot_be_recorded_gets_one_line(recorder, flags, command, status, words):
    (recorder.directory / "run-me").write_text("exit 9\n")
    (recorder.directory / "run-me").chmod(0o755)
    done = recorder.run(*command, flags=flags, PATH="/usr/bin:/bin")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done.stderr
    assert words in done.stderr and not recorder.kept_folders()
