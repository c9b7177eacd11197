"""Every command and query of docs/sql.md, in the real DuckDB and ClickHouse, against /summary and the naive model."""

import json
import os
import re
import shutil
import socket
import subprocess
from collections import defaultdict
from random import Random

import pytest

import harness
import model
import toolchain
from profiles import Image, Record, write_symbols

PAGE = (harness.ROOT / "docs/sql.md").read_text()
EXPORT, LOAD_DUCKDB, LOAD_CLICKHOUSE = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
TOTALS, LINES, DISAGREEING = re.findall(r"```sql\n(.*?)```", PAGE, re.S)
CLICKHOUSE_CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host><tcp_port>{port}</tcp_port>
  <path>{directory}/</path><mark_cache_size>5368709120</mark_cache_size>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
  </default></users>
</yandex>"""


def shell(script, directory, *programs):
    path = ":".join([*map(str, programs), os.environ["PATH"]])
    toolchain.call("sh", "-ec", script, cwd=directory, env={**os.environ, "PATH": path}, timeout=120)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Three hosts with one build and their own counters, of which one has no symbols, and a file that is damaged."""
    directory = tmp_path_factory.mktemp("sql")
    (directory / "fleet").mkdir()
    random, guids = Random(1), list(range(1, 12))
    stacks = model.random_records(random, guids, 300)
    symbols = {guid: symbol._replace(name=f"{symbol.name}<'\"\\é>", positions=())
               for guid, symbol in model.random_symbols(random, guids).items()}
    models = {}
    for name, names in (("a", None), ("b's höst", symbols), ("c", symbols)):
        records = {guid: Record([(stack, model.random_counters(random, model.HOT_COLD, False))
                                 for stack, _ in record.allocs], record.calls) for guid, record in stacks.items()}
        Image(records).write(directory / f"fleet/{name}.memprofdata")
        if names:
            write_symbols(directory / f"fleet/{name}.symbols.json", names)
        models[name] = model.Model(records, names)
    (directory / "fleet/damaged.memprofdata").write_bytes(Image(stacks).bytes[:200])
    shell(EXPORT, directory, harness.MEMPROFD.parent)
    return directory, models


def duckdb(directory):
    program = shutil.which("duckdb") or harness.WORK / "duckdb/bin/duckdb"
    if not os.path.exists(program):
        if not shutil.which("micromamba"):
            pytest.skip("needs duckdb on PATH, or micromamba to install it from conda-forge")
        toolchain.call("micromamba", "create", "-qy", "-p", harness.WORK / "duckdb", "-c", "conda-forge", "duckdb-cli")
    shell(LOAD_DUCKDB, directory, os.path.dirname(program))
    yield lambda query: toolchain.call(program, "-jsonlines", directory / "fleet.duckdb", query)


def clickhouse(directory):
    harness.install("clickhouse-server", "clickhouse-client")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (directory / "clickhouse").mkdir()
    config = directory / "clickhouse/config.xml"
    config.write_text(CLICKHOUSE_CONFIG.format(port=port, directory=config.parent))
    client = f"clickhouse-client --host 127.0.0.1 --port {port}"
    with subprocess.Popen(["/usr/sbin/clickhouse-server", f"--config-file={config}"], cwd=config.parent) as server:
        def is_ready():
            assert server.poll() is None
            return subprocess.run([*client.split(), "--query", "SELECT 1"], capture_output=True).returncode == 0

        try:
            harness.eventually(is_ready)
            shell(LOAD_CLICKHOUSE.replace("clickhouse-client", client), directory)
            yield lambda query: toolchain.call(*client.split(), "--format", "JSONEachRow", "--query", query)
        finally:
            server.kill()


@pytest.fixture(scope="module", params=[duckdb, clickhouse])
def ask(request, fleet):
    """The rows of a query. Both engines quote their widest integers."""
    def plain(value):
        return int(value) if isinstance(value, str) and value.isdigit() else value

    for run in request.param(fleet[0]):
        yield lambda query: [tuple(map(plain, json.loads(line).values())) for line in run(query).splitlines()]


def test_the_sums_equal_the_summary_and_the_model(fleet, ask):
    directory, models = fleet
    *rows, damaged = ask(TOTALS)
    figures = ("contexts", "total_size", "alloc_count", "cold_size", "byte_seconds")
    for totals_of in (lambda name: harness.get("/summary", directory / f"fleet/{name}.memprofdata")["totals"],
                      lambda name: model.totals(models[name].contexts({}))):
        assert rows == [(name, *map(totals_of(name).get, figures), None) for name in models]
    assert damaged[:3] == ("damaged", 0, None) and damaged[-1]


def test_the_lines_that_hold_most(fleet, ask):
    held, profiles = defaultdict(int), defaultdict(set)
    for name, side in fleet[1].items():
        for context in side.contexts({}):
            place = next(((side.label_of(leaf.guid), side.file_of(leaf.guid), side.line_of(leaf))
                          for leaf in context.visible), (None, None, None))
            if figure := model.totals([context])["byte_seconds"]:
                held[place] += figure
                profiles[place].add(name)
    assert ask(LINES) == [(*place, len(profiles[place]), held[place])
                          for place in sorted(held, key=held.get, reverse=True)[:20]]


def test_the_stacks_that_are_cold_only_somewhere(fleet, ask):
    by_id = defaultdict(list)
    for side in fleet[1].values():
        for context in side.contexts({}):
            by_id[tuple(frame._replace(inline=False) for frame in context.stack)].append(context)
    expected = [(model.totals(contexts)["cold_size"], model.totals(contexts)["total_size"])
                for contexts in by_id.values() if len({context.type == "cold" for context in contexts}) == 2]
    rows = [row[2:] for row in ask(DISAGREEING)]
    assert [cold for cold, _ in rows] == sorted((cold for cold, _ in expected), reverse=True)[:20]
    assert len(rows) == 20 and set(rows) <= set(expected)
