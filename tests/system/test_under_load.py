"""Many clients, many requests and many reloads, all on loopback."""

import collections
import http.client
import os
import re
import shutil
import signal
import socket
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import harness
import toolchain
from harness import EXAMPLE, Daemon

AFTER = EXAMPLE.with_name("example-after.memprofdata")
SYMBOLS = EXAMPLE.with_name("example.symbols.json")
TARGETS = ("/summary", "/record/main", "/records", "/top?scope=total", "/flame", "/contexts?limit=5", "/export/folded")


def test_500_stalled_clients_do_not_block_another():
    stalls = (b"", b"GET /summ", b"GET /export/jsonl HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20,
              b"GET /records?limit=10000 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
    with Daemon(EXAMPLE, "--client-timeout", "1h", "--idle-timeout", "1h", "--shutdown-timeout", "1ms") as daemon:
        with ExitStack() as clients:
            for number in range(500):
                client = clients.enter_context(socket.socket())
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
                client.connect(("127.0.0.1", daemon.port))
                client.sendall(stalls[number % len(stalls)])
            for target in ("/healthz", "/record/main", "/top", "/flame"):
                assert daemon.fetch(target).status == 200
            open_now = re.search(rb"\nmemprofd_http_open_connections (\d+)", daemon.fetch("/metrics").body)
            assert int(open_now[1]) > 500
        assert daemon.fetch("/export/folded").status == 200


def thread_sanitized():
    harness.install("clang-19", "libclang-rt-19-dev")
    with toolchain.locked(harness.WORK / "build-tsan") as build:
        toolchain.call(harness.ROOT / "scripts/build", "-DCMAKE_CXX_COMPILER=clang++-19", "-DMEMPROFD_SANITIZE=thread",
                       "-DCMAKE_BUILD_TYPE=None", env={**os.environ, "BUILD_DIR": str(build)})
        return build / "memprofd"


def test_rewrites_and_reloads_under_load_are_clean_under_thread_sanitizer(tmp_path):
    served = tmp_path / "served.memprofdata"
    whole_answers, summaries, last_summary = collections.defaultdict(set), {}, None
    for source in (AFTER, EXAMPLE):
        shutil.copyfile(source, served)
        for target in ("/summary", "/export/folded"):
            whole_answers[target].add(harness.run("get", target, served, "--symbols", SYMBOLS).stdout.encode())
        summaries[source] = harness.run("get", "/summary", served, "--symbols", SYMBOLS).stdout.encode()
    done = threading.Event()

    def ask(daemon):
        nonlocal last_summary
        seen = set()
        while not done.is_set():
            for target in (*TARGETS, "/metrics", "/profiles"):
                try:
                    response = daemon.fetch(target)
                except http.client.IncompleteRead:
                    assert target.startswith("/export/")
                    continue
                assert response.status in (200, 503), (target, response.body)
                if response.status == 200 and target in whole_answers:
                    assert response.body in whole_answers[target]
                    seen.add(response.body)
                    if target == "/summary":
                        last_summary = response.body
            with socket.create_connection(("127.0.0.1", daemon.port)) as impatient:
                impatient.sendall(b"GET /export/yaml HTTP/1.0\r\n\r\n")
        return seen

    arguments = (served, "--symbols", SYMBOLS, "--poll-interval", "10ms", "--cache-size", "1MiB", "--access-log")
    with Daemon(*arguments, binary=thread_sanitized()) as daemon, ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask, daemon) for _ in range(6)]
        try:
            for turn in range(120):
                source = (AFTER, EXAMPLE)[turn % 2]
                if turn % 3 == 0:
                    os.replace(shutil.copyfile(source, tmp_path / "next"), served)
                else:
                    shutil.copyfile(source, served)
                if turn % 5 == 0:
                    daemon.process.send_signal(signal.SIGHUP)
                if turn % 5 in (2, 3):  # After the other turns, the file changes again while it loads.
                    harness.eventually(lambda: last_summary == summaries[source] or any(map(Future.done, clients)))
        finally:
            done.set()
        seen = set().union(*(client.result() for client in clients))
    assert whole_answers["/summary"] <= seen


def anonymous_kib(daemon):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1])


def pipeline(daemon, targets):
    """Sends the requests on one connection without waiting, and checks that each gets 200."""
    requests = "".join(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n" for target in targets)
    with socket.create_connection(("127.0.0.1", daemon.port), harness.TIMEOUT_SECONDS) as client:
        client.sendall(requests.encode() + b"GET /healthz HTTP/1.0\r\n\r\n")
        assert client.makefile("rb").read().count(b"HTTP/1.1 200 OK\r\n") == len(targets) + 1


def test_memory_is_flat_over_a_million_requests_and_a_thousand_reloads(tmp_path):
    targets = [*TARGETS, *(f"/record/main?limit={1 + number % 5}" for number in range(1000 - len(TARGETS)))]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(harness.TIMEOUT_SECONDS)
        with Daemon(EXAMPLE, "--cache-size", "2MiB", env={**os.environ, "NOTIFY_SOCKET": str(tmp_path / "notify")}) \
                as daemon:
            assert manager.recv(99) == b"READY=1"
            sizes = []
            for _ in range(1000):
                daemon.process.send_signal(signal.SIGHUP)
                assert [manager.recv(99), manager.recv(99)] == [b"RELOADING=1", b"READY=1"]
                pipeline(daemon, targets)
                sizes.append(anonymous_kib(daemon))
            assert b'memprofd_reloads_total{result="ok"} 1000\n' in daemon.fetch("/metrics").body
    early, late = max(sizes[:300]), max(sizes[700:])
    print(f"anonymous memory: {early} KiB at most in the first 300 rounds, {late} KiB in the last 300")
    # A leak of 4 bytes a request, or 4 KiB a reload, would be more.
    assert late - early < 2560
