"""The manual's commands work, and show the output that they have today."""

import re
import subprocess

import pytest

from harness import EXAMPLE, MEMPROFD, ROOT, Daemon, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
README_LINES = re.findall(r"^curl .*", (ROOT / "README.md").read_text(), re.M)
RECIPES = [recipe for page in ("README.md", "docs/recipes.md", "docs/types.md")
           for recipe in re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", (ROOT / page).read_text(), re.M)]


@pytest.fixture(scope="module")
def shell():
    with Daemon(EXAMPLE, EXAMPLE.with_name("example-after.memprofdata")) as daemon:
        def output_of(line):
            line = line.replace("localhost:8080", f"localhost:{daemon.port}").replace("curl ", "curl --fail ")
            return subprocess.run(["bash", "-c", line], check=True, capture_output=True, text=True, cwd=EXAMPLE.parent,
                                  env={"PATH": f"{MEMPROFD.parent}:/usr/bin:/bin", "LC_ALL": "C"}).stdout
        yield output_of


@pytest.mark.parametrize("line", README_LINES)
def test_the_readme_gets_an_answer_with_names(shell, line):
    assert re.search('"file": ?"docs/example/', shell(line))


@pytest.mark.parametrize("line, output", RECIPES)
def test_a_recipe_shows_its_output(shell, line, output):
    assert output and shell(line) == output


def test_the_pprof_recipe_selects_only_what_is_cold():
    """pprof searches a label's value for the expression."""
    expression, = re.findall(r"-tagfocus='?hotness=([^' ]+)", (ROOT / "docs" / "recipes.md").read_text())
    assert [label for label in ("cold", "notcold", "hot", "mixed") if re.search(expression, label)] == ["cold"]


def test_the_readme_and_the_man_page_have_every_command():
    commands = set(re.findall(r"^  (\w+)  ", run("--help").stdout.lower().split("subcommands:")[1], re.M))
    section = (ROOT / "docs/memprofd.1").read_text().split(".SH COMMANDS")[1].split(".SH")[0]
    assert set(re.findall(r"[a-z]+", " ".join(re.findall(r"^\.TP\n(.*)", section, re.M)))) == commands
    usages = re.findall(r"^\| `memprofd (\S+?)[ `]", (ROOT / "README.md").read_text(), re.M)
    assert set(re.findall(r"[a-z]+", " ".join(usages))) == commands


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
