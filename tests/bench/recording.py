"""The processor time and the memory of `memprofd record`, beside the other heap profilers."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

import harness
import real_programs
import toolchain
from common import Row, duration, faster, in_turns, mebibytes, require_same, verdict, within

Command = Sequence[object]
RECORD = [harness.MEMPROFD, "record", "-o", "out", "--"]
PYTHON = """import json
rows = [{"id": i, "name": f"row {i}", "tags": [str(j) for j in range(i % 9)]} for i in range(30000)]
for _ in range(8):
    rows = json.loads(json.dumps(rows))"""
SQL = """create table t(id integer primary key, name text, score real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
insert into t select i, printf('name %d', i * 7919 % 50021), i % 1000 / 7.0 from n;
create index by_name on t(name);
select count(*) from (select upper(name), avg(score), group_concat(id) from t group by 1 order by 2);"""
PERL = r"""for my $round (1 .. 6) { my %rows; $rows{"row $_"} = [split /,/, "a,b,$_,$round"] for 1 .. 100000; }"""
CPP = """#include <algorithm>
#include <iostream>
#include <map>
#include <unordered_map>
#include <vector>
int main() {
  std::map<std::string, std::vector<int>> rows;
  std::unordered_map<int, std::string> names;
  for (std::string word; std::cin >> word;) rows[word].push_back(word.size()), names[word.size()] = word;
  for (auto& [word, sizes] : rows) std::ranges::stable_sort(sizes), std::cout << word << sizes[0];
}
"""


class Usage(NamedTuple):
    processor_seconds: float  # With all children.
    wall_seconds: float
    peak_bytes: int  # Of the largest process.


def measure(folder: Path, command: Command) -> Usage:
    start = time.perf_counter()
    # GNU time reports the peak, because a direct child would inherit this process's own.
    timed = ["/usr/bin/time", "-f", "%M", "-o", "peak", *command]
    process = subprocess.Popen(list(map(str, timed)), cwd=folder, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL, env={**os.environ, "PYTHONMALLOC": "malloc"})
    _, process.returncode, usage = os.wait4(process.pid, 0)
    require_same(f"the status of {command!r}", process.returncode, 0)
    return Usage(usage.ru_utime + usage.ru_stime, time.perf_counter() - start,
                 int((folder / "peak").read_text()) * 1024)


def processor_times(rounds: int, folder: Path, *commands: Command) -> list[float]:
    def side(command: Command) -> Callable[[], float]:
        return lambda: measure(folder, command).processor_seconds
    return in_turns(rounds, *map(side, commands))


def against_heaptrack(rounds: int, folder: Path, loop: Path) -> Iterator[Row]:
    (folder / "input.cpp").write_text(CPP)
    compiler = [toolchain.call("g++", "-print-prog-name=cc1plus").strip(), "-quiet", "-O1", "-std=c++20",
                "-D_GNU_SOURCE", "-imultiarch", "x86_64-linux-gnu", "input.cpp", "-o", "/dev/null"]
    programs: list[tuple[str, Command, float]] = [
        ("a malloc loop", [loop, "loop", 1, 10_000_000], 4),
        ("a malloc loop in two threads", [loop, "loop", 2, 5_000_000], 4),
        ("Python with `PYTHONMALLOC=malloc`", [sys.executable, "-c", PYTHON], 2),
        ("sqlite3", ["sqlite3", ":memory:", SQL], 1.5), ("perl", ["perl", "-e", PERL], 1.5), ("cc1plus", compiler, 1.5)]
    for name, command, target in programs:
        ours, heaptrack, alone = processor_times(rounds, folder, [*RECORD, *command],
                                                 ["heaptrack", "-o", "heap", *command], command)
        yield faster(f"`record` on {name} ({duration(alone)} alone), against heaptrack", ours, heaptrack, target)


def instrumented(rounds: int, folder: Path) -> Iterator[Row]:
    real_programs.write_ninja_file(folder, 1000)
    document = real_programs.write_yaml(folder / "in.yaml", 10_000)
    for name, command in (("yaml-cpp", [real_programs.yaml_cpp(), document]),
                          ("ninja", [real_programs.ninja(), *real_programs.NINJA_ARGUMENTS])):
        ours, alone = processor_times(rounds, folder, [*RECORD, *command], command)
        yield within(f"`record` on instrumented {name}, against that program alone", ours, alone, 1.2)
    plain = [real_programs.yaml_cpp(instrumented=False), real_programs.write_yaml(document, 2000)]
    ours, dhat = processor_times(1, folder, [*RECORD, *plain], ["valgrind", "--tool=dhat", *plain])
    yield faster("`record` on plain yaml-cpp, against DHAT", ours, dhat, None)


def costs(rounds: int, folder: Path, loop: Path) -> Iterator[Row]:
    def typical(mode: str, *sizes: int) -> list[Usage]:
        turns = [[measure(folder, [*RECORD, loop, mode, size]) for size in sizes] for _ in range(rounds)]
        return [sorted(side)[rounds // 2] for side in zip(*turns)]

    # The table of blocks is in `record`, which is then the largest process.
    few, many = typical("keep", 1_000_000, 10_000_000)
    each = (many.peak_bytes - few.peak_bytes) / 9_000_000
    yield Row("Memory for a live block", f"{each:.0f} B", "", "", verdict("≤ 64 B", each <= 64))
    yield within("Ten million live blocks, against a million", many.processor_seconds, few.processor_seconds, 12)
    few, many = typical("stacks", 17, 20)
    yield within("A million contexts, against an eighth", many.processor_seconds, few.processor_seconds, 12)
    yield within("Their memory", many.peak_bytes, few.peak_bytes, 10, mebibytes)
    children = [loop, "children", 1000]
    ours, alone = (measure(folder, command).wall_seconds / 1000 for command in ([*RECORD, *children], children))
    yield Row("A child that allocates once, against that alone", duration(ours), duration(alone), "",
              verdict("≤ 5 ms", ours <= 0.005))


def run_times(rounds: int) -> Iterator[Row]:
    harness.install("heaptrack", "valgrind", "sqlite3", "perl")
    with tempfile.TemporaryDirectory() as directory:
        folder, loop = Path(directory), Path(directory, "loop")
        toolchain.call("gcc", "-O2", "-g", "-pthread", harness.FIXTURES / "sources/malloc_loop.c", "-o", loop)
        yield from against_heaptrack(rounds, folder, loop)
        yield from instrumented(rounds, folder)
        yield from costs(rounds, folder, loop)
