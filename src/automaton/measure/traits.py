"""What has been found out about how a loop's commands have to be measured."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from automaton.loops.definition import Metric
from automaton.store.database import Document
from automaton.workspaces.context import Context


class Traits(Struct):
    circumstances: str = ""
    needs_gates: bool | None = None
    """Whether the measuring commands use what the gates build."""
    is_time: bool | None = None
    """Whether the metric's number, which has no unit, is a time."""
    holdout_has_number: bool = False
    units: dict[str, str] = {}
    """The unit in which each command first spoke. Its later numbers are converted to that."""


_TRAITS = Document("local/traits", Traits)


def load_traits(context: Context) -> Traits:
    """A new definition keeps the units, so that a target and the history keep their meaning."""
    circumstances = context.circumstances
    known = context.loop.store.read(_TRAITS)
    if known.circumstances == circumstances:
        return known
    wanted = {
        unit_key(metric) for metric in (context.definition.metric, *context.definition.guards)
    }
    return Traits(circumstances, units={k: v for k, v in known.units.items() if k in wanted})


@contextmanager
def editing_traits(context: Context) -> Iterator[Traits]:
    traits = load_traits(context)
    yield traits
    context.loop.store.write(_TRAITS, traits)


def unit_key(metric: Metric) -> str:
    return repr((metric.command, metric.read, metric.pattern, metric.file, metric.benchmark))


def unit_of(context: Context, metric: Metric) -> str | None:
    if metric.read != "output":
        return {"cpu": "s", "wall": "s", "instructions": "instructions"}.get(metric.read)
    return load_traits(context).units.get(unit_key(metric)) or None
