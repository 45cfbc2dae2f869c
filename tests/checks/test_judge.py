from types import SimpleNamespace

import pytest

from automaton.checks import holdout, metric, review
from automaton.checks.check import Baseline, Brief, Evidence
from automaton.checks.judge import judge
from automaton.errors import CommandFailed
from automaton.loops.definition import Definition, Holdout, Land, Metric
from automaton.measure.comparing import Measured
from automaton.measure.sequential import Finding
from automaton.store.records import Comparison
from tests.confinement import committed, context_for

pytestmark = pytest.mark.quick


def passing(context, brief, found):
    return found.passes(proven=True)


def holding(reason):
    return lambda context, brief, found: found.holds(reason, "It waits.")


def rejecting(reason):
    return lambda context, brief, found: found.rejects(reason, "It is wrong.")


def never(context, brief, found):
    pytest.fail("A check ran after a rejection.")


def ruled(*checks):
    return judge(None, None, Evidence("commit"), checks)


def test_the_first_rejection_wins_and_ends_the_checks():
    ruling = ruled(passing, holding("review"), rejecting("gate"), rejecting("holdout"), never)
    assert (ruling.decision, ruling.reason, ruling.evidence.proven) == ("reject", "gate", True)


def test_after_a_hold_the_later_checks_still_run():
    ruling = ruled(holding("suspicious"), holding("review"), passing)
    assert (ruling.decision, ruling.reason, ruling.evidence.proven) == ("hold", "suspicious", True)


def test_a_command_that_fails_is_a_rejection():
    def failing(context, brief, found):
        raise CommandFailed("It exited 1.")

    ruling = ruled(failing, never)
    assert (ruling.decision, ruling.reason, ruling.detail) == ("reject", "gate", "It exited 1.")


@pytest.mark.parametrize("acceptable", [True, False])
def test_what_a_hook_rewrites_meets_the_earlier_checks_again(project, acceptable):
    context, seen = context_for(project), []
    brief = Brief(1, Baseline(context.repo.tip("main")), None, None)
    first, rewritten = (committed(context, project, {"value": text}) for text in ("9 ", "9"))

    def watching(context, brief, found):
        seen.append(found.commit)
        fine = acceptable or found.commit == first
        return found.passes() if fine else found.rejects("sealed", "It is sealed.")

    def hook(context, brief, found):
        return found.passes(commit=rewritten)

    ruling = judge(context, brief, Evidence(first), [watching, hook, watching])
    assert ruling.decision == ("pass" if acceptable else "reject")
    assert ruling.evidence.commit == rewritten
    assert seen == [first, rewritten] + [rewritten] * acceptable


def decide(definition, trend, purpose="metric", clocks="agrees", **shown):
    """The ruling on measurements that are already made."""
    measured = Measured(Finding(trend, Comparison(10, 5, 0.5)), clocks=clocks)

    def on_metric(context, brief, found):
        return metric.rule_on(measured, purpose, found)

    def on_guards(context, brief, found):
        return found.passes(undecided=found.undecided + shown.get("undecided", []))

    def on_holdout(context, brief, found):
        must_gain = found.needs_gain(purpose) and trend == "better"
        return holdout.rule_on_holdout(shown.get("holdout", "better"), must_gain, found)

    checks = [on_metric, on_guards, on_holdout, review.inconclusive, review.too_good]
    checks += [review.unhelpful, review.wanted]
    context, brief = SimpleNamespace(definition=definition), SimpleNamespace(purpose=purpose)
    return judge(context, brief, Evidence("commit", proven=shown.get("proven")), checks)


MERGE = {"land": Land(mode="merge")}
LARGE = {"trend": "better"}


@pytest.mark.parametrize(
    ("settings", "evidence", "expected"),
    [
        ({}, LARGE, "pass None"),
        (MERGE, LARGE, "hold suspicious"),
        (MERGE | {"holdout": Holdout(command="true")}, LARGE, "pass None"),
        (MERGE | {"metric": Metric(exact=True)}, LARGE, "pass None"),
        ({}, LARGE | {"clocks": "contradicts"}, "hold suspicious"),
        ({}, LARGE | {"clocks": "slower"}, "reject no-gain"),
        ({}, LARGE | {"holdout": "same"}, "reject holdout"),
        ({}, LARGE | {"holdout": "open"}, "hold inconclusive"),
        ({}, LARGE | {"undecided": ["the guard size"]}, "hold inconclusive"),
        ({}, {"trend": "open"}, "hold inconclusive"),
        ({}, {"trend": "same"}, "reject no-gain"),
        ({}, {"purpose": "user", "trend": "same", "holdout": "same"}, "pass None"),
        ({}, {"purpose": "user", "trend": "worse"}, "reject no-gain"),
        ({}, {"purpose": "user", "trend": "open"}, "hold inconclusive"),
        ({}, {"purpose": "healer", "trend": "same"}, "hold review"),
        ({}, {"purpose": "healer", "trend": "same", "proven": True}, "pass None"),
    ],
)
def test_rulings(settings, evidence, expected):
    ruling = decide(Definition(name="x", **settings), **evidence)
    assert f"{ruling.decision} {ruling.reason}" == expected
