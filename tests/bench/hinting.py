"""What hints gain: the same program with glibc, with jemalloc, and with jemalloc and hints."""

import contextlib
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator, Sequence

import harness
import hinted_builds as builds
import recording
import toolchain
from common import Row, duration, mebibytes, verdict, within

WINDOW_SECONDS = 0.2


def three_builds(subject: builds.Program) -> list[Path]:
    _, profile = builds.record_with_memprofd(subject)
    plain = [*subject.flags, "-flto=thin"]
    hinted = [*subject.flags, *builds.flags("compile"), f"-fmemory-profile-use={builds.for_compiler(subject, profile)}"]
    return [builds.build(subject.sources, plain, [*plain, "-fuse-ld=lld"]),
            builds.build(subject.sources, plain, [*plain, "-fuse-ld=lld", "-l:libjemalloc.so.2"]),
            builds.build(subject.sources, hinted, [*subject.flags, *builds.flags("link", "--allocator", "jemalloc")],
                         [builds.for_compiler(subject, profile), harness.MEMPROFD.with_name("memprofd-hotcold.o")])]


def touched_and_resident(command: Sequence[object]) -> list[float]:
    """In bytes: the medians over the windows of the run's second half."""
    windows = []
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        # It ends in the middle of a window.
        with contextlib.suppress(ProcessLookupError):
            while True:
                Path(f"/proc/{process.pid}/clear_refs").write_text("1")
                time.sleep(WINDOW_SECONDS)
                figures = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
                windows.append([int(re.findall(rf"^{name}: +(\d+)", figures, re.M)[0]) * 1024
                                for name in ("Referenced", "Rss")])
    return [statistics.median(column) for column in zip(*windows[len(windows) // 2:])]


def gain(name: str, subject: builds.Program, arguments: Sequence[object], max_touched: float | None, rounds: int,
         folder: Path) -> Iterator[Row]:
    commands = [[program, *arguments] for program in three_builds(subject)]
    touched, resident = zip(*map(touched_and_resident, commands))
    seconds = recording.processor_times(rounds, folder, *commands)
    for measure, values, unit in (("touched", touched, mebibytes), ("resident", resident, mebibytes),
                                  ("processor time", seconds, duration)):
        glibc, jemalloc, hinted = values
        target = max_touched if measure == "touched" else None
        yield Row(f"{name} with hints, {measure}, against jemalloc (and glibc)", unit(hinted),
                  f"{unit(jemalloc)} ({unit(glibc)})", f"{hinted / jemalloc:.2f}×",
                  verdict(f"< {target:g}×", hinted / jemalloc < target) if target else "")


def gains(rounds: int) -> Iterator[Row]:
    toolchain.install(22)
    with tempfile.TemporaryDirectory() as directory:
        folder = Path(directory)
        yield from gain("`interleaved.cpp`", builds.program("interleaved"), [1000], 0.4, rounds, folder)
        yield from gain("The example", builds.program("example"), [1000, 40000, 0, 0], None, rounds, folder)
        service = builds.program("yaml-cpp service")
        yield from gain("yaml-cpp", service, [3000, 300], None, rounds, folder)
        # Under these thresholds every hint is warm.
        _, alone, hinted = three_builds(service._replace(cold_density=0))
        ours, peer = recording.processor_times(3 * rounds, folder, [hinted, 3000, 20], [alone, 3000, 20])
        yield within("yaml-cpp with no cold block, against jemalloc alone", ours, peer, 1.02)
