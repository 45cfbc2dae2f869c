"""What the agents have spent, by local day.

The ledger is in the machine's store, since its caps cover all loops and outlive a deleted one.
"""

from datetime import date

from msgspec import Struct, structs

from automaton import paths
from automaton.store.database import Document, Store, machine_store
from automaton.store.loop import Loop
from automaton.store.records import Cost

_KEPT_DAYS = 400


class Spent(Struct, frozen=True):
    """`usd` and `tokens` are what is known. With `unknown_calls`, the true sum is higher."""

    usd: float = 0
    tokens: int = 0
    calls: int = 0
    unknown_calls: int = 0
    unpriced_tokens: int = 0
    """The part of `tokens` that `usd` does not cover."""

    @classmethod
    def of(cls, cost: Cost) -> "Spent":
        tokens, unknown = cost.tokens or 0, cost.usd is None
        return cls(cost.usd or 0, tokens, 1, int(unknown), tokens if unknown else 0)

    def plus(self, other: "Spent", sign: int = 1) -> "Spent":
        pairs = zip(structs.astuple(self), structs.astuple(other), strict=True)
        return Spent(*(round(mine + sign * theirs, 9) for mine, theirs in pairs))

    @property
    def presumed_usd(self) -> float:
        """What the unpriced tokens, such as a killed call's, come to at the day's own rate."""
        priced = self.tokens - self.unpriced_tokens
        return self.usd * self.unpriced_tokens / priced if priced > 0 else 0


class Day(Struct):
    loops: dict[str, Spent] = {}

    def of(self, loop: Loop) -> Spent:
        return self.loops.get(loop.key, Spent())


def day_of(moment: float | str) -> Document[Day]:
    name = moment if isinstance(moment, str) else date.fromtimestamp(moment)
    return Document(f"record/money/{name}", Day)


def ledger() -> Store:
    store = machine_store()
    if (paths.state_dir() / "spent").exists() and not store.query(
        "SELECT 1 FROM documents LIMIT 1"
    ):
        from automaton.store.upgrade import bring_money

        bring_money(store)
    return store


def spent_today(loop: Loop, now: float) -> Spent:
    return ledger().read(day_of(now)).of(loop)


def forget_old_days() -> None:
    days = "SELECT name FROM documents WHERE name LIKE 'record/money/%' ORDER BY name DESC"
    ledger().query(f"DELETE FROM documents WHERE name IN ({days} LIMIT -1 OFFSET ?)", _KEPT_DAYS)
