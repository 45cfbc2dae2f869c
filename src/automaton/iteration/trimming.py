"""A free agent cannot repair its change. What is objected to is left out, and the rest may land."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from automaton.checks import gates
from automaton.checks.check import Brief, Check, Evidence, Ruling
from automaton.checks.judge import judge
from automaton.checks.standards import findings
from automaton.languages import is_source
from automaton.system.git.repo import Change, Repo
from automaton.system.text import counted, listing
from automaton.workspaces.context import Context

_REASONS = ("gate", "behaviour", "unproven")
_GATES = (findings.check, gates.check)
_MOST_ROUNDS, _MOST_GATE_RUNS = 6, 10


class Hunk(NamedTuple):
    """The baseline's lines from `start` up to `end`, counted from 0, become `lines`."""

    change: Change
    start: int
    end: int
    lines: list[bytes]

    def touches(self, path: str, first: int, last: int) -> bool:
        return path == self.change.path and self.start < last and first <= self.end + 1


def trimmed(
    context: Context, brief: Brief, ruling: Ruling, checks: Sequence[Check]
) -> tuple[Ruling, str] | None:
    """The ruling on what is left, and a sentence on what is not. None if nothing can be saved."""
    repo, baseline, found = context.repo, brief.baseline.commit, ruling.evidence
    changes = repo.changes(baseline, found.commit)
    if ruling.reason not in _REASONS or not all(
        c.status == "M" and is_source(c.path) for c in changes
    ):
        return None
    kept = everything = [hunk for c in changes for hunk in _hunks(repo, baseline, found.commit, c)]

    def judged(hunks: list[Hunk], by: Sequence[Check]) -> Ruling:
        return judge(context, brief, Evidence(_commit(repo, baseline, hunks), found.message), by)

    for _ in range(_MOST_ROUNDS):
        if ruling.reason == "gate":
            rest = _passing(kept, lambda hunks: judged(hunks, _GATES).decision != "reject")
        else:
            rest = [
                h for h in kept if not any(h.touches(*part) for part in ruling.evidence.suspects)
            ]
        if not rest or rest == kept:
            return None
        context.log.say(f"Leaving out {counted(len(kept) - len(rest), 'place')}")
        kept, ruling = rest, judged(rest, checks)
        if ruling.reason not in _REASONS:
            break
    if ruling.decision == "reject" or ruling.reason in _REASONS:
        return None
    gone = [f"{hunk.change.path}:{hunk.start + 1}" for hunk in everything if hunk not in kept]
    return ruling, (
        f"Changes {counted(len(kept), 'place')}. It leaves out {listing(gone)}, where the fix "
        "fails a test, changes behaviour or is run by nothing."
    )


def _hunks(repo: Repo, baseline: str, commit: str, change: Change) -> list[Hunk]:
    """One fix can span blank lines, and half of it may make no sense."""
    old, new = (
        (repo.read(side, change.path) or b"").splitlines(True) for side in (baseline, commit)
    )
    hunks: list[Hunk] = []
    for kind, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        if kind == "equal":
            continue
        if hunks and not b"".join(between := old[hunks[-1].end : start]).strip():
            lines = [*hunks[-1].lines, *between, *new[first:last]]
            hunks[-1] = hunks[-1]._replace(end=end, lines=lines)
        else:
            hunks.append(Hunk(change, start, end, new[first:last]))
    return hunks


def _commit(repo: Repo, baseline: str, hunks: list[Hunk]) -> str:
    changes = []
    for change, own in groupby(hunks, key=lambda hunk: hunk.change):
        lines = (repo.read(baseline, change.path) or b"").splitlines(True)
        for hunk in reversed(list(own)):
            lines[hunk.start : hunk.end] = hunk.lines
        blob = repo.git("hash-object", "-w", "--stdin", stdin=b"".join(lines)).out.strip()
        changes.append(Change(change.path, "M", change.mode, blob))
    return repo.variant(baseline, add=changes)


def _passing(hunks: list[Hunk], passes: Callable[[list[Hunk]], bool]) -> list[Hunk]:
    """By halves. Together they are known to fail, and what there is no time to try is left out."""
    good: list[Hunk] = []
    waiting = _halves(hunks)
    for _ in range(_MOST_GATE_RUNS):
        if not waiting:
            break
        group = waiting.pop(0)
        if passes(more := [hunk for hunk in hunks if hunk in good or hunk in group]):
            good = more
        else:
            waiting += _halves(group)
    return good


def _halves(hunks: list[Hunk]) -> list[list[Hunk]]:
    middle = len(hunks) // 2
    return [hunks[:middle], hunks[middle:]] if middle else []
