"""First against last. Accepted measurements overstate their gains, so they are never added up."""

from bisect import bisect_left

from msgspec import Struct

from automaton.loops.definition import Definition
from automaton.loops.trust import digest
from automaton.queue.entries import made_by
from automaton.store.database import Cache
from automaton.store.loop import Loop
from automaton.store.records import Comparison, Iteration
from automaton.system.git.private import PrivateRepo


class Total(Struct, kw_only=True):
    first: str
    last: str
    since_iteration: int | None = None
    """Set if earlier landings are left out, because a person's commits came after them."""
    metric: Comparison | None = None
    """None if it has not been measured."""
    problem: str | None = None


_TOTALS = Cache("totals", Comparison, kept=50)


def total_of(
    loop: Loop, definition: Definition, repo: PrivateRepo, entries: list[Iteration]
) -> Total | None:
    """The two commits to compare, with their comparison if that is known. None if none landed."""
    landings = [e for e in entries if e.outcome in ("landed", "rolled-back") and e.baseline]
    standing = [entry for entry in landings if entry.outcome == "landed"]
    if not standing or not definition.metric.command:
        return None
    reverted = len(standing) < len(landings)
    last = (reverted and _latest_own(loop, repo)) or standing[-1].commit or ""

    def is_all_ours(entry: Iteration) -> bool:
        others = ("--no-merges", "--invert-grep", *made_by(loop))
        span = f"{entry.baseline}..{last}"
        found = repo.git("rev-list", "-1", *others, span, "--", check=False)
        return found.ok and not found.stdout

    start = bisect_left(landings, True, key=is_all_ours)
    if start == len(landings):
        problem = "other commits came in between"
        return Total(first=landings[0].baseline or "", last=last, problem=problem)
    total = Total(first=landings[start].baseline or "", last=last)
    total.since_iteration = landings[start].iteration if start else None
    total.metric = loop.store.cached(_TOTALS, total.first, total.last, digest(loop, definition))
    if not total.metric and definition.metric.is_exact and not reverted:
        total.metric = _from_records(definition, landings[start], landings[-1])
    return total


def _latest_own(loop: Loop, repo: PrivateRepo) -> str:
    own = ("-1", *made_by(loop), f"refs/heads/{loop.branch}", "--")
    return repo.project.git("rev-list", *own, check=False).out.strip()


def _from_records(definition: Definition, first: Iteration, last: Iteration) -> Comparison | None:
    """An exact metric has been measured on both commits already, unless they were replayed."""
    if not (first.metric and last.metric) or first.definition != last.definition:
        return None
    if first.measured_on or last.measured_on:
        return None
    before, after = first.metric.before, last.metric.after
    if after is None or first.metric.interval or first.metric.unit != last.metric.unit:
        return None
    gain = (after - before) * definition.metric.sign / abs(before) if before else None
    return Comparison(before, after, gain, unit=last.metric.unit)


def remember_total(loop: Loop, digest: str, total: Total, metric: Comparison) -> None:
    loop.store.cache(_TOTALS, metric, total.first, total.last, digest)
