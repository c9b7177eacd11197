"""The types of blocks, their layouts, and the findings about them. Sizes are those of the System V ABI."""

import json
import shutil
from urllib.parse import quote

import pytest

import harness
import toolchain
from documented import checked
from recorder import Recorder, clang

SHOP = """#include <list>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>
namespace shop {
struct Session { bool open; long id; bool dirty; char trace[152]; double last; };
struct Point { char tag; double x; char flags; };
struct Account { long balance, limit, audit[2]; };
struct Shape { virtual ~Shape() {} };
struct Circle : Shape { NAMED Circle() { radius[0] = 1; } double radius[3]; };
struct Counted { ~Counted() { sink = this; } int words[3]; };
struct Stock { long items[7] = {1}; };
struct Order { long lines[9]; };
}
using namespace shop;
NAMED Session* Open(long id) { Session* session = new Session; session->id = id; return session; }
NAMED Shape* Draw() { Shape* shape = new Circle; return shape; }
NAMED Counted* Count(int count) { return new Counted[count]; }
NAMED void Untyped(int size) { sink = malloc(size); }
int main(int count, char**) {
  std::vector<Point> points(2000 * count);
  std::map<int, Account> accounts;
  std::unordered_map<long, long> prices;
  std::list<Account> queue(30 * count);
  std::string text(5000 * count, 'x');
  std::shared_ptr<Stock> stock[900];
  sink = text.data(), sink = points.data(), sink = &queue.back();
  for (int i = 0; i < 1000; ++i) sink = Open(i);
  for (int i = 0; i < 500; ++i) sink = &accounts[i];
  for (int i = 0; i < 5; ++i) sink = &prices[i], sink = Draw(), sink = Count(10 * count);
  for (auto& one : stock) one = std::shared_ptr<Stock>(new Stock());
  sink = stock;
  auto order = std::make_shared<Order>();
  sink = order.get();
  Untyped(777 * count);
}"""
SHOP_BYTES = {"shop::Session": 1000 * 184, "shop::Point[]": 2000 * 24, "std::map<int, shop::Account> node": 500 * 72,
              "std::list<shop::Account> node": 30 * 48, "std::unordered_map<long, long> node": 5 * 24,
              "std::string text": 5001, "shop::Circle": 5 * 32, "shop::Counted[]": 5 * (8 + 10 * 12),
              "shop::Stock": 900 * 56, "std::shared_ptr<shop::Stock> control block": 900 * 24,
              "std::make_shared<shop::Order>": 16 + 72, None: 777}


def bytes_by_type(recorder, query=""):
    return {row["data_type"]: row["self"]["total_size"]
            for row in recorder.get(f"/top?by=type&focus=^main$&{query}")["rows"]}


def layout(recorder, name):
    return recorder.get(f"/layout?data_type={quote(name)}")


def places(answer):
    return [(member["name"], member["offset"], member["size"]) for member in answer["members"]]


def build_with(recorder, compiler, text, *flags, suffix="cpp"):
    recorder.build(text, cxx=suffix == "cpp")
    if compiler == "clang":
        compiler = f"clang{'++' * (suffix == 'cpp')}-{clang()}"
    toolchain.call(compiler, "-w", "-g", "-fno-optimize-sibling-calls", *flags, f"app.{suffix}", "-o", "app",
                   cwd=recorder.directory)
    return recorder.directory / "app"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    recorder = Recorder(tmp_path_factory.mktemp("shop"))
    recorder.record(recorder.build(SHOP, cxx=True))
    return recorder


@pytest.mark.parametrize("compiler, flags", [("g++", "-O0"), ("g++", "-O2"), ("g++", "-O2 -flto -gdwarf-4"),
                                             ("clang", "-O0"), ("clang", "-O2")])
def test_every_kind_of_block_gets_its_type(recorder, compiler, flags):
    recorder.record(build_with(recorder, compiler, SHOP, *flags.split()))
    found = bytes_by_type(recorder)
    assert found.pop("hash table buckets") > 0 and found == SHOP_BYTES


def test_a_profile_from_llvms_runtime_has_types_too(recorder):
    program = recorder.build(SHOP, cxx=True, instrumented=True)
    toolchain.run_instrumented(program, recorder.directory / "app.memprofraw", ())
    rows = harness.get("/top?by=type", recorder.directory / "app.memprofraw", "--binary", program)["rows"]
    found = {row["data_type"]: row["self"]["total_size"] for row in rows}
    assert all(found[name] == SHOP_BYTES[name] for name in ("shop::Session", "shop::Point[]", "shop::Circle"))


C_PROGRAM = """
struct object { struct object* next; char kind; };
typedef struct { struct object* next; char kind; double* values; long size; } Table;
struct text { struct object* next; char kind; int length; char letters[]; };
struct slot { long key, value, spare; };
struct index { long count; struct slot* slots; };
NAMED void* get(size_t size) { void* block = malloc(size); if (!block) abort(); return block; }
NAMED struct object* new_object(size_t size) { struct object* one = get(size); one->kind = 1; return one; }
NAMED Table* new_table(void) { Table* table = (Table*)new_object(sizeof(Table)); table->size = 0; return table; }
NAMED struct text* new_text(int length) {
  struct text* text = (struct text*)new_object(sizeof(struct text) + length);
  text->length = length;
  return text;
}
NAMED struct index* new_index(long count) {
  struct index* index = get(sizeof(struct index));
  index->slots = get(count * sizeof(struct slot));
  return index;
}
NAMED void too_small(int size) { struct slot* slot = get(size); sink = slot; }
int main(int count, char** words) {
  for (int i = 0; i < 10; ++i) sink = new_table(), sink = new_text(16 * i), sink = new_index(2 * i + 2);
  too_small(20 * count);
}"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_in_c_the_receiver_tells_through_wrappers_and_a_misfit_stays_unknown(recorder, compiler, level):
    recorder.record(build_with(recorder, compiler, C_PROGRAM, level, suffix="c"))
    assert bytes_by_type(recorder) == {"Table": 320, "text": 160 + 16 * 45, "index": 160, "slot[]": 110 * 24, None: 20}


def test_the_layout_has_members_holes_and_the_best_order(shop):
    with harness.Daemon(shop.profile) as daemon:
        assert all(checked(daemon, target).status == 200 for target in (
            "/layout?data_type=Point", "/top?by=type", "/timeline?by=type", "/findings", "/contexts", "/trend?by=type"))
        assert checked(daemon, "/layout?data_type=Absent").status == 404
    point = layout(shop, "shop::Point[]")
    assert places(point) == [("tag", 0, 1), ("x", 8, 8), ("flags", 16, 1)]
    assert point["holes"] == [{"offset": 1, "size": 7}, {"offset": 17, "size": 7}]
    assert [point[key] for key in ("sizeof", "padding", "packed_sizeof", "packed_order", "line")] == [
        24, 14, 16, ["x", "tag", "flags"], 9]
    assert layout(shop, "std::map<int, shop::Account> node")["value_type"] == "shop::Account"
    assert layout(shop, "Account")["totals"]["alloc_count"] == 530
    table = harness.run("layout", shop.profile, "Session").stdout
    assert "char[152] trace" in table and "cache line 2" in table and "176 bytes in this order" in table


def test_findings_count_size_classes(shop):
    found = {(finding["kind"], finding["data_type"]): finding["saved_size"]
             for finding in shop.get("/findings")["findings"] if "saved_size" in finding}
    # A Session takes a chunk of 192 bytes at either size.
    assert found == {("padding", "shop::Point"): 2000 * 8,
                     ("make_shared", "std::shared_ptr<shop::Stock> control block"): 900 * (32 + 64 - 80)}


def test_a_printed_name_selects_its_type_everywhere(shop, tmp_path):
    for name, size in SHOP_BYTES.items():
        assert bytes_by_type(shop, f"data_type={quote(name or '^$')}") == {name: size}
    assert set(bytes_by_type(shop, "data_type=Account")) == {name for name in SHOP_BYTES if "Account" in str(name)}
    contexts = shop.get("/contexts?data_type=shop::Session")["contexts"]
    assert [context["data_type"] for context in contexts] == ["shop::Session"]
    rows = harness.run("get", "/export/contexts?data_type=Circle", shop.profile).stdout.splitlines()
    assert {json.loads(row)["data_type"] for row in rows} == {"shop::Circle"}
    (tmp_path / "budget.toml").write_text('[[budget]]\ndata_type = "shop::Point[]"\nmax = 47999\n')
    assert harness.run("budget", tmp_path / "budget.toml", shop.profile).returncode == 3


def test_a_type_is_followed_across_builds_though_its_size_changes(shop, recorder):
    recorder.record(recorder.build(SHOP.replace("char trace[152]", "char trace[8]"), cxx=True))
    profiles = f"a={shop.profile}", f"b={recorder.profile}"
    for row in (harness.get("/diff?by=type&base=a&profile=b", *profiles)["rows"][0],
                harness.get("/trend?by=type&order=name", *profiles)["rows"][0]):
        change = row["delta"]["total_size"] if "delta" in row else row["change"]
        assert (row["data_type"], row["sizeof"], change) == ("shop::Session", 40, -144_000)


def test_the_symbols_file_gives_the_binarys_types_in_any_order_and_refuses_damage(shop, tmp_path):
    profile = shutil.copy(shop.profile, tmp_path)
    stored = json.loads(shop.profile.with_suffix(".symbols.json").read_text())
    expected = shop.get("/top?by=type&focus=^main$")["rows"]
    from_binary = harness.get("/top?by=type&focus=^main$", shop.profile, "--binary", shop.directory / "app")
    assert from_binary["rows"] == expected
    (tmp_path / "symbols").write_text(json.dumps(dict(reversed(stored.items()))))
    assert harness.get("/top?by=type&focus=^main$", profile, "--symbols", tmp_path / "symbols")["rows"] == expected
    for types in (stored["types"][:-1], [{**one, "value": 0} for one in stored["types"]]):
        (tmp_path / "symbols").write_text(json.dumps({**stored, "types": types}))
        done = harness.run("top", profile, "--by=type", "--symbols", tmp_path / "symbols")
        assert done.returncode != 0 and "symbols file is damaged" in done.stderr


ODD = """#include <sstream>
union Number { char byte; double real; };
struct Flags { unsigned ready : 1, mode : 10; long id; };
struct Base { long id; };
struct Left : virtual Base { int left; };
struct Packet { int length; char bytes[]; };
struct Empty {};
struct Derived : Empty, Base { char tag; };
namespace { struct Twin { long first; }; }
template <typename T> NAMED T* Make() { T* made = new T(); sink = made; return made; }
void Other();
int main() {
  Make<Number>(), Make<Flags>(), Make<Left>(), Make<Derived>(), Make<Twin>(), Make<std::ostringstream>();
  Packet* packet = (Packet*)malloc(100);
  packet->length = 96, sink = packet;
  Other();
}"""


@pytest.mark.parametrize("compiler, flags", [("g++", "-O1 -gdwarf-4"), ("clang", "-O1")])
def test_odd_types_have_the_right_layout_or_say_why_not(recorder, compiler, flags):
    other = recorder.directory / "other.cpp"
    other.write_text("namespace { struct Twin { int a, b, c; }; }\nstatic Twin* volatile kept;\n"
                     "void Other() { Twin* twin = new Twin(); kept = twin; }\n")
    source = ODD.replace("void Other();", "__attribute__((weak)) void Other() {}")
    recorder.record(build_with(recorder, compiler, source, other, *flags.split()))
    number, bits, packet = (layout(recorder, name) for name in ("Number", "Flags", "Packet"))
    assert (places(number), number["union"], number["padding"]) == ([("byte", 0, 1), ("real", 0, 8)], True, 0)
    assert [(one["offset"], one.get("bit_offset"), one.get("bit_size")) for one in bits["members"]] == [
        (0, 0, 1), (0, 1, 10), (8, None, None)]
    assert (places(packet), packet["flexible"]) == ([("length", 0, 4), ("bytes", 4, 0)], True)
    assert [one["packed_sizeof"] for one in (number, bits, packet)] == [None] * 3
    assert places(layout(recorder, "Derived")) == [(None, 0, 0), (None, 0, 8), ("tag", 8, 1)]
    assert "virtual base" in layout(recorder, "Left")["problem"]
    found = bytes_by_type(recorder)
    assert (found["Twin (app.cpp:9)"], found["Twin (other.cpp:1)"]) == (8, 12)
    assert "Twin (other.cpp:1)" in harness.run("layout", recorder.profile, "Twin").stderr
    stream = next((name for name in found if "ostringstream" in str(name)), None)
    assert stream is None or "declares" in layout(recorder, stream)["problem"]


def test_deep_types_are_bounded(recorder):
    nested = "".join(f"struct T{i + 1} {{ T{i} inner; }};\n" for i in range(300))
    recorder.record(recorder.build(f"struct T0 {{ long id; }};\n{nested}"
                                   f"struct Top {{ T300 deep; int {'*' * 300}far; }};\n"
                                   "int main() { Top* top = new Top(); top->far = 0; sink = top; }", cxx=True))
    answer = layout(recorder, "Top")
    assert places(answer) == [("deep", 0, 8), ("far", 8, 8)] and len(answer["members"][1]["data_type"]) < 100


def test_accesses_go_to_members_also_in_arrays_and_from_memset(recorder):
    recorder.record(recorder.build("""#include <vector>
        struct Row { volatile long id, hits, zeroed[6], spare; volatile int low, high; };
        struct Cell { volatile long a, b, c; Cell() {} };
        int main(int count, char**) {
          for (int i = 0; i < 10; ++i) {
            Row* row = new Row;
            row->id = i, row->low = 1, sink = row;
            memset((void*)row->zeroed, 0, 48 * count);
            for (int j = 0; j < 300; ++j) row->hits = j;
          }
          std::vector<Cell> cells(2000 * count);
          for (Cell& cell : cells) cell.b = 1, cell.c = 1, cell.c = 2;
        }""", cxx=True, instrumented=True, fields=True))
    row, cell = layout(recorder, "Row"), layout(recorder, "Cell")
    assert [(one["accesses"], one["saturated"], one["shared"]) for one in row["members"]] == [
        (10, False, False), (2550, True, False), (60, False, False), (0, False, False), *[(10, False, True)] * 2]
    assert ([one["accesses"] for one in cell["members"]], cell["accesses_estimated"]) == ([0, 2000, 4000], True)
    assert not row["accesses_estimated"]
