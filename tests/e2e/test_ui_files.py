"""The explorer's files are in the program, and are served with the headers that keep names from becoming code."""

import re
from urllib.parse import quote

import pytest

import harness

SOURCES = harness.ROOT / "server" / "ui"
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
FILES = sorted(path for path in SOURCES.rglob("*") if path.suffix in TYPES)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ui")
    (directory / "token").write_text("a-token-that-only-this-test-uses")
    with harness.Daemon(harness.EXAMPLE, "--token-file", directory / "token", cwd=directory) as running:
        yield running


def test_every_file_is_served_as_written_and_needs_no_token(daemon):
    assert daemon.fetch("/summary").status == 401
    for path in FILES:
        response = daemon.fetch(f"/ui/{path.relative_to(SOURCES)}")
        assert (response.status, response.body) == (200, path.read_bytes()), path
        assert response.getheader("Content-Type").startswith(TYPES[path.suffix])


def test_the_page_takes_any_query_and_has_a_strict_policy(daemon):
    response = daemon.fetch("/?view=function&utm_source=chat")
    assert response.body == (SOURCES / "index.html").read_bytes()
    policy = dict(rule.split(" ", 1) for rule in response.getheader("Content-Security-Policy").split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
    assert response.getheader("X-Content-Type-Options") == "nosniff"


def test_browsers_check_for_a_newer_file(daemon):
    response = daemon.fetch("/ui/main.js")
    assert response.getheader("Cache-Control") == "no-cache"
    assert daemon.fetch("/ui/main.js", headers={"If-None-Match": response.getheader("ETag")}).status == 304


def test_the_page_loads_only_its_own_files():
    names = {path.relative_to(SOURCES) for path in FILES}
    page = (SOURCES / "index.html").read_text()
    loaded = re.findall(r'<(?:link|script)[^>]* (?:href|src)="([^"]+)"', page)
    assert loaded and set(loaded) <= {f"ui/{name}" for name in names}
    for path in FILES:
        for name in re.findall(r' from "([^"]+)"', path.read_text()):
            assert name.startswith(".") and (path.parent / name).resolve() in FILES, path


@pytest.mark.parametrize("name", ["", "absent.js", "ui_routes.cpp", "../token", "%2e%2e%2ftoken", "../summary"])
def test_nothing_else_is_served(daemon, name):
    assert daemon.fetch(f"/ui/{name}").status == 404


def test_a_filter_by_line_takes_the_frames_on_that_line_only():
    def get(target):
        return harness.get(target, harness.EXAMPLE)

    contexts = get("/contexts?limit=10000")["contexts"]
    # Another line of the same function is in other stacks.
    first, _, *_ = get("/function/search::Index::Add")["lines"]
    place = ("docs/example/index.cpp", first["line"])
    through = [each["id"] for each in contexts if place in [(at["file"], at["line"]) for at in each["call_stack"]]]
    assert 0 < len(through) < get("/function/search::Index::Add")["total"]["contexts"]
    line = f"index.cpp:{first['line']}"
    assert [each["id"] for each in get(f"/contexts?limit=10000&focus={line}")["contexts"]] == through
    assert get(f"/summary?focus=docs/example/{line}")["totals"]["contexts"] == len(through)
    assert get(f"/summary?focus={line[1:]}")["totals"]["contexts"] == 0
    assert get(f"/summary?ignore={line}")["totals"]["contexts"] == len(contexts) - len(through)
    places = [{(row["file"], row["line"]) for row in get(f"/top?by=line&scope=total&limit=10000&hide={hide}")["rows"]}
              for hide in ("", line)]
    assert places[0] - places[1] == {place}
    done = harness.run("diff", harness.EXAMPLE, harness.EXAMPLE.with_stem("example-after"), "--focus", line)
    assert done.returncode == 2 and "name the function" in done.stderr


def test_a_zoomed_flame_graph_names_its_path():
    main = harness.get("/flame?max_nodes=3", harness.EXAMPLE)["root"]["children"][0]
    path = [{"name": node["name"], "guid": node["guid"]} for node in (main, main["children"][0])]
    zoomed = harness.get(f"/flame?zoom={path[0]['guid']},{path[1]['guid']}", harness.EXAMPLE)
    assert zoomed["zoom"] == path and path[0]["name"] == "main"


def test_a_zoom_finds_a_name_as_the_graph_spells_it_or_says_that_there_is_none():
    step = harness.get("/flame?max_nodes=3", harness.EXAMPLE)["root"]["children"][0]["children"][0]
    root = harness.get(f"/flame?zoom=main,{quote(step['name'])}", harness.EXAMPLE)["root"]
    assert "::" in step["name"] and (root["guid"], root["totals"]) == (step["guid"], step["totals"])
    done = harness.run("get", "/flame?zoom=main,nowhere::Nothing", harness.EXAMPLE)
    assert done.returncode != 0 and "nowhere::Nothing" in done.stderr
