"""scripts/lib/packages.sh on other systems, whose package tools are stand-ins."""

import shutil
import subprocess

import pytest

from harness import ROOT

STAND_INS = {
    "apt-get": 'case $* in indextargets) echo Packages ;; *install*) echo "$*" >>installs ;; esac',
    "apt-cache": 'case $1 in pkgnames) grep "^$2" offered || true ;; show) grep -qxF "$2" offered ;; esac',
    "dpkg-query": 'grep -qxF "$3" installed && printf installed',
    "sudo": '"$@"',
    "dnf": "exit 1",
    "rpm": 'grep -qxF "$3" installed',
    "pacman": 'grep -qxF "$2" installed',
}
APT = ("apt-get", "apt-cache", "dpkg-query", "sudo")
DEBIAN_12 = "libboost-dev libboost-url1.81-dev libboost-url1.81.0"
DEBIAN_13 = "libboost-url-dev libboost-url1.83-dev libboost-url1.88-dev"


@pytest.fixture
def shell(tmp_path):
    def run(command, tools=APT, offered="", installed=""):
        for name in ("awk", "cat", "env", "flock", "grep", "sed", "sort"):
            (tmp_path / name).symlink_to(shutil.which(name))
        for name in tools:
            (tmp_path / name).write_text(f"#!/bin/sh\n{STAND_INS[name]}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "offered").write_text("\n".join(offered.split()))
        (tmp_path / "installed").write_text("\n".join(installed.split()))
        shutil.copy(ROOT / "scripts/lib/packages.sh", tmp_path)  # It locks its own file.
        script = f"set -euo pipefail; source ./packages.sh; {command}"
        return subprocess.run([shutil.which("bash"), "-c", script], cwd=tmp_path, env={"PATH": str(tmp_path)},
                              capture_output=True, text=True, check=True)
    return run


@pytest.mark.parametrize("offered, installed, chosen", [
    (DEBIAN_12, "", "libboost-url1.81-dev"),
    (DEBIAN_13, "", "libboost-url-dev"),
    (DEBIAN_13, "libboost1.88-dev", "libboost-url1.88-dev"),
    ("libboost-url1.99-dev libboost-url1.100-dev", "", "libboost-url1.100-dev"),
])
def test_boost_is_the_release_that_is_there_or_the_default_or_the_newest(shell, tmp_path, offered, installed, chosen):
    shell("install_build_tools", offered=offered, installed=installed + " cmake")
    words = (tmp_path / "installs").read_text().split()
    assert [word for word in words if "boost" in word] == [chosen]
    assert "g++" in words and "cmake" not in words and "--no-remove" in words


def test_clang_is_the_newest_with_a_runtime(shell):
    offered = "clang-20 libclang-rt-9-dev libclang-rt-18-dev libclang-rt-19-dev-wasm32 libclang-rt-dev"
    assert shell("newest_clang", offered=offered).stdout == "18\n"


@pytest.mark.parametrize("tools, start, names", [
    (("dnf", "rpm"), "sudo dnf install", {"gcc-c++", "boost-devel", "elfutils-devel", "ccache"}),
    (("pacman",), "sudo pacman -S", {"gcc", "boost", "libelf", "ccache"}),
])
def test_without_apt_what_is_missing_is_listed_in_that_systems_words(shell, tools, start, names):
    listed = shell("install_build_tools", tools, installed="cmake").stderr.split(start)[1].split()
    assert names <= set(listed) and "cmake" not in listed
    assert not [name for name in listed if name.endswith("-dev")], "these have no row in other_names"


def test_an_unknown_system_gets_debians_names(shell):
    assert "libdw-dev" in shell("install_build_tools", ()).stderr
