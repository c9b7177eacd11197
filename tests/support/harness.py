"""Runs the real memprofd, as a command or as a daemon on a free loopback port."""

import contextlib
import gzip
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
EXAMPLE = ROOT / "docs" / "example" / "example.memprofdata"
MEMPROFD = Path(os.environ.get("MEMPROFD", ROOT / "build" / "memprofd")).resolve()
# What slow tests build and may keep: toolchain output, the oracle, large profiles.
WORK = Path(os.environ.get("TEST_WORK_DIR", ROOT / "build-work")).resolve()
TIMEOUT_SECONDS = 60
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


def fixture(name):
    return FIXTURES / "indexed" / f"{name}.memprofdata"


def llvm_records(profile):
    """The records that LLVM read from a fixture."""
    with gzip.open(profile.with_suffix(".expected.jsonl.gz"), "rt") as lines:
        return [json.loads(line) for line in lines]


def install(*packages):
    subprocess.run(["bash", ROOT / "scripts/lib/packages.sh", *packages], check=True)


def run(*arguments, timeout=TIMEOUT_SECONDS, **options):
    """One memprofd command, with its output as text."""
    command = [MEMPROFD, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout, **options)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


def get(target, *arguments):
    """The JSON answer of `memprofd get`."""
    done = run("get", target, *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def eventually(condition, seconds=TIMEOUT_SECONDS):
    """Waits until `condition()` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.01)
    return result


def await_age(folder, seconds):
    """Waits until the folder and what it holds last changed this long ago. The daemon distrusts younger stamps."""
    newest = max(path.lstat().st_ctime for path in (folder, *folder.iterdir()))
    eventually(lambda: time.time() > newest + seconds)


@contextlib.contextmanager
def reserved_port():
    """A port for servers that come and go. Between them it refuses connections, and is given to no other test."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Daemon:
    """A context manager. Leaving it expects a clean exit on SIGTERM and no sanitizer report."""

    def __init__(self, *arguments, port=0, binary=MEMPROFD, **options):
        self._log = tempfile.NamedTemporaryFile()
        command = [binary, "serve", *map(str, arguments), "--port", str(port)]
        self.process = subprocess.Popen(command, stdout=self._log, stderr=self._log, **options)
        try:
            self.port = int(eventually(self._announced_port).group(1))
        except BaseException:
            self.process.kill()
            raise
        self.url = f"http://127.0.0.1:{self.port}"

    def _announced_port(self):
        assert self.process.poll() is None, self.log()
        return re.search(r"http://\S+?:(\d+)\D", self.log())

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        was_running = self.process.poll() is None
        self.process.terminate()
        try:
            status = self.process.wait(TIMEOUT_SECONDS)
        finally:
            self.process.kill()
        assert not SANITIZER_REPORT.search(self.log()), self.log()
        assert failure or status == 0 or (not was_running and status == -9), self.log()

    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)

    def fetch(self, target, method="GET", headers=None):
        """The response, with its bytes in `body`."""
        connection = self.connect()
        try:
            connection.request(method, target, headers=headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def ask(self, target):
        response = self.fetch(target)
        return response.status, json.loads(response.body)

    def get(self, target):
        status, body = self.ask(target)
        assert status == 200, (target, body)
        return body

    def rows(self, target, key):
        """One list, over all of its pages."""
        rows = []
        while target:
            page = self.get(target)
            rows += page[key]
            target = page["next"]
        return rows
