"""Names, files and lines from real clang builds, compared with llvm-symbolizer's for the addresses in the raw dump."""

import collections
import hashlib
import json
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

import harness
import toolchain
from harness import Daemon, get, run
from toolchain import call

SOURCES = sorted((harness.FIXTURES / "sources" / "names").iterdir())
PROFILING = "-fdebug-info-for-profiling"
LLD = "-fuse-ld=lld-22"
HARD_NAMES = {"only_inlined", "in_every_unit", "static_c", "plain_c", "twin", "Declared::Declared",
              "Declared::~Declared", "outer::(anonymous namespace)::hidden", "outer::Box::operator<<",
              "outer::Box::fill", "suffixed.part.1.llvm.2", "main::$_0::operator()", "__cxx_global_var_init"}
VARIANTS = {
    "dwarf-5": {},
    "dwarf-4": {"debug": ["-gdwarf-4"]},
    "no-columns": {"debug": ["-g", "-gno-column-info"]},
    "zlib": {"debug": ["-g", "-gz=zlib"]},
    "zstd": {"debug": ["-g", "-gz=zstd"]},
    "gmlt": {"debug": ["-gmlt", PROFILING]},
    "split-5": {"debug": ["-g", "-gsplit-dwarf"]},
    "split-4": {"debug": ["-gdwarf-4", "-gsplit-dwarf"]},
    "split-inlining": {"debug": ["-g", "-gsplit-dwarf", "-fsplit-dwarf-inlining"]},
    "type-units": {"debug": ["-g", "-gsplit-dwarf", "-fdebug-types-section"]},
    "no-pie": {"flags": ["-no-pie"]},
    "unoptimized": {"flags": ["-O0"]},
    "unique-names": {"flags": ["-funique-internal-linkage-names"]},
    "lld-gc": {"flags": [LLD, "-ffunction-sections", "-Wl,--gc-sections"]},
    "lld-folding": {"flags": [LLD, "-ffunction-sections", "-Wl,--icf=all"]},
    "lto": {"flags": [LLD, "-O2", "-flto"]},
    "thin-lto": {"flags": [LLD, "-O2", "-flto=thin"]},
    "clang-19": {"clang": 19},
}


def guid_of(symbol):
    for suffix in "llvm", "part":
        symbol = re.sub(rf"\.{suffix}\.[^.]*$", "", symbol)
    return f"0x{hashlib.md5(symbol.encode()).digest()[7::-1].hex()}"


def addresses_in(raw):
    """Those of the main program, without its load bias."""
    data = raw.read_bytes()
    segments, _, stacks = struct.unpack_from("<3Q", data, 24)
    start, end, bias = struct.unpack_from("<3Q", data, segments + 8)
    if data[8] < 3:  # Those versions have a file offset there, and their programs are not position-independent.
        bias = 0
    addresses, at = set(), stacks + 8
    for _ in range(struct.unpack_from("<Q", data, stacks)[0]):
        _, depth = struct.unpack_from("<2Q", data, at)
        addresses.update(struct.unpack_from(f"<{depth}Q", data, at + 16))
        at += 16 + 8 * depth
    return [address - bias for address in addresses if start < address <= end]


def llvm_places(recording, scratch):
    """What llvm-symbolizer says about each frame, by (GUID, line offset, column)."""
    # With a symbol table it names the outermost frame from that, and not from DWARF as llvm-profdata does.
    bare = scratch / "without-symbol-table"
    call("llvm-objcopy-22", "--strip-all", "--keep-section=.debug*", "--wildcard", recording.binary, bare)
    output = call("llvm-symbolizer-22", f"--obj={bare}", "--no-demangle", "--no-debuginfod", "--output-style=JSON",
                  input="\n".join(map(hex, addresses_in(recording.raw))))
    places = collections.defaultdict(list)
    for line in output.splitlines():
        for place in json.loads(line)["Symbol"]:
            offset = (place["Line"] - place["StartLine"]) % 2**32
            places[guid_of(place["FunctionName"]), offset, place["Column"]].append(place)
    return places


def export(profile, *flags):
    done = run("get", "/export/jsonl", profile, *flags)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def check_against_llvm(recording, scratch, *flags):
    """Compares every record and distinct frame, and returns the records by symbol."""
    flags = flags or ("--binary", recording.binary)
    places = llvm_places(recording, scratch)
    records = {record["guid"]: record for record in export(recording.profile, *flags)}
    stacks = [site.get("call_stack") or site["frames"]
              for record in records.values() for site in record["alloc_sites"] + record["call_sites"]]
    frames = {(frame["guid"], frame["line_offset"], frame["column"]): frame for stack in stacks for frame in stack}
    assert len(frames) > 30
    for key, frame in frames.items():
        record = records[frame["guid"]]
        assert places[key] and frame["name"] == record["name"] and not frame["name"].startswith("_Z"), frame
        for place in places[key]:
            assert record["symbol"] == place["FunctionName"]
            start = {"file": os.path.normpath(place["StartFileName"]), "line": place["StartLine"]}
            if record.get("definitions"):
                assert start in record["definitions"] and (frame["file"], frame["line"]) == (None, None)
                continue
            assert frame["line"] == (place["Line"] or None), frame
            if place["StartLine"]:
                own_file = os.path.normpath(place["FileName"]) if place["Line"] else start["file"]
                assert (record["file"], record["line"], frame["file"]) == (*start.values(), own_file)
            elif place["Line"]:
                assert frame["file"] in (None, os.path.normpath(place["FileName"]))
    symbols = get("/summary", recording.profile, *flags)["symbols"]
    assert (symbols["fit"], symbols["resolved"], symbols["functions"]) == ("ok", len(records), len(records))
    return {record["symbol"]: record for record in records.values()}


@pytest.mark.parametrize("clang", [16, 19, 22])
def test_googletest_resolves_fully_and_equals_llvm_symbolizer(clang, tmp_path):
    records = check_against_llvm(toolchain.record_googletest(clang), tmp_path)
    assert len(records) > 200
    assert not [symbol for symbol, record in records.items() if record.get("definitions")]
    names = call("c++filt", "--no-verbose", input="\n".join(records)).splitlines()
    for (symbol, record), name in zip(records.items(), names, strict=True):
        assert name in (record["name"], symbol)


def test_a_symbols_file_answers_as_its_binary_does(tmp_path):
    binary, _, profile = toolchain.record_googletest()
    symbols = tmp_path / "names.json"
    assert run("symbols", profile, "--binary", binary, "-o", symbols).returncode == 0
    assert symbols.stat().st_size < binary.stat().st_size / 5
    targets = ["/summary", "/symbols", "/records?limit=10000", "/records?q=test", "/top?by=line", "/top?by=file",
               "/flame", "/function/testing::UnitTest::Run", "/record/push_back",
               "/export/jsonl", "/export/folded", "/export/pprof"]
    with Daemon(profile, "--binary", binary) as direct, Daemon(profile, "--symbols", symbols) as stored:
        for target in targets:
            assert direct.fetch(target).body == stored.fetch(target).body, target
        # Only the symbols file has the checksum, which clang leaves out for this unit.
        source = direct.get("/source?file=gtest.cc")
        with open(source["file"], "rb") as text:
            assert stored.get("/source?file=gtest.cc") == {**source, "file_md5": hashlib.md5(text.read()).hexdigest()}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_of_build_equals_llvm_symbolizer(variant, tmp_path):
    recording = toolchain.record(SOURCES, **VARIANTS[variant])
    records = check_against_llvm(recording, tmp_path)
    if variant != "lld-folding":  # Which functions are left after that is up to the linker.
        assert {record["short_name"] for record in records.values()} >= HARD_NAMES
        ambiguous = [symbol for symbol, record in records.items() if record.get("definitions")]
        assert ambiguous == ([] if variant == "unique-names" else ["_ZL4twinv"])

    # From the raw dump, memprofd computes the frames itself.
    def frames(profile):
        return sorted(json.dumps(site["call_stack"]) for record in export(profile, "--binary", recording.binary)
                      for site in record["alloc_sites"])

    assert frames(recording.raw) == frames(recording.profile)


@pytest.mark.parametrize("way", ["build-id", "debuglink", "named"])
def test_a_separate_debug_file(way, tmp_path):
    recording = toolchain.record(SOURCES)
    build_id = re.search(r"Build ID: (\w+)", call("readelf", "-n", recording.binary)).group(1)
    debug = tmp_path / (f".build-id/{build_id[:2]}/{build_id[2:]}.debug" if way == "build-id" else "bin/.debug/p.dbg")
    debug.parent.mkdir(parents=True)
    stripped = debug.parents[1] / "stripped"
    call("objcopy", "--only-keep-debug", "--compress-debug-sections", recording.binary, debug)
    link = [f"--add-gnu-debuglink={debug}"] if way == "debuglink" else []
    call("objcopy", "--strip-all", *link, recording.binary, stripped)
    check_against_llvm(recording, tmp_path, "--binary", debug if way == "named" else stripped, "--debug-dir", tmp_path)


@pytest.mark.parametrize("variant", ["split-4", "split-5", "type-units"])
def test_a_dwp_file_stands_in_for_the_dwo_files(variant, tmp_path):
    # With a relative directory in the DWARF, a copy of the program cannot find the .dwo files.
    recording = toolchain.record(SOURCES, flags=["-fdebug-compilation-dir=."], **VARIANTS[variant])
    copy = Path(shutil.copy(recording.binary, tmp_path))
    assert ".dwo files" in run("get", "/summary", recording.profile, "--binary", copy).stderr
    call("llvm-dwp-22", "-e", recording.binary, "-o", f"{copy}.dwp", cwd=recording.binary.parent)
    for profile in recording.profile, recording.raw:
        assert export(profile, "--binary", copy) == export(profile, "--binary", recording.binary)


def rebuilt(directory, old, new):
    sources = [Path(shutil.copy(source, directory)) for source in SOURCES]
    (directory / "names.cpp").write_text((directory / "names.cpp").read_text().replace(old, new))
    return toolchain.build(sources)


def test_a_line_inserted_in_a_function_is_stale_and_names_it(tmp_path):
    profile = toolchain.record(SOURCES).profile
    binary = rebuilt(tmp_path, "// A test inserts a line here.", "\n")
    with Daemon(profile, "--binary", binary) as daemon:
        assert daemon.get("/summary")["symbols"]["fit"] == "stale"
        drifted = {row["name"]: row for row in daemon.get("/symbols")["drifted"]}
        assert re.search(r"stale.*edited", daemon.log())
    assert [position["line_offset"] for position in drifted["edited()"]["positions"]] == [3]
    assert drifted["edited()"]["totals"]["total_size"] >= 1
    # A global initializer counts its lines from the top of the file, so it has moved as well.
    assert set(drifted) == {"edited()", "__cxx_global_var_init"}


def test_moving_whole_functions_is_still_ok(tmp_path):
    binary = rebuilt(tmp_path, "\nint main() {", "\n\n\nint main() {")
    assert get("/summary", toolchain.record(SOURCES).profile, "--binary", binary)["symbols"]["fit"] == "ok"


def test_a_renamed_function_is_partial(tmp_path):
    report = get("/symbols", toolchain.record(SOURCES).profile, "--binary", rebuilt(tmp_path, "edited", "edit_2"))
    assert report["fit"] == "partial"
    assert [(row["guid"], row["totals"]["total_size"]) for row in report["unresolved"]] == [(guid_of("_Z6editedv"), 7)]


def test_an_unrelated_binary_is_a_mismatch():
    small, large = toolchain.record(SOURCES), toolchain.record_googletest()
    pairs = (small.profile, large.binary), (large.profile, small.binary), (harness.EXAMPLE, large.binary)
    for profile, binary in pairs:
        assert get("/summary", profile, "--binary", binary)["symbols"]["fit"] == "mismatch"


def test_without_dwarf_the_symbol_table_gives_names(tmp_path):
    binary, _, profile = toolchain.record_googletest()
    call("objcopy", "--strip-debug", binary, tmp_path / "program")
    done = run("get", "/record/testing::UnitTest::Run", profile, "--binary", tmp_path / "program")
    assert json.loads(done.stdout)["line"] is None
    assert "symbol table" in done.stderr and "fit is partial" in done.stderr


def test_gmlt_without_its_companion_flag_is_pointed_out():
    binary, _, profile = toolchain.record(SOURCES, debug=["-gmlt"])
    assert PROFILING in run("get", "/summary", profile, "--binary", binary).stderr
