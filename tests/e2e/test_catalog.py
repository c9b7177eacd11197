"""Files and directories change under the daemon, and clients come and go."""

import contextlib
import gzip
import http.client
import os
import re
import resource
import signal
import threading
from pathlib import Path

import pytest

import harness
from harness import eventually
from profiles import Frame, Image, Record, Symbol, counters, expanding, records_of, write_symbols

QUICK = "--poll-interval=10ms"
NEVER = "--poll-interval=1h"


def profile(size, contexts=3):
    """Every context has this size, so an answer shows which files it came from."""
    return Image(records_of(((Frame(1, i), Frame(2)), counters(size)) for i in range(contexts)))


def served(daemon, query=""):
    """The size in the profile that is served, or the code of the problem."""
    status, body = daemon.ask(f"/record/1?{query}")
    if status != 200:
        return body["code"]
    size, = {site["info"]["total_size"] for site in body["alloc_sites"]}
    return size


def status_of(daemon, name="app"):
    return next(row for row in daemon.rows("/profiles", "profiles") if row["name"] == name)


def rename_over(path, data):
    path.with_name(".new").write_bytes(data)
    path.with_name(".new").replace(path)


def cpu_ticks(daemon):
    return sum(map(int, Path(f"/proc/{daemon.process.pid}/stat").read_text().rsplit(")")[-1].split()[11:13]))


def lasting_descriptors(pid, directory):
    """Without those that the daemon holds for a moment whenever it looks into the directory."""
    numbers = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if not link.readlink().is_relative_to(directory.resolve()):
                numbers.add(int(link.name))
    return numbers


def await_polls(daemon, directory):
    """Returns when the daemon has looked at its files again. The directory has to be served."""
    for _ in range(2):
        name = f"marker-{len(list(directory.iterdir()))}"
        (directory / f"{name}.memprofdata").write_bytes(b"no profile")
        eventually(lambda: name in [row["name"] for row in daemon.rows("/profiles", "profiles")])


@pytest.fixture
def path(tmp_path):
    return profile(1).write(tmp_path / "app.memprofdata")


def swap_symlink(path, data):
    target = path.with_name(f"version-{len(list(path.parent.iterdir()))}")
    target.write_bytes(data)
    path.with_name(".link").symlink_to(target)
    path.with_name(".link").replace(path)


def rewrite_keeping_times(path, data):
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("options", [[], ["--private-copy"]])
@pytest.mark.parametrize("change", [Path.write_bytes, rewrite_keeping_times, rename_over, swap_symlink])
def test_a_changed_file_is_reloaded(path, change, options):
    with harness.Daemon(path, QUICK, *options) as daemon:
        for size in (2, 3):
            assert daemon.get("/summary")["totals"]["total_size"] == 3 * served(daemon) == 3 * (size - 1)
            change(path, profile(size).bytes)
            assert served(daemon) in (size - 1, size, "unavailable")
            eventually(lambda: served(daemon) == size)


def test_a_rewrite_in_place_is_never_answered_from_the_cache(path):
    with harness.Daemon(path, NEVER) as daemon:
        assert served(daemon) == 1
        profile(2).write(path)
        assert served(daemon) in (2, "unavailable")


def test_sighup_reloads_at_once(path):
    with harness.Daemon(path, NEVER) as daemon:
        assert served(daemon) == 1
        rename_over(path, profile(2).bytes)
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: served(daemon) == 2)


def test_no_answer_mixes_two_files(path):
    versions, answers = {size: profile(size, 1000 * size).bytes for size in (2, 3)}, []

    def keep_asking():
        while not done.is_set():
            status, body = daemon.ask("/top")
            totals = body.get("totals")
            answers.append((totals["contexts"], totals["total_size"]) if status == 200 else body["code"])

    path.write_bytes(versions[2])
    with harness.Daemon(path, QUICK, "--cache-size=0") as daemon:
        done, client = threading.Event(), threading.Thread(target=keep_asking)
        client.start()
        try:
            for size in (3, 2) * 15:
                path.write_bytes(versions[size])
                eventually(lambda: answers[-1:] == [(1000 * size, 1000 * size * size)])
        finally:
            done.set()
            client.join()
    assert set(answers) - {"unavailable"} == {(2000, 4000), (3000, 9000)}


@pytest.mark.parametrize("options, change", [([], rename_over), (["--private-copy"], Path.write_bytes),
                                             ([], lambda path, _: path.unlink())])
def test_a_bad_new_file_leaves_the_old_one_served(path, options, change):
    with harness.Daemon(path, QUICK, *options) as daemon:
        change(path, b"---\n")
        error = eventually(lambda: status_of(daemon)["error"])
        assert str(path) in error and status_of(daemon)["state"] == "degraded"
        assert daemon.get("/readyz")["problems"][0]["profile"] == "app"
        assert served(daemon) == 1 and daemon.get("/summary")["totals"]["total_size"] == 3
        rename_over(path, profile(2).bytes)
        eventually(lambda: served(daemon) == 2)
        assert daemon.get("/readyz") == {"status": "ready", "problem_count": 0, "problems": []}


def test_a_bad_rewrite_in_place_is_unavailable_until_it_is_mended(path):
    with harness.Daemon(path, QUICK) as daemon:
        assert served(daemon) == 1
        path.write_bytes(b"---\n")
        eventually(lambda: "YAML" in (status_of(daemon)["error"] or ""))
        response = daemon.fetch("/record/1")
        assert (response.status, status_of(daemon)["state"]) == (503, "failed") and response.getheader("Retry-After")
        assert (daemon.ask("/readyz")[0], daemon.ask("/healthz")[0]) == (503, 200)
        profile(2).write(path)
        eventually(lambda: served(daemon) == 2 and daemon.ask("/readyz")[0] == 200)


def test_symbols_are_reloaded_and_bad_ones_leave_the_old(path):
    symbols = path.with_suffix(".symbols.json")
    with harness.Daemon(path, QUICK) as daemon:
        assert "name" not in daemon.get("/record/1")
        for name in ("first", "second"):
            write_symbols(symbols, {1: Symbol(name), 2: Symbol("main")})
            eventually(lambda: daemon.get("/record/1").get("short_name") == name)
        symbols.write_text("{")
        assert str(symbols) in eventually(lambda: status_of(daemon)["error"])
        assert daemon.get("/record/1")["short_name"] == "second"


@pytest.mark.parametrize("target, changed", [("/record/1?limit=1", "app"), ("/contexts?limit=1", "app"),
                                             ("/diff?base=old&by=line&limit=1", "old")])
def test_a_next_link_does_not_cross_a_reload(path, target, changed):
    with harness.Daemon(path, profile(5).write(path.with_stem("old")), QUICK) as daemon:
        link = daemon.get(target)["next"]
        assert daemon.ask(link)[0] == 200
        rename_over(path.with_stem(changed), profile(2).bytes)
        eventually(lambda: served(daemon, f"profile={changed}") == 2)
        status, problem = daemon.ask(link)
        assert (status, problem["code"]) == (409, "profile_changed")


@pytest.mark.parametrize("route", ["/export/jsonl", "/export/yaml"])
def test_a_stream_that_meets_damage_does_not_look_complete(path, route):
    image = Image({**records_of(((Frame(1, i),), counters()) for i in range(3000)), 2: Record()})
    image.put(image.at["record", "data", 2], 99)
    with harness.Daemon(image.write(path)) as daemon, pytest.raises((http.client.IncompleteRead, ConnectionError)):
        daemon.fetch(route)
    done = harness.run("get", route, path)
    assert done.returncode == 1 and "damaged record" in done.stderr


def test_a_stream_outlives_a_rename_but_not_a_rewrite(path):
    large = expanding(200, 8000)
    with harness.Daemon(large.write(path), QUICK) as daemon:
        def start_export():
            connection = daemon.connect()
            connection.request("GET", "/export/folded")
            return connection.getresponse()

        response = start_export()
        rename_over(path, profile(2).bytes)
        eventually(lambda: served(daemon) == 2)
        assert response.read().count(b"\n") == 200
        rename_over(path, large.bytes)
        eventually(lambda: served(daemon, "limit=1") == 8)
        response = start_export()
        path.write_bytes(b"")
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()


def test_a_directory_is_followed(tmp_path):
    def add(name, size):
        rename_over(tmp_path / f"{name}.memprofdata", profile(size).bytes)
        os.utime(tmp_path / f"{name}.memprofdata", (size, size))

    with harness.Daemon(tmp_path, QUICK) as daemon:
        assert served(daemon) == "not_found"
        (tmp_path / "notes.txt").write_text("no profile")
        (tmp_path / "bad.memprofdata").write_text("no profile")
        os.utime(tmp_path / "bad.memprofdata", (0, 0))
        for name, size in (("c", 1), ("a", 2), ("b", 3)):
            add(name, size)
        eventually(lambda: [daemon.get("/profiles")[key] for key in ("default", "count")] == ["b", 4])
        assert {row["state"] for row in daemon.get("/profiles")["profiles"]} == {"closed"}
        assert [served(daemon, f"profile={name}") for name in ("bad", "a", "")] == ["corrupt_profile", 2, 3]
        assert [row["state"] for row in daemon.get("/profiles")["profiles"]] == ["ready", "ready", "failed", "closed"]
        assert daemon.get("/readyz")["status"] == "degraded"
        (tmp_path / "b.memprofdata").unlink()
        eventually(lambda: served(daemon) == 2)
        assert served(daemon, "profile=b") == "not_found"


@pytest.mark.parametrize("options, descriptors", [([], 64), (["--profile-memory=8KiB"], 1024)])
def test_a_thousand_profiles_stay_within_the_limits(tmp_path, options, descriptors):
    for i in range(1000):
        profile(i).write(tmp_path / f"{i}.memprofdata")

    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    with harness.Daemon(tmp_path, "--threads=2", *options, preexec_fn=lower_limit) as daemon:
        for i in [*range(1000), 0]:
            assert daemon.get(f"/summary?profile={i}")["totals"]["total_size"] == 3 * i

        def open_ones():
            return {row["name"]: row["memory_bytes"] for row in daemon.rows("/profiles", "profiles") if row["revision"]}

        assert {"0", "999"} <= set(open_ones()) and "500" not in open_ones()
        eventually(lambda: not options or sum(open_ones().values()) <= 8192)


def test_names_of_profiles(tmp_path, path):
    (tmp_path / "other").mkdir()
    twin = profile(2).write(tmp_path / "other" / "app.profdata")
    done = harness.run("serve", path, twin)
    assert done.returncode == 2 and "'app'" in done.stderr and "NAME=PATH" in done.stderr
    with harness.Daemon(f"z b={twin}", path, profile(3).write(tmp_path / "k=v.memprofdata")) as daemon:
        assert [served(daemon, f"profile={name}") for name in ("", "z+b", "app", "k%3Dv")] == [2, 2, 1, 3]
        assert daemon.get(daemon.get("/record/1?limit=1")["next"])["profile"] == "z b"


def test_symbols_for_a_name_that_a_directory_lacks_get_a_warning(path):
    done = harness.run("get", "/profiles", path.parent, "--binary", "ap=first", "--binary", "app=second")
    assert done.returncode == 0 and "'ap=first' is for a profile named 'ap'" in done.stderr
    assert "second" not in done.stderr


def test_a_query_stops_when_its_client_goes_away(path):
    clients = 200
    with harness.Daemon(expanding(2000, 4000).write(path), NEVER) as daemon:
        def ticks():
            return cpu_ticks(daemon)

        def ended_queries():
            metrics = daemon.fetch("/metrics").body.decode()
            return sum(map(int, re.findall(r'requests_total{route="(?:/top|other)".* (\d+)', metrics)))

        daemon.get("/summary")
        start = ticks()
        daemon.get("/top?hide=x")
        one_query, start = max(ticks() - start, 2), ticks()
        for i in range(clients):
            connection = daemon.connect()
            connection.request("GET", f"/top?hide=x{i}")
            connection.close()
        eventually(lambda: ended_queries() == 1 + clients)
        assert ticks() - start < clients * one_query / 4


@pytest.mark.parametrize("options", [[], ["--private-copy"]])
def test_a_change_of_attributes_is_no_rewrite(path, options):
    symbols, others = path.with_suffix(".symbols.json"), path.with_name("others")
    others.mkdir()
    write_symbols(symbols, {1: Symbol("first")})
    with harness.Daemon(expanding(200, 8000).write(path), others, QUICK, *options) as daemon:
        eventually(lambda: status_of(daemon)["state"] == "ready")
        await_polls(daemon, others)
        loaded = status_of(daemon)["loaded"]
        connection = daemon.connect()
        connection.request("GET", "/export/folded")
        response = connection.getresponse()
        for file in (path, symbols):
            os.chown(file, os.geteuid(), os.getegid())  # This moves nothing but the change time.
            assert daemon.ask("/readyz")[0] == 200
            file.chmod(0o640)
            os.link(file, file.with_name(f"{file.name}.backup"))
            assert daemon.ask("/readyz")[0] == 200
        await_polls(daemon, others)
        assert response.read().count(b"\n") == 200
        assert status_of(daemon)["loaded"] == loaded and "reloaded" not in daemon.log()


@pytest.mark.parametrize("suffix, pack", [("", bytes), (".gz", gzip.compress)])
def test_only_a_whole_profile_becomes_the_default(path, suffix, pack):
    directory, data = path.parent, pack(profile(2, 300).bytes)
    os.utime(path, (1, 1))
    with harness.Daemon(directory, QUICK) as daemon:
        with open(directory / f"upload.memprofdata{suffix}", "wb", 0) as upload:
            upload.write(data[:len(data) // 2])
            os.utime(upload.fileno(), (2, 2))  # As if the copy had stalled long ago.
            await_polls(daemon, directory)
            assert served(daemon) == 1
            upload.write(data[len(data) // 2:])
        eventually(lambda: served(daemon) == 2)
        (directory / f"cut.memprofdata{suffix}").write_bytes(data[:len(data) // 2])
        for name in ("pgo-llvm22.profdata", "tiny-llvm22.memprofraw"):
            (directory / f"{name}{suffix}").write_bytes(pack((harness.FIXTURES / "refused" / name).read_bytes()))
        await_polls(daemon, directory)
        assert daemon.get("/summary")["profile"] == "upload"
    (directory / f"cut.memprofdata{suffix}").unlink()
    assert harness.get("/summary", directory)["profile"] == "upload"


def test_an_old_file_that_is_rewritten_in_place_becomes_the_default(tmp_path):
    for i in range(600):
        os.utime(profile(1).write(tmp_path / f"{i}.memprofdata"), (i, i))
    with harness.Daemon(tmp_path, QUICK) as daemon:
        assert daemon.get("/profiles")["default"] == "599"
        profile(2).write(tmp_path / "300.memprofdata")
        eventually(lambda: served(daemon) == 2)


def test_an_idle_directory_costs_the_same_at_any_size(tmp_path):
    def polls(daemon):
        """The watching thread goes to sleep once after each."""
        states = (task.read_text() for task in Path(f"/proc/{daemon.process.pid}/task").glob("*/status"))
        return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", state)[1])
                   for state in states if "memprofd-watch" in state)

    def idle_ticks(count):
        directory = tmp_path / str(count)
        directory.mkdir()
        seed = profile(1).write(directory / ".seed")
        for i in range(count):
            os.link(seed, directory / f"{i}.memprofdata")
        harness.await_age(directory, 2.1)  # A directory that has just changed is listed again.
        with harness.Daemon(directory, "--poll-interval=50ms") as daemon:
            start, first_poll = cpu_ticks(daemon), eventually(lambda: polls(daemon))
            eventually(lambda: polls(daemon) >= first_poll + 40)
            return cpu_ticks(daemon) - start

    assert idle_ticks(20_000) <= 5 * idle_ticks(200) + 10


def test_a_copy_that_the_system_refuses_is_tried_again_less_and_less_often(path):
    packed, scratch = path.with_name("app.memprofdata.gz"), path.with_name("scratch")
    path.unlink()
    packed.write_bytes(gzip.compress(profile(1).bytes))
    with harness.Daemon(path.parent, QUICK, env={**os.environ, "TMPDIR": str(scratch)}) as daemon:
        assert "TMPDIR" in daemon.ask("/summary")[1]["detail"]
        eventually(lambda: "again in 2 s" in daemon.log())
        assert re.findall(r"app: not loaded: .*TMPDIR.*again in (\d+) s", daemon.log())[:2] == ["1", "2"]
        scratch.mkdir()
        eventually(lambda: status_of(daemon)["state"] == "ready")


def test_names_come_back_after_a_lack_of_descriptors(path):
    write_symbols(path.with_suffix(".symbols.json"), {1: Symbol("first")})
    with harness.Daemon(path.parent, QUICK) as daemon:
        pid, connection = daemon.process.pid, daemon.connect()

        def record():
            connection.request("GET", "/record/1")
            return connection.getresponse().read()

        connection.request("GET", "/healthz")
        connection.getresponse().read()
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        taken = lasting_descriptors(pid, path.parent)
        first_free = min(set(range(len(taken) + 1)) - taken)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free + 1, limits[1]))  # The profile's, and no more.
        record()
        eventually(lambda: "trying again" in daemon.log())
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        eventually(lambda: b"first" in record())


def test_profiles_that_evict_each_other_are_logged_and_stay_ready(path):
    other = profile(2).write(path.with_stem("other"))
    write_symbols(path.with_suffix(".symbols.json"), {1: Symbol("first")})
    with harness.Daemon(path, other, NEVER, "--max-open-profiles=1") as daemon:
        for _ in range(4):
            # This opens the profile, and fails before it needs the names.
            assert daemon.ask("/summary?profile=app&revision=0-0")[0] == 409
            assert daemon.ask("/readyz")[0] == 200
            assert served(daemon, "profile=other") == 2
        eventually(lambda: "evicting each other" in daemon.log())
        assert daemon.log().count("evicting each other") == 1 and "--max-open-profiles" in daemon.log()


def test_file_names_that_are_not_utf8(tmp_path):
    for size, name in ((1, b"caf\xe9"), (2, b"caf\xe8")):
        profile(size).write(tmp_path / os.fsdecode(name + b".memprofdata"))
    write_symbols(tmp_path / os.fsdecode(b"caf\xe9.symbols.json"), {1: Symbol("first")})
    with harness.Daemon(tmp_path) as daemon:
        assert [row["name"] for row in daemon.get("/profiles")["profiles"]] == [r"caf\xe8", r"caf\xe9"]
        assert [served(daemon, f"profile={name}") for name in ("caf%5Cxe9", "caf%5Cxe8", "caf%E9")] == [1, 2, 1]
        assert daemon.get("/record/1?profile=caf%5Cxe9")["short_name"] == "first"
        series = [line.rsplit(" ", 1)[0] for line in daemon.fetch("/metrics").body.decode().splitlines()]
        assert len([name for name in set(series) if name.startswith("memprofd_profile_error{")]) == 2


def test_a_configuration_file_gives_symbols_to_a_profile_in_a_named_directory(path):
    write_symbols(path.with_name("s.json"), {1: Symbol("first")})
    config = path.with_name("memprofd.toml")
    config.write_text('profiles = ["nightly=."]\nsymbols = ["nightly/app=s.json"]\n')
    assert harness.get("/record/1?profile=nightly/app", "--config", config)["short_name"] == "first"
