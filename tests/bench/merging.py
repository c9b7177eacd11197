"""`memprofd merge` against `llvm-profdata merge`, on one large raw dump."""

import statistics
import tempfile
from pathlib import Path
from typing import Iterator

import harness
import toolchain
from common import Row, mebibytes, within
from recording import measure

ALLOCATIONS = 200_000


def against_llvm(rounds: int) -> Iterator[Row]:
    toolchain.install(22)
    binary, raw, _ = toolchain.record([harness.FIXTURES / "sources" / "many_contexts.cpp"], arguments=[ALLOCATIONS],
                                      options="malloc_context_size=64")
    ours = [harness.MEMPROFD, "merge", raw, "--binary", binary, "-o", "ours", "--schema", "hot-cold"]
    theirs = ["llvm-profdata-22", "merge", raw, f"--profiled-binary={binary}", "-o", "theirs"]
    with tempfile.TemporaryDirectory() as directory:
        folder = Path(directory)
        turns = [[measure(folder, [*command, "--memprof-version=4"]) for command in (ours, theirs)]
                 for _ in range(rounds)]
        our_seconds, their_seconds = (statistics.median(turn.processor_seconds for turn in side)
                                      for side in zip(*turns))
        contexts = harness.get("/summary", folder / "ours")["totals"]["contexts"]
        yield within(f"`merge` of a raw dump with {contexts:,} contexts, against `llvm-profdata`", our_seconds,
                     their_seconds, 1)
        yield within("Its peak memory", turns[0][0].peak_bytes, turns[0][1].peak_bytes, 1, mebibytes)
        yield within("The size of its file", (folder / "ours").stat().st_size, (folder / "theirs").stat().st_size, 1,
                     lambda size: f"{size / 1024:,.0f} KiB")
