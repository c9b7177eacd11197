"""Builds small programs, and runs `memprofd record` on them."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

import harness
import toolchain
from real_programs import record_flags

# What tests/fixtures/sources/recorded.c allocates in every case.
ALWAYS = {"Small": 1000, "Large": 1_000_000}
HEADERS = "dlfcn errno fcntl pthread sched signal spawn stdio stdlib string sys/syscall sys/wait unistd".split()
PRELUDE = "".join(f"#include <{name}.h>\n" for name in HEADERS) + """
#define NAMED __attribute__((noinline))
static void* volatile sink __attribute__((unused));
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to give that up")


def clang():
    """The newest release, unless TEST_CLANG names another."""
    release = int(os.environ.get("TEST_CLANG") or toolchain.newest_clang())
    toolchain.install(release)
    return release


def program():
    return toolchain.build([harness.FIXTURES / "sources" / "recorded.c"], clang())


def complaints(messages):
    return [line for line in messages.splitlines() if line.startswith("memprofd:")]


class Recorder:
    """Records in one directory, under the name "out", with a TMPDIR of its own."""

    def __init__(self, directory):
        self.directory = directory
        self.profile = directory / "out.memprofdata"
        self.temporary = directory / "tmp"
        self.temporary.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.temporary)}

    def run(self, *command, flags=("-o", "out"), **variables):
        return harness.run("record", *flags, "--", *command, cwd=self.directory, env={**self.environment, **variables})

    @contextmanager
    def start(self, *command, flags=("-o", "out"), **options):
        """The running command, once the program has said that it is ready."""
        words = [harness.MEMPROFD, "record", *flags, "--", *command]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(list(map(str, words)), cwd=self.directory, env=self.environment, text=True,
                              start_new_session=True, **pipes, **options) as process:
            try:
                while (line := process.stdout.readline()) != "ready\n":
                    assert line, process.stderr.read()
                yield process
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def build(self, text, *flags, name="app", cxx=False, instrumented=False, fields=False):
        """With g++, or with clang and the flags for recording. The text has the common headers of C."""
        source = self.directory / f"{name.split('.')[0]}.{'cpp' if cxx else 'c'}"
        source.write_text(f'{PRELUDE}#line 1 "{source}"\n{text}\n')
        if instrumented:
            compiler = [f"clang{'++' if cxx else ''}-{clang()}", "-O1", *record_flags(*["--fields"] * fields)]
        else:
            compiler = ["g++" if cxx else "gcc", "-O2", "-g", "-fno-optimize-sibling-calls"]
        library = ["-shared", "-fPIC"] if name.endswith(".so") else []
        toolchain.call(*compiler, "-w", "-D_GNU_SOURCE", *library, source, *flags, "-o", name, cwd=self.directory)
        return self.directory / name

    def script(self, text):
        (self.directory / "run.sh").write_text(f"#!/bin/sh\n{text}\n")
        (self.directory / "run.sh").chmod(0o755)
        return "./run.sh"

    def record(self, *command, status=0, **options):
        """Runs a command that has to be recorded without a complaint, and gives `sizes`."""
        done = self.run(*command, **options)
        assert (done.returncode, complaints(done.stderr)) == (status, []), done.stderr
        return self.sizes()

    def get(self, target):
        return harness.get(target, self.profile)

    def totals(self):
        """By the function that calls the allocator. Those of the system's programs and libraries are left out."""
        rows = self.get("/top?limit=1000")["rows"]
        return {row["short_name"]: row["self"] for row in rows if not (row["file"] or "").startswith("/usr/")}

    def sizes(self):
        return {name: totals["total_size"] for name, totals in self.totals().items()}

    def stacks(self, function):
        """The names in each stack through a function, innermost first."""
        contexts = self.get(f"/contexts?function={function}")["contexts"]
        return [[frame["short_name"] for frame in context["call_stack"]] for context in contexts]

    def compiler_stacks(self, text):
        """The number of allocations through each stack of g++'s compiler: by the cached, then the general unwinder."""
        (self.directory / "input.cpp").write_text(text)
        compiler = toolchain.call("g++", "-print-prog-name=cc1plus").strip()
        for flags in ([], ["--slow-unwind"]):
            self.record("setarch", "-R", compiler, "-quiet", "-O2", "-frandom-seed=1", "-D_GNU_SOURCE", "input.cpp",
                        "-imultiarch", "x86_64-linux-gnu", "-o", "/dev/null", flags=("-o", "out", *flags))
            with harness.Daemon(self.profile) as daemon:
                rows = daemon.fetch("/export/contexts?system=show&focus=toplev::main").body.splitlines()
            yield {row["id"]: row["alloc_count"] for row in map(json.loads, rows)}

    def missed(self):
        return self.get("/summary")["recording"]["missed"]

    def kept_folders(self):
        return list(self.temporary.iterdir())


def finish(process):
    """The status and the messages of a command from `Recorder.start`."""
    status = process.wait(harness.TIMEOUT_SECONDS)
    messages = process.stderr.read()
    assert not harness.SANITIZER_REPORT.search(messages), messages
    return status, messages
