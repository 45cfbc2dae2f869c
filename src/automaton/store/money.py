"""What the agents have spent, by local day.

The ledger is in the machine's store, since its caps cover all loops and outlive a deleted one.
"""

from datetime import UTC, date, datetime

from msgspec import Struct, structs

from automaton import paths
from automaton.store.database import Document, Store, machine_store
from automaton.store.loop import Loop
from automaton.store.records import Cost
from automaton.store.shared.sharing import is_shared

_KEPT_DAYS = 400


class Spent(Struct, frozen=True):
    """`usd` and `tokens` are what is known. With `unknown_calls`, the true sum is higher."""

    usd: float = 0
    tokens: int = 0
    calls: int = 0
    unknown_calls: int = 0
    unpriced_tokens: int = 0
    """The part of `tokens` that `usd` does not cover."""
    lost_usd: float = 0
    """What was reserved for calls that were killed before they told their cost."""

    @classmethod
    def of(cls, cost: Cost) -> "Spent":
        tokens, unknown = cost.tokens or 0, cost.usd is None
        return cls(cost.usd or 0, tokens, 1, int(unknown), tokens if unknown else 0)

    def plus(self, other: "Spent", sign: int = 1) -> "Spent":
        pairs = zip(structs.astuple(self), structs.astuple(other), strict=True)
        return Spent(*(round(mine + sign * theirs, 9) for mine, theirs in pairs))

    def at_least(self, other: "Spent") -> "Spent":
        return Spent(*map(max, structs.astuple(self), structs.astuple(other)))

    @property
    def presumed_usd(self) -> float:
        """What the unpriced tokens, such as a killed call's, come to at the day's own rate."""
        priced = self.tokens - self.unpriced_tokens
        return self.lost_usd + (self.usd * self.unpriced_tokens / priced if priced > 0 else 0)


class Reservation(Struct, frozen=True):
    """What a call that is under way is still expected to cost."""

    loop: str
    process: tuple[int, float]
    usd: float
    tokens: int
    is_guess: bool
    """Whether the loop has had no call to go by."""
    is_untold: bool = True
    """Whether the call has reported no usage yet."""


class Day(Struct):
    loops: dict[str, Spent] = {}
    reserved: dict[str, Reservation] = {}

    def of(self, loop: Loop) -> Spent:
        return self.loops.get(loop.key, Spent())


class Spending(Struct):
    """What a loop's own record knows of its money."""

    recent: list[Spent] = []
    """Its latest calls, by which the next one is reserved."""
    days: dict[str, Spent] = {}
    """For a shared loop: what all its runners have spent, by the day in UTC."""
    promised: dict[str, Spent] = {}
    """What those sums become if the runner at work is never heard of again."""

    def honour_promises(self) -> None:
        for day, promised in self.promised.items():
            self.days[day] = self.days.get(day, Spent()).at_least(promised)
        self.promised = {}


SPENDING = Document("record/spending", Spending)


def shared_day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"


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
    if is_shared(loop):
        return loop.store.read(SPENDING).days.get(shared_day(now), Spent())
    return ledger().read(day_of(now)).of(loop)


def forget_old_days() -> None:
    days = "SELECT name FROM documents WHERE name LIKE 'record/money/%' ORDER BY name DESC"
    ledger().query(f"DELETE FROM documents WHERE name IN ({days} LIMIT -1 OFFSET ?)", _KEPT_DAYS)
