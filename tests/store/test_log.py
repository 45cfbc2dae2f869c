import json

import pytest

from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Iteration

pytestmark = pytest.mark.quick


@pytest.fixture
def loop(tmp_path):
    (loop := Loop("demo", tmp_path)).folder.mkdir(parents=True)
    loop.definition_file.write_text("{}")
    return loop


def shown(*views):
    return [json.loads(line) for view in views for line in view.read_bytes().splitlines()]


def test_rotation_loses_nothing_and_the_latest_outcome_wins(loop, monkeypatch):
    monkeypatch.setattr(log, "SEGMENT_BYTES", 2000)
    for number in range(1, 101):
        log.record(loop, Iteration(iteration=number, outcome="landed"))
    for number in (3, 99):
        log.record(loop, Iteration(iteration=number, outcome="rolled-back"))

    everything = log.history(loop)

    older = sorted(loop.folder.glob(".state.log.*"), key=lambda view: int(view.suffix[1:]))
    assert len(older) > 10
    assert [entry["iteration"] for entry in shown(*older, loop.log_view)] == [*range(1, 101), 3, 99]
    assert [entry.iteration for entry in everything] == list(range(1, 101))
    assert [entry.iteration for entry in everything if entry.outcome != "landed"] == [3, 99]
    assert log.history(loop, last=3) == everything[-3:]
    assert log.find_iteration(loop, 3).outcome == "rolled-back"


def test_a_torn_line_in_the_view_spoils_nothing(loop):
    log.record(loop, Iteration(iteration=1, outcome="landed"))
    with loop.log_view.open("ab") as file:
        file.write(b'{"version":1,"iteration":2,"outc\xc3')
    log.record(loop, Iteration(iteration=2, outcome="interrupted"))
    assert [entry.outcome for entry in log.history(loop)] == ["landed", "interrupted"]
    assert [entry["iteration"] for entry in shown(loop.log_view)] == [1, 2]
