"""How many runs of the gates it takes to follow a base that has moved."""

import pytest

from automaton.iteration.admission import open_context
from automaton.loops.loop_json import load_definition
from automaton.queue.gating import keep_up
from automaton.store.loop import Loop
from automaton.tick import holding

CHANGES = [f"change-{number}" for number in range(1, 21)]


@pytest.mark.parametrize(("culprit", "most"), [("none", 1), ("1", 7), ("11", 7), ("20", 7)])
def test_twenty_waiting_changes_take_few_runs(project, tmp_path, culprit, most):
    runs = tmp_path / "runs"
    project.loop(gates=[f"echo >> {runs}; ! ls change-$(cat culprit)"], sandbox__mode="off")
    project.git("switch", "-qC", "automaton/demo")
    for number, name in enumerate(CHANGES, 1):
        project.commit({name: name}, f"Add\n\nAutomaton-Loop: demo\nAutomaton-Iteration: {number}")
    project.git("switch", "-q", "main")
    base = project.commit({"culprit": culprit})
    with holding(loop := Loop("demo", project.path)) as scope:
        tip, fault = keep_up(open_context(loop, load_definition(loop), scope, print))
    assert (tip, fault) == (project.tip(), None)
    assert project.git("merge-base", "main", tip) == base
    assert {*CHANGES} & {*project.files()} == {*CHANGES} - {f"change-{culprit}"}
    assert 1 <= len(runs.read_text()) <= most
