"""Where a source file's MD5 comes from: clang's DWARF 5, or the file itself when a symbols file is written."""

import hashlib
import os

import pytest

import harness
import toolchain

PROGRAM = "int* volatile kept;\nint main() {\n  kept = new int[1000];\n}\n"


def recorded(tmp_path, text, *flags):
    source, binary = tmp_path / "main.cpp", tmp_path / "main"
    source.write_text(text)
    toolchain.install(22)
    toolchain.call("clang++-22", *harness.run("flags", "record").stdout.split(), *flags, source, "-o", binary)
    assert harness.run("record", "-o", tmp_path / "p.memprofdata", "--", binary).returncode == 0
    return source, binary, tmp_path / "p.memprofdata"


def checksum(profile, *arguments):
    return harness.get("/source?file=main.cpp", profile, *arguments)["file_md5"]


@pytest.mark.parametrize("flags", [[], ["-gdwarf64"], ["-gsplit-dwarf"], ["-gz"]])
def test_from_dwarf(tmp_path, flags):
    source, binary, profile = recorded(tmp_path, PROGRAM, *flags)
    source.unlink()
    (tmp_path / "p.symbols.json").unlink()
    assert checksum(profile, "--binary", binary) == hashlib.md5(PROGRAM.encode()).hexdigest()


def test_of_a_program_that_uses_the_standard_library(tmp_path):
    text = "#include <string>\nint main() {\n  delete new std::string(1000, 'x');\n}\n"
    assert checksum(recorded(tmp_path, text)[2]) == hashlib.md5(text.encode()).hexdigest()


def test_from_the_file_only_if_it_was_compiled(tmp_path):
    source, binary, profile = recorded(tmp_path, PROGRAM, "-gdwarf-4")
    assert checksum(profile) == hashlib.md5(PROGRAM.encode()).hexdigest()
    built = binary.stat().st_mtime
    for text, modified in [(PROGRAM.replace("1000", "2000"), built + 10), ("\n" + PROGRAM, built - 10)]:
        source.write_text(text)
        os.utime(source, (modified, modified))
        (tmp_path / "p.symbols.json").unlink()
        assert harness.run("symbols", profile, "--binary", binary).returncode == 0
        assert checksum(profile) is None
