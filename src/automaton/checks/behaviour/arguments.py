"""Arguments for a parameter, from what the tests have passed and what the signature says."""

from collections import defaultdict
from collections.abc import Mapping
from random import Random

from automaton.checks.behaviour.trees import NONE, call_of, content, variables, walk
from automaton.checks.behaviour.values import EMPTY, Values
from automaton.languages.replaying.protocol import Callee, Parameter, Program, Replayer, Value

_MOST_KNOWN = 3000


def parameter_of(callee: Callee, position: int, argument: Value) -> Parameter:
    """`position` counts from 0. The last parameter may take any number of arguments."""
    if argument.kind == "keyword":
        named = (each for each in callee.parameters if each.name == argument.text)
        return next(named, Parameter(argument.text))
    positional = [each for each in callee.parameters if each.positional]
    return positional[min(position, len(positional) - 1)] if positional else Parameter("")


class Arguments:
    def __init__(
        self,
        dice: Random,
        replayer: Replayer,
        callees: Mapping[str, Callee],
        seeds: list[Program],
        constants: list[Value],
    ) -> None:
        """`seeds` are the recorded programs that reach the change."""
        self._dice, self._replayer = dice, replayer
        self._passed: defaultdict[str, dict[Value, None]] = defaultdict(dict)
        for callee in callees.values():
            for seed in callee.seeds:
                call = call_of(seed[-1]) if seed else None
                for position, argument in enumerate(call.parts[1:] if call else ()):
                    name = parameter_of(callee, position, argument).name
                    if not variables(argument):
                        for key in (f"{callee.key} {name}", name):
                            self._passed[key][content(argument)] = None
        steps = {step: None for seed in seeds for step in seed}
        known = {value: None for step in steps for path, value in walk(step.value) if path}
        plain = [value for value in list(known)[:_MOST_KNOWN] if not variables(value)]
        self._keys: dict[str, dict[Value, None]] = {}
        for parts in (value.parts for value in plain if value.kind == "dict"):
            for word, value in zip(parts[::2], parts[1::2], strict=False):
                self._keys.setdefault(word.text, {})[value] = None
        self.values = Values(dice, constants, plain, replayer.blanks)

    def allows(self, parameter: Parameter, value: Value) -> bool:
        """What the declared type rules out is no input that a caller may rely on."""
        kinds = self._replayer.kinds(parameter.hint)
        kind = value.parts[0].kind if value.kind == "times" else value.kind
        return kinds is None or kind in kinds or value == parameter.default

    def misfits(self, callee: Callee, call: Value) -> int:
        """How many arguments, given or left out, break a declared type."""
        given = [*call.parts[1:], *[NONE] * (len(callee.parameters) - len(call.parts) + 1)]
        hints = (parameter_of(callee, n, argument).hint for n, argument in enumerate(given))
        return sum(not self._replayer.admits(*pair) for pair in zip(hints, given, strict=True))

    def with_key(self, options: Value, names: list[str]) -> Value:
        """With a key that a test has passed somewhere, or that the changed code may read."""
        dice, values = self._dice, self.values
        is_known = self._keys and (not names or dice.random() < 0.6)
        near = [name for name in names if name in self._keys]
        pool = (dice.random() < 0.7 and near) or list(self._keys) if is_known else names
        key = Value("str", dice.choice(pool))
        if passed := self._keys.get(key.text):
            start = dice.choice(list(passed))
            value = dice.choice((start, start, values.near(start), _emptied(start)))
        else:
            value = values.any(("bool", "bool", "int", "int", "str", "str", "list", "spy"))
        pairs = zip(options.parts[::2], options.parts[1::2], strict=False)
        kept = (part for pair in pairs if pair[0] != key for part in pair)
        return Value("dict", "", (*kept, key, value))

    def other(self, callee: Callee, parameter: Parameter, old: Value | None) -> Value:
        """`old` is None if the call does not pass this parameter yet."""
        for _ in range(4):
            if self.allows(parameter, new := self._guess(callee, parameter, old)):
                return new
        return old or self.values.any(sorted(self._replayer.kinds(parameter.hint) or ["none"]))

    def _guess(self, callee: Callee, parameter: Parameter, old: Value | None) -> Value:
        dice, values, roll = self._dice, self.values, self._dice.random()
        passed = self._passed.get(f"{callee.key} {parameter.name}")
        if not passed or dice.random() < 0.15:
            passed = self._passed.get(parameter.name) if parameter.name else None
        start = old or parameter.default
        if passed and (roll < 0.25 or (roll < 0.8 and (not old or old in values.blanks))):
            start = dice.choice(list(passed))
            return dice.choice((start, start, values.near(start), _emptied(start)))
        if not start or start in values.blanks:
            if kinds := self._replayer.kinds(parameter.hint):
                return values.any(sorted(kinds))
            return dice.choice(EMPTY) if roll > 0.9 else values.any()
        if roll < 0.75 or not old:
            return values.near(start)
        if roll < 0.87 and (substitutes := self._replayer.substitutes(start)):
            return dice.choice(substitutes)
        return values.stranger(start)


def _emptied(value: Value) -> Value:
    """What is false in a test of truth, and still of the right kind."""
    empty = {"int": "0", "float": "0.0", "bool": "false"}
    is_plain = value.kind in (*empty, "str", "bytes", "list", "tuple", "set", "dict")
    return Value(value.kind, empty.get(value.kind, "")) if is_plain else value
