"""--optimized and --compiler-report, on a program whose clones and hints are written by hand."""

import gzip
import re
import subprocess
from random import Random

import pytest

import harness
from documented import checked
from lsp_client import Editor
from profiles import Frame, Image, Symbol, counters, guid_of, records_of, write_symbols

SOURCE = harness.FIXTURES / "sources" / "hints" / "by_hand.cpp"
# For each line of `main` in by_hand.cpp: what it calls, whether that is cold, and the hint in the source.
CALLS = {1: ("Make", True, "cold"), 2: ("Make", False, "notcold"), 3: ("Make", True, "notcold"),
         4: ("Unwinding", True, "none"), 5: ("Inlined", True, "ambiguous"), 6: ("Make", False, "cold"),
         7: ("Make", True, None)}


def compiled(path, *flags):
    subprocess.run(["g++", "-O2", "-g", "-gno-column-info", *flags, SOURCE, "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def optimized(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("hinted") / "app")


@pytest.fixture(scope="module")
def profile(optimized):
    """The context of line N has 10^N bytes."""
    observations = [((Frame(guid_of(callee)), Frame(guid_of("main"), line)), counters(10**line, 1, 900_000 * is_cold))
                    for line, (callee, is_cold, _) in CALLS.items()]
    return Image(records_of(observations)).write(optimized.with_suffix(".memprofdata"))


@pytest.fixture(scope="module")
def messages(profile):
    """All but line 7 are matched; 4 is hinted by the compile step, 1 by the link, and 3 stays mixed."""
    ids = {context["call_stack"][1]["line_offset"]: int(context["id"], 16)
           for context in harness.get("/contexts", profile)["contexts"]}
    return [*(f"MemProf {'cold' if CALLS[line][1] else 'notcold'} context with id {ids[line]} has total profiled size "
              f"{10**line} is matched with 1 frames" for line in range(1, 7)),
            "MemProf callsite match for inline call stack 220605068212204423",
            f"MemProf hinting: Total size for pruned non-cold full allocation context hash {ids[2]}: 100",
            f"MemProf hinting: Total size for full allocation context hash {ids[4]} and single alloc type cold: 10000",
            *(f"MemProf hinting: Cold full allocation context {ids[line]} with total size {10**line} is {hint} after "
              "cloning (context id 30)" for line, hint in [(1, "NotColdCold"), (1, "Cold"), (3, "NotColdCold")])]


def saved(tmp_path, lines, name="build.log"):
    (tmp_path / name).write_text("\n".join(lines) + "\n")
    return tmp_path / name


def losses_of(answer):
    return {name: stake["size"] for name, stake in answer["losses"].items()}


def test_each_context_is_followed_to_its_hint(profile, optimized):
    contexts = harness.get("/contexts?hints=true", profile, "--optimized", optimized)["contexts"]
    assert {context["call_stack"][1]["line_offset"]: context["hint"]["actual"] for context in contexts} == {
        line: hint for line, (_, _, hint) in CALLS.items()}
    assert losses_of(harness.get("/hints", profile, "--optimized", optimized)) == {
        "not_cloned": 101_000, "not_rewritten": 10_000, "not_followed": 10_000_000}


def test_a_hover_says_what_the_optimised_binary_does(tmp_path, profile, optimized):
    main = SOURCE.read_text().splitlines().index("int main() {")
    symbols = write_symbols(tmp_path / "symbols", {guid_of("main"): Symbol("main", str(SOURCE), main + 1)})

    def verdicts(*flags):
        with Editor(profile, "--symbols", symbols, *flags) as editor:
            editor.open(SOURCE)
            editor.first_labels()
            return {line: re.findall(r"- (the (?:compiler|optimised) .*)", editor.hover(main + line)["value"])
                    for line in (1, 2, 3, 4, 6)}

    cloning = "the compiler can hint it cold with LTO, by cloning its callers"
    direct = "the compiler can hint it cold, without LTO"
    assert verdicts() == {1: [cloning], 2: [], 3: [cloning], 4: [direct], 6: []}
    assert verdicts("--optimized", optimized) == {
        1: [f"{cloning}; the optimised binary does"], 2: [], 3: [f"{cloning}; the optimised binary does not"],
        4: [f"{direct}; the optimised binary does not"], 6: ["the optimised binary hints it cold even so"]}


def test_the_funnel_names_each_loss_and_follows_a_new_build(tmp_path, profile, optimized, messages):
    log = saved(tmp_path, ["make: Nothing to be done for 'all'."])
    with harness.Daemon(profile, f"--optimized=app={optimized}", "--compiler-report", log) as daemon:
        assert checked(daemon, "/hints").status == 422 and daemon.get("/summary")
        saved(tmp_path, messages)
        harness.eventually(lambda: daemon.fetch("/hints").status == 200)
        assert all(checked(daemon, target).status == 200 for target in ("/hints", "/contexts?hints=true"))
        answer = daemon.get("/hints")
    assert answer["totals"] == {"cold_size": 10_111_010, "compiler_cold_size": 10_111_010, "at_most_size": 10_111_010,
                                "matched_size": 111_010, "reported_size": 10_010, "hinted_size": 10,
                                "wrongly_cold_size": 1_000_000}
    assert losses_of(answer) == {"unmatched": 10_000_000, "not_cloned": 101_000, "not_rewritten": 10_000}
    table = harness.run("hints", profile, "--optimized", optimized, "--compiler-report", log).stdout
    assert "Hinted in the binary" in table and "Warm, but hinted cold" in table and "-fnew-infallible" in table


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace(" context", "\x1b[0;1;35m context\x1b[0m").encode(),
    lambda text: text.replace("MemProf", "2026-01-02T03:04:05Z [12/80] app.cpp:1: note\xff MemProf").encode("latin-1"),
    lambda text: text.strip().encode("utf-8-sig"),
    lambda text: text.encode("utf-16"),
    lambda text: gzip.compress(text.encode()),
    lambda text: b"x" * 3_000_000 + b"\n" + text.encode() * 50],
    ids=["crlf", "cr", "colours", "prefixes", "bom", "utf-16", "gzip", "large"])
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, profile, messages, save):
    log = saved(tmp_path, messages)
    clean = harness.get("/hints", profile, "--compiler-report", log)
    log.write_bytes(save(log.read_text()))
    assert harness.get("/hints", profile, "--compiler-report", log) == clean


@pytest.mark.parametrize("seed", range(3))
def test_a_log_that_parallel_jobs_tore_keeps_its_matches_and_says_so(tmp_path, profile, messages, seed):
    random = Random(seed)
    jobs = [[piece for line in messages[job:6:2] for word in line.split() for piece in (word, " ")] for job in (0, 1)]
    torn = "".join(random.choice([job for job in jobs if job]).pop(0) for _ in range(sum(map(len, jobs))))
    answer = harness.get("/hints", profile, "--compiler-report", saved(tmp_path, [messages[0], torn, *messages[6:]]))
    assert answer["totals"]["matched_size"] == 111_010 and "torn by parallel jobs" in answer["warnings"][-1]


def test_what_a_log_lacks_is_null_and_named(tmp_path, profile, messages):
    def ask(lines, *flags):
        answer = harness.get("/hints", profile, "--compiler-report", saved(tmp_path, lines), *flags)
        return answer["totals"]["matched_size"], answer["totals"]["reported_size"], answer["warnings"][-1]

    def holds(answer, matched, reported, words):
        return answer[:2] == (matched, reported) and words in answer[2]

    assert holds(ask(messages[:6]), 111_010, None, "-memprof-report-hinted-sizes")
    assert holds(ask(messages[9:]), None, 10, "-memprof-print-match-info")
    assert holds(ask(messages[:9]), 111_010, 10_000, "no message of the link")
    assert holds(ask(messages, "--cold-lifetime=1000"), 0, 0, "other thresholds")
    resized = [line.replace("size 100 ", "size 101 ") for line in messages]
    assert holds(ask(resized), 111_010, 10_010, "another recording")
    both = ["--compiler-report", saved(tmp_path, messages[9:], "link.log")]
    assert ask(messages[:9], *both)[:2] == (111_010, 10_010)


@pytest.mark.parametrize("level", ["-O2", "-Oz"])
def test_a_cold_hint_may_be_zero(tmp_path, profile, level):
    zero = compiled(tmp_path / "app", "-DCOLD=0", level)
    assert harness.get("/hints", profile, "--optimized", zero)["totals"]["hinted_size"] == 10


def test_a_binary_without_hints_names_the_missing_flag(tmp_path, profile):
    answer = harness.get("/hints", profile, "--optimized", compiled(tmp_path / "app", "-DNO_HINTS"))
    assert losses_of(answer) == {"no_hints": 10_111_010} and "-optimize-hot-cold-new" in answer["warnings"][-1]


def test_files_that_cannot_tell_are_refused(tmp_path, profile, optimized, messages):
    def refusal(*arguments):
        done = harness.run("hints", *arguments)
        assert (done.returncode, done.stdout) == (1, "") and str(arguments[-1]) in done.stderr
        return done.stderr

    def changed(*flags):
        subprocess.run(["objcopy", *flags, optimized, tmp_path / "changed"], check=True)
        return tmp_path / "changed"

    image, log = optimized.read_bytes(), saved(tmp_path, messages)
    (tmp_path / "arm").write_bytes(image[:18] + b"\xb7\0" + image[20:])
    (tmp_path / "cut").write_bytes(image[:len(image) // 2])
    assert "another processor" in refusal(profile, "--optimized", tmp_path / "arm")
    assert "has no DWARF" in refusal(profile, "--optimized", changed("--strip-debug"))
    assert "no machine code" in refusal(profile, "--optimized", changed("--only-keep-debug"))
    assert "of the profile's" in refusal(harness.EXAMPLE, "--optimized", optimized)
    assert "another profile" in refusal(harness.EXAMPLE, "--compiler-report", log)
    assert "has no message" in refusal(profile, "--compiler-report", optimized)
    assert "has no message" in refusal(profile, "--compiler-report", saved(tmp_path, [], "empty"))
    for flag, path in [("--optimized", log), ("--optimized", tmp_path / "cut"), ("--optimized", tmp_path / "absent"),
                       ("--compiler-report", tmp_path / "absent"), ("--compiler-report", tmp_path)]:
        refusal(profile, flag, path)
