"""redis, memcached, yaml-cpp, ninja and Lua from Debian's source packages, plain or instrumented; kept between runs."""

import functools
import os
import random
import re
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import toolchain
from toolchain import call, locked


@functools.cache
def record_flags(*options):
    return harness.run("flags", "record", *options).stdout.split()


def unpack_source(package, directory):
    """Fetches through the system's Debian mirrors, with lists of its own so that apt's state stays as it is."""
    apt = directory / "apt"
    (apt / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    mirrors = Path("/etc/apt/sources.list.d/debian.sources").read_text()
    (apt / "debian.sources").write_text(re.sub(r"^Types: .*", "Types: deb-src", mirrors, flags=re.M))
    options = [f"-oDir::{key}" for key in ("Etc::SourceList=/dev/null", f"Etc::SourceParts={apt}",
                                           f"State::Lists={apt}/lists", f"Cache={apt}")]
    call("apt-get", *options, "update", "-qq")
    call("apt-get", *options, "source", "-qq", "--download-only", package, cwd=apt)
    with tarfile.open(next(apt.glob("*.orig.tar.*"))) as archive:
        archive.extractall(directory)
        return directory / archive.getnames()[0].split("/")[0]


def built(package, program, flags, make):
    toolchain.install(22)
    with locked(toolchain.kept_directory(package, flags)) as directory:
        if not (directory / program).exists():
            make(unpack_source(package, directory)).replace(directory / program)
    return directory / program


def compiled(command, directory, sources):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda path: call(*command, "-c", path, "-o", f"{path}.o", cwd=directory), sources))
    call(*command, *sorted(f"{path}.o" for path in sources), "-lm", "-o", "program", cwd=directory)
    return directory / "program"


def redis():
    def make(source):
        harness.install("make")
        call("make", "-j2", "-C", source / "src", "redis-server", "CC=clang-22", "MALLOC=libc", "OPTIMIZATION=-O1",
             "USE_SYSTEMD=no", f"CFLAGS={' '.join(record_flags())}", f"LDFLAGS={' '.join(record_flags())}")
        return source / "src" / "redis-server"
    return built("redis", "redis-server", record_flags(), make)


def leaking_memcached():
    """Built by gcc as usual. With LEAK in its environment, `lose_block` loses 64 bytes in every tenth lookup."""
    leak = """
        __attribute__((noinline)) static void lose_block(void) {
            static _Thread_local unsigned calls;
            static void* volatile block;
            if (++calls % 10 == 0 && getenv("LEAK")) { block = malloc(64); (void)block; block = 0; }
        }
    """

    def make(source):
        harness.install("make", "automake", "libevent-dev")
        text, count = re.subn(r"^item \*do_item_get\(.*\{$", lambda start: f"{leak}\n{start[0]} lose_block();",
                              (source / "items.c").read_text(), flags=re.M)
        assert count == 1
        (source / "items.c").write_text(text)
        call("sh", "-c", "{ test -e configure || ./autogen.sh; } && ./configure --disable-docs && make -j2 memcached",
             cwd=source)
        return source / "memcached"
    return built("memcached", "memcached", [leak], make)


def compiler_and_flags(instrumented, compiler):
    return [*compiler.split(), "-O1", "-w", *(record_flags() if instrumented else ["-gdwarf-4"])]


def yaml_cpp(instrumented=True, compiler="clang++-22", edits=()):
    """Its own utility `parse`, which loads the file that is named and prints it. An edit is a file and two texts."""
    command = compiler_and_flags(instrumented, compiler)

    def make(source):
        for path, old, new in edits:
            assert old in (text := (source / path).read_text())
            (source / path).write_text(text.replace(old, new))
        return compiled(command + ["-Iinclude"], source, [*source.glob("src/*.cpp"), source / "util/parse.cpp"])
    return built("yaml-cpp", "parse", [*command, *map(str, edits)], make)


def ninja(instrumented=True, compiler="clang++-22"):
    """Run it in the folder of `write_ninja_file`, with NINJA_ARGUMENTS."""
    command = compiler_and_flags(instrumented, compiler)
    others = re.compile("test|bench|win32|browse|[.]in$")
    return built("ninja-build", "ninja", command, lambda source: compiled(
        command, source, [file for file in source.glob("src/*.cc") if not others.search(file.stem)]))


def lua(compiler):
    command = [compiler, "-O2", "-g", "-DLUA_USE_POSIX"]
    return built("lua5.4", "lua", command, lambda source: compiled(
        command, source, [file for file in source.glob("src/*.c") if file.stem != "luac"]))


# It loads the build file and prints every command, and runs none.
NINJA_ARGUMENTS = ("-t", "commands", "all")


def write_ninja_file(directory, libraries):
    """As CMake would write it: each library has a rule of its own, and 50 sources with their flags."""
    with open(directory / "build.ninja", "w") as out:
        for i in range(libraries):
            out.write(f"rule cxx_{i}\n  command = c++ $defines $includes -MD -MF $out.d -o $out -c $in\n"
                      f"  description = Building $out\n")
            objects = [f"objects/library_{i}/source_{j}.o" for j in range(50)]
            includes = " ".join(f"-I../libraries/library_{k}/include" for k in range(max(i - 20, 0), i + 1))
            out.writelines(f"build {name}: cxx_{i} ../libraries/library_{i}/source_{j}.cpp\n"
                           f"  defines = -DLIBRARY_{i}\n  includes = {includes}\n" for j, name in enumerate(objects))
            out.write(f"build library_{i}: phony {' '.join(objects)}\n")
        out.write(f"build all: phony {' '.join(f'library_{i}' for i in range(libraries))}\n")


def write_yaml(path, services):
    choose = random.Random(1)
    with open(path, "w") as out:
        for i in range(services):
            out.write(f"service-{i}:\n  image: registry.example/team-{choose.randrange(50)}/service:{i}\n"
                      f"  ports: {[choose.randrange(65536) for _ in range(choose.randint(1, 4))]}\n  environment:\n")
            out.writelines(f"    - NAME_{j}={'x' * choose.randrange(60)}\n" for j in range(choose.randint(1, 6)))
    return path


def fill_redis(path, keys, value_bytes):
    """Sets that many keys through the server's Unix socket, once it listens."""
    with socket.socket(socket.AF_UNIX) as client:
        harness.eventually(lambda: client.connect_ex(str(path)) == 0)
        replies = client.makefile("rb")
        for key in range(keys):
            client.sendall(b"*3\r\n$3\r\nSET\r\n$8\r\n%08d\r\n$%d\r\n%s\r\n" % (key, value_bytes, b"v" * value_bytes))
            assert replies.readline() == b"+OK\r\n"
