"""Offering a self-improvement loop the definition of a newer template, with the user's own kept.

A value is the template's if any version of the template has had it, and else it is the user's.
"""

import json
from collections.abc import Iterator
from contextlib import suppress

from automaton.iteration.own.proposals import propose, value_of, withdraw
from automaton.loops.loop_json import Raw, read_raw
from automaton.loops.own import TEMPLATE
from automaton.loops.templates import find_template, tailor
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.upkeep import UPKEEP, Remedy, Setting
from automaton.system.git.project import Project
from automaton.system.text import fingerprint, listing, one_line

KIND = "template"
_FILE = f"templates/loops/{TEMPLATE}/loop.json"
_MOST_VERSIONS = 50


def _fingerprint() -> str:
    return fingerprint(json.dumps(find_template(TEMPLATE).read(), sort_keys=True))


def note_template(loop: Loop) -> None:
    """The loop has all that it is going to get from this version of the template."""
    with loop.store.editing(UPKEEP) as upkeep:
        upkeep.offered = _fingerprint()


def offer_template(loop: Loop, run: str | None = None) -> Iteration | None:
    """Each version is offered once. The caller holds the tick's lock."""
    upkeep = loop.store.read(UPKEEP)
    if upkeep.offered == _fingerprint():
        return None
    repo = Project.containing(loop.project)
    newest = tailor(find_template(TEMPLATE).read(), repo, repo.ask("rev-parse", "HEAD"))
    settings = list(differences(read_raw(loop.definition_file), newest, _earlier(repo)))
    with loop.store.transaction():
        note_template(loop)
        for old in upkeep.remedies:
            if (old.kind, old.stage) == (KIND, "held"):
                withdraw(loop, old, "There is a newer template still.")
        if not settings:
            return None
        headline = f"Take the newer template's {listing([each.key for each in settings], 10)}."
        lines = [headline, *map(_describe, settings), "Your own settings stay as they are."]
        return propose(loop, Remedy.of(loop, KIND, settings=settings), "\n".join(lines), run)


def differences(own: Raw, newest: Raw, earlier: list[Raw]) -> Iterator[Setting]:
    for key in dict.fromkeys(key for raw in (newest, *earlier) for key in _keys(raw)):
        old, new = value_of(own, key), value_of(newest, key)
        known = [value_of(raw, key) for raw in earlier]
        if isinstance(old, list) and isinstance(new, list) and key == "sealed":
            theirs = {name for names in known if isinstance(names, list) for name in names}
            # The last pattern to match wins, so the user's come last.
            merged = [*new, *(name for name in old if name not in {*theirs, *new})]
            if set(merged) != set(old):
                yield Setting(key, old, merged)
        elif old != new and (old is None or old in known) and not _is_the_users(key):
            yield Setting(key, old, new)


def _is_the_users(key: str) -> bool:
    """A loop that names no agent has the user's command, or their default."""
    return key in ("version", "name") or key.startswith("agent.")


def _keys(raw: Raw) -> Iterator[str]:
    for key, value in raw.items():
        yield from (f"{key}.{inner}" for inner in value) if isinstance(value, dict) else [key]


def _earlier(repo: Project) -> list[Raw]:
    """The versions of the template in the clone's history."""
    found = []
    for commit in repo.ask(
        "rev-list", f"--max-count={_MOST_VERSIONS}", "HEAD", "--", _FILE
    ).split():
        with suppress(ValueError):
            found.append(json.loads(repo.read(commit, _FILE) or b""))
    return found


def _describe(setting: Setting) -> str:
    old, new = setting.old, setting.new
    if not (isinstance(old, list) and isinstance(new, list)):
        return f"{setting.key}: {'not set' if new is None else one_line(json.dumps(new), 2000)}"
    gained, lost = ([str(x) for x in a if x not in b] for a, b in ((new, old), (old, new)))
    parts = (
        f"{verb} {', '.join(some)}" for verb, some in (("gains", gained), ("loses", lost)) if some
    )
    return f"{setting.key} {', and '.join(parts)}"
