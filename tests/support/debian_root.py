"""Minimal Debian systems from debootstrap, each made once and kept under harness.WORK. They take root."""

import os
import platform
import shutil
from pathlib import Path

import pytest

import harness
import toolchain

SUITES = {12: "bookworm", 13: "trixie"}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot take root")


def this_release():
    """The release that a package from this machine is made for. Skips the test on any other system."""
    codename = platform.freedesktop_os_release().get("VERSION_CODENAME")
    for release, suite in SUITES.items():
        if suite == codename:
            return release
    pytest.skip(f"needs one of {', '.join(SUITES.values())}")


def mirror():
    """Where this machine gets Debian from."""
    return toolchain.call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian",
                          "Identifier: Packages").split()[0]


def remove(root):
    """Deletes a root, unless something is mounted in it."""
    assert f" {root}/" not in Path("/proc/self/mountinfo").read_text(), f"something is mounted in {root}"
    shutil.rmtree(root, ignore_errors=True)


def archive(release=12):
    """A tar file of the root."""
    with toolchain.locked(harness.WORK / "debian") as directory:
        packed = directory / f"{SUITES[release]}.tar"
        if not packed.exists():
            harness.install("debootstrap")
            root = directory / "root"
            remove(root)
            # What debootstrap mounts ends with the namespace, even if it is interrupted.
            toolchain.call("unshare", "--mount", "debootstrap", "--variant=minbase", SUITES[release], root, mirror())
            toolchain.call("chroot", root, "apt-get", "clean")
            toolchain.call("tar", "-cf", packed.with_suffix(".part"), "--one-file-system", "-C", root, ".")
            packed.with_suffix(".part").rename(packed)
            remove(root)
        return packed


def unpack(root, release):
    """A new system at `root`, in place of what is there."""
    remove(root)
    root.mkdir(parents=True)
    toolchain.call("tar", "-xf", archive(release), "-C", root)
    return root


def run(root, script):
    """The output of a bash script that has to succeed in a root. Its mounts and its processes end with it."""
    own = ("MEMPROFD", "BUILD_", "TEST_WORK_DIR", "TMPDIR", "LANG", "LC_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    environment.update(PATH="/usr/sbin:/usr/bin:/sbin:/bin", DEBIAN_FRONTEND="noninteractive")
    return toolchain.call("unshare", "--pid", "--kill-child", "--mount-proc", "--root", root, "bash", "-euo",
                          "pipefail", "-c", f"mount -t devpts devpts /dev/pts\n{script}", env=environment)
