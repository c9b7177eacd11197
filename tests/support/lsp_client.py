"""A scripted editor for `memprofd lsp`."""

import contextlib
import json
import subprocess
import tempfile
import threading

import harness

MODERN = {
    "workspace": {"inlayHint": {"refreshSupport": True}, "codeLens": {"refreshSupport": True}},
    "textDocument": {"hover": {"contentFormat": ["markdown", "plaintext"]}, "publishDiagnostics": {}},
}


def position(line, character=0):
    return {"line": line, "character": character}


def hint_label(row, whole):
    """What a row of /source should read as, worked out apart from the server."""
    total = row["total"]
    size, unit = total["total_size"], 0
    while size >= 1024:
        size, unit = size / 1024, unit + 1
    parts = [f"{size:.1f} {' KMGT'[unit]}iB" if unit else f"{size} B"]
    parts.append(f"{total['alloc_count']:,} alloc" + "s" * (total["alloc_count"] != 1))
    if total["cold_size"]:
        percent = 100 * total["cold_size"] / total["total_size"]
        parts.append("<1% cold" if percent < 0.5 else f"{percent:.0f}% cold")
    if (percent := 100 * total["byte_seconds"] / whole["byte_seconds"]) >= 1:
        parts.append(f"holds {'~' * (whole['peak_size'] is None)}{percent:.0f}%")
    if whole["peak_size"] and (percent := 100 * total["peak_size"] / whole["peak_size"]) >= 1:
        parts.append(f"{percent:.0f}% of the peak")
    return " · ".join(parts + ["in callees"] * (row["self"]["contexts"] == 0))


def example_labels(*arguments, profile=harness.EXAMPLE):
    """The labels of the example's index.cpp, by line from 0."""
    rows = harness.get("/source?file=index.cpp", profile, *arguments)["lines"]
    whole = harness.get("/summary", profile, *arguments)["totals"]
    return {row["line"] - 1: hint_label(row, whole) for row in rows}


class Editor:
    """A context manager. Leaving it expects an orderly end, and nothing but protocol on standard output."""

    def __init__(self, *arguments, capabilities=MODERN, root=None, initialize=True, options=None):
        self._log = tempfile.TemporaryFile()
        command = [harness.MEMPROFD, "lsp", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        self.received = []
        self._last_id = 0
        self._is_clean = False
        self._held = None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        if initialize:
            self.server = self.ask("initialize", {"capabilities": capabilities, "rootUri": root and root.as_uri(),
                                                  "initializationOptions": options})
            self.notify("initialized", {})

    def _read(self):
        output = self.process.stdout
        while header := output.readline():
            name, length = header.split(b": ")
            assert name == b"Content-Length" and output.readline() == b"\r\n"
            self.received.append(json.loads(output.read(int(length))))
        self._is_clean = True

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                assert self.ask("shutdown") is None
                self.notify("exit")
                status = self.process.wait(harness.TIMEOUT_SECONDS)
                self._reader.join()
                self._log.seek(0)
                log = self._log.read().decode(errors="replace")
                assert status == 0 and self._is_clean and not harness.SANITIZER_REPORT.search(log), log
        finally:
            self.process.kill()

    @contextlib.contextmanager
    def at_once(self):
        """The server gets these messages in one piece, so none of its time limits passes between them."""
        self._held = held = []
        yield
        self._held = None
        self.write(b"".join(held))

    def write(self, data):
        if self._held is not None:
            return self._held.append(data)
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def write_body(self, body):
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method, params=None, **members):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **members}
        self.write_body(json.dumps(message, ensure_ascii=False).encode())

    def start(self, method, params=None):
        self._last_id += 1
        self.notify(method, params, id=self._last_id)
        return self._last_id

    def replies(self, request_id):
        return [m for m in self.received if "method" not in m and m["id"] == request_id]

    def reply(self, request_id):
        return harness.eventually(lambda: self.replies(request_id))[0]

    def ask(self, method, params=None):
        reply = self.reply(self.start(method, params))
        assert "result" in reply, reply
        return reply["result"]

    def sent(self, method):
        return [m.get("params") for m in self.received if m.get("method") == method]

    def messages(self):
        return [params["message"] for params in self.sent("window/showMessage")]

    def open(self, path, text=None):
        """Makes it the document that the other methods are about."""
        self.document = {"uri": path.as_uri()}
        text = path.read_bytes().decode() if text is None else text
        self.notify("textDocument/didOpen", {"textDocument": {**self.document, "version": 1, "text": text}})

    def change(self, text, start=None, end=None):
        span = {"range": {"start": position(*start), "end": position(*(end or start))}} if start else {}
        changes = [{"text": text, **span}]
        self.notify("textDocument/didChange", {"textDocument": self.document, "contentChanges": changes})

    def hint_params(self, first=0, last=10**6):
        return {"textDocument": self.document, "range": {"start": position(first), "end": position(last)}}

    def hints(self, *lines):
        return self.ask("textDocument/inlayHint", self.hint_params(*lines))

    def labels(self):
        return {hint["position"]["line"]: hint["label"] for hint in self.hints()}

    def first_labels(self):
        """On a busy machine the first answer can be empty, with a refresh to follow."""
        return harness.eventually(self.labels)

    def lenses(self):
        lenses = self.ask("textDocument/codeLens", {"textDocument": self.document})
        return {lens["range"]["start"]["line"]: lens["command"] for lens in lenses}

    def diagnostics(self):
        """The last that were published for the document, as (line, kind, message)."""
        published = [p["diagnostics"] for p in self.sent("textDocument/publishDiagnostics")
                     if p["uri"] == self.document["uri"]]
        return sorted((d["range"]["start"]["line"], d["code"], d["message"]) for d in (published or [[]])[-1])

    def hover(self, line):
        """On a busy machine the first answer can lack the contexts, and says so."""
        def whole():
            hover = self.ask("textDocument/hover", {"textDocument": self.document, "position": position(line, 3)})
            return "hover again" not in str(hover) and [hover and hover["contents"]]

        return harness.eventually(whole)[0]
