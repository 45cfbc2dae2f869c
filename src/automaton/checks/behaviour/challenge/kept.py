"""The challenger's programs that have shown a difference run on every later candidate, for free."""

from msgspec import Struct
from msgspec.structs import replace

from automaton.checks.behaviour.challenge.trial import Trial
from automaton.checks.behaviour.replay import applies, can_generate
from automaton.checks.check import Brief, Evidence, Ruling
from automaton.store.database import Document
from automaton.system.text import fingerprint
from automaton.workspaces.context import Context

MOST_KEPT = 10


class _Kept(Struct):
    programs: list[str] = []
    """The one that last showed a difference is first."""


KEPT = Document("record/challenges", _Kept)


def is_wanted(context: Context, brief: Brief) -> bool:
    return applies(context, brief) and context.definition.has_challenger


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if not (is_wanted(context, brief) and can_generate(context)):
        return found.passes()
    programs = context.loop.store.read(KEPT).programs
    if not (new := [each for each in programs if fingerprint(each) not in found.survived]):
        return found.passes()
    found = replace(found, gated=None)
    context = context.logging_to(context.log.folder / "challenge")
    if difference := Trial(context, brief.baseline.commit, found.commit).run(new).difference:
        keep(context, difference.program)
        return found.rejects("behaviour", difference.describe())
    return found.passes(survived=list(map(fingerprint, programs)))


def keep(context: Context, program: str) -> None:
    with context.loop.store.editing(KEPT) as kept:
        kept.programs = list(dict.fromkeys([program, *kept.programs]))[:MOST_KEPT]
