#!/usr/bin/python3
"""Prints the table of docs/performance.md."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import Iterator

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import harness  # noqa: E402
import hinting  # noqa: E402
import merging  # noqa: E402
import questions  # noqa: E402
import reading  # noqa: E402
import recording  # noqa: E402
import scaling  # noqa: E402
import serving  # noqa: E402
import toolchain  # noqa: E402
from common import Row  # noqa: E402

PARTS = ("decoding", "answers", "questions", "pprof", "serving", "scaling", "trend", "huge", "merge",
         "recording", "hints")
SMALL, LARGE, HUGE = 100_000, 1_000_000, 10_000_000


def decoding(others: list[Path], rounds: int) -> Iterator[Row]:
    for version, least in ((4, 4), (3, 4), (2, 3)):
        yield reading.decoding(f"V{version}", toolchain.large_profile(LARGE, version), least, rounds)
    yield reading.decoding("V4, 100,000 contexts", toolchain.large_profile(SMALL), 3, rounds)
    yield reading.decoding("V3, GoogleTest", toolchain.record_googletest().profile, 3, rounds)
    regexes = toolchain.record([harness.FIXTURES / "sources" / "regexes.cpp"], options="malloc_context_size=255")
    yield reading.decoding("V4, `regexes.cpp`", regexes.profile, 3, rounds)
    yield from (reading.decoding(f"`{profile.stem}`", profile, 3, rounds) for profile in others)


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    """Each part makes only the profiles and installs only the peers that it needs."""
    parts, rounds, profile = arguments.parts, arguments.rounds, toolchain.large_profile
    if "decoding" in parts:
        yield from decoding(arguments.decode, rounds)
    if "answers" in parts:
        harness.install("llvm-22")
        yield from reading.first_questions(profile(LARGE), LARGE, rounds)
        yield reading.exporting("100,000 contexts", profile(SMALL), rounds)
        yield reading.largest_record(profile(LARGE), rounds)
    if "questions" in parts:
        yield from (questions.beside_a_ranking(profile(LARGE), route, rounds)
                    for route in ("/flame", "/flame?invert=true", "/hints", "/findings"))
        yield from (questions.flame_scratch(profile(LARGE), target) for target in ("/flame", "/flame?invert=true"))
    if "pprof" in parts:
        yield questions.against_pprof(profile(LARGE))
    if "serving" in parts:
        harness.install("nginx-light", "wrk")
        yield from serving.server_cpu(toolchain.record_googletest(), rounds)
        yield serving.latency_beside_flames(profile(LARGE))
    if "scaling" in parts:
        yield from scaling.later_questions({SMALL: profile(SMALL), LARGE: profile(LARGE)}, rounds)
        yield from scaling.ten_times_the_contexts(profile(SMALL), profile(LARGE), rounds)
        yield scaling.memory_of_records(profile(LARGE), LARGE)
    if "trend" in parts:
        for query in ("", "by=line&scope=total"):
            yield from scaling.year_of_nights(profile(SMALL), SMALL, query)
    if "huge" in parts:
        yield from scaling.huge_profile(profile(HUGE), profile(LARGE), rounds)
    if "merge" in parts:
        yield from merging.against_llvm(rounds)
    if "recording" in parts:
        yield from recording.run_times(rounds)
    if "hints" in parts:
        yield from hinting.gains(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=3, help="how often each side takes its turn")
    parser.add_argument("--decode", type=Path, nargs="*", default=[], help='more profiles for the part "decoding"')
    arguments = parser.parse_args()
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["unknown processor"]
    print(f"{processor[0]}, {os.cpu_count()} cores; median of {arguments.rounds} rounds\n")
    print("| Measure | memprofd | Peer | Result | Target |\n|---|--:|--:|--:|---|")
    for row in rows(arguments):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
