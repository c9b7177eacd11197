"""memprofd builds and works with other releases of its libraries than this machine has."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import conda
import debian_root
import gcc_program
import harness
import toolchain
from debian_root import needs_root

# Without optimisation it compiles in a fraction of the time.
BUILD_TYPE = os.environ.get("CMAKE_BUILD_TYPE", "None")


@needs_root
def test_the_readme_works_in_a_new_debian_13():
    root = debian_root.unpack(harness.WORK / "debian" / "readme", 13)
    for name in toolchain.call("git", "ls-files", "--cached", "--others", "--exclude-standard",
                               cwd=harness.ROOT).splitlines():
        (root / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(harness.ROOT / name, root / "src" / name)
    # npm may go through a proxy that only this machine's own certificates vouch for.
    if (certificates := Path("/usr/local/share/ca-certificates")).exists():
        shutil.copytree(certificates, root / certificates.relative_to("/"))

    summary = debian_root.run(root, f"""
        cd /src
        CMAKE_BUILD_TYPE={BUILD_TYPE} scripts/run --port 0 2>/run.log &
        until port=$(grep -m1 -oP 'curl \\S*:\\K[0-9]+' /run.log); do
          kill -0 $! || {{ cat /run.log >&2; exit 1; }}
          sleep 1
        done
        exec 3<>/dev/tcp/127.0.0.1/$port
        printf 'GET /summary HTTP/1.0\\r\\n\\r\\n' >&3
        tail -n 1 <&3
    """)
    assert json.loads(summary)["totals"] == harness.get("/summary", harness.EXAMPLE)["totals"]
    assert not re.findall(r"CMake Warning.*|.*:\d+: warning:.*", (root / "run.log").read_text())

    (root / "app.cpp").write_text(gcc_program.TEXT)
    top = debian_root.run(root, """
        g++ -O1 -g app.cpp -o app
        /src/build/memprofd record -- ./app >&2
        /src/build/memprofd get '/top?by=line&limit=100' app.memprofdata
    """)
    assert gcc_program.recorded_sizes(json.loads(top)) == gcc_program.sizes_by_line()

    debian_root.run(root, "cd /src && scripts/test >&2 && scripts/package deb >&2")
    check_package(next(root.glob("src/build/*.deb")))
    debian_root.remove(root)


def check_package(package):
    """It takes a newcomer from `record` to a report, in a system that has nothing else."""
    root = debian_root.unpack(harness.WORK / "debian" / "package", 13)
    shutil.copy(package, root / "memprofd.deb")
    gcc_program.build(root / "work")
    top = debian_root.run(root, """
        (apt-get update && apt-get install -y --no-install-recommends /memprofd.deb) >&2
        cd /work
        memprofd record -- ./app >&2
        memprofd report app.memprofdata -o report.html >&2
        memprofd get '/top?by=line&limit=100' app.memprofdata
    """)
    assert gcc_program.recorded_sizes(json.loads(top)) == gcc_program.sizes_by_line()
    assert "app.cpp" in (root / "work/report.html").read_text()
    debian_root.remove(root)


def test_the_newest_compiler_and_libraries(tmp_path):
    # Without a lower bound, the solver takes an old spdlog, which has a copy of fmt, to get a slightly newer fmt.
    prefix = conda.newest("gxx", "cmake", "ninja", "pkg-config", "libboost-devel", "fmt", "spdlog>=1.17", "elfutils",
                          "nlohmann_json", "cli11", "tomlplusplus", "zlib", "re2", "xxhash", "zstd", "liblzma-devel",
                          "libmd", "utfcpp", "jemalloc", "gtest", "gmock")
    build = prefix.with_name(prefix.name + "-build")
    # conda-forge lacks these. They are copied, lest this machine's other libraries be found beside them.
    borrowed = build / "borrowed"
    shutil.copytree("/usr/include/libiberty", borrowed, dirs_exist_ok=True)
    for name in ("protozero", "Zydis", "Zycore"):
        shutil.copytree(f"/usr/include/{name}", borrowed / name, dirs_exist_ok=True)
    for name in ("libiberty.a", "libZydis.so"):
        shutil.copy(toolchain.call("g++", f"-print-file-name={name}").strip(), borrowed)
    # The compiler comes with a glibc that is too old for the recorder, so it gets this machine's.
    multiarch = toolchain.call("g++", "-print-multiarch").strip()
    environment = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}", "CMAKE_BUILD_TYPE": BUILD_TYPE,
                   "CXX": f"{prefix}/bin/g++ --sysroot=/ -idirafter /usr/include/{multiarch} -B/usr/lib/{multiarch}"}

    def call(*command):
        done = subprocess.run(command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == 0 and not re.search("CMake.* Warning|: warning:", done.stdout), done.stdout

    call("cmake", "-S", harness.ROOT, "-B", build, "-G", "Ninja",
         f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_INCLUDE_PATH={borrowed}", f"-DCMAKE_LIBRARY_PATH={borrowed}",
         "-DCMAKE_UNITY_BUILD=ON", "-DMEMPROFD_TESTS=ON", "-DMEMPROFD_WERROR=ON")
    call("ninja", "-C", build, "-k", "0", "-j", toolchain.call("nproc").strip())
    call("ctest", "--test-dir", build, "--output-on-failure")

    program = gcc_program.build(tmp_path, compiler=prefix / "bin/g++")
    toolchain.call(build / "memprofd", "record", "--", program, cwd=tmp_path)
    top = toolchain.call(build / "memprofd", "get", "/top?by=line&limit=100", tmp_path / "app.memprofdata")
    assert gcc_program.recorded_sizes(json.loads(top)) == gcc_program.sizes_by_line()
