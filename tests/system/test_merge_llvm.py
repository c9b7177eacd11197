"""`memprofd merge` against LLVM: its reader, its llvm-profdata and its compilers."""

import os
import re
from pathlib import Path

import pytest

import harness
import toolchain

# MERGE_CORPUS names another directory of profiles with their .expected.jsonl.gz.
PROFILES = sorted(Path(os.environ.get("MERGE_CORPUS", harness.FIXTURES / "indexed")).glob("*.memprofdata"))
SEVERAL_DUMPS = harness.FIXTURES / "sources" / "several_dumps.cpp"
TINY_ARGUMENTS = (0, 10)


def merge(output, *arguments):
    done = harness.run("merge", *arguments, "-o", output, timeout=300)
    assert done.returncode == 0, done.stderr
    return output


def held_by(version, records):
    """The stored part of the oracle's records, less what the version cannot hold."""
    def info(site):
        return {name: value for name, value in site["info"].items() if version > 0 or name != "access_histogram_size"}

    return [(record["guid"], [(site["call_stack"], info(site)) for site in record["alloc_sites"]],
             [(site["frames"], site["callee_guids"] if version == 4 else []) for site in record["call_sites"]])
            for record in records]


@pytest.mark.parametrize("profile", PROFILES, ids=lambda path: path.stem)
def test_llvm_reads_every_conversion_back(profile, tmp_path):
    expected = harness.llvm_records(profile)
    for version, release in [(0, 19), (1, 19), (2, 19), (2, 22), (3, 19), (3, 22), (4, 22)]:
        ours = merge(tmp_path / "out", profile, "--memprof-version", version)
        assert held_by(version, toolchain.llvm_records(ours, release)) == held_by(version, expected), (version, release)
        if version == 3 and re.search("-v3(-|$)", profile.stem):
            assert ours.stat().st_size <= profile.stat().st_size


def assert_same_as_llvm(binary, raw, clang, directory):
    flags = ["--memprof-version=3", "--memprof-full-schema"] if clang > 16 else []
    theirs = toolchain.merge([raw], binary, directory / "theirs", clang, flags)
    ours = merge(directory / "ours", raw, "--binary", binary)
    expected, actual = (held_by(3, toolchain.llvm_records(path, max(clang, 19))) for path in (theirs, ours))
    assert expected and actual == expected
    if clang == 22:
        assert ours.stat().st_size <= theirs.stat().st_size

    shown = toolchain.call(f"llvm-profdata-{clang}", "show", "--memory", raw, f"--profiled-binary={binary}")
    figures = dict(re.findall(r"^    (\w+): (\d+)$", shown.partition("  Segments:")[0], re.MULTILINE))
    summary = harness.get("/summary", raw, "--binary", binary)
    assert {name: int(value) for name, value in figures.items()} == {
        "Version": summary["raw"]["version"], "NumSegments": summary["raw"]["segments"],
        "NumMibInfo": summary["alloc_sites"], "NumAllocFunctions": summary["alloc_functions"],
        "NumStackOffsets": summary["observations"]}
    if clang == 22:
        stored = summary["stored"]
        assert re.findall(r"^# +(?:Total|Maximum) .*: (\d+)$", shown, re.MULTILINE) == [
            str(stored[name]) for name in
            ("contexts", "cold_contexts", "hot_contexts", "max_cold_size", "max_warm_size", "max_hot_size")]


HISTOGRAMS = ("-mllvm", "-memprof-histogram", "-mllvm", "-memprof-use-callbacks")


@pytest.mark.parametrize("clang, flags", [
    (16, ()), (19, ()), (22, ()), (19, HISTOGRAMS), (22, HISTOGRAMS), (22, ("-no-pie",)), (22, ("-fuse-ld=lld",)),
    (22, ("-fuse-ld=lld", "-no-pie"))], ids=str)
def test_a_small_program_gives_llvms_records(clang, flags, tmp_path):
    recording = toolchain.record([toolchain.TINY], clang, flags, arguments=TINY_ARGUMENTS)
    assert_same_as_llvm(recording.binary, recording.raw, clang, tmp_path)


@pytest.mark.parametrize("clang", [16, 19, 22])
def test_a_real_program_gives_llvms_records(clang, tmp_path):
    recording = toolchain.record_googletest(clang)
    assert_same_as_llvm(recording.binary, recording.raw, clang, tmp_path)


@pytest.mark.parametrize("clang", [19, 22])
def test_several_dumps_fold_as_in_llvm(clang, tmp_path):
    recording = toolchain.record([SEVERAL_DUMPS], clang)
    assert harness.get("/summary", recording.raw, "--binary", recording.binary)["raw"]["dumps"] == 3
    assert_same_as_llvm(recording.binary, recording.raw, clang, tmp_path)


@pytest.mark.parametrize("flags", [("-pie",), ("-pie", "-fuse-ld=lld-22")], ids=str)
def test_clang_16_works_with_pie_though_its_llvm_profdata_does_not(flags, tmp_path):
    fixed = toolchain.record([toolchain.TINY], 16, arguments=TINY_ARGUMENTS)
    movable = tmp_path / "program"
    toolchain.call("clang++-16", *toolchain.MEMPROF_FLAGS, fixed.binary.with_name("tiny.o"), *flags, "-o", movable)
    raw = toolchain.run_instrumented(movable, tmp_path / "raw", TINY_ARGUMENTS)

    def stacks(profile):
        return {record["guid"]: sorted(str(site["call_stack"]) for site in record["alloc_sites"])
                for record in toolchain.llvm_records(profile, 19)}

    assert stacks(merge(tmp_path / "ours", raw, "--binary", movable)) == stacks(fixed.profile)


def test_frames_of_a_library_are_kept_when_it_is_given_too(tmp_path):
    (tmp_path / "grow.c").write_text("#include <stdlib.h>\nvoid* grow(void) {\n  return malloc(70);\n}\n")
    (tmp_path / "main.c").write_text("void* grow(void);\nint main(void) {\n\n  return !grow();\n}\n")
    library, program = tmp_path / "libgrow.so", tmp_path / "program"
    toolchain.install(22)
    clang = ["clang-22", *toolchain.MEMPROF_FLAGS, *toolchain.DEBUG_FLAGS, "-Wl,--build-id"]
    toolchain.call(*clang, "-shared", "-fPIC", tmp_path / "grow.c", "-o", library)
    toolchain.call(*clang, tmp_path / "main.c", library, "-o", program)
    raw = toolchain.run_instrumented(program, tmp_path / "raw")
    for alone in (program, library):
        assert_same_as_llvm(alone, raw, 22, tmp_path)
    both = toolchain.llvm_records(merge(tmp_path / "both", raw, "--binary", program, "--binary", library))
    assert [([frame["line_offset"] for frame in site["call_stack"]], site["info"]["total_size"])
            for record in both for site in record["alloc_sites"]] == [([1, 2], 70)]


@pytest.mark.parametrize("debug", [("-gmlt",), ("-gmlt", "-fdebug-info-for-profiling")], ids=str)
def test_a_build_that_loses_functions_is_the_only_one_with_a_warning(debug, tmp_path):
    recording = toolchain.record([toolchain.TINY], debug=debug, arguments=TINY_ARGUMENTS)
    warnings = harness.run("merge", recording.raw, "--binary", recording.binary, "-o", tmp_path / "out").stderr
    # Every raw dump gets the one about large blocks.
    assert "-fdebug-info-for-profiling" in warnings if len(debug) == 1 else warnings.count("\n") == 1


def test_two_runs_keep_what_llvm_keeps_with_a_thread_for_each(tmp_path):
    binary = toolchain.build([toolchain.TINY])
    raws = [toolchain.run_instrumented(binary, tmp_path / f"raw{rounds}", (0, rounds)) for rounds in (3, 7)]
    theirs = toolchain.merge(raws, binary, tmp_path / "theirs")
    ours = merge(tmp_path / "ours", *raws, "--binary", binary, "--schema", "hot-cold")

    def unordered(profile):
        return [(guid, sorted(map(str, allocations)), set(map(str, calls)))
                for guid, allocations, calls in held_by(3, toolchain.llvm_records(profile))]

    assert unordered(ours) == unordered(theirs)


@pytest.mark.parametrize("clang, versions", [(16, [0]), (19, [0, 1, 2, 3]), (22, [2, 3, 4])])
def test_the_compiler_gives_the_same_hints(clang, versions, tmp_path):
    # The program lingers for a second, which makes its untouched buffer cold under these thresholds.
    recording = toolchain.record([toolchain.TINY], clang, arguments=(1, 10))
    thresholds = ["-memprof-min-lifetime-cold-threshold=1"] if clang == 16 else [
        "-memprof-ave-lifetime-cold-threshold=1", "-memprof-lifetime-access-density-cold-threshold=10"]

    def compiled_with(profile):
        use = "-fprofile-use" if clang == 16 else "-fmemory-profile-use"
        return toolchain.call(f"clang++-{clang}", "-O2", *toolchain.DEBUG_FLAGS, f"{use}={profile}", "-S",
                              "-emit-llvm", *(word for flag in thresholds for word in ("-mllvm", flag)), "-o", "-",
                              toolchain.TINY)

    expected = compiled_with(recording.profile)
    assert '"cold"' in expected and '"notcold"' in expected
    for version in versions:
        ours = merge(tmp_path / "ours", recording.raw, "--binary", recording.binary, "--memprof-version", version)
        assert compiled_with(ours) == expected, version
