"""Code may not be moved to where a metric that counts does not look.

No list says where that is, since each tool has settings and defaults of its own. The metric is
asked: the code is added once more to its new place, and once more to its old one.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.errors import CommandFailed
from automaton.languages import is_source, is_test
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.measuring_lock import making_noise
from automaton.measure.metric import measure
from automaton.system.git.repo import Change, Repo
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import CANDIDATE_SLOT

_COUNTING_METER = re.compile(r"automaton\.judge\.meters (size|complexity)\b")
_FEWEST_WORDS = 4
_PROSE = (".md", ".rst", ".txt")


class _Move(NamedTuple):
    source: str
    target: str


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    metric = context.definition.metric
    counts = metric.read == "count" or _COUNTING_METER.search(metric.command or "")
    value = found.comparison.after if found.comparison else None
    if value is None or not (counts and metric.is_exact and found.needs_gain(brief.purpose)):
        return found.passes()
    for move in _moves(context.repo, brief.baseline.commit, found.commit):
        if _is_unseen(context, found.commit, move, value):
            return found.rejects(
                "guard",
                f"It moves code from {move.source} to {move.target}, where the metric does not "
                "count it.",
            )
    return found.passes()


def _moves(repo: Repo, before: str, after: str) -> Iterator[_Move]:
    """Each file that gains what a source file loses, or that such a file begins to name.

    Prose may quote old code, and a test may keep it to compare with while its file lives on.
    """
    paths = [change.path for change in repo.changes(before, after)]
    if len(paths) < 2:
        return
    old, new = ({path: _words(repo, commit, path) for path in paths} for commit in (before, after))
    gained = {path: new[path] - old[path] for path in paths}
    lost = {path: words for path in filter(is_source, paths) if (words := old[path] - new[path])}
    stems = {_names(path)[0] for path in repo.files(after) if is_source(path)}
    for target in (path for path in paths if gained[path] and lost.keys() - {path}):
        shared = {path: (lost[path] & gained[target]).total() for path in lost if path != target}
        source = max(shared, key=shared.__getitem__)
        least = max(_FEWEST_WORDS, min(lost[source].total(), gained[target].total()) / 2)
        names = set(_names(target)) - (stems if is_test(target) else set())
        is_named = any(name in gained[path] for path in filter(is_source, paths) for name in names)
        may_quote = target.endswith(_PROSE) or (is_test(target) and new[source])
        if is_named or (shared[source] >= least and not may_quote):
            yield _Move(source, target)


def _words(repo: Repo, commit: str, path: str) -> Counter[str]:
    from automaton.languages.tokens import code_tokens

    text = (repo.read(commit, path) or b"").decode(errors="replace")
    return Counter(re.findall(r"\w+", " ".join(word for _, word in code_tokens(path, text))))


def _names(path: str) -> list[str]:
    """The words by which code would load the file: its own, and its folder's."""
    file = PurePosixPath(path)
    return [
        re.sub(r"\W+", " ", name).strip().partition(" ")[0]
        for name in (file.name, file.parent.name)
    ]


def _is_unseen(context: Context, commit: str, move: _Move, value: float) -> bool:
    metric, repo = context.definition.metric, context.repo
    code = repo.read(commit, move.target) or b""
    apart = context.logging_to(context.log.folder / "sight", lambda _: None)

    def loss_with_code_in(path: str) -> float:
        content = b"\n".join([repo.read(commit, path) or b"", code])
        blob = repo.git("hash-object", "-w", "--stdin", stdin=content).out.strip()
        variant = repo.variant(commit, add=[Change(path, "M", "100644", blob)])
        with making_noise(context):
            shell = fresh(apart, CANDIDATE_SLOT, variant)
            return (value - measure(apart, shell, metric)) * metric.sign

    try:
        there = loss_with_code_in(move.target)
    except CommandFailed:
        return False
    # Only Python can be said twice over without an error that would spoil the count.
    if there and not move.source.endswith(".py"):
        return False
    try:
        return loss_with_code_in(move.source) > there
    except CommandFailed:
        return not there
