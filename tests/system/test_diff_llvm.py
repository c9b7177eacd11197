"""Diffs of a program that clang builds before and after an edit. The right figures are the program's own sizes."""

import pytest

import harness
import real_programs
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


HOT_FUNCTIONS = {"scanscalar.cpp": "std::string ScanScalar(", "scanner.cpp": "Scanner::PushIndentTo(",
                 "memory.cpp": "memory::create_node(", "nodebuilder.cpp": "NodeBuilder::OnScalar(",
                 "scantoken.cpp": "Scanner::ScanPlainScalar("}


def test_yaml_cpp_as_a_program_and_a_shared_library(tmp_path):
    toolchain.install(22)
    source = real_programs.unpack_source("yaml-cpp", tmp_path)
    document = real_programs.write_yaml(tmp_path / "services.yaml", 100)
    clang = ["clang++-22", "-O1", "-w", "-fPIC", "-Iinclude", *real_programs.record_flags()]

    def record(name, files):
        toolchain.call(*clang, "-c", *(f"src/{file}" for file in files), cwd=source)
        (tmp_path / name).mkdir()
        library, program = tmp_path / name / "libyaml-cpp.so", tmp_path / name / "parse"
        toolchain.call(*clang, "-shared", *sorted(source.glob("*.o")), "-o", library, cwd=source)
        toolchain.call(*clang, "util/parse.cpp", library, "-o", program, cwd=source)
        raw = toolchain.run_instrumented(program, tmp_path / f"{name}.memprofraw", [document],
                                         "fast_unwind_on_malloc=0")
        return [raw, f"--binary={name}={program}", f"--binary={name}={library}"]

    def changed_lines(arguments):
        answer = harness.get("/diff?base=old&by=line&limit=10000", *arguments, *old)
        assert answer["count"] > 30
        return [row for row in answer["rows"] if row["delta"]["total_size"] or row["delta"]["alloc_count"]]

    old = record("old", [path.name for path in source.glob("src/*.cpp")])
    copy = "  token.value = scalar;\n"
    copying_line = (source / "src/scantoken.cpp").read_text().splitlines(keepends=True).index(copy) + 1
    for file, head in HOT_FUNCTIONS.items():
        text = (source / "src" / file).read_text()
        start = text.index(head)
        end = text.index("\n}\n", start)
        commented = text[start:end].replace("{\n", "{\n  // Why.\n").replace(";\n", ";\n  // And how.\n")
        (source / "src" / file).write_text(text[:start] + commented + text[end:])
    assert changed_lines(record("commented", HOT_FUNCTIONS)) == []

    edited = source / "src/scantoken.cpp"
    edited.write_text(edited.read_text().replace(copy, "  token.value.swap(scalar);\n", 1))
    [row] = changed_lines(record("swapping", [edited.name]))
    assert (row["short_name"], row["base_line"], row["new"]["alloc_count"]) == (
        "YAML::Scanner::ScanPlainScalar", copying_line, 0)
