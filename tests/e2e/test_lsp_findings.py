"""Held memory, findings, the compiler's verdict, and what the language server offers an editor's extension."""

import shutil

import harness
from harness import EXAMPLE, Daemon, eventually
from lsp_client import Editor, position

SOURCE = EXAMPLE.with_name("index.cpp")
AFTER = EXAMPLE.with_name("example-after.memprofdata")
RESERVE, COLD_CALL, SNAPSHOT_CALL = 8, 33, 89


def findings_in_source(profile=EXAMPLE, shift=0):
    return sorted((row["line"] - 1 + shift, row["kind"], f"{row['summary']} {row['advice']}")
                  for row in harness.get("/findings", profile)["findings"] if row["file"].endswith("/index.cpp"))


def test_findings_are_quiet_diagnostics_that_follow_the_text_and_the_profile(tmp_path):
    project = shutil.copytree(EXAMPLE.parent, tmp_path / "example")
    profile = project / "example.memprofdata"
    with Editor(profile) as editor:
        editor.open(project / "index.cpp")
        assert eventually(editor.diagnostics) == findings_in_source()
        assert {(RESERVE, "held"), (RESERVE, "cold")} < {found[:2] for found in editor.diagnostics()}
        assert {d["severity"] for d in editor.sent("textDocument/publishDiagnostics")[-1]["diagnostics"]} == {4}
        editor.change("\n\n", (0, 0))
        before = findings_in_source(shift=2)
        eventually(lambda: editor.diagnostics() == before)
        harness.run("merge", profile, profile, "-o", profile)
        doubled = findings_in_source(profile, shift=2)
        assert doubled != before and eventually(lambda: editor.diagnostics() == doubled)
        editor.notify("textDocument/didClose", {"textDocument": editor.document})
        eventually(lambda: editor.diagnostics() == [])


def test_diagnostics_can_be_turned_off():
    with Editor(EXAMPLE, "--no-diagnostics", options={"overview": True}) as editor:
        editor.open(SOURCE)
        editor.first_labels()
        eventually(lambda: any(overview["findings"] for overview in editor.sent("memprofd/overview")))
    assert editor.sent("textDocument/publishDiagnostics") == []


def test_findings_go_with_the_daemon():
    with Daemon(EXAMPLE, AFTER) as daemon:
        editor = Editor("--server", daemon.url, "--profile", "example", options={"overview": True})
        editor.open(SOURCE)
        eventually(editor.diagnostics)
        overview = editor.sent("memprofd/overview")[-1]
        assert (overview["profile"], sorted(overview["profiles"])) == ("example", ["example", "example-after"])
        assert [(row["file"], row["line"], row["kind"]) for row in overview["findings"]] == \
            [(row["file"], row["line"], row["kind"]) for row in daemon.get("/findings?profile=example")["findings"]]
    with editor:
        eventually(lambda: editor.diagnostics() == [])
        overview = editor.sent("memprofd/overview")[-1]
        assert overview["findings"] == [] and "cannot reach" in overview["problem"]


def test_hovers_give_held_memory_and_the_compilers_verdict():
    with Editor(EXAMPLE) as editor:
        editor.open(SOURCE)
        editor.first_labels()
        assert "Holds 1.9 GiB·s (size times lifetime), 52% of all" in editor.hover(RESERVE)["value"]
        assert "the compiler can hint it cold" in editor.hover(COLD_CALL)["value"]
        assert "by cloning its callers" in editor.hover(SNAPSHOT_CALL)["value"]
        assert "the compiler" not in editor.hover(18)["value"]


def test_hovers_outlive_an_unreadable_optimised_binary():
    with Daemon(EXAMPLE, "--optimized", SOURCE) as daemon, Editor("--server", daemon.url) as editor:
        editor.open(SOURCE)
        editor.first_labels()
        assert "long-lived" in editor.hover(COLD_CALL)["value"]


def test_one_metric_alone():
    rows = harness.get("/source?file=index.cpp", EXAMPLE)["lines"]
    with Editor(EXAMPLE, "--metric", "cold_size") as editor:
        editor.open(SOURCE)
        assert set(editor.first_labels()) == {row["line"] - 1 for row in rows if row["total"]["cold_size"]}
        assert editor.labels()[SNAPSHOT_CALL].startswith("4.0 MiB cold · 46% of all")
    with Editor(EXAMPLE, "--metric", "byte_seconds") as editor:
        editor.open(SOURCE)
        assert editor.first_labels()[RESERVE] == "holds 1.9 GiB·s · 52% of all"
        assert editor.lenses()[RESERVE]["title"] == "holds 1.9 GiB·s · 52% of all · allocated here"


def test_the_lifetime_of_temporaries_is_passed_to_a_daemon():
    def lines(*flags):
        rows = harness.get("/source?file=index.cpp", EXAMPLE, *flags)["lines"]
        return {row["line"] - 1 for row in rows if row["total"]["temporary_count"]}

    lenient = ["--temporary-lifetime", "1e6"]
    with Daemon(EXAMPLE) as daemon, Editor("--server", daemon.url, "--metric", "temporary_count", *lenient) as editor:
        editor.open(SOURCE)
        assert set(editor.first_labels()) == lines(*lenient) != lines()


def test_places_and_functions_in_an_edited_buffer():
    add = harness.get("/function/search::Index::Add", EXAMPLE)["guid"]
    with Editor(EXAMPLE) as editor:
        editor.open(SOURCE, "\n" + SOURCE.read_text())
        editor.first_labels()

        def ask(method, **params):
            return editor.ask(f"memprofd/{method}", {"textDocument": editor.document, **params})

        assert [ask("place", line=line) for line in (COLD_CALL + 1, 1)] == [position(COLD_CALL + 1, 2), None]
        assert [ask("function", position=position(line)) for line in (25, 26, 38, 39, 10**12)] == \
            [None, {"guid": add}, {"guid": add}, None, None]
        assert editor.reply(editor.start("memprofd/place", {"textDocument": editor.document}))["error"]
