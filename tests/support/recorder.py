"""Runs `memprofd record` on tests/fixtures/sources/recorded.c and the like."""

import os
import signal
import subprocess
from contextlib import contextmanager

import harness
import toolchain

# What recorded.c allocates in every case.
ALWAYS = {"Small": 1000, "Large": 1_000_000}


def program(clang):
    return toolchain.build([harness.FIXTURES / "sources" / "recorded.c"], clang)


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

    def totals(self):
        """By the function that calls the allocator."""
        return {row["short_name"]: row["self"] for row in harness.get("/top?limit=1000", self.profile)["rows"]}

    def sizes(self):
        return {name: totals["total_size"] for name, totals in self.totals().items()}

    def kept_folders(self):
        return list(self.temporary.iterdir())


def finish(process):
    """The status and the messages of a command from `Recorder.start`."""
    status = process.wait(harness.TIMEOUT_SECONDS)
    messages = process.stderr.read()
    assert not harness.SANITIZER_REPORT.search(messages), messages
    return status, messages
