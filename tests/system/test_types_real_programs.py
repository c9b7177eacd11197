"""Types in real programs, against pahole and against a changed build. `pytest -s` prints the figures."""

import re
from urllib.parse import quote

import pytest

import harness
import real_programs
import toolchain

LUA_SCRIPT = """local rows = {}
for i = 1, 20000 do
  rows[i] = {id = i, name = "row " .. i, tags = {i, i + 1, i + 2}, show = function() return i end}
end
local names = {}
for _, row in ipairs(rows) do names[row.name] = row.name:upper() end
print(#table.concat({rows[1].name, rows[2].name}, ","))"""
CXX = ["g++", "clang++-22"]


def clang_with_libcxx():
    """The library is only unpacked, since its package would take the place of one that heaptrack needs."""
    with toolchain.locked(harness.WORK / "libcxx") as directory:
        if not (directory / "usr").exists():
            toolchain.call("sh", "-c", "apt-get download libc++-19-dev libc++abi-19-dev && "
                           "for package in *.deb; do dpkg -x $package .; done", cwd=directory)
    root = directory / "usr/lib/llvm-19"
    return (f"clang++-22 -nostdinc++ -nostdlib++ -isystem {root}/include/c++/v1 -Wl,-z,muldefs,--whole-archive,"
            f"{root}/lib/libc++.a,{root}/lib/libc++abi.a,--no-whole-archive")


def command_of(name, compiler, directory):
    if name == "lua":
        return real_programs.lua(compiler), "-e", LUA_SCRIPT
    if name == "ninja":
        real_programs.write_ninja_file(directory, 100)
        return real_programs.ninja(False, compiler), *real_programs.NINJA_ARGUMENTS
    return real_programs.yaml_cpp(False, compiler), real_programs.write_yaml(directory / "in.yaml", 1000)


@pytest.mark.parametrize("name, compiler, share", [
    *((name, compiler, 0.95) for name in ("ninja", "yaml-cpp") for compiler in CXX),
    ("ninja", "libc++", 0.95), ("lua", "gcc", 0.8), ("lua", "clang-22", 0.8)])
def test_most_bytes_have_a_type(recorder, name, compiler, share):
    if compiler == "libc++":
        compiler = clang_with_libcxx()
    recorder.record(*command_of(name, compiler, recorder.directory))
    answer = recorder.get("/top?by=type&limit=1000")
    typed = sum(row["self"]["total_size"] for row in answer["rows"] if row["data_type"])
    typed /= answer["totals"]["total_size"]
    print(f"\n{name}, {compiler}: {typed:.1%}\n{harness.run('top', recorder.profile, '--by=type', '--limit=9').stdout}")
    assert typed >= share


def pahole_layouts(binary):
    """By unqualified name: for each class of that name, its size and the name, offset and size of each data member."""
    layouts = {}
    text = toolchain.call("sh", "-c", 'pahole --show_private_classes --show_only_data_members "$0" || true', binary)
    for name, body in re.findall(r"(?ms)^(?:class|struct) (\w+)[^\n]*\{\n(.*?)^\}", text):
        body = re.sub(r".*_vptr.*", "", body)
        members = re.findall(r"(?m)^\t(?!static )[^\t/][^\n]*?(\w+)(?:\[\d*\])*(?: __attribute__\S+)?;"
                             r" +/\* +(\d+) +(\d+) \*/", body)
        if size := re.search(r"(?m)^\t/\* size: (\d+)", body):
            layouts.setdefault(name, []).append((int(size[1]), [(n, int(at), int(span)) for n, at, span in members]))
    return layouts


# pahole's names for the storage that we name after its container.
STORAGE = {"std::map": "_Rb_tree_node", "std::set": "_Rb_tree_node", "std::unordered_": "_Hash_node",
           "std::list": "_List_node", "std::shared_ptr": "_Sp_counted_ptr",
           "std::make_shared": "_Sp_counted_ptr_inplace"}


@pytest.mark.parametrize("name", ["ninja", "yaml-cpp"])
def test_layouts_equal_paholes(recorder, name):
    harness.install("pahole")
    command = command_of(name, "g++", recorder.directory)
    recorder.record(*command)
    theirs, compared = pahole_layouts(command[0]), []
    with harness.Daemon(recorder.profile) as daemon:
        for row in daemon.get("/top?by=type&limit=1000")["rows"]:
            layout = row["data_type"] and daemon.get(f"/layout?data_type={quote(row['data_type'])}")
            if not layout or not layout["members"]:
                continue
            whole = layout["data_type"]
            is_storage = not whole.endswith(">") or whole.startswith("std::make_shared")
            while "<" in (short := re.sub(r"<[^<>]*>", "", whole)) and short != whole:
                whole = short
            short = next((known for start, known in STORAGE.items() if is_storage and short.startswith(start)),
                         short.split("::")[-1].replace("string", "basic_string"))
            ours = [(one["name"], one["offset"], one["size"]) for one in layout["members"] if one["kind"] == "data"
                    and one["name"]]
            assert (layout["sizeof"], ours) in theirs.get(short, []), (layout["data_type"], ours, theirs.get(short))
            compared.append(short)
    print(f"\n{name}: {len(compared)} layouts")
    assert len(compared) >= 10


# With these, `parse` prints the bytes that glibc has handed out, chunks whole, while it holds the document.
MEASURED = ("util/parse.cpp", "std::cout << doc << \"\\n\";", "std::cout << mallinfo2().uordblks + mallinfo2().hblkhd;")
INCLUDED = ("util/parse.cpp", "#include <fstream>", "#include <malloc.h>\n#include <fstream>")
ADVISED = [("include/yaml-cpp/node/detail/node_data.h", "  EmitterStyle::value m_style;\n", ""),
           ("include/yaml-cpp/node/detail/node_data.h",
            "  bool m_isDefined;\n  Mark m_mark;\n  NodeType::value m_type;\n",
            "  bool m_isDefined;\n  Mark m_mark;\n  NodeType::value m_type;\n  EmitterStyle::value m_style;\n"),
           ("include/yaml-cpp/node/detail/node.h", "m_pRef(new node_ref)", "m_pRef(std::make_shared<node_ref>())"),
           ("include/yaml-cpp/node/detail/node_ref.h", "m_pData(new node_data)",
            "m_pData(std::make_shared<node_data>())"),
           ("src/memory.cpp", "pNode(new node)", "pNode(std::make_shared<node>())")]


def test_following_the_findings_saves_what_they_said(recorder):
    document = real_programs.write_yaml(recorder.directory / "in.yaml", 3000)
    before, after = (real_programs.yaml_cpp(False, "g++", [MEASURED, INCLUDED, *edits]) for edits in ([], ADVISED))
    recorder.record(before, document)
    findings = [finding for finding in recorder.get("/findings")["findings"] if "saved_size" in finding]
    assert sorted((finding["kind"], re.search(r"detail::(\w+)", finding["data_type"])[1]) for finding in findings) == [
        ("make_shared", "node"), ("make_shared", "node_data"), ("make_shared", "node_ref"), ("padding", "node_data")]
    held, then = (int(toolchain.call(program, document)) for program in (before, after))
    promised = sum(finding["saved_size"] for finding in findings)
    print(f"\n{held:,} bytes, then {then:,}: {1 - then / held:.1%} less, or {held - then:,} against {promised:,}")
    assert then <= 0.9 * held and held - then == pytest.approx(promised, rel=0.25)
