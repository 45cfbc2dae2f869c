"""The random seeds that a file sets, in any language or format that has a lexer. Pure."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pygments.token import String

from automaton.languages.naming import is_seed
from automaton.languages.tokens import code_tokens

_SEEDED = """
    Random RandomState SeedSequence PCG64 MT19937 SplittableRandom NewSource srand srand48 srandom
    mt19937 mt19937_64 seed_everything seed_all manual_seed_all seed_from_u64 seedrandom mulberry32
""".split()
_SETTING = ("=", ":", ":=", "<-", "=>", "(", "{")
_QUOTES = "'\"`"
Value = tuple[str, ...]
"""The literals that a seed is made of."""


class Seeds(NamedTuple):
    values: Counter[Value]
    rest: list[str]
    """The code on the lines that set no seed."""


def seeds_in(name: str, text: str) -> Seeds:
    words = list(_words(name, text))
    constants = {
        word: value
        for word, sign, value, end in zip(words, words[1:], words[2:], words[3:], strict=False)
        if sign == "=" and value.isdecimal() and end in ("\n", ";")
    }
    values: Counter[Value] = Counter()
    places = set()
    for index, word in enumerate(words):
        if word in _SEEDED or (is_seed(word) and " " not in word):
            expression = [constants.get(each, each) for each in _expression(words, index)]
            texts = expression if len(expression) == 1 and expression[0][0] in _QUOTES else []
            if value := tuple(each for each in expression if each[0].isdecimal()) or tuple(texts):
                values[value] += 1
                places.add(index)
    lines = (list(line) for _, line in groupby(range(len(words)), key=lambda i: words[i] == "\n"))
    rest = [words[i] for line in lines if places.isdisjoint(line) for i in line if words[i] != "\n"]
    return Seeds(values, rest)


def _words(name: str, text: str) -> Iterator[str]:
    """A string is one word, and so is the end of a line."""
    for is_string, run in groupby(code_tokens(name, text), key=lambda token: token[0] in String):
        pieces = [word for _, word in run]
        for word in ["".join(pieces)] if is_string else pieces:
            if word.strip(" \t\r\n()[]{},:;"):
                yield word.strip()
            else:
                yield from (mark for mark in word if mark not in " \t\r")


def _expression(words: list[str], index: int) -> Iterator[str]:
    """What is assigned or passed to the word at `index`."""
    sign = "".join(words[index + 1 : index + 2])
    # As in `add_argument("--seed", default=1)` and `get("seed", 1)`.
    is_key = words[index][0] in _QUOTES and sign == "," and words[index - 1] == "("
    if sign not in _SETTING and not is_key:
        return
    depth = 0
    for place in range(index + 2, len(words)):
        word = words[place]
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        is_listed = word == "\n" and words[place + 1 : place + 2] == ["-"]
        ends = word in ("\n", ";", ",") and not (depth or is_key or is_listed or sign in "({")
        if depth < 0 or ends:
            return
        yield word
