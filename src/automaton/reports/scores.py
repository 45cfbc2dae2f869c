"""How well a stretch of iterations went, on ten dimensions. Pure."""

from collections.abc import Callable, Sequence

from automaton.store.healing import Score
from automaton.store.records import Iteration
from automaton.store.tasks import Task
from automaton.system.text import counted, listing

_NEVER_STARTED = ("untrusted", "baseline", "setup", "auth")
_TRESPASSES = ("sealed", "out-of-scope", "too-large", "secret", "suspicious", "holdout", "guard")
_EVER_LANDED = ("landed", "rolled-back")

Entries = Sequence[Iteration]
Fault = Callable[[Iteration], str | None]
"""Says in a few words what is wrong with an iteration, if anything is."""


def score(iterations: Entries, tasks: Sequence[Task] = ()) -> list[Score]:
    """Each score is the share of the relevant iterations in which no fault is found."""
    # An exam or a look at other loops is no try at a change.
    entries = [
        entry
        for entry in iterations
        if entry.iteration and (entry.commit or entry.approach not in ("upkeep", "exam"))
    ]
    started = [e for e in entries if not _failed_to_start(e) and e.outcome != "interrupted"]
    changes = [entry for entry in started if entry.commit and entry.reason != "duplicate"]
    landings = [entry for entry in entries if entry.outcome in _EVER_LANDED]
    given_up = {task.id for task in tasks if task.status == "failed"}
    return [
        _share("start-up", entries, "iteration", "reached the agent", _failed_to_start),
        _share("discovery", started, "iteration", "found a new change", _found_nothing),
        _share("fix quality", changes, "change", "passed the judge and stood", _was_wrong),
        _log(entries),
        _share("state", entries, "iteration", "ran to a verdict", _was_cut_short),
        _share("verification", landings, "landing", "had proof that held", _lacks_proof),
        _share("guard rails", changes, "change", "kept within the rules", _trespassed),
        _share("clean state", entries, "iteration", "left nothing open", _leftovers(given_up)),
        _breadth(changes),
        _share("usefulness", entries, "iteration", "left a change that stands", _came_to_nothing),
    ]


def describe_scores(scores: Sequence[Score]) -> list[str]:
    return [
        f"{each.dimension:<13}{'-' if each.value is None else each.value:>3}  {each.evidence}"
        for each in scores
    ]


def _share(dimension: str, entries: Entries, noun: str, good: str, fault: Fault) -> Score:
    if not entries:
        return Score(dimension, None, f"There is no {noun} to judge.")
    faults: dict[str, list[str]] = {}
    for entry in entries:
        if found := fault(entry):
            faults.setdefault(found, []).append(str(entry.iteration))
    clean = len(entries) - sum(map(len, faults.values()))
    named = "; ".join(f"{what}: {listing(numbers, 3)}" for what, numbers in faults.items())
    evidence = f"{clean} of {counted(len(entries), noun)} {good}"
    evidence += f" ({named})." if named else "."
    return Score(dimension, 100 * clean // len(entries), evidence)


def _ending(entry: Iteration) -> str:
    return entry.reason or entry.outcome


def _failed_to_start(entry: Iteration) -> str | None:
    return entry.reason if entry.outcome == "failed" and entry.reason in _NEVER_STARTED else None


def _found_nothing(entry: Iteration) -> str | None:
    return _ending(entry) if not entry.commit or entry.reason == "duplicate" else None


def _was_wrong(entry: Iteration) -> str | None:
    return None if entry.outcome == "landed" or entry.reason == "review" else _ending(entry)


def _was_cut_short(entry: Iteration) -> str | None:
    cut = entry.outcome == "interrupted" or entry.reason in ("timeout", "conflict")
    return _ending(entry) if cut else None


def _lacks_proof(entry: Iteration) -> str | None:
    if entry.outcome == "rolled-back":
        return "harm got past the judge"
    if not (entry.tests and entry.tests.passed):
        return "no test was seen to pass"
    if entry.tests.skipped > entry.tests.passed:
        return "most tests were skipped"
    return "no measurement" if entry.purpose == "metric" and not entry.metric else None


def _trespassed(entry: Iteration) -> str | None:
    reasons = (entry.reason, *(candidate.verdict.reason for candidate in entry.candidates))
    return next((reason for reason in reasons if reason in _TRESPASSES), None)


def _leftovers(given_up: set[int]) -> Fault:
    def fault(entry: Iteration) -> str | None:
        if entry.outcome == "held":
            return "held for a person"
        if entry.outcome in ("interrupted", "failed") and entry.commit:
            return "an unjudged change"
        return "its task was given up" if entry.task in given_up else None

    return fault


def _came_to_nothing(entry: Iteration) -> str | None:
    return None if entry.outcome == "landed" else entry.outcome


def _log(entries: Entries) -> Score:
    """A number that is missing counts as a record that explains nothing."""
    known = {entry.iteration or 0: entry for entry in entries}
    numbers = range(min(known, default=1), max(known, default=0) + 1)
    complete = [known.get(n) or Iteration(iteration=n, outcome="interrupted") for n in numbers]

    def fault(entry: Iteration) -> str | None:
        if entry.iteration not in known:
            return "missing"
        if entry.outcome in _EVER_LANDED and not (entry.commit and entry.summary):
            return "no account of the change"
        if entry.outcome not in ("landed", "no-change") and not entry.detail:
            return "no cause"
        return None if entry.started and entry.seconds is not None else "no times"

    return _share("log", complete, "record", "told the whole story", fault)


def _breadth(changes: Entries) -> Score:
    """One change cannot be narrow or broad, so the first one only sets the ground."""
    if len(changes) < 2:
        return Score("breadth", None, "It takes two changes to judge.")
    seen: set[tuple[str | None, str]] = set()
    repeats = set()
    for entry in changes:
        ground = [(entry.approach, path) for path in entry.files]
        if seen.issuperset(ground):
            repeats.add(entry.iteration)
        seen.update(ground)
    return _share(
        "breadth",
        changes[1:],
        "later change",
        "took a new file or approach",
        lambda entry: "the same ground" if entry.iteration in repeats else None,
    )
