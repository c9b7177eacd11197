"""`memprofd budget`: its figures against the naive model, its limits, its errors and its output."""

import json
import re
import shutil
from collections import Counter
from fractions import Fraction
from random import Random

import pytest

import harness
import model
from profiles import FULL, Frame, Image, Symbol, counters, hexed, records_of, write_symbols

MAIN, PARSE, GROW, VECTOR = 1, 2, 3, 4
SYMBOLS = {MAIN: Symbol("main", "/src/main.cpp", 10), PARSE: Symbol("parse", "/src/parse.cpp", 20),
           GROW: Symbol("grow", "/src/lib/util.cpp", 30), VECTOR: Symbol("vector", "/usr/include/c++/vector", 40)}


def write(path, records, symbols, **options):
    if symbols:
        write_symbols(path.with_suffix(".symbols.json"), symbols)
    return Image(records, **options).write(path.with_suffix(".memprofdata"))


def program(path, parse=1000, grow=500, symbols=SYMBOLS):
    """main allocates 100 bytes and calls parse, which fills a vector and calls grow."""
    sizes = {(Frame(MAIN, 1),): 100, (Frame(VECTOR, 1), Frame(PARSE, 1), Frame(MAIN, 2)): parse,
             (Frame(GROW, 1), Frame(PARSE, 2), Frame(MAIN, 2)): grow}
    return write(path, records_of([(stack, counters(size)) for stack, size in sizes.items() if size]), symbols)


@pytest.fixture
def budget(tmp_path):
    def run(text, *arguments):
        (tmp_path / "b.toml").write_bytes(text if isinstance(text, bytes) else f"[[budget]]\n{text}\n".encode())
        return harness.run("budget", "b.toml", *(arguments or [program(tmp_path / "new")]), cwd=tmp_path)
    return run


def results(budget, text, *arguments):
    done = budget(text, *arguments, "--format", "json")
    assert done.returncode in (0, 3), done.stderr
    document = json.loads(done.stdout)
    assert document["exceeded"] == sum(bool(each["exceeded"]) for each in document["budgets"])
    assert done.returncode == (3 if document["exceeded"] else 0)
    return document["budgets"]


def covered(side, selector, subject, scope="total"):
    if selector in ("", "focus"):
        return side.contexts({"focus": subject} if selector else {})
    guids = {guid for guid in side.guids if subject == (side.file_of if selector == "file" else side.label_of)(guid)}
    return [context for context in side.contexts({}, named=guids)
            if guids & {frame.guid for frame in context.visible[:1 if scope == "self" else None]}]


@pytest.mark.parametrize("seed, flags", enumerate([[], [], ["--base-scale", "3"], ["--normalize"], []]))
def test_figures_and_verdicts_agree_with_the_model(budget, tmp_path, seed, flags):
    random, guids = Random(seed), list(range(1, 10))
    symbols = {guid: symbol._replace(positions=()) for guid, symbol in model.random_symbols(random, guids).items()}
    new, old = (model.Model(model.random_records(random, guids, 80, FULL), symbols) for _ in range(2))
    subjects = [("", "", "total"), ("focus", "fn_[14]", "total")] + [
        (selector, subject, scope) for scope in ("self", "total") for selector, subject in (
            ("function", "fn_0"), ("function", "fn_3"), ("function", hexed(1)), ("file", "/src/app.cpp"),
            ("file", "/usr/include/c++/vector"))]
    entries, expected = [], []
    for (selector, subject, scope) in subjects[flags == ["--normalize"]:]:
        for metric in sorted(set(model.METRICS) - set(model.NEED_RECORDING)):
            value, base = (model.totals(covered(side, selector, subject, scope))[metric] for side in (new, old))
            wholes = [model.totals(side.contexts({}))[metric] for side in (new, old)]
            base = int(base * (Fraction(*wholes) if "--normalize" in flags else 3 if flags else 1) + Fraction(1, 2))
            most = max(value - random.randrange(2), 0)
            entries.append(f"{selector and f'{selector} = {subject!r}'}\nscope = '{scope}'\nmetric = '{metric}'\n"
                           f"max = {most}\nmax_growth = '12.5%'")
            expected.append((value, base, ["max"] * (value > most) + ["max_growth"] * (8 * value > 9 * base)))
    found = results(budget, "\n[[budget]]\n".join(entries), write(tmp_path / "new", new.records, symbols, schema=FULL),
                    "--base", write(tmp_path / "old", old.records, symbols, schema=FULL), *flags)
    assert [(each["value"], each["base"], each["exceeded"]) for each in found] == expected


@pytest.mark.parametrize("seed", range(3))
def test_the_lines_that_grew_agree_with_the_model(budget, tmp_path, seed):
    random = Random(seed)
    new, old = (model.Model(model.random_records(random, range(1, 6), size)) for size in (150, 40))
    growth = Counter()
    for side, sign in ((new, 1), (old, -1)):
        for context in covered(side, "function", hexed(2)):
            growth[side.place_of("line")(context.visible[0])] += sign * model.totals([context])["total_size"]
    found, = results(budget, f"function = '{hexed(2)}'\nmax = 0", write(tmp_path / "new", new.records, None),
                     "--base", write(tmp_path / "old", old.records, None))
    assert [line["growth"] for line in found["lines"]] == [size for _, size in growth.most_common(5) if size > 0]
    assert all(growth[line["guid"], line["line_offset"]] == line["growth"] for line in found["lines"])


@pytest.mark.parametrize("limit, parse, status", [
    ("max = 1007", 1007, 0), ("max = 1007", 1008, 3), ("max = '1KiB'", 1024, 0), ("max = ' 1 kb '", 1001, 3),
    ("max = 1e3", 1001, 3), ("max_growth = '0.7%'", 1007, 0), ("max-growth = '0.7 %'", 1008, 3),
    ("max_growth = 0", 1000, 0), ("max_growth = 0", 1001, 3), ("max_growth = '1KiB'", 2024, 0),
    ("max_growth = '1KiB'", 2025, 3), (f"max = '{2**63 + 1}'", 2**63 + 1, 0), (f"max = '{2**63 + 1}'", 2**63 + 2, 3)])
def test_both_sides_of_a_limit(budget, tmp_path, limit, parse, status):
    done = budget(f"function = 'parse'\nscope = 'self'\n{limit}", program(tmp_path / "new", parse),
                  "--base", program(tmp_path / "old"))
    assert done.returncode == status, done.stderr


def test_a_failure_names_only_the_lines_that_grew_within_the_budget(budget, tmp_path):
    files = program(tmp_path / "new", 900, 800), "--base", program(tmp_path / "old")
    assert re.search(r"b.toml:1: .* 200 B over max_growth.*\n\n.*\n *800 B +\+300 B +grow +/src/lib/util.cpp:31\n$",
                     budget("file = 'parse.cpp'\nmax_growth = 0", *files).stdout)
    found, = results(budget, "function = 'parse'\nmax = 1", files[0])
    assert [(line["line"], line["value"], line["growth"]) for line in found["lines"]] == [(21, 900, None),
                                                                                          (31, 800, None)]


def test_what_the_base_lacks_grew_from_nothing(budget, tmp_path):
    old = program(tmp_path / "old", grow=0, symbols={guid: SYMBOLS[guid] for guid in (MAIN, PARSE, VECTOR)})
    for subject in ("function = 'grow'", "file = 'util.cpp'", "focus = 'grow'"):
        found, = results(budget, f"{subject}\nmax_growth = '900%'", program(tmp_path / "new"), "--base", old)
        assert (found["in_base"], found["exceeded"]) == (False, ["max_growth"])
        assert [line["growth"] for line in found["lines"]] == [500]


@pytest.mark.parametrize("subject, namesake, new", [
    ("file = 'src/util.cpp'", Symbol("a", "third_party/src/util.cpp", 1), Symbol("b", "src/util.cpp", 1)),
    ("file = 'net/util.cpp'", Symbol("a", "util.cpp", 1), Symbol("b", "net/util.cpp", 1)),
    ("function = 'parse'", Symbol("(anonymous namespace)::parse", "a.cpp", 1), Symbol("parse", "b.cpp", 1))])
def test_new_code_is_not_compared_with_a_namesake(budget, tmp_path, subject, namesake, new):
    kept, added = ((Frame(1),), counters(1000)), ((Frame(2),), counters(900))
    old = write(tmp_path / "old", records_of([kept]), {1: namesake})
    found, = results(budget, f"{subject}\nmax_growth = '5%'",
                     write(tmp_path / "new", records_of([kept, added]), {1: namesake, 2: new}), "--base", old)
    assert (found["value"], found["base"], found["exceeded"]) == (900, 0, ["max_growth"])


def test_a_budget_on_everything_is_said_not_to_grow_under_normalize(budget, tmp_path):
    files = program(tmp_path / "new", 2000), "--base", program(tmp_path / "old"), "--normalize"
    assert "cannot grow" in budget("function = 'main'\nmax_growth = 0", *files).stdout
    assert "cannot grow" not in budget("function = 'parse'\nmax_growth = 0", *files).stdout


@pytest.mark.parametrize("text, words", [
    ("file = 'other/src/lib/util.cpp'\nmax = 1", "the nearest is '/src/lib/util.cpp'"),
    ("function = 'prase'\nmax = 1", "b.toml:1: "), ("focus = 'absent'\nmax = 1", "matches no allocation"),
    ("file = 'test/util.cpp'\nmax = 1", "the nearest is '/src/lib/util.cpp'"), ("focus = '('\nmax = 1", "focus"),
    ("metric = 'access_count'\nmax = 1", "access_count"), ("max_growth = '5%'", "--base"),
    ("metric = 'bytes'\nmax = 1", "b.toml:2: metric: "), ("function = 'main'", "has no limit"),
    ("mxa = 1", "b.toml:2: unknown key 'mxa'; the nearest is 'max'"), ("max = -1", "b.toml:2: max: '-1'"),
    ("max = 64MiB", "b.toml:2: not valid TOML"), ("max = '1,500'", "'1,500'"), ("max = '1.500'", "'1.500'"),
    ("max = 1.5", "b.toml:2: max"), ("max_growth = 0.05", "neither a share"), ("max = [1]", "not a list"),
    ("metric = 'alloc_count'\nmax = '1MiB'", "whole number"), ("function = ''\nmax = 1", "it is empty"),
    ("function = 'main'\nfile = 'main.cpp'\nmax = 1", "give one of"), ("scope = 'self'\nmax = 1", "needs a function"),
    ("max_growth = 1\nmax-growth = 2", "given twice"), (b"", "has no budget"), (b"max = 1", "[[budget]]"),
    (b"[[budgets]]\nmax = 1", "[[budget]]"),
    pytest.param(b"[[budget]]\nmax = 1\n" * 1001, "the limit is 1000", id="too many")])
def test_what_cannot_be_checked_is_an_error_and_never_a_verdict(budget, text, words):
    done = budget(text)
    assert (done.returncode in (1, 2), done.stdout, done.stderr.count("\n")) == (True, "", 1), done.stderr
    assert words in done.stderr


@pytest.mark.parametrize("text", [b"\xef\xbb\xbf[[budget]]\r\nmax = 1599\r\n", b"[budget]\nmax = 1599",
                                  b"budget = [{max = 1_599, metric = 'Total-Size'}]"])
def test_other_forms_of_the_file(budget, tmp_path, text):
    found, = results(budget, text, program(tmp_path / "new"))
    assert (found["value"], found["max"]) == (1600, 1599)


@pytest.mark.parametrize("subject", ["file = 'util.cpp'", "focus = 'grow'"])
def test_a_base_without_symbols_is_not_taken_for_one_without_the_place(budget, tmp_path, subject):
    done = budget(f"{subject}\nmax_growth = '1MiB'", program(tmp_path / "new"), "--base",
                  program(tmp_path / "old", symbols=None))
    assert done.returncode in (1, 2) and "symbols" in done.stderr, done.stdout


def test_a_function_is_found_by_its_guid_in_a_base_without_symbols(budget, tmp_path):
    found, = results(budget, "function = 'grow'\nmax_growth = 0", program(tmp_path / "new"), "--base",
                     program(tmp_path / "old", grow=499, symbols=None))
    assert (found["base"], found["exceeded"]) == (499, ["max_growth"])


@pytest.mark.parametrize("nameless", ["new", "old"])
def test_a_side_without_symbols_neither_passes_a_budget_nor_goes_unmentioned(budget, tmp_path, nameless):
    """Without names, what the vector allocates would not count for parse."""
    new, old = (program(tmp_path / name, size, symbols=None if name == nameless else SYMBOLS)
                for name, size in (("new", 2000), ("old", 1000)))
    done = budget(f"function = '{hexed(PARSE)}'\nscope = 'self'\nmax_growth = 0", new, "--base", old)
    assert (done.returncode in (1, 2), done.stdout) == (True, "") and f"'{nameless}' has none" in done.stderr
    assert f"Warning: '{nameless}' has no symbols" in budget("max_growth = 0", new, "--base", old).stdout


@pytest.mark.parametrize("subject", ["function = 'grow'", f"function = '{hexed(GROW)}'", "file = 'util.cpp'"])
@pytest.mark.parametrize("known", [SYMBOLS, (MAIN, PARSE, VECTOR)])
def test_code_that_no_longer_allocates_is_an_error_with_the_way_out(budget, tmp_path, subject, known):
    profile = program(tmp_path / "new", grow=0, symbols={guid: SYMBOLS[guid] for guid in known})
    done = budget(f"{subject}\nmax = 0", profile)
    assert done.returncode == 1 and "move the budget to its caller" in done.stderr


@pytest.mark.parametrize("flags, words", [
    (["--base", ""], "it is empty"), (["--base-scale", "2"], "--base"), (["--format", "html"], "--format"),
    (["--base", harness.EXAMPLE, "--base-scale", "0"], "above 0"), ([harness.EXAMPLE], "name one profile"),
    (["--base", harness.EXAMPLE, "--normalize"], "leave out --normalize"), (["--config", ""], "it is empty"),
    (["--base", harness.EXAMPLE, "--base-scale", "2", "--normalize"], "excludes")])
def test_wrong_usage(budget, flags, words):
    done = budget("max_growth = 0", harness.EXAMPLE, *flags)
    assert done.returncode == 2 and words in done.stderr


def test_names_stay_text(budget, tmp_path):
    name = "</script>`a` | @all\n# \x1b[2J"
    profile = program(tmp_path / "new", symbols={**SYMBOLS, GROW: Symbol(name, "/src/x.cpp", 1)})
    text = f"name = {json.dumps(name)}\nfile = 'x.cpp'\nmax = 1"
    markdown = budget(text, profile, "--format", "markdown").stdout
    assert markdown.count("`` </script>`a` \\| @all\\x0a# \\x1b[2J") == 2
    assert not re.search("[<@\x1b]", re.sub("``.*?``", "", markdown))
    assert "\x1b" not in budget(text, profile).stdout
    assert results(budget, text, profile)[0]["lines"][0]["short_name"] == name


@pytest.mark.parametrize("flags, factor, change", [(["--base-scale", "3"], "3", "-1.5 KiB"),
                                                   (["--normalize"], "2", "-500 B")])
def test_diff_takes_the_same_scales(tmp_path, flags, factor, change):
    done = harness.run("diff", *flags, program(tmp_path / "old"), program(tmp_path / "new", 1500, 1600))
    assert f"The base is multiplied by {factor}." in done.stdout
    assert re.search(re.escape(change) + ".*parse", done.stdout), done.stdout


def test_the_manual_shows_what_its_example_prints(tmp_path):
    page = (harness.ROOT / "docs/budgets.md").read_text()
    shutil.copytree(harness.EXAMPLE.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "budgets.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.S)[1])
    command, output = re.search(r"\$ memprofd (.*?)\n(.*?)```", page, re.S).groups()
    done = harness.run(*command.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, output)


def test_a_path_may_have_a_newline(budget, tmp_path):
    profile = program(tmp_path / "new", symbols={**SYMBOLS, GROW: Symbol("grow", "/src/a\nb.cpp", 30)})
    found, = results(budget, 'file = "a\\nb.cpp"\nmax = 1', profile, "--base", program(tmp_path / "old"))
    assert [(line["file"], line["value"]) for line in found["lines"]] == [("/src/a\nb.cpp", 500)]


@pytest.mark.parametrize("letter", "x`|")
def test_markdown_fits_a_summary_on_github(budget, tmp_path, letter):
    profile = program(tmp_path / "new", symbols={**SYMBOLS, GROW: Symbol(letter * 2000, "/src/x.cpp", 1)})
    done = budget(f"[[budget]]\nname = '{letter * 900}'\nmax = 1\n".encode() * 1000, profile, "--format", "markdown")
    assert done.returncode == 3 and len(done.stdout.encode()) < 2**20
    assert done.stdout.count("EXCEEDED") == 1000 and "The largest lines" in done.stdout
