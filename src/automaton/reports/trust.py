"""Why a change can be trusted, and where that ends. Pure."""

from typing import Protocol

from automaton.store.records import Behaviour, Comparison, Tests
from automaton.store.wording import describe_metric, describe_tests
from automaton.system.text import counted, one_line


class Judged(Protocol):
    @property
    def tests(self) -> Tests | None: ...
    @property
    def behaviour(self) -> Behaviour | None: ...
    @property
    def metric(self) -> Comparison | None: ...


def checked(change: Judged) -> dict[str, str]:
    behaviour = change.behaviour or Behaviour()
    reached = behaviour.lines and one_line(behaviour.lines, 300)
    facts = {
        "Tests": change.tests and describe_tests(change.tests),
        "Lines reached": "none had to run: the code compiles to the same"
        if reached == ""
        else reached,
        "Calls compared": behaviour.calls
        and f"no difference found in {counted(behaviour.calls, 'call')}",
        "Challenger": _challenger(behaviour.challenges),
        "Metric": change.metric and describe_metric(change.metric),
    }
    return {label: str(text) for label, text in facts.items() if text}


def _challenger(programs: int | None) -> str | None:
    if programs == 0:
        return "reported no difference, and left no program to run"
    return f"no difference found by {counted(programs, 'program')}" if programs else None


def grounds(change: Judged, is_replayed: bool) -> dict[str, str]:
    """What was checked, and then what was not."""
    behaviour, gaps = change.behaviour or Behaviour(), []
    if not (change.tests and change.tests.passed):
        gaps.append("no test was seen to pass")
    if behaviour.lines is None:
        gaps.append("nothing shows that the changed lines ran")
    if not (behaviour.calls or behaviour.challenges) and behaviour.lines != "":
        gaps.append("no call was compared with the old code")
    gaps += behaviour.unchecked
    if not change.metric:
        gaps.append("no gain was measured")
    if is_replayed:
        gaps.append("it has since moved onto other commits, where only the gates run again")
    return checked(change) | {"Not checked": ";\n".join(gaps) or "nothing"}
