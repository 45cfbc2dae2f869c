"""install.ps1 under PowerShell 7, and the GitHub workflow under actionlint."""

import subprocess

import pytest

from tests.install.conftest import installer, upstream  # noqa: F401
from tests.platforms.wine import tools
from tests.support import ROOT, Project

pytestmark = pytest.mark.slow
# The caller's shell has to live on after a failure, with its own settings.
PIPED = f"""
$ErrorActionPreference = 'Stop'
try {{ Get-Content -Raw '{ROOT}/install.ps1' | iex }} catch {{ "Failed: $_" }}
"Alive: $ErrorActionPreference$clone"
"""


@pytest.fixture
def pwsh(installer):  # noqa: F811
    def run(*arguments, **options):
        quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        env = quiet | options.pop("env", {})
        return installer.shell(
            tools() / "linux/bin/pwsh", "-NoProfile", *arguments, env=env, **options
        )

    run.installer = installer
    return run


def test_the_piped_script_installs_and_a_second_run_updates(pwsh):
    installed = pwsh.installer
    result = pwsh("-Command", PIPED, env={"AUTOMATON_REPO": str(installed.upstream.path)})
    assert "Failed" not in result.stdout, result.stdout + result.stderr
    assert result.stdout.endswith("Alive: Stop\n")
    assert "self-improvement" in installed.run("--status").stdout

    installed.publish("9.9")
    pwsh("-File", ROOT / "install.ps1", "-NoLoop")
    assert "9.9" in installed.run("--version").stdout


def test_a_failure_names_its_cause_and_leaves_the_shell_open(pwsh, tmp_path, home):
    stranger = Project(tmp_path / "stranger é", {"a": ""}).path
    broken = Project(tmp_path / "broken", {"src/automaton/install/bootstrap.py": "exit(1)"}).path
    causes = {
        "": "nothing to install from",
        tmp_path / "absent": "cannot be cloned",
        stranger: "is not Automaton",
        broken: "was not installed",
    }
    for source, cause in causes.items():
        said = pwsh("-Command", PIPED, env={"AUTOMATON_REPO": str(source)}).stdout
        assert cause in said
        assert said.endswith("Alive: Stop\n")
        assert not list(home.glob(".automaton*"))


def test_options_reach_the_program_and_a_wrong_one_is_refused(pwsh, tmp_path):
    echo = {"src/automaton/install/bootstrap.py": "import sys; print(sys.argv[1:])"}
    source = Project(tmp_path / "a b", echo).path
    script = ("-File", ROOT / "install.ps1")
    assert "Bogus" in pwsh(*script, "-Bogus", code=1).stderr
    said = pwsh(*script, "-Repo", source, "-Agent", "codex", "-NoLoop", "-Tour").stdout
    assert str([f"--repo={source}", "--agent=codex", "--no-loop", "--tour"]) in said


def test_actionlint_accepts_the_workflow():
    workflow = ROOT / ".github/workflows/platforms.yml"
    result = subprocess.run([tools() / "linux/bin/actionlint", workflow], capture_output=True)
    assert result.returncode == 0, result.stdout.decode()
