"""What each release wrote or took as settings still opens. The stored files never change.

The figures follow from the programs beside them. app.c has seven blocks of 100 bytes, and one of 300,000 that lives
untouched for two seconds. app.cpp keeps 1,000 accounts of 24 bytes, and then has a spike of 300,000.
"""

import hashlib
import json
import re

import pytest

import harness

RELEASED = harness.FIXTURES / "released"
SECOND = RELEASED / "0.2.0"
THIRD = RELEASED / "0.3.0"
APP = SECOND / "app.memprofdata"


def sizes(answer):
    return {row["short_name"]: row["self"]["total_size"] for row in answer["rows"]}


def served_with(config, *targets):
    token = {"Authorization": "Bearer " + (RELEASED / "token").read_text().strip()}
    with harness.Daemon("--config", config) as daemon:
        assert daemon.fetch("/summary").status == 401
        return [json.loads(daemon.fetch(target, headers=token).body) for target in targets]


def test_every_copy_of_the_version_is_that_of_the_program():
    def read(path):
        return (harness.ROOT / path).read_text()
    lock = json.loads(read("server/vscode/package-lock.json"))
    assert {re.search(r"project\(memprofd VERSION (\S+)", read("CMakeLists.txt"))[1],
            json.loads(read("proto-json/openapi.json"))["info"]["version"],
            json.loads(read("server/vscode/package.json"))["version"], lock["version"], lock["packages"][""]["version"],
            re.search(r"image: memprofd:(\S+)", read("docker/kubernetes.yaml"))[1],
            } == {harness.run("--version").stdout.split()[1]}


def test_the_settings_of_the_first_release():
    summary, = served_with(RELEASED / "0.1.0/memprofd.toml", "/summary")
    assert (summary["profile"], summary["thresholds"]["cold_lifetime"]) == ("old", 1)
    assert summary["records"] == len(harness.llvm_records(harness.fixture("yaml-stacks-v3")))


def test_the_settings_of_the_second_release():
    top, source = served_with(SECOND / "memprofd.toml", "/top", "/source?file=app.c&text=true")
    assert sizes(top) == {"keep": 300_000, "churn": 700} and top["totals"]["cold_size"] == 300_000
    assert (source["text"], source["text_fit"]) == ((SECOND / "app.c").read_text(), "same")


def test_a_symbols_file_with_calls_and_checksums():
    largest = harness.get("/contexts", APP)["contexts"][0]
    assert largest["allocator"] == "malloc"
    assert [(frame["name"], frame["line"]) for frame in largest["call_stack"]] == [
        ("wrapper", 7), ("keep", 9), ("main", 15)]
    checksum = hashlib.md5((SECOND / "app.c").read_bytes()).hexdigest()
    assert harness.get("/source?file=app.c", APP)["file_md5"] == checksum


@pytest.mark.parametrize("name, size, cold", [("app", 300_700, 0), ("twice", 601_400, 0),
                                              ("compiler", 300_700, 300_000)])
def test_the_profiles_of_record_and_merge(name, size, cold):
    profile = SECOND / f"{name}.memprofdata"
    totals = harness.get("/summary", profile)["totals"]
    assert (totals["contexts"], totals["total_size"], totals["cold_size"]) == (2, size, cold)
    assert harness.run("check", profile).returncode == 0


def test_a_budget_file_with_every_key():
    done = harness.run("budget", SECOND / "budgets.toml", APP, "--base", SECOND / "twice.memprofdata",
                       "--symbols", SECOND / "app.symbols.json", "--base-scale=0.5", "--format=json")
    assert done.returncode == 3, done.stderr
    assert [(row["value"], row["growth_limit"], row["exceeded"]) for row in json.loads(done.stdout)["budgets"]] == [
        (300_700, 300_700 * 1025 // 1000, []), (7, None, ["max"]), (300_700, None, []), (300_000, 301_024, [])]


def test_a_recording_with_the_first_version_of_its_section():
    """app.c lies beside it, and was built with histograms and ends by starting a static program."""
    profile = harness.FIXTURES / "recorded/section-1.memprofdata"
    rows = {row["short_name"]: row["self"] for row in harness.get("/top?focus=main", profile)["rows"]}
    assert {name: (one["peak_size"], one["live_size"], one["temporary_count"]) for name, one in rows.items()} == {
        "Keep": (16, 16, 0), "Spike": (300_000, 0, 0), "Churn": (0, 0, 10)}
    assert harness.get("/contexts?function=Keep", profile)["contexts"][0]["histogram"] == [0, 3]
    run = harness.get("/summary", profile)["recording"]
    assert (run["command"], run["ended"], len(run["missed"])) == (["./app"], "exit", 1)
    assert harness.run("check", profile).returncode == 0


def test_a_recording_with_types():
    profile = THIRD / "app.memprofdata"
    row, = harness.get("/top?by=type&data_type=Account", profile)["rows"]
    assert (row["sizeof"], row["self"]["live_size"], row["self"]["peak_size"]) == (24, 24_000, 24_000)
    layout = harness.get("/layout?data_type=Account", profile)
    assert [(member["name"], member["offset"], member["accesses"]) for member in layout["members"]] == [
        ("state", 0, 0), ("id", 8, 1000), ("kind", 16, 0)]
    assert harness.run("check", profile).returncode == 0


def test_a_profile_for_the_compiler_from_a_recording_with_its_section():
    assert harness.get("/summary", THIRD / "compiler.memprofdata")["totals"]["cold_size"] == 324_000


def test_budgets_on_a_type_and_on_the_peak():
    done = harness.run("budget", THIRD / "budgets.toml", THIRD / "app.memprofdata", "--format=json")
    assert [(row["value"], row["exceeded"]) for row in json.loads(done.stdout)["budgets"]] == [
        (24_000, ["max"]), (300_000, [])]
