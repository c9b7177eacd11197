"""The library that keeps cold blocks apart, linked as `flags link --allocator jemalloc` says."""

import os

import pytest

import harness
import toolchain

USER = harness.FIXTURES / "sources" / "hints" / "hotcold_user.cpp"
CHECKS = ["operators", "failure", "threads", "fork"]


def link_flags():
    return harness.run("flags", "link", "--lto", "none", "--allocator", "jemalloc").stdout.split()


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """With the flags before the sources, where build systems put them."""
    path = tmp_path_factory.mktemp("hotcold") / "user"
    toolchain.call("g++", "-std=c++20", *link_flags(), USER, "-o", path)
    return path


@pytest.mark.parametrize("check", CHECKS)
def test_it_keeps_the_rules_of_new_and_cold_blocks_apart(user, check):
    assert toolchain.call(user, check) == f"{check}\n"


def test_without_room_for_the_arena_cold_blocks_are_ordinary_ones(user):
    assert toolchain.call("prlimit", f"--as={4 << 30}", user, "once") == "once\n"


def test_a_host_with_another_allocator_can_free_a_librarys_blocks(recorder):
    toolchain.call("g++", "-std=c++20", "-shared", "-fPIC", USER, *link_flags(), "-o", recorder.directory / "cold.so")
    library = toolchain.call("g++", "-print-file-name=libstdc++.so").strip()
    host = recorder.build("""extern "C" void* ColdFromPlugin();
        int main() {
          for (int i = 0; i < 100; ++i) operator delete(ColdFromPlugin());
          puts("freed");
        }""", "-Wl,--no-as-needed", library, "./cold.so", cxx=True)
    assert toolchain.call(host, cwd=recorder.directory) == "freed\n"


@pytest.mark.parametrize("sanitizer, checks", [("address,undefined", CHECKS[:3]), ("thread", ["threads"])])
def test_it_is_clean_under_sanitizers(tmp_path, sanitizer, checks):
    toolchain.call("g++", "-std=c++20", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", f"-I{harness.ROOT}",
                   USER, harness.ROOT / "server/runtime/hotcold/operators.cpp", "-ljemalloc", "-o", tmp_path / "user")
    for check in checks:
        assert toolchain.call("setarch", "-R", tmp_path / "user", check,
                              env={**os.environ, "ASAN_OPTIONS": "allocator_may_return_null=1"}) == f"{check}\n"


@pytest.mark.parametrize("lto, step", [("thin", "link"), ("full", "link"), ("none", "compile")])
def test_tcmalloc_gets_its_cold_value_in_the_step_that_hints(lto, step):
    assert [one for one in ("compile", "link") if "-cold-new-hint-value=0" in harness.run(
        "flags", one, "--lto", lto, "--allocator", "tcmalloc").stdout] == [step]
