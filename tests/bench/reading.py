"""memprofd against LLVM 22's reader and llvm-profdata."""

import json
import re
import socket
import subprocess
import time
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path
from typing import Iterator, Sequence

import harness
import toolchain
from common import Json, Row, faster, guid_of, in_turns, require_same, timed_get

SITE_COUNTS = ("records", "alloc_sites", "call_sites")
JSON_FRAME = re.compile(rb'"guid":"(\w+)","line_offset":(\d+),"column":(\d+),"inline":(\w+)')
YAML_FRAME = re.compile(rb"Function: (\w+), LineOffset: (\d+), Column: (\d+), IsInlineFrame: (\w+)")


def llvm_bench(profile: Path, *options: object) -> Json:
    return dict(json.loads(toolchain.call(toolchain.oracle() / "llvm-bench-22", *options, profile)))


def decoding(label: str, profile: Path, least: float, rounds: int) -> Row:
    found: dict[str, Json] = {}

    def run(side: str, report: Json) -> float:
        found[side] = report
        return float(report["seconds"])

    ours, theirs = in_turns(
        rounds, lambda: run("ours", json.loads(toolchain.call(harness.MEMPROFD.parent / "decode_bench", profile))),
        lambda: run("llvm", llvm_bench(profile, "--passes", 2)))
    for key in (*SITE_COUNTS, "frames", "checksum"):
        require_same(key, found["ours"][key], found["llvm"][key])
    return faster(f"Decode every record, {label}", ours, theirs, least)


def first_answer(profile: Path, target: str) -> tuple[float, Json]:
    """From the start of the process to the last byte of its first answer."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [str(harness.MEMPROFD), str(profile), "--port", str(port)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            assert process.stdout is not None
            process.stdout.readline()  # It says that it listens.
            body = timed_get(HTTPConnection("127.0.0.1", port), target)[1]
            return time.perf_counter() - start, json.loads(body)
        finally:
            process.terminate()


def first_questions(profile: Path, contexts: int, rounds: int) -> Iterator[Row]:
    answers: dict[str, Json] = {}

    def ask(target: str) -> float:
        seconds, answers[target] = first_answer(profile, target)
        return seconds

    def llvm_pass() -> float:
        answers["llvm"] = llvm_bench(profile, "--passes", 1)
        return float(answers["llvm"]["seconds"])

    summary, top, theirs = in_turns(rounds, lambda: ask("/summary"), lambda: ask("/top?scope=total"), llvm_pass)
    for key in SITE_COUNTS:
        require_same(key, answers["/summary"][key], answers["llvm"][key])
    for key in ("contexts", "cold_contexts"):
        require_same(key, answers["/top?scope=total"]["totals"][key], answers["/summary"]["stored"][key])
    require_same("contexts", answers["/summary"]["totals"]["contexts"], contexts)
    yield faster("Start to first `/summary`, against one pass of libLLVM", summary, theirs, 25)
    yield faster("Start to first `/top?scope=total`, the same", top, theirs, 12)


def frames_printed(command: Sequence[object], pattern: re.Pattern[bytes]) -> Counter[tuple[object, ...]]:
    texts: Counter[tuple[bytes, ...]] = Counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        while lines := process.stdout.readlines(1 << 22):
            texts.update(pattern.findall(b"".join(lines)))
    return Counter({(int(guid, 16), *rest): count for (guid, *rest), count in texts.items()})


def exporting(label: str, profile: Path, rounds: int) -> Row:
    def seconds(command: Sequence[object]) -> float:
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    export = [harness.MEMPROFD, "get", "/export/jsonl", profile]
    show = ["llvm-profdata-22", "show", "--memory", profile]
    require_same("the frames printed", frames_printed(export, JSON_FRAME), frames_printed(show, YAML_FRAME))
    ours, theirs = in_turns(rounds, lambda: seconds(export), lambda: seconds(show))
    return faster(f"`get /export/jsonl` against `llvm-profdata show --memory`, {label}", ours, theirs, 15)


def largest_record(profile: Path, rounds: int) -> Row:
    guid = guid_of("fn_0")  # The generator gives it the most contexts.
    counts: dict[str, int] = {}

    def first_page() -> float:
        with harness.Daemon(profile) as daemon:
            seconds, body = timed_get(daemon.connect(), f"/record/{guid}")
        counts["ours"] = json.loads(body)["alloc_site_count"]
        return seconds

    def whole_record() -> float:
        report = llvm_bench(profile, "--passes", 1, "--guid", guid)
        counts["llvm"] = report["alloc_sites"]
        return float(report["seconds"])

    ours, theirs = in_turns(rounds, first_page, whole_record)
    require_same("the record's sites", counts["ours"], counts["llvm"])
    return faster(f"First page of the largest record ({counts['ours']:,} sites), uncached", ours, theirs, 20)
