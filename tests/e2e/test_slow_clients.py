"""Clients that read slowly take no more than work_memory, and hold up nobody else."""

import os
import socket
from contextlib import ExitStack

import pytest

import harness
import profiles
from harness import EXAMPLE, Daemon

MIB = 1 << 20


@pytest.fixture(name="large")
def large_profile(tmp_path):
    """Each page of its one record has the most bytes that a page may have."""
    return profiles.expanding(400, 1000).write(tmp_path / "large.memprofdata")


def slow_reader(daemon, target):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(harness.TIMEOUT_SECONDS)
    client.connect(("127.0.0.1", daemon.port))
    client.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return client


def gauge(daemon, name):
    lines = daemon.fetch("/metrics").body.decode().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"memprofd_{name} "))


def test_unread_pages_keep_to_the_budget_and_give_it_back(large):
    with Daemon(large, EXAMPLE, "--work-memory", "64MiB", "--work-timeout", "1h", "--client-timeout", "1h") as daemon:
        with ExitStack() as clients:
            for offset in range(20):
                clients.enter_context(slow_reader(daemon, f"/record/1?profile=large&limit=10000&offset={offset}"))
            harness.eventually(lambda: gauge(daemon, "work_waiting") >= 20 - 64 // 8)
            assert 8 * MIB <= gauge(daemon, "work_bytes") <= 64 * MIB
            assert daemon.get("/record/main?profile=example")["guid"] == profiles.hexed(profiles.guid_of("main"))
        harness.eventually(lambda: gauge(daemon, "work_waiting") == gauge(daemon, "work_bytes") == 0)


def test_slow_exports_hold_up_no_other(large):
    with Daemon(large, EXAMPLE, "--client-timeout", "1h") as daemon, ExitStack() as clients:
        for _ in range(20):
            assert clients.enter_context(slow_reader(daemon, "/export/yaml?profile=large")).recv(12) == b"HTTP/1.1 200"
        assert daemon.fetch("/export/folded?profile=example").status == 200


def test_an_unread_answer_is_not_shared_once_its_profile_has_changed(large, tmp_path):
    target = "/record/1?limit=10000"
    with Daemon(large, "--client-timeout", "1h", "--cache-size", 0) as daemon, slow_reader(daemon, target) as client:
        assert client.recv(12) == b"HTTP/1.1 200"
        os.replace(profiles.expanding(3, 2).write(tmp_path / "next"), large)
        harness.eventually(lambda: daemon.get("/summary")["totals"]["contexts"] == 3)
        assert len(daemon.get(target)["alloc_sites"]) == 3
