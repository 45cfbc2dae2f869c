from automaton.loops.loop import Loop
from tests.support import DECREMENT

FILES = {"deep/er/notes": "as committed\n"}
IS_CLEAN = "grep -q committed deep/er/notes && test ! -e deep/er/planted"


def planting(project, slot):
    """Without a sandbox, a command can reach the other workspaces."""
    folder = Loop("demo", project.path).workspaces / slot / "tree/deep/er"
    return f"if cd '{folder}'; then sleep 0.3; echo spoilt > notes; touch planted; fi"


def test_what_an_agent_puts_in_the_judges_workspace_is_not_judged(project):
    project.commit(FILES)
    agent = f"{DECREMENT}; {planting(project, 'judge-b')}"
    project.loop(agent, gates=[IS_CLEAN], sandbox__mode="off")

    for _ in range(3):
        project.ends("landed")


def test_a_scan_is_dropped_when_a_command_runs_after_it(project):
    project.commit(FILES)
    project.loop(profile=planting(project, "agent-1"), sandbox__mode="off")

    for _ in range(3):
        assert project.ends("landed")["files"] == ["value"]
