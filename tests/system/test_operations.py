"""memprofd beside the real tools that operators run it with."""

import http.client
import json
import os
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import harness
import toolchain
from harness import EXAMPLE, Daemon

SERVER_NAME = "profiles.example.com"


def test_promtool_accepts_the_metrics():
    harness.install("prometheus")
    with Daemon(EXAMPLE, f'odd "näme\\={EXAMPLE}') as daemon:
        for target in ("/summary", "/record/main", "/record/1", "/nowhere", "/export/folded"):
            daemon.fetch(target)
        text = daemon.fetch("/metrics").body.decode()
    assert "memprofd_profile_allocated_bytes{" in text
    toolchain.call("promtool", "check", "metrics", input=text)


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    harness.install("systemd", "procps")
    unit = tmp_path / "memprofd.service"
    text = (harness.ROOT / "config/memprofd.service").read_text()
    unit.write_text(text.replace("ExecStart=memprofd", f"ExecStart={harness.MEMPROFD}").replace("\n#Load", "\nLoad"))
    verified = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and "memprofd" not in verified.stderr, verified.stderr
    toolchain.call("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_the_man_page_is_well_formed():
    harness.install("groff-base")
    done = subprocess.run(["groff", "-man", "-ww", "-z", harness.ROOT / "docs/memprofd.1"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(directory, replicas):
    """Runs docker/nginx.conf with other ports and a new certificate, and gives its port."""
    harness.install("nginx", "openssl")
    toolchain.call("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={SERVER_NAME}",
                   "-keyout", directory / "key.pem", "-out", directory / "certificate.pem")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = (harness.ROOT / "docker/nginx.conf").read_text()
    for old, new in ((":8081 ", f":{replicas[0].port} "), (":8082 ", f":{replicas[1].port} "),
                     ("listen 443", f"listen 127.0.0.1:{port}"), ("/etc/memprofd/tls", str(directory))):
        assert old in site
        site = site.replace(old, new)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = f"daemon off; pid pid; events {{}} http {{ access_log off; {scratch}\n{site}}}"
    (directory / "nginx.conf").write_text(whole)
    with subprocess.Popen(["nginx", "-p", directory, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            harness.eventually(lambda: accepts(port))
            yield port
        finally:
            process.terminate()


def test_two_replicas_behind_nginx_lose_no_request_when_one_is_killed(tmp_path):
    names = [f"p{number}" for number in range(24)]
    arguments = (*(f"{name}={EXAMPLE}" for name in names), "--allow-host", SERVER_NAME, "--access-log")
    answered = []

    def ask(port):
        trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        trust.check_hostname = False
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=trust, timeout=harness.TIMEOUT_SECONDS)
        for name in names * 30:
            connection.request("GET", f"/summary?profile={name}", headers={"Host": SERVER_NAME})
            response = connection.getresponse()
            assert (response.status, json.load(response)["profile"]) == (200, name)
            answered.append(name)

    with Daemon(*arguments) as doomed, Daemon(*arguments) as survivor, nginx(tmp_path, [doomed, survivor]) as port:
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(ask, port) for _ in range(4)]
            harness.eventually(lambda: len(answered) > 400 or any(client.done() for client in clients))
            shares = [{name for name in names if f"profile={name} " in one.log()} for one in (doomed, survivor)]
            doomed.process.kill()
            doomed.process.wait()
            for client in clients:
                client.result()
        assert all(shares) and not shares[0] & shares[1]
        assert all(f"profile={name} " in survivor.log() for name in names)


def test_the_manifests_are_yaml_and_set_only_real_settings():
    harness.install("python3-yaml")
    import yaml

    deployment, *_ = yaml.safe_load_all((harness.ROOT / "docker/kubernetes.yaml").read_text())
    container, = deployment["spec"]["template"]["spec"]["containers"]
    compose = yaml.safe_load((harness.ROOT / "docker/compose.yaml").read_text())
    variables = {entry["name"]: entry.get("value") for entry in container["env"] if entry["name"] != "NAMESPACE"}
    variables |= compose["services"]["memprofd"]["environment"]
    flags = harness.run("serve", "--help").stdout.split()
    for name in variables:
        assert name.replace("MEMPROFD_", "--").replace("_", "-").lower() in flags
    with Daemon(EXAMPLE, env={**os.environ, **variables, "MEMPROFD_TOKEN_FILE": ""}) as daemon:
        for probe in ("livenessProbe", "readinessProbe"):
            assert daemon.fetch(container[probe]["httpGet"]["path"]).status == 200
