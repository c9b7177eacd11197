"""`memprofd merge` on indexed profiles. Raw dumps are in test_raw.py."""

import gzip
import json
import resource
import shutil
import subprocess

import pytest

import harness

TINY = harness.fixture("tiny-llvm22-v4-full")
STORED = harness.FIXTURES / "merged"


def stacks_and_sizes(records):
    return {record["guid"]: ([(site["call_stack"], site["info"]["total_size"]) for site in record["alloc_sites"]],
                             [site["frames"] for site in record["call_sites"]]) for record in records}


def served(profile):
    done = harness.run("get", "/export/jsonl", profile)
    assert done.returncode == 0, done.stderr
    return stacks_and_sizes(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("version", range(5))
def test_a_conversion_serves_the_records_that_llvm_read(tmp_path, version):
    out = tmp_path / "out"
    assert harness.run("merge", TINY, "-o", out, "--memprof-version", version).returncode == 0
    assert harness.get("/summary", out)["format"]["version"] == version
    assert served(out) == stacks_and_sizes(harness.llvm_records(TINY))
    assert harness.run("check", out).returncode == 0


@pytest.mark.parametrize("version", range(5))
def test_the_output_of_the_first_release_still_opens(version):
    source = harness.fixture("yaml-data-access-v4" if version == 4 else "yaml-stacks-v3")
    assert served(STORED / f"0.1.0-v{version}.memprofdata") == stacks_and_sizes(harness.llvm_records(source))


def test_the_output_may_be_an_input_and_inputs_may_be_gzipped(tmp_path):
    total = shutil.copyfile(TINY, tmp_path / "total")
    (tmp_path / "more.gz").write_bytes(gzip.compress(TINY.read_bytes()))
    done = harness.run("merge", total, tmp_path / "more.gz", "-o", total)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert served(total) == {guid: (allocations * 2, calls) for guid, (allocations, calls)
                             in stacks_and_sizes(harness.llvm_records(TINY)).items()}


def test_the_output_may_be_a_pipe(tmp_path):
    piped = subprocess.run([harness.MEMPROFD, "merge", TINY, "-o", "/dev/stdout"], capture_output=True, check=True)
    assert harness.run("merge", TINY, "-o", tmp_path / "out").returncode == 0
    assert piped.stdout == (tmp_path / "out").read_bytes()


def test_standard_output_keeps_what_its_file_has(tmp_path):
    (tmp_path / "log").write_text("earlier")
    with open(tmp_path / "log", "ab") as log:
        subprocess.run([harness.MEMPROFD, "merge", TINY, "-o", "/dev/stdout"], stdout=log, check=True)
    harness.run("merge", TINY, "-o", tmp_path / "out", check=True)
    assert (tmp_path / "log").read_bytes() == b"earlier" + (tmp_path / "out").read_bytes()


def test_a_path_may_lead_through_a_descriptor_of_a_folder(tmp_path):
    script = '"$0" merge "$1" -o /dev/fd/3/1.memprofdata 3<"$2"'
    assert subprocess.check_output(["sh", "-c", script, harness.MEMPROFD, TINY, tmp_path]) == b""
    assert (tmp_path / "1.memprofdata").exists()


def test_losses_are_named_on_standard_error(tmp_path):
    inputs = map(harness.fixture, ["tiny-llvm16-v0-pgo", "yaml-data-access-v4"])
    done = harness.run("merge", *inputs, "-o", tmp_path / "out", "--memprof-version=3")
    assert done.returncode == 0
    for words in ("tiny-llvm16-v0-pgo.memprofdata: its PGO counters", "max_lifetime", "callee GUIDs", "data-access"):
        assert words in done.stderr


def test_a_full_disk_leaves_the_old_output(tmp_path):
    out = tmp_path / "out"
    out.write_text("old")
    done = harness.run("merge", TINY, "-o", out,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert done.returncode == 1 and f"cannot write {out}" in done.stderr
    assert out.read_text() == "old" and list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("bad", ["refused/pgo-llvm22.profdata", "refused/tiny.yaml", "refused/empty.memprofdata",
                                 "refused/tiny-llvm22.memprofraw", "missing", "indexed"])
def test_one_bad_input_fails_the_merge_in_one_line(tmp_path, bad):
    out = tmp_path / "out"
    out.write_text("old")
    done = harness.run("merge", TINY, harness.FIXTURES / bad, "-o", out)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and bad in done.stderr
    assert out.read_text() == "old"


@pytest.mark.parametrize("arguments", [[TINY], ["-o", "out"], [TINY, "-o", "out", "--memprof-version", "5"],
                                       [TINY, "-o", "out", "--schema", "all"]])
def test_wrong_usage(tmp_path, arguments):
    assert harness.run("merge", *arguments, cwd=tmp_path).returncode == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("own, other, flags, words", [
    ("tiny-llvm22-v4-full", "tiny-llvm22-v4", [], "total_access_count"),
    ("tiny-llvm22-v4-full", "tiny-llvm22-v4", ["--schema=full"], "total_access_count"),
    ("tiny-llvm22-v4-full", None, ["--memprof-version=0"], "access_histogram_size"),
    ("tiny-llvm16-v0-pgo", None, [], "PGO counters"),
    ("yaml-callees-v4", None, ["--memprof-version=3"], "callee GUIDs"),
    ("yaml-data-access-only-v4", None, ["--memprof-version=3"], "data-access")])
def test_an_input_that_is_replaced_loses_nothing(tmp_path, own, other, flags, words):
    only = shutil.copyfile(harness.fixture(own), tmp_path / "only")
    (tmp_path / "link").symlink_to(only)
    inputs = [harness.fixture(other)] * bool(other) + [tmp_path / "link"]
    for order in (inputs, inputs[::-1]):
        done = harness.run("merge", *order, "-o", only, *flags)
        assert done.returncode == 2 and words in done.stderr and "another path" in done.stderr
        assert only.read_bytes() == harness.fixture(own).read_bytes()
    assert harness.run("merge", *inputs, "-o", tmp_path / "other", *flags).returncode == 0


@pytest.mark.parametrize("own, other, flags", [("tiny-llvm22-v4-full", "tiny-llvm22-v4", ["--schema=hot-cold"]),
                                               ("tiny-llvm22-v4", "tiny-llvm22-v4-full", [])])
def test_only_its_own_unasked_losses_keep_an_input_from_being_replaced(tmp_path, own, other, flags):
    only = shutil.copyfile(harness.fixture(own), tmp_path / "only")
    assert harness.run("merge", only, harness.fixture(other), "-o", only, *flags).returncode == 0
    assert len(harness.get("/summary", only)["format"]["schema"]) == 4


@pytest.mark.parametrize("measured", [TINY, harness.fixture("yaml-schema-no-density-v3")])
def test_made_up_counters_are_not_added_to_measured_ones(tmp_path, measured):
    made_up = tmp_path / "hints"
    harness.run("merge", TINY, "--for-compiler", "-o", made_up, check=True)
    for inputs in ([made_up, measured], [measured, made_up]):
        done = harness.run("merge", *inputs, "-o", tmp_path / "out")
        assert done.returncode == 1 and "made up" in done.stderr and not (tmp_path / "out").exists()
    assert harness.run("merge", made_up, made_up, "-o", tmp_path / "out").returncode == 0
