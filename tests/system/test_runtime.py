"""Dumps that the real runtime writes when a program forks, logs, or dumps more than once."""

import os
import platform
import subprocess

import pytest

import harness

FORKING = """
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
extern "C" int __memprof_profile_dump();
void* volatile block;
int main(int count, char** words) {
  usleep(2000);
  free(block = malloc(3000));
  if (count > 1 && words[1][0] == 'd') __memprof_profile_dump();
  if (count > 1 && words[1][0] == 'f' && fork() != 0) wait(nullptr);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    harness.install("clang-22", "libclang-rt-22-dev")
    path = tmp_path_factory.mktemp("runtime") / "app"
    flags = ["-g", "-fmemory-profile", "-fno-omit-frame-pointer", "-Wl,--build-id,--no-as-needed"]
    subprocess.run(["clang++-22", *flags, "-xc++", "-", "-o", path], input=FORKING, text=True, check=True)
    return path


def merge_run(program, directory, *commands, options=""):
    """Gives the warnings but the one that every raw dump gets, and the merged bytes."""
    for command in commands:
        subprocess.run(command, check=True, env={**os.environ, "MEMPROF_OPTIONS": f"log_path={directory}/d:{options}"})
    done = harness.run("merge", *directory.glob("d.*"), "--binary", program, "-o", directory / "out")
    assert done.returncode == 0, done.stderr
    warnings = "".join(line for line in done.stderr.splitlines(keepends=True) if "128 KiB" not in line)
    return warnings, harness.get("/summary", directory / "out")["totals"]["total_size"]


@pytest.mark.parametrize("prefix", [[], ["setarch", platform.machine(), "-R"]])
def test_a_fork_is_warned_of(program, tmp_path, prefix):
    if subprocess.run([*prefix, "true"]).returncode != 0:
        pytest.skip("address randomisation cannot be turned off here")
    warnings, size = merge_run(program, tmp_path, [*prefix, program, "fork"])
    assert "forked children" in warnings and size == 2 * 3000


def test_separate_runs_are_not(program, tmp_path):
    assert merge_run(program, tmp_path, [program], [program]) == ("", 2 * 3000)


def test_two_dumps_lose_only_the_start_up_block(program, tmp_path):
    assert merge_run(program, tmp_path, [program, "dump"]) == ("", 3000)


@pytest.mark.parametrize("options", ["atexit=1", "verbosity=2", "verbosity=1:atexit=1"])
def test_log_text_is_skipped(program, tmp_path, options):
    warnings, size = merge_run(program, tmp_path, [program, "dump"], options=options)
    assert "log text" in warnings and size == 3000
