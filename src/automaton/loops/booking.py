"""One agent call in the ledger: reserved before it starts, booked as its usage streams in, settled.

A call starts only if the calls under way, at what they are expected to cost, leave room under each
cap. So a cap is passed by one call at most. For a shared loop the remote is told first.
"""

import math
import os

from msgspec.structs import replace

from automaton.loops.budget import MACHINE, Cap, caps_of, require_room
from automaton.loops.config import load_config
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.money import (
    SPENDING,
    Day,
    Reservation,
    Spent,
    day_of,
    forget_old_days,
    ledger,
    shared_day,
    spent_today,
)
from automaton.store.records import Cost
from automaton.store.shared.sharing import is_shared
from automaton.system.scope import Scope

FIRST_CALL = Spent(usd=0.7, tokens=100_000)
"""What a loop's first call is taken to cost: eight candidates fit under the default cap. Later
calls go by the dearest of the latest."""
_RECENT_CALLS, _SHARED_DAYS, _POLL_SECONDS = 10, 40, 0.25


class Booking:
    """Making it waits while other calls hold the rest of a cap. It raises `Skip` at a cap."""

    def __init__(self, loop: Loop, definition: Definition, now: float, scope: Scope) -> None:
        self._is_shared, self._definition, self._now = is_shared(loop), definition, now
        # A dry run's money is real, so the other runners have to know of it.
        self._loop = Loop(loop.name, loop.project) if self._is_shared else loop
        self._machine, self._day = load_config().limits, day_of(now)
        self._ticket, self._booked = os.urandom(8).hex(), Spent()
        while not self._reserve():
            scope.sleep(_POLL_SECONDS)
        if self._is_shared:
            try:
                self._promise()
            except BaseException:
                self.cancel()
                raise

    def __enter__(self) -> "Booking":
        return self

    def __exit__(self, *_: object) -> None:
        self.settle()

    def _reserve(self) -> bool:
        loop, recent = self._loop, self._loop.store.read(SPENDING).recent
        self._expected = Spent(
            max((call.usd for call in recent), default=FIRST_CALL.usd),
            max((call.tokens for call in recent), default=FIRST_CALL.tokens),
        )
        with ledger().editing(self._day) as day:
            _settle_killed(day)
        with ledger().editing(self._day) as day:
            forget_old_days()
            require_room(caps := self._caps(day))
            if any(cap.used + _held(cap, day, loop) >= cap.limit for cap in caps):
                return False
            expected = (self._expected.usd, self._expected.tokens)
            day.reserved[self._ticket] = Reservation(loop.key, _process(), *expected, not recent)
            self._book(day, Spent.of(Cost()))
        return True

    def _promise(self) -> None:
        """One push covers the calls that an iteration is sure to make."""
        from automaton.store.shared.syncing import Remote

        definition, today = self._definition, shared_day(self._now)
        open_calls = _of(ledger().read(self._day), self._loop)
        with self._loop.store.editing(SPENDING) as spending:
            spent, promised = spending.days[today], spending.promised.get(today, Spent())
            needed = spent.presumed_usd + spent.usd + sum(call.usd for call in open_calls)
            if promised.calls >= spent.calls and promised.usd + promised.presumed_usd >= needed:
                return
            later = max(definition.candidates - len(open_calls), 0) + definition.has_challenger
            calls = len(open_calls) + later
            ahead = Spent(calls=later, tokens=calls * self._expected.tokens)
            ahead = replace(ahead, lost_usd=calls * self._expected.usd)
            spending.promised[today] = spent.plus(ahead)
        try:
            Remote(self._loop).save()
        except BaseException:
            with self._loop.store.editing(SPENDING) as spending:
                spending.promised[today] = promised
            raise

    def update(self, cost: Cost) -> None:
        """Book what the call has cost so far, in place of what was booked for it."""
        if (spent := Spent.of(cost)) != self._booked:
            with ledger().editing(self._day) as day:
                self._book(day, spent)
                if own := day.reserved.get(self._ticket):
                    day.reserved[self._ticket] = replace(
                        own,
                        usd=max(self._expected.usd - spent.usd, 0),
                        tokens=max(self._expected.tokens - spent.tokens, 0),
                        is_untold=False,
                    )

    def settle(self) -> None:
        """The call is over, and costs what is booked."""
        with ledger().editing(self._day) as day, self._loop.store.editing(SPENDING) as spending:
            day.reserved.pop(self._ticket, None)
            if self._booked.calls:
                spending.recent = [*spending.recent[1 - _RECENT_CALLS :], self._booked]
            today = shared_day(self._now)
            promised = spending.promised.get(today)
            if (
                promised
                and promised.calls <= spending.days[today].calls
                and not _of(day, self._loop)
            ):
                # Else a kill after the next push would count these calls twice.
                del spending.promised[today]

    def cancel(self) -> None:
        """Take back a call whose program never ran."""
        with ledger().editing(self._day) as day:
            self._book(day, Spent())
            day.reserved.pop(self._ticket, None)

    def _book(self, day: Day, spent: Spent) -> None:
        more, self._booked = spent.plus(self._booked, -1), spent
        day.loops[self._loop.key] = day.of(self._loop).plus(more)
        if self._is_shared:
            with self._loop.store.editing(SPENDING) as spending:
                today = shared_day(self._now)
                days = spending.days | {today: spending.days.get(today, Spent()).plus(more)}
                spending.days = dict(sorted(days.items())[-_SHARED_DAYS:])

    def overrun(self) -> Cap | None:
        """The cap on money or tokens that this call, with all others, has gone beyond."""
        return next((cap for cap in self._running_caps() if cap.used > cap.limit), None)

    def usd_left(self) -> float | None:
        caps = [cap for cap in self._running_caps() if cap.key == "usd_per_day"]
        return min((cap.limit - cap.used for cap in caps), default=None)

    def _running_caps(self) -> list[Cap]:
        # A call is not ended on a guess at its own cost: its tokens count, at no presumed price.
        caps = self._caps(ledger().read(self._day), self._booked.unpriced_tokens)
        return [cap for cap in caps if cap.key != "calls_per_day"]

    def _caps(self, day: Day, unpriced: int = 0) -> list[Cap]:
        loop, apart = self._loop, Spent(tokens=unpriced, unpriced_tokens=unpriced)
        own = spent_today(loop, self._now) if self._is_shared else day.of(loop)
        day = Day(day.loops | {loop.key: day.of(loop).plus(apart, -1)})
        return caps_of(loop, self._definition, self._machine, own.plus(apart, -1), day, unpriced)


def _of(day: Day, loop: Loop) -> list[Reservation]:
    return [call for call in day.reserved.values() if call.loop == loop.key]


def _held(cap: Cap, day: Day, loop: Loop) -> float:
    """How much of the cap the calls under way may still use."""
    if cap.key == "calls_per_day":
        return 0
    calls = [*day.reserved.values()] if cap.owner == MACHINE else _of(day, loop)
    if any(call.is_guess and call.loop != loop.key for call in calls):
        # Under the machine's cap a loop's first call runs alone, as it could cost anything.
        return math.inf
    return sum(call.usd if cap.key == "usd_per_day" else call.tokens for call in calls)


def _process(pid: int | None = None) -> tuple[int, float]:
    """The id and the starting time, which is 0 for a process that has ended."""
    import psutil

    try:
        process = psutil.Process(pid)
        return process.pid, 0 if process.status() == psutil.STATUS_ZOMBIE else process.create_time()
    except psutil.Error:
        return pid or 0, 0


def _settle_killed(day: Day) -> None:
    """One that told its usage stays booked at that. One that did not costs what such calls do."""
    for ticket, call in [*day.reserved.items()]:
        if abs(_process(call.process[0])[1] - call.process[1]) > 3:
            del day.reserved[ticket]
            if call.is_untold and not call.is_guess:
                lost = Spent(lost_usd=call.usd)
                day.loops[call.loop] = day.loops.get(call.loop, Spent()).plus(lost)
