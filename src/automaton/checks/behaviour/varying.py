"""A program near a given one: other arguments, other calls, another order."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from random import Random

from automaton.checks.behaviour import trees
from automaton.checks.behaviour.arguments import Arguments, parameter_of
from automaton.checks.behaviour.edit import Edit
from automaton.checks.behaviour.trees import NUMBERS, call_of, content, walk, with_call, with_parts
from automaton.languages.replaying.protocol import Callee, Program, Replayer, Step, Value

Compared = Sequence[tuple[Value, Value]]
_MOST_STEPS = 60
_CHANGEABLE = ("list", "dict", "set")
_ABOUT_TIME = {"time", "timer", "monotonic", "now", "datetime", "Date", "expire", "expires", "ttl"}


class Varier:
    def __init__(
        self, dice: Random, replayer: Replayer, callees: Mapping[str, Callee], edit: Edit
    ) -> None:
        self._dice, self._replayer, self._callees = dice, replayer, callees
        files = {function.rpartition(":")[0] for function in edit.focus}
        near = [
            callee
            for callee in callees.values()
            if any(function.rpartition(":")[0] in files for function in callee.reaches)
        ]
        leading = [callee for callee in near if edit.focus.intersection(callee.reaches)]
        self.hot = {callee.key for callee in leading or near}
        """The callees that lead to the change. For a new method, only its file tells which may."""
        everything = [seed for callee in callees.values() for seed in callee.seeds if seed]
        self.seeds = [seed for seed in everything if any(step.callee in self.hot for step in seed)]
        self._methods: dict[str, list[Callee]] = {}
        for callee in filter(lambda each: each.owner, callees.values()):
            weight = 4 if callee.key in self.hot else 2 if callee.seeds else 1
            self._methods.setdefault(callee.owner, []).extend([callee] * weight)
        self._neighbours = [seed for callee in near for seed in callee.seeds]
        self._makers: dict[str, list[Program]] = {}
        for seed in everything:
            for label in {step.gives for step in seed} - {""}:
                self._makers.setdefault(label, []).append(seed)
        self._arguments = Arguments(
            dice, replayer, callees, self.seeds or everything, edit.constants
        )
        self._values = self._arguments.values
        self._compared: Compared = ()
        has_objects = any(step.gives for seed in self.seeds for step in seed)
        self._names = sorted(edit.names)
        steps = {step for seed in self.seeds for step in seed}
        given = (value for step in steps for _, value in walk(step.value))
        ways: dict[Callable[[Program], Program], float] = {
            self._argument: 30,
            self._inner_value: 16,
            self._more_arguments: 12,
            self._fewer_arguments: 3,
            self._by_keyword: 1,
            self._another_key: 14 if any(v.kind == "dict" for v in given) else 2,
            self._from_a_callback: 4 if any(step.gives == "callback" for step in steps) else 0,
            self._toward_a_boundary: 8,
            self._shared_argument: 2,
            self._again: 5,
            self._poke: 3,
            self._beside_another: 4,
            self._crossed: 8 if has_objects else 0.5,
            self._method: 24 if has_objects else 2,
            self._fewer_steps: 6 if has_objects else 0.5,
            self._pause: 6 if edit.names & _ABOUT_TIME else 0.5,
        }
        self._ways, self._weights = list(ways), list(accumulate(ways.values()))

    def varied(self, program: Program, compared: Compared) -> Program:
        dice, self._compared = self._dice, compared
        self._values.nearby = [
            value for step in program[-8:] for path, value in walk(step.value) if path
        ][:60]
        self._values.nearby = [v for v in self._values.nearby if not trees.variables(v)]
        for way in dice.choices(
            self._ways, cum_weights=self._weights, k=dice.choice((1, 1, 2, 2, 3, 5))
        ):
            new = way(program)[:_MOST_STEPS]
            program = new if new and self.keeps_types(program, new) else program
        return program

    def keeps_types(self, old: Program, new: Program) -> bool:
        """A test may break a declared type on purpose, but a variation breaks no further one."""

        def misfits(steps: set[Step]) -> int:
            calls = ((self._callees.get(step.callee), call_of(step)) for step in steps)
            return sum(self._arguments.misfits(one, call) for one, call in calls if one and call)

        return not (added := misfits({*new} - {*old})) or added <= misfits({*old} - {*new})

    def invented(self) -> Program:
        """A call that leads to the change, whether or not a test makes it."""
        program = self._invented()
        return program if self.keeps_types((), program) else ()

    def _invented(self) -> Program:
        callee = self._callees[self._dice.choice(sorted(self.hot))]
        self._values.nearby = ()
        if callee.target:
            return (self._step("0", callee, callee.target, ()),)
        makers, maker = self._makers.get(callee.owner), self._callees.get(callee.owner)
        if makers:
            return self._method(self._dice.choice(makers), callee)
        if maker and maker.target:
            return self._method((self._step("0", maker, maker.target, ()),), callee)
        return ()

    def _step(self, name: str, callee: Callee, target: Value, program: Program) -> Step:
        dice, given = self._dice, []
        recorded = dice.choice(callee.seeds) if callee.seeds and dice.random() < 0.6 else ()
        if recorded and (call := call_of(recorded[-1])):
            labels = {step.name: step.gives for step in recorded}
            given = [self._adopted(each, labels, program) for each in call.parts[1:]]
        else:
            for parameter in (each for each in callee.parameters if not each.optional):
                value = self._arguments.other(callee, parameter, None)
                given.append(value if parameter.positional else _keyword(parameter.name, value))
        if given and self._values.nearby and dice.random() < 0.5:
            # The key that an earlier call has stored is the one worth asking for.
            given[0] = given[0] if trees.variables(given[0]) else dice.choice(self._values.nearby)
        value = Value("new" if callee.is_new else "call", "", (target, *given))
        gives = callee.gives or (callee.seeds[0][-1].gives if callee.seeds else "")
        return Step(
            name, Value("await", "", (value,)) if callee.awaited else value, callee.key, gives
        )

    def _adopted(self, value: Value, labels: dict[str, str], program: Program) -> Value:
        """An argument of another program's, with this one's objects in place of its own."""
        names = {}
        for name in trees.variables(value):
            alike = [step.name for step in program if step.gives == labels.get(name)]
            names[name] = self._dice.choice(alike) if alike else "missing"
        return trees.renamed(value, names) if names else value

    def _pick(self, program: Program) -> int:
        weights = [4 if step.callee in self.hot else 1 for step in program]
        weights[0] += 1
        weights[-1] *= 2
        return self._dice.choices(range(len(program)), weights)[0]

    def _call(self, program: Program) -> tuple[int, Value, Callee] | None:
        step = program[index := self._pick(program)]
        call = call_of(step)
        return (index, call, self._callees.get(step.callee) or Callee("")) if call else None

    def _argument(self, program: Program) -> Program:
        if not (found := self._call(program)) or len(found[1].parts) < 2:
            return self._more_arguments(program)
        index, call, callee = found
        argument = call.parts[position := self._dice.randrange(1, len(call.parts))]
        parameter = parameter_of(callee, position - 1, argument)
        new = self._arguments.other(callee, parameter, content(argument))
        path = (position, 0) if argument.kind == "keyword" else (position,)
        return with_call(program, index, trees.put(call, path, new))

    def _inner_value(self, program: Program) -> Program:
        value = program[index := self._pick(program)].value
        if not (inner := [found for found in walk(value) if len(found[0]) > 1]):
            return self._argument(program)
        path, old = self._dice.choice(inner)
        return trees.with_value(program, index, trees.put(value, path, self._values.near(old)))

    def _more_arguments(self, program: Program) -> Program:
        if not (found := self._call(program)):
            return program
        index, call, callee = found
        given = call.parts[1:]
        passed = {parameter_of(callee, n, argument).name for n, argument in enumerate(given)}
        plain = [argument for argument in given if argument.kind != "keyword"]
        following = parameter_of(callee, len(plain), trees.NONE)
        missing = [each for each in callee.parameters if each.keyword and each.name not in passed]
        missing += [following] if following.name and not following.keyword else []
        if not missing:
            return program
        value = self._arguments.other(callee, parameter := self._dice.choice(missing), None)
        if parameter.keyword:
            name = self._dice.choice("akz") if parameter.name == "**" else parameter.name
            others = [part for part in call.parts if (part.kind, part.text) != ("keyword", name)]
            return with_call(program, index, with_parts(call, [*others, _keyword(name, value)]))
        parts = [call.parts[0], *plain, value, *given[len(plain) :]]
        return with_call(program, index, with_parts(call, parts))

    def _another_key(self, program: Program) -> Program:
        """Most branches hide behind an option."""
        value = program[index := self._pick(program)].value
        if not (found := [each for each in walk(value) if each[1].kind == "dict"]):
            return self._more_arguments(program)
        for _ in range(8):
            path, options = self._dice.choice([*found, found[-1]])
            new = trees.put(value, path, self._arguments.with_key(options, self._names))
            if self.keeps_types(program, varied := trees.with_value(program, index, new)):
                return varied
        return program

    def _from_a_callback(self, program: Program) -> Program:
        """A listener calls a method with what it was added with, while another waits its turn."""
        places = {step.name: n for n, step in enumerate(program) if step.gives == "callback"}
        step, dice = self._dice.choice(program), self._dice
        owner = self._callees.get(step.callee, Callee("")).owner
        given = sorted(trees.variables(step.value) & places.keys())
        if not (given and owner and (call := call_of(step))):
            return program

        def sibling(name: str, arguments: Sequence[Value]) -> Step:
            callee = dice.choice(self._methods[owner])
            target = Value("member", callee.member, call.parts[0].parts)
            return Step(name, Value("call", "", (target, *arguments)), callee.key)

        names = [str(int(_unused(program)) + n) for n in range(3)]
        added = (
            Step(names[0], Value("spy"), "", "callback"),
            Step(names[1], trees.renamed(step.value, {given[0]: names[0]}), step.callee),
            sibling(names[2], call.parts[1:2]),
        )
        act = sibling("", call.parts[1 : dice.choice((2, None, None))]).value
        acting = trees.with_value(program, places[given[0]], Value("spy", "", (act,)))
        at = program.index(step) + 1
        return (*acting[:at], *added, *acting[at:])

    def _fewer_arguments(self, program: Program) -> Program:
        if not (found := self._call(program)) or len(found[1].parts) < 2:
            return program
        index, call, _ = found
        at = self._dice.randrange(1, len(call.parts))
        at = at if call.parts[at].kind == "keyword" else len(call.parts) - 1
        return with_call(program, index, with_parts(call, call.parts[:at] + call.parts[at + 1 :]))

    def _by_keyword(self, program: Program) -> Program:
        if not (found := self._call(program)):
            return program
        index, call, callee = found
        pairs = [(parameter_of(callee, n, each), each) for n, each in enumerate(call.parts[1:])]
        if callee.member.startswith("__") or not all(each.keyword for each, _ in pairs):
            return program
        named = [_keyword(parameter.name, content(each)) for parameter, each in pairs]
        return with_call(program, index, with_parts(call, [call.parts[0], *named]))

    def _toward_a_boundary(self, program: Program) -> Program:
        """Make the two operands of a comparison meet, by changing what one of them came from."""
        dice = self._dice
        if not self._compared:
            return self._argument(program)
        mine, theirs = dice.sample(dice.choice(self._compared), 2)
        value = program[index := self._pick(program)].value
        options = [
            (path, new)
            for path, old in walk(value)
            if path and (new := _moved(old, mine, theirs, dice.choice((-1, 0, 0, 0, 1))))
        ]
        if not options:
            return self._inner_value(program)
        return trees.with_value(program, index, trees.put(value, *dice.choice(options)))

    def _changeable(self, program: Program) -> list[tuple[Value, str]]:
        """The caller's own lists and the like, and the results."""
        found = []
        for step in program:
            call = call_of(step)
            for position, argument in enumerate(call.parts[1:] if call else (), 1):
                if (kind := content(argument).kind) in _CHANGEABLE:
                    found.append((Value("variable", f"{step.name}.{position}"), kind))
        return found

    def _shared_argument(self, program: Program) -> Program:
        if not (found := self._call(program)) or len(found[1].parts) < 2:
            return program
        index, call, callee = found
        if not callee.key:
            # Given one of the project's objects, `Object.assign` would copy out its private parts.
            return program
        position = self._dice.randrange(1, len(call.parts))
        old, earlier = content(call.parts[position]), program[:index]
        pool = [Value("variable", step.name) for step in earlier if step.gives or not old.parts]
        pool += [variable for variable, kind in self._changeable(earlier) if kind == old.kind]
        pool += [Value("variable", f"{program[index].name}.1")] * (position > 1)
        if not pool or call.parts[position].kind == "keyword":
            return program
        return with_call(program, index, trees.put(call, (position,), self._dice.choice(pool)))

    def _inserted(self, program: Program, after: int, *values: Step) -> Program:
        at = (
            len(program)
            if self._dice.random() < 0.6
            else self._dice.randint(after + 1, len(program))
        )
        return (*program[:at], *values, *program[at:])

    def _again(self, program: Program) -> Program:
        """The same call twice shows a cache, a shared default, and an argument that was spoilt."""
        step = program[index := self._pick(program)]
        again = (*program, Step(_unused(program), step.value, step.callee, step.gives))
        call, roll = call_of(step), self._dice.random()
        if call and roll < 0.3:
            shared = {variable.text for variable, _ in self._changeable((step,))}
            parts = [
                Value("variable", name) if name in shared and part.kind != "keyword" else part
                for position, part in enumerate(call.parts)
                for name in [f"{step.name}.{position}"]
            ]
            return with_call(again, len(program), with_parts(call, parts))
        return self._argument(again) if roll < 0.7 else self._inserted(program, index, again[-1])

    def _poke(self, program: Program) -> Program:
        step = program[self._pick(program)]
        kind = "own" if step.gives else self._dice.choice(("lazy", "list"))
        variable, kind = self._dice.choice(
            [(Value("variable", step.name), kind), *self._changeable(program)]
        )
        if not (pokes := self._replayer.pokes(variable, kind)):
            return program
        gives = step.gives if kind == "own" else ""
        new = Step(_unused(program), self._dice.choice(pokes), "", gives)
        names = [each.name for each in program]
        return self._inserted(program, names.index(variable.text.partition(".")[0]), new)

    def _beside_another(self, program: Program) -> Program:
        """Calls that share no object can still share the state of a module."""
        pool = self.seeds if self._dice.random() < 0.5 else self._neighbours
        other = self._dice.choice(pool or [program])
        return trees.joined(other, program) if len(other) + len(program) < 16 else program

    def _crossed(self, program: Program) -> Program:
        """What another test does to an object is done to this one, before or after the rest."""
        if not (owners := [n for n, step in enumerate(program) if step.gives in self._makers]):
            return program
        label = program[index := self._dice.choice(owners)].gives
        both = trees.joined(program, self._dice.choice(self._makers[label]))
        mine, theirs = both[: len(program)], both[len(program) :]
        names = {next(step.name for step in theirs if step.gives == label): mine[index].name}
        steps = [
            Step(step.name, trees.renamed(step.value, names), step.callee, step.gives)
            for step in theirs
            if step.name not in names
        ]
        at = self._dice.randint(index + 1, len(mine))
        return (*mine[:at], *steps, *mine[at:])

    def _method(self, program: Program, wanted: Callee | None = None) -> Program:
        owners = [
            (index, step)
            for index, step in enumerate(program)
            if (step.gives == wanted.owner if wanted else step.gives in self._methods)
        ]
        if not owners:
            return program if wanted else self._argument(program)
        index, owner = self._dice.choice(owners)
        callee = wanted or self._dice.choice(self._methods[owner.gives])
        target = Value("member", callee.member, (Value("variable", owner.name),))
        at = (
            len(program)
            if self._dice.random() < 0.6
            else self._dice.randint(index + 1, len(program))
        )
        step = self._step(_unused(program), callee, target, program[:at])
        return (*program[:at], step, *program[at:])

    def _fewer_steps(self, program: Program) -> Program:
        return trees.without(program, self._dice.randrange(len(program)))

    def _pause(self, program: Program) -> Program:
        numbers = [value for value in self._values.nearby if value.kind in NUMBERS]
        seconds = self._dice.choice([*numbers, *map(trees.number, (1, 60, 3600, 86400))])
        step = Step(_unused(program), self._replayer.pause(seconds))
        at = self._dice.randint(0, len(program))
        return (*program[:at], step, *program[at:])


def _keyword(name: str, value: Value) -> Value:
    return Value("keyword", name, (value,))


def _unused(program: Program) -> str:
    return str(max((int(step.name) for step in program), default=0) + 1)


def _moved(old: Value, mine: Value, theirs: Value, step: int) -> Value | None:
    if mine.kind == "str":
        is_inside = old.kind == "str" and mine.text and mine.text in old.text
        return Value("str", old.text.replace(mine.text, theirs.text, 1)) if is_inside else None
    have, want = trees.amount(mine), trees.amount(theirs)
    if old.kind in NUMBERS and abs(was := trees.amount(old)) < 1e100:
        new = was + want - have + step
        return trees.number(int(new) if old.kind == "int" and new == int(new) else float(new))
    if old.kind == "str" and mine.text in old.text:
        return Value("str", old.text.replace(mine.text, trees.number(want + step).text, 1))
    items = old.text if old.kind == "str" else old.parts if old.kind in ("list", "tuple") else ""
    if not items or not 0 <= (length := int(len(items) + want - have + step)) < 300:
        return None
    longer = (items * (length // len(items) + 1))[:length]
    return Value("str", longer) if isinstance(longer, str) else with_parts(old, longer)
