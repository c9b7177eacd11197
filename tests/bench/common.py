"""What the measures of scripts/bench share."""

import hashlib
import http.client
import statistics
import time
from typing import Any, Callable, NamedTuple, Sequence

Json = dict[str, Any]


class Row(NamedTuple):
    measure: str
    ours: str
    peer: str = ""
    result: str = ""
    target: str = ""


def in_turns(rounds: int, *sides: Callable[[], float]) -> list[float]:
    """The median of each side. They alternate, so that other load on the machine meets them alike."""
    samples = [[side() for side in sides] for _ in range(rounds)]
    return [statistics.median(of_side) for of_side in zip(*samples)]


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e3)):
        if seconds * scale >= 1:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def mebibytes(count: float) -> str:
    return f"{count / 2**20:,.0f} MiB"


def verdict(target: str, is_met: bool) -> str:
    return target if is_met else f"{target}: **missed**"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio >= 0.1 else f"{ratio:.2g}×"


def faster(measure: str, ours: float, peer: float, least: float | None) -> Row:
    return Row(measure, duration(ours), duration(peer), f"{peer / ours:.1f}× as fast",
               verdict(f"{least:g}×", peer / ours >= least) if least else "")


def within(measure: str, ours: float, peer: float, most: float, unit: Callable[[float], str] = duration) -> Row:
    return Row(measure, unit(ours), unit(peer), times(ours / peer), verdict(f"≤ {most:g}×", ours / peer <= most))


def require_same(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise SystemExit(f"the two sides disagree on {what}: {str(ours)[:200]} and {str(theirs)[:200]}")


def guid_of(linkage_name: str) -> int:
    return int.from_bytes(hashlib.md5(linkage_name.encode()).digest()[:8], "little")


def timed_get(connection: http.client.HTTPConnection, target: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    connection.request("GET", target)
    response = connection.getresponse()
    body = response.read()
    seconds = time.perf_counter() - start
    require_same(f"the status of {target}", response.status, 200)
    return seconds, body


def median_get(connection: http.client.HTTPConnection, targets: Sequence[str]) -> float:
    return statistics.median(timed_get(connection, target)[0] for target in targets)
