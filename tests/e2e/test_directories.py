"""Directories as pipelines leave them, and the totals that the daemon knows of their profiles."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
from harness import eventually
from profiles import Frame, Image, counters, records_of
from series import DAY, at_time

QUICK = "--poll-interval=10ms"


def write(path, size, night=None):
    """In one step: a daemon that saw the file before its time was set would take it for the newest."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as aside:
        made = Image(records_of([((Frame(1),), counters(size))])).write(Path(aside) / "profile")
        return at_time(made, (night or size) * DAY).replace(path)


def names(*arguments):
    return [row["name"] for row in harness.get("/profiles", *arguments)["profiles"]]


def test_subfolders_are_served_to_the_depth_and_once(tmp_path):
    root = tmp_path / "served"
    for path in ("top", "2026-12-01/app", "2026-12-02/app", "2026-12-02/x/deep", ".hidden/app", "../outside/app"):
        write(root / f"{path}.memprofdata", 1)
    (root / "0-latest").symlink_to("2026-12-02")
    (root / "2026-12-01" / "loop").symlink_to("..")
    (root / "self").symlink_to("self")
    (root / "mounted").symlink_to("../outside")
    assert names(root) == ["top"]
    assert names(root, "--directory-depth=1") == ["2026-12-01/app", "2026-12-02/app", "mounted/app", "top"]
    assert names(f"n={root}", "--directory-depth=8") == [
        "n/2026-12-01/app", "n/2026-12-02/app", "n/2026-12-02/x/deep", "n/mounted/app", "n/top"]
    assert harness.run("get", "/profiles", root, "--directory-depth=9").returncode == 2


def test_the_daemon_follows_subfolders(tmp_path):
    write(tmp_path / "01" / "app.memprofdata", 1)
    write(tmp_path / "01" / "db.memprofdata", 2)
    (tmp_path / "02").mkdir()
    harness.await_age(tmp_path, 2.1)  # From then on it goes by the folders' stamps.
    with harness.Daemon(tmp_path, "--directory-depth=1", QUICK) as daemon:
        write(tmp_path / "02" / "app.memprofdata", 3)
        eventually(lambda: daemon.get("/summary")["profile"] == "02/app")
        assert daemon.get("/diff?base=previous")["base"] == "01/app"
        assert [point["profile"] for point in daemon.get("/trend?profiles=*/app")["points"]] == ["01/app", "02/app"]
        shutil.rmtree(tmp_path / "01")
        eventually(lambda: daemon.get("/profiles")["count"] == 1)


def test_a_folder_without_a_profile_is_logged_once(tmp_path):
    for name in ("empty", "full"):
        write(tmp_path / "full" / "2026-12-01" / "app.memprofdata", 1)
        (tmp_path / name).mkdir(exist_ok=True)
    (tmp_path / "full" / "heap.prof").write_text("of another profiler")
    with harness.Daemon(tmp_path / "empty", tmp_path / "full", QUICK) as daemon:
        (tmp_path / "full" / "more.txt").write_text("")
        write(tmp_path / "empty" / "app.memprofdata", 1)
        eventually(lambda: daemon.get("/profiles")["count"] == 1)
        eventually(lambda: "no profile:" in daemon.log())
        line, = [line for line in daemon.log().splitlines() if "holds no profile" in line]
    assert "full holds" in line and "--directory-depth" in line


def test_profiles_has_the_totals_that_are_known(tmp_path):
    for size in (1, 2, 3, 4):
        write(tmp_path / f"{size}.memprofdata", size)
    with harness.Daemon(tmp_path, "--max-open-profiles=1", QUICK) as daemon:
        def sizes():
            return [row["totals"] and row["totals"]["total_size"] for row in daemon.get("/profiles")["profiles"]]

        eventually(lambda: sizes() == [None, None, None, 4])
        daemon.get("/summary?profile=1&focus=0x2")
        daemon.get("/summary?profile=4")
        daemon.get("/trend?profiles=2")
        assert sizes() == [1, 2, None, 4]
        write(tmp_path / "2.memprofdata", 20, night=2)
        assert sizes() == [1, None, None, 4]


def test_the_newest_totals_come_unasked_under_a_lasting_label(tmp_path):
    write(tmp_path / "a" / "monday.memprofdata", 10)
    write(tmp_path / "b\"" / "monday.memprofdata", 7)
    with harness.Daemon(f"app={tmp_path}/a", tmp_path / "b\"", QUICK) as daemon:
        def newest(name):
            return re.findall(rf"^memprofd_newest_profile_{name}{{(.*)}} (\d+)$",
                              daemon.fetch("/metrics").body.decode(), re.MULTILINE)

        def expect(size):
            eventually(lambda: newest("allocated_bytes") == [('directory="app"', str(size)),
                                                             (f'directory="{tmp_path}/b\\""', "7")])

        expect(10)
        (tmp_path / "a" / "wednesday.memprofdata").write_text("no profile")
        write(tmp_path / "a" / "tuesday.memprofdata", 12)
        expect(12)
        assert newest("info")[0] == ('directory="app",profile="app/tuesday"', "1")
        assert newest("modified_seconds")[0] == ('directory="app"', str(12 * DAY))
        (tmp_path / "a" / "tuesday.memprofdata").unlink()
        expect(10)
        shutil.rmtree(tmp_path / "a")
        eventually(lambda: len(newest("allocated_bytes")) == 1)


def test_dumps_without_their_binary_do_not_hide_the_profiles_behind_them(tmp_path):
    for night in (1, 2):
        write(tmp_path / f"night-{night}.memprofdata", 2 * night)
        for process in range(20):
            dump = tmp_path / f"heap.{night}{process}"
            dump.write_bytes(b"\x81rforpm\xff" + bytes(100))
            at_time(dump, (2 * night + 1) * DAY)
    with harness.Daemon(tmp_path, QUICK) as daemon:
        assert daemon.get("/diff?base=previous")["base"] == "night-1"
        eventually(lambda: b'profile="night-2"} 1' in daemon.fetch("/metrics").body)


def test_a_link_to_a_selected_profile_does_not_count_twice(tmp_path):
    write(tmp_path / "a.memprofdata", 1)
    (tmp_path / "latest.memprofdata").symlink_to(write(tmp_path / "b.memprofdata", 2))
    for query, selected in (("profiles=*", ["a", "b"]), ("last=2", ["a", "b"]), ("profiles=*a*", ["a", "latest"])):
        assert [point["profile"] for point in harness.get(f"/trend?{query}", tmp_path)["points"]] == selected
        rows = harness.run("get", f"/export/contexts?{query}", tmp_path).stdout
        assert re.findall(r'"profile":"(\w+)"', rows) == selected


@pytest.mark.parametrize("others", [(), (harness.EXAMPLE,)])
def test_a_missing_folder_is_named(tmp_path, others):
    done = harness.run("get", "/summary", *others, "nosuch/", cwd=tmp_path)
    assert done.returncode == 1 and "nosuch/" in done.stderr and "No such file" in done.stderr
