"""What a name says of the thing that bears it, in any language. Pure."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SEED = re.compile(
    r"(.* )?(\w*seed|seeds|(random|p?rng) (state|key)|p?rng)( (value|val|list|base|offset))?"
    r"|seed (for|of|train|test|data|split|init|model)\b.*"
)
_AMOUNT = frozenset(("n", "num", "number", "max", "min", "per"))


def words_of(name: str) -> list[str]:
    """`valLoss2`, `VAL_LOSS` and `--val-loss` have the same."""
    return [word.lower() for word in _WORD.findall(name)]


def is_seed(name: str) -> bool:
    """`n_seeds` and `seed_size` are amounts, and choose no draw."""
    words = words_of(name)
    return bool(_SEED.fullmatch(" ".join(words))) and not _AMOUNT.intersection(words)
