"""Usage, exit statuses, and where settings come from."""

import os
import re
import shutil
import socket
import subprocess

import pytest

import harness
from harness import EXAMPLE, Daemon


def environment(**variables):
    return {**os.environ, **{f"MEMPROFD_{name}": str(value) for name, value in variables.items()}}


def assert_one_line(done, status, words):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done.stderr
    assert words in done.stderr


def test_help_and_version():
    assert re.fullmatch(r"memprofd \d+\.\d+\.\d+\n", harness.run("--version").stdout)
    for arguments, words in ((["--help"], "serve"), (["serve", "-h"], "--port"), (["help", "merge"], "--schema")):
        done = harness.run(*arguments)
        assert done.returncode == 0 and words in done.stdout


@pytest.mark.parametrize("arguments, words", [
    ([], "no profile is named"),
    (["--prot", "1", EXAMPLE], "--prot"),
    ([EXAMPLE, "--port"], "--port"),
    ([EXAMPLE, "--port", "65536"], "--port: '65536' is not a whole number from 0 to 65535"),
    ([EXAMPLE, "--cache-size", "lots\nof it"], "--cache-size: 'lots\\x0aof it' is not a size"),
    (["chek", EXAMPLE], "did you mean 'check'"),
    (["get", "/summary"], "no profile is named"),
    (["get", EXAMPLE], "the request comes before the profile"),
    (["get", EXAMPLE, "/summary"], "the request comes before the profile"),
    (["merge", EXAMPLE, "-o", "/nowhere/out", "--source-map=a=b"], "--source-map"),
])
def test_wrong_usage_is_status_2_and_one_line(arguments, words):
    assert_one_line(harness.run(*arguments), 2, words)


def test_get_does_not_leave_a_profile_loading():
    assert harness.get("/readyz", EXAMPLE)["status"] == "ready"
    status, = harness.get("/profiles", EXAMPLE)["profiles"]
    assert (status["state"], status["symbols"]["fit"]) == ("ready", "ok")


@pytest.mark.parametrize("command", [["check"], ["get", "/summary"]])
def test_output_that_cannot_be_written_is_status_1(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run([harness.MEMPROFD, *command, EXAMPLE], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "standard output" in done.stderr


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_one_line(harness.run(EXAMPLE, "--port", port), 1, f"port {port} is already in use")


def test_files_that_cannot_be_read_are_status_1(tmp_path):
    for flag in ("--config", "--token-file"):
        assert_one_line(harness.run(EXAMPLE, flag, tmp_path / "gone"), 1, "gone: No such file")


def test_a_mistake_in_the_file_names_the_line_and_the_nearest_key(tmp_path):
    (tmp_path / "my.toml").write_text("# Mine\nprot = 1\n")
    assert_one_line(harness.run("--config", tmp_path / "my.toml"), 2,
                    "my.toml:2: unknown key 'prot'; the nearest is 'port'")


def test_flags_win_over_variables_over_the_file(tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "beside.memprofdata")
    config = tmp_path / "my.toml"
    config.write_text("profiles = ['beside.memprofdata']\ncold_density = 1\ncold_lifetime = 1\nhot_density = 1\n")
    with Daemon("--hot-density", 3, env=environment(CONFIG=config, COLD_LIFETIME=2, HOT_DENSITY=2)) as daemon:
        summary = daemon.get("/summary")
    assert summary["profile"] == "beside"
    assert summary["thresholds"] == {"cold_density": 1, "cold_lifetime": 2, "hot_density": 3,
                                     "temporary_lifetime": 0.001}


def test_flags_go_anywhere_and_do_not_swallow_profiles():
    done = harness.run("--log-level", "error", "get", "--debug-dir", "/a", "--debug-dir=/b", "/summary",
                       "--private-copy", f"first={EXAMPLE}", "--private-copy=false", f"second={EXAMPLE}")
    assert done.returncode == 0 and '"profile":"first"' in done.stdout, done.stderr


def test_the_fallback_profile_is_served_when_none_is_named():
    with Daemon(env=environment(FALLBACK_PROFILE=EXAMPLE)) as daemon:
        assert daemon.get("/summary")["profile"] == "example"


@pytest.mark.parametrize("guarded", [False, True])
def test_the_curl_line_printed_at_start_works(tmp_path, guarded):
    token = tmp_path / "it's a token"
    token.write_text("s3cret\n")
    with Daemon(EXAMPLE, "--log-level", "off", *(["--token-file", token] if guarded else [])) as daemon:
        line = harness.eventually(lambda: re.search(r"curl .*(?=\n)", daemon.log())).group()
        done = subprocess.run(f"{line} --fail --silent --noproxy '*'", shell=True, capture_output=True, text=True)
    assert done.returncode == 0 and '"profile":"example"' in done.stdout


@pytest.mark.parametrize("line, offered", [
    ("re", ["report", "record", "recent run"]), ("budget --base", ["--base", "--base-scale"]),
    ("--po", ["--port", "--poll-interval"]), ("--config x report --out", ["--output"]),
    ("budget b.toml --format ", ["text", "markdown", "json"]),
    ("top --by ", ["function", "line", "file", "type"]),
    ("trend --order n", ["name"]), ("top --binary ", []), ("record -- ./app --", [])])
def test_bash_completion(tmp_path, line, offered):
    (tmp_path / "recent run").touch()
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _memprofd "$1" "${@: -1}" "${@: -2:1}"\n' \
             'for word in "${COMPREPLY[@]}"; do echo "$word"; done'
    done = subprocess.run(["bash", "-c", script, harness.ROOT / "config/memprofd.bash", harness.MEMPROFD,
                           *line.split(" ")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == (offered, "")


@pytest.mark.parametrize("typed, target", [
    ("--focus Tokenize --focus Search", "focus=Tokenize%0ASearch"), ("--min-size 1KiB", "min_size=1024"),
    ("--max-size 40.5", "max_size=40.5"), ("--max-lifetime 250ms", "max_lifetime=0.25"),
    ("--cold-lifetime 1s --type cold", "cold_lifetime=1&type=cold"), ("--sort Byte-Seconds", "sort=byte_seconds")])
def test_flags_take_the_forms_of_settings(typed, target):
    answer = harness.get(f"/top?limit=1&{target}", EXAMPLE)
    _, first, whole, *_ = harness.run("top", EXAMPLE, "--limit", 1, *typed.split(), check=True).stdout.splitlines()
    assert answer["rows"][0]["short_name"] in first
    assert f"{answer['totals']['alloc_count']:,}" in whole and f"1 of {answer['count']} rows" in whole


@pytest.mark.parametrize("arguments, words", [
    ("app.memprofdata ./app", "--binary ./app"), ("top app.memprofdata ./app", "--binary ./app"),
    ("budget app.memprofdata b.toml", "'memprofd budget b.toml app.memprofdata'"),
    ("app.memprofdata --port 0 top", "'memprofd top app.memprofdata'"),
    ("report app.memprofdata out.html", "'memprofd report app.memprofdata -o out.html'"),
    ("top app.memprofdata --min-size big", "--min-size: 'big' is not a size"),
    ("report", "name one profile")])
def test_a_slip_is_named(tmp_path, arguments, words):
    shutil.copy(EXAMPLE, tmp_path / "app.memprofdata")
    shutil.copy("/bin/true", tmp_path / "app")
    (tmp_path / "report").mkdir()
    (tmp_path / "b.toml").write_text("[[budget]]\nmax = 1\n")
    assert_one_line(harness.run(*arguments.split(), cwd=tmp_path, timeout=10), 2, words)


def test_help_says_what_matters_first():
    assert "memprofd record -- ./app" in harness.run("--help").stdout
    text = harness.run("diff", "--help").stdout
    assert "[OPTIONS] BASE NEW" in text and text.index("--sort") < text.index("--binary")
