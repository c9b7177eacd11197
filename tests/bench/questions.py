"""Questions about a whole profile, against the simplest of them and against pprof."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import harness
import toolchain
from common import Row, duration, faster, in_turns, require_same, timed_get, verdict
from scaling import status_bytes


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
