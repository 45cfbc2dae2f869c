"""First against last. Accepted measurements overstate their gains, so they are never added up."""

from bisect import bisect_left

from msgspec import Struct

from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.records import Comparison, Iteration
from automaton.loops.trust import digest
from automaton.system.repo import Repo

_KEPT = 50


class Total(Struct, kw_only=True):
    first: str
    last: str
    since_iteration: int | None = None
    """Set if earlier landings are left out, because a person's commits came after them."""
    metric: Comparison | None = None
    """None if it has not been measured."""
    problem: str | None = None


class _Measured(store.Stored):
    totals: dict[str, Comparison] = {}


def total_of(
    loop: Loop, definition: Definition, repo: Repo, entries: list[Iteration]
) -> Total | None:
    """The two commits to compare, with their comparison if that is known. None if none landed."""
    landings = [e for e in entries if e.outcome in ("landed", "rolled-back") and e.baseline]
    standing = [entry for entry in landings if entry.outcome == "landed"]
    if not standing or not definition.metric.command:
        return None
    reverted = len(standing) < len(landings)
    last = (reverted and _latest_own(loop, repo)) or standing[-1].commit or ""

    def is_all_ours(entry: Iteration) -> bool:
        others = ("--no-merges", "--invert-grep", "-F", f"--grep=Automaton-Loop: {loop.name}")
        span = f"{entry.baseline}..{last}"
        found = repo.git("rev-list", "-1", *others, span, "--", check=False)
        return found.ok and not found.stdout

    start = bisect_left(landings, True, key=is_all_ours)
    if start == len(landings):
        problem = "other commits came in between"
        return Total(first=landings[0].baseline or "", last=last, problem=problem)
    total = Total(first=landings[start].baseline or "", last=last)
    total.since_iteration = landings[start].iteration if start else None
    total.metric = _known(loop).get(_key(total, digest(loop, definition)))
    if not total.metric and definition.metric.is_exact and not reverted:
        total.metric = _from_records(definition, landings[start], landings[-1])
    return total


def _latest_own(loop: Loop, repo: Repo) -> str:
    own = ("-1", "-F", f"--grep=Automaton-Loop: {loop.name}", f"refs/heads/{loop.branch}", "--")
    return repo.git("rev-list", *own, check=False).out.strip()


def _from_records(definition: Definition, first: Iteration, last: Iteration) -> Comparison | None:
    """An exact metric has been measured on both commits already."""
    if not (first.metric and last.metric) or first.definition != last.definition:
        return None
    before, after = first.metric.before, last.metric.after
    if after is None or first.metric.interval or first.metric.unit != last.metric.unit:
        return None
    gain = (after - before) * definition.metric.sign / abs(before) if before else None
    return Comparison(before, after, gain, unit=last.metric.unit)


def remember_total(context: Context, total: Total, metric: Comparison) -> None:
    """Keep a fresh measurement for later reports. The caller holds the tick's lock."""
    kept = [*_known(context.loop).items(), (_key(total, context.digest), metric)][-_KEPT:]
    store.write(context.loop.private / "totals.json", _Measured(totals=dict(kept)))


def _known(loop: Loop) -> dict[str, Comparison]:
    return (store.read_cache(loop.private / "totals.json", _Measured) or _Measured()).totals


def _key(total: Total, definition: str) -> str:
    return f"{total.first} {total.last} {definition}"
