"""The peak of ninja against heaptrack's, and a leak in memcached. `pytest -s` prints the figures."""

import re
import signal
import socket
import subprocess
import time
from collections import Counter

import pytest

import harness
import real_programs
import toolchain


def test_ninjas_peak_and_its_owners_agree_with_heaptrack(recorder):
    harness.install("heaptrack")
    real_programs.write_ninja_file(recorder.directory, 400)
    command = [real_programs.ninja(instrumented=False), *real_programs.NINJA_ARGUMENTS]
    toolchain.call("heaptrack", "-o", "heap", *command, cwd=recorder.directory)
    toolchain.call("heaptrack_print", "--flamegraph-cost-type", "peak", "--print-flamegraph", "stacks",
                   next(recorder.directory.glob("heap.*")), cwd=recorder.directory)
    theirs = Counter()
    for line in (recorder.directory / "stacks").read_text().splitlines():
        stack, size = line.rsplit(" ", 1)
        # A frame reads "NAME(ARGUMENTS) (FILE)". The owner is the innermost one outside the standard library.
        own = [frame for frame in stack.split(";") if re.search(r"\(\w+\.(cc|h)\)$", frame)
               and not re.match(r"(\S+ )?(std|__gnu_cxx)::|[^(]* (std|__gnu_cxx)::[\w:]+[<(]", frame)]
        theirs[own[-1].split("(")[0] if own else None] += int(size)

    recorder.record(*command)
    # heaptrack lacks some inlined functions, and gives their bytes to the caller.
    unknown = [row["guid"] for row in recorder.get("/top")["rows"] if row["short_name"] not in theirs]
    answer = recorder.get(f"/top?sort=peak_size&limit=3&hide={'|'.join(unknown)}")
    ours = {row["short_name"]: row["self"]["peak_size"] for row in answer["rows"]}
    print(f"{answer['totals']['peak_size']} bytes: {ours}; by heaptrack {theirs.total()}: {theirs.most_common(3)}")
    assert answer["totals"]["peak_size"] == pytest.approx(theirs.total(), rel=0.01)
    assert ours == pytest.approx(dict(theirs.most_common(3)), rel=0.01)


def send_requests(client, seconds):
    """Sets and gets a fixed set of keys."""
    replies = client.makefile("rb")
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for key in range(100):
            client.sendall(b"set key%d 0 0 100\r\n%s\r\nget key%d\r\n" % (key, b"v" * 100, key))
            assert [replies.readline() for _ in range(4)][::3] == [b"STORED\r\n", b"END\r\n"]
        time.sleep(0.01)


@pytest.mark.parametrize("leaking", [True, False])
def test_a_slow_leak_in_memcached_is_its_only_leak(recorder, leaking):
    command = [harness.MEMPROFD, "record", "-o", "out", "--keep", real_programs.leaking_memcached(), "-u", "root",
               "-s", "socket"]
    snapshots = [recorder.directory / f"out-000{number}.memprofdata" for number in (1, 2)]
    with subprocess.Popen(command, cwd=recorder.directory,
                          env=recorder.environment | ({"LEAK": "1"} if leaking else {})) as process:
        try:
            with socket.socket(socket.AF_UNIX) as client:
                harness.eventually(lambda: client.connect_ex(str(recorder.directory / "socket")) == 0)
                for snapshot in snapshots:
                    send_requests(client, 5)
                    process.send_signal(signal.SIGRTMIN)
                    harness.eventually(snapshot.exists)
        finally:
            process.terminate()

    leaks = [found for found in recorder.get("/findings")["findings"] if found["kind"] == "leak"]
    table = harness.run("diff", *snapshots).stdout
    print(leaks and leaks[0]["summary"], table, sep="\n")
    assert [leak["short_name"] for leak in leaks] == (["lose_block"] if leaking else [])
    rows = harness.get("/diff?profile=out-0002&base=out-0001", *snapshots)["rows"]
    assert (bool(rows) and rows[0]["short_name"] == "lose_block") == leaking == ("lose_block" in table)
