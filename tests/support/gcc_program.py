"""A small program for g++, and what a profile of it has to say."""

import toolchain

TEXT = """#include <cstdlib>
#include <vector>
void* volatile keep;
namespace shop {
struct Cart { void Fill(int count); };
inline __attribute__((always_inline)) void Obtain() {
  keep = std::malloc(3000);  // 21000
}
__attribute__((noinline)) void Cart::Fill(int count) {
  for (int i = 0; i < count; ++i) Obtain();
  keep = new char[500];  // 500
}
}  // namespace shop
static __attribute__((noinline)) void Grow() {
  std::vector<int> numbers(10000);  // 40000
  keep = numbers.data();
}
int main(int count, char**) {
  shop::Cart().Fill(count + 6);
  Grow();
  return keep == nullptr;
}
"""


def sizes_by_line(text=TEXT):
    """The bytes that each line allocates, as its comment says."""
    comments = {number: line.rpartition("// ")[2] for number, line in enumerate(text.splitlines(), 1)}
    return {number: int(comment) for number, comment in comments.items() if comment.isdigit()}


def build(directory, text=TEXT, flags=("-O1", "-g"), compiler="g++"):
    """Leaves app.cpp and app in the directory."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "app.cpp").write_text(text)
    toolchain.call(compiler, *flags, "app.cpp", "-o", "app", cwd=directory)
    return directory / "app"


def own_rows(answer):
    """The rows of /top or /diff that are in app.cpp, by line."""
    return {row["line"]: row for row in answer["rows"] if (row.get("file") or "").endswith("app.cpp")}


def recorded_sizes(top):
    """What /top?by=line says in place of `sizes_by_line`."""
    return {line: row["self"]["total_size"] for line, row in own_rows(top).items() if row["self"]["total_size"]}
