"""The daemon as an operator meets it: guards, caching headers, logs, metrics and signals."""

import gzip
import http.client
import itertools
import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

import harness
from harness import EXAMPLE, Daemon

HOSTS = Path("/etc/hosts")


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.port), harness.TIMEOUT_SECONDS)


def samples(daemon):
    lines = daemon.fetch("/metrics").body.decode().splitlines()
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))}


def test_the_token_guards_the_data_and_is_never_logged(tmp_path):
    (tmp_path / "token").write_bytes(b"s3cret\r\n")
    with Daemon(EXAMPLE, "--token-file", tmp_path / "token", "--access-log", "--log-level", "debug") as daemon:
        for target in ("/summary", "/profiles", "/metrics", "/export/jsonl"):
            assert daemon.fetch(target).status == 401
            assert daemon.fetch(target, headers={"Authorization": "Bearer s3cret"}).status == 200
        for target in ("/healthz", "/readyz"):
            assert daemon.fetch(target).status == 200
        assert daemon.fetch("/healthz/../summary").status in (401, 404)
    assert "s3cret" not in daemon.log()


def test_hosts_and_origins_have_to_be_listed():
    with Daemon("--allow-host", "mine.example", "--allow-origin", "https://ui.example/", EXAMPLE) as daemon:
        assert daemon.fetch("/summary", headers={"Host": "mine.example:443"}).status == 200
        assert daemon.fetch("/summary", headers={"Host": "other.example"}).status == 403
        for origin, allowed in (("https://ui.example", "https://ui.example"), ("https://other.example", None)):
            assert daemon.fetch("/summary", headers={"Origin": origin}).getheader(
                "Access-Control-Allow-Origin") == allowed


def test_listening_beyond_loopback_without_a_token_is_warned_of():
    with Daemon(EXAMPLE, "--address", "0.0.0.0") as daemon:
        harness.eventually(lambda: "without a token" in daemon.log())
    with Daemon(EXAMPLE, "--address", "127.0.0.1") as daemon:
        daemon.get("/healthz")
    assert "without a token" not in daemon.log()


def test_an_address_may_be_a_name():
    if not re.search(r"^127\.0\.0\.1\s.*\blocalhost\b", HOSTS.read_text() if HOSTS.exists() else "", re.M):
        pytest.skip("/etc/hosts does not name localhost")
    with Daemon(EXAMPLE, "--address", "localhost") as daemon:
        assert daemon.url in daemon.log()
    assert "without a token" not in daemon.log()


@pytest.mark.parametrize("text", ["s3cret", "s3cret\r\n", "\ufeff\r\n\ttwo words \r\n\r\n", "gehéim\r\n"])
def test_the_printed_curl_line_works_with_a_token_file(tmp_path, text):
    token = tmp_path / "it's a token"
    token.write_bytes(text.encode())
    with Daemon(EXAMPLE, "--token-file", token) as daemon:
        line = harness.eventually(lambda: re.search(r"Try: (.*)\n", daemon.log()))[1]
        done = subprocess.run(["sh", "-c", f"{line} --fail --noproxy '*'"], capture_output=True, check=True)
        assert json.loads(done.stdout) == harness.get("/record/main", EXAMPLE)


def test_tags_are_equal_on_replicas_and_gzip_holds_the_same_bytes():
    with Daemon(EXAMPLE) as one, Daemon(EXAMPLE, "--cache-size", "0") as other:
        plain = one.fetch("/top")
        packed = one.fetch("/top", headers={"Accept-Encoding": "gzip"})
        assert gzip.decompress(packed.body) == plain.body
        assert other.fetch("/top", headers={"If-None-Match": plain.getheader("ETag")}).status == 304
        assert other.fetch("/top", headers={"If-None-Match": packed.getheader("ETag")}).status == 200
        assert other.fetch("/top", "HEAD").getheader("Content-Length") == str(len(plain.body))


def test_json_logs_are_one_object_a_line():
    with Daemon(EXAMPLE, "--log-format", "json", "--access-log", "--log-level", "error") as daemon:
        size = len(daemon.fetch("/record/main?limit=1").body)
    entry, = [entry for entry in map(json.loads, daemon.log().splitlines()) if entry["message"] == "request"]
    assert entry.items() >= {"client": "127.0.0.1", "method": "GET", "target": "/record/main?limit=1",
                             "route": "/record/{function}", "status": 200, "bytes": size}.items()


def test_control_characters_in_a_name_stay_text(tmp_path):
    path = tmp_path / 'a\n"b\x1b[2J.memprofdata'
    shutil.copy(EXAMPLE, path)
    with Daemon(path) as daemon:
        daemon.get("/summary")
        assert r'memprofd_profile_error{profile="a\\u000a\"b\\u001b[2J"}' in samples(daemon)
        daemon.process.send_signal(signal.SIGHUP)
        harness.eventually(lambda: r'a\x0a"b\x1b[2J' in daemon.log())
    assert "\x1b" not in daemon.log()


def test_metrics_count_requests_and_give_totals_once_they_are_known():
    with Daemon(EXAMPLE, "--threads", 1) as daemon:
        for _ in range(3):
            totals = daemon.get("/summary")["totals"]
        daemon.fetch("/record/1")
        seen = samples(daemon)
    assert seen['memprofd_http_requests_total{route="/summary",code="200"}'] == 3
    assert seen['memprofd_http_requests_total{route="/record/{function}",code="404"}'] == 1
    assert seen['memprofd_http_requests_total{route="/flame",code="503"}'] == 0
    assert seen['memprofd_http_requests_total{route="other",code="401"}'] == 0
    assert seen['memprofd_http_request_duration_seconds_bucket{route="/summary",le="+Inf"}'] == 3
    assert seen["memprofd_cache_hits_total"] >= 2
    assert seen['memprofd_profile_allocated_bytes{profile="example"}'] == totals["total_size"]
    assert seen['memprofd_profile_cold_contexts{profile="example"}'] == totals["cold_contexts"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_request_under_way_is_answered_before_the_exit(stop):
    with Daemon(EXAMPLE, "--shutdown-timeout", "60s", "--threads", 1) as daemon:
        with connect(daemon) as idle, connect(daemon) as busy:
            busy.sendall(b"GET /summary HTTP/1.1\r\nHost: localhost\r\n")
            daemon.get("/healthz")
            daemon.process.send_signal(stop)
            assert idle.recv(1) == b""
            busy.sendall(b"\r\n")
            assert busy.makefile("rb").read().startswith(b"HTTP/1.1 200 OK")
        assert daemon.process.wait(harness.TIMEOUT_SECONDS) == 0


@pytest.mark.parametrize("timeout, signals", [("50ms", 1), ("1h", 2)])
def test_a_stalled_client_does_not_prevent_the_exit(timeout, signals):
    with Daemon(EXAMPLE, "--shutdown-timeout", timeout, "--client-timeout", "1h") as daemon, connect(daemon) as stalled:
        stalled.sendall(b"GET /")
        daemon.get("/healthz")
        for _ in range(signals):
            daemon.process.terminate()
            harness.eventually(lambda: "stopping" in daemon.log())
        assert daemon.process.wait(harness.TIMEOUT_SECONDS) == 0


def test_systemd_hears_of_start_reload_and_stop(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(harness.TIMEOUT_SECONDS)
        with Daemon(EXAMPLE, env={**os.environ, "NOTIFY_SOCKET": str(tmp_path / "notify")}) as daemon:
            assert manager.recv(99) == b"READY=1"
            daemon.process.send_signal(signal.SIGHUP)
            assert [manager.recv(99), manager.recv(99)] == [b"RELOADING=1", b"READY=1"]
            assert samples(daemon)['memprofd_reloads_total{result="ok"}'] == 1
        assert manager.recv(99) == b"STOPPING=1"


def test_it_outlives_the_reader_of_its_log():
    with subprocess.Popen([harness.MEMPROFD, EXAMPLE, "--port", "0", "--access-log"], stderr=subprocess.PIPE) as daemon:
        try:
            port = next(int(found[1]) for line in daemon.stderr if (found := re.search(rb"http://\S+:(\d+)", line)))
            daemon.stderr.close()
            for _ in range(2):
                with socket.create_connection(("127.0.0.1", port), harness.TIMEOUT_SECONDS) as client:
                    client.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
                    assert client.makefile("rb").read().startswith(b"HTTP/1.1 200")
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


@pytest.mark.parametrize("reads_again", [False, True])
def test_a_log_that_nobody_reads_stops_nothing(reads_again):
    requests = 600  # Their lines are more than the queue and the pipe hold.
    with subprocess.Popen([harness.MEMPROFD, EXAMPLE, "--port", "0", "--access-log"], stderr=subprocess.PIPE) as daemon:
        try:
            port = next(int(found[1]) for line in daemon.stderr if (found := re.search(rb"http://\S+:(\d+)", line)))
            client = http.client.HTTPConnection("127.0.0.1", port, timeout=harness.TIMEOUT_SECONDS)

            def fetch(target):
                client.request("GET", target)
                return client.getresponse().read().decode()

            for _ in range(requests):
                assert "not_found" in fetch("/" + "x" * 4000)
            dropped = int(re.search(r"^memprofd_log_lines_dropped_total (\d+)", fetch("/metrics"), re.M)[1])
            assert 0 < dropped < requests
            if reads_again:
                lines = list(itertools.takewhile(lambda line: b"lines were dropped" not in line, daemon.stderr))
                assert 200 < sum(b"xxxx" in line for line in lines) < requests
            daemon.terminate()
            assert daemon.wait(harness.TIMEOUT_SECONDS) == 0
        finally:
            daemon.kill()


def test_it_recovers_from_running_out_of_descriptors():
    with Daemon(EXAMPLE) as daemon:
        daemon.get("/summary")
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with connect(daemon) as waiting:
            waiting.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            harness.eventually(lambda: re.search("cannot accept.*Too many open files", daemon.log()))
            resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
            assert waiting.makefile("rb").read().startswith(b"HTTP/1.1 200")
    assert daemon.log().count("cannot accept") == 1
