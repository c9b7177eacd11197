"""What is installed, packaged and put in an image serves a profile."""

import json
import os
import re
import shlex
import shutil

import pytest

import debian_root
import gcc_program
import harness
import recorder
import toolchain
from debian_root import needs_root
from harness import EXAMPLE, Daemon

BUILD = harness.MEMPROFD.parent


def package(kind, pattern):
    toolchain.call(harness.ROOT / "scripts/package", kind, env={**os.environ, "BUILD_DIR": str(BUILD)})
    return max(BUILD.glob(pattern), key=os.path.getmtime)


@pytest.fixture(scope="module")
def deb():
    return package("deb", "memprofd_*.deb")


def test_cmake_installs_within_the_prefix(tmp_path):
    toolchain.call("cmake", "--install", BUILD, "--prefix", tmp_path)
    installed = (BUILD / "install_manifest.txt").read_text().splitlines()
    assert all(path.startswith(str(tmp_path)) for path in installed)
    assert (tmp_path / "share/man/man1/memprofd.1").exists()
    assert (tmp_path / "share/bash-completion/completions/memprofd").exists()
    assert f"ExecStart={tmp_path}/bin/memprofd serve" in (tmp_path / "lib/systemd/system/memprofd.service").read_text()
    manual = tmp_path / "share/doc/memprofd"
    pages = {page.name for pattern in ("README.md", "CHANGELOG.md", "docs/*.md") for page in harness.ROOT.glob(pattern)}
    assert {page.name for page in manual.glob("*.md")} == pages
    for page in manual.glob("*.md"):
        for path in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (manual / path).exists(), f"{page.name} links to {path}"
    with Daemon(manual / "example", binary=tmp_path / "bin/memprofd") as daemon:
        assert daemon.get("/summary?profile=example")["records"] > 0
    toolchain.call(tmp_path / "bin/memprofd", "record", "-o", tmp_path / "out", recorder.program(), "return")
    rows = harness.get("/top", tmp_path / "out.memprofdata")["rows"]
    assert {row["short_name"]: row["self"]["total_size"] for row in rows}.items() >= recorder.ALWAYS.items()


@needs_root
def test_the_archive_records_in_a_bare_debian_13(tmp_path):
    root = debian_root.unpack(tmp_path / "root", 13)
    archive = package("tar", "memprofd-*.tar.gz")
    toolchain.call("tar", "-xf", archive, "-C", root / "opt")
    home, = (root / "opt").iterdir()
    assert (home / "share/doc/memprofd/README.md").exists() and (home / "share/man/man1/memprofd.1").exists()
    assert "elfutils" in (home / "share/doc/memprofd/licenses/sources").read_text()
    (root / "usr/bin/memprofd").symlink_to(f"/opt/{home.name}/bin/memprofd")

    # Even a bare Debian has some of the libraries, but other systems may not.
    loaded = re.findall(r"(\S+) => (\S+)", debian_root.run(root, f"ldd /opt/{home.name}/bin/memprofd"))
    assert {name for name, path in loaded if not path.startswith("/opt/")} == {"libc.so.6", "libm.so.6"}

    gcc_program.build(root / "work")
    top = debian_root.run(root, """
        cd /work
        memprofd record -- ./app >&2
        memprofd get '/top?by=line&limit=100' app.memprofdata
    """)
    assert gcc_program.recorded_sizes(json.loads(top)) == gcc_program.sizes_by_line()
    debian_root.remove(root)


def test_lintian_finds_no_error(deb):
    harness.install("lintian")
    assert not re.findall("^E: .*", toolchain.call("lintian", "--fail-on", "none", deb), re.M)


@needs_root
@pytest.mark.parametrize("policy, actions", [(0, ["try-restart", "stop"]), (101, [])])
def test_the_package_touches_the_service_only_as_the_system_allows(tmp_path, deb, policy, actions):
    root = debian_root.unpack(tmp_path / "root", debian_root.this_release())
    shutil.copy(deb, root / "memprofd.deb")
    (root / "run/systemd/system").mkdir(parents=True)
    for path, script in (("usr/bin/systemctl", 'echo "$*" >>/calls'), ("usr/sbin/policy-rc.d", f"exit {policy}")):
        (root / path).write_text(f"#!/bin/sh\n{script}\n")
        (root / path).chmod(0o755)
    debian_root.run(root, """
        for step in install upgrade; do dpkg --force-depends --install memprofd.deb; done
        mkdir -p /etc/systemd/system/multi-user.target.wants
        ln -s /usr/lib/systemd/system/memprofd.service /etc/systemd/system/multi-user.target.wants
        dpkg --purge memprofd
    """)
    assert re.findall(r"(\S+) memprofd.service", (root / "calls").read_text()) == actions
    assert not list((root / "etc/systemd").rglob("memprofd.service"))
    debian_root.remove(root)


@needs_root
def test_the_package_serves_in_a_new_debian(tmp_path, deb):
    root = debian_root.unpack(tmp_path / "root", debian_root.this_release())
    shutil.copy(deb, root / "memprofd.deb")
    debian_root.run(root, "apt-get update && apt-get install -y --no-install-recommends /memprofd.deb")
    assert "memprofd.toml" in toolchain.call("chroot", root, "dpkg-query", "-Wf", "${Conffiles}", "memprofd")
    assert "ExecStart=/usr/bin/memprofd serve" in (root / "usr/lib/systemd/system/memprofd.service").read_text()
    assert (root / "usr/lib/memprofd/libmemprofd-record.so").exists()

    # As the service runs it: not as root, with the packaged settings, and at first with nothing to serve.
    inside = tmp_path / "inside"
    inside.write_text(f'#!/bin/sh\nexec chroot --userspec=65534:65534 {shlex.quote(str(root))} memprofd "$@"\n')
    inside.chmod(0o755)
    with Daemon("--config", "/etc/memprofd/memprofd.toml", binary=inside) as daemon:
        shutil.copy(EXAMPLE, root / "var/lib/memprofd")
        harness.eventually(lambda: daemon.fetch("/summary").status == 200)
        assert daemon.get("/summary")["totals"] == harness.get("/summary", EXAMPLE)["totals"]

    toolchain.call("chroot", root, "dpkg", "--purge", "memprofd")
    assert not (root / "etc/memprofd").exists() and (root / "var/lib/memprofd" / EXAMPLE.name).exists()
    debian_root.remove(root)


@needs_root
def test_the_image_serves_and_passes_its_health_check(tmp_path):
    harness.install("buildah")
    store = tmp_path / "store"

    def buildah(*arguments):
        return toolchain.call("buildah", "--root", store, "--runroot", store / "run", "--storage-driver", "vfs",
                              *arguments, env={**os.environ, "BUILDAH_ISOLATION": "chroot"}).strip()

    base = buildah("from", "scratch")
    buildah("add", base, debian_root.archive(), "/")
    buildah("commit", "--rm", base, "localhost/base")
    # Without optimisation it compiles in a fraction of the time.
    buildah("build", "--format", "docker", "--pull-never", "--build-arg", "BASE=localhost/base", "--build-arg",
            "CMAKE_OPTIONS=-DCMAKE_BUILD_TYPE=None", "-f", harness.ROOT / "docker/Dockerfile",
            "-t", "localhost/memprofd", harness.ROOT)
    image = json.loads(buildah("inspect", "--type", "image", "localhost/memprofd"))["Docker"]["config"]
    container = buildah("from", "--pull-never", "localhost/memprofd")
    buildah("copy", container, EXAMPLE, "/profiles/")

    # The container shares this machine's network, so it is held to loopback and a free port.
    script = f"""
        test "$(id -u)" != 0
        {shlex.join(image["Entrypoint"])} --address 127.0.0.1 --port 0 2>/tmp/log &
        trap 'kill $!' EXIT
        for _ in $(seq 600); do grep -q curl /tmp/log && break; sleep 0.1; done
        export MEMPROFD_PORT=$(grep -m1 -oP 'http://[0-9.]+:\\K[0-9]+' /tmp/log)
        {shlex.join(image["Healthcheck"]["Test"][1:])}
        exec 3<>/dev/tcp/127.0.0.1/$MEMPROFD_PORT
        printf 'GET /summary HTTP/1.0\\r\\n\\r\\n' >&3
        tail -n 1 <&3
    """
    summary = json.loads(buildah("run", container, "--", "bash", "-ec", script))
    assert summary["totals"] == harness.get("/summary", EXAMPLE)["totals"]
    shutil.rmtree(store)
