"""Every name that memprofd prints matches in every filter and search."""

import json
import re
import shutil
import subprocess
from urllib.parse import quote

import pytest

from harness import EXAMPLE, ROOT, Daemon
from profiles import Frame, Image, counters, records_of


@pytest.fixture(scope="module")
def example():
    with Daemon(EXAMPLE) as daemon:
        yield daemon


def misses(daemon, names):
    """The parameters in which a name does not select all contexts of its function. Takes pairs of a GUID and a name."""
    def contexts(query):
        return daemon.ask(f"/summary?system=show&{query}")[1].get("totals", {}).get("contexts", -1)

    missed, everything = [], contexts("")
    for guid, name in names:
        text, own = quote(name, safe=""), contexts(f"focus={guid}")
        found = [row["guid"] for row in daemon.get(f"/records?limit=1000&q={text}")["records"]]
        status, function = daemon.ask(f"/function/{text}?limit=1")
        searched = daemon.ask(f"/flame?system=show&max_nodes=1&focus={guid}&search={text}")[1]
        hidden = daemon.ask(f"/contexts?system=show&limit=1&focus={guid}&hide={text}")[1].get("contexts", [])
        checks = {"focus": contexts(f"focus={text}%0A{guid}") == own > 0,
                  "search": searched.get("root", {}).get("totals", {}).get("contexts") == own,
                  "ignore": 0 <= contexts(f"ignore={text}") <= everything - own,
                  "hide": any(frame["guid"] == guid and frame.get("hidden") for row in hidden
                              for frame in row["call_stack"]),
                  "q": guid in found,
                  "function": function["guid"] == guid if status == 200 else function["code"] == "ambiguous_name"}
        missed += [(parameter, name) for parameter, is_right in checks.items() if not is_right]
    return missed


@pytest.mark.parametrize("member", ["name", "short_name", "symbol"])
def test_names_in_answers(example, member):
    assert misses(example, [(row["guid"], row[member]) for row in example.rows("/records", "records")]) == []


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_labels_of_the_explorer(example):
    source = (ROOT / "server/ui/widgets/places.js").read_text()
    records = example.rows("/records", "records")
    script = re.sub(r"^import [^;]*;", "", source, flags=re.M)
    script += f"console.log(JSON.stringify(disambiguated({json.dumps(records)}).map(nameOf)));"
    done = subprocess.run(["node", "--input-type=module"], input=script, capture_output=True, text=True, check=True)
    labels = json.loads(done.stdout)
    assert len(set(labels)) > len({row["short_name"] for row in records})
    assert misses(example, [(row["guid"], label) for row, label in zip(records, labels)]) == []


def test_names_that_mean_something_else_as_expressions(tmp_path):
    names = ["A::operator[](int)", "B::operator++(int)", "Run(char**)", "Call(void (*)(int))", "C::operator|(C)",
             "D::operator||(D)", "operator new[](unsigned long)"]
    functions = [{"guid": hex(guid), "symbol": f"f{guid}", "name": name, "short_name": name.partition("(")[0]}
                 for guid, name in enumerate(names, 1)]
    (tmp_path / "p.symbols.json").write_text(
        json.dumps({"format": "memprofd-symbols", "version": 1, "functions": functions}))
    stacks = [((Frame(guid),), counters(guid)) for guid in range(1, len(names) + 1)]
    with Daemon(Image(records_of(stacks)).write(tmp_path / "p.memprofdata")) as daemon:
        for size, function in enumerate(functions, 1):
            for name in (function["name"], function["short_name"]):
                assert daemon.get(f"/summary?focus={quote(name, safe='')}")["totals"]["total_size"] == size, name
