"""A loop as the dashboard shows it, and the order in which loops want attention."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.reports.chart import Chart, chart_of
from automaton.reports.layout import tone
from automaton.reports.result import result_of
from automaton.reports.status import LoopStatus, decisions, short_path, status_facts, status_of
from automaton.reports.waiting import Waiting, waiting_commits
from automaton.store.log import history, logged
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.system.text import counted, listing, one_line


@dataclass
class Card:
    key: str
    status: LoopStatus
    place: str
    facts: dict[str, str]
    needs: list[str]
    """Those that have no button."""
    readable: bool = False
    goal: str = ""
    chart: Chart | None = None
    entries: list[Iteration] = field(default_factory=list)
    held: list[Iteration] = field(default_factory=list)
    """The oldest of them."""
    waiting: list[Waiting] = field(default_factory=list)

    @property
    def project(self) -> str:
        return Path(self.status.project).name

    @property
    def needs_you(self) -> bool:
        return bool(self.status.needs) or self.status.status == "halted"

    @property
    def tone(self) -> str:
        """Green is for a loop that wants nothing and is at its work."""
        own = tone(self.status.status)
        return "warn" if own == "good" and (self.needs_you or self.status.waiting_for) else own

    @property
    def wants(self) -> str:
        """What it needs, in a line."""
        status, reverts = self.status, listing([*map(str, self.status.reverts)])
        parts = [
            "It has halted." if status.status == "halted" else "",
            reverts and f"{status.base} still has iteration {reverts}, which is rolled back.",
            f"It holds {counted(len(status.held), 'change')} for you." if status.held else "",
            *(one_line(need.partition("`")[0], 120).rstrip(":.") + "." for need in self.needs[:1]),
        ]
        return " ".join(filter(None, parts[:3] if status.status == "halted" else parts))


def card_of(loop: Loop, last: int, most_held: int) -> Card:
    now = time.time()
    status = status_of(loop, now, last)
    needs = [need for need in status.needs if need not in decisions(loop, status)]
    card = Card(loop.key, status, short_path(status.project), status_facts(status, now), needs)
    # The status already says what is wrong with a loop that cannot be read.
    with suppress(AutomatonError, OSError):
        definition = load_definition(loop)
        card.readable, card.goal = True, definition.goal
        card.held = [*filter(None, (logged(loop, number) for number in status.held[:most_held]))]
        card.waiting = waiting_commits(loop, status.base or "") if status.waiting else []
        result = result_of(loop, definition, history(loop, last))
        card.entries, card.chart = (
            result.entries,
            chart_of(result.trend, definition.metric.direction),
        )
    return card


def by_urgency(cards: list[Card]) -> list[Card]:
    def place(card: Card) -> tuple[bool, ...]:
        status = card.status
        wants = (
            status.reverts,
            status.status == "halted",
            status.held,
            card.needs_you,
            card.waiting,
        )
        return tuple(not each for each in wants)

    return sorted(cards, key=place)
