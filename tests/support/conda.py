"""Programs that Debian lacks or has too old, from conda-forge."""

import shutil
import subprocess

import pytest

import harness


def prefix(package, version):
    """Where it is installed. Skips the test on a machine without micromamba."""
    path = harness.WORK / f"{package}-{version}"
    if not (path / "bin" / package).exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"needs micromamba to install {package} {version} from conda-forge")
        subprocess.run(["micromamba", "create", "-qy", "-p", path, "-c", "conda-forge", f"{package}={version}"],
                       check=True)
    return path
