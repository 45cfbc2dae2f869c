import pytest

from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Iteration

pytestmark = pytest.mark.quick


@pytest.fixture
def loop(tmp_path):
    return Loop("demo", tmp_path)


def test_rotation_loses_nothing_and_the_latest_outcome_wins(loop, monkeypatch):
    monkeypatch.setattr(log, "SEGMENT_BYTES", 2000)
    for number in range(1, 101):
        log.record(loop, Iteration(iteration=number, outcome="landed"))
    for number in (3, 99):
        log.record(loop, Iteration(iteration=number, outcome="rolled-back"))

    everything = log.history(loop)

    assert len(list(loop.folder.glob(".state.log.*"))) > 10
    assert [entry.iteration for entry in everything] == list(range(1, 101))
    assert [entry.iteration for entry in everything if entry.outcome != "landed"] == [3, 99]
    assert log.history(loop, last=3) == everything[-3:]
    assert log.find_iteration(loop, 3).outcome == "rolled-back"


def test_a_torn_line_spoils_only_itself(loop):
    log.record(loop, Iteration(iteration=1, outcome="landed"))
    with loop.log_file.open("ab") as file:
        file.write(b'{"version":1,"iteration":2,"outc\xc3')
    log.record(loop, Iteration(iteration=2, outcome="interrupted"))
    assert [entry.outcome for entry in log.history(loop)] == ["landed", "interrupted"]
