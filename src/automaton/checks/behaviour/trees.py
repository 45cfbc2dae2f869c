"""Finding and replacing the parts of a program. Pure."""

from collections.abc import Iterator

from automaton.languages.replaying.protocol import Program, Step, Value

Path = tuple[int, ...]
NUMBERS, TEXTS, ROWS = ("int", "float"), ("str", "bytes"), ("list", "tuple", "set")
NONE = Value("none")


def number(amount: float) -> Value:
    return Value("int" if isinstance(amount, int) else "float", repr(amount))


def amount(value: Value) -> float:
    return int(value.text) if value.kind == "int" else float(value.text)


def with_parts(value: Value, parts: "list[Value] | tuple[Value, ...]") -> Value:
    return Value(value.kind, value.text, tuple(parts))


def walk(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Each part that is data, and not the name of what is called."""
    if value.kind not in ("name", "code", "keyword", "bind", "await", "assign", "define"):
        yield path, value
    for position, part in enumerate(value.parts):
        if position or value.kind not in ("call", "new", "member", "object", "assign"):
            yield from walk(part, (*path, position))
        elif part.kind in ("call", "new", "member"):
            yield from (found for found in walk(part, (*path, 0)) if found[1].kind != "member")


def put(value: Value, path: Path, new: Value) -> Value:
    if not path:
        return new
    parts = list(value.parts)
    parts[path[0]] = put(parts[path[0]], path[1:], new)
    return with_parts(value, parts)


def with_value(program: Program, index: int, value: Value) -> Program:
    step = program[index]
    return (
        *program[:index],
        Step(step.name, value, step.callee, step.gives),
        *program[index + 1 :],
    )


def call_of(step: Step) -> Value | None:
    value = step.value.parts[0] if step.value.kind == "await" and step.value.parts else step.value
    return value if value.kind in ("call", "new") and value.parts else None


def with_call(program: Program, index: int, call: Value) -> Program:
    is_awaited = program[index].value.kind == "await"
    return with_value(program, index, Value("await", "", (call,)) if is_awaited else call)


def content(argument: Value) -> Value:
    return argument.parts[0] if argument.kind == "keyword" and argument.parts else argument


def variables(value: Value) -> set[str]:
    """The steps that it needs."""
    if value.kind == "variable":
        return {value.text.partition(".")[0]}
    return {name for part in value.parts for name in variables(part)}


def without(program: Program, index: int) -> Program:
    """Nor with the steps that need that one."""
    gone, kept = {program[index].name}, list(program[:index])
    for step in program[index + 1 :]:
        if variables(step.value) & gone:
            gone.add(step.name)
        else:
            kept.append(step)
    return tuple(kept)


def renamed(value: Value, names: dict[str, str]) -> Value:
    if value.kind == "variable":
        step, dot, part = value.text.partition(".")
        return Value("variable", names.get(step, step) + dot + part)
    return (
        with_parts(value, [renamed(part, names) for part in value.parts]) if value.parts else value
    )


def joined(first: Program, second: Program) -> Program:
    """One after the other, with the steps numbered anew."""
    steps: list[Step] = []
    for program in (first, second):
        names = {step.name: str(len(steps) + n) for n, step in enumerate(program)}
        steps += [Step(names[s.name], renamed(s.value, names), s.callee, s.gives) for s in program]
    return tuple(steps)


def size(program: Program) -> int:
    return sum(20 + _size(step.value) for step in program)


def _size(value: Value) -> int:
    own = len(value.text) if value.kind in (*TEXTS, *NUMBERS, "define") else 1
    repeats = int(value.text) if value.kind == "times" else 0
    return 2 + own + repeats + sum(map(_size, value.parts))
