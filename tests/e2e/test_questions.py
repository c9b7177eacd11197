"""Every question about a whole profile agrees with the naive model, on seeded random profiles."""

import json
from collections import Counter
from random import Random
from urllib.parse import urlencode

import pytest

import harness
import model
from model import FIGURES, Model, self_and_total, totals
from profiles import MAX, Frame, Image, hexed, write_symbols


class Case:
    """A daemon with the profiles "new" and "old", and their models."""

    def __init__(self, seed, directory, contexts=60, functions=9):
        self.random = random = Random(seed)
        self.guids = [random.getrandbits(64) for _ in range(functions)]
        symbols = model.random_symbols(random, self.guids)
        self.models, paths, self.lacking = {}, [], {}
        for name, version, has_names in (("new", seed % 5, seed % 3 != 0), ("old", (seed + 2) % 5, seed % 4 != 0)):
            schema = model.random_schema(random) if contexts < 1000 else model.HOT_COLD
            self.lacking[name] = model.lacking_metrics(schema)
            guids = self.guids if name == "new" else self.guids[2:] + [7]
            records = model.random_records(random, guids, contexts if name == "new" else 40, schema, seed % 2 == 1)
            image = Image(records, version, schema, foreign=seed % 7 in (1, 2, 3))
            paths.append(image.write(directory / f"{name}.memprofdata"))
            if has_names:
                write_symbols(directory / f"{name}.symbols.json", symbols)
            self.models[name] = Model(records, symbols if has_names else None)
        self.new, self.old = self.models["new"], self.models["old"]
        self.daemon = harness.Daemon(*paths)

    def lenses(self, count=4):
        return [{}] + [model.random_lens(self.random, self.guids) for _ in range(count)]

    def get(self, path, lens, **parameters):
        return self.zero_for_null(self.daemon.get(f"{path}?{urlencode({**lens, **parameters})}"))

    def rows(self, path, key, lens, **parameters):
        limit = self.random.choice([4, 100]) if len(self.new.observations) < 1000 else 10_000
        return self.zero_for_null(self.daemon.rows(f"{path}?{urlencode({**lens, **parameters, 'limit': limit})}", key))

    def zero_for_null(self, value, sides=("new",)):
        """Checks that a metric is null just where the schema lacks it. The model has 0 there."""
        if isinstance(value, list):
            return [self.zero_for_null(item, sides) for item in value]
        if not isinstance(value, dict):
            return value
        if "cold_contexts" in value and "byte_seconds" in value:
            nulls = {name for name in value if value[name] is None}
            assert nulls == {name for side in sides for name in self.lacking[side]}
            return {**value, **dict.fromkeys(nulls, 0)}
        return {key: self.zero_for_null(item, {"base": ("old",), "delta": ("old", "new")}.get(key, sides))
                for key, item in value.items()}

    def metric(self, *sides):
        lacking = [name for side in ("new", *sides) for name in self.lacking[side]]
        return self.random.choice([name for name in model.METRICS if name not in lacking])

    def groupings(self, *models):
        return ["function", "line"] + (["file"] if all(one.symbols for one in models) else [])

    def compared(self, lens):
        """System frames are hidden on both sides or on neither, and patterns see the names of either side."""
        lens = lens if self.new.symbols and self.old.symbols else {**lens, "system": "show"}
        symbols = self.new.symbols or self.old.symbols
        return [Model(side.records, symbols).contexts(lens) for side in (self.old, self.new)]


@pytest.fixture(scope="module", params=range(15))
def running(request, tmp_path_factory):
    made = Case(request.param, tmp_path_factory.mktemp("case"))
    with made.daemon:
        yield made


@pytest.fixture
def case(running, request):
    running.random = Random(request.node.name)
    return running


def by_key(rows, key_of, *members):
    table = {key_of(row): {name: row[name] for name in members} for row in rows}
    assert len(table) == len(rows)
    return table


def place_in(row):
    return (row["guid"], row.get("line_offset")) if "guid" in row else row["file"]


def assert_descending(values):
    values = list(values)
    assert values == sorted(values, reverse=True)


def observed(contexts):
    return [pair for context in contexts for pair in zip(context.observations, context.types)]


def assert_sums(bucket, observations):
    assert bucket["observations"] == len(observations)
    for name in ("alloc_count", "total_size"):
        assert bucket[name] == model.saturated(info[name] for info, _ in observations)
    assert bucket["cold_size"] == model.saturated(info["total_size"] for info, kind in observations if kind == "cold")


def check_summary(case, lens):
    contexts, answer, records = case.new.contexts(lens), case.get("/summary", lens), case.new.records.values()
    assert answer["totals"] == totals(contexts)
    assert [answer[name] for name in ("records", "alloc_functions", "alloc_sites", "call_sites", "observations")] == [
        len(records), sum(bool(record.allocs) for record in records), sum(len(record.allocs) for record in records),
        sum(len(record.calls) for record in records), sum(map(len, case.new.observations.values()))]
    rows = self_and_total(contexts, case.new.place_of("function"))
    largest = sorted((row["self"]["total_size"] for row in rows.values() if row["self"]["contexts"]), reverse=True)
    assert [row["self"]["total_size"] for row in answer["top_functions"]] == largest[:5]
    assert all(row["self"] == rows[place_in(row)]["self"] for row in answer["top_functions"])
    for key, field, unit in (("by_size", "total_size", 1), ("by_lifetime", "total_lifetime", 1000)):
        left = observed(contexts)
        for bucket in answer[key]:
            def is_in(info):
                return bucket["below"] is None or info[field] < round(bucket["below"] * unit) * info["alloc_count"]
            assert_sums(bucket, [pair for pair in left if is_in(pair[0])])
            left = [pair for pair in left if not is_in(pair[0])]
        assert not left


def check_top(case, lens, by, scope, sort):
    contexts, parameters = case.new.contexts(lens), {"by": by, "scope": scope, "sort": sort}
    rows, answer = case.rows("/top", "rows", lens, **parameters), case.get("/top", lens, **parameters, limit=1)
    expected = self_and_total(contexts, case.new.place_of(by))
    assert by_key(rows, place_in, "self", "total") == {
        place: row for place, row in expected.items() if row[scope]["contexts"]}
    assert_descending(row[scope][sort] for row in rows)
    assert answer["count"] == len(rows)
    assert answer["unattributed"] == totals([context for context in contexts if not context.stack])
    parts = [answer["unattributed"], *(row["self"] for row in rows)]
    added = {name: model.saturated(part[name] for part in parts) for name in FIGURES}
    assert added == answer["totals"] == case.get("/summary", lens)["totals"]
    if by == "line":
        assert {place_in(row) for row in rows if row["contexts_disagree"]} == model.disagreeing(
            contexts, case.new.place_of(by))


def test_summary(case):
    for lens in case.lenses():
        check_summary(case, lens)


def test_top(case):
    for lens in case.lenses():
        for by in case.groupings(case.new):
            check_top(case, lens, by, case.random.choice(["self", "total"]), case.metric())


def check_function(case, lens, guid):
    contexts = [context for context in case.new.contexts(lens, [guid]) if guid in (f.guid for f in context.stack)]
    sort, path = case.metric(), f"/function/{hexed(guid)}"
    answer = case.get(path, lens)
    assert answer["total"] == totals(contexts)
    assert answer["self"] == totals([context for context in contexts if context.visible[0].guid == guid])
    for key, step in (("callers", 1), ("callees", -1)):
        neighbours = {}
        for context in contexts:
            frames = context.visible[::step]
            for other in {other.guid for own, other in zip(frames, frames[1:]) if own.guid == guid}:
                neighbours.setdefault(hexed(other), []).append(context)
        rows = case.rows(path, key, lens, sort=sort)
        assert {row["guid"]: row["totals"] for row in rows} == {at: totals(some) for at, some in neighbours.items()}
        assert answer[f"{key[:-1]}_count"] == len(rows) == len(neighbours)
        assert_descending(row["totals"][sort] for row in rows)
    for row in case.rows(path, "callers", lens, sort=sort):
        calls = {}
        for context in contexts:
            for line in {other.line_offset for own, other in zip(context.visible, context.visible[1:])
                         if own.guid == guid and hexed(other.guid) == row["guid"]}:
                calls.setdefault(line, []).append(context)
        if case.new.symbols:
            lines = [case.new.line_of(Frame(int(row["guid"], 16), offset)) for offset in (0, row["call_line_offset"])]
            assert [row["line"], row["call_line"]] == lines
        assert row["call_line_offset"] == max(sorted(calls), key=lambda line: totals(calls[line])[sort])
    lines = self_and_total(contexts, lambda frame: frame.line_offset, lambda frame: frame.guid == guid)
    assert by_key(answer["lines"], lambda row: row["line_offset"], "self", "total") == lines


def test_function(case):
    for lens in case.lenses():
        for guid in case.random.sample(sorted(case.new.guids), 2):
            check_function(case, lens, guid)


def assert_contexts(case, lens, rows, contexts, named=()):
    hidden = case.new.hidden(lens, named)
    expected = {json.dumps([{**case.new.frame_json(frame), "hidden": frame.guid in hidden} for frame in context.stack],
                           sort_keys=True): {
        "estimate": totals([context])["byte_seconds"],
        "totals": totals([context]),
        "type": context.type, "observations": len(context.observations), "info": model.merged(context.observations),
        "first_visible": context.stack.index(context.visible[0]) if context.stack else None,
        "blocked_by": {reason for info in context.observations for reason in model.blocked_by(info, lens)}}
        for context in contexts}
    rows = [{**row, "blocked_by": set(row["why"]["blocked_by"]), **row["held"]} for row in rows]
    assert by_key(rows, lambda row: json.dumps(row["call_stack"], sort_keys=True),
                  "type", "observations", "info", "first_visible", "blocked_by", "estimate", "totals") == expected
    by_stack = dict(zip(expected, contexts))
    for row in rows:
        observations = by_stack[json.dumps(row["call_stack"], sort_keys=True)].observations
        if all(info["alloc_count"] for info in observations):
            densities, lifetimes = zip(*map(model.temperature, observations))
            assert [row["why"]["highest_density"], row["why"]["shortest_lifetime"]] == pytest.approx(
                [max(densities), min(lifetimes) / 1000], rel=1e-6)
    assert_descending(row["info"]["total_size"] for row in rows)
    for row in rows:
        if row["info"]["alloc_count"]:
            density, lifetime = model.temperature(row["info"])
            assert [row["why"]["access_density"], row["why"]["mean_lifetime"]] == pytest.approx(
                [density, lifetime / 1000], rel=1e-6)


def test_contexts(case):
    new = case.new
    for lens in case.lenses():
        at = case.random.choice(sorted(new.frames))
        scopes = [({"function": at.guid}, [at.guid], lambda frame: frame.guid == at.guid),
                  ({"function": at.guid, "line_offset": at.line_offset}, [at.guid], lambda frame: frame[:2] == at[:2])]
        if file := new.file_of(at.guid):
            in_file, line = [guid for guid in new.guids if new.file_of(guid) == file], new.line_of(at) or 1
            scopes += [({"file": file}, in_file, lambda frame: frame.guid in in_file),
                       ({"file": file, "line": line}, in_file, lambda f: f.guid in in_file and new.line_of(f) == line)]
        for parameters, named, is_there in scopes:
            contexts = [context for context in new.contexts(lens, named) if any(map(is_there, context.stack))]
            assert_contexts(case, lens, case.rows("/contexts", "contexts", lens, **parameters), contexts, named)
            own = [context for context in contexts if is_there(context.visible[0])]
            assert case.get("/contexts", lens, **parameters, scope="self", limit=1)["totals"] == totals(own)
            assert case.get("/contexts", lens, **parameters, limit=1)["totals"] == totals(contexts)
        assert_contexts(case, lens, case.rows("/contexts", "contexts", lens), new.contexts(lens))


def test_context_by_id(case):
    rows = case.rows("/contexts", "contexts", {})
    uses = Counter(row["id"] for row in rows)
    for lens, row in zip(case.lenses(), sorted(rows, key=lambda row: -uses[row["id"]])):
        wanted = [(int(frame["guid"], 16), frame["line_offset"], frame["column"]) for frame in row["call_stack"]]
        contexts = [context for context in case.new.contexts(lens) if [frame[:3] for frame in context.stack] == wanted]
        for spelling in (row["id"], int(row["id"], 16)):
            assert_contexts(case, lens, case.rows(f"/context/{spelling}", "contexts", lens), contexts)


def test_source(case):
    new = case.new
    if not new.symbols:
        assert case.daemon.ask("/source?file=app.cpp")[1]["code"] == "needs_symbols"
    for file in sorted({new.file_of(guid) for guid in new.guids} - {None}):
        in_file = [guid for guid in new.guids if new.file_of(guid) == file]
        for lens in case.lenses(2):
            contexts = new.contexts(lens, in_file)
            lines = case.rows("/source", "lines", lens, file=file)
            assert by_key(lines, lambda row: row["line"], "self", "total") == self_and_total(
                contexts, new.line_of, lambda frame: frame.guid in in_file and new.line_of(frame))
            assert_descending(-row["line"] for row in lines)
            assert by_key(case.rows("/source", "functions", lens, file=file), place_in, "self", "total") == \
                self_and_total(contexts, new.place_of("function"), lambda frame: frame.guid in in_file)


def check_diff(case, lens, by, scope, sort):
    def change(base, new):
        delta = {name: max(-2**63, min(new[name] - base[name], 2**63 - 1)) for name in FIGURES}
        delta.update(dict.fromkeys(case.lacking["old"] + case.lacking["new"], 0))
        return {"base": base, "new": new, "delta": delta}

    sides, parameters = case.compared(lens), {"base": "old", "by": by, "scope": scope, "sort": sort}
    old, new = ({at: row[scope] for at, row in self_and_total(contexts, one.place_of(by)).items()
                 if row[scope]["contexts"]} for one, contexts in zip((case.old, case.new), sides))
    rows = case.rows("/diff", "rows", lens, **parameters)
    assert by_key(rows, place_in, "base", "new", "delta") == {
        at: change(old.get(at, totals([])), new.get(at, totals([]))) for at in {*old, *new}}
    assert_descending(abs(row["new"][sort] - row["base"][sort]) for row in rows)
    answer = case.get("/diff", lens, **parameters, limit=1)
    assert answer["totals"] == change(*map(totals, sides))
    assert answer["unattributed"] == change(*(totals([one for one in side if not one.stack]) for side in sides))


def test_diff(case):
    for lens in case.lenses():
        for by in case.groupings(case.new, case.old):
            check_diff(case, lens, by, case.random.choice(["self", "total"]), case.metric("old"))


def flame_nodes(node, path):
    yield path, node
    for child in node["children"]:
        yield from flame_nodes(child, (*path, int(child["guid"], 16)))


def check_flame(case, lens, metric, invert, max_nodes, has_base, zoom_depth):
    sides = case.compared(lens) if has_base else [case.new.contexts(lens)]
    trees = [model.call_tree(contexts, invert) for contexts in sides]
    zoom = case.random.choice(sorted(trees[-1]) or [()])[:zoom_depth]
    paths = {zoom} | {path for tree in trees for path, through in tree.items()
                      if path[:len(zoom)] == zoom and totals(through)[metric]}
    parameters = {"metric": metric, "invert": int(invert), "max_nodes": max_nodes, "zoom": ",".join(map(hexed, zoom)),
                  **({"base": "old"} if has_base else {})}
    nodes = dict(flame_nodes(case.get("/flame", lens, **parameters)["root"], zoom))
    assert set(nodes) <= paths and len(nodes) == min(max_nodes, len(paths))

    def size(path):
        return min(sum(totals(tree[path])[metric] for tree in trees), MAX)

    assert min(map(size, nodes)) >= max(map(size, paths - set(nodes)), default=0)
    rows = case.get("/flame", lens, **parameters, format="rows")["rows"]
    for (path, node), row in zip(nodes.items(), rows, strict=True):
        assert (row["label"], row["level"]) == (node["name"], len(path) - len(zoom))
        if path and path[-1] in (case.new.symbols or {}):
            assert node["name"] == case.new.label_of(path[-1])
        for tree, values, column in zip(trees, [node["base"], node] if has_base else [node], ["", "Right"]):
            below = {id(one) for child in node["children"] for one in tree[(*path, int(child["guid"], 16))]}
            rest = [context for context in tree[path] if id(context) not in below]
            assert values["value"] == row[f"value{column}"] == totals(tree[path])[metric]
            assert values["self"] == row[f"self{column}"] == totals(rest)[metric]
            assert values["pruned"] == totals([one for one in rest if len(one.visible) > len(path)])[metric]
            assert values["totals"] == totals(tree[path])


def test_flame(case):
    choose = case.random.choice
    for lens in case.lenses(7):
        has_base = choose([False, True])
        check_flame(case, lens, case.metric("old") if has_base else case.metric(), choose([False, True]),
                    choose([1, 5, 20, 2048]), has_base, choose([0, 0, 1, 2]))


def test_every_line_of_a_focus_has_to_match(case):
    for lens in case.lenses():
        patterns = ["[0-7]$", *map(hexed, case.random.sample(case.guids, 2))]
        kept = [{context.stack for context in case.new.contexts({**lens, "focus": each})} for each in patterns]
        lens = {name: value for name, value in lens.items() if name != "focus"}
        expected = totals([context for context in case.new.contexts(lens) if context.stack in set.intersection(*kept)])
        for path in ("/summary", "/top", "/contexts"):
            assert case.get(path, lens, focus="\n".join(patterns))["totals"] == expected
        assert case.get("/top", lens, focus="\r\n\r\n".join(patterns) + "\r\n")["totals"] == expected
    status, problem = case.daemon.ask("/top?focus=a%0Ab%0Ac%0Ad%0Ae")
    assert (status, problem["detail"]) == (400, "focus has 5 expressions; give at most 4")
    status, problem = case.daemon.ask("/top?ignore=a%0Ab")
    assert (status, problem["detail"]) == (400, "ignore has 2 expressions; give at most 1")


def test_a_flame_is_searched_by_its_labels(case):
    for lens in case.lenses():
        hidden, label = case.new.hidden(lens), case.new.label_of(case.random.choice(sorted(case.new.guids)))
        found = [context for context in case.new.contexts(lens)
                 if any(label in case.new.label_of(f.guid) for f in context.visible if f.guid not in hidden)]
        assert case.get("/flame", lens, search=label.upper(), max_nodes=1)["root"]["totals"] == totals(found)


def test_distribution(case):
    def holds(edges, value):
        return edges["from"] <= value * (1 + 1e-6) < edges["below"]  # The edges are rounded.

    for lens in case.lenses():
        left = [pair for pair in observed(case.new.contexts(lens)) if pair[0]["alloc_count"]]
        metric = case.metric()
        cells = case.get("/distribution", lens, metric=metric)["cells"]
        assert model.saturated(cell["value"] for cell in cells) == model.saturated(
            model.METRICS[metric](*pair, lens) for pair in left)
        for cell in cells:
            assert_sums(cell, [pair for pair in left if holds(cell["access_density"], model.temperature(pair[0])[0])
                               and holds(cell["lifetime"], model.temperature(pair[0])[1] / 1000)])
        assert sum(cell["observations"] for cell in cells) == len(left)


def test_symbols(case):
    new = case.new
    if not new.symbols:
        assert case.daemon.ask("/symbols")[1]["code"] == "needs_symbols"
        return
    unresolved = {frame for frame in new.frames if frame.guid not in new.symbols}
    drifted = {frame for frame in new.frames - unresolved if frame.line_offset < 2**31
               and (known := new.symbols[frame.guid].positions) and frame[1:3] not in known}

    def through(frames):
        return totals([context for context in new.contexts({}) if frames & set(context.stack)])

    answer = case.get("/symbols", {})
    assert (answer["functions"], answer["resolved"]) == (len(new.guids), len(new.guids & set(new.symbols)))
    assert answer["at_stake"] == through(unresolved | drifted)
    for key, gaps in (("unresolved", unresolved), ("drifted", drifted)):
        assert {row["guid"]: row["totals"] for row in case.rows("/symbols", key, {})} == {
            hexed(gap.guid): through({frame for frame in gaps if frame.guid == gap.guid}) for gap in gaps}
        cold = new.contexts({"type": "cold"})
        rows = case.rows("/symbols", key, {"type": "cold"}, sort="alloc_count")
        assert {row["guid"] for row in rows} == {
            hexed(gap.guid) for gap in gaps if any(gap in context.stack for context in cold)}
        assert_descending(row["totals"]["alloc_count"] for row in rows)
        assert case.rows("/symbols", key, {}, data_type="NoSuchType") == []


def test_folded_export(case):
    for lens in case.lenses():
        metric = case.metric()
        text = case.daemon.fetch(f"/export/folded?{urlencode({**lens, 'metric': metric})}").body.decode()
        assert Counter(text.splitlines()) == Counter(
            f"{';'.join(case.new.label_of(frame.guid) for frame in context.visible[::-1]) or '[no stack]'} "
            f"{totals([context])[metric]}" for context in case.new.contexts(lens))


def test_json_lines_export(case):
    lens = {"cold_lifetime": 5, "hot_density": 1000}
    lines = list(map(json.loads, case.daemon.fetch(f"/export/jsonl?{urlencode(lens)}").body.splitlines()))
    assert [line["guid"] for line in lines] == [hexed(guid) for guid in sorted(case.new.records)]
    for line in lines:
        answer = case.get(f"/record/{line['guid']}", lens, sort="stored", limit=10_000)
        answer.pop("contexts", None)  # A link, which only a daemon can follow.
        assert line == answer
        assert [(site["call_stack"], site["info"], site["type"]) for site in line["alloc_sites"]] == [
            (list(map(case.new.frame_json, stack)), model.merged([info]), model.classify(info, lens))
            for stack, info in case.new.records[int(line["guid"], 16)].allocs]


def test_passes_that_are_split_among_threads(tmp_path):
    large = Case(14, tmp_path, contexts=56_000, functions=40)
    lens = {"hide": "[0-3]$", "cold_lifetime": 5}
    with large.daemon:
        contexts = large.new.contexts(lens)
        assert len(contexts) > 40_000
        large.new.contexts = lambda *_: contexts
        check_summary(large, lens)
        check_top(large, lens, "line", "total", "total_size")
        for offset in (0, 20_000, 40_000):
            row = large.get("/contexts", lens, offset=offset, limit=1)["contexts"][0]
            assert row in large.get(f"/context/{row['id']}", lens)["contexts"]
        check_top(large, lens, "function", "self", "cold_size")
        check_flame(large, lens, "total_size", False, 300, False, 0)
        check_flame(large, lens, "cold_size", True, 300, False, 1)


@pytest.mark.parametrize("seed", [9, 7])  # V4 in call-tree order with sums that saturate, and V2.
def test_trees_of_several_slices(tmp_path, seed):
    large = Case(seed, tmp_path, contexts=7000, functions=30)
    lens = {"focus": "[0-5]$", "ignore": hexed(large.guids[0]), "hide": "[4-9]$"}
    with large.daemon:
        assert len(large.new.observations) > 4096
        check_top(large, lens, "line", "total", "total_size")
        check_flame(large, lens, "total_size", False, 200, True, 1)
        check_flame(large, {"type": "cold"}, "alloc_count", True, 200, True, 0)
        check_function(large, {}, large.guids[1])
