"""Programs and libraries that Debian lacks or has too old, from conda-forge. Without micromamba, a test is skipped."""

import shutil
import subprocess

import pytest

import harness


def micromamba(command, path, *packages):
    if not shutil.which("micromamba"):
        pytest.skip(f"needs micromamba to install {' '.join(packages)} from conda-forge")
    subprocess.run(["micromamba", command, "-qy", "-p", path, "-c", "conda-forge", *packages], check=True)


def prefix(package, version):
    """Where that release of a program is installed."""
    path = harness.WORK / f"{package}-{version}"
    if not (path / "bin" / package).exists():
        micromamba("create", path, f"{package}={version}")
    return path


def newest(*packages):
    """Where the newest releases that go together are installed."""
    path = harness.WORK / "newest"
    micromamba("update" if path.exists() else "create", path, *packages)
    return path
