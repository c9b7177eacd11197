"""Real answers and problems fit the OpenAPI document, and have no member that it lacks."""

import json
import re

import jsonschema
import pytest

import harness
from documented import DOCUMENT, checked, path_of, validate
from model import FIGURES
from profiles import Frame, Image, Record, counters, hexed, records_of

ODD = ["tiny-llvm15-v0", "tiny-llvm19-v1-two-runs", "tiny-llvm22-v4-full", "yaml-callees-v4", "yaml-data-access-v4",
       "yaml-empty-stack-v3", "yaml-empty-v2", "yaml-extremes-v4", "yaml-schema-no-density-v3", "yaml-schema-none-v4",
       "yaml-schema-one-field-v2"]
TARGETS = """/records?limit=4 /records?q=a&limit=4 /data-access /summary /findings /distribution /symbols?limit=4
    /record/{guid}?limit=2 /record/{guid}?limit=2&frames=table /function/{guid}?limit=3 /context/{id}
    /top?limit=4 /top?by=line&scope=total&limit=9 /top?by=file&limit=4 /contexts?limit=2 /contexts?limit=2&frames=table
    /diff?base=example&limit=3 /diff?base=named&by=line&scope=total&limit=9 /diff?base=named&by=file&limit=3
    /source?file=main.cpp&limit=3 /source?file=src/tiny.cpp /flame?max_nodes=5 /flame?max_nodes=5&base=named
    /flame?max_nodes=5&format=rows /flame?max_nodes=5&format=rows&base=named
    /hints?cold_lifetime=0&limit=3 /hints?by=line&limit=3 /contexts?hints=true&limit=2
    /export/pprof /export/folded /export/yaml"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    directory = tmp_path_factory.mktemp("profiles")
    (directory / "bad.memprofdata").write_text("not a profile")
    Image({1: Record([((Frame(1),) * 20_000, counters())])}).write(directory / "deep.memprofdata")
    records = records_of([((Frame(1),), {**counters(), "peak_size": 8})])
    Image(records).add_recording(records, [0, 8]).write(directory / "recorded.memprofdata")
    damaged = Image({1: Record()})
    damaged.put(damaged.at["record", "data", 1], 99)
    damaged.write(directory / "damaged.memprofdata")
    with harness.Daemon(harness.EXAMPLE, *map(harness.fixture, ODD), directory,
                        f"named={harness.fixture('tiny-llvm22-v4-two-runs')}",
                        f"--symbols=named={harness.ROOT}/tests/fuzz/seeds/tiny.symbols.json") as running:
        yield running


def test_an_undocumented_member_fails():
    totals = dict.fromkeys(FIGURES, 0)
    neighbours = {"$ref": "#/components/schemas/Neighbours"}
    validate(neighbours, [{"guid": hexed(1), "name": "f", "totals": totals}])
    with pytest.raises(jsonschema.ValidationError):
        validate(neighbours, [{"guid": hexed(1), "surprise": 1, "totals": totals}])


def test_every_route_answers_as_documented(daemon):
    targets = ["/profiles?limit=3", "/healthz", "/readyz", "/metrics", "/openapi.json", "/",
               re.search(r"ui/[\w.-]+", daemon.fetch("/").body.decode()).expand(r"/\g<0>"),
               "/export/contexts?profiles=[bn]*",
               "/trend", "/trend?by=line&scope=total&limit=9", "/trend?by=file&order=name",
               "/export/jsonl?profile=named", "/export/jsonl?profile=yaml-schema-none-v4",
               "/timeline?profile=recorded", "/timeline?profile=recorded&by=line",
               "/layout?data_type=Posting", "/top?by=type", "/diff?base=example&by=type&limit=3",
               "/function/_ZL10file_localv?profile=named"]
    for name in ["example", "named", *ODD]:
        first = daemon.get(f"/contexts?profile={name}&limit=1")["contexts"] or [{"id": 1, "call_stack": []}]
        guid = (first[0]["call_stack"] or [{"guid": 1}])[0]["guid"]
        for target in TARGETS.format(guid=guid, id=first[0]["id"]).split():
            targets.append(f"{target}{'&' if '?' in target else '?'}profile={name}")
    statuses = {target: checked(daemon, target).status for target in targets}
    assert max(statuses.values()) < 500
    assert {path_of(target) for target in targets if statuses[target] == 200} == set(DOCUMENT["paths"])
    assert daemon.get("/openapi.json") == DOCUMENT


@pytest.mark.parametrize("target, options, status, code", [
    ("/top?limit=0", {}, 400, "bad_request"),
    ("/source?file=a&profile=yaml-empty-v2", {}, 400, "needs_symbols"),
    ("/summary", {"headers": {"Host": "elsewhere.example"}}, 403, "forbidden_host"),
    ("/record/make_bufer?profile=named", {}, 404, "not_found"),
    ("/summary", {"method": "POST"}, 405, "method_not_allowed"),
    ("/record/ns::Make?profile=named", {}, 409, "ambiguous_name"),
    ("/source?file=tiny.cpp&profile=named", {}, 409, "ambiguous_name"),
    ("/top?revision=0", {}, 409, "profile_changed"),
    ("/record/1?profile=deep", {}, 422, "too_large"),
    ("/summary", {"headers": {"X": "x" * 70_000}}, 431, "headers_too_large"),
    ("/record/1?profile=damaged", {}, 500, "corrupt_profile"),
    ("/summary?profile=bad", {}, 500, "corrupt_profile")])
def test_problems_are_as_documented(daemon, target, options, status, code):
    response = checked(daemon, target, **options)
    problem = json.loads(response.body)
    assert (response.status, problem["status"], problem["code"]) == (status, status, code)


def test_troubled_profiles_are_listed_as_documented(daemon):
    daemon.fetch("/summary?profile=bad")
    assert b'"failed"' in checked(daemon, "/profiles").body
    harness.eventually(lambda: daemon.fetch("/readyz").status == 200)
    assert b'"degraded"' in checked(daemon, "/readyz").body
    assert b"null" in checked(daemon, "/records?profile=damaged").body
