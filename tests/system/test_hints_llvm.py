"""Predicted and verified hints against real builds by clang 22. With -s, it prints the table of docs/hints.md."""

import functools
import os
import re
from typing import NamedTuple

import pytest

import harness
import hinted_builds as builds
import toolchain
from hinted_builds import flags

PROGRAMS = ["tricky", "example", "yaml-cpp"]
# As LLVM's own manual has it; our flags; and those with our advice that `new` never throw.
WORKFLOWS = ["llvm", "flags", "advice"]
LLVM_RECORD = [*(flag for flag in toolchain.MEMPROF_FLAGS if flag != "-O1"), *toolchain.DEBUG_FLAGS, "-Wl,--build-id"]
LLVM_COMPILE = ["-flto=thin", *toolchain.DEBUG_FLAGS, "-mllvm", "-memprof-print-match-info", "-mllvm",
                "-memprof-report-hinted-sizes"]
LLVM_LINK = ["-flto=thin", "-fuse-ld=lld", *(f"-Wl,-mllvm,-{option}" for option in (
    "enable-memprof-context-disambiguation", "supports-hot-cold-new", "optimize-hot-cold-new",
    "memprof-report-hinted-sizes"))]


class Trial(NamedTuple):
    subject: builds.Program
    recorded: object
    profile: object  # The one that the compiler got.
    optimized: object
    thresholds: tuple = ()  # A profile for the compiler has them baked in.

    @property
    def log(self):
        return self.optimized.with_name("build.log")

    def ask(self, target, optimized=None):
        return harness.get(target, self.profile, *self.thresholds, "--binary", self.recorded, "--optimized",
                           optimized or self.optimized, "--compiler-report", self.log)

    def contexts(self, optimized=None):
        with harness.Daemon(self.profile, *self.thresholds, "--binary", self.recorded, "--optimized",
                            optimized or self.optimized) as daemon:
            return daemon.rows("/contexts?hints=true&limit=10000", "contexts")


@functools.cache
def trial(name, workflow):
    subject = builds.program(name)
    if workflow == "llvm":
        recorded, raw = builds.record(subject, LLVM_RECORD)
        profile = toolchain.merge([raw], recorded, raw.with_name("llvm.memprofdata"))
        thresholds = ["-mllvm", f"-memprof-ave-lifetime-cold-threshold={subject.cold_lifetime}",
                      "-mllvm", f"-memprof-lifetime-access-density-cold-threshold={subject.cold_density}"]
        optimized = builds.optimize(subject, profile, LLVM_COMPILE + thresholds, LLVM_LINK)
        return Trial(subject, recorded, profile, optimized, subject.thresholds)
    if workflow == "advice":
        subject = subject._replace(flags=(*subject.flags, "-fnew-infallible"))
    recorded, recording = builds.record_with_memprofd(subject)
    profile = builds.for_compiler(subject, recording)
    return Trial(subject, recorded, profile, builds.optimize(subject, profile, flags("compile"), flags("link")))


def run_of(tried, optimized=None):
    """Each context's `hint` by its id, and the hints that a run passes."""
    contexts = tried.contexts(optimized)
    return ({context["id"]: {**context["hint"], **context["totals"]} for context in contexts},
            builds.hints_at_run_time(optimized or tried.optimized, tried.subject, contexts))


def hinted_at_run_time(hints, passed, metric="cold_size"):
    return sum(hint[metric] for number, hint in hints.items() if passed[number] == {"cold"})


@pytest.mark.parametrize("workflow", WORKFLOWS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_prediction_and_the_binary_agree_with_the_compiler_and_the_run(name, workflow):
    tried = trial(name, workflow)
    hints, passed = run_of(tried)
    matches = builds.matches(tried.log)
    assert len(matches) > 0.8 * len(hints)
    assert {number: (hints[number]["type"], hints[number]["size"]) for number in matches} == matches

    refused = [number for number, hint in hints.items() if not hint["possible"] and hint["verdict"] != "notcold"]
    assert {number: hints[number] for number in refused if "cold" in passed[number]} == {}

    placed = [number for number, hint in hints.items() if passed[number] and hint["actual"]]
    wrong = {number: passed[number] for number in placed if passed[number] != {hints[number]["actual"]}}
    seen = sum(map(bool, passed.values()))
    assert len(placed) > 0.9 * seen > 0.7 * len(hints)
    assert len(wrong) <= 0.01 * len(placed), wrong

    answer = tried.ask("/hints")
    totals = answer["totals"]
    whole, hinted = totals["cold_size"], hinted_at_run_time(hints, passed)
    assert totals["matched_size"] == sum(hints[number]["cold_size"] for number in matches
                                         if matches[number][0] == "cold")
    assert totals["hinted_size"] + sum(loss["size"] for loss in answer["losses"].values()) == whole
    assert hinted <= totals["at_most_size"]
    print(f"\n| {name} | {workflow} | {whole:,} |",
          *(f"{totals[f'{step}_size'] / whole:.1%} |" for step in ("at_most", "reported", "hinted")),
          f"{hinted / whole:.1%} | {hinted_at_run_time(hints, passed, 'total_size') - hinted:,} |",
          f"{len(matches)} of {len(hints)} matched, {len(refused)} refused, {len(placed)} of {seen} placed,",
          f"{len(wrong)} wrong")


@pytest.mark.parametrize("name, least", [("example", 0.95), ("yaml-cpp", 0.5)])
def test_our_advice_gets_the_cold_bytes_hinted(name, least):
    hints, passed = run_of(trial(name, "advice"))
    assert hinted_at_run_time(hints, passed) >= least * sum(hint["cold_size"] for hint in hints.values())


def test_a_build_that_merges_calls_is_never_followed_to_a_wrong_hint():
    tried = trial("yaml-cpp", "advice")
    compiling, linking = (re.sub(r"(-mllvm |-Wl,-mllvm,)-simplifycfg\S+", "", " ".join(flags(step))).split()
                          for step in ("compile", "link"))
    hints, passed = run_of(tried, builds.optimize(tried.subject, tried.profile, compiling, linking))
    placed = [number for number, hint in hints.items() if passed[number] and hint["actual"]]
    print(f"\nwith merged calls: {len(placed)} placed, {hinted_at_run_time(hints, passed):,} bytes hinted")
    assert len(placed) > 0.9 * len(hints) and all(passed[number] == {hints[number]["actual"]} for number in placed)


def test_the_tricky_cases_get_the_verdicts_and_losses_of_their_sources():
    tried = trial("tricky", "llvm")
    verdicts = {context["hint"]["size"]: (context["hint"]["verdict"], context["hint"]["depth"])
                for context in tried.contexts()}
    expected = {1000: ("direct", 1), 6000: ("direct", 2), 20000: ("direct", 5), 4000: ("clone", 2), 5000: ("clone", 4),
                9000: ("clone", 5), 15000: ("clone", 2), 3000: ("not_new", 1), 3300: ("not_new", 1),
                22001: ("not_new", 1), 11000: ("recursion", 4), 13000: ("indirect", 3), 16000: ("indirect", 2),
                18100: ("outweighed", 2), 19000: ("outweighed", 2), 4100: ("notcold", 2)}
    assert {size: verdicts[size] for size in expected} == expected
    answer = tried.ask("/hints")
    assert answer["losses"]["same_name"]["size"] == 23000
    assert answer["losses"]["not_rewritten"]["size"] == 1700 + 2520 + 16 + 32
    inner = next(row for row in answer["rows"] if row["short_name"] == "Inner")
    assert {function["short_name"] for function in inner["clone"]} == {"Inner", "Middle", "Wrap3"}


def test_the_profile_for_the_compiler_gets_a_call_through_a_pointer_hinted():
    hints, passed = run_of(trial("tricky", "flags"))
    assert [(hint["verdict"], passed[number]) for number, hint in hints.items() if hint["size"] == 16000] == [
        ("clone", {"cold"})]


@pytest.mark.parametrize("lto, verdicts", [("none", {"direct"}), ("full", {"direct", "clone"})])
def test_the_flags_for_other_kinds_of_lto_hint_too(lto, verdicts):
    tried = trial("tricky", "flags")
    strict = ["-Werror", "-Wno-mismatched-new-delete", *flags("compile", "--lto", lto)]
    optimized = builds.optimize(tried.subject, tried.profile, strict, strict + flags("link", "--lto", lto))
    hints, passed = run_of(tried, optimized)
    cold = {hint["size"]: hint["verdict"] for number, hint in hints.items() if passed[number] == {"cold"}}
    # Full LTO cannot count the rounds of a recursion either, and makes both of its contexts cold.
    assert (cold.pop(11000, None), cold.pop(11100, None)) in [(None, None), ("recursion", "notcold")]
    assert set(cold.values()) == verdicts and {1000, 6000, 20000} <= set(cold) and (5000 in cold) == (lto == "full")
    assert all(passed[number] in ({hint["actual"]}, set()) for number, hint in hints.items() if hint["actual"])


def test_tail_calls_and_a_shared_allocator_change_no_answer(tmp_path):
    tried = trial("tricky", "flags")
    library = tmp_path / "liballocator.so"
    toolchain.call(builds.CLANG, "-shared", "-fPIC", builds.SOURCES / "counter.cpp", "-o", library)
    usual = builds.build(tried.subject.sources,
                         [*tried.subject.flags, *flags("compile"), f"-fmemory-profile-use={tried.profile}"],
                         ["-O2", *flags("link"), "-Wl,--allow-shlib-undefined", library])
    assert re.search(r"jmp.*hot_cold_t@plt", toolchain.call("llvm-objdump-22", "-d", usual))
    assert tried.ask("/hints", usual)["totals"] == tried.ask("/hints")["totals"]


@pytest.mark.parametrize("flag", ["-supports-hot-cold-new", "-optimize-hot-cold-new",
                                  "-enable-memprof-context-disambiguation"])
def test_a_missing_flag_of_the_link_is_named(flag):
    tried = trial("tricky", "flags")
    link = [word for word in flags("link") if word != f"-Wl,-mllvm,{flag}"]
    answer = tried.ask("/hints", builds.optimize(tried.subject, tried.profile, flags("compile"), link))
    assert [flag in warning for warning in answer["warnings"]] == [True]


def test_the_files_of_another_build_are_refused():
    tricky, example = trial("tricky", "flags"), trial("example", "flags")
    for flag, path, message in [("--optimized", example.optimized, "of the profile's"),
                                ("--optimized", tricky.recorded, "is built with -fmemory-profile"),
                                ("--compiler-report", example.log, "another profile"),
                                ("--compiler-report", tricky.recorded.with_name("build.log"), "has no message")]:
        done = harness.run("hints", tricky.profile, flag, path)
        assert (done.returncode, done.stdout) == (1, "") and message in done.stderr


def test_the_manual_leads_to_a_measured_gain(tmp_path):
    toolchain.install(22)
    page = (harness.ROOT / "docs" / "hints.md").read_text().replace("/usr/share/doc/memprofd", f"'{harness.ROOT}/docs'")
    output = toolchain.call("bash", "-euc", "".join(re.findall(r"(?s)```sh\n(.*?)```", page)), cwd=tmp_path,
                            env={**os.environ, "PATH": f"{harness.MEMPROFD.parent}:{os.environ['PATH']}"})
    print(output)
    # On a slow machine the vectors count as cold too. They are an eighth of the bytes, and get no hint.
    assert "Next: memprofd hints" in output and int(re.search(r"(\d+)%  Hinted", output)[1]) >= 85
    plain, hinted = map(int, re.findall(r"touched (\d+) MiB", output))
    assert hinted < 0.4 * plain
