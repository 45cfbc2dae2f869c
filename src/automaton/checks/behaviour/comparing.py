"""Where two answers to one program differ. Pure."""

import math
from typing import NamedTuple

from automaton.languages.replaying.protocol import Answer

_FLOAT, _ACCIDENT, _MORE = "\x01", "!", "..."
_UNFINISHED = "does not finish, or ends the process"


class Gap(NamedTuple):
    """`line` and `expression` are those of a `Look`. A `line` of -1 is the whole program."""

    line: int
    expression: str
    before: str
    after: str


def counts(before: Answer) -> bool:
    """Whether the baseline accepts all of a program, or refuses it on purpose."""
    accidents = (not look.expression and look.text[:1] == _ACCIDENT for look in before.looks)
    return not (before.unfinished or any(accidents))


def first_gap(before: Answer, after: Answer, tolerance: float) -> Gap | None:
    """What the baseline does from its first accident on is nothing that a caller relies on."""
    if before.unfinished or (before.looks == after.looks and before.aliases == after.aliases):
        return None
    theirs = {look[:2]: look.text for look in after.looks}
    is_whole = all(look.expression != _MORE for look in (*before.looks, *after.looks))
    for line, expression, text in before.looks:
        if text[:1] == _ACCIDENT:
            if expression and not expression.startswith("list("):
                continue
            return None
        other = theirs.get((line, expression))
        if after.unfinished and other is None:
            break
        if (other is not None or is_whole) and not _same(text, other, tolerance):
            return Gap(line, expression, text, "is not there" if other is None else other)
    if after.unfinished:
        return Gap(-1, "", "finishes", _UNFINISHED)
    for alias in sorted({*before.aliases} ^ {*after.aliases}) if is_whole else ():
        return Gap(-1, alias, str(alias in before.aliases), str(alias in after.aliases))
    return None


def seen(answer: Answer, gap: Gap) -> str | None:
    """What another run shows at the place of `gap`."""
    if gap.line >= 0:
        return next((look.text for look in answer.looks if look[:2] == gap[:2]), None)
    if gap.expression:
        return str(gap.expression in answer.aliases)
    return _UNFINISHED if answer.unfinished else "finishes"


def _same(text: str, other: str | None, tolerance: float) -> bool:
    if other is None or (other := other.removeprefix(_ACCIDENT)) == text or not tolerance:
        return other == text
    mine, theirs = text.split(_FLOAT), other.split(_FLOAT)
    try:
        return mine[::2] == theirs[::2] and all(
            one == two or math.isclose(float(one), float(two), rel_tol=tolerance)
            for one, two in zip(mine[1::2], theirs[1::2], strict=True)
        )
    except ValueError:
        return False


def in_words(text: str) -> str:
    return text.removeprefix(_ACCIDENT).replace(_FLOAT, "").strip() or "nothing"
