"""The caps on what agents spend in a day."""

from msgspec import Struct

from automaton.loops.config import MachineLimits, config_file, load_config
from automaton.loops.definition import Definition, Limits
from automaton.store.loop import Loop
from automaton.store.money import Day, Spent, day_of, ledger, spent_today
from automaton.store.records import Skip

MACHINE = "This machine"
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
    day = ledger().read(day_of(now))
    require_room(caps_of(loop, definition, load_config().limits, spent_today(loop, now), day))


def require_room(caps: list[Cap]) -> None:
    for cap in caps:
        if cap.used >= cap.limit:
            raise cap.refusal()


def caps_of(
    loop: Loop,
    definition: Definition,
    machine: MachineLimits,
    own: Spent,
    day: Day,
    more_tokens: int = 0,
) -> list[Cap]:
    def change(key: str) -> str:
        return f"To go on now: {loop.command('configure-loop', '--set', f'limits.{key}=N')}."

    limits = definition.limits
    caps = [
        Cap(key, limit, used, "The loop", change(key))
        for key, limit, used in _uses(limits, [own], more_tokens)
    ]
    if limits.calls_per_day is None and definition.agent.name != "command":
        owner = "With no price known, the loop"
        remedy = f"Set agent.prices to count money instead. {change('calls_per_day')}"
        caps.append(Cap("calls_per_day", UNPRICED_CALLS, own.unknown_calls, owner, remedy))
    return caps + [
        Cap(key, limit, used, MACHINE, f"To go on now, raise that in {config_file()}.")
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
