"""Questions about a whole profile, against release 0.1.0 and against pprof."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator, Sequence

import harness
import toolchain
from common import Json, Row, duration, faster, in_turns, require_same, timed_get, verdict
from scaling import status_bytes

RELEASE = "244d9e1"
THRESHOLD_ROUTES = ("/summary?", "/flame?", "/top?by=line&", "/distribution?")


def build_release() -> Path:
    """Release 0.1.0 from this repository's history; kept between runs."""
    with toolchain.locked(harness.WORK / f"release-{RELEASE}") as directory:
        if not (directory / "build" / "memprofd").exists():
            toolchain.call("git", "archive", "-o", directory / "source.tar", RELEASE, cwd=harness.ROOT)
            toolchain.call("tar", "-xf", "source.tar", cwd=directory)
            toolchain.call(directory / "scripts" / "build",
                           env={**os.environ, "BUILD_DIR": str(directory / "build"), "BUILD_TARGETS": "memprofd"})
    return Path(directory / "build" / "memprofd")


def as_released(ours: object, released: object) -> object:
    """Our answer without the members that were added since."""
    if isinstance(ours, dict) and isinstance(released, dict):
        return {key: as_released(ours[key], value) for key, value in released.items() if key in ours}
    if isinstance(ours, list) and isinstance(released, list) and len(ours) == len(released):
        return list(map(as_released, ours, released))
    return ours


def against_release(label: str, profile: Path, release: Path, targets: tuple[float, float] | None,
                    rounds: int) -> Iterator[Row]:
    arguments = (profile, "--cache-size", 0)
    with harness.Daemon(*arguments) as ours, harness.Daemon(*arguments, binary=release) as theirs:
        def compare(measure: str, routes: Sequence[str], least: float | None) -> Row:
            answers: dict[harness.Daemon, list[Json]] = {}
            lifetimes = {daemon: iter(range(1, rounds + 2)) for daemon in (ours, theirs)}

            def ask(daemon: harness.Daemon) -> float:
                lifetime = next(lifetimes[daemon])
                timed = [timed_get(daemon.connect(), f"{route}cold_lifetime={lifetime}") for route in routes]
                answers[daemon] = [json.loads(body) for _, body in timed]
                return sum(seconds for seconds, _ in timed)

            in_turns(1, lambda: ask(ours), lambda: ask(theirs))  # This round builds the indexes.
            now, before = in_turns(rounds, lambda: ask(ours), lambda: ask(theirs))
            require_same(measure, as_released(answers[ours], answers[theirs]), answers[theirs])
            return faster(f"{measure}, {label}, against 0.1.0", now, before, least)

        yield compare("`/summary`, `/flame`, `/top?by=line` and `/distribution` with a new threshold",
                      THRESHOLD_ROUTES, targets and targets[0])
        common = theirs.get("/top?scope=total&limit=5")["rows"][-1]["guid"]
        yield compare("`/flame?invert=true`, `/flame?hide=F` and `/top?focus=F`",
                      ("/flame?invert=true&", f"/flame?hide={common}&", f"/top?focus={common}&"),
                      targets and targets[1])


def beside_a_ranking(profile: Path, route: str, rounds: int) -> Row:
    with harness.Daemon(profile, "--cache-size", 0) as daemon:
        daemon.get(route)  # It builds the indexes.
        ours, top = in_turns(rounds, lambda: timed_get(daemon.connect(), route)[0],
                             lambda: timed_get(daemon.connect(), "/top?by=line&scope=total")[0])
    return Row(f"`{route}`, against `/top?by=line&scope=total`", duration(ours), duration(top), f"{ours / top:.1f}×",
               verdict("≤ 1 s", ours <= 1) if route == "/hints" else "")


def flame_scratch(profile: Path, target: str) -> Row:
    with harness.Daemon(profile, "--cache-size", 0) as daemon:
        contexts = daemon.get("/flame?max_nodes=1&zoom=1")["root"]["totals"]["contexts"]  # It builds the indexes.
        require_same("the contexts under an unknown function", contexts, 0)
        Path(f"/proc/{daemon.process.pid}/clear_refs").write_text("5")  # The peak starts again.
        before = status_bytes(daemon, "VmRSS")
        contexts = daemon.get(target)["root"]["totals"]["contexts"]
        each = (status_bytes(daemon, "VmHWM") - before) / contexts
    return Row(f"Scratch memory of one `{target}`", f"{each:.1f} B a context", target=verdict("≤ 16 B", each <= 16))


def against_pprof(profile: Path) -> Row:
    """One round, since pprof takes most of a minute."""
    harness.install("golang-go")
    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch, "profile.pb.gz")
        with exported.open("wb") as output:
            subprocess.run([harness.MEMPROFD, "get", "/export/pprof", profile], stdout=output, check=True)
        start = time.perf_counter()
        answer = harness.get("/top", profile)
        middle = time.perf_counter()
        report = toolchain.call("go", "tool", "pprof", "-top", "-unit=B", exported,
                                env={**os.environ, "PPROF_TMPDIR": scratch, "HOME": scratch})
        end = time.perf_counter()
    require_same("the bytes", answer["totals"]["total_size"], int(re.findall(r"of (\d+)B total", report)[0]))
    return faster("`get /top` against `go tool pprof -top` on the exported profile", middle - start, end - middle, None)
