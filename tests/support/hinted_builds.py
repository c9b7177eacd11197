"""Builds programs with a profile under clang 22, and finds out, without memprofd, what they really hint."""

import json
import os
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import harness
import real_programs
import toolchain
from profiles import guid_of, hexed
from toolchain import call, kept_directory, locked

CLANG = "clang++-22"
SOURCES = harness.FIXTURES / "sources" / "hints"
HINTS = {-1: "none", 1: "cold", 128: "notcold", 222: "ambiguous", 254: "hot"}


class Program(NamedTuple):
    sources: list
    flags: tuple
    cold_lifetime: float
    cold_density: float
    arguments: tuple = ()

    @property
    def thresholds(self):
        return f"--cold-lifetime={self.cold_lifetime}", f"--cold-density={self.cold_density}"


def yaml_cpp_sources():
    with locked(harness.WORK / "yaml-cpp") as directory:
        unpacked = next(directory.glob("*/src"), None)
        return unpacked.parent if unpacked else real_programs.unpack_source("yaml-cpp", directory)


def program(name):
    if name == "tricky":
        return Program(sorted((SOURCES / "tricky").glob("*.cpp")), ("-O2", "-std=c++17"), 2, 0.05)
    if name == "example":
        return Program(sorted(harness.EXAMPLE.parent.glob("*.cpp")), ("-O2", "-std=c++20"), 5, 0.5, (1000, 2000, 0, 6))
    if name == "interleaved":
        return Program([harness.ROOT / "docs" / "interleaved.cpp"], ("-O2", "-std=c++20"), 0.1, 2)
    root = yaml_cpp_sources()
    library, options = sorted((root / "src").glob("*.cpp")), ("-O2", "-std=c++17", f"-I{root}/include")
    if name == "yaml-cpp service":
        return Program([SOURCES / "yaml_service.cpp", *library], (*options, "-fnew-infallible"), 0.2, 2, (3000, 300))
    return Program([SOURCES / "yaml_workload.cpp", *library], options, 5, 5)


def flags(*step):
    done = harness.run("flags", *step)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def build(sources, compile_flags, link_flags, inputs=()):
    """A program with its `build.log` beside it, kept while the flags and the files are the same."""
    toolchain.install(22)

    def step(*words):
        return call("bash", "-c", '"$@" 2>&1', "-", CLANG, *words, cwd=directory)

    with locked(kept_directory("hinted", [*compile_flags, *link_flags], [*sources, *inputs])) as directory:
        if not (directory / "build.log").exists():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                logs = list(pool.map(lambda source: step(*compile_flags, "-c", source), sources))
            logs.append(step(*(f"{source.stem}.o" for source in sources), *link_flags, "-o", "program"))
            (directory / "build.log").write_text("".join(logs))
    return directory / "program"


def record(subject, record_flags):
    """The instrumented program and its dump."""
    binary = build(subject.sources, [*subject.flags, *record_flags], record_flags)
    raw = binary.with_name("program.memprofraw")
    with locked(binary.parent):
        if not raw.exists():
            toolchain.run_instrumented(binary, raw, subject.arguments,
                                       "malloc_context_size=255:fast_unwind_on_malloc=0")
    return binary, raw


def record_with_memprofd(subject):
    """The instrumented program and its recording."""
    binary = build(subject.sources, [*subject.flags, *flags("record")], flags("record"))
    profile = binary.with_name("program.memprofdata")
    with locked(binary.parent):
        if not profile.exists():
            call(harness.MEMPROFD, "record", "-o", profile, "--", binary, *subject.arguments)
    return binary, profile


def for_compiler(subject, profile):
    output = profile.with_name(f"compiler-{subject.cold_lifetime}-{subject.cold_density}.memprofdata")
    call(harness.MEMPROFD, "merge", profile, "--for-compiler", *subject.thresholds, "-o", output)
    return output


def counting_allocator():
    with locked(kept_directory("counter", [], [SOURCES / "counter.cpp"])) as directory:
        if not (directory / "counter.o").exists():
            call(CLANG, "-std=c++17", "-O1", "-c", SOURCES / "counter.cpp", cwd=directory)
    return directory / "counter.o"


def optimize(subject, profile, compile_flags, link_flags):
    """With its frames kept, a stack at run time can be compared with one in the profile."""
    common = [*subject.flags, "-fno-optimize-sibling-calls"]
    return build(subject.sources, [*common, *compile_flags, f"-fmemory-profile-use={profile}"],
                 [*common, *link_flags, "-no-pie", "-pthread", counting_allocator()], [profile])


def matches(log):
    """The class and size that the compiler gives each context id."""
    found = re.findall(r"MemProf (\w+) context with id (\d+) has total profiled size (\d+)", log.read_text())
    return {hexed(int(number)): (kind, int(size)) for kind, number, size in found}


def site(guid, line_offset, column):
    """A call that the optimiser has merged has line 0, so a negative offset, and any column."""
    return guid, line_offset, column * (line_offset < 2**31)


def hints_at_run_time(binary, subject, contexts):
    """The set of hints that a run passes for each id of `contexts`, which are as /contexts gives them."""
    counts, dwarf = binary.with_name("counts"), binary.with_name("dwarf")
    with locked(binary.parent):
        if not dwarf.exists():
            call(binary, *subject.arguments, env={**os.environ, "HINT_COUNTS": str(counts)})
            # With a symbol table the symbolizer would name aliases, and code that has no debug information.
            call("llvm-objcopy-22", "--strip-all", "--keep-section=.debug_*", "--wildcard", binary, dwarf)
    rows = [line.split() for line in counts.read_text().splitlines()]
    addresses = sorted({address for row in rows for address in row[2:]})
    answers = call("llvm-symbolizer-22", f"--obj={dwarf}", "--output-style=JSON", "--no-demangle", "--no-debuginfod",
                   input="\n".join(addresses)).splitlines()
    chains = {address: [site(hexed(guid_of(re.sub(r"\.(memprof|llvm)\.\d+", "", frame["FunctionName"]))),
                             (frame["Line"] - frame["StartLine"]) % 2**32, frame["Column"])
                        for frame in json.loads(answer)["Symbol"] if frame["FileName"]]
              for address, answer in zip(addresses, answers)}
    by_functions = defaultdict(lambda: defaultdict(set))
    for hint, _, *calls in rows:
        stack = tuple(frame for address in calls for frame in chains[address])
        by_functions[tuple(frame[0] for frame in stack)][stack].add(HINTS[int(hint)])

    def hints_of(context):
        stack = tuple(site(frame["guid"], frame["line_offset"], frame["column"]) for frame in context["call_stack"])
        alike = by_functions[tuple(frame[0] for frame in stack)]
        if stack in alike:
            return alike[stack]
        # It went through a call that only this build has merged, which stands for any in its function.
        hints = {hint for ran, passed in alike.items() for hint in passed
                 if all(a == b or a[1] >= 2**31 for a, b in zip(ran, stack))}
        return hints if len(hints) == 1 else set()

    return {context["id"]: hints_of(context) for context in contexts}
