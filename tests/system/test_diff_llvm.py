"""Diffs of a program that clang builds before and after an edit. The right figures are the program's own sizes."""

import pytest

import harness
import toolchain

PROGRAM = """\
#include <cstdlib>
#include <functional>
#include <vector>
void* volatile keep;
__attribute__((noinline)) static void Fill(int n) {
  // COMMENT
  keep = malloc(100000 * n);
  keep = malloc(2000 * n);
  // COMMENT
  keep = malloc(30 * n);
}
int main(int argc, char**) {
  std::vector<std::function<void(int)>> steps;
  steps.reserve(4);
  // LAMBDA
  steps.emplace_back([](int n) { keep = malloc(50000 * n); });
  steps.emplace_back([](int count) { Fill(count); });
  // COMMENT
  for (const auto& step : steps) step(argc);
}
"""


@pytest.fixture
def changes(tmp_path):
    def record(name, text):
        (tmp_path / name).mkdir()
        (tmp_path / name / "app.cpp").write_text(text)
        # The suffix of a local name is a hash of the path that the compiler is given.
        flags = ["-funique-internal-linkage-names", f"-fdebug-prefix-map={tmp_path / name}=/src"]
        binary = tmp_path / name / "app"
        toolchain.install(22)
        toolchain.call("clang++-22", *toolchain.MEMPROF_FLAGS, *toolchain.DEBUG_FLAGS, "-Wl,--build-id", *flags,
                       tmp_path / name / "app.cpp", "-o", binary)
        raw = toolchain.run_instrumented(binary, tmp_path / name / "app.memprofraw")
        return [f"{name}={toolchain.merge([raw], binary, tmp_path / f'{name}.memprofdata')}",
                f"--binary={name}={binary}"]

    def compare(edited):
        arguments = [*record("new", edited), *record("old", PROGRAM)]
        return lambda query: [(row["delta"]["total_size"], row["base_line"] if "line" in query else row["short_name"])
                              for row in harness.get(f"/diff?base=old&{query}", *arguments)["rows"]
                              if row["delta"]["total_size"]]
    return compare


def test_comments_and_a_new_lambda_change_no_row(changes):
    edited = PROGRAM.replace("// COMMENT", "//\n//").replace("// LAMBDA", "steps.emplace_back([](int) { keep = 0; });")
    rows = changes(edited)
    for by in ("line", "function"):
        assert rows(f"by={by}") == rows(f"by={by}&scope=total&system=show") == []


def test_removing_an_allocation_gives_that_line_alone(changes):
    rows = changes(PROGRAM.replace("  keep = malloc(2000 * n);\n", ""))
    assert rows("by=line") == [(-2000, 8)]
