"""The processor time of a program under `memprofd record`, beside the other heap profilers."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

import harness
import real_programs
from common import Row, duration, faster, require_same, within

SERVICES, FEWER_SERVICES = 10_000, 2000


def side_by_side(rounds: int, document: Path, *commands: Sequence[object]) -> list[float]:
    """The median of each, with its children. On one core, the host's changes of speed meet all alike."""
    core = str(min(os.sched_getaffinity(0)))

    def seconds(process: "subprocess.Popen[bytes]") -> float:
        _, process.returncode, usage = os.wait4(process.pid, 0)
        require_same(f"the status of {process.args!r}", process.returncode, 0)
        return float(usage.ru_utime + usage.ru_stime)

    samples = []
    for _ in range(rounds):
        running = [subprocess.Popen(["taskset", "-c", core, *map(str, command), document], cwd=document.parent,
                                    stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands]
        samples.append([seconds(process) for process in running])
    return [statistics.median(of_side) for of_side in zip(*samples)]


def run_times(rounds: int) -> Iterator[Row]:
    harness.install("heaptrack", "valgrind")
    plain, instrumented = real_programs.yaml_cpp(instrumented=False), real_programs.yaml_cpp()
    record = [harness.MEMPROFD, "record"]
    with tempfile.TemporaryDirectory() as directory:
        document = real_programs.write_yaml(Path(directory, "in.yaml"), SERVICES)
        ours, alone, bare, heaptrack = side_by_side(
            rounds, document, [*record, instrumented], ["env", "MEMPROF_OPTIONS=malloc_context_size=255", instrumented],
            [plain], ["heaptrack", plain])
        yield within("`record` on yaml-cpp, against the instrumented program alone", ours, alone, 1.1)
        yield Row("The same, against the plain program", duration(ours), duration(bare), f"{ours / bare:.1f}×")
        yield faster("The same, against heaptrack", ours, heaptrack, None)

        real_programs.write_yaml(document, FEWER_SERVICES)
        ours, slow, dhat = side_by_side(
            1, document, [*record, instrumented], [*record, "-o", "slow", "--slow-unwind", instrumented],
            ["valgrind", "--tool=dhat", plain])
        yield faster("`record` on a fifth of the document, against DHAT", ours, dhat, None)
        yield faster("The same with `--slow-unwind`, against DHAT", slow, dhat, None)
