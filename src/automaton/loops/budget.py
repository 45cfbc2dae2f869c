"""The caps on what agents spend in a day.

A call is booked before it starts and again as its usage streams in, so a kill hides nothing.
"""

from msgspec import Struct

from automaton.loops.config import MachineLimits, config_file, load_config
from automaton.loops.definition import Definition, Limits
from automaton.store.loop import Loop
from automaton.store.money import Day, Spent, day_of, forget_old_days, ledger
from automaton.store.records import Cost, Skip
from automaton.system.scope import Scope

UNPRICED_CALLS = 24
"""The daily cap on an agent CLI's calls of unknown cost, unless `calls_per_day` is set."""


class Cap(Struct, frozen=True):
    """One daily cap, and how much of it is used."""

    key: str
    limit: float
    used: float
    owner: str
    remedy: str

    def refusal(self, ending: str = "") -> Skip:
        if self.key == "usd_per_day":
            amounts = f"${self.used:,.2f} of its ${self.limit:,.2f}"
        else:
            amounts = f"{self.used:,.0f} of its {self.limit:,.0f} {self.key.partition('_')[0]}"
        return Skip(
            "budget",
            f"{ending}{self.owner} has used {amounts} for today (limits.{self.key}).\n"
            f"It goes on tomorrow. {self.remedy}",
        )


def require_budget(loop: Loop, definition: Definition, now: float) -> None:
    """Raise `Skip` if today has no room for another call."""
    _require(_caps(loop, definition, load_config().limits, ledger().read(day_of(now))))


class Booking:
    """One call in the ledger. Making it raises `Skip` if a cap is reached."""

    def __init__(
        self, loop: Loop, definition: Definition, now: float, scope: Scope | None = None
    ) -> None:
        self._loop, self._definition = loop, definition
        self._machine, self._day = load_config().limits, day_of(now)
        self._booked = Spent.of(Cost())
        with ledger().editing(self._day) as day:
            forget_old_days()
            _require(_caps(loop, definition, self._machine, day))
            day.loops[loop.key] = day.of(loop).plus(self._booked)

    def update(self, cost: Cost) -> None:
        """Book what the call has cost so far, in place of what was booked for it."""
        if (spent := Spent.of(cost)) != self._booked:
            with ledger().editing(self._day) as day:
                day.loops[self._loop.key] = day.of(self._loop).plus(self._booked, -1).plus(spent)
            self._booked = spent

    def settle(self) -> None:
        """The call is over."""

    def cancel(self) -> None:
        """Take back a call whose program never ran."""
        with ledger().editing(self._day) as day:
            day.loops[self._loop.key] = day.of(self._loop).plus(self._booked, -1)

    def overrun(self) -> Cap | None:
        """The cap on money or tokens that this call, with all others, has gone beyond."""
        return next((cap for cap in self._running_caps() if cap.used > cap.limit), None)

    def usd_left(self) -> float | None:
        caps = [cap for cap in self._running_caps() if cap.key == "usd_per_day"]
        return min((cap.limit - cap.used for cap in caps), default=None)

    def _running_caps(self) -> list[Cap]:
        # A call is not ended on a guess at its own cost: its tokens count, at no presumed price.
        day, own = ledger().read(self._day), self._booked.unpriced_tokens
        day.loops[self._loop.key] = day.of(self._loop).plus(Spent(0, own, 0, 0, own), -1)
        caps = _caps(self._loop, self._definition, self._machine, day, own)
        return [cap for cap in caps if cap.key != "calls_per_day"]


def _require(caps: list[Cap]) -> None:
    for cap in caps:
        if cap.used >= cap.limit:
            raise cap.refusal()


def _caps(
    loop: Loop, definition: Definition, machine: MachineLimits, day: Day, more_tokens: int = 0
) -> list[Cap]:
    def change(key: str) -> str:
        return f"To go on now: {loop.command('configure-loop', '--set', f'limits.{key}=N')}."

    own, limits = day.of(loop), definition.limits
    caps = [
        Cap(key, limit, used, "The loop", change(key))
        for key, limit, used in _uses(limits, [own], more_tokens)
    ]
    if limits.calls_per_day is None and definition.agent.name != "command":
        owner = "With no price known, the loop"
        remedy = f"Set agent.prices to count money instead. {change('calls_per_day')}"
        caps.append(Cap("calls_per_day", UNPRICED_CALLS, own.unknown_calls, owner, remedy))
    return caps + [
        Cap(key, limit, used, "This machine", f"To go on now, raise that in {config_file()}.")
        for key, limit, used in _uses(machine, list(day.loops.values()), more_tokens)
    ]


def _uses(
    limits: Limits | MachineLimits, loops: list[Spent], more_tokens: int
) -> list[tuple[str, float, float]]:
    used = {
        "usd_per_day": sum(spent.usd + spent.presumed_usd for spent in loops),
        "tokens_per_day": sum(spent.tokens for spent in loops) + more_tokens,
        "calls_per_day": sum(spent.calls for spent in loops),
    }
    set_limits = ((key, getattr(limits, key)) for key in used)
    return [(key, limit, used[key]) for key, limit in set_limits if limit is not None]
