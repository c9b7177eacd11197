"""`memprofd lsp`, driven over its standard input and output."""

import contextlib
import hashlib
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import threading

import pytest

import harness
from harness import EXAMPLE, Daemon, eventually
from lsp_client import MODERN, Editor, example_labels, position

SOURCE = EXAMPLE.with_name("index.cpp")
TEXT = SOURCE.read_text()
LINES = TEXT.splitlines(keepends=True)
HINT_REFRESH = "workspace/inlayHint/refresh"
# Lines of index.cpp, from 0.
RESERVE, TOKENIZE, COLD_CALL, SNAPSHOT = 8, 12, 33, 87


@pytest.fixture(scope="module")
def expected():
    return example_labels()


@pytest.fixture
def project(tmp_path):
    """A copy of the example, far from where it was built."""
    return shutil.copytree(EXAMPLE.parent, tmp_path / "my prøject (日本) #1")


def edit_symbols(project, edit):
    """Calls `edit` with the functions of index.cpp, by short name."""
    path = project / "example.symbols.json"
    symbols = json.loads(path.read_text())
    edit({f["short_name"]: f for f in symbols["functions"] if "example/index.cpp" in str(f.get("definitions"))})
    (project / "new").write_text(json.dumps(symbols))
    (project / "new").replace(path)


def shifted(labels, by, start=0):
    return {line + by * (line >= start): label for line, label in labels.items()}


@contextlib.contextmanager
def editor_on(mode, *arguments):
    with contextlib.ExitStack() as stack:
        if mode == "daemon":
            arguments = ["--server", stack.enter_context(Daemon(*arguments)).url]
        yield stack.enter_context(Editor(*arguments))


both_modes = pytest.mark.parametrize("mode", ["direct", "daemon"])


@both_modes
def test_hints_lenses_and_hover(mode, expected):
    with editor_on(mode, EXAMPLE) as editor:
        editor.open(SOURCE)
        assert editor.first_labels() == expected
        assert expected[RESERVE] == "13.7 MiB · 3,981 allocs · 60% cold · holds 52% · 26% of the peak"
        assert all(h["position"]["character"] == len(LINES[h["position"]["line"]]) - 1 for h in editor.hints())
        assert [hint["position"]["line"] for hint in editor.hints(10, 16)] == [10, 13, 16]

        lenses = editor.lenses()
        assert list(lenses) == [f["line"] - 1 for f in harness.get("/source?file=index.cpp", EXAMPLE)["functions"]]
        assert re.fullmatch(r"8.3 MiB · 10,018 allocs · 48% cold · holds \d+% · \d+% of the peak · "
                            "289.1 KiB here, the rest in callees",
                            lenses[SNAPSHOT]["title"])
        assert lenses[SNAPSHOT]["command"] in editor.server["capabilities"]["executeCommandProvider"]["commands"]
        editor.ask("workspace/executeCommand", lenses[SNAPSHOT])
        assert [text.split(": ")[1] for text in editor.messages()] == ["search::Index::Snapshot() const"]

        hover = editor.hover(RESERVE)
        assert hover["kind"] == "markdown"
        for words in ["depends on the caller", "largest 5 of 7", " of `char[]`",
                      ", cold\n", "too short-lived", "(cold from 200 s)",
                      f"from `search::Index::Add` at [`index.cpp:34`]({SOURCE.as_uri()}#L34)", "/main.cpp#L78)"]:
            assert words in hover["value"]
        assert "allocated in `search::Buffer::Reserve`" in editor.hover(COLD_CALL)["value"]
        assert editor.hover(0) is None


def test_an_editor_without_markdown_or_refresh(expected):
    with Editor(EXAMPLE, "--stdio", capabilities={}) as editor:
        editor.open(SOURCE)
        assert editor.first_labels() == expected
        hover = editor.hover(RESERVE)
        assert hover["kind"] == "plaintext" and "from search::Index::Add at index.cpp:34" in hover["value"]
        assert not re.search(r"[*`]|\]\(", hover["value"])
    assert not editor.sent(HINT_REFRESH)


def test_a_hover_counts_only_the_callers_that_it_would_show():
    def more(*flags):
        with Editor(EXAMPLE, *flags) as editor:
            editor.open(SOURCE)
            editor.first_labels()
            return [int(count) for count in re.findall(r"and (\d+) more$", editor.hover(62)["value"], re.M)]

    assert more("--hide", "^main$|RunClient") == [count - 2 for count in more() if count > 2] != []


def test_hints_follow_edits(expected):
    with Editor(EXAMPLE) as editor:
        editor.open(SOURCE, "// Not saved yet.\n" + TEXT)
        assert editor.first_labels() == shifted(expected, 1)
        editor.change("", (0, 0), (1, 0))
        editor.change("\n  int added;", (13, 999))
        assert editor.labels() == shifted(expected, 1, start=14)
        assert SNAPSHOT + 1 in editor.lenses() and f"{SOURCE.as_uri()}#L35)" in editor.hover(RESERVE)["value"]
        assert "4.2 MiB" in editor.hover(COLD_CALL + 1)["value"]

        editor.change(TEXT.replace(LINES[COLD_CALL], ""))
        assert editor.labels() == shifted({k: v for k, v in expected.items() if k != COLD_CALL}, -1, start=COLD_CALL)
        editor.change(LINES[COLD_CALL], (COLD_CALL, 0))
        assert editor.labels() == expected
        editor.change("2 * ", (COLD_CALL, len("  original.Reserve(")))
        assert editor.labels() == {**expected, COLD_CALL: "edited · " + expected[COLD_CALL]}


def test_crlf_wide_characters_and_odd_paths(project, expected):
    source = project / "index.cpp"
    line = LINES[RESERVE].rstrip() + "  // é😀"
    source.write_bytes(b"\xef\xbb\xbf" + TEXT.replace(LINES[RESERVE].rstrip(), line).replace("\n", "\r\n").encode())
    with Editor(EXAMPLE) as editor:
        editor.open(source, source.read_bytes().decode("utf-8-sig"))
        assert editor.first_labels() == expected
        units = len(line.encode("utf-16-le")) // 2
        assert editor.hints()[0]["position"] == {"line": RESERVE, "character": units}
        assert f"({(project / 'main.cpp').as_uri()}#L78)" in editor.hover(RESERVE)["value"]
        editor.change("\r\n", (RESERVE, units - 2), (RESERVE, units))
        assert editor.hints()[0]["position"] == {"line": RESERVE, "character": units - 2}
        assert editor.hints()[1]["position"] == {"line": 11, "character": len(LINES[10]) - 1}


def test_files_that_are_not_the_profiled_ones(project, tmp_path, expected):
    (tmp_path / "index.cpp").write_text("int Unrelated() { return 1; }\n" * 200)
    with Editor(EXAMPLE, capabilities={}) as editor:
        for path in [tmp_path / "index.cpp", project / "example.symbols.json"]:
            editor.open(path)
            assert (editor.hints(), editor.lenses(), editor.hover(RESERVE)) == ([], {}, None)
        editor.document = {"uri": "untitled:Untitled-1"}
        assert editor.hints() == []
        editor.document = {"uri": SOURCE.as_uri()}  # It need not be open.
        assert editor.first_labels() == expected
        assert editor.messages() == []


@both_modes
def test_reloads_refresh_the_hints(mode, project, expected):
    source, profile = project / "index.cpp", project / "example.memprofdata"
    with editor_on(mode, profile) as editor:
        editor.open(source)
        assert editor.first_labels() == expected

        def reloaded(change):
            editor.hints()  # A refresh that is on its way comes before this answer.
            before = len(editor.sent("workspace/codeLens/refresh"))
            change()
            eventually(lambda: len(editor.sent("workspace/codeLens/refresh")) > before)
            assert len(editor.sent(HINT_REFRESH)) > before

        # Saved but not built, and a new run of the old binary.
        source.write_text("\n\n" + TEXT)
        editor.change("\n\n" + TEXT)
        reloaded(lambda: harness.run("merge", profile, profile, "-o", profile))
        doubled = example_labels(profile=profile)
        assert doubled != expected and eventually(lambda: editor.labels() == shifted(doubled, 2))

        def move_down(functions):
            for function in functions.values():
                function["definitions"][0]["line"] += 2
                function["file_md5"] = hashlib.md5(source.read_bytes()).hexdigest()

        # Built: only the symbols change.
        reloaded(lambda: edit_symbols(project, move_down))
        assert editor.labels() == shifted(doubled, 2)


def test_no_request_waits_for_a_damaged_profile(project, expected):
    profile = project / "example.memprofdata"
    with Editor(profile, capabilities={}) as editor:
        editor.open(project / "main.cpp")
        editor.first_labels()
        profile.write_bytes(b"damaged" * 100)
        eventually(editor.messages)
        editor.open(project / "index.cpp")
        assert editor.labels() == {}
        with editor.at_once():
            hints, later = editor.start("textDocument/inlayHint", editor.hint_params()), editor.start("no/method")
        editor.reply(later)
        assert editor.replies(hints) == [{"jsonrpc": "2.0", "id": hints, "result": []}]
        shutil.copyfile(EXAMPLE, profile)
        assert editor.first_labels() == expected


def test_a_stale_binary_is_announced_and_marked(project, expected):
    edit_symbols(project, lambda functions: functions["search::Tokenize"].update(positions=[0, 0]))
    with Editor(project / "example.memprofdata") as editor:
        editor.open(project / "index.cpp")
        marked = {line: "stale binary · " * (TOKENIZE <= line < 24) + label for line, label in expected.items()}
        eventually(lambda: editor.labels() == marked)
        assert editor.lenses()[TOKENIZE]["title"].startswith("stale binary") and "stale" in editor.hover(13)["value"]
        assert len(editor.messages()) == 1 and "the binary is stale" in editor.messages()[0]


def test_a_line_has_lenses_for_its_largest_functions_only(project):
    def stack_up(functions):
        for function in functions.values():
            function["definitions"][0]["line"] = 1
            function["positions"] = []
            del function["file_md5"]

    edit_symbols(project, stack_up)
    functions = harness.get("/source?file=index.cpp", EXAMPLE)["functions"]
    with Editor(project / "example.memprofdata") as editor:
        (project / "index.cpp").write_text(" ".join(function["short_name"] for function in functions))
        editor.open(project / "index.cpp")
        lenses = eventually(lambda: editor.ask("textDocument/codeLens", {"textDocument": editor.document}))
    largest = sorted(functions, key=lambda function: -function["total"]["total_size"])[:3]
    assert [lens["command"]["arguments"][0].split(": ")[1] for lens in lenses[:3]] == [f["name"] for f in largest]
    assert [lens["command"]["title"] for lens in lenses[3:]] == ["6 more"]


def test_hostile_names_stay_text(project):
    name = "`<img src=x onerror=alert(1)>\n\n# [a](command:b)"
    edit_symbols(project, lambda functions: functions["search::Index::Add"].update(short_name=name))
    with Editor(project / "example.memprofdata") as editor:
        editor.open(project / "index.cpp")
        editor.first_labels()
        text = editor.hover(RESERVE)["value"]
        assert "`` `<img src=x onerror=alert(1)>  # [a] (command:b) ``" in text
        assert "<" not in re.sub(r"(`+).*?\1", "", text).replace("<1%", "")


@pytest.fixture
def port():
    with harness.reserved_port() as number:
        yield number


def test_one_message_while_the_daemon_is_down(expected, port):
    with Daemon(EXAMPLE, port=port) as daemon:
        editor = Editor("--server", daemon.url)
        editor.open(SOURCE)
        editor.first_labels()
    with editor:
        eventually(editor.messages)
        assert (editor.hints(), editor.lenses(), editor.hover(RESERVE)) == ([], {}, None)
        refreshes = len(editor.sent(HINT_REFRESH))
        with socket.create_server(("127.0.0.1", port)) as broken:  # Another way to be down.
            broken.settimeout(harness.TIMEOUT_SECONDS)
            broken.accept()[0].close()
        with Daemon(EXAMPLE, port=port):
            eventually(lambda: len(editor.sent(HINT_REFRESH)) > refreshes)
            assert editor.labels() == expected
            assert len(editor.messages()) == 1 and f"cannot reach {daemon.url}" in editor.messages()[0]


def test_a_silent_daemon_holds_up_nothing():
    with socket.create_server(("127.0.0.1", 0)) as silent, \
            Editor("--server", "%s:%d" % silent.getsockname(), initialize=False) as editor:
        with editor.at_once():
            editor.start("initialize", {"capabilities": MODERN})
            editor.open(SOURCE)
            first, second = (editor.start("textDocument/inlayHint", editor.hint_params()) for _ in range(2))
            editor.notify("$/cancelRequest", {"id": second})
        assert editor.reply(second)["error"]["code"] == -32800
        assert editor.reply(first)["result"] == []
        assert [m["id"] for m in editor.received if "id" in m][1:3] == [second, first]


def test_token_profile_and_thresholds(tmp_path, expected):
    token = tmp_path / "token"
    token.write_text("a-long-enough-secret-token\n")
    after = EXAMPLE.with_name("example-after.memprofdata")
    lenient = ["--cold-lifetime", "0", "--cold-density", "1e6"]
    assert example_labels(*lenient) != expected
    with Daemon(after, EXAMPLE, "--token-file", token, *lenient) as daemon:
        server = ["--server", daemon.url + "/", "--token-file", token]
        for arguments, labels in [
            (server, example_labels(*lenient)),
            (server + ["--cold-lifetime", "200", "--cold-density", "0.05"], expected),
            ([after, EXAMPLE, *lenient], example_labels(*lenient)),
        ]:
            with Editor(*arguments, "--profile", "example") as editor:
                editor.open(SOURCE)
                assert editor.first_labels() == labels
        for arguments, words in [(server[:2], "--token-file"), (server + ["--profile", "nope"], "named 'nope'")]:
            with Editor(*arguments) as editor:
                assert words in eventually(editor.messages)[0]


@pytest.mark.parametrize("length, words", [(2, "not memprofd's"), (1 << 40, "body limit")])
def test_a_server_of_another_kind_behind_a_prefix(length, words):
    paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\nhi" % length)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with Editor("--server", f"http://127.0.0.1:{server.server_port}/heap/") as editor:
            assert words in eventually(editor.messages)[0]
    assert paths[0].startswith("/heap/profiles?")


def test_files_that_come_later(project, expected):
    profile = project / "later.memprofdata"
    with Editor(profile) as editor:
        editor.open(SOURCE)
        assert "later.memprofdata" in eventually(editor.messages)[0]
        shutil.copy(EXAMPLE, profile)
        eventually(lambda: any("--binary" in message for message in editor.messages()))
        shutil.copy(project / "example.symbols.json", project / "later.symbols.json")
        assert editor.first_labels() == expected


def test_malformed_messages_are_answered_and_survived(expected):
    with Editor(EXAMPLE, initialize=False) as editor:
        assert editor.reply(editor.start("shutdown"))["error"]["code"] == -32002
        editor.ask("initialize", [])
        editor.open(SOURCE)
        editor.write(b"Content-Length: many\r\n\r\n")
        for body in [b"{", b"", b'"\xff"', b"[]", b"[" * 50000 + b"]" * 50000, b'{"id":{},"method":"shutdown"}']:
            editor.write_body(body)
        editor.write(b'Content-Length: 3\r\n\r\n{"cut":"short"}')
        editor.write_body(b'{"id":"x","method":7}')
        assert editor.reply("x")["error"]["code"] == -32600
        assert [m["error"]["code"] for m in editor.replies(None)] == [-32700] * 4 + [-32600] * 3 + [-32700]
        for method in ["textDocument/hover", "textDocument/inlayHint", "textDocument/codeLens",
                       "workspace/executeCommand"]:
            for params in [None, 5, {"textDocument": {"uri": 1}, "position": {"line": -1, "character": 0}}]:
                assert editor.reply(editor.start(method, params))["error"]["code"] == -32602
        assert editor.reply(editor.start("textDocument/rename"))["error"]["code"] == -32601
        editor.notify("textDocument/didChange", {"textDocument": editor.document, "contentChanges": [1, {"text": 2}]})
        editor.notify("unknown/notification")
        editor.change("", (10**15, 0), (10**18, 5))
        assert editor.first_labels() == expected


@pytest.mark.parametrize("filler", [b"[", b"{},", b"\n"])
def test_a_message_of_too_many_values_is_refused_unparsed(filler):
    with Editor(EXAMPLE) as editor:
        editor.write_body(b"[" + filler * ((60 << 20) // len(filler)))
        assert "may hold 2000000 values" in editor.reply(None)["error"]["message"]


def test_many_edits_in_one_change(expected):
    """As a formatter sends them."""
    def edit(text, start, end):
        return {"text": text, "range": {"start": position(*start), "end": position(*end)}}

    with Editor(EXAMPLE) as editor:
        editor.open(SOURCE)
        editor.first_labels()
        width = 2000
        edits = [edit("/" * width + "\n", (0, 0), (0, 0))]
        edits += [edit("x", (0, i * 7919 % width), (0, i * 7919 % width + 1)) for i in range(2000)]
        editor.notify("textDocument/didChange", {"textDocument": editor.document, "contentChanges": edits})
        assert editor.labels() == shifted(expected, 1)


def test_messages_from_a_file(tmp_path):
    body = b'{"id":1,"method":"initialize"}'
    (tmp_path / "in").write_bytes(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    with open(tmp_path / "in", "rb") as messages:
        done = harness.run("lsp", EXAMPLE, stdin=messages)
        assert done.returncode == 0 and '"hoverProvider":true' in done.stdout and os.get_blocking(messages.fileno())


def test_exit_without_shutdown_and_end_of_input():
    editor = Editor(EXAMPLE)
    editor.notify("exit")
    assert editor.process.wait(harness.TIMEOUT_SECONDS) == 1
    editor = Editor(EXAMPLE)
    editor.open(SOURCE)
    last = editor.start("textDocument/inlayHint", editor.hint_params())
    editor.process.stdin.close()
    assert "result" in editor.reply(last) and editor.process.wait(harness.TIMEOUT_SECONDS) == 0


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "name a profile"),
    (["--server", "https://127.0.0.1:1"], 2, "tunnel"),
    (["--server", "http://127.0.0.1:99999"], 2, "http://HOST[:PORT]"),
    (["--server", "ftp://127.0.0.1:1"], 2, "http://HOST[:PORT]"),
    (["--server", "http://me@127.0.0.1:1/?a"], 2, "http://HOST[:PORT]"),
    (["--server", "http://127.0.0.1:1", EXAMPLE], 2, "to the daemon"),
    (["--server", "http://127.0.0.1:1", "--optimized", "app"], 2, "give --optimized to the daemon"),
    (["--server", "http://127.0.0.1:1", "--token-file", "missing"], 1, "missing"),
    ([EXAMPLE, "--metric", "weight"], 2, "byte_seconds"),
    (["missing.memprofdata"], 1, "missing.memprofdata"),
])
def test_wrong_usage(arguments, status, words):
    done = harness.run("lsp", *arguments, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (status, "") and words in done.stderr
