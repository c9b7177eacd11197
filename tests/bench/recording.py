"""The run time of a program under `memprofd record`, beside the other heap profilers."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator

import harness
import real_programs
from common import Row, duration, faster, in_turns, within

SERVICES = 10_000


def run_times(rounds: int) -> Iterator[Row]:
    harness.install("heaptrack", "valgrind")
    plain, instrumented = real_programs.yaml_cpp(instrumented=False), real_programs.yaml_cpp()
    with tempfile.TemporaryDirectory() as directory:
        document = real_programs.write_yaml(Path(directory, "in.yaml"), SERVICES)

        def side(*command: object, **variables: str) -> Callable[[], float]:
            def run() -> float:
                start = time.perf_counter()
                subprocess.run([*map(str, command), document], cwd=directory, env={**os.environ, **variables},
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
                return time.perf_counter() - start
            return run

        ours, alone, bare, heaptrack = in_turns(
            rounds, side(harness.MEMPROFD, "record", instrumented),
            side(instrumented, MEMPROF_OPTIONS="malloc_context_size=255"), side(plain), side("heaptrack", plain))
        # These two take long, and are far from the others.
        slow, dhat = in_turns(1, side(harness.MEMPROFD, "record", "--slow-unwind", instrumented),
                              side("valgrind", "--tool=dhat", plain))
    yield within("`record` on yaml-cpp, against the instrumented program alone", ours, alone, 1.1)
    yield Row("The same, against the plain program", duration(ours), duration(bare), f"{ours / bare:.1f}×")
    yield faster("The same, against heaptrack", ours, heaptrack, None)
    yield faster("The same, against DHAT", ours, dhat, None)
    yield faster("`record --slow-unwind`, against DHAT", slow, dhat, None)
