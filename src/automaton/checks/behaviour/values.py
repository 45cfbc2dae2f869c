"""A value near a given one, of the sort that tests tend to leave out. Pure but for its dice."""

import math
import re
from collections.abc import Callable, Sequence
from random import Random

from automaton.checks.behaviour.trees import (
    NONE,
    NUMBERS,
    ROWS,
    TEXTS,
    amount,
    number,
    with_parts,
)
from automaton.languages.replaying.protocol import Value

_FLOATS = (
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.0,
    1.5,
    2.5,
    0.1,
    1e-9,
    1e16,
    1e300,
    math.nan,
    math.inf,
    -math.inf,
)
_INTEGERS = (0, 0, 1, 1, -1, -1, 2, 3, -2, 10, 11, 12, 100, 111, 256, 1000)
_LARGE = (2**31, 2**53 + 1, 2**64, 10**18, 10**30, 10**400)
_FRACTIONS = (0.5, 0.05, 0.25, 0.4, 0.6, 0.95, 0.999, 0.0005, 0.999999)
_BLANKS = (" ", "  ", "\n", "\t", "\r", "\r\n", "\n\n", "\x0c", "\x00", "\xa0", "\u2028")
_FOREIGN = ("é", "É", "ß", "İ", "e\u0301", "中", "٣", "²", "\U0001f600", "ÿ", "\x7f", "\x80")
_SIGNS = (*"-_.,:;/\\'\"%&=+#@*?|$<>()[]{}", "0", "00", "1", "9", "a", "A", "z", "Z", "e")
_SPELLINGS = ("0{}", "0{}", "{}.5", "{}.5", "{}.0", "+{}", "{}e1", "0x{}", "{}_0")
_TOKEN = re.compile(r"\d+|[^\W\d_]+|\s+|.", re.DOTALL)
_LONGEST = 6000
_BARE = {"spy": Value("spy")}
EMPTY = (
    number(0),
    Value("str"),
    Value("bool", "false"),
    Value("list"),
    Value("dict"),
    number(0.0),
)


class Values:
    """`constants` are those of the changed code, and `known` is what the tests have passed."""

    def __init__(
        self,
        dice: Random,
        constants: Sequence[Value],
        known: Sequence[Value],
        blanks: Sequence[Value],
    ) -> None:
        self.dice, self.blanks = dice, blanks
        self._numbers = [amount(c) for c in constants if c.kind in NUMBERS] or [0, 1]
        texts = [c.text for c in constants if c.kind == "str" and c.text]
        # A pattern or a format is of use in pieces, and a message is of none.
        pieces = [token for text in texts if " " not in text for token in _TOKEN.findall(text)]
        self._words = [*(text for text in texts if len(text) < 30), *pieces[:300]] or ["a"]
        self._texts = texts or [""]
        self._known: dict[str, list[Value]] = {}
        for value in known:
            self._known.setdefault(value.kind, []).append(value)
        self.nearby: Sequence[Value] = ()
        """The other values of the program at hand: equal ones make ties, hits and boundaries."""

    def near(self, value: Value) -> Value:
        kind, dice = value.kind, self.dice
        if dice.random() < 0.2:
            alike = [each for each in self.nearby if each.kind == kind and each != value]
            if pool := (dice.random() < 0.6 and alike) or self._known.get(kind):
                return dice.choice(pool)
        if kind in NUMBERS:
            return self._number(value)
        if kind in TEXTS:
            return self._text(value)
        if kind in (*ROWS, "dict"):
            return self._collection(value)
        if kind == "bool":
            return Value("bool", "false" if value.text == "true" else "true")
        if kind == "times":
            return Value(kind, str(self._length(int(value.text))), value.parts)
        if value.parts and kind in ("call", "new") and len(value.parts) > 1:
            position = dice.randrange(1, len(value.parts))
            return self._at(value, position, self.near(value.parts[position]))
        if kind in ("keyword", "file"):
            return with_parts(value, [self.near(value.parts[0])])
        return self.any() if value in self.blanks else value

    def any(self, kinds: Sequence[str] = ("int", "str", "int", "float", "bool", "list")) -> Value:
        kind = self.dice.choice(kinds)
        pool = [each for each in self.nearby if each.kind == kind] or self._known.get(kind)
        if pool and self.dice.random() < 0.5:
            return self.dice.choice(pool)
        start = {"int": "1", "float": "1.5", "bool": "true", "str": "ab", "bytes": "ab"}
        if kind in start:
            plain = Value(kind, start[kind])
            return self.near(plain) if self._coin() else plain
        count = 2 * self.dice.randrange(3)
        items = [self.any([self.dice.choice(("int", "str"))]) for _ in range(count)]
        return Value(kind, "", tuple(items)) if kind in (*ROWS, "dict") else _BARE.get(kind, NONE)

    def stranger(self, value: Value) -> Value:
        """Of another kind: nothing, something empty, or what is equal without being the same."""
        roll = self.dice.random()
        if value.kind in NUMBERS and roll < 0.6:
            return self._other_number(value)
        if roll > 0.9:
            return self.any()
        return self.dice.choice(self.blanks if roll < 0.75 else EMPTY)

    def _coin(self) -> bool:
        return self.dice.random() < 0.5

    def _other_number(self, value: Value) -> Value:
        old = amount(value)
        if not -1e300 < old < 1e300:
            return value
        if value.kind == "float":
            return number(int(old))
        return number(old + self.dice.choice((0.0, 0.0, *_FRACTIONS[:5])))

    def _number(self, value: Value) -> Value:
        dice, old = self.dice, amount(value)
        old, mark = old if -1e300 < old < 1e300 else 1, dice.choice(self._numbers)
        sizes = [len(each.parts or each.text) for each in self.nearby if each.kind not in NUMBERS]
        step = dice.choice((-1, 0, 1))
        ways: list[Callable[[], float]] = [
            lambda: old + dice.choice((-1, 1)),
            lambda: old + dice.randint(-12, 12),
            lambda: mark + step,
            lambda: mark + step,
            lambda: -old,
            lambda: -mark + step,
            lambda: old + dice.choice((mark, -mark, 100)),
            lambda: mark * dice.choice((2, 3, 10, old, dice.choice(self._numbers))) + step,
            lambda: old * dice.choice((2, 10, 1000)) + step,
            lambda: old // dice.choice((2, 10)),
            lambda: dice.choice(sizes or [0]) * dice.choice((1, 1, -1)) + step,
            lambda: dice.choice(_INTEGERS),
            lambda: dice.choice(_INTEGERS),
            lambda: 10 ** dice.randint(1, 6) + step if dice.random() < 0.8 else dice.choice(_LARGE),
        ]
        if value.kind == "float":
            ways += [lambda: dice.choice(_FLOATS), lambda: dice.choice(_FLOATS)]
            ways += [lambda: old // 1 + dice.choice(_FRACTIONS), lambda: old * dice.random()]
            ways += [lambda: mark - dice.choice(_FRACTIONS), lambda: old / 10 ** dice.randint(1, 6)]
        new = dice.choice(ways)()
        if value.kind == "float":
            return number(float(new) if not isinstance(new, int) or abs(new) < 1e300 else 1e300)
        return number(int(new)) if isinstance(new, int) or math.isfinite(new) else value

    def _length(self, old: int) -> int:
        wanted = self.dice.choice([*(n for n in self._numbers if 2 < n < _LONGEST), 2 * old, 12])
        return min(max(int(wanted) + self.dice.choice((-1, 0, 1, 1)), 0), _LONGEST)

    def _text(self, value: Value) -> Value:
        dice, old = self.dice, value.text
        if dice.random() < 0.03:
            return Value("times", str(self._length(len(old))), (Value(value.kind, old[:1] or "a"),))
        piece = dice.choice(dice.choice((_BLANKS, _FOREIGN, _SIGNS, self._words, self._words)))
        ways: list[Callable[[], str]] = [
            lambda: dice.choice(("", "", piece, old[:1], old * 2)),
            lambda: dice.choice(self._texts),
            lambda: dice.choice((old.upper(), old.lower(), old.title(), old.swapcase())),
            lambda: dice.choice((old + piece, piece + old, piece + old + piece)),
            lambda: old[: (at := dice.randint(0, len(old)))] + piece + old[at + self._coin() :],
            lambda: dice.choice((old[: (at := dice.randint(0, len(old)))], old[at:])),
            lambda: self._tokens(_TOKEN.findall(old) or [""], piece),
            lambda: self._tokens(_TOKEN.findall(old) or [""], piece),
            lambda: self._tokens(_TOKEN.findall(old) or [""], piece),
            lambda: self._spliced(old, dice.choice(self._known.get(value.kind) or [value]).text),
        ]
        return Value(value.kind, dice.choice(ways)()[:_LONGEST])

    def _spliced(self, old: str, other: str) -> str:
        signs = [sign for sign in old + other if not sign.isalnum()]
        if self._coin():
            return old + self.dice.choice(signs or [""]) + self.dice.choice((other, old))
        return old[: self.dice.randint(0, len(old))] + other[self.dice.randint(0, len(other)) :]

    def _tokens(self, tokens: list[str], piece: str) -> str:
        dice = self.dice
        at = dice.randrange(len(tokens))
        token, end = tokens[at], min(len(tokens), at + dice.randint(1, 4))
        if token.isascii() and token.isdigit() and len(token) < 40 and dice.random() < 0.7:
            new = self._number(number(int(token))).text[:40]
            spelt = dice.choice(_SPELLINGS).format(token)
            tokens[at] = dice.choice((new, new, new.zfill(len(token)), spelt, spelt))
        elif (roll := dice.random()) < 0.3:
            tokens[at:end] = dice.choice(([], tokens[at:end] * 2, tokens[at:end][::-1]))
        elif roll < 0.4:
            tokens = [piece if each == token else each for each in tokens]
        else:
            changed = (piece, token + piece, token.swapcase(), token * 2, dice.choice(tokens))
            tokens[at] = dice.choice(changed)
        return "".join(tokens)

    def _at(self, value: Value, position: int, new: Value) -> Value:
        return with_parts(value, (*value.parts[:position], new, *value.parts[position + 1 :]))

    def _collection(self, value: Value) -> Value:
        dice, width = self.dice, 2 if value.kind == "dict" else 1
        items = [value.parts[n : n + width] for n in range(0, len(value.parts), width)]
        if not items:
            return self.any([value.kind])
        at, roll = dice.randrange(len(items)), dice.random()
        if roll < 0.25:
            last = items[at][-1]
            new = dice.choice((*self.blanks, *EMPTY[:3])) if roll < 0.1 else self.near(last)
            return self._at(value, (at + 1) * width - 1, new)
        if roll < 0.28 and value.kind == "list":
            return Value("times", str(self._length(len(items))), (with_parts(value, items[at]),))
        another = (self.near(items[at][0]), *items[dice.randrange(len(items))][1:])
        twin = tuple(self._other_number(v) if v.kind in NUMBERS else v for v in items[at])
        ways: list[Callable[[], list[tuple[Value, ...]]]] = [
            list,
            lambda: dice.choice(([items[at]], items[:at], items[at:])),
            lambda: items[:at] + items[at + 1 :],
            lambda: items[::-1],
            lambda: dice.sample(items, len(items)),
            lambda: [*items, dice.choice((items[at], twin))],
            lambda: [*items[:at], another, *items[at:]],
            lambda: [*items, another],
        ]
        return with_parts(value, [part for item in dice.choice(ways)() for part in item])
