"""Hints in a file that was changed and saved before the language server started."""

import shutil
from bisect import bisect

import pytest

from harness import EXAMPLE
from lsp_client import Editor, example_labels

TEXT = EXAMPLE.with_name("index.cpp").read_text()
LINES = TEXT.splitlines(keepends=True)
# The lines of functions, from 0.
TOKENIZE, ADD, COMPLETE, SNAPSHOT = range(12, 24), range(25, 38), range(69, 77), range(87, 95)
NEW_COMMENT, NEW_CODE = "  // A note.\n", "  Check(first, second.size() + 1);\n"
NOTE = "memprofd: this file has changed since the profiled build"


@pytest.fixture(scope="module")
def expected():
    return example_labels()


@pytest.fixture(params=["with checksums", "without"])
def shown(request, tmp_path):
    """Gives the hints and the lenses' titles for a file made of compiled lines, by their number, and of new text."""
    project = shutil.copytree(EXAMPLE.parent, tmp_path / "example")
    if request.param == "without":
        symbols = project / "example.symbols.json"
        symbols.write_text(symbols.read_text().replace('"file_md5"', '"other"'))

    def show(parts):
        (project / "index.cpp").write_text("".join(LINES[part] if isinstance(part, int) else part for part in parts))
        with Editor(project / "example.memprofdata") as editor:
            editor.open(project / "index.cpp")
            return editor.first_labels(), {line: lens["title"] for line, lens in editor.lenses().items()}

    return show


def with_lines(at, new, removed=0):
    return [*range(at), *new, *range(at + removed, len(LINES))]


def followed(expected, parts, edited=()):
    """Each hint is on the line that it was compiled from."""
    return {now: "edited · " * (then in edited) + expected[then] for now, then in enumerate(parts) if then in expected}


@pytest.mark.parametrize("parts, edited", [
    (with_lines(13, ["  // A comment that is as long as any line of the function, and longer than most.\n"]), TOKENIZE),
    (with_lines(33, ["  /* Two lines\n", "     of comment. */\n"]), ADD),
    (with_lines(89, ["  // In the last function.\n"]), SNAPSHOT),
    (with_lines(29, ["  Log(\"adding a document { with a brace\", id);\n"]), ADD),
    (with_lines(21, [], removed=1), TOKENIZE),
    (with_lines(0, ["// Tokenize, Add and Search are named here.\n"] * 300), ()),
    (with_lines(8, ["void Early(Index& index) {\n", "  if (Tokenize(\"a\").empty()) {\n", "    Snapshot();\n", "  }\n",
                    "}\n"]), ()),
    ([*range(8), *SNAPSHOT, *range(8, SNAPSHOT.start), *range(SNAPSHOT.stop, len(LINES))], ()),
])
def test_each_function_is_placed_by_itself(shown, expected, parts, edited):
    labels, lenses = shown(parts)
    assert labels == followed(expected, parts, edited)
    assert lenses[0] == NOTE
    assert [parts[line] for line, title in lenses.items() if title.startswith("edited")] == list(edited[:1])


def test_the_one_that_is_left_of_two_like_lines_has_no_hint(shown, expected):
    parts = with_lines(28, [], removed=1)
    assert shown(parts)[0] == followed({line: label for line, label in expected.items() if line != 29}, parts, ADD)


def hints_after_each_edit(folder, new, removed=0):
    """For the same edit at each line, gives that line, the parts of the file and its labels."""
    with Editor(EXAMPLE) as editor:
        for at in range(len(LINES)):
            parts = with_lines(at, new, removed)
            source = folder / str(at) / "example/index.cpp"
            source.parent.mkdir(parents=True)
            source.write_text("".join(LINES[part] if isinstance(part, int) else part for part in parts))
            editor.open(source)
            yield at, parts, editor.first_labels()


def unmarked(labels):
    return {line: label.removeprefix("edited · ") for line, label in labels.items()}


@pytest.mark.parametrize("new", [NEW_COMMENT, "F();\n"])
def test_a_new_line_that_looks_like_no_other_costs_no_hint(tmp_path, expected, new):
    for at, parts, labels in hints_after_each_edit(tmp_path, [new]):
        assert unmarked(labels) == followed(expected, parts), at


def test_a_line_that_new_code_looks_like_has_no_hint(tmp_path, expected):
    # By the place of the new line: the compiled lines whose columns fit two lines after that.
    ambiguous = {13: [13], 14: [13], 15: [13], 28: [28], 29: [27, 28], 35: [35], 36: [35], 41: [41], 42: [41], 52: [52],
                 53: [52], 80: [80], 81: [80], 82: [80]}
    # There the new line fits better than the compiled one, and gets its hint with a mark.
    mistaken = {29: 28, 53: 52}
    for at, parts, labels in hints_after_each_edit(tmp_path, [NEW_CODE]):
        kept = followed({line: label for line, label in expected.items() if line not in ambiguous.get(at, [])}, parts)
        if at in mistaken:
            assert labels.pop(at) == "edited · " + expected[mistaken[at]]
        assert unmarked(labels) == kept, at


def test_a_deleted_line_gives_no_wrong_hint_and_costs_other_functions_none(tmp_path, expected):
    starts = [line for line, text in enumerate(LINES) if text[0].isalpha()]
    for at, parts, labels in hints_after_each_edit(tmp_path, [], removed=1):
        right = followed(expected, parts)
        assert unmarked(labels).items() <= right.items(), at
        assert {bisect(starts, parts[line]) for line in right.keys() - labels.keys()} <= {bisect(starts, at)}, at


def test_a_deleted_function_is_left_out_and_counted(shown, expected):
    parts = with_lines(COMPLETE.start, [], removed=len(COMPLETE) + 1)
    labels, lenses = shown(parts)
    assert (labels, lenses[0]) == (followed(expected, parts), NOTE + "; no hints for 1 function")


def test_only_the_checksum_tells_of_an_edit_that_moves_nothing(request, shown, expected):
    labels, lenses = shown([TEXT.replace("4 << 20", "8 << 20")])
    assert labels == expected
    assert lenses.get(0) == (NOTE if "with checksums" in request.node.name else None)


def test_an_unchanged_file_has_no_mark(shown, expected):
    labels, lenses = shown([TEXT])
    assert labels == expected and 0 not in lenses
