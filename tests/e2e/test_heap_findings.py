"""The findings that need a recording, and the advice that each takes from its evidence."""

import harness

STEPS = 200
SERVER = f"""
static void *cache[20], *window[10];
NAMED void Table(void) {{ sink = malloc(2000000); }}
NAMED void Spike(void) {{ sink = malloc(30000000); free(sink); }}
NAMED void Cache(int step) {{ if (step < 20) cache[step] = malloc(50000); }}
NAMED void Window(int step) {{ free(window[step % 10]); window[step % 10] = malloc(40000); }}
NAMED void Reply(int keep) {{ sink = malloc(1000); if (!keep) free(sink); }}
int main(int count, char** words) {{
  Table();
  for (int step = 0; step < {STEPS}; ++step) {{
    Cache(step);
    Window(step);
    for (int i = 0; i < 10; ++i) Reply(i == 0 && count > 1);
    if (step == 100) Spike();
    printf("%d\\n", step);
    usleep(3000);
  }}
}}"""


def findings_of(recorder, kind):
    return [finding for finding in recorder.get("/findings")["findings"] if finding["kind"] == kind]


def test_only_what_keeps_rising_is_a_leak(recorder):
    program = recorder.build(SERVER)
    recorder.record(program, "leak")
    (leak,) = findings_of(recorder, "leak")
    assert (leak["short_name"], leak["metric"], leak["value"]) == ("Reply", "live_size", STEPS * 1000)
    assert "all but one in 10" in leak["advice"]
    assert [frame["short_name"] for frame in leak["stacks"][0]["call_stack"]] == ["Reply", "main"]

    recorder.record(program)
    assert findings_of(recorder, "leak") == []


def test_the_peak_belongs_to_what_was_live_then(recorder):
    recorder.record(recorder.build(SERVER))
    peaks = findings_of(recorder, "peak")
    assert [(peak["short_name"], peak["value"]) for peak in peaks] == [("Spike", 30_000_000), ("Table", 2_000_000)]
    assert "1 block of 28.6 MiB" in peaks[0]["advice"]


def test_growth_needs_blocks_that_grow(recorder):
    recorder.record(recorder.build("""
        NAMED void* Shrink(void* block, int size) { return realloc(block, size); }
        NAMED void* Grow(void* block, int size) { return realloc(block, size); }
        int main(void) {
          sink = malloc(100000);
          for (int size = 99000; size > 0; size -= 1000) sink = Shrink(sink, size);
          for (int size = 2000; size <= 100000; size += 1000) sink = Grow(sink, size);
        }"""))
    assert [(found["short_name"], found["reserve_size"]) for found in findings_of(recorder, "growth")] == [
        ("Grow", 100_000)]


def test_a_copy_by_the_compiler_belongs_to_the_line_that_copies(recorder):
    recorder.record(recorder.build("""#include <string>
        #include <vector>
        struct Rule { std::string name; std::vector<int> numbers; };
        NAMED void Keep(std::vector<Rule>& rules, Rule& rule) {
          rules.push_back(rule);
        }
        int main() {
          std::vector<Rule> rules;
          rules.reserve(1000);
          Rule rule{std::string(300, 'x'), std::vector<int>(500)};
          for (int i = 0; i < 1000; ++i) Keep(rules, rule);
        }""", cxx=True))
    peak = findings_of(recorder, "peak")[0]
    assert (peak["short_name"], peak["line"], peak["value"]) == ("Keep", 5, 1000 * (301 + 2000))
    assert "type Rule" in peak["advice"] and "std::move" in peak["advice"]
    contexts = recorder.get(peak["contexts"])["contexts"]
    assert sum(context["totals"]["peak_size"] for context in contexts) == peak["value"]
    assert "from main" in harness.run("findings", recorder.profile).stdout


def test_what_the_runtime_allocates_for_itself_is_no_finding(recorder):
    """Before main, libstdc++ sets about 70 kB aside for exceptions."""
    recorder.record(recorder.build("int main() { sink = new char[50000]; usleep(20000); }", cxx=True))
    assert recorder.get("/summary")["totals"]["peak_size"] > 100_000
    assert {finding["short_name"] for finding in recorder.get("/findings")["findings"]} == {"main"}
