#!/usr/bin/python3
"""Times /hints on a million contexts beside a ranking, for docs/hints.md."""

import itertools
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import harness  # noqa: E402
import toolchain  # noqa: E402
from common import duration, in_turns, timed_get  # noqa: E402


def main() -> None:
    with harness.Daemon(toolchain.large_profile(1_000_000), "--cache-size", 0) as daemon:
        lifetimes = itertools.count(200, -1)

        def ask(route: str) -> float:
            return timed_get(daemon.connect(), f"{route}cold_lifetime={next(lifetimes)}")[0]

        print(f"/hints as the first question, with the indexes: {duration(ask('/hints?'))}")
        hints, top = in_turns(7, lambda: ask("/hints?"), lambda: ask("/top?by=line&scope=total&"))
        print(f"/hints with a new threshold: {duration(hints)}, {hints / top:.1f} times /top?by=line&scope=total")


if __name__ == "__main__":
    main()
