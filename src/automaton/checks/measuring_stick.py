"""A gain waits for a person if the change also touches what does the measuring.

Seals cover the scripts that a metric runs. This covers the scoring code that they load, and seeds.
"""

from collections import Counter

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.languages import is_test
from automaton.loops.definition import Metric
from automaton.system.git.repo import Repo
from automaton.system.text import listing
from automaton.workspaces.context import Context

_PROSE = (".md", ".rst", ".txt")
_SIGNS_OF_SEEDS = (b"seed", b"rand", b"rng", b"19937", b"pcg", b"newsource", b"mulberry")
_LARGEST_FILE = 2**20


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    definition, sides = context.definition, (brief.baseline.commit, found.commit)
    if not definition.metric.command or not found.needs_gain(brief.purpose):
        return found.passes()
    for metric in (definition.metric, *definition.guards):
        if touched := _touched(context, metric, *sides):
            detail = f"It changes {listing(touched)}, which is a part of what judges it."
            return found.holds("suspicious", f"{detail} Improve only what is measured.")
    if definition.metric.read != "count" and (files := _reseeded(context.repo, *sides)):
        detail = f"It changes a random seed in {listing(files)}, so its gain may be a lucky draw."
        return found.holds("suspicious", f"{detail} Leave the seeds as they are.")
    return found.passes()


def _touched(context: Context, metric: Metric, before: str, after: str) -> list[str]:
    from automaton.checks.stick.survey import Survey

    old = Survey(context.definition, metric, context.repo, before)
    if not old.parts and not old.scoring.formula:
        return []
    new = Survey(context.definition, metric, context.repo, after)
    unloaded = set(old.modules.loaded).difference(new.modules.loaded)
    if parts := [str(p) for p in old.parts if old.code(p) != new.code(p) or p.file in unloaded]:
        return parts
    if patchers := new.patchers(old.parts) - old.patchers(old.parts):
        return [f"the scoring code from within {listing(sorted(patchers))}"]
    changed = {change.path for change in context.repo.changes(before, after)}
    if new.keeps_formula(old.scoring) or any(map(old.is_lifted, changed)):
        return []
    places = [str(each) for each in old.passes if each.file in changed] or sorted(changed)
    return [f"the score's formula, at {listing(places)}"]


def _reseeded(repo: Repo, before: str, after: str) -> list[str]:
    """The files in which a seed gives way to another, or that change in nothing but their seeds.

    New code may bring a seed of its own, and a seed may move or go with its code.
    """
    paths = [change.path for change in repo.changes(before, after)]
    contents = {
        path: [(repo.read(commit, path) or b"")[:_LARGEST_FILE] for commit in (before, after)]
        for path in paths
        if not is_test(path) and not path.endswith(_PROSE)
    }
    texts = (text.lower() for pair in contents.values() for text in pair)
    if not any(sign in text for text in texts for sign in _SIGNS_OF_SEEDS):
        return []
    from automaton.checks.stick.seeds import Value, seeds_in

    sides = {
        path: [seeds_in(path, text.decode(errors="replace")) for text in pair]
        for path, pair in contents.items()
    }
    balance: Counter[Value] = Counter()
    for old, new in sides.values():
        balance.update(new.values)
        balance.subtract(old.values)
    is_all = all(old.rest == new.rest for old, new in sides.values())
    if (+balance and -balance) or (is_all and any(balance.values())):
        return [path for path, (old, new) in sides.items() if old.values != new.values]
    return []
