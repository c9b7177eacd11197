"""/hints against a naive model of the compiler's rules, and `merge --for-compiler`."""

import json
import shlex
from collections import Counter, defaultdict
from random import Random

import pytest

import harness
import model
from profiles import Frame, Image, Record, Symbol, counters, guid_of, hexed, inline_chain, records_of, write_symbols

NEW, MALLOC = guid_of("_Znwm"), guid_of("malloc")


def cold(size):
    return counters(size, lifetime=900_000)


def sites_of(stack):
    return tuple(frame[:3] for frame in stack)


def sites_in(context):
    return tuple((int(frame["guid"], 16), frame["line_offset"], frame["column"]) for frame in context["call_stack"])


def predicted(world, lens):
    """The `hint` of each context, by its sites. Where inline flags differ, "direct" and "clone" are both right."""
    observed, chains = defaultdict(list), defaultdict(set)
    for stack, observations in world.observations.items():
        observed[sites_of(stack)] += [(info["total_size"], model.classify(info, lens) != "cold")
                                      for info in observations]
        chains[sites_of(stack)].add(len(inline_chain(stack)))
    is_warm = {sites: max(seen)[1] for sites, seen in observed.items()}

    def one_round(sites):
        return sites[0], *dict.fromkeys(reversed(sites))

    def verdict(sites, depth, chain, others):
        if is_warm[sites]:
            return "notcold" if all(warm for _, warm in observed[sites]) else "outweighed"
        if depth is None:
            return "inseparable"
        if depth > chain and one_round(sites) in map(one_round, others):
            return "recursion"
        return "no_line" if any(site[1] > 0xffff for site in sites[:depth]) else "clone" if depth > chain else "direct"

    hints = {}
    for sites, seen in observed.items():
        others = [other for other in observed if other and is_warm[other] != is_warm[sites]]
        depth = next((n for n in range(1, len(sites) + 1) if all(other[:n] != sites[:n] for other in others)), None)
        hints[sites] = (not is_warm[sites], max(seen)[0], depth,
                        {verdict(sites, depth, chain, others) for chain in chains[sites]})
    return hints


def hints_of(*arguments, lens=""):
    contexts = harness.get(f"/contexts?hints=true&limit=10000&{lens}", *arguments)["contexts"]
    return {sites_in(context): context["hint"] for context in contexts}


@pytest.mark.parametrize("seed", range(10))
def test_hints_follow_the_model_and_survive_the_rewriting(tmp_path, seed):
    random = Random(seed)
    guids = [random.getrandbits(64) for _ in range(random.choice([2, 5]))]
    records = records_of([entry for record in model.random_records(random, guids, 150).values()
                          for entry in record.allocs])
    path = Image(records, version=seed % 5).write(tmp_path / "app.memprofdata")
    lens = {"cold_lifetime": random.choice([5, 200]), "cold_density": random.choice([0.05, 3.5])}
    query = "&".join(f"{name}={value}" for name, value in lens.items())
    expected, hints = predicted(model.Model(records), lens), hints_of(path, lens=query)
    assert hints.keys() == expected.keys()
    for sites, hint in hints.items():
        assert (hint["type"] == "cold", hint["size"], hint["depth"]) == expected[sites][:3]
        assert hint["verdict"] in expected[sites][3]
        assert hint["possible"] == (hint["verdict"] in ("direct", "clone"))

    cold_bytes, warm_bytes = Counter(), Counter()
    for stack, observations in model.Model(records).observations.items():
        for info in observations:
            (cold_bytes if model.classify(info, lens) == "cold" else warm_bytes)[sites_of(stack)] += info["total_size"]
    answer = harness.get(f"/hints?limit=10000&{query}", path)
    assert answer["totals"] == {
        "cold_size": sum(cold_bytes.values()),
        "compiler_cold_size": sum(cold_bytes[sites] for sites, hint in hints.items() if hint["type"] == "cold"),
        "at_most_size": sum(cold_bytes[sites] for sites, hint in hints.items() if hint["possible"])}
    assert sum(stake["size"] for stake in answer["verdicts"].values()) == answer["totals"]["cold_size"]
    assert Counter({name: stake["contexts"] for name, stake in answer["verdicts"].items()}) == Counter(
        hint["verdict"] for hint in hints.values() if hint["verdict"] != "notcold")
    rows = {(int(row["guid"], 16), row["line_offset"], row["column"]): row["at_most_size"] for row in answer["rows"]}
    assert rows == {
        sites[0]: sum(cold_bytes[other] for other, one in hints.items() if one["possible"] and other[0] == sites[0])
        for sites, hint in hints.items() if sites and hint["verdict"] != "notcold"}
    sizes = [row["cold_size"] for row in answer["rows"]]
    assert sizes == sorted(sizes, reverse=True)

    output = tmp_path / "compiler.memprofdata"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in lens.items()]
    assert harness.run("merge", path, "--for-compiler", *flags, "-o", output).returncode == 0
    baked = {sites: (hint["type"] == "cold", hint["size"]) for sites, hint in hints_of(output).items()}
    assert baked == {sites: (cold_bytes[sites] > warm_bytes[sites], max(cold_bytes[sites], warm_bytes[sites]))
                     for sites in expected}


def test_the_profile_for_the_compiler_goes_by_most_bytes(tmp_path):
    stack = (Frame(1, 1), Frame(2, 1))
    path = Image(records_of([(stack, cold(500)), (stack, cold(500)), (stack, counters(500))])).write(tmp_path / "app")
    assert sizes_of(harness.get("/hints", path)) == {"outweighed": 1000}
    harness.run("merge", path, "--for-compiler", "-o", tmp_path / "compiler")
    assert sizes_of(harness.get("/hints", tmp_path / "compiler")) == {"direct": 1000}


def test_thresholds_are_suggested_when_nothing_is_cold(tmp_path):
    def lived(size, accesses, seconds=8):
        return counters(size, lifetime=seconds * 1000, density=accesses * 100 // size // seconds)

    path = Image(records_of([((Frame(1, 1),), lived(10_000, 6_000)), ((Frame(2, 1),), lived(1000, 34_000)),
                             ((Frame(3, 1),), lived(100, 960_000)), ((Frame(4, 1),), lived(90_000, 0, 1))
                             ])).write(tmp_path / "my app.memprofdata")
    answer = harness.get("/hints", path)
    assert answer["emptied_by"] == "thresholds" and not answer["suggestions"][0]["access_share_exact"]
    assert [(one["cold_lifetime"], one["cold_density"], one["cold_size"], one["access_share"])
            for one in answer["suggestions"]] == [(2, 0.1, 10_000, pytest.approx(0.006, rel=0.1))]
    command = shlex.split(harness.run("hints", path).stdout.split("Next: memprofd ")[1])
    assert "9.8 KiB" in harness.run(*command).stdout
    assert harness.get("/hints?cold_lifetime=2&cold_density=0.1&focus=0x0*2$", path)["emptied_by"] == "filter"


@pytest.fixture
def app(tmp_path):
    """`main` calls `wrap`, which calls `make`: on line 1 directly, on 2 through a pointer, and on 3 through qsort."""
    main, wrap, make, plain = 1, 2, 3, 4

    def stack(line):
        return Frame(make, 1), Frame(wrap, 1), Frame(main, line)

    records = records_of([(stack(1), cold(100)), (stack(2), cold(200)), (stack(3), cold(300)), (stack(4), counters()),
                          ((Frame(plain, 1), Frame(main, 5)), cold(5000))])
    records[main] = Record([], [((Frame(main, line),), ()) for line in range(1, 6)])
    symbols = write_symbols(tmp_path / "app.symbols.json", {
        main: Symbol("main", "/src/app.cpp", 10, calls=[(1, 0, wrap), (2, 0, 0), (3, 0, guid_of("qsort")), (4, 0, wrap),
                                                        (5, 0, plain)]),
        wrap: Symbol("wrap", "/src/app.cpp", 20, calls=[(1, 0, make)]),
        make: Symbol("make", "/usr/include/make.h", 30, calls=[(1, 0, NEW)]),
        plain: Symbol("plain", "/src/app.cpp", 40, calls=[(1, 0, MALLOC)])})
    symbols.write_text(symbols.read_text().replace(f'"direct", "{hexed(0)}"', '"indirect"'))
    return Image(records).write(tmp_path / "app.memprofdata")


def sizes_of(answer):
    return {name: stake["size"] for name, stake in answer["verdicts"].items() if stake["contexts"]}


def test_the_calls_of_the_binary_add_two_refusals(app):
    answer = harness.get("/hints", app)
    assert sizes_of(answer) == {"clone": 100, "indirect": 500, "not_new": 5000}
    assert all(stake["known"] and stake["remedy"] for stake in answer["verdicts"].values())
    row = answer["rows"][1]
    assert (row["short_name"], row["depth"], row["verdict"], row["largest"]["line"]) == ("make", 3, "indirect", 21)
    assert {function["short_name"] for function in row["clone"]} == {"make", "wrap"}
    assert [row["short_name"] for row in harness.get("/hints?by=line", app)["rows"]] == ["plain", "wrap"]

    app.with_suffix(".symbols.json").unlink()
    answer = harness.get("/hints", app)
    assert sizes_of(answer) == {"clone": 600, "direct": 5000}
    assert {name for name, stake in answer["verdicts"].items() if not stake["known"]} == {"not_new", "indirect"}
    assert "not_new and indirect cannot be known" in answer["warnings"][0]
    assert harness.get("/contexts?hints=true", app)["warnings"] == answer["warnings"]


def test_a_filter_changes_what_counts_and_no_verdict(app):
    assert sizes_of(harness.get("/hints?type=cold&ignore=plain", app)) == {"clone": 100, "indirect": 500}


def test_an_outcome_leads_to_its_lines(app):
    answer = harness.get("/hints?by=line&outcome=indirect", app)
    assert [(row["short_name"], row["cold_size"]) for row in answer["rows"]] == [("wrap", 500)]
    assert answer["totals"] == harness.get("/hints", app)["totals"]


def test_the_cold_finding_has_its_lines_cold_bytes_and_says_what_can_be_hinted(app):
    (finding,) = [finding for finding in harness.get("/findings?focus=make&system=show", app)["findings"]
                  if finding["kind"] == "cold"]
    assert (finding["short_name"], finding["value"]) == ("make", 600) and "hint 100 B of it" in finding["advice"]


def test_the_table_has_the_funnel_the_remedies_and_the_sites(app):
    assert "wrap  /src/app.cpp:21" in harness.run("hints", app).stdout
    text = harness.run("hints", app, "--by=site").stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "100 B 2% Can be hinted, at most" in lines and "600 B 100 B indirect 3 make /usr/include/make.h:31" in lines
    assert "malloc" in text and "largest from wrap" in text and "clones wrap, make" in text
    assert harness.run("hints", app, "--cold-lifetime=1000").stdout.startswith("Nothing is cold at")
    assert harness.run("hints", app, "--focus=absent").stdout.startswith("The filters leave out all that is cold")


def test_the_profile_for_the_compiler_names_the_callees_and_says_what_it_is(app):
    output = app.with_name("compiler.memprofdata")
    done = harness.run("merge", app, "--for-compiler", "-o", output)
    assert done.returncode == 0 and "no longer holds the measured counters" in done.stderr
    assert [site["callee_guids"] for site in harness.get("/record/1", output)["call_sites"]] == [
        *[[hexed(2)]] * 4, [hexed(4)]]
    answer = harness.get("/hints", output, "--symbols", app.with_suffix(".symbols.json"))
    assert sizes_of(answer) == {"clone": 300, "indirect": 300, "not_new": 5000}
    assert "is for the compiler" in harness.get("/summary", output)["warnings"][0]
    assert "is for the compiler" in harness.run("top", output).stderr
    with harness.Daemon(output) as daemon:
        assert "is for the compiler" not in str(daemon.get("/hints")["warnings"])
        assert "is for the compiler" in str(daemon.get("/hints?cold_lifetime=1000")["warnings"])
        assert "is for the compiler" in daemon.fetch("/export/pprof").getheader("Memprofd-Warning")
        assert b"memprofd_profile_allocated_bytes{" not in daemon.fetch("/metrics").body
    assert "is for the compiler" in harness.run("merge", app, output, "-o", app.with_name("both")).stderr
    assert "warnings" not in harness.get("/summary", app)
    assert "no context is cold" in harness.run("merge", app, "--for-compiler", "--cold-density=0", "-o", output).stderr


@pytest.mark.parametrize("flags, message", [
    (["--for-compiler", "-o", "link"], "would replace the measured counters"),
    (["--cold-lifetime=5", "-o", "out"], "requires --for-compiler"),
    (["--for-compiler", "--schema=full", "-o", "out"], "excludes"),
    (["--for-compiler", "--memprof-version=0", "-o", "out"], "cannot write V0")])
def test_merge_refuses_what_would_lose_or_ignore_something(app, flags, message):
    app.with_name("link").symlink_to(app)
    before = app.read_bytes()
    done = harness.run("merge", app, *flags, cwd=app.parent)
    assert done.returncode == 2 and message in done.stderr
    assert app.read_bytes() == before and not app.with_name("out").exists()


def test_a_profile_without_densities_is_refused(tmp_path):
    profile = harness.fixture("yaml-schema-no-density-v3")
    assert "total_lifetime_access_density" in json.loads(harness.run("get", "/hints", profile).stdout)["detail"]
    merged = harness.run("merge", profile, "--for-compiler", "-o", tmp_path / "out")
    assert "total_lifetime_access_density" in merged.stderr


def test_the_flags_change_no_meaning_and_hint_early_only_without_lto():
    for lto in ("thin", "full", "none"):
        compiling, linking = (harness.run("flags", step, "--lto", lto).stdout for step in ("compile", "link"))
        assert compiling.count("\n") == linking.count("\n") == 1 and "infallible" not in compiling + linking
        assert ("-optimize-hot-cold-new" in compiling) == (lto == "none") != ("-optimize-hot-cold-new" in linking)
        assert "-memprof-" not in harness.run("flags", "compile", "--lto", lto, "--no-reports").stdout
