"""The section that a recording has after LLVM's bytes: damage, later versions, and `merge`."""

import shutil
import struct

import pytest

import harness

MAGIC = b"MPROFREC"


@pytest.fixture
def recorded(recorder):
    recorder.record(recorder.build("NAMED void Work() { sink = malloc(5000); } int main() { Work(); }"))
    return recorder.profile


@pytest.mark.parametrize("damage", ["magic", "body", "cut", "cut in the magic", "version"])
def test_llvms_part_is_served_without_a_section_that_cannot_be_read(recorded, damage):
    data = bytearray(recorded.read_bytes())
    start = data.index(MAGIC)
    if damage.startswith("cut"):
        del data[start + 3 if "magic" in damage else -1:]
    elif damage == "version":
        struct.pack_into("<Q", data, start + len(MAGIC), 2)
    else:
        data[start if damage == "magic" else -20] ^= 1
    recorded.write_bytes(data)
    summary = harness.get("/summary", recorded)
    warning, = summary["warnings"]
    assert (summary["totals"]["total_size"], summary["totals"]["peak_size"], summary["recording"]) == (5000, None, None)
    assert "recording section" in warning and "offset" in warning and ("newer" in warning) == (damage == "version")
    assert harness.run("check", recorded).returncode == 1
    (recorded.parent / "budgets.toml").write_text("[[budget]]\nmax = '1GiB'\n")
    assert harness.run("budget", recorded.parent / "budgets.toml", recorded).returncode == 1
    assert "another path" in harness.run("merge", recorded, "-o", recorded).stderr and recorded.read_bytes() == data


def test_other_bytes_after_a_profile_are_no_section(recorded):
    data = recorded.read_bytes()
    recorded.write_bytes(data[:data.index(MAGIC)] + bytes(100))
    assert "warnings" not in harness.get("/summary", recorded) and harness.run("check", recorded).returncode == 0


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_conversion_keeps_it(recorded, version):
    converted = recorded.with_name("converted.memprofdata")
    assert harness.run("merge", recorded, "--memprof-version", version, "-o", converted).returncode == 0
    before, after = (harness.get("/summary", path) for path in (recorded, converted))
    assert after["totals"]["peak_size"] == 5000
    assert (after["totals"], after["recording"]) == (before["totals"], before["recording"])


@pytest.mark.parametrize("more", [[harness.fixture("tiny-llvm22-v4-full")], ["--memprof-version", 0]])
def test_a_merge_that_cannot_keep_it_says_so_and_spares_the_only_copy(recorded, more):
    merged = recorded.with_name("merged.memprofdata")
    done = harness.run("merge", recorded, *more, "-o", merged)
    assert "the peak, the live bytes and the timeline are left out" in done.stderr
    assert harness.get("/summary", merged)["totals"]["peak_size"] is None
    only = shutil.copy(recorded, merged)
    assert harness.run("merge", only, *more, "-o", only).returncode == 2
    assert merged.read_bytes() == recorded.read_bytes()


def test_a_profile_from_llvm_says_what_measures_the_peak():
    done = harness.run("get", "/top?sort=peak_size", harness.fixture("tiny-llvm22-v4-full"))
    assert done.returncode != 0 and "'memprofd record' measures it" in done.stderr
