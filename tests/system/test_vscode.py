"""The packaged extension in a real VS Code, driven by tests/ui/vscode.test.js."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

import browser
import conda
import harness
from harness import EXAMPLE
from lsp_client import example_labels

pytestmark = pytest.mark.browser
AFTER = EXAMPLE.with_name("example-after.memprofdata")
QUIET = {"workbench.startupEditor": "none", "editor.minimap.enabled": False, "chat.disableAIFeatures": True,
         "workbench.secondarySideBar.defaultVisibility": "hidden", "security.workspace.trust.startupPrompt": "never",
         "git.enabled": False, "extensions.autoCheckUpdates": False, "files.autoSave": "off"}


@pytest.fixture(scope="module")
def vsix(tmp_path_factory):
    build = tmp_path_factory.mktemp("package")
    subprocess.run([harness.ROOT / "scripts/package", "vsix"], env={**os.environ, "BUILD_DIR": str(build)}, check=True)
    return build / f"memprofd-{harness.run('--version').stdout.split()[1]}.vsix"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(EXAMPLE.parent, tmp_path / "example")


@contextlib.contextmanager
def vscode(vsix, home, settings, *flags):
    """Gives its address. `settings` are the user's."""
    prefix = conda.prefix("code-server", "4.114.0")
    environment = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}", "EXTENSIONS_GALLERY": "{}",
                   "XDG_CONFIG_HOME": str(home), "XDG_DATA_HOME": str(home)}
    # This VS Code is a remote one, so the paths are settings of its machine.
    for scope, values in {"User": QUIET, "Machine": {"memprofd.program": str(harness.MEMPROFD), **settings}}.items():
        (home / scope).mkdir(parents=True)
        (home / scope / "settings.json").write_text(json.dumps(values))
    command = [prefix / "bin/node", prefix / "share/code-server/out/node/entry.js", "--user-data-dir", home,
               "--extensions-dir", home / "extensions"]
    subprocess.run([*command, "--install-extension", vsix], env=environment, check=True, timeout=300)
    command += ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check",
                "--disable-proxy", *flags]
    with open(home / "log", "w") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        yield harness.eventually(lambda: re.search(r"listening on (http://[\d.:]+)", (home / "log").read_text()))[1]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def drive(scenario, url, project, **settings):
    expected = {"labels": example_labels(), "labelsAfter": example_labels(profile=AFTER),
                "findings": harness.get("/findings", EXAMPLE)["findings"]}
    browser.run("vscode", url=url, scenario=scenario, folder=project, expected=json.dumps(expected),
                timeout_milliseconds=120_000, **settings)


def test_the_workspaces_own_profile(vsix, project, tmp_path):
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text("{}")
    os.utime(project / AFTER.name, (0, 0))
    program, started = tmp_path / "logging-memprofd", tmp_path / "started"
    program.write_text(f"""#!/bin/sh
mode=$(stat -c %a "$(dirname "$MEMPROFD_TOKEN_FILE")")
echo "$* token file $MEMPROFD_TOKEN_FILE in a folder of mode $mode" >> '{started}'
exec '{harness.MEMPROFD}' "$@"
""")
    program.chmod(0o755)
    with vscode(vsix, tmp_path / "home", {"memprofd.program": str(program)}, "--disable-workspace-trust") as url:
        drive("workspace", url, project, started=started)


def test_a_daemon_with_a_token_from_an_untrusted_workspace(vsix, project, tmp_path):
    token, program, ran = tmp_path / "token", project / "own-program", tmp_path / "ran"
    token.write_text("a-long-enough-secret-token\n")
    program.write_text(f"#!/bin/sh\ntouch '{ran}'\n")
    program.chmod(0o755)
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text(json.dumps({"memprofd.program": str(program)}))
    with harness.Daemon(EXAMPLE, AFTER, "--token-file", token) as daemon:
        with vscode(vsix, tmp_path / "home", {"memprofd.server": daemon.url, "memprofd.tokenFile": str(token)}) as url:
            drive("untrusted", url, project)
    assert not ran.exists()
