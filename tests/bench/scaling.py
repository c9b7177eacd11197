"""memprofd against itself on a smaller file, and its memory."""

import json
import re
import tempfile
import time
from pathlib import Path
from typing import Iterator

import harness
from common import Row, guid_of, in_turns, mebibytes, median_get, require_same, timed_get, verdict, within
from reading import first_answer

FUNCTIONS_PER_FILE = 5
TYPICAL_CONTEXTS = range(80, 121)
CACHE_BYTES = 64 << 20
NIGHTS = 365


def status_bytes(daemon: harness.Daemon, key: str) -> int:
    return int(re.findall(rf"{key}:\s+(\d+) kB", Path(f"/proc/{daemon.process.pid}/status").read_text())[0]) << 10


def index_bytes(daemon: harness.Daemon) -> int:
    return int(daemon.get("/profiles")["profiles"][0]["memory_bytes"])


def write_symbols(path: Path, contexts: int) -> Path:
    """Places the generator's functions in source files, a few to each."""
    functions = [{"symbol": f"fn_{i}", "definitions": [{"file": f"/src/file_{i // FUNCTIONS_PER_FILE}.cpp",
                                                        "line": 1 + 1000 * (i % FUNCTIONS_PER_FILE)}]}
                 for i in range(contexts // 10)]
    path.write_text(json.dumps({"format": "memprofd-symbols", "version": 1, "functions": functions}))
    return path


def typical(daemon: harness.Daemon, by: str, key: str, band: range) -> list[str]:
    """Up to 200 places that about equally many contexts pass through."""
    rows = daemon.rows(f"/top?by={by}&scope=total&limit=10000", "rows")
    return [row[key] for row in rows if row["total"]["contexts"] in band and row[key]][:200]


def later_questions(profiles: dict[int, Path], rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [(profile, "--cache-size", 0, "--symbols", write_symbols(Path(scratch, f"{count}.json"), count))
                     for count, profile in sorted(profiles.items(), reverse=True)]
        with harness.Daemon(*arguments[0]) as large, harness.Daemon(*arguments[1]) as small:
            for route, by, key, band in (("/function/", "function", "guid", TYPICAL_CONTEXTS),
                                         ("/contexts?limit=10&function=", "function", "guid", TYPICAL_CONTEXTS),
                                         ("/source?file=", "file", "file", range(400, 601))):
                in_large, in_small = ([route + place for place in typical(daemon, by, key, band)]
                                      for daemon in (large, small))
                ours, peer = in_turns(rounds, lambda: median_get(large.connect(), in_large),
                                      lambda: median_get(small.connect(), in_small))
                label = f"Uncached `/{re.split('[/?]', route)[1]}` over {(band.start + band.stop) // 2} contexts"
                yield within(f"{label}, in a file ten times as large", ours, peer, 2)


def ten_times_the_contexts(small: Path, large: Path, rounds: int) -> Iterator[Row]:
    def small_record(profile: Path) -> str:
        rows = harness.get("/records", profile)["records"]
        smallest = min(rows, key=lambda row: int(row["alloc_site_count"] + row["call_site_count"]))
        return f"/record/{smallest['guid']}"

    def measure(profile: Path) -> tuple[float, int, int]:
        with harness.Daemon(profile) as daemon:
            timed_get(daemon.connect(), "/top")
            return timed_get(daemon.connect(), "/function/fn_100")[0], index_bytes(daemon), profile.stat().st_size

    def first_answers(turns: int, in_large: str, in_small: str) -> list[float]:
        return in_turns(turns, lambda: first_answer(large, in_large)[0], lambda: first_answer(small, in_small)[0])

    ours, peer = first_answers(5 * rounds, small_record(large), small_record(small))
    yield within("Ten times the contexts: start to first small `/record`", ours, peer, 1.5)
    ours, peer = first_answers(rounds, "/summary", "/summary")
    # Another row has the time itself.
    yield within("Ten times the contexts: start to first `/summary`", ours, peer, 12)._replace(ours="", peer="")
    ours, peer = in_turns(rounds, lambda: measure(large)[0], lambda: measure(small)[0])
    yield within("Ten times the contexts: building the index by function", ours, peer, 12)
    _, large_index, large_file = measure(large)
    yield within("Ten times the contexts: memory of the indexes", large_index, measure(small)[1], 12, mebibytes)
    yield within("The indexes against the V4 file", large_index, large_file, 1, mebibytes)


def memory_of_records(profile: Path, contexts: int) -> Row:
    with harness.Daemon(profile, "--cache-size", CACHE_BYTES) as daemon:
        connection, peak = daemon.connect(), 0
        for i in [*range(min(contexts // 10, 30_000)), *range(100)]:
            connection.request("GET", f"/record/{guid_of(f'fn_{i}')}")
            connection.getresponse().read()
            if i < 100 or i % 100 == 0:
                peak = max(peak, status_bytes(daemon, "RssAnon"))
    return Row("Anonymous memory after 30,000 different `/record`s, against the cache's budget", mebibytes(peak),
               mebibytes(CACHE_BYTES), f"{(peak - CACHE_BYTES) / 2**20:+.0f} MiB",
               verdict("≤ +32 MiB", peak <= CACHE_BYTES + (32 << 20)))


def year_of_nights(profile: Path, contexts: int, query: str) -> Iterator[Row]:
    """The nights are links to one profile and its symbols, each of which the daemon reads by itself."""
    with tempfile.TemporaryDirectory() as scratch:
        symbols = write_symbols(Path(scratch, "symbols.json"), contexts)

        def add_night(night: int) -> None:
            Path(scratch, f"{night:03}.symbols.json").symlink_to(symbols)
            Path(scratch, f"{night:03}.memprofdata").symlink_to(profile)

        for night in range(NIGHTS):
            add_night(night)
        with harness.Daemon(scratch) as daemon:
            connection = daemon.connect()
            connection.timeout = None
            first = timed_get(connection, f"/trend?{query}")[0]
            add_night(NIGHTS)
            harness.eventually(lambda: daemon.get("/profiles?limit=1")["count"] > NIGHTS)
            again, body = timed_get(connection, f"/trend?{query}")
            require_same("the totals", [point["totals"] for point in json.loads(body)["points"]],
                         [daemon.get("/summary")["totals"]] * (NIGHTS + 1))
            peak = status_bytes(daemon, "VmHWM")
    label = f"`/trend{query and '?'}{query}` over {NIGHTS} profiles of {contexts:,} contexts"
    yield within(f"{label}: again with one more, against the first time", again, first, 0.1)
    yield within("The daemon's peak memory for that, against `profile_memory`", peak, 4 << 30, 1, mebibytes)


def huge_profile(huge: Path, large: Path, rounds: int) -> Iterator[Row]:
    """Every route that reads a profile without names, in turn from the start, with default settings."""
    indexes: dict[Path, int] = {}

    def measure(profile: Path) -> float:
        with harness.Daemon(profile) as daemon:
            start = time.perf_counter()
            context = daemon.get("/contexts?limit=1")["contexts"][0]["id"]
            for target in ("/summary", "/distribution", "/top?scope=total", "/flame", "/flame?invert=true",
                           f"/diff?base={profile.stem}", "/function/fn_0", "/record/fn_0", "/records",
                           f"/context/{context}"):
                daemon.get(target)
            for form in ("pprof", "folded", "jsonl", "yaml"):
                connection = daemon.connect()
                connection.request("GET", f"/export/{form}")
                require_same(f"the start of /export/{form}", len(connection.getresponse().read(1 << 20)), 1 << 20)
                connection.close()
            indexes[profile] = index_bytes(daemon)
            return time.perf_counter() - start

    ours, peer = in_turns(rounds, lambda: measure(huge), lambda: measure(large))
    yield within("Ten million contexts against one million: each route once, from the start", ours, peer, 12)
    yield within("Ten million contexts: all indexes against the file", indexes[huge], huge.stat().st_size, 1,
                 mebibytes)
