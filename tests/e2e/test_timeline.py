"""The heap over time, the metrics that only a recording has, and the commands that show them."""

import os
import random
import shutil
from urllib.parse import urlencode

import pytest

import harness
import model
from profiles import Frame, Image, counters, records_of, write_symbols

INTERVALS = 12
PROGRAM = """
NAMED void Spike(void) { sink = malloc(30000000); free(sink); }
NAMED void Keep(int size) { sink = malloc(size); }
NAMED void Idle(void) { sink = 0; }
NAMED void Caller(int size) { Keep(size); }
int main(int count, char** words) { Caller(atoi(words[1])); if (count == 2) Spike(); Idle(); return 0; }
"""


def sums(infos):
    return [sum(info["sizes"][i] for info in infos) for i in range(INTERVALS)]


def infos_of(contexts):
    return [info for context in contexts for info in context.observations]


def check_sizes(sizes, is_lower_bound, expected, peak):
    assert sizes[peak] == expected[peak]
    assert all(size <= true for size, true in zip(sizes, expected)) if is_lower_bound else sizes == expected


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_the_model_under_every_filter(tmp_path, seed):
    chance = random.Random(seed)
    guids = [chance.getrandbits(64) for _ in range(9)]
    records, symbols = model.random_records(chance, guids, 40), model.random_symbols(chance, guids)
    truth = model.Model(records, symbols)
    infos = [info for record in records.values() for _, info in record.allocs]
    for info in infos:
        info.update(sizes=[chance.choice([0, 0, 10, 999]) for _ in range(INTERVALS)], live_count=chance.randrange(9),
                    has_series=seed % 2 == 0 or chance.random() < 0.8, byte_seconds=chance.randrange(999),
                    temporary_count=chance.randrange(3))
    heap = sums(infos_of(truth.contexts({})))
    peak = heap.index(max(heap))
    for info in infos:
        info.update(peak_size=info["sizes"][peak], live_size=info["sizes"][-1])
    profile = Image(records).add_recording(records, heap).write(tmp_path / "app.memprofdata")
    write_symbols(tmp_path / "app.symbols.json", symbols)

    with harness.Daemon(profile) as daemon:
        assert daemon.get("/timeline")["live_size"] == heap
        for _ in range(25):
            lens, by = model.random_lens(chance, guids), chance.choice(["function", "line", "file"])
            kept = truth.contexts(lens)
            totals = daemon.get(f"/summary?{urlencode(lens)}")["totals"]
            for name in (*model.NEED_RECORDING, "byte_seconds", "temporary_count"):
                assert totals[name] == model.totals(kept)[name], (name, lens)
            answer = daemon.get(f"/timeline?by={by}&limit=1000&{urlencode(lens)}")
            assert answer["peak_index"] == peak and not (answer["lower_bound"] and seed % 2 == 0)
            check_sizes(answer["live_size"], answer["lower_bound"], sums(infos_of(kept)), peak)
            for row in answer["rows"]:
                place = row["file"] if by == "file" else (row["guid"], row.get("line_offset"))
                own = [one for one in kept if one.visible and truth.place_of(by)(one.visible[0]) == place]
                check_sizes(row["values"], row["lower_bound"], sums(infos_of(own)), peak)
            parts = [answer["rest"], *(row["values"] for row in answer["rows"])]
            assert list(map(sum, zip(*parts))) == answer["live_size"]
            assert answer["rest"][peak] == sums(infos_of(one for one in kept if not one.visible))[peak]


@pytest.mark.parametrize("rss, is_noted", [(60 << 20, False), (900 << 20, True)])
def test_says_when_the_resident_size_is_far_above_the_heap(tmp_path, rss, is_noted):
    records = records_of([((Frame(1),), counters())])
    profile = Image(records).add_recording(records, [8], rss=rss).write(tmp_path / "app.memprofdata")
    assert ("mmap and fragmentation" in harness.run("timeline", profile).stdout) == is_noted


def test_a_profile_from_llvm_has_no_timeline_and_misses_libraries(tmp_path):
    records = records_of([((Frame(1),), counters())])
    plain = Image(records).write(tmp_path / "plain.memprofdata")
    recorded = Image(records).add_recording(records, [8]).write(tmp_path / "recorded.memprofdata")
    done = harness.run("timeline", plain)
    assert done.returncode == 2 and "record" in done.stderr
    for command in ("diff", "trend"):
        assert "profile 'plain': it is from LLVM's runtime" in harness.run(command, plain, recorded).stderr


def test_the_terminal_shows_the_peak_and_its_callers(recorder):
    done = recorder.run(recorder.build(PROGRAM), "5000")
    assert "The heap peaked at 28.6 MiB" in done.stderr and "█" in done.stderr
    assert "Spike" in harness.run("timeline", recorder.profile).stdout
    assert "Caller" not in harness.run("top", recorder.profile).stdout
    assert "Caller" in harness.run("top", recorder.profile, "--stacks", "1").stdout


def test_a_trend_goes_by_the_time_of_the_recording(recorder):
    program, archive = recorder.build(PROGRAM), recorder.directory / "archive"
    archive.mkdir()
    for name, size in (("c", 1000), ("b", 2000), ("a", 3000)):
        recorder.record(program, str(size), "calm")
        os.utime(shutil.copy(recorder.profile, archive / f"{name}.memprofdata"), (9999 - size, 9999 - size))
    answer = harness.get("/trend", archive)
    assert [point["profile"] for point in answer["points"]] == ["c", "b", "a"] and "warnings" not in answer


def test_a_trend_says_when_names_and_file_times_disagree(tmp_path):
    for name, time in (("v9", 2000), ("v10", 1000)):
        os.utime(Image(records_of([((Frame(1),), counters())])).write(tmp_path / f"{name}.memprofdata"), (time, time))
    assert "disagree" in harness.get("/trend", tmp_path)["warnings"][0]
    assert "warnings" not in harness.get("/trend?order=time", tmp_path)


def test_a_budget_of_nothing_passes_for_a_function_that_exists(recorder):
    def status(function, *flags):
        (recorder.directory / "budgets.toml").write_text(f"[[budget]]\nfunction = '{function}'\nmax = 0\n")
        return harness.run("budget", "budgets.toml", recorder.profile, *flags, cwd=recorder.directory).returncode

    program = recorder.build(PROGRAM)
    recorder.run(program, "8", flags=("-o", "base"))
    recorder.record(program, "8", "calm")
    assert [status(name) for name in ("Idle", "Spike", "Spiek", "Keep")] == [0, 0, 1, 3]
    moved = program.rename(recorder.directory / "moved")
    assert [status("Spike", *flags) for flags in ([], ["--base", "base.memprofdata"], ["--binary", moved])] == [1, 0, 0]
    assert status("Spiek", "--base", "base.memprofdata") == 1
