"""The real LLVM toolchains, for tests/system: instrumented programs, their profiles, and the oracle."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import harness

TINY = harness.FIXTURES / "sources" / "tiny.cpp"
DEBUG_FLAGS = ("-g", "-fdebug-info-for-profiling")
MEMPROF_FLAGS = ("-fmemory-profile", "-O1", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer",
                 "-fno-optimize-sibling-calls", "-pthread")


class Recording(NamedTuple):
    binary: Path
    raw: Path
    profile: Path


def call(*command, **options):
    """The output of a command that has to succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, f"{command[0]}: {done.stderr}"
    return done.stdout


@functools.cache
def newest_clang():
    """The newest release that this system offers. The tests outside tests/system take it, so they run on any system."""
    return int(call("bash", "-c", "source scripts/lib/packages.sh && newest_clang", cwd=harness.ROOT))


@functools.cache
def install(clang, flags=()):
    linker = ["lld-22"] if clang == 22 or any("=lld" in str(flag) for flag in flags) else []
    harness.install(f"clang-{clang}", f"libclang-rt-{clang}-dev", f"llvm-{clang}", *linker, "binutils")


@contextmanager
def locked(directory):
    """Creates a directory, and keeps other test runs out of it meanwhile."""
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield directory


def kept_directory(name, inputs, files=()):
    """A directory under WORK that is the same for the same inputs and the same contents of `files`."""
    digest = hashlib.sha256(repr([str(word) for word in inputs]).encode())
    for file in files:
        digest.update(Path(file).name.encode() + Path(file).read_bytes())
    return harness.WORK / f"{name}-{digest.hexdigest()[:12]}"


@functools.cache
def oracle():
    """The directory of llvm-dump-19, llvm-dump-22, llvm-bench-22, make-large-22 and write-yaml-22."""
    sources = harness.ROOT / "tests" / "oracle"
    with locked(kept_directory("oracle", [], sorted(sources.iterdir()))) as directory:
        if not (directory / "write-yaml-22").exists():
            call(sources / "build", directory)
        harness.install("libllvm19", "libllvm22")
    return directory


def llvm_records(profile, release=22):
    """The records of an indexed profile as LLVM reads them. Release 19 takes V0 to V3, and 22 takes V2 to V4."""
    return [json.loads(line) for line in call(oracle() / f"llvm-dump-{release}", profile).splitlines()]


def build(sources, clang=22, flags=(), debug=DEBUG_FLAGS):
    """An instrumented program, kept between runs. It is compiled from copies of the sources that lie beside it."""
    install(clang, tuple(flags))
    # llvm-profdata 16 refuses position-independent executables.
    flags = [*MEMPROF_FLAGS, "-Wl,--build-id", *(["-no-pie"] if clang <= 16 else []), *debug, *flags]
    with locked(kept_directory("program", [clang, *flags], sources)) as directory:
        if not (directory / "program").exists():
            objects = []
            for source in [Path(shutil.copy(source, directory)) for source in sources]:
                if source.suffix != ".h":
                    objects.append(f"{source.stem}.o")
                    compiler = f"clang-{clang}" if source.suffix == ".c" else f"clang++-{clang}"
                    call(compiler, *flags, "-c", source.name, "-o", objects[-1], cwd=directory)
            call(f"clang++-{clang}", *flags, *objects, "-o", "program", cwd=directory)
    return directory / "program"


def run_instrumented(binary, raw, arguments=(), options=""):
    """Runs a program and leaves its dump at `raw`. `options` are further MEMPROF_OPTIONS."""
    environment = {**os.environ, "MEMPROF_OPTIONS": f"log_path='{raw}':{options}"}
    command = [binary, *map(str, arguments)]
    process = subprocess.Popen(command, env=environment, cwd=raw.parent, stdout=subprocess.DEVNULL)
    assert process.wait() == 0
    return Path(f"{raw}.{process.pid}").replace(raw)


def merge(raws, binary, profile, clang=22, flags=()):
    """llvm-profdata's indexed profile. With fewer threads than inputs, release 22 would drop some."""
    call(f"llvm-profdata-{clang}", "merge", f"--num-threads={len(raws)}", *raws, f"--profiled-binary={binary}",
         *flags, "-o", profile, cwd=Path(binary).parent)
    return profile


def record(sources, clang=22, flags=(), debug=DEBUG_FLAGS, arguments=(), options="", merge_flags=()):
    """Builds a program, runs it and indexes its dump. The files are kept between runs, so change only copies."""
    binary = build(sources, clang, flags, debug)
    with locked(kept_directory("run", [binary, options, arguments, merge_flags])) as directory:
        recording = Recording(binary, directory / "app.memprofraw", directory / "app.memprofdata")
        if not recording.profile.exists() or recording.profile.stat().st_mtime < binary.stat().st_mtime:
            run_instrumented(binary, recording.raw, arguments, options)
            merge([recording.raw], binary, directory / "partial", clang, merge_flags).replace(recording.profile)
    return recording


def record_googletest(clang=22):
    """A real program: GoogleTest running four of its samples. Its first build takes about half a minute."""
    harness.install("googletest")
    root = Path("/usr/src/googletest/googletest")
    samples = ["sample1.h", "sample1.cc", "sample1_unittest.cc", "sample2.h", "sample2.cc", "sample2_unittest.cc",
               "sample3-inl.h", "sample3_unittest.cc", "prime_tables.h", "sample6_unittest.cc"]
    sources = [root / "src" / "gtest-all.cc", root / "src" / "gtest_main.cc", *(root / "samples" / s for s in samples)]
    return record(sources, clang, flags=[f"-I{root}", f"-I{root}/include"], options="fast_unwind_on_malloc=0")


def large_profile(contexts, version=4):
    """A profile from LLVM's writer over a random call graph of functions named fn_0 and so on; kept between runs."""
    with locked(harness.WORK / "large") as directory:
        profile = directory / f"{contexts}-v{version}.memprofdata"
        if not profile.exists():
            call(oracle() / "make-large-22", "--contexts", contexts, "--seed", 1, "--version", version,
                 directory / "partial")
            (directory / "partial").replace(profile)
    return profile
