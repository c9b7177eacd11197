"""Runs every query of the Grafana dashboard as its data sources would, with the settings of the compose file."""

import datetime
import functools
import json
import math
import os
import re
import shutil
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

import harness
from harness import EXAMPLE, Daemon, eventually

DOCKER = harness.ROOT / "docker"
DASHBOARD = json.loads((DOCKER / "grafana/dashboards/memprofd.json").read_text())
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
PROFILE = "nightly & wéekly"
OTHER = EXAMPLE.with_stem("example-after")


@functools.cache
def load_yaml(name):
    harness.install("python3-yaml")
    import yaml
    return yaml.safe_load((DOCKER / name).read_text())


def data_sources():
    sources = load_yaml("grafana/provisioning/datasources/memprofd.yaml")["datasources"]
    return {source["uid"]: source for source in sources}


def queries(uid):
    return [(panel["title"], target) for panel in DASHBOARD["panels"] if panel.get("datasource", {}).get("uid") == uid
            for target in panel["targets"]]


@pytest.fixture(scope="module", params=["token", "open"])
def daemon(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("profiles")
    shutil.copy(EXAMPLE, directory / f"{PROFILE}.memprofdata")
    shutil.copy(EXAMPLE.with_name("example.symbols.json"), directory / f"{PROFILE}.symbols.json")
    for suffix in (".memprofdata", ".symbols.json"):
        os.utime(shutil.copy(OTHER.with_suffix(suffix), directory / f"other{suffix}"), (86400, 86400))
    environment = load_yaml("compose.yaml")["services"]["memprofd"]["environment"]
    arguments = ["--allow-host", environment["MEMPROFD_ALLOW_HOST"]]
    token = DOCKER / "grafana/no-token"
    if request.param == "token":
        token = tmp_path_factory.mktemp("secrets") / "token"
        token.write_text("a-long-enough-secret-token\n")
        arguments += ["--token-file", token]
    with Daemon(directory, *arguments) as running:
        running.token_file = token
        yield running


def infinity_table(daemon, query, **chosen):
    """The rows that the Infinity data source makes of a query."""
    values = {name: variable.get("current", {}).get("value", PROFILE) for name, variable in VARIABLES.items()} | chosen
    target = re.sub(r"\$\{(\w+)(:percentencode)?\}",
                    lambda found: urllib.parse.quote(values[found[1]]) if found[2] else values[found[1]], query["url"])
    host = urllib.parse.urlsplit(data_sources()["memprofd"]["url"]).netloc
    token = daemon.token_file.read_text().strip()
    response = daemon.fetch(target, headers={"Host": host, "Authorization": f"Bearer {token}"})
    assert response.status == 200, response.body
    root = json.loads(response.body)[query["root_selector"]]
    rows = []
    for item in root if isinstance(root, list) else [root]:
        rows.append({})
        for column in query["columns"]:
            value = functools.reduce(dict.__getitem__, column["selector"].split("."), item)
            if value is not None or not column["selector"].endswith(("peak_size", "live_size", "line")):
                assert type(value) is {"number": int, "string": str, "timestamp": str}[column["type"]], (column, value)
            rows[-1][column["text"]] = value
    return rows


def test_the_files_agree():
    compose, sources = load_yaml("compose.yaml"), data_sources()
    for user in [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"] + [VARIABLES["profile"]]:
        assert sources[user["datasource"]["uid"]]["type"] == user["datasource"]["type"]
    assert {urllib.parse.urlsplit(source["url"]).hostname for source in sources.values()} <= set(compose["services"])
    assert sources["memprofd"]["jsonData"]["allowedHosts"] == [sources["memprofd"]["url"]]
    job, = load_yaml("prometheus.yml")["scrape_configs"]
    assert ["http://" + target for target in job["static_configs"][0]["targets"]] == [sources["memprofd"]["url"]]
    mounts = {volume.split(":")[1]: DOCKER / volume.split(":")[0] for service in compose["services"].values()
              for volume in service["volumes"] if volume.startswith("./")}
    assert all(path.exists() for path in mounts.values())
    provider, = load_yaml("grafana/provisioning/dashboards/memprofd.yaml")["providers"]
    assert (mounts[provider["options"]["path"]] / "memprofd.json").exists()
    plugin, version = compose["services"]["grafana"]["environment"]["GF_PLUGINS_PREINSTALL_SYNC"].split("@")
    assert plugin == sources["memprofd"]["type"]
    assert f"Grafana {compose['services']['grafana']['image'].split(':')[1]} and Infinity {version}" in (
        harness.ROOT / "docs/deployment.md").read_text()
    cells = [(x, y) for at in (panel["gridPos"] for panel in DASHBOARD["panels"])
             for x in range(at["x"], at["x"] + at["w"]) for y in range(at["y"], at["y"] + at["h"])]
    assert len(cells) == len(set(cells)), "panels overlap"
    assert all(service["secrets"] == ["token"] for service in compose["services"].values())


def test_grafana_gets_a_random_password_that_lasts(tmp_path):
    service = load_yaml("compose.yaml")["services"]["grafana"]
    shell, script, start = service["entrypoint"]
    source, = (volume.split(":")[0] for volume in service["volumes"] if volume.split(":")[1] == script)
    assert start == "/run.sh"  # The image's own entry point, which reads the variables that end in __FILE.

    def password(volume):
        volume.mkdir(exist_ok=True)
        return subprocess.check_output([shell, DOCKER / source, "sh", "-c", 'cat "$GF_SECURITY_ADMIN_PASSWORD__FILE"'],
                                       env={**os.environ, "GF_PATHS_DATA": str(volume)}).strip()

    first = password(tmp_path / "one")
    assert len(first) == 32 and first == password(tmp_path / "one") != password(tmp_path / "other")
    assert (tmp_path / "one/admin-password").stat().st_mode & 0o077 == 0


def test_every_query_of_the_daemon(daemon):
    assert infinity_table(daemon, VARIABLES["profile"]["query"]["infinityQuery"]) == [{"name": PROFILE},
                                                                                      {"name": "other"}]
    by_title = dict(queries("memprofd"))
    assert all(infinity_table(daemon, query) for query in by_title.values())
    totals, = infinity_table(daemon, by_title["Totals"])
    stored = harness.get("/summary", EXAMPLE)["stored"]  # LLVM's own counts.
    # LLVM also calls libstdc++'s emergency pool cold, whose accesses nobody counts.
    assert (totals["Contexts"], totals["Cold contexts"]) == (stored["contexts"], stored["cold_contexts"] - 1)
    assert infinity_table(daemon, by_title["Totals"], cold_lifetime="0", cold_density="1e9")[0]["Cold"] > totals["Cold"]

    assert VARIABLES["metric"]["query"] == "total_size,peak_size,live_size,cold_size"
    for metric, whole in [("total_size", totals["Allocated"]), ("cold_size", totals["Cold"])]:
        rows = infinity_table(daemon, by_title["Flame graph of $metric"], metric=metric)
        assert (rows[0]["level"], rows[0]["value"]) == (0, whole)
        path = []
        for row in rows:
            assert row is rows[0] or 0 < row["level"] <= len(path)
            path[row["level"]:] = [row]
            if row["level"]:
                path[-2]["children"] = path[-2].get("children", 0) + row["value"]
        assert all(row["value"] == row["self"] + row.get("children", 0) for row in rows)


def test_the_trend(daemon):
    by_title = dict(queries("memprofd"))
    # The two were recorded side by side, so either may have ended first.
    summaries = [harness.get("/summary", profile) for profile in (OTHER, EXAMPLE)]
    for title, metric in [("Allocated in each profile", "total_size"), ("Allocations in each profile", "alloc_count"),
                          ("Held in each profile", "byte_seconds")]:
        times, values = zip(*(row.values() for row in infinity_table(daemon, by_title[title])))
        assert sorted(values) == sorted(summary["totals"][metric] for summary in summaries)
        first, second, started = map(datetime.datetime.fromisoformat, (*times, summaries[0]["recording"]["started"]))
        assert started < first <= second < started + datetime.timedelta(minutes=10)
        assert len(infinity_table(daemon, by_title[title], series="nightly &*")) == 1
    changes = harness.get("/diff?by=line&base=example-after", EXAMPLE, OTHER)["rows"][:10]
    assert [(row["Line"], row["Change"]) for row in infinity_table(daemon, by_title["Lines that changed most"])[:10]] \
        == [(row["line"], row["delta"]["total_size"]) for row in changes]


def test_every_query_of_prometheus(daemon, tmp_path):
    harness.install("prometheus")
    config = tmp_path / "prometheus.yml"
    config.write_text((DOCKER / "prometheus.yml").read_text().replace("memprofd:8080", f"127.0.0.1:{daemon.port}")
                      .replace("/run/secrets/token", str(daemon.token_file)).replace("15s", "500ms"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "%s:%d" % free.getsockname()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def values(expression):
        query = urllib.parse.urlencode({"query": expression.replace("$__rate_interval", "1m")})
        try:
            with direct.open(f"http://{address}/api/v1/query?{query}", timeout=harness.TIMEOUT_SECONDS) as response:
                found = [float(series["value"][1]) for series in json.load(response)["data"]["result"]]
        except urllib.error.URLError as error:
            assert getattr(error, "code", 503) == 503, expression  # It is still starting.
            return []
        return [value for value in found if math.isfinite(value)]

    def with_traffic(expression):
        daemon.fetch("/nowhere")
        infinity_table(daemon, dict(queries("memprofd"))["Totals"])
        return values(expression)

    command = ["prometheus", f"--config.file={config}", f"--storage.tsdb.path={tmp_path / 'data'}",
               f"--web.listen-address={address}", "--log.level=warn"]
    with subprocess.Popen(command) as prometheus:
        try:
            results = {title: eventually(functools.partial(with_traffic, target["expr"]))
                       for title, target in queries("memprofd-prometheus")}
        finally:
            prometheus.kill()
    totals = harness.get("/summary", EXAMPLE)["totals"]  # Its file is the newest.
    assert results["Allocated bytes"] == [totals["total_size"]]
    assert results["Held memory"] == [totals["byte_seconds"]]
    assert results["Cold share"] == [pytest.approx(totals["cold_size"] / totals["total_size"])]
    assert 0 < results["Cache hit rate"][0] <= 1
