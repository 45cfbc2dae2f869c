import pytest

from automaton.search.steering import FAMILIES, branch_out, steer, stepping_stones
from automaton.store.records import Candidate, Comparison, Iteration, Verdict

pytestmark = pytest.mark.quick


def tried(number, reason="no-gain", gain=0.0, approach=None):
    verdict = Verdict("rejected", reason, metric=Comparison(10, 10 - 10 * gain, gain))
    return Candidate(number=number, verdict=verdict, commit=f"commit-{number}", approach=approach)


def test_more_candidates_than_families_are_still_told_apart():
    assert len({entry.steering for entry in steer(20, [], False, [])}) == 20


def test_what_landed_goes_first_and_what_did_not_goes_last():
    first, second, third, *_ = FAMILIES
    field = [tried(1, approach=first), tried(2, approach=third)]
    past = [Iteration(outcome="landed", approach=third, candidates=field)]
    order = [entry.family for entry in steer(len(FAMILIES), [], False, past)]
    assert (order[0], order[1], order[-1]) == (third, second, first)


def test_only_near_misses_on_this_baseline_are_built_on():
    field = [
        tried(1, gain=-0.2),
        tried(2, "gate", 0.5),
        tried(3, gain=0.005),
        tried(4, "holdout", 0.9),
    ]
    past = [
        Iteration(
            outcome="rejected", baseline="old", definition="d", candidates=[tried(9, gain=0.009)]
        ),
        Iteration(outcome="rejected", baseline="now", definition="d", candidates=field),
    ]
    stones = stepping_stones(past, "now", "d")
    starts = [entry.start for entry in branch_out(steer(4, [], False, []), stones, 0)]
    assert starts == ["commit-3", None, "commit-1", None]
    alone = [branch_out(steer(1, [], False, []), stones, stuck)[0].start for stuck in range(4)]
    assert alone == ["commit-3", None, "commit-1", None]
