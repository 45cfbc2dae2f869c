"""From Automaton's own fault to a live release, and what keeps a bad change from one."""

import pytest

from tests.install.test_install import cut_down, released
from tests.support import Project, settings

OWN = "self-improvement"
AGENT = "src/automaton/agents/command.py"
WORDING = "src/automaton/reports/layout.py"
TEST_OF_THE_FIX = """import pytest

from automaton.agents.command import first_line


@pytest.mark.quick
def test_a_command_of_one_line_has_a_first_line():
    assert first_line("echo zebra") == "echo zebra"
"""


def with_fault(source):
    """It is met only by a loop whose agent mentions a zebra, so no existing test meets it."""
    call = "        assert command\n"
    assert call in source
    helper = (
        "\n\ndef first_line(command: str) -> str:\n"
        '    return command.splitlines()[1] if "zebra" in command else ""\n'
    )
    return source.replace(call, f"{call}        first_line(command)\n") + helper


def give_agent(installer, script, **more):
    values = settings({"agent__name": "command", "agent__command": script, **more})
    installer.run("--configure-loop", OWN, *values, "--trust", "--skip-checks")


def as_work(script):
    return f'[ "$AUTOMATON_ROLE" = work ] || exit 0\n{script}'


@pytest.mark.parametrize(
    "suite",
    [
        pytest.param("cut-down", marks=pytest.mark.long),
        pytest.param("whole", marks=pytest.mark.slow),
    ],
)
def test_a_fault_becomes_a_live_fix_that_outlasts_an_update(installer, home, suite):
    upstream = installer.upstream
    upstream.commit({AGENT: with_fault((upstream.path / AGENT).read_text())})
    if suite == "cut-down":
        cut_down(upstream, {"src/automaton/reports/sign.py": "def sign(x):\n    return x // 2\n"})
    installer.install()
    quick = {"evaluation__every": 0, "standards": None} if suite == "cut-down" else {}
    agent = f"""if ! grep -q "a heading"; then
        sed -i 's/splitlines()\\[1\\]/splitlines()[0]/' {AGENT}
        cat > tests/test_first_line.py <<'END'\n{TEST_OF_THE_FIX}END
        echo Take the first line of a command
    else sed -i '1i # Laid out by the loop.' {WORDING}; echo Add a heading; fi"""
    give_agent(installer, as_work(agent), **quick)
    users = Project(home / "project", {"value": "10\n"})
    users.loop("echo 9 > value; echo zebra")
    users_tick = ("--tick", "demo", "--project", users.path)

    assert "task 1 of the self-improvement loop" in installer.run(*users_tick, code=3).stderr
    fix = installer.json("--tick", OWN)
    assert (fix["outcome"], fix["task"]) == ("landed", 1), fix
    installer.run("--add-task", OWN, "Give layout.py a heading")
    assert installer.json("--tick", OWN)["outcome"] == "landed"
    assert installer.json("--update", timeout=3 * 3600)["changed"]
    assert installer.json(*users_tick)["outcome"] == "landed"
    assert "Laid out by the loop" in released(installer, "reports/layout.py")

    upstream.commit({WORDING: f"# Laid out upstream.\n{(upstream.path / WORDING).read_text()}"})
    installer.publish("9.3")
    told = installer.run("--update").stderr

    assert 'The update drops iteration 2 of self-improvement, "Add a heading"' in told
    assert "Still live: 1 self-made change" in told
    assert "9.3" in installer.run("--version").stdout
    assert "Laid out upstream" in released(installer, "reports/layout.py")
    assert "splitlines()[0]" in released(installer, "agents/command.py")
    assert installer.json("--status", OWN)["loops"][0]["status"] == "running"


@pytest.mark.long
def test_a_change_that_passes_the_tests_and_harms_the_exam_does_not_go_live(installer):
    cut_down(
        installer.upstream, {"src/automaton/reports/sign.py": "def sign(x):\n    return x // 2\n"}
    )
    installer.install()
    live, free_agent = installer.release(), "src/automaton/agents/ruff.py"
    lazy = "RuffAgent.work = lambda *_: Reply(cost=_FREE, exhausted=True)"
    give_agent(installer, as_work(f"echo '{lazy}' >> {free_agent}"), standards=None, gates=["true"])
    installer.run("--add-task", OWN, "Save the free agent its work")

    record = installer.json("--tick", OWN, "--scheduled")

    assert record["outcome"] == "landed", record
    loop = installer.json("--status", OWN)["loops"][0]
    assert (installer.release(), loop["status"], loop["waiting"]) == (live, "running", 0)
    assert loop["last"]["outcome"] == "rolled-back"
    assert "usefulness falls from 100 to 0" in loop["last"]["detail"]
    assert [path for path in live.parent.iterdir() if path.is_dir()] == [live]
