"""Held memory, findings and the lasting hide, on programs whose every block is known."""

import gzip
from random import Random
from urllib.parse import quote

import pytest

import harness
from profiles import FULL, HOT_COLD, Frame, Image, Symbol, guid_of, records_of, write_symbols

START_MS = 400


def observed(blocks, accesses=1, density=10_000):
    """The runtime's counters for blocks of (size, milliseconds) that begin together."""
    sizes, lives = zip(*blocks)
    return {**dict.fromkeys(FULL, 0), "alloc_count": len(blocks), "total_access_count": accesses * len(blocks),
            "total_size": sum(sizes), "min_size": min(sizes), "max_size": max(sizes), "total_lifetime": sum(lives),
            "min_lifetime": min(lives), "max_lifetime": max(lives), "alloc_timestamp": START_MS,
            "dealloc_timestamp": START_MS + max(lives), "total_lifetime_access_density": density * len(blocks)}


def grown(final, life, first=8, factor=2):
    """One container that grows at once and is then kept."""
    sizes = [first]
    while sizes[-1] < final:
        sizes.append(int(sizes[-1] * factor))
    return [(size, 0) for size in sizes[:-1]] + [(sizes[-1], life)]


def write(directory, contexts, schema=FULL, name="app"):
    """A stack is names from the leaf up, with spaces between. Those in `std::` are in a system header."""
    functions = {function for stack in contexts for function in stack.split()}
    records = records_of([(tuple(Frame(guid_of(function), 1, 1) for function in stack.split()), info)
                          for stack, info in contexts.items()])
    write_symbols(directory / f"{name}.symbols.json", {
        guid_of(function): Symbol(function, "/usr/include/vector" if function.startswith("std::") else "app.cpp", 10,
                                  calls=[(1, 1, guid_of("realloc"))] if function == "Append" else [])
        for function in functions})
    return Image(records, 4, schema).write(directory / f"{name}.memprofdata")


PROGRAM = {
    "Churn main": observed([(4096, 0)] * 5000),
    "Keep main": observed([(20 << 20, 2000)]),
    "Spare main": observed([(10 << 20, 2000)], accesses=0),
    "std::allocator::allocate std::vector::_M_realloc_insert Fill main": observed(grown(1 << 20, 0)),
    "Idle main": observed([(1 << 20, 250_000)], density=0),
    "Crumb main": observed([(16, 2000)], accesses=0),
    "Seldom main": observed([(16, 0)] * 60),
}


def found(answer):
    return [(finding["kind"], finding["short_name"]) for finding in answer["findings"]]


def test_each_kind_names_its_line_and_crumbs_are_left_out(tmp_path):
    with harness.Daemon(write(tmp_path, PROGRAM)) as daemon:
        answer = daemon.get("/findings")
        assert found(answer) == [("temporary", "Churn"), ("held", "Idle"), ("untouched", "Spare"), ("held", "Keep"),
                                 ("held", "Spare"), ("growth", "Fill"), ("cold", "Idle")]
        assert [finding["value"] for finding in answer["findings"]] == [
            5000, 250 << 20, 10 << 20, 40 << 20, 20 << 20, (2 << 20) - 8, 1 << 20]
        growth, untouched = answer["findings"][5], answer["findings"][2]
        assert growth["reserve_size"] == 1 << 20 and "1,048,576 bytes" in growth["advice"]
        assert "never touched by instrumented code" in untouched["summary"]
        assert (answer["suggested_hide"], answer["unavailable"]) == (None, ["peak", "leak", "padding", "make_shared"])
        assert daemon.rows("/findings?limit=2", "findings") == answer["findings"]
        for target in ("/findings", "/findings?hide=Keep&min_size=100&cold_lifetime=1"):
            for finding in daemon.get(target)["findings"]:
                assert daemon.get(finding["contexts"])["totals"] == finding["totals"]
        summary = daemon.get("/summary")
        assert (summary["duration"], summary["mean_live_size"]) == (250, (310 << 20) // 250)
        assert f'memprofd_profile_held_byte_seconds{{profile="app"}} {(310 << 20) + 32}\n' in \
            daemon.fetch("/metrics").body.decode()


def test_a_narrow_schema_says_what_it_cannot_show(tmp_path):
    with harness.Daemon(write(tmp_path, PROGRAM, HOT_COLD)) as daemon:
        answer = daemon.get("/findings")
        assert answer["unavailable"] == ["peak", "leak", "untouched", "padding", "make_shared"]
        assert [finding["reserve_size"] for finding in answer["findings"] if finding["kind"] == "growth"] == [None]
        assert daemon.get("/contexts?function=Keep")["contexts"][0]["held"] == {
            "low": None, "estimate": 40 << 20, "high": None}
        assert daemon.get("/summary")["duration"] is None
        assert "total_access_count" in daemon.ask("/top?sort=untouched_size")[1]["detail"]
        assert "swap them" in daemon.ask("/top?min_size=9&max_size=8")[1]["detail"]
        assert b"access_count is 0 because" in gzip.decompress(daemon.fetch("/export/pprof").body)


@pytest.mark.parametrize("stack, blocks, is_growth", [
    ("Append main", [(size, 0) for size in range(100, 9000, 100)], True),
    ("Append main", [(100, 0)] * 50, False),
    ("Append main", [(size, 50) for size in range(100, 9000, 100)], False),
    ("std::vector::_M_default_append Fresh", [(size, 0) for size in range(100, 9000, 100)], False),
    ("ByHand main", grown(1 << 16, 50) * 3, True),
    ("Arena main", [(size, 50) for size, _ in grown(1 << 16, 50)], False),
    ("Varied main", [(size, 0) for size in range(100, 9000, 100)], False),
    ("std::string::_M_construct std::vector::_M_realloc_insert Fill", [(size, 0) for size in range(20, 99)], False),
])
def test_growth_is_told_from_mere_variety(tmp_path, stack, blocks, is_growth):
    answer = harness.get("/findings", write(tmp_path, {stack: observed(blocks)}))
    assert ("growth" in dict(found(answer))) == is_growth


def scenarios():
    random = Random(1)
    yield "like vectors", grown(1 << 16, 3000) * 200, 1.1
    yield "unlike vectors", [block for _ in range(200) for block in grown(random.randrange(1 << 16), 3000)], 2
    yield "skewed vectors", [block for i in range(200) for block in grown(8 << i % 16, 3000)], 1.1
    yield "staggered vectors", [block for life in range(100, 3000, 10) for block in grown(1 << 16, life)], 1.1
    yield "growth by half", grown(1 << 16, 3000, 10, 1.5) * 200, 1.1
    yield "one size", [(4096, random.randrange(3000)) for _ in range(500)], 1.001
    yield "one lifetime", [(random.randrange(1, 9000), 700) for _ in range(500)], 1.001
    yield "unrelated", [(random.randrange(1, 9000), random.randrange(3000)) for _ in range(2000)], 1.2
    yield "unrelated and skewed", [(int(random.lognormvariate(6, 1)) + 1, int(random.lognormvariate(4, 1)))
                                   for _ in range(5000)], 1.5


@pytest.mark.parametrize("blocks, factor", [pytest.param(*rest, id=name) for name, *rest in scenarios()])
def test_held_memory_is_near_the_truth_and_within_its_bounds(tmp_path, blocks, factor):
    truth = sum(size * life for size, life in blocks) / 1000
    held = harness.get("/contexts", write(tmp_path, {"main": observed(blocks)}))["contexts"][0]["held"]
    assert held["low"] <= truth <= held["high"] and held["low"] <= held["estimate"] <= held["high"]
    assert truth / factor <= held["estimate"] <= truth * factor


def test_a_held_finding_says_when_its_bounds_are_far_apart(tmp_path):
    path = write(tmp_path, {"Either main": observed([(16, 1000)] + [(10 << 20, 0)] * 10)})
    assert "anything from 16 B·s to 10.0 MiB·s" in harness.get("/findings", path)["findings"][0]["summary"]


def test_layers_of_wrappers_are_suggested_and_stay_hidden(tmp_path):
    path = write(tmp_path, {f"try_malloc Obtain<T> {user} main": observed([(size, 1000)] * 200)
                            for user, size in (("Keys", 30), ("Values", 5000), ("Table", 700))})
    answer = harness.get("/findings", path)
    assert answer["suggested_hide"] == "^(try_malloc|Obtain<T>)$"
    assert found(answer) == [("held", "try_malloc")] and answer["suggested_hide"] in answer["findings"][0]["advice"]
    assert "--hide '^(try_malloc|Obtain<T>)$'" in harness.run("findings", path).stdout

    (tmp_path / "settings.toml").write_text('hide = ["^try_malloc$", "Obtain"]\n')
    with harness.Daemon(path, "--config", tmp_path / "settings.toml") as daemon:
        def first(query=""):
            return daemon.get(f"/top?{query}")["rows"][0]["short_name"]

        assert [first(), first("hide=Values"), first("system=show")] == ["Values", "main", "try_malloc"]
        assert first(f"system=show&hide={quote(answer['suggested_hide'])}") == "Values"
        assert daemon.get("/summary")["hide"] == ["^try_malloc$", "Obtain"]
        assert daemon.get("/findings")["suggested_hide"] is None
        assert daemon.get("/source?file=app.cpp")["lines"]

    def first_row(*flags, setting="^try_m{1,2}alloc$"):
        return harness.run("top", path, *flags, env={"MEMPROFD_HIDE": setting}).stdout.splitlines()[1].split()[-2]

    assert [first_row(), first_row("--hide", "Obtain", "--hide", "Keys"), first_row("--system", "show")] == [
        "Obtain<T>", "Values", "try_malloc"]
    done = harness.run("top", path, "--hide", "(")
    assert done.returncode == 2 and "hide" in done.stderr and "RE2" in done.stderr


def test_each_hide_flag_counts_as_it_would_alone(tmp_path):
    path = write(tmp_path, {"Take<char*> Pool<int*> Parse main": observed([(64, 1)])})

    def top(*expressions):
        return harness.run("top", path, *(word for one in expressions for word in ("--hide", one)))

    def first_row(*expressions):
        return top(*expressions).stdout.splitlines()[1].split()[-2]

    assert first_row("Take<char*>", "Pool<int*>") == "Parse"
    assert first_row("(?i)take", "pool") == "Pool<int*>"
    assert first_row(r"\QTake", "Pool") == "Parse"
    assert first_row(*["Take"] * 16) == "Pool<int*>"
    done = top(*["Take"] * 17)
    assert done.returncode == 2 and "hide has 17 expressions; give at most 16" in done.stderr


def test_tables_in_a_pipe(tmp_path):
    (tmp_path / "old").mkdir()
    new = write(tmp_path, PROGRAM)
    old = write(tmp_path / "old", {**PROGRAM, "Keep main": observed([(32 << 20, 2000)] * 2)})

    def lines(*arguments):
        done = harness.run(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    assert lines("top", new, "--by", "line", "--sort", "byte_seconds", "--limit", 2, "--ignore", "Idle") == [
        "self held~       total  share  allocs     bytes  line",
        "40.0 MiB·s  40.0 MiB·s    67%       1  20.0 MiB  Keep  app.cpp:11",
        "20.0 MiB·s  20.0 MiB·s    33%       1  10.0 MiB  Spare  app.cpp:11",
        "60.0 MiB·s  60.0 MiB·s   100%   5,081  51.5 MiB  (all; 2 of 6 rows shown)",
        "held~ is size times lifetime, an estimate."]
    assert [" ".join(line.split()) for line in lines("diff", old, new)[1:3]] == [
        "64.0 MiB 20.0 MiB -44.0 MiB -1 0 -88.0 MiB·s Keep app.cpp:10",
        "96.5 MiB 52.5 MiB -44.0 MiB -1 0 -88.0 MiB·s (all; 1 of 7 rows shown; unchanged ones are left out)"]
    assert "310.0 MiB·s  Held (estimate)" in lines("summary", new)
    assert lines("findings", new, "--limit", 1)[0] == "temporary  Churn  app.cpp:11"
    assert "main" in lines("top", new, "--system", "show", "--hide", "Keep")[1]
    for arguments, word in ((["top"], "no profile"), (["diff", new], "two profiles"),
                            (["top", new, "--by", "x"], "line"), (["diff", tmp_path, new], "directory")):
        done = harness.run(*arguments)
        assert done.returncode == 2 and word in done.stderr
    assert "only 'app' of 2 profiles" in harness.run("summary", new, f"other={old}").stderr
    (tmp_path / "app.symbols.json").unlink()
    assert "--binary" in harness.run("top", new).stderr


def test_an_empty_page_or_filter_does_not_deny_the_findings():
    count = harness.get("/findings", harness.EXAMPLE)["count"]
    assert harness.run("findings", harness.EXAMPLE, "--offset", 200).stdout == f"({count} findings not shown)\n"
    assert "No line that passes the filters" in harness.run("findings", harness.EXAMPLE, "--focus=absent").stdout
